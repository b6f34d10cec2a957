"""The record of what augcli wrote in an OUT: the manifest, and the journals of a run that did not finish.

docs/manifest.md gives the format.
"""

import re
import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import IO, Any

import msgspec
from msgspec import Raw, Struct

from augcli.errors import Refusal
from augcli.store.base import Store, join

FORMAT_VERSION = 1
SUFFIX = ".manifest.jsonl"
_MOST_HELD = 32_000_000
_NO_DATA = Raw(b"null")


class Header(Struct, kw_only=True):
    format_version: int
    spec: dict[str, Any] = {}
    libraries: dict[str, str] = {}
    plugins: dict[str, str] = {}
    files: dict[str, str] = {}
    """Index files, such as a CSV, with their hashes."""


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
    labels: dict[str, str] = {}
    """Its own label files, with their hashes."""
    data: Raw = _NO_DATA
    """What the index files say about it."""
    dropped: int = 0
    clipped: int = 0

    def files(self) -> dict[str, str]:
        """The image comes first, which is the order to delete in."""
        return {self.path: self.sha256, **self.labels}


class Facts(Struct, gc=False):
    """The part of a record that a summary needs, which is quicker to read."""

    path: str
    source: str
    sha256: str
    size: tuple[int, int]
    dropped: int = 0
    clipped: int = 0


class _Line(Struct):
    path: str | None = None
    files: dict[str, str] = {}
    format_version: int = FORMAT_VERSION


_encode = msgspec.json.Encoder().encode
_decode_record = msgspec.json.Decoder(Record).decode
_decode_facts = msgspec.json.Decoder(Facts).decode
_decode_line = msgspec.json.Decoder(_Line).decode


def escape(path: str) -> str:
    """JSON can't hold bytes that are not UTF-8. Each becomes a NUL, which no name holds, and two hex digits."""
    return path if path.isascii() else re.sub("[\udc80-\udcff]", lambda byte: f"\0{ord(byte[0]) & 255:02x}", path)


def _unescape(path: str) -> str:
    return re.sub("\0([89a-f][0-9a-f])", lambda code: chr(0xDC00 + int(code[1], 16)), path) if "\0" in path else path


def _with_names(record: Record, convert: Any) -> Record:
    labels = {convert(path): digest for path, digest in record.labels.items()}
    names = {field: convert(getattr(record, field)) for field in ("path", "source", "split")}
    return msgspec.structs.replace(record, labels=labels, **names)


def encode_record(record: Record) -> bytes:
    try:
        return _encode(record) + b"\n"
    except UnicodeEncodeError:
        return _encode(_with_names(record, escape)) + b"\n"


def decode_record(line: bytes) -> Record:
    record = _decode_record(line)
    return _with_names(record, _unescape) if b"\\u0000" in line else record


def journal_stem(root: str, prefix: str) -> str:
    return join(root, f".{prefix}.journal.")


def prefixes_in(names: dict[str, bool]) -> list[str]:
    found = (re.fullmatch(r"([^.].*)\.manifest\.jsonl|\.(.+?)\.journal\..+", name) for name in names)
    return sorted({match[1] or match[2] for match in found if match})


