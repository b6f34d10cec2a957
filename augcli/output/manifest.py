"""The record of what augcli wrote in an OUT: the manifest, and the journals of a run that did not finish.

docs/manifest.md gives the format.
"""

import re
import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import IO, Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from augcli.errors import Refusal
from augcli.plan.ancestry import MANIFEST_SUFFIX, partners_in
from augcli.store.base import Store, join
from augcli.text import NULL, from_json, to_json

FORMAT_VERSION = 2
_JOURNAL_MARK = f"format{FORMAT_VERSION}-"
_MOST_HELD = 32_000_000


class DamagedManifest(Refusal):
    """A manifest holds something else than records."""


class Origin(Struct, frozen=True):
    """What an image shows, as far as that decides which split it may be in."""

    source: str
    source_sha256: str
    split: str
    partners: tuple[str, ...] = ()


class Header(Struct, kw_only=True, omit_defaults=True):
    format_version: int
    spec: dict[str, Any] = {}
    libraries: dict[str, str] = {}
    plugins: dict[str, str] = {}
    layout: str = ""
    schema: dict[str, str] = {}
    """What the ids and columns of its labels stand for."""
    outputs: int | None = None
    files: dict[str, str] = {}
    """Index files, such as a CSV, with their hashes."""
    adopted: list[str] = []
    """Index files that were there before augcli would have written them."""
    left: dict[str, Origin] = {}
    """Images that are outputs no longer, but stay since they are the user's."""


class Record(Struct, omit_defaults=True, gc=False):
    """One output image."""

    path: str
    source: str
    copy: int | None
    seed: int
    sha256: str
    source_sha256: str
    key: str
    """A hash of all that the output depends on."""
    size: tuple[int, int]
    draws: Raw
    split: str = ""
    window: tuple[int, int, int, int] | None = None
    """Where a tile or a cut-out object lies in its source."""
    labels: dict[str, str] = {}
    """Its own label files and pairs, with their hashes."""
    pairs: tuple[str, ...] = ()
    data: Raw = NULL
    """What the index files say of its objects, or of its weights."""
    entry: Raw = NULL
    """What they say of its source."""
    classes: tuple[str, ...] | None = None
    """Its source's, in a run that blends classes."""
    made_from: tuple[str, ...] = ()
    """The hashes of its source's ancestors, if that is an earlier output."""
    objects: dict[str, int] = {}
    """How many it has of each class, by `Classes.word`."""
    dropped: int = 0
    unlabelled: int = 0
    """How many of the dropped objects are still partly in sight."""
    emptied: bool = False
    """The steps left it with no label."""
    pasted: int = 0
    unpasted: int = 0
    """How many objects `copy_paste` found no room for."""
    clipped: int = 0
    adopted: tuple[str, ...] = ()
    """Those of its files that were there before augcli would have written them."""
    inherited: bool = False
    """It comes from a manifest of version 1, and has not been compared with what this release makes."""

    def files(self) -> dict[str, str]:
        """The image comes first, which is the order to delete in."""
        return {self.path: self.sha256, **self.labels}

    def origin(self) -> Origin:
        steps = msgspec.json.decode(self.draws) if b'"partners"' in bytes(self.draws) else []
        return Origin(self.source, self.source_sha256, self.split, tuple(partners_in(steps)))


class Tally(Struct, gc=False):
    """The part of a record that a summary needs, which is quicker to read."""

    path: str
    source: str
    sha256: str
    source_sha256: str
    size: tuple[int, int]
    split: str = ""
    window: tuple[int, int, int, int] | None = None
    objects: dict[str, int] = {}
    dropped: int = 0
    unlabelled: int = 0
    emptied: bool = False
    pasted: int = 0
    unpasted: int = 0
    clipped: int = 0


class _Version(Struct):
    format_version: int


class _Promise(Struct):
    files: dict[str, str]


_decode_record = msgspec.json.Decoder(Record).decode
_decode_tallies = msgspec.json.Decoder(Tally).decode_lines


def encode_record(record: Record) -> bytes:
    return to_json(record) + b"\n"


def decode_record(line: bytes) -> Record:
    record: Record = from_json(line, _decode_record)
    return record


def journal_stem(root: str, prefix: str) -> str:
    """How the names of the journals that this release writes start."""
    return join(root, f".{prefix}.journal.{_JOURNAL_MARK}")


def prefixes_in(names: dict[str, bool]) -> list[str]:
    found = (re.fullmatch(r"([^.].*)\.manifest\.jsonl|\.(.+?)\.journal\..+", name) for name in names)
    return sorted({match[1] or match[2] for match in found if match})


