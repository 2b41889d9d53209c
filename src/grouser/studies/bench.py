"""The benchmarks that `grouser bench` runs, and what one reports.

A benchmark NAME is a module `bench_NAME.py` beside this one, or `NAME/bench.py`. It has a function
`def measure(quick: bool) -> Iterator[Measurement]`, and measures its own baselines. Each runs in a fresh process, so
that its peak memory is its own.
"""

import importlib
import multiprocessing
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from grouser.support.cores import usable_cores

BASELINE = "GROUSER_BASELINE"  # the variable that holds the folder of another version's package
TERRAINS = "GROUSER_BENCH_TERRAINS"  # the one that holds a JSON list of the user's elevation maps


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float | None  # None if it could not be measured, which `note` explains
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def met(self) -> bool | None:
        """None where there is no target, or no value."""
        if self.value is None or (self.at_least is None and self.at_most is None):
            return None
        high_enough = self.at_least is None or self.value >= self.at_least
        return bool(high_enough and (self.at_most is None or self.value <= self.at_most))


def _modules() -> dict[str, str]:
    folder = Path(__file__).parent
    modules = {file.stem.removeprefix("bench_"): file.stem for file in folder.glob("bench_*.py")}
    return modules | {file.parent.name: f"{file.parent.name}.bench" for file in folder.glob("*/bench.py")}


def benchmark_names() -> list[str]:
    return sorted(_modules(), key=lambda name: (name != "dynamics", name))


def run_benchmark(name: str, quick: bool) -> list[Measurement]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, name, quick).result()


def _measure(name: str, quick: bool) -> list[Measurement]:
    return list(importlib.import_module(f"grouser.studies.{_modules()[name]}").measure(quick))


def versions() -> list[dict[str, str]]:
    """The environments of processes that run this version of Grouser, and the baseline if there is one."""
    own = dict(os.environ)
    return [own, own | {"PYTHONPATH": own[BASELINE]}] if BASELINE in own else [own]


def peak_memory(of_children: bool = False) -> float | None:
    """This process's largest resident size so far in MB, where the system tells; or its ended children's."""
    if sys.platform == "win32":
        return None
    import resource

    who = resource.RUSAGE_CHILDREN if of_children else resource.RUSAGE_SELF
    return resource.getrusage(who).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = [line for line in cpuinfo.read_text().splitlines() if "model name" in line] if cpuinfo.exists() else []
    processor = models[0].partition(":")[2].strip() if models else platform.processor() or platform.machine()
    return f"{processor}, {usable_cores()} cores, {platform.system()}, Python {platform.python_version()}"
