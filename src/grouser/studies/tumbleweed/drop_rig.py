"""The paper's test of the Tumbleweed: dropped on a ramp in still air, while its centre of mass is tracked."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from grouser.dynamics.tumbleweed.engine import TumbleweedEngine
from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverDesign
from grouser.rovers.tumbleweed.settings import Launch
from grouser.simulation.assembly import kind_of, make_ground
from grouser.simulation.scenario import load_scenario
from grouser.studies.result_table import Column, ResultTable, panel_figure
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError, InputError
from grouser.support.settings import merge
from grouser.world.wind import Wind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SAMPLES = 100_000
MAX_DURATION = 600.0  # s
_RIG = {
    "rover.model": "tumbleweed",
    "world.planet": "mars",
    "terrain.source": "flat",
    "terrain.slope_deg": 10,
    "rover.launch.height": 2.0,
    "wind.speed": 0,
    "physics.step": 0.001,
    "telemetry.rate": 50,
    "duration": 8.0,
}
_FINEST_STEP = 1e-4  # s


class DropRig:
    """The ramp has no end, passes through the origin and rises toward +x. `keys` are a scenario's."""

    def __init__(self, keys: Mapping[str, Any]) -> None:
        self.keys = _RIG | dict(keys)
        self.scenario = scenario = load_scenario({"name": "drop"}, self.keys)
        self.rover = load_rover(scenario.rover)
        if not self.rover.tumbleweed:
            raise InputError(f"{self.rover.name} has wheels; the drop test is for a Tumbleweed")
        if scenario.duration > MAX_DURATION or not 1 <= scenario.duration * scenario.telemetry.rate <= MAX_SAMPLES:
            raise InputError(
                f"a drop lasts up to {MAX_DURATION:g} s, with 1 to {MAX_SAMPLES:,} samples; set --duration and --rate"
            )
        self.design, self.launch = self.rover.tumbleweed, scenario.rover.launch or Launch()
        self.ground = make_ground(scenario, [kind_of(self.rover)])
        self.wind = Wind(scenario.wind, self.ground.planet, scenario.seed, self.ground.north_deg)

    @property
    def times(self) -> Floats:
        rate = self.scenario.telemetry.rate
        return np.arange(int(self.scenario.duration * rate + 1e-9) + 1, dtype=float) / rate

    def drop(
        self, times: Floats, launch: Launch | None = None, heading: float | None = None, **legs: float
    ) -> dict[str, Floats]:
        """Telemetry at those times after the release. `legs` changes its damping or its friction."""
        scenario, rows = self.scenario, []
        rover = replace(self.rover, tumbleweed=replace(self.design, **legs))  # type: ignore[arg-type]
        rate = 2 / np.diff(times).min()
        engine = TumbleweedEngine(rover, self.ground, self.wind, scenario.physics, max(rate, 200.0))
        heading = math.radians(scenario.rover.heading_deg) if heading is None else heading
        engine.place(*scenario.rover.position, heading, launch or self.launch)
        engine.on_rows = lambda made: rows.append(made.copy())
        engine.log_now()
        engine.advance(engine.steps_until(times[-1]))
        engine.log_now()
        if engine.outcome == "diverged":
            raise GrouserError("the drop diverged; try a smaller physics.step")
        table = np.vstack(rows).T
        return {name: np.interp(times, table[0], column) for name, column in zip(engine.columns, table, strict=True)}

    def track(self, times: Floats, launch: Launch | None = None, heading: float | None = None, **legs: float) -> Floats:
        """[time, xyz] of the centre of mass."""
        telemetry = self.drop(times, launch, heading, **legs)
        return np.column_stack([telemetry[axis] for axis in "xyz"])

    def rover_toml(self, **legs: float) -> str:
        """This rover's TOML file, with the given values for its legs."""
        table = self.scenario.rover.model_dump(mode="json", exclude_none=True, include=set(RoverDesign.model_fields))
        return tomli_w.dumps(
            merge({"version": 1} | table, {"legs": {key: float(f"{one:.5g}") for key, one in legs.items()}})
        )

    @property
    def title(self) -> str:
        slope, planet = self.scenario.terrain.slope_deg, self.ground.planet.name.title()
        return (
            f"{self.rover.name} dropped from {self.launch.height:g} m on a ramp of {slope:g} degrees, {planet} gravity"
        )


def track_table(rig: DropRig, noise: float) -> ResultTable:
    """`noise` is the standard deviation of the seeded error in each coordinate, as a camera's would be."""
    if not 0 <= noise <= rig.design.radius:
        raise InputError(f"--noise: is in metres, from 0 to the rover's radius; not {noise:g}")
    telemetry, errors = rig.drop(rig.times), np.random.default_rng(rig.scenario.seed)
    for axis in "xyz":
        telemetry[axis] = telemetry[axis] + errors.normal(0.0, noise, len(rig.times))
    units = {"time": "s", "x": "m", "y": "m", "z": "m", "speed": "m/s", "leg_force": "N", "mechanical_energy": "J"}
    rows = [dict(zip(units, row, strict=True)) for row in np.column_stack([telemetry[key] for key in units]).tolist()]
    columns = [Column(key, unit, 1 if unit in "NJ" else 3) for key, unit in units.items()]
    return ResultTable(rig.title, columns, rows, "time", ("z", "x", "mechanical_energy"))


class _ConvergenceTable(ResultTable):
    def figure(self) -> "Figure":
        figure, panels = panel_figure(self.title, 2)
        *heavy, massless = self.rows
        for panel, column in zip(panels, self.columns[1:], strict=True):
            panel.loglog(
                [row["tip_mass"] for row in heavy], [row[column.key] for row in heavy], "o-", label="point masses"
            )
            panel.axhline(massless[column.key], color="C3", linestyle="--", label="massless, at the rig's step")
            panel.set(xlabel=self.columns[0].label, ylabel=column.label)
        panels[0].legend()
        return figure


def convergence_table(rig: DropRig, tip_masses: Sequence[float]) -> ResultTable:
    """For each tip mass and for massless legs, the largest distance from the massless track at the finest step."""
    rigs = {
        mass: DropRig(rig.keys | {"rover.legs.tip_mass": mass}) for mass in (*sorted(tip_masses, reverse=True), 0.0)
    }
    limit = DropRig(rigs[0.0].keys | {"physics.step": _FINEST_STEP}).track(rig.times)
    rows = []
    for mass, one in rigs.items():
        began = time.process_time()
        gap = float(np.linalg.norm(one.track(rig.times) - limit, axis=1).max())
        rows.append({"tip_mass": mass, "greatest_gap": gap, "cost": time.process_time() - began})
    for row in rows:
        row["times_slower"] = row["cost"] / max(rows[-1]["cost"], 1e-9)
    columns = (Column("tip_mass", "kg", 5), Column("greatest_gap", "m", 4), Column("times_slower", "", 0))
    return _ConvergenceTable(rig.title, columns, rows, "tip_mass", ("greatest_gap", "times_slower"))
