"""Finds files: all those under a folder, or the one that a label file means."""

import posixpath
from collections.abc import Iterable
from functools import cached_property

from augcli.codec import extension_of, is_image_name
from augcli.data.paths import fold, folder_of, stem_of, without_extension
from augcli.errors import DataError, some
from augcli.store import Store, join


class Tree:
    """A folder, walked when first asked. Paths are relative to it."""

    def __init__(self, store: Store, root: str, skip: str | None) -> None:
        self.store, self.root, self.skip = store, root, skip

    @cached_property
    def _walk(self) -> tuple[list[str], list[str], dict[str, str]]:
        files, unreadable = self.store.walk(self.root, self.skip)
        images: list[str] = []
        others: list[str] = []
        for path in files:
            (images if is_image_name(path) else others).append(path)
        return images, others, unreadable

    @property
    def images(self) -> list[str]:
        return self._walk[0]

    @property
    def others(self) -> list[str]:
        return self._walk[1]

    @property
    def unreadable(self) -> dict[str, str]:
        return self._walk[2]

    @cached_property
    def folders(self) -> set[str]:
        return {folder_of(path) for path in self.images}

    def ending_in(self, *extensions: str) -> list[str]:
        return [path for path in self.others if extension_of(path).lower() in extensions]

    def beside_images(self, *extensions: str) -> list[str]:
        """Files with one of these extensions that share a folder and a stem with an image."""
        candidates = self.ending_in(*extensions)
        stems = {without_extension(path) for path in self.images} if candidates else set()
        return [path for path in candidates if without_extension(path) in stems]

    def location(self, path: str) -> str:
        return posixpath.join(self.root, path) if path else self.root

    def show(self, path: str = "") -> str:
        return self.store.show(self.location(path))

    def read(self, path: str) -> bytes:
        try:
            return self.store.read(self.location(path))
        except OSError as error:
            raise DataError(f"Can't read {self.show(path)}: {error.strerror}.") from None

    def lines(self, path: str) -> list[str]:
        """The lines of a text file that are not blank."""
        try:
            text = self.read(path).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise DataError(f"{self.show(path)} is not UTF-8 text. Save it with that encoding.") from None
        return [line.strip() for line in text.splitlines() if line.strip()]

    def only(self, paths: list[str], kind: str) -> str:
        if len(paths) > 1:
            raise DataError(f"{self.show()} holds several {kind}: {some(paths, 10)}. Give the one you mean as IN.")
        return paths[0]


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
