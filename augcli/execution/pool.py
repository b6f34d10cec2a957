"""A pool of local processes, each with its own pipe.

The standard pools share one queue, so a worker that is killed breaks them all, or hangs them in
mid-message. Here it costs one batch, and is replaced.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import warnings
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from augcli.errors import RunError
from augcli.execution import libraries, memory
from augcli.execution.executor import Done, Lost, Task

# Forking needs no __main__ guard and carries functions from a notebook. macOS does not allow it safely.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_UNSTARTABLE = (
    "The worker processes could not start. In a script, call augcli under `if __name__ == '__main__':`, and "
    "define the spec's functions at the top level of a module; or pass workers=0."
)


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection
    number: int


def use_one_thread() -> None:
    libraries.set_threads(1)
    memory.keep_freed_memory()


def _serve(task: Task, pipe: Connection, lock_file: Connection, allowance: memory.Allowance) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    os.dup2(2, 1)  # What a plugin prints must not mix with the paths on standard output.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.freeze()
    use_one_thread()
    memory.set_allowance(allowance._replace(lock_file=lock_file.fileno()))
    try:
        while True:
            result = task.run(pipe.recv())
            memory.release()
            pipe.send(result)
    except EOFError, OSError:
        os._exit(0)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


class LocalPool:
    def __init__(self, task: Task, count: int) -> None:
        self.capacity, self._task = count, task
        self._idle: list[_Worker] = []
        self._busy: dict[Connection, tuple[_Worker, int]] = {}
        self._workers: dict[int, _Worker] = {}
        with tempfile.TemporaryFile() as file:
            self._lock_file = Connection(os.dup(file.fileno()))  # As a Connection, it reaches spawned workers too.

    def _start(self) -> _Worker:
        context: Any = multiprocessing.get_context(START_METHOD)
        number = min(set(range(self.capacity)) - self._workers.keys())
        size = memory.usable_memory() // (2 * self.capacity)  # The workers share half of it.
        allowance = memory.Allowance(self._lock_file.fileno(), number, self.capacity, size)
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._task, theirs, self._lock_file, allowance), daemon=True)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # Until the worker has its own handlers.
        threads = libraries.set_threads(1)  # Their threads would not survive a fork.
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                process.start()
            self._workers[number] = _Worker(process, ours, number)
        except RuntimeError, AssertionError, AttributeError, pickle.PicklingError:
            raise RunError(_UNSTARTABLE) from None
        finally:
            theirs.close()
            libraries.set_threads(threads)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return self._workers[number]

    def submit(self, ticket: int, items: list[Any]) -> None:
        worker = self._idle.pop() if self._idle else self._start()
        self._busy[worker.pipe] = worker, ticket
        try:
            worker.pipe.send(items)
        except OSError:
            worker.process.kill()  # It died while idle, which `finished` will find.

    def finished(self) -> list[tuple[int, Done | Lost | Exception]]:
        ready = wait(list(self._busy))
        return [self._collect(*self._busy.pop(pipe)) for pipe in list(self._busy) if pipe in ready]

    def _collect(self, worker: _Worker, ticket: int) -> tuple[int, Done | Lost | Exception]:
        try:
            result = worker.pipe.recv()
        except EOFError, OSError:
            code = self._stop(worker)
            if code == 1 and START_METHOD == "spawn":
                raise RunError(_UNSTARTABLE) from None
            cause = signal.Signals(-code).name if code < 0 else f"exit code {code}"
            hint = ", which often means out of memory" if code == -signal.SIGKILL else ""
            return ticket, Lost(f"the worker died on it ({cause}{hint})")
        self._idle.append(worker)
        return ticket, result

    def _stop(self, worker: _Worker) -> int:
        worker.process.kill()
        worker.process.join()
        worker.pipe.close()
        del self._workers[worker.number]
        return worker.process.exitcode or 0

    def close(self) -> None:
        for worker in self._workers.values():
            worker.process.kill()
        for worker in list(self._workers.values()):
            self._stop(worker)
        self._lock_file.close()
