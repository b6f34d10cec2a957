"""Shows a run as it goes: a bar on a terminal, and the paths if they were asked for."""

import os
import sys
import threading
from collections.abc import Iterable
from itertools import islice
from typing import Any

from augcli.cli.report import emit
from augcli.runner import Progress


class TerminalProgress(Progress):
    def __init__(self, out: str, ending: bytes | None, quiet: bool) -> None:
        # A path that starts with a dash would be taken for an option by the next command.
        folder = "./" + out if out.startswith("-") else out
        self._lead = os.fsencode(folder.rstrip("/") + "/")
        self._ending = ending
        self._has_bar = not quiet and sys.stderr.isatty() and not (ending and sys.stdout.isatty())
        self._bar: Any = None

    def start(self, to_write: int) -> None:
        if self._has_bar and to_write:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread would be forked into the workers.
            tqdm.set_lock(threading.RLock())  # Its own lock would leave a semaphore behind.
            self._bar = tqdm(total=to_write, unit=" images", leave=False, dynamic_ncols=True)

    def outputs(self, paths: Iterable[str], written: int) -> None:
        if self._bar is not None:
            self._bar.update(written)
        remaining = iter(paths)
        while self._ending and (some := list(islice(remaining, 1000))):
            emit(b"".join(self._lead + os.fsencode(path) + self._ending for path in some))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
