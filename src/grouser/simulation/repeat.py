"""Repeats a stored run from its command log, and measures how far the two runs diverge."""

import json
import math
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from grouser.records.commands import Entry, read_commands
from grouser.records.folder import RunFolder
from grouser.records.summary import rovers_of
from grouser.records.telemetry import read_telemetry
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError, InputError

_SAME = 2e-6  # m: telemetry.csv keeps positions to a micrometre


def repeat_run(path: Path) -> dict[str, Any]:
    """`deviation` is the widest gap in any rover's track or any object's final place. Nothing is written."""
    folder = RunFolder(path)
    require_files(folder.scenario, folder.commands, folder.telemetry)
    scenario = load_scenario(folder.scenario)
    samples, ends = _stored(folder, list(scenario.fleet))
    simulation = Simulation(scenario)
    entries, physics = deque(read_commands(folder.commands)), simulation.scene.physics
    gaps = dict.fromkeys(scenario.fleet, 0.0)
    for time, name, position in samples:
        _replay(simulation, entries, physics.steps + physics.steps_until(time - 1e-6), time - 1e-6)
        gaps[name] = max(gaps[name], math.dist(simulation.entities[name].position, position))  # skips a NaN
    rovers = {
        name: _verdict(gaps[name])
        | {"distance": rover.engine.totals.distance, "energy": rover.engine.totals.energy}
        | {"final_position": rover.truth.position.tolist()}
        for name, rover in simulation.scene.rovers.items()
    }
    objects = {}
    if ends is not None:
        _replay(simulation, entries, physics.steps + 1, None)  # an object may have been moved after the last step
        objects = _compare_objects(ends, simulation.scene.objects.results()["objects"])
    verdicts = [*rovers.values(), *objects.values()]
    return next(iter(rovers.values())) | {
        "identical": all(one["identical"] for one in verdicts),
        "deviation": max(one["deviation"] or 0.0 for one in verdicts),
        "sim_time": round(simulation.time, 9),
        "rovers": rovers,
        "objects": objects,
    }


def _replay(simulation: Simulation, entries: deque[Entry], before_step: int, until: float | None) -> None:
    try:
        while entries and entries[0].step < before_step:
            simulation.replay([entries.popleft()])
        simulation.replay([], until=until)
    except GrouserError:
        if simulation.outcome != "diverged":
            raise


def _verdict(gap: float | None) -> dict[str, Any]:
    return {"identical": gap is not None and gap <= _SAME, "deviation": gap}


def _compare_objects(stored: dict[str, Floats], found: dict[str, Any]) -> dict[str, Any]:
    """An object that only one of the two runs has at its end has no `deviation`."""
    gaps = {name: math.dist(stored[name], found[name]["final_position"]) for name in stored.keys() & found.keys()}
    return {name: _verdict(gaps.get(name)) | found.get(name, {"final_position": None}) for name in stored | found}


def require_files(*files: Path) -> None:
    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: is gone, and the run cannot be repeated without it; put the run's folder back")


def _stored(folder: RunFolder, rovers: list[str]) -> tuple[list[tuple[float, str, Floats]], dict[str, Floats] | None]:
    """Each sample of a rover's position in order of time, and the objects' final places if the run was not killed."""
    files = {name: folder.telemetry_of(name if index else None) for index, name in enumerate(rovers)}
    require_files(*files.values())
    samples, ends, file = [], None, folder.telemetry
    try:
        for name, file in files.items():
            telemetry = read_telemetry(file)
            rows = np.column_stack([telemetry[column] for column in ("time", "x", "y", "z")])
            samples += [(float(row[0]), name, row[1:]) for row in rows]
        if (file := folder.summary).exists():
            summary = json.loads(file.read_bytes())
            results = rovers_of(summary)
            samples += [(float(summary["sim_time"]), name, _final_position(results[name])) for name in rovers]
            ends = {name: _final_position(one) for name, one in summary.get("objects", {}).items()}
    except (ValueError, KeyError, TypeError, AttributeError, StopIteration) as error:
        raise InputError(f"{folder.path}: {file.name} is damaged ({error}); restore it") from None
    return sorted(samples, key=lambda sample: sample[0]), ends


def _final_position(results: dict[str, Any]) -> Floats:
    return np.array(results["final_position"], float).reshape(3)
