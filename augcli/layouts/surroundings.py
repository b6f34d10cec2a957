"""Labels that lie outside what was given as IN: beside a list's images, above a folder, or beside a label file."""

import re
from collections import defaultdict
from contextlib import suppress

from augcli.codec import extension_of
from augcli.data import Dataset
from augcli.data.paths import folder_of, stem_of
from augcli.errors import DataError, some
from augcli.layouts.inventory import Tree
from augcli.store import Store, is_hidden, join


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


def notes_on_folder(tree: Tree) -> list[str]:
    labels = _labels_beside(tree.store, tree.root, folder_of(folder_of(tree.root)))
    return [f"Left out {labels}. To carry it, give the folder above it as IN."] if labels else []


def notes_on_file(store: Store, location: str, dataset: Dataset) -> list[str]:
    folder, extension = folder_of(location), extension_of(location).lower()
    names = (name for name, is_folder in store.entries(folder or "/").items() if not (is_folder or is_hidden(name)))
    alike = [name for name in names if extension_of(name).lower() == extension and extension not in ("yaml", "yml")]
    others = sorted(
        name for name in alike if join(folder, name) != location and join(folder, name) not in dataset.claimed
    )
    return [f"Left out the other label files beside IN: {some(others, 3)}."] if others else []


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
