"""Settles a folder that holds labels in several layouts."""

from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from augcli import codec
from augcli.data import NO_CLASS, Dataset, Sample
from augcli.data.paths import relative
from augcli.data.splits import kind_of
from augcli.errors import ImageError, some
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.guard import without_files
from augcli.layouts.inventory import Tree
from augcli.layouts.lists import in_splits, split_of_file, with_lists_of_splits
from augcli.layouts.table.reader import cells_of
from augcli.pixels import Array, Size

_COMPARED = 100
_SLACK = 2.1  # Pixels. Tools count them from 0 or from 1, and round.


def one_of(tree: Tree, datasets: list[Dataset]) -> Dataset:
    """The one that the others only repeat. Raises Doubt if there is none."""
    chosen, *others = sorted(datasets, key=lambda each: -len(each.shapes))
    for other in others:
        if other.layout == "masks" and chosen.layout == "csv" and not (chosen.has_objects or chosen.has_masks):
            chosen = _with_masks(chosen, other)
        elif _repeats(other, chosen):
            chosen = _with_splits_of(tree, chosen, other)
        elif _repeats(chosen, other):
            chosen = _with_splits_of(tree, other, chosen)
        else:
            raise _doubt(tree, chosen, other)
    return chosen


def _with_masks(table: Dataset, masks: Dataset) -> Dataset:
    masked = {sample.location: sample for sample in masks.samples}
    samples = [
        replace(sample, layers=own.layers, problem=sample.problem or own.problem)
        if (own := masked.get(sample.location))
        else sample
        for sample in table.samples
    ]
    table = replace(table, samples=samples, mask_names=masks.mask_names).noting(*masks.notes)
    return table.claiming(masks.claimed | masks.layer_locations())


def _files(tree: Tree, dataset: Dataset) -> list[str]:
    return sorted(relative(location, tree.root) for location in dataset.claimed | dataset.layer_locations())


def _with_splits_of(tree: Tree, chosen: Dataset, other: Dataset) -> Dataset:
    kinds = {each.location: kind_of(each.split or split_of_file("".join(each.listed_in[:1]))) for each in other.samples}
    splits = {each.path: kind for each in chosen.samples if (kind := kinds.get(each.location))}
    told = {each.path: kind_of(each.split or split_of_file(f"{each.folder}/")) for each in chosen.samples}
    is_news = any(kind not in ("train", told[path]) for path, kind in splits.items())
    note = f"Not written, since they only repeat the {chosen.layout} labels: {some(_files(tree, other), 3)}."
    chosen = chosen.claiming(other.claimed).noting(note)
    return with_lists_of_splits(in_splits(chosen, splits)) if is_news else chosen


def _repeats(other: Dataset, chosen: Dataset) -> bool:
    if other.has_masks or not other.shapes <= chosen.shapes:
        return False
    if not other.has_objects and not other.other_fields <= chosen.other_fields:
        return False
    own = {sample.location: sample for sample in chosen.samples}
    sound = [sample for sample in other.samples if not sample.problem]
    compared = sound[:: len(sound) // _COMPARED + 1]
    alike = sum(each.location in own and _says_no_more(each, other, own[each.location], chosen) for each in compared)
    return bool(compared) and alike >= 0.9 * len(compared)


def _says_no_more(sample: Sample, dataset: Dataset, full: Sample, chosen: Dataset) -> bool:
    is_numbered = any(all(name.isdecimal() for name in each.classes.names) for each in (dataset, chosen))
    if not set(sample.classes) <= set(full.classes) and not (is_numbered and dataset.has_objects):
        return False
    if not dataset.has_objects:
        fields = sorted(dataset.other_fields)
        return not fields or cells_of(dataset, [sample], fields, "") == cells_of(chosen, [full], fields, "")
    size = (
        sample.declared
        or full.declared
        or (_size(sample, dataset) if dataset.in_fractions or chosen.in_fractions else None)
    )
    ours, theirs = _boxes(sample, dataset, size), _boxes(full, chosen, size)
    gaps = abs(ours[:, None] - theirs[None]).max(axis=2, initial=0)
    return bool((gaps.min(axis=1, initial=np.inf) <= _SLACK).all())


def _size(sample: Sample, dataset: Dataset) -> Size | None:
    with suppress(OSError, ImageError):
        return codec.probe(dataset.store.read(sample.location)).upright_size
    return None


def _boxes(sample: Sample, dataset: Dataset, size: Size | None) -> Array:
    boxes = np.array([item.box for item in sample.objects[:500] if item.class_index != NO_CLASS], float).reshape(-1, 4)
    return np.multiply(boxes, size * 2) if size and dataset.in_fractions else boxes


def _doubt(tree: Tree, one: Dataset, other: Dataset) -> Doubt:
    files = [_files(tree, each) for each in (one, other)]
    kinds = f"as {one.layout} and {other.layout}" if one.layout != other.layout else f"in several {one.layout} files"
    return Doubt(
        f"{tree.show()} holds labels {kinds} that differ: {some(files[0], 2)}; and {some(files[1], 2)}. You can also "
        "choose what to carry with --layout, or give one label file as IN.",
        Choice(f"Carry the first, as {one.layout}.", without_files(files[1])),
        Choice(f"Carry the second, as {other.layout}.", without_files(files[0])),
    )