class Manifest:
    """The records of one prefix. Past 32 MB, lines wait in a temporary file and memory holds only their paths."""

    def __init__(self, store: Store, root: str, prefix: str) -> None:
        self.store, self.root, self.prefix = store, root, prefix
        self.path = join(root, prefix + SUFFIX)
        self.header: Header | None = None
        self.index_files: dict[str, set[str]] = {}
        """Every hash that augcli gave each index file."""
        self.forgotten_folders: set[str] = set()
        """Where records that were removed had their files."""
        self._lines: dict[str, bytes | int] = {}
        """Each line, or its start and length in the spool."""
        self._bytes = self._spilled = 0
        self._is_changed = self._is_rewound = False

    @cached_property
    def _spool(self) -> IO[bytes]:
        spool = tempfile.TemporaryFile(buffering=1 << 14)  # noqa: SIM115
        weakref.finalize(self, spool.close)
        return spool

    def load(self) -> "Manifest":
        if self.store.is_file(self.path):
            self._load_manifest()
        self._is_changed = False
        for line in self.journal_lines():
            try:
                self._take(line)
            except msgspec.DecodeError:
                continue  # Torn by a kill, so its files were never written.
        return self

    def _load_manifest(self) -> None:
        number = 0
        try:
            for number, line in enumerate(self.store.lines(self.path), 1):
                if line.strip():
                    self._take(line.rstrip() + b"\n")
                if number == 1:
                    self.header = msgspec.json.decode(line, type=Header)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Refusal(
                f"{self.store.show(self.path)}:{number}: not a line of an augcli manifest. Restore the file, or "
                "delete it: the same command then takes over the outputs that are still right."
            ) from None

    def _take(self, line: bytes) -> None:
        peek = _decode_line(line)
        if peek.format_version > FORMAT_VERSION:
            raise Refusal(
                f"{self.store.show(self.path)} has format version {peek.format_version}, and this augcli reads "
                f"up to {FORMAT_VERSION}. Upgrade augcli, or choose another OUT."
            )
        for path, digest in peek.files.items():
            self.index_files.setdefault(self._inside(_unescape(path)), set()).add(digest)
        if peek.path is not None:
            record = decode_record(line)
            for path in record.files():
                self._inside(path)
            self.add(record.path, line)

    def _inside(self, path: str) -> str:
        if path.startswith("/") or "\0" in path or (".." in path and ".." in path.split("/")):
            raise Refusal(f"{self.store.show(self.path)} names {path!r}, which is outside OUT. Delete the manifest.")
        return path

    def journals(self) -> list[str]:
        stem = journal_stem(self.root, self.prefix)
        return [path for name in self.store.entries(self.root) if (path := join(self.root, name)).startswith(stem)]

    def journal_lines(self) -> Iterator[bytes]:
        lines = chain.from_iterable(self.store.each(self.store.lines, self.journals()))
        return (line for line in lines if line.endswith(b"}\n"))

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

    def remove(self, record: Record) -> None:
        del self._lines[record.path]
        self.forgotten_folders.update(path.rpartition("/")[0] for path in record.files())
        self._is_changed = True

    def _line(self, held: bytes | int) -> bytes:
        if isinstance(held, bytes):
            return held
        self._spool.seek(held >> 32)  # Lines are mostly asked for in order, so this stays within the buffer.
        self._is_rewound = True
        return self._spool.read(held & 0xFFFFFFFF)

    def facts(self) -> Iterator[Facts]:
        return map(_decode_facts, map(self._line, self._lines.values()))

    def get(self, path: str) -> Record | None:
        place = self._lines.get(path)
        return None if place is None else decode_record(self._line(place))

    def records(self) -> Iterator[Record]:
        return map(decode_record, map(self._line, self._lines.values()))

    def promise_index_files(self, hashes: dict[str, str]) -> None:
        """Claim index files before they are written, so that a kill can't leave them without an owner."""
        line = _encode({"files": {escape(path): digest for path, digest in hashes.items()}})
        self.store.log(journal_stem(self.root, self.prefix), line + b"\n")

    def save(self, header: Header, is_finished: bool = True) -> None:
        """Replace the manifest, and only then let the journals go. While any journal exists, a run is unfinished."""
        marker = journal_stem(self.root, self.prefix) + "unfinished"
        if not is_finished:
            self.store.replace(marker, [b"\n"])
        header = msgspec.structs.replace(
            header, files={escape(path): header.files[path] for path in sorted(header.files)}
        )
        if self._is_changed or header != self.header:
            lines = map(self._line, map(self._lines.__getitem__, sorted(self._lines)))
            self.store.replace(self.path, chain([_encode(header) + b"\n"], lines))
            self.header, self._is_changed = header, False
        list(self.store.each(self.store.delete, [path for path in self.journals() if is_finished or path != marker]))
