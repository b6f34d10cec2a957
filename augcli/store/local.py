"""The local file system. Every POSIX-only file call is here."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from augcli.limits import MAX_FILE_BYTES
from augcli.store.base import Store, Walk, is_hidden, join

TEMPORARY = ".augcli-tmp-"
_LOCK_GRACE = 0.5  # The workers of a run that was just killed take a moment to notice.


class LocalStore(Store):
    def __init__(self) -> None:
        self._has_unnamed_files = hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd")

    def read(self, path: str) -> bytes:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # A named pipe must not hang the run.
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise IsADirectoryError(errno.EISDIR, "Not a regular file", path)
            if status.st_size > MAX_FILE_BYTES:
                raise OSError(errno.EFBIG, "Larger than the limit of 2 GB", path)
            data = os.read(descriptor, status.st_size)
            while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
                data += more
            return data
        finally:
            os.close(descriptor)

    def read_start(self, path: str, count: int) -> bytes:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.read(descriptor, count)
        finally:
            os.close(descriptor)

    def expect(self, paths: Iterable[str]) -> None:
        if not hasattr(os, "posix_fadvise"):
            return
        for path in paths:
            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                try:
                    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(descriptor)

    def lines(self, path: str) -> Iterator[bytes]:
        with open(path, "rb") as file:
            yield from file

    def entries(self, folder: str) -> dict[str, bool]:
        try:
            with os.scandir(folder) as found:
                return {entry.name: os.path.isdir(entry) if entry.is_symlink() else entry.is_dir() for entry in found}
        except FileNotFoundError, NotADirectoryError:
            return {}

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_file(self, path: str) -> bool:
        return os.path.lexists(path) and not os.path.isdir(path)

    def real(self, path: str) -> str:
        return os.path.realpath(path)

    def show(self, path: str) -> str:
        return path.removeprefix(os.getcwd() + "/")

    def walk(self, root: str, skip: str | None) -> Walk:
        walk = Walk([], {})
        skipped = self._real_folder(skip) if skip else None
        # Each folder still to list, with the real paths of the folders on the way to it.
        pending: list[tuple[str, tuple[str, ...]]] = [("", (self._real_folder(root),))]
        while pending:
            folder, trail = pending.pop()
            try:
                with os.scandir(join(root, folder)) as found:
                    entries = [entry for entry in found if not is_hidden(entry.name)]
            except OSError as error:
                walk.unreadable[folder] = f"can't open the folder: {error.strerror}"
                continue
            for entry in entries:
                path, is_link = join(folder, entry.name), entry.is_symlink()
                if not is_link and not entry.is_dir():
                    walk.files.append(path)
                    continue
                if is_link and not os.path.exists(entry):
                    walk.unreadable[path] = "a link to nothing; mend or remove it"
                    continue
                real = self._real_folder(entry.path)
                if real == skipped or (is_link and skipped and real.startswith(skipped)):
                    continue
                is_loop = any(above.startswith(real) for above in trail)
                if not entry.is_dir():
                    walk.files.append(path)
                elif not is_loop:
                    pending.append((path, (*trail, real)))
        walk.files.sort()
        return walk

    def _real_folder(self, path: str) -> str:
        """The real path with one final slash, so that `startswith` tells what lies inside it."""
        return self.real(path).rstrip("/") + "/"

    def create(self, path: str, data: bytes) -> None:
        try:
            try:
                self._create(path, data)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                self._create(path, data)
        except FileExistsError:
            if self.read(path) != data:
                raise FileExistsError(errno.EEXIST, "Another file appeared there during the run", path) from None

    def _create(self, path: str, data: bytes) -> None:
        if self._has_unnamed_files:
            # A file with no name yet costs one directory change, not two, and a kill leaves nothing behind.
            try:
                descriptor = os.open(path.rpartition("/")[0], os.O_TMPFILE | os.O_WRONLY, 0o666)
                try:
                    _write(descriptor, data)
                    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
                finally:
                    os.close(descriptor)
                return
            except OSError as error:
                if error.errno not in (errno.EOPNOTSUPP, errno.EISDIR, errno.EINVAL, errno.EXDEV, errno.EPERM):
                    raise
                self._has_unnamed_files = False
        if os.path.lexists(path):
            raise FileExistsError
        self.replace(path, [data])

    def replace(self, path: str, chunks: Iterable[bytes]) -> None:
        temporary = join(os.path.dirname(path), TEMPORARY + os.urandom(8).hex())
        try:
            with open(temporary, "xb", 1 << 20) as file:
                file.writelines(chunks)
            os.replace(temporary, path)
        except BaseException:
            self.delete(temporary)
            raise

    def log(self, stem: str, lines: bytes) -> None:
        name = f"{stem}{os.uname().nodename}-{os.getpid()}"
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            _write(descriptor, b"\n" + lines)  # The break ends a line that a kill may have torn.
        finally:
            os.close(descriptor)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)

    def move(self, path: str, target: str) -> None:
        os.rename(path, target)

    def tidy(self, root: str, folders: Iterable[str]) -> None:
        for folder in folders:
            for name in self.entries(join(root, folder)):
                if name.startswith(TEMPORARY):
                    self.delete(join(join(root, folder), name))
            while folder:
                with suppress(OSError):
                    os.rmdir(join(root, folder))
                folder = os.path.dirname(folder)

    @contextmanager
    def lock(self, root: str) -> Iterator[None]:
        os.makedirs(root, exist_ok=True)
        descriptor = os.open(root, os.O_RDONLY)
        try:
            deadline = time.monotonic() + _LOCK_GRACE
            while not _try_lock(descriptor):
                if time.monotonic() > deadline:
                    raise self.busy(root)
                time.sleep(0.01)
            yield
        finally:
            # Closing would not unlock it, since a process forked meanwhile shares the descriptor.
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.EBADF, errno.ENOLCK, errno.EOPNOTSUPP):  # Some network mounts can't lock.
            raise
    return True


def _write(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, data[written:])
