"""The LRU's four streams at full size and rate while it drives on soft soil, against MuJoCo's OpenGL renderer."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.studies.bench import Measurement, peak_memory
from grouser.studies.opengl_baseline import time_opengl

_SCENARIO, _CHANGES = "lru-yard", {"rover.contact": "soft"}  # soft soil, so that there are ruts
_PICTURES = ("left", "right", "color")
_STAGES = {
    "scene": "posing the rover",
    "tiles": "choosing and making ground tiles",
    "solids": "listing rocks and rover",
    "rasterise": "rasterising",
    "shadows": "rock shadows",
    "soil": "shading soil",
    "shade": "shading rocks and rover",
    "edges": "smoothing outlines",
    "develop": "exposure and noise",
}


def measure(quick: bool) -> Iterator[Measurement]:
    triggers = 15 if quick else 225
    simulation = Simulation(load_scenario(_SCENARIO, _CHANGES))
    _read(simulation, 2)  # compiles, and makes the first tiles
    stages = simulation.cameras.renderer.stopwatch.seconds
    stages.clear()
    factor, frame = _read(simulation, triggers)
    yield Measurement("LRU with physics and four streams", factor, "x real time", at_least=1.0, note="the aim is 1.25")
    yield Measurement("CPU a 1292 x 964 frame, all included", frame, "ms")
    rest = frame
    for stage, name in _STAGES.items():
        cost = 1e3 * stages[stage] / (triggers * len(_PICTURES))
        rest -= cost
        yield Measurement(f"  {name}", cost, "ms")
    yield Measurement("  physics, Python and threads", rest, "ms")

    simulation.rover.motors["pan"].set_position(3.0)
    simulation.rover.sleep(10.0)
    _read(simulation, 2)
    yield Measurement(
        "The same, looking back at its ruts", _read(simulation, triggers // 3)[0], "x real time", at_least=1.0
    )
    yield Measurement("Peak memory", peak_memory(), "MB", at_most=1500)
    yield from _against_opengl(frame, 3 if quick else 10)

    matching = Simulation(load_scenario(_SCENARIO, _CHANGES | {"sensors.depth.source": "stereo"}))
    _read(matching, 2)
    yield Measurement("With depth by semi-global matching", _read(matching, triggers // 5)[0], "x real time")


def _read(simulation: Simulation, triggers: int) -> tuple[float, float]:
    """Read every frame of every stream. Returns the real-time factor, and the CPU milliseconds a picture."""
    cameras = [simulation.rover.cameras[name] for name in (*_PICTURES, "depth")]
    for camera in cameras:
        camera.read()
    simulated, wall, cpu = simulation.time, time.perf_counter(), time.process_time()
    for _ in range(triggers):
        for camera in cameras:
            camera.read()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return (simulation.time - simulated) / wall, 1e3 * cpu / (triggers * len(_PICTURES))


def _against_opengl(own: float, frames: int) -> Iterator[Measurement]:
    """In a process of its own, since a machine's OpenGL may end the one that loads it."""
    name = "Our frame over MuJoCo's OpenGL frame"
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            times, note = pool.submit(time_opengl, load_scenario(_SCENARIO, _CHANGES), frames).result()
    except BrokenProcessPool:
        times, note = [], "OpenGL ended its process"
    if not times:
        yield Measurement(name, None, at_most=0.2, note=note)
        return
    theirs = 1e3 * statistics.median(times)
    yield Measurement("CPU a frame in MuJoCo's OpenGL renderer", theirs, "ms", note=note)
    yield Measurement(name, own / theirs, at_most=0.2)
