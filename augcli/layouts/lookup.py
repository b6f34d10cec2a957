"""Finds the image that a label file means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from urllib.parse import unquote

from augcli.codec import is_image_name
from augcli.data.paths import fold, folder_of, name_of, stem_of, without_extension
from augcli.layouts.families import UPLOAD_ID, families, without_zeros
from augcli.layouts.matching import affinity, shared_end
from augcli.layouts.words import is_image_folder
from augcli.store import Store, join

_MOST_NAMESAKES = 64


class Finder:
    """Looks images up as people name them: with either slash, in another case, or without the extension."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._folders: dict[str, dict[str, str]] = {}

    def find(self, bases: Iterable[str], name: str) -> str | None:
        name = name.strip().replace("\\", "/")
        if not name or "\0" in name or len(name) > 4096:
            return None
        for base in bases:
            folder, file = posixpath.split(posixpath.normpath(posixpath.join(base, name)))
            names = self._names(folder)
            if found := names.get(file) or names.get(fold(file)):
                return join(folder, found)
        return None

    def _names(self, folder: str) -> dict[str, str]:
        if folder not in self._folders:
            try:
                entries = self.store.entries(folder)
            except OSError:
                entries = {}
            images = [name for name, is_folder in entries.items() if not is_folder and is_image_name(name)]
            loose: dict[str, str] = {}
            for name in images:
                for key in {fold(name), stem_of(name), fold(stem_of(name))}:
                    loose[key] = "" if key in loose else name  # Two candidates are no answer.
            self._folders[folder] = loose | {name: name for name in images}
        return self._folders[folder]


def _as_path(name: str) -> str:
    """A URL is only a name."""
    name = name.strip().replace("\\", "/")
    if "://" in name or "?d=" in name:
        name = unquote(name.rpartition("?d=")[2].partition("?")[0])
    return fold(name.removeprefix("./"))


class Lookup:
    """Finds images among some paths by the ends of their names, since label files are written on other machines."""

    def __init__(self, paths: Sequence[str], by_id: bool = False) -> None:
        """With `by_id`, 7 may mean 007_image.png."""
        self._paths, self._by_id = paths, by_id

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """By name and by stem, each alone and with the last folder."""
        index = defaultdict(list)
        for path in self._paths:
            folder, _, name = fold(path).rpartition("/")
            for key in {name, stem_of(name)}:
                index[key].append(path)
                index[f"{name_of(folder)}/{key}"].append(path)
        return index

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for family in families(self._paths):
            for path, number in family.ids.items():
                index[without_zeros(number)].append(path)
        return index

    @cached_property
    def _as_uploaded(self) -> dict[str, str]:
        names = (fold(name_of(path)) for path in self._paths)
        return {re.sub(r"[^-\w.]", "", name.replace(" ", "_")): name for name in names}

    def _as_on_disk(self, file: str) -> str:
        """An upload gets an id before its name, and loses its spaces."""
        if file in self._index or not UPLOAD_ID.match(file):
            return file
        return self._as_uploaded.get(own := UPLOAD_ID.sub("", file), own)

    def has(self, name: str) -> bool:
        file = self._as_on_disk(name_of(_as_path(name)))
        return file in self._index or (self._by_id and file.isdecimal() and without_zeros(file) in self._ids)

    def find(self, name: str, near: str, needs_folder: bool = False) -> str | None:
        """`near` is the path of the label file, which settles a tie between images of one name."""
        folder, _, file = _as_path(name).rpartition("/")
        file = self._as_on_disk(file)
        found = self._index.get(f"{name_of(folder)}/{file}") if folder else None
        if not found and not (folder and needs_folder):
            found = self._index.get(file)
        if not found and self._by_id and not folder and file:
            found = self._ids.get(without_zeros(file))
        if not found or len(found) > _MOST_NAMESAKES:
            return None
        if len(found) == 1:
            return found[0]

        def fit(path: str) -> tuple[object, ...]:
            own = folder_of(path)
            return shared_end(fold(own), folder), affinity(without_extension(near), own), is_image_folder(name_of(own))

        best, second, *_ = sorted(found, key=fit, reverse=True)
        return None if fit(best) == fit(second) else best

    def find_all(self, names: Iterable[str], near: str) -> dict[str, str | None]:
        """Where some names have the right folder, one with another means a missing file, and not its namesake."""
        names = list(dict.fromkeys(names))
        needs_folder = any("/" in _as_path(name) and self.find(name, near, True) for name in names)
        return {name: self.find(name, near, needs_folder) for name in names}
