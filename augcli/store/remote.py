"""Object storage, through fsspec. A put is whole or nothing by itself; a lease stands in for the lock."""

import errno
import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from augcli.errors import DataError, missing_extra
from augcli.store.base import Store, Walk, is_hidden, join

T = TypeVar("T")
R = TypeVar("R")

_OVERLAP = 16
_ATTEMPTS = 5
_LEASE = ".augcli-lease"
_HEARTBEAT = 1.0
_LEASE_LAPSES = 5.0
# Retrying is done here, once for every kind of store.
_S3_OPTIONS = {"max_pool_connections": 2 * _OVERLAP, "retries": {"total_max_attempts": 1}}


def open_url(url: str) -> tuple[Store, str]:
    protocol, _, path = url.partition("://")
    if "@" in path.partition("/")[0]:
        raise DataError(f"A {protocol}:// URL must not hold credentials. Put them in the environment.")
    store = RemoteStore(protocol.lower())
    try:
        store.file_system()
    except ImportError as error:
        needed = missing_extra("Object storage", "s3") if protocol.lower() in ("s3", "s3a") else str(error)
        raise DataError(needed) from None
    except ValueError:
        raise DataError(f"{protocol}:// is not a kind of storage that fsspec knows. Use s3:// or a path.") from None
    return store, path.rstrip("/")


@cache
def _connect(protocol: str, process: int, environment: tuple[tuple[str, str], ...]) -> Any:
    """A connection belongs to one process, and to the credentials that it was made with."""
    import fsspec

    options = {"config_kwargs": _S3_OPTIONS} if protocol in ("s3", "s3a") else {}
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
        """A request, tried again if the failure may pass. The client's own words are dropped: they can hold keys."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return getattr(self.file_system(), method)(path, *arguments, **options)
            except FileNotFoundError:
                raise FileNotFoundError(errno.ENOENT, "No such object or bucket", self.show(path)) from None
            except Exception as error:
                kind = type(error).__name__
                if isinstance(error, PermissionError) or "Credential" in kind:
                    reason = "The store refused access; check the credentials in the environment and their rights"
                    raise PermissionError(errno.EACCES, reason, self.show(path)) from None
                if attempt == _ATTEMPTS:
                    reason = f"The store failed {_ATTEMPTS} times ({kind}); check its address and state"
                    raise OSError(errno.EIO, reason, self.show(path)) from None
            time.sleep(random.uniform(0.05, 0.1) * 2**attempt)

    def show(self, path: str) -> str:
        return f"{self.protocol}://{path}"

    def read(self, path: str) -> bytes:
        # Held to one stream, s3fs does not first ask for the size.
        options = {"max_concurrency": 1} if self.protocol in ("s3", "s3a") else {}
        return bytes(self._call("cat_file", path, **options))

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

    def replace(self, path: str, chunks: Iterable[bytes]) -> None:
        self.create(path, b"".join(chunks))

    def log(self, stem: str, lines: bytes) -> None:
        self.create(stem + os.urandom(8).hex(), lines)  # Objects can't grow, so each entry is one.

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", path)

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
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

    @contextmanager
    def lock(self, root: str) -> Iterator[None]:
        """A live run rewrites its lease each second. One that stands still has lapsed, whatever the clocks say."""
        path = join(root, _LEASE)
        seen, deadline = self._lease(path), time.monotonic() + _LEASE_LAPSES
        while seen and time.monotonic() < deadline:
            time.sleep(_HEARTBEAT / 4)
            if (now := self._lease(path)) and now != seen:
                raise self.busy(root)
            seen = now
        token, done = os.urandom(16), threading.Event()
        self.create(path, token)
        if self._lease(path) != token:
            raise self.busy(root)

        def renew() -> None:
            while not done.wait(_HEARTBEAT):
                with suppress(OSError):
                    self.create(path, os.urandom(16))

        heartbeat = threading.Thread(target=renew, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            done.set()
            heartbeat.join()
            with suppress(OSError):
                self.delete(path)

    def _lease(self, path: str) -> bytes:
        try:
            return self.read(path)
        except FileNotFoundError:
            return b""


def _below(folder: str, path: str) -> str:
    return path.strip("/")[len(folder.strip("/")) + 1 :] + "/" * path.endswith("/")
