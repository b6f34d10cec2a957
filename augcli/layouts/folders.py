"""Folder trees, single images, and lists of paths.

A data set's native part says which part of each folder is its class.
"""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from augcli.codec import is_image_name
from augcli.data import Classes, Dataset, Sample
from augcli.data.paths import folder_name, folder_of, name_of, relative
from augcli.data.splits import kind_of
from augcli.errors import DataError, some
from augcli.layouts.base import Layout, Place, Request, Writer, moved, split_folder
from augcli.layouts.classes import ClassDepths
from augcli.layouts.inventory import Tree
from augcli.layouts.splits import FolderSplits
from augcli.spec import Spec
from augcli.store import Store, is_hidden, is_url, join, locate


def read(tree: Tree, spec: Spec) -> Dataset:
    return replace(_from_paths(tree.store, tree.root, tree.images, spec), unreadable=tree.unreadable)


def read_one(store: Store, location: str, spec: Spec) -> Dataset:
    return _from_paths(store, folder_of(location) or "/", [name_of(location)], spec)


def read_list(store: Store, root: str, lines: Iterable[str], request: Request) -> Dataset:
    paths, passed_over, out = set(), [], request.out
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
    dataset = _from_paths(store, root, sorted(paths), request.spec)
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


def _from_paths(store: Store, root: str, paths: list[str], spec: Spec) -> Dataset:
    splits = FolderSplits(store, root, spec, may_be_classes=True)
    folders = [folder_of(path) for path in paths]
    tree = ClassDepths(set(folders), lambda folder: splits.of(folder).path)
    depths = {folder: depth for folder in set(folders) if (depth := tree.depth(folder)) is not None}
    names = {folder: (folder.split("/")[depth],) for folder, depth in depths.items()}
    samples = [
        Sample(path, join(root, path), folder, classes=names.get(folder, ()))
        for path, folder in zip(paths, folders, strict=True)
    ]
    return Dataset(
        layout="folders",
        store=store,
        root=root,
        samples=splits.applied(samples),
        classes=Classes.named(sorted({name for (name,) in names.values()})),
        notes=_notes_on_nesting(depths),
        native=depths,
    )


def _notes_on_nesting(depths: dict[str, int]) -> tuple[str, ...]:
    inner = sorted({parts[depth + 1] for folder, depth in depths.items() if (parts := folder.split("/"))[depth + 1 :]})
    inner = [name for name in inner if not kind_of(name)]
    return (f"The folders inside the class folders are no classes: {some(inner, 3)}.",) if len(inner) > 1 else ()


class MirroredFolders(Writer):
    name = "folders"
    holds = frozenset({"classes"})

    def __init__(self, dataset: Dataset, spec: Spec) -> None:
        super().__init__(dataset, spec)
        self._renames, self._depths = dataset.renames, dataset.native or {}

    def place(self, sample: Sample) -> Place:
        folder = sample.folder
        if self._renames and sample.classes:
            parts = folder.split("/")
            depth = self._depths.get(folder, len(parts) - 1)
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
