"""Where runs are done: in processes of this machine, or on a Dask cluster."""

import contextlib
import math
import multiprocessing
import time
import warnings
from collections import Counter
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor
from typing import Any, Protocol

from grouser.studies.sweep.inputs import Parcel
from grouser.studies.sweep.worker import execute, prepare_process
from grouser.support.errors import GrouserError, InputError

Summary = dict[str, Any]
_CONNECT_TIMEOUT = 10.0  # s
_COUNT_PERIOD = 1.0  # s between counts of a cluster's workers


class Pool(Protocol):
    def size(self) -> int:
        """How many runs it can do at once, at present."""

    def submit(self, scenario: str) -> Future[Summary]:
        """Start a run. Fewer than `size` are under way."""

    def result(self, future: Future[Summary]) -> Summary | None:
        """What a finished future gave, or None if its worker died."""

    def close(self) -> None:
        """Give up whatever is still running."""


class LocalPool:
    """Each process has an executor to itself, since a death breaks a whole executor with all the runs in it."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._held = self._context.Pipe(duplex=False)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Summary], ProcessPoolExecutor] = {}

    def size(self) -> int:
        return self._workers

    def submit(self, scenario: str) -> Future[Summary]:
        while True:
            new = not self._idle
            executor = (
                ProcessPoolExecutor(1, self._context, prepare_process, (self._lifeline,)) if new else self._idle.pop()
            )
            with contextlib.suppress(BrokenExecutor):  # it died while it was idle
                future = executor.submit(execute, scenario)
                self._busy[future] = executor
                return future

    def result(self, future: Future[Summary]) -> Summary | None:
        executor = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            executor.shutdown()
            return None
        self._idle.append(executor)
        return future.result()

    def close(self) -> None:
        self._held.close()
        for executor in (*self._idle, *self._busy.values()):
            executor.shutdown()
        self._lifeline.close()


class DaskPool:
    """The input files are one task that every run depends on. So Dask takes them to each worker, makes them again
    when their last holder dies, and drops them when the sweep has gone.

    Each run is tied to a free worker. Left to itself, Dask queues one run behind another, and a result that has not
    been fetched yet would die with the worker that the next run kills.
    """

    def __init__(self, address: str, parcel: Parcel) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('--scheduler needs Dask; in Grouser\'s folder, run: pip install ".[dask]"') from None
        self._address, self._killed = address, distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}; give a running scheduler's tcp://HOST:PORT") from None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._parcel = self._client.submit(_hold, parcel, pure=False)
        self._threads: dict[str, int] = {}
        self._busy: dict[Future[Summary], str] = {}
        self._counted = -math.inf

    def size(self) -> int:
        if time.monotonic() - self._counted > _COUNT_PERIOD:
            try:
                self._threads, self._counted = self._client.nthreads(), time.monotonic()
            except Exception:
                raise self._lost() from None
            for future, worker in self._busy.items():
                if worker not in self._threads:
                    future.cancel()
        return sum(self._threads.values())

    def submit(self, scenario: str) -> Future[Summary]:
        loads = Counter(self._busy.values())
        worker = min(self._threads, key=lambda worker: loads[worker] - self._threads[worker])
        executor = self._client.get_executor(pure=False, workers=[worker])
        future: Future[Summary] = executor.submit(execute, scenario, self._parcel)
        self._busy[future] = worker
        return future

    def result(self, future: Future[Summary]) -> Summary | None:
        del self._busy[future]
        try:
            return future.result()
        except (self._killed, CancelledError):
            if self._client.status != "running":
                raise self._lost() from None
            return None
        except Exception as error:
            raise GrouserError(
                f"--scheduler {self._address}: a worker cannot run Grouser ({type(error).__name__}: {error}); "
                "install this version on the scheduler and on every worker"
            ) from None

    def _lost(self) -> GrouserError:
        return GrouserError(f"--scheduler {self._address}: has gone. Finished runs are kept; run again to resume")

    def close(self) -> None:
        self._client.close()


def _hold(parcel: Parcel) -> Parcel:
    return parcel
