"""Folder trees, single images, and lists of paths."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from augcli.codec import is_image_name
from augcli.datasets.model import Dataset, Sample
from augcli.datasets.paths import folder_of, name_of, relative, stem_of
from augcli.datasets.splits import mark_folder_splits
from augcli.datasets.tree import Tree
from augcli.errors import DataError
from augcli.store import Store, is_hidden, is_url, join, locate


def read(tree: Tree) -> Dataset:
    dataset = _from_paths(tree.store, tree.root, tree.images)
    dataset.unreadable, dataset.passed_over = tree.unreadable, tree.others
    return dataset


def read_one(store: Store, location: str) -> Dataset:
    return _from_paths(store, folder_of(location) or "/", [name_of(location)])


def labels_beside(store: Store, folder: str, top: str) -> str | None:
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


def refuse_labelled_list(dataset: Dataset) -> None:
    store, stems = dataset.store, defaultdict(set)
    for sample in dataset.samples:
        stems[folder_of(sample.location)].add(stem_of(sample.path))
    for folder, listed in stems.items():
        beside = (name for name in store.entries(folder) if name.endswith((".txt", ".xml")) and name[:-4] in listed)
        if found := labels_beside(store, folder, dataset.root) or next(beside, None):
            raise DataError(
                f"The listed images have labels, as in {found}, and a list carries none. Give the data set's "
                "folder as IN, or add --layout folders to leave them out."
            )


def read_list(store: Store, root: str, lines: Iterable[str], out: str | None) -> Dataset:
    """Paths as `find` prints them: from the current folder, or else from the root."""
    paths, passed_over = set(), []
    for line in filter(str.strip, lines):
        location = locate(line)[1] if is_url(line) or store.protocol == "file" else join(root, line)
        if not (location.startswith(root + "/") and store.is_file(location)) and not is_url(line):
            location = next((at for at in [os.path.normpath(os.path.join(root, line))] if store.is_file(at)), location)
        path = relative(location, root)
        if path.startswith("../"):
            path = relative(join(store.real(folder_of(location)), name_of(location)), store.real(root))
        if path.startswith("../"):
            raise DataError(f"{line} is not under {store.show(root)}. Give a folder that holds it with --images.")
        if any(map(is_hidden, path.split("/"))) or (out and join(root, path).startswith(out + "/")):
            continue
        if is_image_name(path):
            paths.add(path)
        elif not store.is_folder(location):
            passed_over.append(path)
    dataset = _from_paths(store, root, sorted(paths))
    dataset.layout, dataset.is_partial, dataset.passed_over = "list", True, passed_over
    dataset.unlisted_names = {
        path
        for folder in {folder_of(path) for path in paths}
        for name in store.entries(join(root, folder))
        if is_image_name(name) and not is_hidden(name) and (path := join(folder, name)) not in paths
    }
    return dataset


def _from_paths(store: Store, root: str, paths: list[str]) -> Dataset:
    samples = [Sample(path, join(root, path), folder_of(path)) for path in paths]
    mark_folder_splits(samples, store, root)

    @cache
    def classes_of(folder: str, split: str) -> tuple[str, ...]:
        """The first folder under the split, as loaders take it, or else the one that holds the split."""
        parts = folder.split("/") if folder else []
        at = parts.index(split) if split else -1
        return tuple(parts[at + 1 : at + 2] or parts[: max(at, 0)][-1:])

    for sample in samples:
        sample.classes = classes_of(sample.folder, sample.split)
    return Dataset(store, root, samples)
