"""What is done to any data set once it is read: the spec's `input`, the splits, and the images that were not taken."""

import fnmatch
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from augcli.codec import extension_of, is_image_name
from augcli.data import Dataset, Sample
from augcli.data.paths import fold, folder_of, stem_of
from augcli.data.splits import held_kind, kind_of
from augcli.errors import DataError, counted, some
from augcli.layouts.doubt import Choice, Doubt
from augcli.layouts.inventory import Tree
from augcli.layouts.lists import Lister, in_splits, leaving_out, with_lists_of_splits
from augcli.layouts.patterns import ids_by_pattern, matcher
from augcli.layouts.splits import FolderSplits, held_out_by_name, refuse_parallel_folders, split_by_file_names
from augcli.spec import Spec
from augcli.spec.model import InputSplits


def with_chosen_images(dataset: Dataset, spec: Spec) -> Dataset:
    paths, chosen = [sample.path for sample in dataset.samples], set[str]()
    for pattern in spec.input.images:
        if not (found := ids_by_pattern(pattern, paths)):
            example = f", such as {paths[0]}" if paths else ""
            raise DataError(f"input.images has '{pattern}', which matches no source{example}. Correct it.")
        chosen.update(found)
    return _only(dataset, lambda sample: not chosen or sample.path in chosen, "input.images does not name")


def _only(dataset: Dataset, is_kept: Callable[[Sample], bool], why: str) -> Dataset:
    if not (rest := [sample for sample in dataset.samples if not is_kept(sample)]):
        return dataset
    return leaving_out(dataset, rest, why).with_only(list(filter(is_kept, dataset.samples)))


def without_excluded_labels(tree: Tree, dataset: Dataset) -> Dataset:
    """An image whose own label file is excluded goes with it, or it would pass for one that shows nothing."""
    if not (excluded := tree.excluded_others):
        return dataset
    kinds = {(folder_of(location), extension_of(location)) for location in dataset.claimed}
    stems = {fold(stem_of(path)) for path in excluded if (folder_of(tree.location(path)), extension_of(path)) in kinds}

    def is_kept(sample: Sample) -> bool:
        has_labels = sample.objects or sample.carried or tree.is_excluded(sample.path)
        return bool(has_labels) or fold(stem_of(sample.path)) not in stems

    dataset = dataset.noting(f"{counted(len(excluded), 'other file')} left out by exclude.")
    return _only(dataset, is_kept, "has its label file excluded") if dataset.has_objects else dataset


def with_settled_splits(tree: Tree, dataset: Dataset, spec: Spec) -> Dataset:
    """Label files and lists have had their say. Folders and file names have the next, and the spec the last."""
    if not dataset.has_folder_classes and dataset.layout != "npz":
        may_be_classes = any(map(kind_of, dataset.classes.names)) and not dataset.has_objects
        samples = FolderSplits(dataset.store, dataset.root, spec, may_be_classes).applied(dataset.samples)
        dataset = replace(dataset, samples=samples)
    if spec.input.splits is None:
        dataset = replace(dataset, samples=split_by_file_names(dataset.samples))
    else:
        dataset = _with_given_splits(tree, dataset, spec.input.splits)
    if spec.augment_splits is None:
        _refuse_unknown_splits(dataset)
        if dataset.has_folder_classes and spec.input.splits is None:
            refuse_parallel_folders([sample for sample in dataset.samples if not tree.is_excluded(sample.path)])
    return replace(dataset, samples=held_out_by_name(dataset.samples))


