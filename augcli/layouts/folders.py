"""Folder trees, single images, and lists of paths."""

import os
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from augcli.codec import is_image_name
from augcli.data import Classes, Dataset, Sample
from augcli.data.paths import folder_name, folder_of, name_of, relative
from augcli.errors import DataError
from augcli.layouts.base import Layout, Place, Writer, moved, split_folder
from augcli.layouts.inventory import Tree
from augcli.layouts.splits import split_by_folder
from augcli.spec import Spec
from augcli.store import Store, is_hidden, is_url, join, locate


def read(tree: Tree) -> Dataset:
    dataset = _from_paths(tree.store, tree.root, tree.images)
    return replace(dataset, unreadable=tree.unreadable, passed_over=tree.others)


def read_one(store: Store, location: str) -> Dataset:
    return _from_paths(store, folder_of(location) or "/", [name_of(location)])


def read_list(store: Store, root: str, lines: Iterable[str], out: str | None) -> Dataset:
    paths, passed_over = set(), []
    for line in filter(str.strip, lines):
        path = _listed_path(store, root, line)
        if any(map(is_hidden, path.split("/"))) or (out and join(root, path).startswith(out + "/")):
            continue
        if is_image_name(path):
            paths.add(path)
        elif not store.is_folder(join(root, path)):
            passed_over.append(path)
    folders = {folder_of(path) for path in paths}
    beside = {join(folder, name) for folder in folders for name in store.entries(join(root, folder))}
    unlisted = frozenset(path for path in beside - paths if is_image_name(path) and not is_hidden(name_of(path)))
    dataset = _from_paths(store, root, sorted(paths))
    return replace(dataset, layout="list", is_partial=True, passed_over=passed_over, unlisted_names=unlisted)


def _listed_path(store: Store, root: str, line: str) -> str:
    """A path as `find` prints it, from the current folder or else from the root, made relative to the root."""
    location = locate(line)[1] if is_url(line) or store.protocol == "file" else join(root, line)
    is_found = is_url(line) or (location.startswith(root + "/") and store.is_file(location))
    if not is_found and store.is_file(from_root := os.path.normpath(os.path.join(root, line))):
        location = from_root
    path = relative(location, root)
    if path.startswith("../"):
        path = relative(join(store.real(folder_of(location)), name_of(location)), store.real(root))
    if path.startswith("../"):
        raise DataError(f"{line} is not under {store.show(root)}. Give a folder that holds it with --images.")
    return path


@cache
def _class_depth(folder: str, split: str) -> int | None:
    """Which part of a folder is the class: the first under the split, or else the one that holds the split."""
    parts = folder.split("/") if folder else []
    below_split = parts.index(split) + 1 if split else 0
    if below_split < len(parts):
        return below_split
    return below_split - 2 if below_split > 1 else None


@cache
def _classes_of(folder: str, split: str) -> tuple[str, ...]:
    depth = _class_depth(folder, split)
    return () if depth is None else (folder.split("/")[depth],)


def _from_paths(store: Store, root: str, paths: list[str]) -> Dataset:
    samples = split_by_folder([Sample(path, join(root, path), folder_of(path)) for path in paths], store, root)
    samples = [replace(sample, classes=_classes_of(sample.folder, sample.split)) for sample in samples]
    classes = Classes.named(sorted({name for sample in samples for name in sample.classes}))
    return Dataset(layout="folders", store=store, root=root, samples=samples, classes=classes)


class MirroredFolders(Writer):
    name = "folders"
    holds = frozenset({"classes"})

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._renames = dataset.renames

    def place(self, sample: Sample) -> Place:
        folder = sample.folder
        if self._renames and sample.classes:
            parts = folder.split("/")
            depth = _class_depth(folder, sample.split if sample.moved_from is None else sample.moved_from) or 0
            if parts[depth] != sample.classes[0]:
                folder = "/".join([*parts[:depth], folder_name(sample.classes[0]), *parts[depth + 1 :]])
        return Place(moved(folder, sample))


class ClassFolders(Writer):
    name = "folders"
    holds = frozenset({"classes"})

    def place(self, sample: Sample) -> Place:
        return Place(join(split_folder(sample) if sample.split else "", folder_name("".join(sample.classes))))


def _standard(dataset: Dataset, spec: Spec) -> Writer:
    return (MirroredFolders if dataset.layout in ("folders", "list") else ClassFolders)(dataset, spec)


LAYOUT = Layout("folders", MirroredFolders, _standard)
