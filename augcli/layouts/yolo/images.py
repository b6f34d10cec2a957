"""Finds the images of a YOLO data set, and their splits.

A sample's native part is the folder that a YAML would list it by, or nothing if it comes from a list file.
"""

import os
import posixpath
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from augcli.data import Sample
from augcli.data.paths import folder_of, relative
from augcli.errors import DataError
from augcli.layouts.inventory import Tree
from augcli.layouts.lookup import Finder, Lookup
from augcli.layouts.splits import FolderSplits, held_out_by_name
from augcli.layouts.yolo.config import SPLITS, Config
from augcli.spec import Spec


class Images(NamedTuple):
    root: str
    samples: list[Sample]
    unreadable: dict[str, str]
    aliases: dict[str, str]
    """Splits that the YAML gives the very images of an earlier one."""
    notes: list[str]
    lists: list[str]
    """The locations of the list files."""


def beside_images(folder: str, name: str = "labels") -> str:
    """The folder with `name` in the place of the last `images`; the same folder if it has none."""
    parts = folder.split("/")
    places = [at for at, part in enumerate(parts) if part.lower() == "images"]
    return "/".join([*parts[: places[-1]], name, *parts[places[-1] + 1 :]]) if places else folder


def all_images(tree: Tree, spec: Spec) -> Images:
    samples = [Sample(path, tree.location(path), folder_of(path)) for path in tree.images]
    samples = [
        replace(sample, native=_home(sample)) for sample in FolderSplits(tree.store, tree.root, spec).applied(samples)
    ]
    return Images(tree.root, samples, tree.unreadable, {}, [], [])


def _home(sample: Sample) -> str:
    parts = sample.folder.split("/")
    last = max((at for at, part in enumerate(parts) if part.lower() == "images" or part == sample.split), default=0)
    return "/".join(parts[: last + 1]) or "."


def listed_images(tree: Tree, config: Config, shown: str) -> Images:
    lister = _Lister(tree, config, shown)
    listed = {split: lister.images_of(split) for split in SPLITS}
    aliases = {}
    for earlier, split in combinations(SPLITS, 2):
        if listed[split] and listed[split].keys() == listed[earlier].keys():
            aliases[split], listed[split] = earlier, {}
    # An image that is listed twice is held out.
    found = {location: (split, home) for split in SPLITS for location, home in listed[split].items()}
    root = tree.root
    if not all(location.startswith(root + "/") for location in found):
        folders = {folder_of(location) for location in found}
        root = posixpath.commonpath([*folders, *map(beside_images, folders)])
    samples = []
    for location, (split, home) in sorted(found.items()):
        path, native = relative(location, root), home and (relative(home, root) or ".")
        samples.append(Sample(path, location, folder_of(path), split, native=native))
    unreadable = {relative(location, root): why for location, why in lister.unreadable.items()}
    return Images(root, held_out_by_name(samples), unreadable, aliases, lister.notes, lister.lists)


def _within(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))


class _Lister:
    def __init__(self, tree: Tree, config: Config, shown: str) -> None:
        self._tree, self._config, self._shown = tree, config, shown
        self._finder = Finder(tree.store)
        self._bases = [_within(tree.root, config.path), tree.root]
        if tree.store.protocol == "file":  # Ultralytics takes relative paths from the working directory.
            self._bases += [_within(os.getcwd(), config.path), os.getcwd()]
        self.unreadable: dict[str, str] = {}
        self.notes: list[str] = []
        self.lists: list[str] = []

    def images_of(self, split: str) -> dict[str, str]:
        """Each image's location, and the folder that the YAML names it by, unless it is in a list file."""
        images: dict[str, str] = {}
        for entry in self._config.splits[split]:
            images |= self._images_at(split, entry)
        return images

    def _images_at(self, split: str, entry: str) -> dict[str, str]:
        store = self._tree.store
        places = [_within(base, entry) for base in self._bases]
        places.insert(2, _within(self._tree.root, entry.removeprefix("../")))  # As Roboflow writes it.
        parts = entry.strip("/").split("/")  # The path may be one of another machine.
        ends = ("/".join(parts[at:]) for at in range(1, len(parts)))
        places += [_within(self._tree.root, end) for end in ends if end.lower() != "images"]
        for place in places:
            if store.is_folder(place):
                inner = Tree(store, place, self._tree.skip)
                self.unreadable |= {inner.location(path): why for path, why in inner.unreadable.items()}
                return dict.fromkeys(map(inner.location, inner.images), place)
            if store.is_file(place):
                return dict.fromkeys(self._listed_in(place), "")
        message = f"{self._shown}: {split} is '{entry}', which does not exist"
        if split == "train":
            raise DataError(f"{message}. Correct it, or the path key.")
        self.notes.append(f"{message}, so it is left out.")
        return {}

    def _listed_in(self, location: str) -> list[str]:
        self.lists.append(location)
        bases = [folder_of(location), *self._bases]
        lines = Tree(self._tree.store, folder_of(location), None).lines(posixpath.basename(location))
        found = {line: self._finder.find(bases, line) for line in lines}
        if not any(found.values()):
            searched = Lookup(self._tree.images).find_all(lines, relative(location, self._tree.root))
            found = {line: path and self._tree.location(path) for line, path in searched.items()}
        return [found[line] or _within(bases[0], line) for line in lines]
