"""Lidars on a driving rover, on one core and with the physics, beside MuJoCo's `mj_multiRay` on the same ground."""

import math
import time
from collections.abc import Iterator
from typing import cast

import numpy as np

from grouser.bench.measurement import Measurement, peak_memory
from grouser.bench.suite.dynamics import DRIVE, SPEED
from grouser.interface.messages import Reading
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco

_RANGE, _HEIGHT = 100.0, 1.0  # m; the second above the chassis
#: Channels, samples and the vertical field of a Velodyne VLP-16 and of an Ouster OS1-64, and the aim for each.
_LIDARS = ((16, 1800, 15.0, 10), (64, 1024, 22.5, 3))
_FIELD_CELL = 0.25  # m; the lidar's own cells are finer out to 28 m, and coarser beyond 56 m
_BASELINE_SECONDS = 3.0


def measure(quick: bool) -> Iterator[Measurement]:
    for channels, samples, half_fov, aim in _LIDARS:
        lidar = {"kind": "lidar", "channels": channels, "samples": samples, "vertical_fov_deg": [-half_fov, half_fov]}
        lidar |= {"range": [0.3, _RANGE], "noise": 0.02, "position": [0, 0, _HEIGHT]}
        simulation = Simulation(load_scenario(None, DRIVE | {"rover.devices.lidar": lidar}))
        reader, sweeps, name = simulation.rover.devices["lidar"], 50 if quick else 600, f"{channels} x {samples:,}"
        reader.read()
        simulation.rover.sleep(1)
        reader.read()  # every kernel is loaded, and the ground round the start is in the cache
        began = time.process_time()
        returns = sum(len(cast(Reading, reader.read()).points) for _ in range(sweeps))
        seconds, rays = time.process_time() - began, sweeps * channels * samples
        note = f"10 Hz to {_RANGE:g} m, at {SPEED:g} m/s; {returns / rays:.0%} of the rays return"
        yield Measurement(name, sweeps / 10 / seconds, "x real time", at_least=aim, note=note)
        yield Measurement(f"{name}: rays", rays / seconds, "a second", note="with the physics, rocks, ruts and noise")
    baseline, share = _multi_ray(simulation, _directions(*_LIDARS[0][:3]), _BASELINE_SECONDS / (3 if quick else 1))
    note = f"on a height field of {_FIELD_CELL:g} m cells, without rocks, ruts or physics; {share:.0%} hit it"
    yield Measurement("mj_multiRay: rays", baseline, "a second", note=note)
    yield Measurement("peak memory", peak_memory(), "MB")


def _directions(channels: int, samples: int, half_fov: float) -> Floats:
    """Those of one sweep, in the order of firing."""
    e, a = np.meshgrid(np.radians(np.linspace(-half_fov, half_fov, channels)), np.linspace(0, math.tau, samples))
    return np.stack([np.cos(e) * np.cos(a), np.cos(e) * np.sin(a), np.sin(e)], axis=-1).reshape(-1, 3)


def _multi_ray(simulation: Simulation, ways: Floats, seconds: float) -> tuple[float, float]:
    """Rays a second, and the share of them that hit."""
    origin, nodes = (
        simulation.truth.position + np.array([0, 0, _HEIGHT]),
        np.arange(-_RANGE, _RANGE + 0.01, _FIELD_CELL),
    )
    heights = simulation.scene.ground.undisturbed_height(origin[0] + nodes, origin[1] + nodes[:, None])
    spec, size = mujoco.MjSpec(), (_RANGE, _RANGE, np.ptp(heights), 1.0)
    spec.add_hfield(name="ground", size=size, nrow=len(nodes), ncol=len(nodes), userdata=heights.ravel())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=(*origin[:2], heights.min()))
    model = spec.compile()
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    geoms, distances, began, sweeps = np.empty(len(ways), np.int32), np.empty(len(ways)), time.process_time(), 0
    while time.process_time() - began < seconds:
        mujoco.mj_multiRay(model, data, origin, ways.ravel(), None, True, -1, geoms, distances, None, len(ways), _RANGE)
        sweeps += 1
    return sweeps * len(ways) / (time.process_time() - began), float(np.mean((distances > 0) & (distances < _RANGE)))
