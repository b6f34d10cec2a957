"""The same tasks on a Dask cluster. Workers read IN and write OUT themselves."""

import logging
import os
import pickle
import platform
import queue
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from augcli.errors import Refusal, RunError, missing_extra, some
from augcli.execution.dispatch import Workers
from augcli.execution.executor import Done, Executor, Lost, Task
from augcli.execution.libraries import library_versions
from augcli.spec.plugins import Plugin
from augcli.store import Store, join

_TIMEOUT = 5
_NO_WORKERS_TIMEOUT = 30
_BATCH_SECONDS = 0.25  # Long beside the scheduler's few milliseconds for each task.
_BATCHES_A_SECOND = 50  # On a large cluster batches grow, so that their rate does not.
_LOGGERS = ("distributed", "distributed.client")
_PROBE = ".augcli-probe"

_task: tuple[str, Task] | None = None


def _run_batch(token: str, pickled_task: bytes, pickled_items: bytes) -> bytes:
    """Bytes both ways, so that Dask does not search the items for futures."""
    global _task
    current = _task
    if current is None or current[0] != token:
        from augcli.execution.pool import use_one_thread

        use_one_thread()
        current = _task = token, pickle.loads(pickled_task)
    return pickle.dumps(current[1].run(pickle.loads(pickled_items)))


def describe_worker() -> tuple[dict[str, str], str]:
    import cv2

    return library_versions(), f"{platform.machine()} {cv2.getCPUFeaturesLine()}"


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
        except (OSError, ValueError):
            self._quiet.close()
            raise Refusal(
                f"No Dask scheduler answered at {self._address} within {_TIMEOUT} seconds. "
                "Start one with `dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        super().__init__(0, plugins, max(batch_seconds, _BATCH_SECONDS))
        try:
            self._check_workers()
            if source:
                self._check_sees(*source, "IN")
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
        try:
            yield
        except (RunError, Refusal):
            raise
        except Exception:
            raise self.lost_scheduler() from None

    def lost_scheduler(self) -> RunError:
        return RunError(f"Lost the scheduler at {self._address}. Once it is back, the same command resumes.")

    def _check_workers(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_TIMEOUT)
        except TimeoutError:
            raise Refusal(f"The scheduler has no workers. Start some with: dask worker {self._address}") from None
        with self.talking():
            answers = self.client.run(describe_worker, on_error="return")
        ours, cpu = describe_worker()
        for worker, answer in answers.items():
            if isinstance(answer, BaseException):
                raise Refusal(f"The worker {worker} can't import augcli. Install augcli {ours['augcli']} there.")
            if differing := [
                f"{name} {answer[0].get(name)} (here {ours[name]})"
                for name in ours
                if answer[0].get(name) != ours[name]
            ]:
                raise Refusal(f"The worker {worker} has {', '.join(differing)}. Install the same versions everywhere.")
        if {answer[1] for answer in answers.values()} != {cpu}:
            self.notes.append("The machines' CPUs differ in kind, so pixels may differ by rounding between runs.")

    def _check_sees(self, store: Store, path: str, name: str) -> None:
        with self.talking():
            blind = [worker for worker, sees in self.client.run(can_see, store, path).items() if not sees]
        if blind:
            raise Refusal(
                f"{name} is not visible to the workers {some(blind, 3)}. Mount it at the same path on every "
                "machine, or use object storage and give the workers its credentials."
            )

    def check_shares(self, store: Store, root: str) -> None:
        """A folder of the same name is not enough: they must see a file that was written just now."""
        for name in store.entries(root):
            if name.startswith(_PROBE):
                store.delete(join(root, name))
        path = join(root, _PROBE + os.urandom(8).hex())
        store.create(path, b"augcli")
        try:
            self._check_sees(store, path, "OUT")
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
        except (pickle.PicklingError, AttributeError):
            raise Refusal("A function in the spec can't be sent to a cluster. Make it a step in a plugin.") from None
        with cluster.talking():
            # As a task's result, it is sent once to each worker and outlives any of them.
            self._task = cluster.client.submit(bytes, pickled, key=f"augcli-recipe-{self._token}")
        self._futures: dict[int, Any] = {}
        self._ready: queue.SimpleQueue[int] = queue.SimpleQueue()

    def submit(self, ticket: int, items: list[Any]) -> None:
        key = f"augcli-{self._token}-{ticket}"
        with self._cluster.talking():
            future = self._cluster.client.submit(_run_batch, self._token, self._task, pickle.dumps(items), key=key)
        self._futures[ticket] = future
        future.add_done_callback(lambda _: self._ready.put(ticket))

    def finished(self) -> list[tuple[int, Done | Lost | Exception]]:
        from distributed import KilledWorker

        ticket = self._next_ready()
        with self._cluster.talking():
            try:
                return [(ticket, pickle.loads(self._futures.pop(ticket).result()))]
            except KilledWorker:
                return [(ticket, Lost("several workers died on it"))]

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
        self._futures.clear()  # Dask cancels a task when its last future goes.
