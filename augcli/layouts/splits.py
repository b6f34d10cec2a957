"""Recognises the splits that a data set already has."""

from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from augcli.data import Sample
from augcli.data.paths import folder_of
from augcli.data.splits import held_kind, kind_of
from augcli.store import Store, is_hidden, join


def held_out_by_name(samples: Sequence[Sample]) -> list[Sample]:
    """For splits that a label file names: val and test are held out if there is a train."""
    has_training = any(kind_of(sample.split) == "train" for sample in samples)
    return [replace(sample, held_out=has_training and bool(held_kind(sample.split))) for sample in samples]


def split_by_folder(samples: Sequence[Sample], store: Store, root: str) -> list[Sample]:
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
        outer, is_outer_held = split_of(parent)
        if is_outer_held or not kind_of(name):
            return outer, is_outer_held
        beside = kinds_in(parent)
        is_pair = "train" in beside and bool(beside & {"val", "test"})
        if is_pair and held_kind(name):
            return name, True
        is_split = is_pair or "" not in beside
        return name if is_split and not outer else outer, False

    found = ((sample, *split_of(folder_of(sample.path))) for sample in samples)
    return [replace(sample, split=split, held_out=held) if split else sample for sample, split, held in found]
