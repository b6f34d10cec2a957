"""Recognises the splits that a data set already has."""

import re
from collections.abc import Iterable
from functools import cache

from augcli.datasets.model import Sample
from augcli.datasets.paths import folder_of
from augcli.store import Store, is_hidden, join

_SPLIT = r"(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)(?:[-_ ]?\d{4})?"


@cache
def kind_of(split: str) -> str:
    """train, val or test, for any spelling of them; empty for another name."""
    match = re.fullmatch(rf"{_SPLIT}(?:[-_](?:images?|imgs?))?", split.strip(), re.IGNORECASE)
    return match[match.lastindex or 0].lower() if match else ""


def held_kind(split: str) -> str:
    """val or test, for any spelling of them; empty for another name."""
    kind = kind_of(split)
    return "" if kind == "train" else kind


def split_within(name: str) -> str:
    """The split that a file's name speaks of, as train2017 in instances_train2017."""
    match = re.search(rf"(?<![a-z]){_SPLIT}(?![a-z])", name, re.IGNORECASE)
    return match[0] if match else ""


def hold_out_by_name(samples: Iterable[Sample]) -> None:
    """For splits that a label file names: val and test are held out if there is a train."""
    samples = list(samples)
    if any(kind_of(sample.split) == "train" for sample in samples):
        for sample in samples:
            sample.held_out = bool(held_kind(sample.split))


def mark_folder_splits(samples: Iterable[Sample], store: Store, root: str) -> None:
    """A folder is a split if train stands beside val or test, or if all beside it are named as splits."""

    @cache
    def kinds_in(parent: str) -> set[str]:
        entries = store.entries(join(root, parent))
        return {kind_of(name) for name, is_folder in entries.items() if is_folder and not is_hidden(name)}

    @cache
    def split_of(folder: str) -> tuple[str, bool]:
        if not folder:
            return "", False
        parent, _, name = folder.rpartition("/")
        above = split_of(parent)
        if above[1] or not (kind := kind_of(name)):
            return above
        beside = kinds_in(parent)
        is_pair = "train" in beside and bool(beside & {"val", "test"})
        if is_pair and kind != "train":
            return name, True
        return above if above[0] or not (is_pair or "" not in beside) else (name, False)

    for sample in samples:
        sample.split, sample.held_out = split_of(folder_of(sample.path))
