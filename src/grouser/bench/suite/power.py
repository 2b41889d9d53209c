"""What power, heat, the link and faults add to a driving step, and how long a parked lunar month takes."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from grouser.bench.measurement import Measurement
from grouser.simulation.run import Run
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.errors import GrouserError

_MONTH = 2_551_443.0  # s
_WORLD = {"time": "2027-01-22T00:00:00Z", "latitude_deg": -86, "longitude_deg": 0}  # the Sun is 4° high
_BARE: dict[str, Any] = {"seed": 3, "duration": _MONTH, "world": _WORLD, "drive.mode": "external"}
_BOX = {"heat_capacity": 2e4, "heater_w": 30, "thermostat_c": 0, "limits_c": [-20, 50], "conductance": {"lid": 0.25}}
_BUDGETS: dict[str, Any] = {
    "rover.power": {"battery_wh": 2e4, "idle_w": 20, "radio_w": 5, "wing_efficiency": 0.28},
    "rover.power.panels": [{"area": 0.5, "normal": [0, 1, 0], "position": [0, 0.35, 0.7]}],
    "rover.thermal.box": _BOX | {"holds": ["avionics", "battery"]},
    "rover.thermal.lid": {"heat_capacity": 1000, "area": 0.3, "normal": [0, 0, 1]},
    "rover.thermal.hubs": {"heat_capacity": 3000, "area": 0.2, "holds": "wheel_motors"},
    "radio": {"preset": "moon", "via": "earth", "data_rate": 1e4},
    "faults": [{"when": "charge < 0.01", "target": "left", "kind": "dropout"}],
}
_SPEED, _TURN_RATES, _LEG = 0.25, (0.05, 0.0, -0.05), 20.0  # m/s, rad/s, and s of each rate


def measure(quick: bool) -> Iterator[Measurement]:
    bare, powered = _driving(6 if quick else 30)
    note = "rocker-bogie on generated polar ground, with telemetry"
    yield Measurement("a driving step, without these models", 1e6 * statistics.mean(bare), "µs", note=note)
    note = "three panels, three nodes, the link and a fault's condition; the two drive by turns"
    yield Measurement("what they add", 100 * (sum(powered) / sum(bare) - 1), "%", at_most=10, note=note)
    with tempfile.TemporaryDirectory() as folder:
        scenario = load_scenario(None, _BARE | _BUDGETS)
        simulation, began = Simulation(scenario), time.perf_counter()
        outcome = simulation.run(save=False)["outcome"]
        if outcome != "completed":
            raise GrouserError(f"the benchmark's month ended early, as {outcome}, so its time means nothing")
        yield Measurement("a parked lunar month", time.perf_counter() - began, "s", at_most=5, note="with no files")
        (file := Path(folder, "month.toml")).write_text(scenario.to_toml(), encoding="utf-8")
        command, times = [sys.executable, "-m", "grouser", "run", str(file), "--out"], []
        for name in ("warm", "timed"):
            began = time.perf_counter()
            subprocess.run([*command, str(Path(folder, name))], capture_output=True, check=True)
            times.append(time.perf_counter() - began)
        note = "with the start, telemetry, a picture and the report"
        yield Measurement("the same by `grouser run`", times[-1], "s", note=note)


def _driving(legs: int) -> tuple[list[float], list[float]]:
    """The processor's time for a step in each leg, without the models and with them."""
    simulations = [
        Simulation(load_scenario(None, keys | {"report.picture": False})) for keys in (_BARE, _BARE | _BUDGETS)
    ]
    costs: tuple[list[float], list[float]] = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        Run(simulations[0].scene, Path(folder, "bare")),
        Run(simulations[1].scene, Path(folder, "powered")),
    ):
        for leg in range(legs + 1):
            for simulation, cost in zip(simulations, costs, strict=True):
                began = time.process_time()
                simulation.rover.drive(_SPEED, _TURN_RATES[leg % len(_TURN_RATES)])
                simulation.rover.sleep(_LEG)
                cost.append((time.process_time() - began) * simulation.scene.physics.step / _LEG)
    if len(costs[1]) <= legs:
        raise GrouserError("the benchmark's rover met a mishap, so its speed means nothing")
    return costs[0][1:], costs[1][1:]
