"""Tells whether files in a form that augcli does not know only repeat what it carries."""

import re

import numpy as np

from augcli.data import Dataset, Sample
from augcli.data.paths import fold, name_of, stem_of, without_extension
from augcli.layouts.inventory import Tree
from augcli.layouts.lookup import Lookup
from augcli.layouts.places import BoxFormat, from_box

_FORMS: list[BoxFormat] = ["xyxy", "xywh"]
_COMPARED = 40
_SLACK = 1.6  # Pixels. Tools count them from 0 or from 1, and round.
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w.])")
_READ_BYTES = 2_000_000


def only_repeat_boxes(tree: Tree, dataset: Dataset, paths: list[str]) -> bool:
    """There is a file for each image, or one file with lines for each. Nearly every number must be a box's."""
    if not dataset.has_objects or dataset.in_fractions:
        return False
    samples = [sample for sample in dataset.samples if sample.objects]
    samples = samples[:: len(samples) // _COMPARED + 1]
    if len(paths) > 1:
        by_stem = {fold(stem_of(path)): path for path in paths}
        own = [(sample, by_stem.get(fold(stem_of(sample.path)))) for sample in samples]
        texts = [(sample, _text(tree, path)) for sample, path in own if path]
    else:
        lines = _text(tree, paths[0]).splitlines()
        texts = [(sample, text) for sample in samples if (text := _after(name_of(sample.path), lines))]
    return bool(texts) and sum(_is_explained(text, sample, dataset) for sample, text in texts) >= 0.9 * len(texts)


def only_repeats_lists(tree: Tree, dataset: Dataset, path: str) -> bool:
    """A JSON file of nothing but names and classes, beside a list of its own stem."""
    if not path.lower().endswith(".json") or without_extension(path) not in {
        without_extension(e.path) for e in dataset.lists
    }:
        return False
    text, lookup = _text(tree, path), Lookup([sample.path for sample in dataset.samples])
    names = re.findall(r'"([^"]*)"', text)[:2000]
    has_numbers = re.search(r"\d", re.sub(r'"[^"]*("|$)', "", text))
    return not has_numbers and sum(lookup.has(name) or name in dataset.classes.names for name in names) >= 0.9 * len(
        names
    )


def _text(tree: Tree, path: str) -> str:
    return tree.start(path, _READ_BYTES).decode(errors="replace")


def _after(name: str, lines: list[str]) -> str:
    starts = re.compile(rf"""(^|[/\\"',\s]){re.escape(name)}""").search
    return " ".join(line[found.end() :] for line in lines if name in line and (found := starts(line)))


def _is_explained(text: str, sample: Sample, dataset: Dataset) -> bool:
    """Flags and the ids of classes say nothing either way."""
    numbers = np.array(list(map(float, _NUMBER.findall(text)[:1000])))
    known = [value for item in sample.objects for form in _FORMS for value in from_box(item.box, form)]
    gaps = abs(numbers[:, None] - np.array([*known[:2000], *(sample.declared or ())])).min(axis=1)
    is_small = (numbers <= max(3, len(dataset.classes.items))) & (numbers % 1 == 0)
    return bool(((gaps <= _SLACK) | is_small).all() and (gaps <= _SLACK).sum() >= 4)
