"""The files under a folder."""

import copy
from collections import defaultdict
from collections.abc import Set
from functools import cached_property

from augcli.codec import extension_of, is_image_name
from augcli.data.paths import folder_of, without_extension
from augcli.errors import DataError, some
from augcli.layouts.patterns import matcher
from augcli.store import Store, join


class Tree:
    """A folder, walked when first asked. Paths are relative to it."""

    def __init__(self, store: Store, root: str, skip: str | None, exclude: tuple[str, ...] = ()) -> None:
        self.store, self.root, self.skip = store, root, skip
        self.is_excluded = matcher(exclude)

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
        """With those that `exclude` matches, which keep their place among the sources."""
        return self._walk[0]

    @cached_property
    def others(self) -> list[str]:
        return [path for path in self._walk[1] if not self.is_excluded(path)]

    @property
    def excluded_others(self) -> list[str]:
        return list(filter(self.is_excluded, self._walk[1]))

    @property
    def unreadable(self) -> dict[str, str]:
        return self._walk[2]

    @cached_property
    def folders(self) -> set[str]:
        return {folder_of(path) for path in self.images}

    @cached_property
    def _by_extension(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.others:
            found[extension_of(path).lower()].append(path)
        return found

    def ending_in(self, *extensions: str) -> list[str]:
        return sorted(path for extension in extensions for path in self._by_extension.get(extension, ()))

    def without(self, locations: Set[str]) -> Tree:
        """What is left for other readers."""
        if not locations:
            return self
        images, others = ([path for path in paths if self.location(path) not in locations] for paths in self._walk[:2])
        tree = copy.copy(self)
        for cached in ("others", "folders", "_by_extension"):
            vars(tree).pop(cached, None)
        tree._walk = images, others, self.unreadable
        return tree

    def beside_images(self, *extensions: str) -> list[str]:
        """Files with one of these extensions that share a folder and a stem with an image."""
        candidates = self.ending_in(*extensions)
        stems = {without_extension(path) for path in self.images} if candidates else set()
        return [path for path in candidates if without_extension(path) in stems]

    def location(self, path: str) -> str:
        return join(self.root, path)

    def show(self, path: str = "") -> str:
        return self.store.show(self.location(path))

    def read(self, path: str) -> bytes:
        try:
            return self.store.read(self.location(path))
        except OSError as error:
            raise DataError(f"Can't read {self.show(path)}: {error.strerror}.") from None

    def start(self, path: str, count: int = 65536) -> bytes:
        """Enough of a file to tell what it is, in UTF-16 too; empty if it can't be read."""
        try:
            return self.store.read_start(self.location(path), count).replace(b"\0", b"")
        except OSError:
            return b""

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
