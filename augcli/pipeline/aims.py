"""The classes that a spec names, as class indexes or as values of masks."""

import re
from collections.abc import Sequence

from augcli.data import Dataset
from augcli.engine.ops import Kinds
from augcli.errors import DataError, nearest_name
from augcli.spec import Spec
from augcli.transforms.base import step_name


def aims_of(spec: Spec, dataset: Dataset) -> dict[tuple[str, ...], Kinds]:
    """For each list of classes that a step has, what it stands for in this data set."""
    aims, find = {}, class_indexes if dataset.has_objects else mask_ids
    for step in spec.all_steps:
        if (words := step.aims_at()) is None:
            continue
        key = f"{step_name(type(step))}.classes"
        if not (dataset.has_objects or dataset.has_masks):
            raise DataError(f"{step_name(type(step))} needs objects or masks, and there are neither. Remove that step.")
        chosen = frozenset(kind for word in words for kind in find(word, dataset, key)) if words else None
        aims[words] = Kinds(chosen, dataset.no_class, dataset.has_objects)
    return aims


def class_indexes(word: str, dataset: Dataset, key: str) -> list[int]:
    if not (found := dataset.classes.find(word)):
        raise _unknown(word, dataset.classes.names, key)
    return found


def mask_ids(word: str, dataset: Dataset, key: str) -> list[int]:
    if dataset.derive == "masks":
        return [index + 1 for index in class_indexes(word, dataset, key)]
    if word in dataset.mask_names:
        return [dataset.mask_names.index(word)]
    if re.fullmatch("#[0-9a-fA-F]{6}", word):
        legend, color = next(iter(dataset.legends), None), int(word[1:], 16)
        return [legend.table.get(color, color) if legend else color]
    if not word.isdecimal() or int(word) > 65535:
        raise _unknown(word, dataset.mask_names, key)
    return [int(word)]


def _unknown(word: str, names: Sequence[str], key: str) -> DataError:
    advice = nearest_name(word, names) if names else "The masks have no names, so give their ids."
    return DataError(f"{key} names '{word}', which is no class here. {advice}")
