"""The Tumbleweed's speed on one core, and what its massless legs gain over point masses."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grouser.bench.measurement import Measurement
from grouser.simulation.run import Run
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.studies.tumbleweed.drop_rig import DropRig, convergence_table

_TIP_MASSES = (0.1, 0.03, 0.01, 0.003, 0.001)
#: Releases at no special attitude, as roll and pitch in degrees.
_ATTITUDES = ((10, 5), (25, -12), (-17, 31))


def measure(quick: bool) -> Iterator[Measurement]:
    seconds = 2000 if quick else 20_000
    _speed(1, {})
    yield Measurement("on a plane", _speed(seconds, {"terrain.source": "flat"}), "x real time", at_least=10_000)
    yield Measurement("generated ground", _speed(seconds, {}), "x real time", at_least=1000, note="craters, 1 % rocks")
    rocky = _speed(seconds, {"terrain.rocks.coverage": 0.07})
    yield Measurement("rocky ground", rocky, "x real time", at_least=1000, note="craters, 7 % rocks")
    ratios = [_speedup(*attitude) for attitude in _ATTITUDES[: 1 if quick else None]]
    note = "at equal error, over a drop's first 5 s"
    yield Measurement("point masses / massless", float(np.median(ratios)), at_least=20, note=note)


def _speed(seconds: float, keys: dict[str, Any]) -> float:
    """The real-time factor of the bundled scenario by CPU time, including terrain generation and 0.1 Hz telemetry."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        simulation = Simulation(load_scenario("tumbleweed", keys | {"duration": 2 * seconds, "telemetry.rate": 0.1}))
        with Run(simulation.scene, Path(folder, "run")):
            simulation.rover.sleep(seconds)
            return seconds / (time.process_time() - began)
    raise KeyboardInterrupt  # reached only if the run's context swallowed a Ctrl-C


def _speedup(roll_deg: float, pitch_deg: float) -> float:
    """How many times slower point-mass legs are than massless legs at equal error, interpolated over tip masses."""
    rig = DropRig({"duration": 5, "rover.launch.roll_deg": roll_deg, "rover.launch.pitch_deg": pitch_deg})
    *heavy, massless = convergence_table(rig, _TIP_MASSES).rows
    gaps, costs = np.log([(row["greatest_gap"], row["times_slower"]) for row in heavy]).T
    return float(np.exp(np.interp(-np.log(massless["greatest_gap"]), np.maximum.accumulate(-gaps), costs)))
