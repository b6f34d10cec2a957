"""Writes images with their masks."""

from collections.abc import Iterable
from typing import Any

from augcli.data import Dataset, Sample
from augcli.data.paths import relative
from augcli.layouts.base import Listed, Place, Writer, split_folder
from augcli.layouts.cells import text_cell, write_sheet
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.families import families, patterns_for
from augcli.layouts.masks.names import NAMES_FILE, ROBOFLOW_FILE, as_lines
from augcli.spec import Spec


class MaskWriter(Writer):
    """Writes the names of the masks' values too, where they have any."""

    name = "masks"

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self.mask_names = dataset.mask_names

    def schema(self) -> dict[str, str]:
        return {f"mask value {value}": name for value, name in enumerate(self.mask_names)}

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [NAMES_FILE] if self.mask_names else []

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        return {NAMES_FILE: as_lines(self.mask_names)} if self.mask_names else {}


class MirroredMasks(MaskWriter):
    """A data set's native part is the files that named its values."""

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._tables = [path for path in dataset.native or () if path.endswith(ROBOFLOW_FILE) and self.mask_names]

    def index_paths(self, entries: Iterable[Any]) -> list[str]:
        return [*self._tables, *super().index_paths(entries)]

    def index_files(self, paths: list[str], outputs: Iterable[Listed]) -> dict[str, bytes]:
        rows = [("Pixel Value", "Class"), *enumerate(map(text_cell, self.mask_names))]
        return {path: write_sheet(path, rows) for path in self._tables} | super().index_files(paths, outputs)


class StandardMasks(MaskWriter):
    holds = frozenset({"masks"})
    needs_mask_ids = True

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._paints = dataset.derive == "masks"

    def place(self, sample: Sample) -> Place:
        split = split_folder(sample)
        return Place(f"images/{split}", ((f"masks/{split}", ".png"),) if sample.layers or self._paints else ())


def portable(dataset: Dataset, to: str) -> Dataset:
    if not any(len(sample.layers) > 1 for sample in dataset.samples):
        return dataset
    count = max(len(sample.layers) for sample in dataset.samples)
    kinds = []
    for place in range(count):
        layers = (sample.layers[place] for sample in dataset.samples if len(sample.layers) == count)
        kinds.append(patterns_for(families(relative(layer.location, dataset.root) for layer in layers), "*"))
    choices = (
        Choice(f"Take {kind[0]}.", {"exclude": [each for other in kinds if other is not kind for each in other]})
        for kind in kinds
    )
    raise Doubt(f"IN has {count} masks for an image, and to: {to} takes one.", *choices)
