"""The files under a folder."""

import copy
from collections import Counter, defaultdict
from collections.abc import Set
from functools import cached_property

from augcli.codec import extension_of, is_image_name, npy
from augcli.data.paths import folder_of, without_extension
from augcli.errors import DataError, some
from augcli.layouts.patterns import matcher
from augcli.store import Store, join

_ARRAYS_TRIED = 20


def _is_array(path: str) -> bool:
    return path.endswith((".npy", ".NPY"))


class Tree:
    """A folder, walked when first asked. Paths are relative to it."""

    def __init__(
        self, store: Store, root: str, skip: str | None, exclude: tuple[str, ...] = (), wants_arrays: bool = False
    ) -> None:
        """Unless it `wants_arrays`, an .npy is an image only among many, in a folder with no other images."""
        self.store, self.root, self.skip, self.wants_arrays = store, root, skip, wants_arrays
        self.is_excluded = matcher(exclude)

    @cached_property
    def _walk(self) -> tuple[list[str], list[str], dict[str, str]]:
        files, unreadable = self.store.walk(self.root, self.skip)
        images: list[str] = []
        others: list[str] = []
        for path in files:
            (images if is_image_name(path) else others).append(path)
        if strangers := self._other_arrays(images):
            images, others = [path for path in images if path not in strangers], sorted([*others, *strangers])
        return images, others, unreadable

    def _other_arrays(self, paths: list[str]) -> set[str]:
        """The .npy files that are no images."""
        by_folder, strangers = defaultdict(list), set[str]()
        for path in filter(_is_array, paths):
            by_folder[folder_of(path)].append(path)
        others = (path for path in (paths if by_folder else ()) if not (_is_array(path) or self.is_excluded(path)))
        pictures = Counter(map(folder_of, others))
        for folder, arrays in by_folder.items():
            if pictures and not self.wants_arrays and (folder in pictures or len(arrays) < min(3, pictures.total())):
                strangers.update(arrays)
            elif len(arrays) <= _ARRAYS_TRIED:
                strangers.update(path for path in arrays if not self._holds_an_image(path))
            elif not any(map(self._holds_an_image, arrays[:_ARRAYS_TRIED])):
                strangers.update(arrays)
        return strangers

    def _holds_an_image(self, path: str) -> bool:
        try:
            return npy.holds_an_image(self.store.read_start(self.location(path), npy.HEADER_BYTES))
        except OSError:
            return False

    def without_arrays(self) -> Tree:
        """With no .npy among its images."""
        images, others, _ = self._walk
        return self._with(
            [path for path in images if not _is_array(path)], sorted([*others, *filter(_is_array, images)])
        )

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
        return self._with(images, others)

    def _with(self, images: list[str], others: list[str]) -> Tree:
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
