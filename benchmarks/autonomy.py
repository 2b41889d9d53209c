"""The speed of moon-traverse beside another version's."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.support.versions import versions
from grouser.bench.measurement import Measurement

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
    if len(versions()) == 1:
        yield Measurement("Times real time / the baseline's", None, at_least=2, note="it needs --baseline")
        return
    rounds = [[_traverse(environment, quick) for environment in versions()] for _ in range(1 if quick else 3)]
    ours, theirs = ((*runs[0][1:3], statistics.median(run[3] for run in runs)) for runs in zip(*rounds, strict=True))
    note = "; ".join("{:.0f} m and {:.0f} s in {:.1f} s".format(*one) for one in (ours, theirs))
    distances, simulated, walls = (own / other for own, other in zip(ours, theirs, strict=True))
    yield Measurement("Metres in a second of wall time / the baseline's", distances / walls, at_least=2, note=note)
    yield Measurement("Times real time / the baseline's", simulated / walls, at_least=2)


def _traverse(environment: dict[str, str], quick: bool) -> tuple[str, float, float, float]:
    """The outcome, the distance, and the simulated and the wall time."""
    command = [sys.executable, "-P", "-c", _TRAVERSE, json.dumps({"duration": 100} if quick else {})]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    outcome, distance, simulated, wall = json.loads(printed.splitlines()[-1])
    return outcome, distance, simulated, wall