class Manifest:
    """The records of one prefix. Past 32 MB, lines wait in a temporary file and memory holds only their paths."""

    def __init__(self, store: Store, root: str, prefix: str) -> None:
        self.store, self.root, self.prefix = store, root, prefix
        self.path = join(root, prefix + MANIFEST_SUFFIX)
        self.header: Header | None = None
        self.index_files: dict[str, set[str]] = {}
        """Every hash that augcli gave each index file."""
        self.inherits = False
        """Whether any record is `inherited`."""
        self._lines: dict[str, bytes | int] = {}
        """Each line, or its start and length in the spool."""
        self._bytes = self._spilled = 0
        self._is_changed = self._is_rewound = False

    @cached_property
    def _spool(self) -> IO[bytes]:
        spool = tempfile.TemporaryFile(buffering=1 << 14)  # noqa: SIM115
        weakref.finalize(self, spool.close)
        return spool

    def load(self) -> Manifest:
        if self.store.is_file(self.path):
            self._load_manifest()
        self._is_changed = False
        return self.load_journals()

    def _load_manifest(self) -> None:
        number = 0
        try:
            for number, line in enumerate(self.store.lines(self.path), 1):
                if number == 1:
                    self.header = self._header(line)
                elif self.header and line.strip():
                    self._take(line.rstrip() + b"\n", self.header.format_version < FORMAT_VERSION)
        except msgspec.DecodeError, UnicodeDecodeError:
            raise DamagedManifest(
                f"{self.store.show(self.path)}:{number}: not a line of an augcli manifest. Restore the file, or run "
                f"the prefix '{self.prefix}' with --repair, which sets it aside and takes over what is right."
            ) from None

    def _header(self, line: bytes) -> Header:
        if (version := msgspec.json.decode(line, type=_Version).format_version) > FORMAT_VERSION:
            raise Refusal(
                f"{self.store.show(self.path)} has format version {version}, and this augcli reads "
                f"up to {FORMAT_VERSION}. Upgrade augcli, or choose another OUT."
            )
        header: Header = from_json(line, msgspec.json.Decoder(Header).decode)
        self._take_index_files(header.files)
        for path in header.left:
            self._inside(path)
        return header

    def load_journals(self) -> Manifest:
        for line, is_inherited in self.journal_lines():
            try:
                if line.startswith(b'{"files"'):
                    self._take_index_files(from_json(line, msgspec.json.Decoder(_Promise).decode).files)
                else:
                    self._take(line, is_inherited)
            except msgspec.DecodeError, UnicodeDecodeError:
                continue  # Torn by a kill, so its files were never written.
        return self

    def _take_index_files(self, hashes: dict[str, str]) -> None:
        for path, digest in hashes.items():
            self.index_files.setdefault(self._inside(path), set()).add(digest)

    def _take(self, line: bytes, is_inherited: bool) -> None:
        record = decode_record(line)
        for path in record.files():
            self._inside(path)
        self.inherits = self.inherits or is_inherited or record.inherited
        self.add(record.path, encode_record(replace(record, inherited=True)) if is_inherited else line)

    def _inside(self, path: str) -> str:
        if path.startswith("/") or "\0" in path or (".." in path and ".." in path.split("/")):
            raise Refusal(f"{self.store.show(self.path)} names {path!r}, which is outside OUT. Delete the manifest.")
        return path

    def journals(self) -> list[str]:
        start = f".{self.prefix}.journal."
        return [join(self.root, name) for name in self.store.entries(self.root) if name.startswith(start)]

    def journal_lines(self) -> Iterator[tuple[bytes, bool]]:
        """Each whole line, and whether an earlier release wrote it."""
        paths, stem = self.journals(), journal_stem(self.root, self.prefix)
        for path, lines in zip(paths, self.store.each(self.store.lines, paths), strict=True):
            yield from ((line, not path.startswith(stem)) for line in lines if line.endswith(b"}\n"))

    def __len__(self) -> int:
        return len(self._lines)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lines)

    def __contains__(self, path: str) -> bool:
        return path in self._lines

    def add(self, path: str, line: bytes) -> None:
        self._lines[path] = line if self._bytes < _MOST_HELD else self._spill(line)
        self._bytes += len(line)
        self._is_changed = True

    def _spill(self, line: bytes) -> int:
        if self._is_rewound:
            self._spool.seek(self._spilled)
            self._is_rewound = False
        place = self._spilled << 32 | len(line)
        self._spilled += self._spool.write(line)
        return place

    def remove(self, path: str) -> None:
        del self._lines[path]
        self._is_changed = True

    def _line(self, held: bytes | int) -> bytes:
        if isinstance(held, bytes):
            return held
        self._spool.seek(held >> 32)  # Lines are mostly asked for in order, so this stays within the buffer.
        self._is_rewound = True
        return self._spool.read(held & 0xFFFFFFFF)

    def tallies(self) -> Iterator[Tally]:
        lines = map(self._line, self._lines.values())
        while chunk := b"".join(islice(lines, 1000)):
            yield from _decode_tallies(chunk)

    def get(self, path: str) -> Record | None:
        place = self._lines.get(path)
        return None if place is None else decode_record(self._line(place))

    def records(self) -> Iterator[Record]:
        return map(decode_record, map(self._line, self._lines.values()))

    def promise_index_files(self, hashes: dict[str, str]) -> None:
        """Claim index files before they are written, so that a kill can't leave them without an owner."""
        self.store.log(journal_stem(self.root, self.prefix), to_json(_Promise(hashes)) + b"\n")

    def save(self, header: Header, is_finished: bool = True) -> None:
        """Replace the manifest, and only then let the journals go. While any journal exists, a run is unfinished."""
        marker = journal_stem(self.root, self.prefix) + "unfinished"
        if not is_finished:
            self.store.replace(marker, [b"\n"])
        files = dict(sorted(header.files.items()))
        header = replace(header, format_version=FORMAT_VERSION, outputs=len(self), files=files)
        if self._is_changed or header != self.header:
            lines = map(self._line, map(self._lines.__getitem__, sorted(self._lines)))
            self.store.replace(self.path, chain([to_json(header) + b"\n"], lines))
            self.header, self._is_changed = header, False
        list(self.store.each(self.store.delete, [path for path in self.journals() if is_finished or path != marker]))