def _with_given_splits(tree: Tree, dataset: Dataset, given: InputSplits) -> Dataset:
    if not given.by_kind():
        samples = [replace(sample, split="", held_out=False) for sample in dataset.samples]
        return replace(dataset, samples=samples, lists=tuple(each for each in dataset.lists if not each.split))
    splits, files = dict[str, str](), dict[str, str]()
    for kind, names in given.by_kind().items():
        for name in names:
            path = name.replace("\\", "/").removeprefix("./")
            is_file = dataset.store.is_file(tree.location(path)) and not is_image_name(path)
            if not (members := _in_file(tree, dataset, path, kind) if is_file else _named(dataset, name)):
                raise DataError(f"input.splits.{kind} has '{name}', which is no folder, list or split of the sources.")
            splits |= dict.fromkeys(members, kind)
            files |= {path: kind} if is_file else {}
    unheld = [replace(each, held_out=False) if splits.get(each.path) == "train" else each for each in dataset.samples]
    dataset = in_splits(replace(dataset, samples=unheld), splits, "input.splits does not name" if given.train else "")
    carried = {each.path for each in dataset.lists} | {path for each in dataset.samples for path in each.listed_in}
    if not files.keys() <= carried:
        return with_lists_of_splits(dataset)
    # Of the other lists, such as those of other folds, only those stay that no longer mix the splits.
    held = {sample.path for sample in dataset.samples if held_kind(sample.split)}
    named = (each if each.key else replace(each, split=files.get(each.path, each.split)) for each in dataset.lists)
    lists = (each for each in named if each.path in files or len({path in held for path in each.members}) == 1)
    return replace(dataset, lists=tuple(lists)) if files else dataset


def _in_file(tree: Tree, dataset: Dataset, path: str, kind: str) -> set[str]:
    if listed := {sample.path for sample in dataset.samples if path in sample.listed_in}:
        return listed
    lister = Lister(tree, dataset)
    own = [each for each in lister.lists_in(path) if not each.key or kind_of(each.key) == kind]
    return {member for each in own for member in each.members} or lister.named_in(path)


def _named(dataset: Dataset, name: str) -> set[str]:
    """By the value of a split column, or else by folder."""
    splits = {sample.split for sample in dataset.samples}
    values = {split for split in splits if split and fnmatch.fnmatch(split.lower(), name.lower())}
    is_named = matcher((name,))

    def is_meant(sample: Sample) -> bool:
        places = [sample.path, sample.label_file, *(layer.folder for layer in sample.layers)]
        return sample.split in values or any(map(is_named, filter(None, places)))

    return {sample.path for sample in dataset.samples if is_meant(sample)}


def _refuse_unknown_splits(dataset: Dataset) -> None:
    splits = Counter(sample.split for sample in dataset.samples)
    if len(splits) < 2 or not (unknown := [split for split, _ in splits.most_common() if split and not kind_of(split)]):
        return
    has_training = any(kind_of(split) == "train" for split in splits)
    held = unknown if has_training else unknown[1:] or unknown
    parted = {"train": unknown[: len(unknown) - len(held)], "test": held}
    raise Doubt(
        f"IN has splits of which it is unclear whether to hold them out: {some(unknown)}.",
        Choice(f"Hold out {some(held)}.", {"input": {"splits": {kind: each for kind, each in parted.items() if each}}}),
        Choice("Augment them as training data.", {"input": {"splits": {"train": unknown}}}),
    )


def with_other_images(tree: Tree, dataset: Dataset, spec: Spec) -> Dataset:
    """Images with no labels are left out, but held out in a folder that is named like a test set."""
    if dataset.has_folder_classes:
        return dataset
    used = {sample.location for sample in dataset.samples} | dataset.layer_locations() | dataset.claimed
    rest = [path for path in tree.images if tree.location(path) not in used and not tree.is_excluded(path)]
    labelled = {folder_of(sample.location) for sample in dataset.samples}
    splits = FolderSplits(tree.store, tree.root, spec, is_wary=False)
    held = [
        Sample(path, tree.location(path), folder_of(path), split.name, held_out=True, is_labelled=False)
        for path in (rest if dataset.root == tree.root and not spec.input.images else ())
        if held_kind((split := splits.of(folder_of(path))).name) and tree.location(folder_of(path)) not in labelled
    ]
    if left := sorted(set(rest) - {sample.path for sample in held}):
        dataset = dataset.noting(f"Left out {counted(len(left), 'image')} with no labels: {some(left, 3)}.")
    if not held or all(held_kind(sample.split) for sample in dataset.samples):
        return dataset
    samples = [sample if sample.split else replace(sample, split="train") for sample in dataset.samples]
    note = f"{counted(len(held), 'held-out image')} with no labels, written without any."
    return replace(dataset, samples=[*samples, *held]).noting(note)
