"""The files that name the values of masks."""

import csv
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from augcli.data import Dataset
from augcli.data.paths import name_of
from augcli.errors import DataError
from augcli.layouts.inventory import Tree

NAMES_FILE = "classes.txt"
_NAMES_FILES = (NAMES_FILE, "class_names.txt")
"""A line for each value, from 0."""
ROBOFLOW_FILE = "_classes.csv"
_MOST_VALUES = 65536


class MaskNames(NamedTuple):
    names: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()


def read_mask_names(tree: Tree) -> MaskNames:
    if found := next((name for name in _NAMES_FILES if name in tree.ending_in("txt")), None):
        return MaskNames(tuple(tree.lines(found)), (found,))
    tables = [path for path in tree.ending_in("csv") if name_of(path) == ROBOFLOW_FILE]
    tables = [path for path in tables if b"pixel value" in tree.start(path, 64).lower()]
    names: dict[int, str] = {}
    for path in tables:
        for value, *rest in csv.reader(tree.lines(path)[1:], skipinitialspace=True):
            if not (value.isdecimal() and int(value) < _MOST_VALUES and len(rest) == 1):
                raise DataError(f"{tree.show(path)} needs a pixel value and a class in each row, as in: 1, cat")
            if names.setdefault(int(value), rest[0]) != rest[0]:
                raise DataError(f"{tree.show(path)} and {tables[0]} name the value {value} differently. Correct one.")
    return MaskNames(tuple(names.get(value, str(value)) for value in range(max(names, default=-1) + 1)), tuple(tables))


def as_lines(names: Iterable[str]) -> bytes:
    return "".join(" ".join(name.split()) + "\n" for name in names).encode(errors="surrogateescape")


def with_mask_names(tree: Tree, dataset: Dataset) -> Dataset:
    """For a layout of any labels. Beside others, such a file may as well name those."""
    if not dataset.has_masks or dataset.classes.items:
        return dataset
    found = read_mask_names(tree)
    return replace(dataset, mask_names=found.names).claiming(map(tree.location, found.paths))
