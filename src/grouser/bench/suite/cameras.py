"""The LRU's four streams at full size and rate while it drives on soft soil."""

from collections.abc import Iterator

from grouser.bench.camera_rig import PICTURES, read_triggers
from grouser.bench.gpu_cameras import many_worlds, measure_gpu
from grouser.bench.measurement import Measurement, peak_memory
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation

SCENARIO = "lru-yard"
CHANGES = {"rover.contact": "soft", "terrain.rocks.coverage": 0.03}  # soft soil, so that there are ruts
_STAGES = {
    "scene": "posing the rover, and light from walls",
    "tiles": "choosing and making ground tiles",
    "solids": "listing rocks and rover",
    "rasterise": "rasterising",
    "shadows": "shadows of rocks and rover",
    "soil": "shading soil",
    "shade": "shading rocks and rover",
    "edges": "smoothing outlines",
    "develop": "exposure and noise",
}


def measure(quick: bool) -> Iterator[Measurement]:
    triggers = 15 if quick else 225
    simulation = Simulation(load_scenario(SCENARIO, CHANGES))
    read_triggers(simulation, 2)  # compiles, and makes the first tiles
    stages = simulation.cameras.renderer.stopwatch.run()
    factor, frame = read_triggers(simulation, triggers)
    yield Measurement("LRU with physics and four streams", factor, "x real time", at_least=1.0)
    yield Measurement("CPU a 1292 x 964 frame, all included", frame, "ms")
    rest = frame
    for stage, name in _STAGES.items():
        cost = 1e3 * stages[stage] / (triggers * len(PICTURES))
        rest -= cost
        yield Measurement(f"  {name}", cost, "ms")
    yield Measurement("  physics, Python and threads", rest, "ms")

    simulation.rover.motors["pan"].set_position(3.0)
    simulation.rover.sleep(10.0)
    read_triggers(simulation, 2)
    yield Measurement(
        "The same, looking back at its ruts", read_triggers(simulation, triggers // 3)[0], "x real time", at_least=1.0
    )
    yield Measurement("Peak memory", peak_memory(), "MB", at_most=1500)

    matching = Simulation(load_scenario(SCENARIO, CHANGES | {"sensors.depth.source": "stereo"}))
    read_triggers(matching, 2)
    yield Measurement("With depth by semi-global matching", read_triggers(matching, triggers // 5)[0], "x real time")
    yield from measure_gpu(SCENARIO, CHANGES, quick)
    yield from many_worlds(SCENARIO, CHANGES, "cpu", quick)
