"""What augcli asks of a place that holds files. Paths use `/`, and failures are OSError."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from augcli.errors import Refusal

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__"}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def join(folder: str, name: str) -> str:
    if not folder or not name:
        return folder or name
    return folder + name if folder == "/" else f"{folder}/{name}"


class Walk(NamedTuple):
    files: list[str]
    """Visible files, relative to the root and sorted."""
    unreadable: dict[str, str]
    """Dead links and closed folders, each with its cause."""


class Store(ABC):
    protocol = "file"
    batch_seconds = 0.1
    """How much work to hand out at once, so that the cost of starting and ending a batch is small beside it."""
    batch_bytes = 2_000_000
    """How many bytes of outputs share one entry in the journal."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    def read_start(self, path: str, count: int) -> bytes:
        return self.read(path)[:count]

    def expect(self, paths: Iterable[str]) -> None:
        """A hint that these files are about to be read."""
        return

    def lines(self, path: str) -> Iterator[bytes]:
        return iter(self.read(path).splitlines(keepends=True))

    @abstractmethod
    def entries(self, folder: str) -> dict[str, bool]:
        """Each name in a folder, and whether it is a folder. Empty if there is no such folder."""

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abstractmethod
    def walk(self, root: str, skip: str | None) -> Walk:
        """Everything under a root, but for the folder `skip`."""

    @abstractmethod
    def create(self, path: str, data: bytes) -> None:
        """Make a file appear whole or not at all, in a place that was found free."""

    @abstractmethod
    def replace(self, path: str, chunks: Iterable[bytes]) -> None:
        """Swap a file's content, whole or not at all."""

    @abstractmethod
    def log(self, stem: str, lines: bytes) -> None:
        """Add lines to a file of this writer's own, whose name starts with `stem`."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Remove a file if it is there."""

    def move(self, path: str, target: str) -> None:
        """Give a file a name that was found free."""
        self.create(target, self.read(path))
        self.delete(path)

    @abstractmethod
    def lock(self, root: str) -> AbstractContextManager[None]:
        """Become the only writer under a root, creating it if need be."""

    def tidy(self, root: str, folders: Iterable[str]) -> None:
        """Clear temporary files from these folders under a root, and remove those that are left empty."""
        return

    def real(self, path: str) -> str:
        return path

    def show(self, path: str) -> str:
        return path

    def each[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`map`, with the calls overlapping where each one waits on a network."""
        return map(function, items)

    def in_background(self, function: Callable[[], None]) -> Callable[[], None]:
        """Start a function that writes, and return one that waits for it."""
        function()
        return lambda: None

    def busy(self, root: str) -> Refusal:
        return Refusal(f"Another augcli run is writing to {self.show(root)}. Wait for it, or choose another OUT.")
