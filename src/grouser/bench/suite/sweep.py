"""How a sweep scales with its workers, and its memory with its runs."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from grouser.bench.measurement import Measurement, peak_memory
from grouser.studies.sweep.sweep import run_sweep
from grouser.support.cores import usable_cores

_STUDY = """
scenario = "tumbleweed"
samples = {runs}
[set]
duration = {duration}
telemetry.rate = 0.1
[random]
wind.speed = {{ uniform = [10, 18] }}
"""


def measure(quick: bool) -> Iterator[Measurement]:
    _in_subprocess(2, 1, 1)  # compiles, if that is still to do
    runs = 40 if quick else 300
    if usable_cores() > 1:
        one, two = (_in_subprocess(runs, 1200, workers)[0] for workers in (1, 2))
        note = f"{runs} runs, with the start and the report"
        yield Measurement("two workers / one", one / two, at_least=None if quick else 1.7, note=note)
    else:
        yield Measurement("two workers / one", None, at_least=1.7, note="needs two cores")
    counts = (100, 1000) if quick else (1000, 10_000)
    (_, *few), (seconds, *many) = (_in_subprocess(count, 5, 2) for count in counts)
    yield Measurement("short runs", counts[1] / seconds, "a second", note="5 s each, two workers")
    for name, before, after in zip(("sweep's", "a worker's"), few, many, strict=True):
        note = f"{after or 0:.0f} MB at {counts[1]:,} runs, over that at {counts[0]:,}"
        yield Measurement(f"{name} memory", after / before if after and before else None, at_most=1.1, note=note)


def _in_subprocess(runs: int, duration: float, workers: int) -> tuple[float, float | None, float | None]:
    """A sweep in a process of its own: its wall time, its peak memory, and that of its largest worker."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_sweep, runs, duration, workers).result()


def _sweep(runs: int, duration: float, workers: int) -> tuple[float, float | None, float | None]:
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(_STUDY.format(runs=runs, duration=duration))
        began = time.perf_counter()
        run_sweep(study, Path(folder, "out"), workers=workers)
        return time.perf_counter() - began, peak_memory(), peak_memory(of_children=True)
