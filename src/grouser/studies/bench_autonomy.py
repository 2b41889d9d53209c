"""How fast moon-traverse runs, with its physics, its cameras and its pilot."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator

from grouser.studies.bench import Measurement, peak_memory, versions

#: It uses only what every release has. The first run loads or compiles the kernels.
_TRAVERSE = """
import json, sys, time
import grouser

grouser.Simulation(grouser.load_scenario("moon-traverse", {"seed": 0, "duration": 40})).run(save=False)
simulation = grouser.Simulation(grouser.load_scenario("moon-traverse", json.loads(sys.argv[1])))
began = time.perf_counter()
summary = simulation.run(save=False)
print(json.dumps([summary["outcome"], summary["distance"], summary["sim_time"], time.perf_counter() - began]))
"""


def measure(quick: bool) -> Iterator[Measurement]:
    rounds = [[_traverse(environment, quick) for environment in versions()] for _ in range(1 if quick else 3)]
    own, *others = ((*runs[0][:3], statistics.median(run[3] for run in runs)) for runs in zip(*rounds, strict=True))
    outcome, distance, simulated, wall = own
    note = f"{outcome} after {distance:.0f} m and {simulated:.0f} s, in {wall:.1f} s"
    yield Measurement("moon-traverse", simulated / wall, "x real time", at_least=10, note=note)
    if others:
        _, their_distance, their_simulated, their_wall = others[0]
        note = f"which takes {their_wall:.1f} s for {their_distance:.0f} m and {their_simulated:.0f} s"
        ratio = distance / wall / (their_distance / their_wall)
        yield Measurement("Metres in a second of wall time / the baseline's", ratio, at_least=2, note=note)
        ratio = simulated / wall / (their_simulated / their_wall)
        yield Measurement("Times real time / the baseline's", ratio, at_least=2)
    else:
        yield Measurement("The same / the baseline's", None, at_least=2, note="it needs --baseline")
    yield Measurement("Peak memory", peak_memory(of_children=True), "MB", note="of either version" * bool(others))


def _traverse(environment: dict[str, str], quick: bool) -> tuple[str, float, float, float]:
    """The outcome, the distance, and the simulated and the wall time."""
    command = [sys.executable, "-P", "-c", _TRAVERSE, json.dumps({"duration": 100} if quick else {})]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    outcome, distance, simulated, wall = json.loads(printed.splitlines()[-1])
    return outcome, distance, simulated, wall
