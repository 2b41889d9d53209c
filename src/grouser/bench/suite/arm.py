"""The physics of a rover whose arm holds a box, and the speed of a whole mission with an arm."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from grouser.bench.measurement import Measurement
from grouser.simulation.run import Run
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.errors import GrouserError

_BOX = {"shape": "box", "size": 0.1, "mass": 1.5, "position": [-0.95, 0], "port": True}
_SCENE = {"seed": 3, "duration": 1e4, "rover.model": "lru-arm", "drive.mode": "external", "report.picture": False}
_GRASPS = {"fingers": 0.01, "dock": 0.055}  # m above the box's middle
_SPEED, _TURN_RATES, _LEG = 0.3, (0.1, 0.0, -0.1), 10.0  # m/s, rad/s, and s of each rate
_UNIT = "x real time"


def measure(quick: bool) -> Iterator[Measurement]:
    for gripper in _GRASPS:
        note = "lru-arm driving on generated soft ground, with telemetry"
        yield Measurement(f"a box held by {gripper}", _carrying(gripper, 3 if quick else 18), _UNIT, 50, note=note)
    if quick:
        yield Measurement("the seismic-network mission", None, note="left out of a quick run")
        return
    simulation = Simulation(load_scenario("seismic-network"))
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        outcome = simulation.run(folder)["outcome"]
        speed = simulation.time / (time.perf_counter() - began)
    note = f"by the wall clock, with cameras and the pilot: {outcome} after {simulation.time:.0f} s"
    yield Measurement("the seismic-network mission", speed, _UNIT, at_least=3, note=note)


def _carrying(gripper: str, legs: int) -> float:
    simulation = Simulation(load_scenario(None, _SCENE | {"objects.box": _BOX, "rover.devices.gripper.type": gripper}))
    rover, speed = simulation.rover, 0.0
    with tempfile.TemporaryDirectory() as folder, Run(simulation.scene, Path(folder)):
        _pick_up(simulation, _GRASPS[gripper])
        began = time.process_time()
        for leg in range(legs):
            rover.drive(_SPEED, _TURN_RATES[leg % len(_TURN_RATES)])
            rover.sleep(_LEG)
        speed = legs * _LEG / (time.process_time() - began) * rover.arm.holding
    if not speed:
        raise GrouserError("the benchmark's rover lost its box or met a mishap, so its speed means nothing")
    return speed


def _pick_up(simulation: Simulation, height: float) -> None:
    arm, X_WT = simulation.rover.arm, np.array([[0.0, 0, -1, 0], [0, -1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])
    for above, straight in ((0.15, False), (0.0, True)):
        X_WT[:3, 3] = np.add(simulation.entities["box"].position, (0, 0, height + above))
        arm.move_to(np.linalg.inv(simulation.truth.pose) @ X_WT, straight=straight, touching=True)
    arm.grip()
    arm.jog((0, 0, 0.15))
    arm.stow()
