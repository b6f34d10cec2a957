"""The labels of a batch, in each form that `flow` offers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from augcli.datasets import Dataset, Sample
from augcli.datasets.arrays import ArrayDataset
from augcli.datasets.table import TableDataset
from augcli.errors import DataError, nearest_name
from augcli.pixels import Array

MODES = ("auto", "sparse", "binary", "categorical", "multi_label", "raw", "input", "masks", "objects")


def column_values(dataset: Dataset, samples: list[Sample], headings: Sequence[str], option: str) -> Array:
    """Cells as numbers if all of them are, and otherwise as text."""
    if not isinstance(dataset, TableDataset):
        raise DataError(f"{option} names a column, so the input must be a CSV or a DataFrame.")
    rows = (dataset.rows[sample.number][0] for sample in samples)
    cells = np.array([[row[table.sheet.named(name, option) or 0].strip() for name in headings] for table, row in rows])
    try:
        return cells.astype(np.float32)
    except ValueError:
        return cells


def weights_of(dataset: Dataset, samples: list[Sample], given: Any, numbers: dict[int, int]) -> Array:
    """`numbers` gives each sample's place among all the sources, before any were left out."""
    if isinstance(given, str):
        return column_values(dataset, samples, [given], "sample_weight")[:, 0]
    weights, places, expected = np.asarray(given, np.float32), [numbers[id(sample)] for sample in samples], len(numbers)
    if isinstance(dataset, TableDataset):
        order = {id(row): at for at, row in enumerate(row for table in dataset.tables for row in table.sheet.rows)}
        places, expected = [order[id(dataset.rows[sample.number][0][1])] for sample in samples], len(order)
    if weights.shape != (expected,):
        raise DataError(f"sample_weight has {weights.size:,} values, but the input has {expected:,} images or rows.")
    return weights[places]


class Targets:
    def __init__(
        self, dataset: Dataset, samples: list[Sample], mode: str | None, y_col: Sequence[str], mixes: bool
    ) -> None:
        self.names = dataset.class_names
        self._index = {name: at for at, name in enumerate(self.names)}
        self.mode = self._usual_mode(dataset, samples, y_col, mixes) if mode == "auto" else mode
        self._raw: Array = np.empty(0)
        if self.mode not in (*MODES, None):
            raise DataError(f"There is no class_mode '{mode}'. {nearest_name(str(mode), MODES)}")
        if self.mode == "raw":
            self._raw = self._raw_values(dataset, samples, y_col)
        if mixes and self.mode in ("sparse", "binary", "raw"):
            raise DataError(
                f"A mixed image has no one class, so class_mode='{self.mode}' can't label it. Use 'categorical'."
            )
        if self.mode in ("sparse", "binary", "categorical") and (
            odd := next((s for s in samples if len(s.classes) != 1), None)
        ):
            raise DataError(
                f"{odd.path} has {len(odd.classes)} classes, not one. Use class_mode='multi_label' or None."
            )
        if self.mode == "binary" and len(self.names) != 2:
            raise DataError(f"class_mode='binary' needs two classes, and there are {len(self.names)}. Use 'sparse'.")
        if self.mode == "masks" and (
            odd := next((s for s in samples if not (s.annotation and s.annotation.masks)), None)
        ):
            raise DataError(f"{odd.path} has no mask. Exclude it, or use class_mode=None.")

    def _usual_mode(self, dataset: Dataset, samples: list[Sample], y_col: Sequence[str], mixes: bool) -> str | None:
        if dataset.has_objects:
            return "objects"
        if any(sample.annotation and sample.annotation.masks for sample in samples):
            return "masks"
        has_numbers = isinstance(dataset, ArrayDataset) and np.asarray(dataset.labels[:1] or "").dtype.kind not in "US"
        if len(y_col) > 1 or (has_numbers and not mixes):
            return "raw"
        if not any(sample.classes for sample in samples):
            return None
        if dataset.layout != "folders" and any(
            len(sample.classes) != 1 for sample in dataset.samples if not sample.held_out
        ):
            return "multi_label"
        return "categorical" if mixes else "sparse"

    def _raw_values(self, dataset: Dataset, samples: list[Sample], y_col: Sequence[str]) -> Array:
        if isinstance(dataset, ArrayDataset) and dataset.labels:
            return np.array([dataset.labels[sample.number] for sample in samples])
        if not y_col:
            raise DataError("class_mode='raw' needs y_col, or arrays with their y.")
        values = column_values(dataset, samples, y_col, "y_col")
        return values[:, 0] if len(y_col) == 1 else values

    def of(self, numbers: list[int], samples: list[Sample], weights: list[dict[str, float]]) -> Array:
        if self.mode == "raw":
            return self._raw[numbers]
        if self.mode in ("sparse", "binary"):
            return np.array(
                [self._index[s.classes[0]] for s in samples], np.int64 if self.mode == "sparse" else np.float32
            )
        rows = np.zeros((len(samples), len(self.names)), np.float32)
        for row, sample, mixed in zip(rows, samples, weights, strict=True):
            for name, weight in (mixed or dict.fromkeys(sample.classes, 1.0)).items():
                row[self._index[name]] = weight
        return rows
