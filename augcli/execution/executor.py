"""What the dispatcher asks of a pool, and the task that every pool runs."""

import pickle
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from augcli.spec.plugins import Plugin

BatchFunction = Callable[[Any, list[Any]], list[Any]]
"""Takes what a whole phase shares and a batch of items, and returns a result for each item."""


class Done(NamedTuple):
    results: list[Any]
    seconds: float


class Lost(NamedTuple):
    """In place of a result, where the worker died."""

    reason: str


class Task(NamedTuple):
    function: BatchFunction
    shared: Any
    plugins: tuple[Plugin, ...]

    def run(self, items: list[Any]) -> Done | Exception:
        start = time.perf_counter()
        try:
            return Done(self.function(self.shared, items), time.perf_counter() - start)
        except Exception as error:
            return error

    def __reduce__(self) -> tuple[Any, ...]:
        # Plugins must be loaded before the steps that they define can be unpickled.
        return _restore, (self.plugins, pickle.dumps((self.function, self.shared)))


def _restore(plugins: tuple[Plugin, ...], pickled: bytes) -> Task:
    for plugin in plugins:
        plugin.load()
    function, shared = pickle.loads(pickled)
    return Task(function, shared, plugins)


class Executor(Protocol):
    """Runs one task over batches. Unlike concurrent.futures, it tells which batch a dead worker held."""

    @property
    def capacity(self) -> int:
        """How many batches may be in flight."""

    def submit(self, ticket: int, items: list[Any]) -> None: ...

    def finished(self) -> list[tuple[int, Done | Lost | Exception]]:
        """Wait for at least one batch."""

    def close(self) -> None:
        """Stop at once, whatever is in flight."""


class InProcess:
    """Runs batches in the calling process, for callers that may not start others."""

    capacity = 1

    def __init__(self, task: Task) -> None:
        self._task = task
        self._waiting: list[tuple[int, list[Any]]] = []

    def submit(self, ticket: int, items: list[Any]) -> None:
        self._waiting.append((ticket, items))

    def finished(self) -> list[tuple[int, Done | Lost | Exception]]:
        ticket, items = self._waiting.pop()
        return [(ticket, self._task.run(items))]

    def close(self) -> None:
        self._waiting.clear()
