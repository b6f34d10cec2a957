"""The same tasks on a Dask cluster. Workers read IN and write OUT themselves."""

import logging
import os
import pickle
import queue
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import Any, NamedTuple

from augcli.errors import Refusal, RunError, missing_extra, some
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Done, Executor, Lost, Task
from augcli.execution.libraries import library_versions, processor_kind
from augcli.execution.pool import use_one_thread
from augcli.spec.plugins import Plugin
from augcli.store import Store, join

_TIMEOUT = 5
_NO_WORKERS_TIMEOUT = 30
_BATCH_SECONDS = 0.25  # Long beside the scheduler's few milliseconds for each task.
_BATCHES_A_SECOND = 50  # On a large cluster batches grow, so that their rate does not.
_LOGGERS = ("distributed", "distributed.client")
_PROBE = ".augcli-probe"
_MIXED_PROCESSORS = "The machines' CPUs differ in kind, so pixels may differ by rounding between runs."

# The state of a worker process.
_task: tuple[str, Task] | None = None
_approvals: set[str] = set()


class _Unchecked(NamedTuple):
    """In place of a result, from a worker that joined or restarted after the checks."""

    worker: str


def _run_batch(approval: str, token: str, pickled_task: bytes, pickled_items: bytes) -> bytes:
    """Takes and returns bytes, so that Dask does not search the items for futures."""
    global _task
    if approval not in _approvals:
        from distributed import get_worker

        return pickle.dumps(_Unchecked(get_worker().address))
    current = _task
    if current is None or current[0] != token:
        use_one_thread()
        current = _task = token, pickle.loads(pickled_task)
    return pickle.dumps(current[1].run(pickle.loads(pickled_items)))


def _approve(approval: str) -> None:
    _approvals.add(approval)


def describe_worker() -> tuple[dict[str, str], str]:
    return library_versions(), processor_kind()


def can_see(store: Store, path: str) -> bool:
    try:
        return store.is_file(path)
    except OSError:
        return False


