"""What a worker does with one run. It imports little, so that a process can set its threads before NumPy loads."""

import contextlib
import functools
import gc
import multiprocessing.connection
import os
import signal
import sys
import threading
import tomllib
from typing import Any

from grouser.studies.sweep.inputs import InputBundle
from grouser.support.errors import InputError

#: The outcomes of runs that gave no summary: one that could not be built, one that raised an error, and one whose
#: process died each time.
INVALID, FAILED, CRASHED = FAULTS = ("invalid", "failed", "crashed")


def execute(scenario: str, bundle: InputBundle | None = None) -> dict[str, Any]:
    """The summary of a run of a resolved scenario's TOML. Whatever goes wrong in it becomes its outcome."""
    summary = _run(scenario, bundle)
    gc.collect()  # a simulation is a reference cycle that holds large arrays
    if summary["outcome"] not in FAULTS:
        _freeze_modules()
    return summary


def _run(scenario: str, bundle: InputBundle | None) -> dict[str, Any]:
    from grouser.simulation.controller import load_controller
    from grouser.simulation.scenario import load_scenario
    from grouser.simulation.simulation import Simulation
    from grouser.support.user_code import describe

    is_built = False
    try:
        table = tomllib.loads(scenario)
        loaded = load_scenario(bundle.relocate(table) if bundle else table)
        for member in loaded.fleet.values():
            if member.drive.controller and member.drive.mode == "external":
                load_controller(member.drive.controller, f"{member.drive_key}.controller", {})
        simulation = Simulation(loaded)
        for rover in simulation.scene.rovers.values():
            rover.swaps.load()
        is_built = True
        return simulation.run(save=False)
    except (Exception, SystemExit) as error:
        refused = isinstance(error, InputError) and not is_built
        return {"outcome": INVALID if refused else FAILED, "error": describe(error)}


@functools.cache
def _freeze_modules() -> None:
    """Take what the first run has loaded out of later collections, which would each take longer than a short run."""
    gc.freeze()


def prepare_process(lifeline: multiprocessing.connection.Connection) -> None:
    """Set up a worker process: one thread, no output on stdout, and exit as soon as the sweep closes `lifeline`."""
    for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(threads, "1")
    os.environ.setdefault("GROUSER_THREADS", "1")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sys.stdout = sys.stderr

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
