"""Runs a study to its end, or from where it was left."""

import contextlib
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any, NamedTuple

from grouser import __version__
from grouser.records.folder import runs_root, slugify
from grouser.studies.sweep.dask_pool import DaskPool
from grouser.studies.sweep.inputs import InputBundle
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.pools import LocalPool, Loss, Pool, Summary
from grouser.studies.sweep.store import ResultStore, RunResult
from grouser.studies.sweep.worker import CRASHED, FAULTS, INVALID
from grouser.support.cores import usable_cores
from grouser.support.errors import GrouserError, InputError
from grouser.support.files import user_path

MAX_WORKERS = 1024
#: Attempts allowed for each kind of loss. Without a limit, a run that outlasts every worker would retry forever.
ATTEMPTS: dict[Loss, float] = {"died": 3, "was retired": 10, "was paused": math.inf}
_MAX_DEATHS = 20  # in a row, beyond which the fault is not in the runs


class SweepProgress(NamedTuple):
    finished: int
    runs: int
    workers: int


def run_sweep(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    retry: bool = False,
    on_progress: Callable[[SweepProgress], None] | None = None,
) -> dict[str, Any]:
    """Run or resume a study as `grouser sweep` does, and return its summary as a dict.

    The arguments are that command's options. `on_progress` is called with the counts `finished`, `runs` and `workers`.
    Ctrl-C ends the sweep early. Workers import your script, so call this under `if __name__ == "__main__"`.
    """
    check_workers(workers, scheduler)
    plan = SweepPlan(study, overrides)
    if not scheduler:
        plan.check_renderer()
    digest = plan.digest()
    stem = slugify(plan.study.name) or "study"
    folder = user_path(out).absolute() if out else runs_root() / "sweeps" / f"{stem}-{digest[:8]}"
    with contextlib.ExitStack() as stack:
        cluster = DaskPool(scheduler, InputBundle(plan.inputs, map(Path, plan.study.files))) if scheduler else None
        pool = stack.enter_context(contextlib.closing(cluster or LocalPool(workers or usable_cores())))
        store = stack.enter_context(contextlib.closing(ResultStore(folder, digest)))
        if retry:
            store.forget(FAULTS)
        resumed = store.count(plan.runs)
        with contextlib.suppress(KeyboardInterrupt):
            _Dispatcher(plan, store, pool, resumed).work(on_progress or (lambda _: None))
        pool.close()

        from grouser.studies.sweep.report import write_results

        return write_results(plan, store, folder) | {"resumed": resumed}


def check_workers(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and (scheduler or not 1 <= workers <= MAX_WORKERS):
        raise InputError(f"--workers: takes 1 to {MAX_WORKERS} local processes, and is left out with --scheduler")


class _Dispatcher:
    """Keeps each worker busy with one run, so that a result is stored the moment that it exists."""

    def __init__(self, plan: SweepPlan, store: ResultStore, pool: Pool, finished: int) -> None:
        self._plan, self._store, self._pool, self._finished = plan, store, pool, finished
        self._waiting: Iterator[int] = (run for run in range(plan.runs) if run not in store)
        self._running: dict[Future[Summary], RunResult] = {}
        self._retries: list[int] = []
        self._losses: Counter[tuple[int, Loss]] = Counter()
        self._deaths_in_a_row = 0

    def work(self, on_progress: Callable[[SweepProgress], None]) -> None:
        while self._finished < self._plan.runs:
            size = self._pool.size()
            while len(self._running) < size and (run := self._next()) is not None:
                self._start(run)
            on_progress(SweepProgress(self._finished, self._plan.runs, size))
            if not size:
                time.sleep(0.2)
            wait(self._running, timeout=1.0, return_when=FIRST_COMPLETED)
            for future in [future for future in self._running if future.done()]:  # `wait` may miss a cancelled one
                self._collect(future)

    def _next(self) -> int | None:
        return self._retries.pop() if self._retries else next(self._waiting, None)

    def _start(self, run: int) -> None:
        values = self._plan.values(run)
        try:
            scenario = self._plan.scenario(run)
        except InputError as error:
            self._finish(RunResult(run, values, {"outcome": INVALID, "error": str(error)}))
        else:
            self._running[self._pool.submit(scenario.to_toml())] = RunResult(run, {"seed": scenario.seed} | values, {})

    def _collect(self, future: Future[Summary]) -> None:
        result = self._running.pop(future)
        summary = self._pool.result(future)
        self._deaths_in_a_row = self._deaths_in_a_row + (summary == "died") if isinstance(summary, str) else 0
        if isinstance(summary, str):
            if self._deaths_in_a_row > _MAX_DEATHS + len(self._running):
                raise GrouserError(
                    "every worker dies; try one run with --show 0 and grouser run. "
                    'A script must call run_sweep under if __name__ == "__main__"'
                )
            self._losses[result.run, summary] += 1
            if self._losses[result.run, summary] < ATTEMPTS[summary]:
                self._retries.append(result.run)
                return
            summary = {"outcome": CRASHED, "error": f"its worker {summary} each time that it was tried"}
        elif summary["outcome"] == INVALID and result.run == 0:
            raise InputError(f"{self._plan.path}: {summary['error']}")
        elif summary.get("grouser", __version__) != __version__:
            raise GrouserError(f"a worker has Grouser {summary['grouser']}; install {__version__} on every worker")
        self._finish(result._replace(summary=summary))

    def _finish(self, result: RunResult) -> None:
        self._store.add(result)
        self._finished += 1
