"""The part of `grouser bench cameras` that draws on a GPU, and many worlds' small cameras on both renderers."""

import time
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from grouser.bench.camera_rig import PICTURES
from grouser.bench.measurement import Measurement
from grouser.render.gpu.adapter import open_device
from grouser.render.gpu.errors import GpuError
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation

_STAGES = {
    "scene": "posing the rover, and light from walls",
    "tiles": "choosing and making ground tiles",
    "solids": "listing rocks, rover and shadows",
    "upload": "gathering what goes up",
    "develop": "placing the stars and the Sun",
    "commands": "recording the passes",
}
_WORLDS, _SIDE = 64, 128


def measure_gpu(scenario: str, changes: Mapping[str, Any], quick: bool) -> Iterator[Measurement]:
    try:
        with warnings.catch_warnings(action="ignore"):  # the table says so if it is a software adapter
            device = open_device()
    except GpuError as error:
        yield Measurement("GPU: LRU with physics and four streams", None, "x real time", note=str(error))
        return
    triggers = (2 if quick else 15) * (1 if device.is_software else 15)
    aim = None if device.is_software else 10.0  # a software adapter's speed says nothing of a GPU's
    simulation = Simulation(load_scenario(scenario, {**changes, "render.backend": "gpu"}))
    _read_rig(simulation, 2)
    stages = simulation.cameras.renderer.stopwatch.run()
    factor, share = _read_rig(simulation, triggers)
    yield Measurement("GPU: LRU with physics and four streams", factor, "x real time", at_least=aim, note=device.name)
    yield Measurement("GPU: the processor's share of a 1292 x 964 frame", share, "ms", at_most=3.0)
    for stage, name in _STAGES.items():
        share -= (cost := 1e3 * stages[stage] / (triggers * len(PICTURES)))
        yield Measurement(f"  {name}", cost, "ms")
    yield Measurement("  submitting, copying the results, and Python", share, "ms")
    overlapped = _overlapped(simulation, max(triggers // 3, 2))
    yield Measurement("GPU: the same rig, read back during the next frame", overlapped, "x real time", at_least=aim)
    yield Measurement("GPU: a frame shaded as fragments / by compute", _fragments_over_compute(simulation, triggers))
    simulation.rover.motors["pan"].set_position(3.0)
    simulation.rover.sleep(10.0)
    _read_rig(simulation, 1)
    share = _read_rig(simulation, max(triggers // 3, 1))[1]
    yield Measurement("GPU: the processor's share, looking back at its ruts", share, "ms", at_most=3.0)
    yield from many_worlds(scenario, changes, "gpu", quick, 5000.0 if aim else None)


def _read_rig(simulation: Simulation, triggers: int) -> tuple[float, float]:
    """The real-time factor, and this thread's milliseconds for a picture, without the physics.

    A software adapter does the device's work on other threads.
    """
    cameras = [simulation.rover.cameras[name] for name in (*PICTURES, "depth")]
    simulated, wall, own = simulation.time, time.perf_counter(), 0.0
    for _ in range(triggers):
        simulation.rover.sleep(1 / cameras[0].calibration.rate)
        began = time.thread_time()
        for camera in cameras:
            camera.read()
        own += time.thread_time() - began
    return (simulation.time - simulated) / (time.perf_counter() - wall), 1e3 * own / (triggers * len(PICTURES))


def _overlapped(simulation: Simulation, triggers: int) -> float:
    simulated, wall, waiting = simulation.time, time.perf_counter(), None
    for _ in range(triggers):
        simulation.rover.sleep(1 / simulation.cameras.calibrations[PICTURES[0]].rate)
        earlier, waiting = waiting, simulation.cameras.request(*PICTURES, "depth")
        if earlier:
            earlier()
    assert waiting
    waiting()
    return (simulation.time - simulated) / (time.perf_counter() - wall)


def _fragments_over_compute(simulation: Simulation, frames: int) -> float:
    renderer: Any = simulation.cameras.renderer
    seconds = np.zeros((2 + frames // 5, 2))
    for index in np.ndindex(seconds.shape):
        renderer.shades_fragments, began = bool(index[1]), time.perf_counter()
        simulation.cameras.image(PICTURES[0])
        seconds[index] = time.perf_counter() - began
    compute, fragments = np.median(seconds[1:], axis=0)  # the first round compiles
    return float(fragments / compute)


def many_worlds(
    scenario: str, changes: Mapping[str, Any], backend: str, quick: bool, aim: float | None = None
) -> Iterator[Measurement]:
    worlds, steps = (4, 2) if quick else (_WORLDS, 5)
    name = f"{backend.upper()}: {worlds} worlds at {_SIDE} x {_SIDE}"
    try:
        from grouser.gym.vector import RoverVectorEnv
    except ImportError:
        yield Measurement(name, None, "frames/s", note="it needs the extra gym")
        return
    small = {f"rover.cameras.{PICTURES[-1]}.{key}": _SIDE for key in ("width", "height")}
    overrides = {**changes, **small, "render.backend": backend}
    env = RoverVectorEnv(worlds, scenario=scenario, overrides=overrides, cameras=[PICTURES[-1]])
    env.reset(seed=0)
    env.step(actions := np.tile(np.array([0.5, 0.05], np.float32), (worlds, 1)))
    wall, own = time.perf_counter(), time.thread_time()
    for _ in range(steps):
        env.step(actions)
    wall, own = time.perf_counter() - wall, time.thread_time() - own
    yield Measurement(name, worlds * steps / wall, "frames/s", at_least=aim, note="with their physics")
    if backend == "gpu":
        yield Measurement("  the processor's share of such a frame", 1e3 * own / (worlds * steps), "ms")
