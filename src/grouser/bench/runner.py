"""Finds the benchmarks and runs them.

A benchmark NAME is a module of `suite`, with a function `measure(quick: bool) -> Iterator[Measurement]`. When Grouser
runs from a clone, `benchmarks/NAME.py` there adds the measurements that only contributors need. Each module runs in a
fresh process, so that its peak memory is its own.
"""

import importlib
import multiprocessing
import pkgutil
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from grouser.bench.measurement import Measurement
from grouser.support.cores import usable_cores

BASELINE = "GROUSER_BASELINE"  # the variable that holds the folder of another version's package
TERRAINS = "GROUSER_BENCH_TERRAINS"  # the one that holds a JSON list of the user's elevation maps

_HERE = Path(__file__).parent
_CLONE = _HERE.parents[2]


def is_in_a_clone() -> bool:
    return _HERE.parents[1].name == "src" and (_CLONE / "benchmarks").is_dir()


def _modules() -> list[str]:
    folders = {"grouser.bench.suite": _HERE / "suite"}
    folders |= {"benchmarks": _CLONE / "benchmarks"} if is_in_a_clone() else {}
    return [
        f"{package}.{module.name}"
        for package, folder in folders.items()
        for module in pkgutil.iter_modules([str(folder)])
        if not module.ispkg
    ]


def benchmark_names() -> list[str]:
    return sorted({module.rpartition(".")[2] for module in _modules()}, key=lambda name: (name != "dynamics", name))


def run_benchmark(name: str, quick: bool) -> list[Measurement]:
    measurements = []
    for module in (module for module in _modules() if module.endswith(f".{name}")):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            measurements += pool.submit(_measure, module, quick).result()
    return measurements


def _measure(module: str, quick: bool) -> list[Measurement]:
    if module.startswith("benchmarks."):
        sys.path.insert(0, str(_CLONE))
    return list(importlib.import_module(module).measure(quick))


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = [line for line in cpuinfo.read_text().splitlines() if "model name" in line] if cpuinfo.exists() else []
    processor = models[0].partition(":")[2].strip() if models else platform.processor() or platform.machine()
    return f"{processor}, {usable_cores()} cores, {platform.system()}, Python {platform.python_version()}"
