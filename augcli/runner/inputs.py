"""Opens IN, whatever form it takes, and keeps OUT clear of it."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from augcli.data import Dataset
from augcli.data.paths import folder_of
from augcli.errors import DataError, Refusal
from augcli.layouts import arrays, folders, open_dataset, surroundings
from augcli.layouts.base import Request
from augcli.layouts.inventory import Tree
from augcli.layouts.settling import with_settled_splits
from augcli.layouts.table.reader import from_frame
from augcli.plan.names import Job
from augcli.spec import Spec
from augcli.store import Store, join, locate
from augcli.store.archive import Archive, is_archive, open_archive

Location = str | os.PathLike[str]


class Input(NamedTuple):
    source: Any
    """A path or URL, a list of paths, a DataFrame, an array of images, or that and its labels as a pair."""
    images: Location | None = None
    masks: Location | None = None
    layout: str | None = None
    pairs: Iterable[Location] = ()


def open_input(given: Input, spec: Spec, workers: int | None, out: tuple[Store, str] | None = None) -> Dataset:
    source = given.source
    is_location, is_frame = isinstance(source, str | os.PathLike), hasattr(source, "itertuples")
    if not (is_location or is_frame):
        source = _as_sequence(source)
        if not all(isinstance(item, str | os.PathLike) for item in source):
            is_pair = isinstance(source, tuple) and len(source) == 2
            return arrays.from_arrays(*source) if is_pair else arrays.from_arrays(source)
    if is_location and not os.fspath(source):
        raise DataError("IN is empty. Give a folder, an image, a CSV or a label file.")
    store, root = locate(source if is_location else given.images or ".")
    if is_location and is_archive(store, root):
        store, root = open_archive(store, root)
    inside = out[1] if out and out[0].protocol == store.protocol else None
    request = Request(spec, given.layout, _beside(store, given.images), _beside(store, given.masks), inside, workers)
    folders_of_pairs = [given.pairs] if isinstance(given.pairs, str | os.PathLike) else given.pairs
    request = request._replace(pairs=tuple(filter(None, (_beside(store, each) for each in folders_of_pairs))))
    if inside:
        _refuse_holding(store, inside, [root, *filter(None, (request.images, request.masks)), *request.pairs])
    if is_frame:
        tree = Tree(store, root, inside)
        dataset = with_settled_splits(tree, from_frame(source, tree, request), spec)
    elif is_location:
        dataset = open_dataset(store, root, request)
    else:
        dataset = _open_list(store, root, source, request)
    if inside:
        locations = dataset.layer_locations() | {sample.location for sample in dataset.samples}
        _refuse_holding(store, inside, set(map(folder_of, locations)) - {""})
    return dataset


def _as_sequence(source: Any) -> Any:
    if not isinstance(source, Iterable):
        raise DataError(f"IN is a path, a list of paths, a DataFrame, an array or (x, y), not {type(source).__name__}.")
    return source if hasattr(source, "__getitem__") else list(source)


def _open_list(store: Store, root: str, paths: Iterable[Location], request: Request) -> Dataset:
    if request.masks or request.pairs or request.spec.input.pairs or request.layout not in (None, "folders"):
        raise DataError("A list of paths carries no labels. Give the data set's folder as IN.")
    if request.spec.to not in (None, "folders"):
        raise DataError(f"to: {request.spec.to} lists the whole data set. Give its folder as IN, not a list.")
    dataset = folders.read_list(store, root, (os.fspath(path) for path in paths), request)
    if not request.layout:
        surroundings.refuse_labelled_list(dataset)
    return dataset


def _beside(store: Store, location: Location | None) -> str | None:
    if location is None:
        return None
    if isinstance(store, Archive):
        return store.folder(os.fspath(location))
    other, path = locate(location)
    if other.protocol != store.protocol:
        raise DataError(f"{other.show(path)} must be on the same kind of storage as IN.")
    return path


def _refuse_holding(store: Store, out: str, inputs: Iterable[str]) -> None:
    held = store.real(out).rstrip("/") + "/"
    for path in inputs:
        if (store.real(path) + "/").startswith(held):
            raise Refusal(
                f"OUT ({store.show(out)}) is or holds the input {store.show(path)}. Choose a separate folder."
            )


def check_output_folders(jobs: list[Job], dataset: Dataset, store: Store, root: str) -> set[str]:
    """The folders that outputs go to. None may be a file, or a link that leads back into IN."""
    found = {job.place.folder for job in jobs} | {job.copy_folder for job in jobs}
    found |= {folder for job in jobs for folder, _ in job.place.label_files}
    if store.protocol != "file":
        return found
    sources = store.real(dataset.root) + "/" if dataset.store.protocol == "file" and dataset.root else None
    for folder in {"/".join(path.split("/")[:depth]) for path in found for depth in range(path.count("/") + 2)}:
        location = join(root, folder)
        if store.is_file(location):
            raise Refusal(f"{store.show(location)} is a file, where the run needs a folder. Move or delete it.")
        real = store.real(location) + "/"
        if sources and real.startswith(sources) and not real.startswith(store.real(root) + "/"):
            raise Refusal(f"{store.show(location)} is a link into IN, which is never written to. Remove the link.")
    return found
