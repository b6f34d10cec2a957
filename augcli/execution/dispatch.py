"""Hands items to a pool in batches, keeps the number in flight bounded, and retries after a death."""

from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable
from functools import partial
from itertools import count, islice, repeat
from typing import Any, NamedTuple

from augcli.errors import RunError
from augcli.execution.executor import Executor, InProcess, Lost, Task
from augcli.execution.memory import usable_cpus
from augcli.spec.plugins import Plugin
from augcli.store import Store

_LARGEST_BATCH = 1000
_ATTEMPTS_ALONE = 2
_WORTH_PROCESSES = 1000


class Workers:
    """The local processes of a run. A cluster overrides `executor`."""

    def __init__(self, count: int | None = None, plugins: tuple[Plugin, ...] = (), batch_seconds: float = 0.05) -> None:
        self.count = usable_cpus() if count is None else count
        self.plugins, self.batch_seconds = plugins, batch_seconds
        self.notes: list[str] = []

    def executor(self, task: Task) -> Executor:
        from augcli.execution.pool import LocalPool

        return LocalPool(task, self.count) if self.count else InProcess(task)

    def for_quick_work(self, items: int, store: Store) -> Workers:
        """Itself; or this very process, where starting others would take longer than the work."""
        return Workers(0) if items < _WORTH_PROCESSES and store.protocol == "file" else self

    def check_shares(self, store: Store, root: str) -> None:
        """Refuse to go on if the workers don't see OUT. Local ones always do."""

    def close(self) -> None:
        """Let go of a cluster. Local processes end with each `map`."""

    def map[S, T, R](
        self,
        function: Callable[[S, list[T]], list[R]],
        shared: S,
        items: Iterable[T],
        total: int,
        together: Callable[[T], Hashable] | None = None,
    ) -> Generator[tuple[T, R | Lost]]:
        """Each item with its result, as they finish. `total` may be a guess; it only evens out the last batches.

        Items for which `together` gives one value go to one worker, one after another.
        """
        if together:
            return _in_groups(self.map, function, shared, items, together)
        numbered = self._numbered(Task(function, shared, self.plugins), items, total, in_order=False)
        return ((item, result) for _, item, result in numbered)

    def map_in_order[S, T, R](
        self,
        function: Callable[[S, list[T]], list[R]],
        shared: S,
        items: Iterable[T],
        total: int,
        together: Callable[[T], Hashable] | None = None,
    ) -> Generator[tuple[T, R | Lost]]:
        """With `together`, the order is that of each group's first item."""
        if together:
            yield from _in_groups(self.map_in_order, function, shared, items, together)
            return
        early: dict[int, tuple[T, R | Lost]] = {}
        due = 0
        for number, item, result in self._numbered(Task(function, shared, self.plugins), items, total, in_order=True):
            early[number] = item, result
            while due in early:
                yield early.pop(due)
                due += 1

    def results[S, T, R](self, function: Callable[[S, list[T]], list[R]], shared: S, items: list[T]) -> list[R]:
        """All results, in order. Raises RunError if workers keep dying on an item."""
        results = [result for _, result in self.map_in_order(function, shared, items, len(items))]
        if lost := next((result for result in results if isinstance(result, Lost)), None):
            raise RunError(f"Reading files failed: {lost.reason}. Run the command again.")
        return [result for result in results if not isinstance(result, Lost)]

    def _numbered(
        self, task: Task, items: Iterable[Any], total: int, in_order: bool
    ) -> Generator[tuple[int, Any, Any]]:
        executor = self.executor(task)
        try:
            dispatcher = _Dispatcher(executor, items, total, self.batch_seconds, in_order)
            dispatcher.submit_more()
            while dispatcher.running:
                done = dispatcher.collect()
                dispatcher.submit_more()  # Before the caller's turn, so that no worker waits for it.
                yield from done
        finally:
            executor.close()


def _in_groups[S, T, R](
    map_items: Callable[..., Generator[tuple[list[T], list[R] | Lost]]],
    function: Callable[[S, list[T]], list[R]],
    shared: S,
    items: Iterable[T],
    together: Callable[[T], Hashable],
) -> Generator[tuple[T, R | Lost]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(together(item), []).append(item)
    for group, results in map_items(partial(_for_each_group, function), shared, groups.values(), len(groups)):
        yield from zip(group, repeat(results) if isinstance(results, Lost) else results, strict=False)


def _for_each_group[S, T, R](
    function: Callable[[S, list[T]], list[R]], shared: S, groups: list[list[T]]
) -> list[list[R]]:
    return [function(shared, group) for group in groups]


class _Batch(NamedTuple):
    first: int
    """The position of its first item among all items."""
    items: list[Any]
    deaths: int = 0


class _Dispatcher:
    """Cuts items into batches that take about `seconds` each, and keeps the executor supplied with them."""

    def __init__(self, executor: Executor, items: Iterable[Any], total: int, seconds: float, in_order: bool) -> None:
        self.executor, self.items, self.total = executor, iter(items), total
        self.seconds, self.in_order = seconds, in_order
        self.running: dict[int, _Batch] = {}
        self.retries: deque[_Batch] = deque()
        self.tickets = count()
        self.taken = 0
        self.batch_size = 1

    def submit_more(self) -> None:
        while len(self.running) < self.executor.capacity and (batch := self._next_batch()):
            ticket = next(self.tickets)
            self.running[ticket] = batch
            self.executor.submit(ticket, batch.items)

    def _next_batch(self) -> _Batch | None:
        if self.retries:
            return self.retries.popleft()
        capacity = self.executor.capacity
        oldest = min((batch.first for batch in self.running.values()), default=self.taken)
        if self.in_order and self.taken - oldest > 4 * capacity * self.batch_size:
            return None  # Results would pile up behind a slow one.
        size = max(min(self.batch_size, (self.total - self.taken) // (2 * capacity)), 1)
        batch = _Batch(self.taken, list(islice(self.items, size)))
        self.taken += len(batch.items)
        return batch if batch.items else None

    def collect(self) -> list[tuple[int, Any, Any]]:
        """Wait for a batch or more, and return the position, item and result of each item that is done."""
        done: list[tuple[int, Any, Any]] = []
        for ticket, result in self.executor.finished():
            first, items, deaths = self.running.pop(ticket)
            if isinstance(result, Exception):
                raise result
            if not isinstance(result, Lost):
                done += zip(count(first), items, result.results)
                fitting = int(len(items) * self.seconds / max(result.seconds, 1e-6))
                self.batch_size = max(min(fitting, 8 * len(items), _LARGEST_BATCH), 1)
            elif deaths < _ATTEMPTS_ALONE:
                # One at a time, a second death shows which item is to blame.
                self.retries += (_Batch(first + at, [item], deaths + 1) for at, item in enumerate(items))
            else:
                done.append((first, items[0], result))
        return done
