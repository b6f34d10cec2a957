"""Object storage, through fsspec. A put is whole or nothing by itself; a lease stands in for the lock."""

import errno
import os
import random
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any

from augcli.errors import DataError, missing_extra
from augcli.store.base import Store, Walk, is_hidden
from augcli.store.lease import Lease

_OVERLAP = 16
_ATTEMPTS = 5
_S3_PROTOCOLS = ("s3", "s3a")
_S3_OPTIONS = {
    "max_concurrency": 1,  # With more streams for an object, s3fs asks for its size before each read.
    # Retrying is done here, once for every kind of store.
    "config_kwargs": {"max_pool_connections": 2 * _OVERLAP, "retries": {"total_max_attempts": 1}},
}


def open_url(url: str) -> tuple[Store, str]:
    protocol, _, path = url.partition("://")
    if "@" in path.partition("/")[0]:
        raise DataError(f"A {protocol}:// URL must not hold credentials. Put them in the environment.")
    store = RemoteStore(protocol.lower())
    try:
        store.file_system()
    except ImportError as error:
        needed = missing_extra("Object storage", "s3") if store.protocol in _S3_PROTOCOLS else str(error)
        raise DataError(needed) from None
    except ValueError:
        raise DataError(f"{protocol}:// is not a kind of storage that fsspec knows. Use s3:// or a path.") from None
    return store, path.rstrip("/")


@cache
def _connect(protocol: str, process: int, environment: tuple[tuple[str, str], ...]) -> Any:
    """A connection belongs to one process, and to the credentials that it was made with."""
    import fsspec.asyn

    # Older versions of fsspec leave a forked worker waiting on its parent's event loop for ever.
    os.register_at_fork(after_in_child=fsspec.asyn.reset_lock)
    options = _S3_OPTIONS if protocol in _S3_PROTOCOLS else {}
    file_system = fsspec.filesystem(protocol, skip_instance_cache=True, use_listings_cache=False, **options)
    file_system.retries = 1
    return file_system


class RemoteStore(Store):
    batch_seconds = 2.0
    batch_bytes = 4_000_000

    def __init__(self, protocol: str) -> None:
        self.protocol = protocol

    def file_system(self) -> Any:
        settings = tuple((key, os.environ[key]) for key in os.environ if key.startswith(("AWS_", "FSSPEC_")))
        return _connect(self.protocol, os.getpid(), settings)

    def _call(self, method: str, path: str, *arguments: Any, **options: Any) -> Any:
        """Make a request, with retries. The client's error messages are dropped, since they can hold credentials."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return getattr(self.file_system(), method)(path, *arguments, **options)
            except Exception as error:
                if lasting := _lasting_error(error, self.show(path)):
                    raise lasting from None
                if attempt == _ATTEMPTS:
                    reason = f"The store failed {_ATTEMPTS} times ({type(error).__name__}); check its address and state"
                    raise OSError(errno.EIO, reason, self.show(path)) from None
            time.sleep(random.uniform(0.05, 0.1) * 2**attempt)

    def show(self, path: str) -> str:
        return f"{self.protocol}://{path}"

    def read(self, path: str) -> bytes:
        return bytes(self._call("cat_file", path))

    def read_start(self, path: str, count: int) -> bytes:
        return bytes(self._call("cat_file", path, start=0, end=count))

    def entries(self, folder: str) -> dict[str, bool]:
        try:
            found = self._call("ls", folder, detail=True)
        except FileNotFoundError:
            return {}
        names = {_below(folder, item["name"]).rstrip("/"): item["type"] == "directory" for item in found}
        return {name: is_folder for name, is_folder in names.items() if name}

    def is_folder(self, path: str) -> bool:
        return self._kind(path) == "directory"

    def is_file(self, path: str) -> bool:
        return self._kind(path) == "file"

    def _kind(self, path: str) -> str | None:
        try:
            return str(self._call("info", path)["type"])
        except FileNotFoundError:
            return None

    def walk(self, root: str, skip: str | None) -> Walk:
        paths = (_below(root, name) for name in self._call("find", root) if not (skip and name.startswith(skip + "/")))
        return Walk(sorted(path for path in paths if all(part and not is_hidden(part) for part in path.split("/"))), {})

    def create(self, path: str, data: bytes) -> None:
        self._call("pipe_file", path, data)

    def create_if_absent(self, path: str, data: bytes) -> None:
        """A conditional write. A store that lacks them raises OSError, or ignores the condition."""
        self._call("pipe_file", path, data, mode="create")

    def replace(self, path: str, chunks: Iterable[bytes]) -> None:
        self.create(path, b"".join(chunks))

    def log(self, stem: str, lines: bytes) -> None:
        self.create(stem + os.urandom(8).hex(), lines)  # Objects can't grow, so each entry is one.

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", path)

    def each[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        with ThreadPoolExecutor(_OVERLAP) as threads:
            ahead: deque[Future[R]] = deque()
            for item in items:
                ahead.append(threads.submit(function, item))
                if len(ahead) > _OVERLAP:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def in_background(self, function: Callable[[], None]) -> Callable[[], None]:
        thread = ThreadPoolExecutor(1)
        future = thread.submit(function)
        thread.shutdown(wait=False)
        return future.result

    def lock(self, root: str) -> AbstractContextManager[None]:
        return Lease(self, root).held()


def _lasting_error(error: Exception, location: str) -> OSError | None:
    """The error to raise for a failure that another attempt would not cure."""
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, "No such object or bucket", location)
    # s3fs knows a failed condition only in Amazon's own words.
    if isinstance(error, FileExistsError) or "(PreconditionFailed)" in str(error.__cause__):
        return FileExistsError(errno.EEXIST, "The object exists already", location)
    if isinstance(error, PermissionError) or "Credential" in type(error).__name__:
        reason = "The store refused access; check the credentials in the environment and their rights"
        return PermissionError(errno.EACCES, reason, location)
    if isinstance(error, OSError) and error.errno == errno.ENOSYS:
        return OSError(errno.ENOSYS, "The store does not support the request", location)
    return None


def _below(folder: str, path: str) -> str:
    """A listed path relative to its folder. A folder's marker object keeps its final slash."""
    relative = path.strip("/")[len(folder.strip("/")) + 1 :]
    return relative + "/" if path.endswith("/") else relative
