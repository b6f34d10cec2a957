"""Looks at the files that no reader took, so that labels are never dropped in silence."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from augcli.data import Dataset, Sample
from augcli.data.paths import folder_of, name_of, stem_of
from augcli.errors import DataError, counted, some
from augcli.layouts.inventory import Tree
from augcli.store import Store, join

_LABEL_FILES = ("_annotations.", "metadata.jsonl", "via_region_data", "annotations.xml")
_IMAGES = re.compile("(^|/)(jpeg)?images(/|$)", re.IGNORECASE)


def refuse_unknown_labels(tree: Tree) -> None:
    candidates = tree.ending_in("txt", "json", "jsonl", "xml", "csv", "mat", "pts")
    stems = {stem_of(path) for path in tree.images} if candidates else set()
    for path in candidates:
        if stem_of(path) in stems or name_of(path).startswith(_LABEL_FILES):
            raise DataError(
                f"{tree.show(path)} looks like labels in a layout that augcli can't carry. Convert them to YOLO, COCO, "
                "VOC or CSV (--layout yolo reads .txt files beside images), or add --layout folders to leave them out."
            )


def refuse_labelled_list(dataset: Dataset) -> None:
    store, stems = dataset.store, defaultdict(set)
    for sample in dataset.samples:
        stems[folder_of(sample.location)].add(stem_of(sample.path))
    for folder, listed in stems.items():
        beside = (name for name in store.entries(folder) if name.endswith((".txt", ".xml")) and name[:-4] in listed)
        if found := _labels_beside(store, folder, dataset.root) or next(beside, None):
            raise DataError(
                f"The listed images have labels, as in {found}, and a list carries none. Give the data set's "
                "folder as IN, or add --layout folders to leave them out."
            )


def in_labelled_folders(samples: Sequence[Sample], labelled: Iterable[str]) -> list[Sample]:
    """Beside a labelled set, a folder with no labels may hold anything, such as drawings of them."""
    folders = set(map(folder_of, labelled))
    folders |= set(filter(_IMAGES.search, {sample.folder for sample in samples}))
    return [sample for sample in samples if sample.folder in folders or sample.held_out]


def left_out(tree: Tree, dataset: Dataset) -> list[str]:
    """Notes on images and labels that the user may have meant to be carried."""
    if dataset.layout == "folders":
        labels = _labels_beside(tree.store, tree.root, folder_of(folder_of(tree.root)))
        return [f"{labels} is not carried. To carry it, give the folder above it as IN."] if labels else []
    if dataset.layout in ("masks", "voc"):  # Their readers name the images and masks that they leave out.
        return []
    used = {sample.location for sample in dataset.samples} | dataset.mask_locations()
    if unused := [path for path in tree.images if tree.location(path) not in used]:
        return [f"Left out {counted(len(unused), 'image')} that no label file lists: {some(unused, 3)}."]
    return []


def _labels_beside(store: Store, folder: str, top: str) -> str | None:
    """A folder of labels that stands beside images/, at this folder or one above it, below `top`."""
    while len(folder) > len(top):
        folder, _, name = folder.rpartition("/")
        if re.fullmatch("(jpeg)?images?", name, re.IGNORECASE):
            with suppress(OSError):
                folders = sorted(name for name, is_folder in store.entries(folder).items() if is_folder)
                for name in folders:
                    if re.fullmatch("(label|mask|annotation)s?|segmentationclass", name, re.IGNORECASE):
                        return store.show(join(folder, name))
    return None
