"""Repeats a stored run from its command log, and measures how far the two tracks part."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from grouser.records.commands import read_commands
from grouser.records.folder import RunFolder
from grouser.records.telemetry import read_telemetry
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError, InputError

_SAME = 2e-6  # m: telemetry.csv keeps positions to a micrometre


def repeat_run(path: Path) -> dict[str, Any]:
    """`deviation` is the widest gap between the stored track and the new one. Nothing is written."""
    folder = RunFolder(path)
    for file in (folder.scenario, folder.commands, folder.telemetry):
        if not file.is_file():
            raise InputError(f"{file}: is gone, and the run cannot be repeated without it; put the run's folder back")
    times, track = _stored_track(folder)
    simulation = Simulation(load_scenario(folder.scenario))
    entries, gaps = iter(read_commands(folder.commands)), [0.0]
    upcoming = next(entries, None)
    engine = simulation.scene.first.engine
    for time, position in zip(times, track, strict=True):
        try:
            while upcoming and upcoming.step < engine.steps + engine.steps_until(time - 1e-6):
                simulation.replay([upcoming])
                upcoming = next(entries, None)
            simulation.replay([], until=time - 1e-6)
        except GrouserError:
            if simulation.outcome != "diverged":
                raise
        gaps.append(math.dist(simulation.truth.position, position))
    deviation = float(np.nanmax(gaps))
    return {
        "identical": deviation <= _SAME,
        "deviation": deviation,
        "sim_time": round(simulation.time, 9),
        "distance": engine.totals.distance,
        "energy": engine.totals.energy,
        "final_position": simulation.truth.position.tolist(),
    }


def _stored_track(folder: RunFolder) -> tuple[Floats, Floats]:
    """The times and positions of the telemetry. A run that was not killed ends where its summary says."""
    try:
        telemetry = read_telemetry(folder.telemetry)
        rows = np.column_stack([telemetry[column] for column in ("time", "x", "y", "z")])
        if folder.summary.exists():
            summary = json.loads(folder.summary.read_bytes())
            rows = np.vstack([rows, [summary["sim_time"], *summary["final_position"]]])
    except (ValueError, KeyError, TypeError, StopIteration) as error:
        raise InputError(f"{folder.path}: telemetry.csv or summary.json is damaged ({error}); restore it") from None
    return rows[:, 0], rows[:, 1:]
