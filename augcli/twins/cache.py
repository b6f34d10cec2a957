"""What was learned of a data set's pictures, kept in OUT so that a rerun need not decode them again."""

import zlib

import msgspec
from msgspec import Struct

from augcli.pixels import Size
from augcli.store import Store, join

_REVISION = 2
"""Raise it when a change gives other signatures, verdicts or sets."""


class Look(Struct, frozen=True, array_like=True, gc=False):
    """One picture."""

    size: Size
    signature: bytes


class Answer(Struct, frozen=True):
    """The twins among some pictures, which are in the order of their hashes."""

    leaders: list[int]
    """The first picture of each one's set."""
    verdicts: dict[str, int]
    """The `Likeness` of each pair that had to be compared, by their two hashes."""


class Cache(Struct):
    revision: int = _REVISION
    looks: dict[str, Look] = {}
    """By the SHA-256 of their files."""
    answers: dict[str, Answer] = {}
    """By a hash of the question."""


def _location(root: str, prefix: str) -> str:
    return join(root, f".{prefix}.twins")


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def load_cache(store: Store, root: str, prefix: str) -> Cache:
    """Empty if it is missing, damaged or of another revision, which only costs time."""
    try:
        data = store.read(_location(root, prefix))
        cache = msgspec.msgpack.decode(data[4:], type=Cache)
    except OSError, msgspec.DecodeError, UnicodeDecodeError:
        return Cache()
    return cache if cache.revision == _REVISION and data[:4] == _checksum(data[4:]) else Cache()


def save_cache(cache: Cache | None, store: Store, root: str, prefix: str) -> None:
    """None removes it."""
    location = _location(root, prefix)
    is_there = store.is_file(location)
    if cache is None:
        if is_there:
            store.delete(location)
        return
    content = msgspec.msgpack.encode(cache, order="deterministic")
    if not is_there or store.read(location) != _checksum(content) + content:
        store.replace(location, [_checksum(content), content])