class Cluster(Workers):
    def __init__(
        self, address: str, plugins: tuple[Plugin, ...], batch_seconds: float, source: tuple[Store, str] | None
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise Refusal(missing_extra("--cluster", "cluster")) from None
        self._address = re.sub(r"//[^/]*@", "//", address)
        self._quiet = ExitStack()
        for logger in map(logging.getLogger, _LOGGERS):  # Their tracebacks would bury the one message that matters.
            self._quiet.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.client = distributed.Client(address, timeout=_TIMEOUT, set_as_default=False)
        except OSError, ValueError:
            self._quiet.close()
            raise Refusal(
                f"No Dask scheduler answered at {self._address} within {_TIMEOUT} seconds. "
                "Start one with `dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        super().__init__(0, plugins, max(batch_seconds, _BATCH_SECONDS))
        self._source = source
        self._out: tuple[Store, str] | None = None
        try:
            self._wait_for_a_worker()
            self._check_all()
            self.count = self.threads()
            self.batch_seconds = max(self.batch_seconds, self.count / _BATCHES_A_SECOND)
        except BaseException:
            self.close()
            raise

    def threads(self) -> int:
        with self.talking():
            return sum(self.client.nthreads().values())

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Report any failure of a call to Dask as a lost scheduler."""
        try:
            yield
        except RunError, Refusal:
            raise
        except Exception:
            raise self.lost_scheduler() from None

    def lost_scheduler(self) -> RunError:
        return RunError(f"Lost the scheduler at {self._address}. Once it is back, the same command resumes.")

    def _wait_for_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_TIMEOUT)
        except TimeoutError:
            raise Refusal(f"The scheduler has no workers. Start some with: dask worker {self._address}") from None

    def check_shares(self, store: Store, root: str) -> None:
        self._out = store, root
        self._check_all()

    def _check_all(self) -> None:
        self.approval = os.urandom(8).hex()  # A new one, since earlier checks may have asked for less.
        self._check(None)

    def check_during_run(self, workers: list[str] | None) -> None:
        try:
            self._check(workers)
        except Refusal as refusal:
            raise RunError(f"{refusal} The same command then resumes.") from None

    def _check(self, workers: list[str] | None) -> None:
        """Approve these workers, or all, for jobs. Raises Refusal if one of them is unfit."""
        fit = self._check_versions(workers)
        if self._source:
            fit = self._check_sees(fit, *self._source, "IN")
        if self._out:
            fit = self._check_sees_new_file(fit, *self._out)
        self._ask(fit, _approve, self.approval)

    def _ask(self, workers: list[str] | None, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Each worker's result or exception. Workers that have left are omitted."""
        with self.talking():
            answers = self.client.run(function, *arguments, workers=workers, on_error="return")
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}

    def _check_versions(self, workers: list[str] | None) -> list[str]:
        ours, our_processor = describe_worker()
        answers = self._ask(workers, describe_worker)
        for worker, answer in answers.items():
            if isinstance(answer, BaseException):
                raise Refusal(f"The worker {worker} can't import augcli. Install augcli {ours['augcli']} there.")
            theirs, processor = answer
            differing = [name for name in ours if theirs.get(name) != ours[name]]
            if differing:
                listed = ", ".join(f"{name} {theirs.get(name)} (here {ours[name]})" for name in differing)
                raise Refusal(f"The worker {worker} has {listed}. Install the same versions everywhere.")
            if processor != our_processor and _MIXED_PROCESSORS not in self.notes:
                self.notes.append(_MIXED_PROCESSORS)
        return list(answers)

    def _check_sees(self, workers: list[str], store: Store, path: str, name: str) -> list[str]:
        answers = self._ask(workers, can_see, store, path)
        if blind := [worker for worker, sees in answers.items() if sees is not True]:
            raise Refusal(
                f"{name} is not visible to the workers {some(blind, 3)}. Mount it at the same path on every "
                "machine, or use object storage and give the workers its credentials."
            )
        return list(answers)

    def _check_sees_new_file(self, workers: list[str], store: Store, root: str) -> list[str]:
        """A worker may have a folder of its own with OUT's name, so it must see a file that was just written."""
        for name in store.entries(root):
            if name.startswith(_PROBE):
                store.delete(join(root, name))
        path = join(root, _PROBE + os.urandom(8).hex())
        store.create(path, b"augcli")
        try:
            return self._check_sees(workers, store, path, "OUT")
        finally:
            store.delete(path)

    def executor(self, task: Task) -> Executor:
        return _ClusterExecutor(self, task)

    def close(self) -> None:
        with suppress(Exception):
            self.client.close(timeout=1)
        self._quiet.close()


class _ClusterExecutor:
    def __init__(self, cluster: Cluster, task: Task) -> None:
        self._cluster, self._token = cluster, os.urandom(8).hex()
        self.capacity = 2 * cluster.count + 1
        try:
            pickled = pickle.dumps(task)
        except pickle.PicklingError, AttributeError:
            raise Refusal("A function in the spec can't be sent to a cluster. Make it a step in a plugin.") from None
        with cluster.talking():
            # As a task's result, it is sent once to each worker and outlives any of them.
            self._task = cluster.client.submit(bytes, pickled, key=f"augcli-recipe-{self._token}")
        self._running: dict[int, tuple[Any, list[Any]]] = {}
        self._ready: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._submissions = count()

    def submit(self, ticket: int, items: list[Any]) -> None:
        key = f"augcli-{self._token}-{next(self._submissions)}"
        arguments = self._cluster.approval, self._token, self._task, pickle.dumps(items)
        with self._cluster.talking():
            future = self._cluster.client.submit(_run_batch, *arguments, key=key)
        self._running[ticket] = future, items
        future.add_done_callback(lambda _: self._ready.put(ticket))

    def finished(self) -> list[tuple[int, Done | Lost | Exception]]:
        while True:
            ticket = self._next_ready()
            future, items = self._running.pop(ticket)
            result = self._result(future)
            if not isinstance(result, _Unchecked):
                return [(ticket, result)]
            self._cluster.check_during_run([result.worker])
            self.submit(ticket, items)

    def _result(self, future: Any) -> Done | Lost | Exception | _Unchecked:
        from distributed import KilledWorker

        with self._cluster.talking():
            if future.status != "error":
                result: Done | Exception | _Unchecked = pickle.loads(future.result())
                return result
            error = future.exception()
        # The cause may be a new worker whose augcli is missing or too old to say that it is unchecked.
        self._cluster.check_during_run(None)
        if isinstance(error, KilledWorker):
            return Lost("several workers died on it")
        return RunError(f"A worker could not start its job ({error}). Mend that, and the same command resumes.")

    def _next_ready(self) -> int:
        seconds_without_workers = 0
        while seconds_without_workers < _NO_WORKERS_TIMEOUT:
            with suppress(queue.Empty):
                return self._ready.get(timeout=1)
            if self._cluster.client.status != "running":
                raise self._cluster.lost_scheduler()
            seconds_without_workers = 0 if self._cluster.threads() else seconds_without_workers + 1
        raise RunError("The cluster has no workers left. Start some, and the same command resumes.")

    def close(self) -> None:
        self._running.clear()  # Dask cancels a task when its last future goes.
