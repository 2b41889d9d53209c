"""The interface of a sweep's pool of workers, and its implementation with local processes."""

import contextlib
import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Any, Literal, Protocol

from grouser.studies.sweep.worker import execute, prepare_process

Summary = dict[str, Any]
#: Why a run gave no result: its worker died, was retired from its cluster, or was paused before it began the run.
Loss = Literal["died", "was retired", "was paused"]


class Pool(Protocol):
    def size(self) -> int:
        """How many runs it can do at once, at present."""

    def submit(self, job: Any) -> Future[Summary]:
        """Start a run, or another job for the pool's `work`. Fewer than `size` are under way."""

    def result(self, future: Future[Summary]) -> Summary | Loss:
        """The summary from a finished future, or the reason why its run was lost."""

    def close(self) -> None:
        """Give up whatever is still running."""


class LocalPool:
    """Each process has its own executor, since one dead process breaks a whole executor and all the runs in it."""

    def __init__(self, workers: int, work: Callable[..., Summary] = execute) -> None:
        self._workers, self._work = workers, work
        self._context = multiprocessing.get_context("spawn")
        self._lifeline, self._held = self._context.Pipe(duplex=False)
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Summary], ProcessPoolExecutor] = {}

    def size(self) -> int:
        return self._workers

    def submit(self, job: Any) -> Future[Summary]:
        while True:
            new = not self._idle
            executor = (
                ProcessPoolExecutor(1, self._context, prepare_process, (self._lifeline,)) if new else self._idle.pop()
            )
            with contextlib.suppress(BrokenExecutor):  # it died while it was idle
                future = executor.submit(self._work, job)
                self._busy[future] = executor
                return future

    def result(self, future: Future[Summary]) -> Summary | Loss:
        executor = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            executor.shutdown()
            return "died"
        self._idle.append(executor)
        return future.result()

    def close(self) -> None:
        self._held.close()
        for executor in (*self._idle, *self._busy.values()):
            executor.shutdown()
        self._lifeline.close()
