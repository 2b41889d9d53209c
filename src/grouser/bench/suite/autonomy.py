"""How fast moon-traverse runs, with its physics, its cameras and its pilot."""

import time
from collections.abc import Iterator

from grouser.bench.measurement import Measurement, peak_memory
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation


def measure(quick: bool) -> Iterator[Measurement]:
    Simulation(load_scenario("moon-traverse", {"seed": 0, "duration": 40})).run(save=False)  # loads the kernels
    simulation = Simulation(load_scenario("moon-traverse", {"duration": 100} if quick else {}))
    began = time.perf_counter()
    summary = simulation.run(save=False)
    wall = time.perf_counter() - began
    note = "{outcome} after {distance:.0f} m and {sim_time:.0f} s".format_map(summary) + f", in {wall:.1f} s"
    yield Measurement("moon-traverse", summary["sim_time"] / wall, "x real time", at_least=10, note=note)
    yield Measurement("Peak memory", peak_memory(), "MB")
