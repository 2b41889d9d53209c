"""A Dask cluster as a sweep's workers, which may join, pause, retire and die while it runs."""

import contextlib
import math
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple

from grouser.studies.sweep.inputs import InputBundle
from grouser.studies.sweep.pools import Loss, Summary
from grouser.studies.sweep.worker import execute
from grouser.support.errors import GrouserError, InputError

_CONNECT_TIMEOUT = 10.0  # s
_COUNT_PERIOD = 1.0  # s between counts of the workers
_LONGEST_PAUSE = 60.0  # s for which every worker may be paused and idle


class _Task(NamedTuple):
    key: str
    worker: str


class DaskPool:
    """The input files are one task that every run depends on. So Dask takes them to each worker, makes them again
    when their last holder dies, and drops them when the sweep has gone.

    Each run is tied to a free worker. Left to itself, Dask queues one run behind another, and a result that has not
    been fetched yet would die with the worker that the next run kills. A worker that is paused for memory finishes
    what it has begun and begins nothing, so the runs that wait for it are cancelled and sent elsewhere.
    """

    def __init__(self, address: str, bundle: InputBundle, work: Callable[..., Summary] = execute) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('--scheduler needs Dask; in Grouser\'s folder, run: pip install ".[dask]"') from None
        self._address, self._killed = address, distributed.KilledWorker
        try:
            self._client: Any = distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}; give a running scheduler's tcp://HOST:PORT") from None
        self._bundle, self._work = bundle, work
        self._inputs = self._send_inputs()
        self._threads: dict[str, int] = {}  # of the workers that take tasks
        self._busy: dict[Future[Summary], _Task] = {}
        self._losses: dict[Future[Summary], Loss] = {}
        self._begun: set[str] = set()
        self._counted, self._unpaused_at = -math.inf, time.monotonic()

    def _send_inputs(self) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_hold, self._bundle, pure=False)

    def size(self) -> int:
        if time.monotonic() - self._counted > _COUNT_PERIOD:
            self._count_workers()
        return sum(self._threads.values()) + sum(task.worker not in self._threads for task in self._busy.values())

    def _count_workers(self) -> None:
        try:
            # `scheduler_info` would answer from its cache when the scheduler has gone.
            workers = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
        except Exception:
            raise self._lost() from None
        self._counted = time.monotonic()
        self._threads = {name: one["nthreads"] for name, one in workers.items() if one["status"] == "running"}
        paused = [name for name, one in workers.items() if one["status"] == "paused"]
        with contextlib.suppress(OSError, KeyError):  # a worker or a task went meanwhile, which the next count shows
            for future, task in self._busy.items():
                if task.worker not in workers:
                    self._cancel(future, "was retired" if self._was_retired(task.worker) else "died")
                elif task.worker in paused and not self._has_begun(task):
                    self._cancel(future, "was paused")
            if paused and not self._inputs.done():
                self._move_inputs_from(paused)
        if self._threads or self._busy or not paused:
            self._unpaused_at = self._counted
        elif self._counted - self._unpaused_at > _LONGEST_PAUSE:
            raise GrouserError(
                f"--scheduler {self._address}: every worker has been paused for {_LONGEST_PAUSE:g} s, as it is near "
                "its memory limit. Restart them with a larger --memory-limit, and run again to resume"
            )

    def _was_retired(self, worker: str) -> bool:
        removals = [event for _, event in self._client.get_events(worker) if event.get("action") == "remove-worker"]
        return bool(removals and removals[-1]["expected"])

    def _has_begun(self, task: _Task) -> bool:
        """It is remembered, since a run that has just ended is on no call stack while its result is on its way."""
        if task.key not in self._begun and task.key in self._client.call_stack(keys=[task.key]).get(task.worker, ()):
            self._begun.add(task.key)
        return task.key in self._begun

    def _move_inputs_from(self, workers: list[str]) -> None:
        if any(self._inputs.key in keys for keys in self._client.processing(workers).values()):
            for future, task in self._busy.items():
                if not self._has_begun(task):
                    self._cancel(future, "was paused")
            self._inputs = self._send_inputs()

    def _cancel(self, future: Future[Summary], loss: Loss) -> None:
        if future.cancel():
            self._losses.setdefault(future, loss)

    def submit(self, job: Any) -> Future[Summary]:
        loads = Counter(task.worker for task in self._busy.values())
        worker = min(self._threads, key=lambda worker: loads[worker] - self._threads[worker])
        task = _Task(f"execute-{uuid.uuid4().hex}", worker)
        executor = self._client.get_executor(workers=[worker])
        future: Future[Summary] = executor.submit(self._work, job, self._inputs, key=task.key)
        self._busy[future] = task
        return future

    def result(self, future: Future[Summary]) -> Summary | Loss:
        self._begun.discard(self._busy.pop(future).key)
        try:
            return future.result()
        except (self._killed, CancelledError):
            if self._client.status != "running":
                raise self._lost() from None
            return self._losses.pop(future, "died")
        except Exception as error:
            raise GrouserError(
                f"--scheduler {self._address}: a worker cannot run Grouser ({type(error).__name__}: {error}); "
                "install this version on the scheduler and on every worker"
            ) from None

    def _lost(self) -> GrouserError:
        return GrouserError(f"--scheduler {self._address}: has gone. Finished work is kept; run again to resume")

    def close(self) -> None:
        self._client.close()


def _hold(bundle: InputBundle) -> InputBundle:
    return bundle
