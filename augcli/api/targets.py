"""The labels of a batch, in each form that `flow` offers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from augcli.data import Dataset, Sample
from augcli.errors import DataError, nearest_name
from augcli.layouts.table.reader import cells_of
from augcli.pixels import Array

MODES = ("auto", "sparse", "binary", "categorical", "multi_label", "raw", "input", "masks", "objects", "pairs")


def column_values(dataset: Dataset, samples: Sequence[Sample], headings: Sequence[str], option: str) -> Array:
    """Cells as numbers if all of them are, and otherwise as text."""
    cells = np.array(cells_of(dataset, samples, headings, option))
    try:
        return cells.astype(np.float32)
    except ValueError:
        return cells


def weights_of(given: Dataset, samples: Sequence[Sample], weights: Any) -> Array:
    """`given` is the data set before any source was left out, which is what a list of weights goes by."""
    if isinstance(weights, str):
        return column_values(given, samples, [weights], "sample_weight")[:, 0]
    if given.layout == "csv":
        places = [sample.native[0].number for sample in samples]
        expected = sum(len(table.sheet.rows) for table in given.native.values())
    else:
        numbers = {sample.path: number for number, sample in enumerate(given.samples)}
        places, expected = [numbers[sample.path] for sample in samples], len(given.samples)
    values = np.asarray(weights, np.float32)
    if values.shape != (expected,):
        raise DataError(f"sample_weight has {values.size:,} values, but the input has {expected:,} images or rows.")
    return values[places]


def _has_y(dataset: Dataset) -> bool:
    return dataset.layout in ("npz", "arrays") and dataset.samples[0].native is not None


def _usual_mode(dataset: Dataset, samples: list[Sample], y_col: Sequence[str], mixes: bool) -> str | None:
    if dataset.has_objects:
        return "objects"
    if any(sample.layers for sample in samples):
        return "masks"
    if any(sample.pairs for sample in samples) and not any(sample.classes for sample in samples):
        return "pairs"
    has_numbers = _has_y(dataset) and np.asarray(samples[0].native).dtype.kind not in "US"
    if len(y_col) > 1 or (has_numbers and not mixes and not dataset.renames):
        return "raw"
    if not any(sample.classes for sample in samples):
        return None
    if dataset.layout != "folders" and any(len(each.classes) != 1 for each in dataset.samples if not each.held_out):
        return "multi_label"
    return "categorical" if mixes else "sparse"


def _raw_values(dataset: Dataset, samples: list[Sample], y_col: Sequence[str]) -> Array:
    if _has_y(dataset):
        return np.array([sample.native for sample in samples])
    if not y_col:
        raise DataError("class_mode='raw' needs y_col, or arrays with their y.")
    values = column_values(dataset, samples, y_col, "y_col")
    return values[:, 0] if len(y_col) == 1 else values


class Targets:
    def __init__(
        self, dataset: Dataset, samples: list[Sample], mode: str | None, y_col: Sequence[str], mixes: bool
    ) -> None:
        if mode not in (*MODES, None):
            raise DataError(f"There is no class_mode '{mode}'. {nearest_name(str(mode), MODES)}")
        self.names = dataset.classes.names or list(dataset.mask_names)
        self._index = {name: at for at, name in enumerate(self.names)}
        self.mode = _usual_mode(dataset, samples, y_col, mixes) if mode == "auto" else mode
        self._raw = _raw_values(dataset, samples, y_col) if self.mode == "raw" else np.empty(0)
        self._check(samples, mixes)

    def _check(self, samples: list[Sample], mixes: bool) -> None:
        if mixes and self.mode in ("sparse", "binary", "raw"):
            raise DataError(
                f"A mixed image has no one class, so class_mode='{self.mode}' can't label it. Use 'categorical'."
            )
        odd = next((sample for sample in samples if len(sample.classes) != 1), None)
        if odd and self.mode in ("sparse", "binary", "categorical"):
            raise DataError(
                f"{odd.path} has {len(odd.classes)} classes, not one. Use class_mode='multi_label' or None."
            )
        if self.mode == "binary" and len(self.names) != 2:
            raise DataError(f"class_mode='binary' needs two classes, and there are {len(self.names)}. Use 'sparse'.")
        unpaired = next((sample for sample in samples if not sample.pairs), None)
        if unpaired and (self.mode == "pairs" or any(sample.pairs for sample in samples)):
            raise DataError(f"{unpaired.path} has no pair. Exclude it, or name the pairs with input.pairs.")
        bare = next((sample for sample in samples if not sample.layers), None)
        if bare and self.mode == "masks":
            raise DataError(f"{bare.path} has no mask. Exclude it, or use class_mode=None.")

    def of(self, numbers: list[int], samples: list[Sample], weights: list[dict[str, float]]) -> Array:
        if self.mode == "raw":
            return self._raw[numbers]
        if self.mode in ("sparse", "binary"):
            indexes = [self._index[sample.classes[0]] for sample in samples]
            return np.array(indexes, np.int64 if self.mode == "sparse" else np.float32)
        rows = np.zeros((len(samples), len(self.names)), np.float32)
        for row, sample, mixed in zip(rows, samples, weights, strict=True):
            for name, weight in (mixed or dict.fromkeys(sample.classes, 1.0)).items():
                row[self._index[name]] = weight
        return rows
