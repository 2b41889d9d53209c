"""How fast moon-traverse runs, with its physics, its cameras and its pilot."""

import time
from collections.abc import Iterator

from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.studies.bench import Measurement, peak_memory


def measure(quick: bool) -> Iterator[Measurement]:
    Simulation(load_scenario("moon-traverse", {"seed": 0, "duration": 20})).run(save=False)  # compiles the kernels
    simulation = Simulation(load_scenario("moon-traverse", {"duration": 100} if quick else {}))
    began = time.process_time()
    summary = simulation.run(save=False)
    spent = time.process_time() - began
    note = f"{summary['outcome']} after {summary['distance']:.0f} m and {summary['sim_time']:.0f} s"
    yield Measurement("moon-traverse", summary["real_time_factor"], "x real time", at_least=10, note=note)
    yield Measurement("processor time for a simulated second", 1e3 * spent / summary["sim_time"], "ms")
    yield Measurement("peak memory", peak_memory(), "MB")
