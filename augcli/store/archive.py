"""A zip or tar file as a folder to read. No member's name is ever used as a path on disk."""

import errno
import os
import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, NamedTuple, NoReturn

from augcli.errors import DataError
from augcli.limits import MAX_EXPANSION, MAX_FILE_BYTES, MAX_MEMBERS
from augcli.store.base import Store, Walk, is_hidden, join

if TYPE_CHECKING:
    import zipfile

_READABLE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_UNREADABLE = re.compile(r"\.(7z|rar|zst)$", re.IGNORECASE)
_ALWAYS_ALLOWED = 10**9


class _Member(NamedTuple):
    name: str
    size: int
    offset: int = 0
    """Of its bytes, in a tar."""


def is_archive(store: Store, location: str) -> bool:
    return bool(_READABLE.search(location) or _UNREADABLE.search(location)) and store.is_file(location)


def open_archive(store: Store, location: str) -> tuple[Archive, str]:
    """The archive, and the folder that it holds."""
    import lzma
    import tarfile
    import zipfile
    import zlib

    shown = store.show(location)
    if store.protocol != "file" or _UNREADABLE.search(location):
        raise DataError(f"{shown} is not a local zip or tar file. Unpack it, and give the folder as IN.")
    try:
        archive = Archive(location, shown)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise DataError(
            f"{shown} is damaged, or is no archive ({str(error).splitlines()[0]}). Fetch it again."
        ) from None
    except OSError as error:
        advice = "Set TMPDIR to a folder with room for it." if error.errno == errno.ENOSPC else "Fetch it again."
        raise DataError(f"Can't read {shown}: {error.strerror or error}. {advice}") from None
    return archive, archive.root


class Archive(Store):
    """Its members' paths start with its own."""

    protocol = "archive"

    def __init__(self, path: str, shown: str) -> None:
        self._path, self._shown, self._data_path = path, shown, path
        self._most_bytes = max(_ALWAYS_ALLOWED, MAX_EXPANSION * os.path.getsize(path))
        self._is_zip = path.lower().endswith(".zip")
        self._spool: IO[bytes] | None = None
        self._opened: tuple[int, zipfile.ZipFile] | None = None
        self._members: dict[str, _Member] = {}
        self._links: dict[str, str] = {}
        self._folders: dict[str, dict[str, bool]] = defaultdict(dict)
        self._total = 0
        for member in self._zip_members() if self._is_zip else self._tar_members():
            self._add(member)
        tops = [(name, is_folder) for name, is_folder in self._folders[path].items() if not is_hidden(name)]
        self.root = join(path, tops[0][0]) if len(tops) == 1 and tops[0][1] else path

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_spool": None, "_opened": None}

    def _zip(self) -> zipfile.ZipFile:
        """A forked worker must not share its parent's place in the file."""
        import zipfile

        if not self._opened or self._opened[0] != os.getpid():
            self._opened = os.getpid(), zipfile.ZipFile(self._path)
        return self._opened[1]

    def _zip_members(self) -> Iterator[_Member]:
        for info in self._zip().infolist():
            if info.flag_bits & 1:
                raise DataError(f"{self._shown} is encrypted. Unpack it, and give the folder as IN.")
            if not info.filename.endswith(("/", "\\")):
                yield _Member(info.filename, info.file_size)

    def _tar_members(self) -> Iterator[_Member]:
        """A compressed tar can only be read from its start, so its files are copied into one temporary file."""
        import shutil
        import tarfile

        if not self._path.lower().endswith(".tar"):
            self._spool = tempfile.NamedTemporaryFile(prefix="augcli-")  # noqa: SIM115
            self._data_path = self._spool.name
        with tarfile.open(self._path, "r:*" if self._spool else "r:") as tar:
            for info in tar:
                if info.islnk() and (first := self._members.get(self._location(info.linkname))):
                    yield first._replace(name=info.name)
                elif not (info.isdir() or (info.isfile() and not info.issparse())):
                    self._links[self._location(info.name)] = (
                        "a link or a special file in an archive; unpack the archive"
                    )
                elif info.isfile():
                    yield _Member(info.name, info.size, self._spool.tell() if self._spool else info.offset_data)
                    if self._spool and (content := tar.extractfile(info)):
                        shutil.copyfileobj(content, self._spool)
        if self._spool:
            self._spool.flush()

    def _location(self, name: str) -> str:
        path = posixpath.normpath(name.replace("\\", "/"))
        if path.startswith(("/", "../")) or path == ".." or re.match("[A-Za-z]:/", path):
            raise DataError(
                f"{self._shown} has the member {name!r}, which lies outside it. Pack it with relative paths."
            )
        return join(self._path, path)

    def _add(self, member: _Member) -> None:
        self._total += member.size
        if self._total > self._most_bytes or len(self._members) >= MAX_MEMBERS:
            raise DataError(
                f"{self._shown} expands past the limit of {MAX_EXPANSION} times its size, or of {MAX_MEMBERS:,} files. "
                "If it is a data set, unpack it and give the folder as IN."
            )
        path, is_folder = self._location(member.name), False
        self._members[path] = member
        while len(path) > len(self._path):
            path, _, name = path.rpartition("/")
            self._folders[path][name], is_folder = is_folder, True

    def folder(self, given: str) -> str:
        """The folder that --images or --masks means."""
        places = [os.path.abspath(given), *(posixpath.normpath(join(top, given)) for top in (self.root, self._path))]
        if not (found := next(filter(self.is_folder, places), None)):
            raise DataError(f"{self._shown} has no folder {given}. Give a path within the archive.")
        return found

    def read(self, path: str) -> bytes:
        return self.read_start(path, MAX_FILE_BYTES + 1)

    def read_start(self, path: str, count: int) -> bytes:
        if not (member := self._members.get(path)):
            raise FileNotFoundError(errno.ENOENT, "No such file in the archive", path)
        if min(member.size, count) > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, "Larger than the limit of 2 GB", path)
        if self._is_zip:
            return self._unzipped(member, count, path)
        with open(self._data_path, "rb") as file:
            file.seek(member.offset)
            return file.read(min(member.size, count))

    def _unzipped(self, member: _Member, count: int, path: str) -> bytes:
        import lzma
        import zipfile
        import zlib

        try:
            with self._zip().open(member.name) as file:
                return file.read(min(member.size + 1, count))
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError) as error:
            raise OSError(errno.EIO, f"It can't be unpacked ({error})", path) from None

    def entries(self, folder: str) -> dict[str, bool]:
        return self._folders.get(folder, {})

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def is_file(self, path: str) -> bool:
        return path in self._members

    def walk(self, root: str, skip: str | None) -> Walk:
        def visible(locations: Iterable[str]) -> Iterator[str]:
            paths = (location[len(root) + 1 :] for location in locations if location.startswith(f"{root}/"))
            return (path for path in paths if not any(map(is_hidden, path.split("/"))))

        return Walk(
            sorted(visible(self._members)), {path: self._links[join(root, path)] for path in visible(self._links)}
        )

    def show(self, path: str) -> str:
        return self._shown + path.removeprefix(self._path) if path.startswith(self._path) else path

    def _read_only(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise OSError(errno.EROFS, "An archive is only read", self._path)

    create = replace = log = delete = lock = _read_only
