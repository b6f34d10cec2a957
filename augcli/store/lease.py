"""A lock on object storage: an object that its holder rewrites every second."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from augcli.store.base import join

if TYPE_CHECKING:
    from augcli.store.remote import RemoteStore

_NAME = ".augcli-lease"
_RENEWAL_SECONDS = 1.0
_LAPSE_SECONDS = 5.0


class Lease:
    """A lease has lapsed when its content stands still, so the machines' clocks need not agree."""

    def __init__(self, store: RemoteStore, root: str, name: str = _NAME) -> None:
        self._store, self._root, self._name = store, root, name
        self._path = join(root, name)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Raises Refusal if another run holds it, or takes it first."""
        self._take()
        done = threading.Event()
        renewer = threading.Thread(target=self._renew, args=(done,), daemon=True)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()
            with suppress(OSError):
                self._store.delete(self._path)

    def _take(self) -> None:
        token = os.urandom(16)
        lapsed = self._wait_for_lapse()
        if lapsed is None:
            self._write_if_absent(token)
        else:
            self._take_over(lapsed, token)
        if self._read() != token:
            raise self._store.busy(self._root)

    def _wait_for_lapse(self) -> bytes | None:
        """The content of a lapsed lease, or None once there is no lease."""
        content = self._read()
        deadline = time.monotonic() + _LAPSE_SECONDS
        while content is not None and time.monotonic() < deadline:
            time.sleep(_RENEWAL_SECONDS / 4)
            earlier, content = content, self._read()
            if content not in (earlier, None):
                raise self._store.busy(self._root)
        return content

    def _write_if_absent(self, token: bytes) -> None:
        try:
            self._store.create_if_absent(self._path, token)
        except FileExistsError:
            pass  # Reading it back tells whose it is: a request that was sent twice finds its own write.
        except OSError:
            if self._read() is None:  # The store has no conditional writes.
                self._store.create(self._path, token)

    def _take_over(self, lapsed: bytes, token: bytes) -> None:
        """Only a new object can be written conditionally, so a second lease guards the swap of the first."""
        with Lease(self._store, self._root, f"{self._name}-takeover").held():
            if self._read() == lapsed:
                self._store.create(self._path, token)

    def _renew(self, done: threading.Event) -> None:
        while not done.wait(_RENEWAL_SECONDS):
            with suppress(OSError):
                self._store.create(self._path, os.urandom(16))

    def _read(self) -> bytes | None:
        try:
            return self._store.read(self._path)
        except FileNotFoundError:
            return None
