"""What further rovers, objects and loose rocks cost, each against a scene without them in the same run."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grouser.bench.measurement import Measurement
from grouser.bench.suite.dynamics import DRIVE, SPEED
from grouser.simulation.run import Run
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.errors import GrouserError

_ROUND = 2000  # steps that each scene takes in its turn
_ROVERS, _LANE = 8, 4.0  # m between two rovers' tracks
_OBJECTS = 200
_SHAPES = ({"shape": "box", "size": [0.3, 0.2, 0.2]}, {"shape": "cylinder", "size": [0.25, 0.2]})
_GROUND = {key: value for key, value in DRIVE.items() if not key.startswith(("rover", "drive"))}


def measure(quick: bool) -> Iterator[Measurement]:
    rounds = 4 if quick else 20
    lanes = {f"r{n}": {"model": "yutu", "position": [0, _LANE * n], "drive": {"speed": SPEED}} for n in range(_ROVERS)}
    together, *apart = _costs([{"rovers": lanes}, *({"rovers": {name: one}} for name, one in lanes.items())], rounds)
    yield Measurement("one rover", float(np.mean(apart)), "µs a step", note="the mean of the eight, each alone")
    yield Measurement(
        "eight rovers / one", together / float(np.mean(apart)), at_most=9, note=f"side by side, {_LANE:g} m apart"
    )

    one = {"rovers": {"r0": lanes["r0"]}}
    objects = one | {"objects": _beside_the_track(rounds * _ROUND * 0.005 * SPEED)}
    loose = {"terrain.rocks.loose": True}
    payload = {"objects.load": {"shape": "box", "size": 0.15, "mass": 5.0, "position": [-0.2, 0]}}
    bare, resting, both, laden = _costs([one, objects, objects | loose, one | payload], rounds)
    yield Measurement(f"{_OBJECTS} resting objects / none", resting / bare, note="in rows on both sides of the track")
    yield Measurement(
        "the same, and loose rocks / neither", both / bare, at_most=1.15, note="with the rocks that it kicks"
    )
    yield Measurement("a payload on the deck / none", laden / bare, note="it is solved with the rover at every step")


def _beside_the_track(length: float) -> dict[str, Any]:
    rows = (-5.0, -4.0, -3.0, -2.0, 2.0, 3.0, 4.0, 5.0)
    spacing = max(length * len(rows) / _OBJECTS, 1.0)
    places = [[spacing * (n // len(rows)), rows[n % len(rows)]] for n in range(_OBJECTS)]
    return {f"o{n}": _SHAPES[n % 2] | {"mass": 2.0, "position": place} for n, place in enumerate(places)}


def _keep_to_lanes(simulation: Simulation) -> None:
    """Rocks turn a rover aside, and it would run into the objects that are meant to rest, or into its neighbour."""
    for name, member in simulation.scenario.fleet.items():
        truth = simulation.scene.rovers[name].truth
        wanted = 0.15 * (member.rover.position[1] - truth.position[1])
        simulation.rovers[name].drive(SPEED, (wanted - truth.heading) / (_ROUND * simulation.scenario.physics.step))


def _costs(scenes: list[dict[str, Any]], rounds: int) -> list[float]:
    """Microseconds a step, with telemetry. The scenes take turns, so a change in the machine's speed falls on all."""
    simulations = [Simulation(load_scenario(None, _GROUND | keys | {"report.picture": False})) for keys in scenes]
    seconds, finished = np.zeros(len(scenes)), False
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as runs:
        for index, simulation in enumerate(simulations):
            runs.enter_context(Run(simulation.scene, Path(folder, str(index))))
            simulation.rover.sleep(0.1)  # loads the kernels
        for _ in range(rounds):
            for index, simulation in enumerate(simulations):
                _keep_to_lanes(simulation)
                began = time.process_time()
                simulation.rover.sleep(_ROUND * simulation.scenario.physics.step)
                seconds[index] += time.process_time() - began
        finished = True
    if not finished:
        raise GrouserError("a rover of the benchmark met a mishap, so its cost means nothing")
    return (1e6 * seconds / (rounds * _ROUND)).tolist()
