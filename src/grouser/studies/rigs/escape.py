"""The escape rig: embeds a rover by spinning its wheels, and then finds which manoeuvres free it, and at what cost.

The rover digs in by driving against a drawbar load or up a slope. The load is then taken off, the rover brakes, and
every manoeuvre starts from that same saved state. The rover is free once it has moved by its wheelbase plus one wheel's
diameter (`way_out`), since every wheel is then past the pits.
"""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from grouser.dynamics.engine import Engine
from grouser.simulation.simulation import Simulation
from grouser.studies.result_table import Column, ResultTable, panel_figure
from grouser.studies.rigs.rover import RoverRig, mean_over_wheels
from grouser.support.errors import InputError
from grouser.support.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Manoeuvre = Literal["back", "forward", "crab", "wiggle"]

_PHRASES = {"back": "backing", "forward": "driving on", "crab": "crabbing", "wiggle": "wiggling"}
_SPINS = (10.0, 120.0, 1200.0)  # s
_EMBEDDED = 0.8  # the least slip of a rover that counts as embedded, and the most that the slope rig passes
_CRAB = math.radians(45)  # between the way that the rover backs and straight astern
_WIGGLE = math.radians(30)  # to each side
_POLL_DISTANCE = 0.1  # radii of rolling between checks of the progress
_TRAVEL_FACTOR = 10.0  # the default wheel travel of a manoeuvre, as a multiple of the way out
_BRAKING = 1.0  # s for which the rover stands, without its load, before each manoeuvre
_BEARING = 0.01  # of the rover's weight, from which the belly counts as bearing
_TETHER_RATE = 0.1  # radians a step, of the rover's swing on its tether: stiff, and stable as an explicit force
_MOST_STEPS = 20_000_000
_COLUMNS = (
    Column("spin", "s", 1),
    Column("sinkage", "m", 3),
    Column("belly_load", "N", 1),
    Column("manoeuvre"),
    Column("verdict"),
    Column("progress", "m", 2),
    Column("time", "s", 1),
    Column("energy", "J", 0),
    Column("wheel_travel", "m", 2),
)


class EscapeTest(Settings):
    """Without a slope or a load, the rover pulls against a load of its own weight, on level ground."""

    spin: Annotated[tuple[Annotated[float, Field(ge=1, le=3600)], ...], Field(min_length=1, max_length=20)] = _SPINS
    slope_deg: Annotated[float, Field(ge=0, le=45)] | None = None
    load: Annotated[float, Field(ge=0, le=1e7)] | None = None  # N
    load_share: Annotated[float, Field(ge=0, le=10)] | None = None  # of the rover's weight
    manoeuvre: Annotated[tuple[Manoeuvre, ...], Field(min_length=1)] = get_args(Manoeuvre)
    max_travel: Annotated[float, Field(gt=0, le=1000)] | None = None  # m at the rims, for each manoeuvre

    @model_validator(mode="after")
    def _one_load(self) -> Self:
        if self.load is not None and self.load_share is not None:
            raise ValueError("give the load in N (--load) or as a share of the weight (--load-share), not both")
        return self

    def drawbar_load(self, weight: float) -> float:
        """In N."""
        if self.load is not None:
            return self.load
        if self.load_share is not None:
            return self.load_share * weight
        return weight if self.slope_deg is None else 0.0


@dataclass(frozen=True)
class Embedding:
    """The rover after `spin` seconds of driving. `sinkage` and `slip` are means over the wheels."""

    spin: float
    sinkage: float
    slip: float
    belly_load: float  # N that the soil bears on anything but the wheels
    belly_bears: bool


@dataclass(frozen=True)
class Attempt:
    """One manoeuvre, until the rover is free or the rig gives up. The figures are None if it was not run."""

    manoeuvre: Manoeuvre
    verdict: str  # freed, trapped, stalls, tips, or why it was not run
    progress: float | None = None  # m, along the way that the manoeuvre leads
    time: float | None = None
    energy: float | None = None
    wheel_travel: float | None = None  # m, as commanded

    @property
    def freed(self) -> bool:
        return self.verdict == "freed"


@dataclass(frozen=True)
class EscapeResult:
    title: str
    slope_deg: float
    load: float
    way_out: float  # m of progress that count as freed
    max_travel: float
    trials: list[tuple[Embedding, list[Attempt]]]

    def table(self) -> ResultTable:
        plotted = ["sinkage", "wheel_travel", "energy"]
        return _EscapeTable(self.title, _COLUMNS, self.summary()["readings"], "spin", plotted, "manoeuvre")

    def summary(self) -> dict[str, Any]:
        readings = [
            asdict(embedding) | asdict(attempt) | {"freed": attempt.freed}
            for embedding, attempts in self.trials
            for attempt in attempts
        ]
        cheapest = [
            {"spin": embedding.spin, "manoeuvre": best.manoeuvre if (best := _cheapest(attempts)) else None}
            for embedding, attempts in self.trials
        ]
        setup = {"slope_deg": self.slope_deg, "load": self.load, "way_out": self.way_out}
        return setup | {"max_travel": self.max_travel, "cheapest": cheapest, "readings": readings}

    def findings(self) -> list[str]:
        lines = [f"Freed means {self.way_out:.2f} m of progress within {self.max_travel:.3g} m of wheel travel."]
        for embedding, attempts in self.trials:
            state = f"{embedding.sinkage * 1e3:.0f} mm deep" + (", on its belly" if embedding.belly_bears else "")
            if embedding.slip < _EMBEDDED:
                state += f", not embedded: it still advances, at a slip of {embedding.slip:.2f}"
            if best := _cheapest(attempts):
                cost = f"{best.energy:.0f} J, {best.time:.1f} s and {best.wheel_travel:.2f} m of wheel travel"
                found = f"{_PHRASES[best.manoeuvre]} frees it with the least energy, in {cost}"
            else:
                ran = any(attempt.time is not None for attempt in attempts)
                found = "nothing that was tried frees it" if ran else "no manoeuvre could be run"
            lines.append(f"After {embedding.spin:g} s ({state}): {found}.")
        return lines


def _cheapest(attempts: list[Attempt]) -> Attempt | None:
    return min((one for one in attempts if one.freed), key=lambda one: one.energy or 0.0, default=None)


class _EscapeTable(ResultTable):
    def figure(self) -> "Figure":
        """Sinkage against the time of spinning, and each manoeuvre's costs as bars: hatched where it failed."""
        from matplotlib.patches import Patch

        labels = {column.key: column.label for column in self.columns}
        figure, (depth, *panels) = panel_figure(self.title, len(self.plotted))
        sinkages = {row["spin"]: row["sinkage"] for row in self.rows}
        depth.plot(list(sinkages), list(sinkages.values()), "ko-", markersize=4)
        depth.set(xlabel=labels["spin"], ylabel=labels["sinkage"], ylim=(0, None))
        rows = [row for row in self.rows if row["time"] is not None]
        spins, names = list(sinkages), list(dict.fromkeys(row["manoeuvre"] for row in rows))
        for panel, key in zip(panels, self.plotted[1:], strict=True):
            for row in rows:
                index, width = names.index(row["manoeuvre"]), 0.8 / len(names)
                color, place = f"C{index}", spins.index(row["spin"]) + (index + 0.5) * width - 0.4
                fill, hatch = (color, "") if row["freed"] else ("white", "///")
                panel.bar(place, row[key], 0.9 * width, color=fill, edgecolor=color, hatch=hatch)
            panel.set_xticks(range(len(spins)), [f"{spin:g}" for spin in spins])
            panel.set(xlabel=labels["spin"], ylabel=labels[key], axisbelow=True)
        keys = [Patch(color=f"C{index}", label=name) for index, name in enumerate(names)]
        keys.append(Patch(facecolor="white", edgecolor="grey", hatch="///", label="not freed"))
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
        return figure


class _DrawbarLoad:
    """A sled on a stiff tether, which pulls the chassis's centre of mass straight down the bed.

    The sled slides once the tension reaches `load`. Below that it holds the rover, and it never pulls it backward
    beyond the tether's stretch.
    """

    def __init__(self, engine: Engine, load: float, slope: float) -> None:
        self._load, self._ahead = load, (math.cos(slope), math.sin(slope))
        self._position, self._velocity, self._force = engine.data.qpos, engine.data.qvel, engine.data.xfrc_applied[1]
        rate = _TETHER_RATE / engine.step
        self._stiffness, self._damping = engine.rover.mass * rate**2, engine.rover.mass * rate
        self._slack_at = self._along(self._position)

    def _along(self, vector: Any) -> float:
        return float(self._ahead[0] * vector[0] + self._ahead[1] * vector[2])

    def __call__(self) -> None:
        place = self._along(self._position)
        self._slack_at = max(self._slack_at, place - self._load / self._stiffness)
        stretch = place - self._slack_at
        tension = self._stiffness * stretch + self._damping * self._along(self._velocity) if stretch > 0 else 0.0
        tension = min(max(tension, 0.0), self._load)
        self._force[0], self._force[2] = -tension * self._ahead[0], -tension * self._ahead[1]

    def release(self) -> None:
        self._force[:] = 0.0


def run_escapes(rig: RoverRig, test: EscapeTest) -> EscapeResult:
    """Drive once, for the longest time. At each shorter one, try every manoeuvre from a saved state, and go on."""
    way_out = rig.front - rig.rear + 2 * rig.radius
    max_travel, slope_deg = test.max_travel or _TRAVEL_FACTOR * way_out, test.slope_deg or 0.0
    spins, manoeuvres = sorted(set(test.spin)), list(dict.fromkeys(test.manoeuvre))
    _check(rig, way_out, max_travel, spins[-1] + len(spins) * len(manoeuvres) * max_travel / rig.speed)
    simulation = rig.start(slope_deg=slope_deg)
    engine = simulation.scene.first.engine
    assert isinstance(engine, Engine)
    load = test.drawbar_load(rig.rover.mass * simulation.rover.gravity)
    sled, trials = _DrawbarLoad(engine, load, math.radians(slope_deg)), []
    for spin in spins:
        engine.hooks = [sled] if load else []
        embedding = _embed(rig, simulation, spin)
        spinning, engine.hooks = simulation.save_state(), []
        sled.release()
        simulation.rover.stop()
        simulation.rover.sleep(_BRAKING)
        embedded, attempts = simulation.save_state(), []
        for manoeuvre in manoeuvres:
            if refusal := _refusal(rig, manoeuvre):
                attempts.append(Attempt(manoeuvre, refusal))
                continue
            simulation.restore_state(embedded)
            attempts.append(_attempt(rig, simulation, manoeuvre, way_out, max_travel))
            rig.keep_notes(simulation, f"{_PHRASES[manoeuvre].capitalize()} after {spin:g} s")
        trials.append((embedding, attempts))
        simulation.restore_state(spinning)
    causes = [f"up {slope_deg:g} degrees"] * bool(slope_deg) + [f"against {load:.0f} N"] * bool(load)
    title = f"{rig.title}, driven {' and '.join(causes) or 'on the level'}"
    return EscapeResult(title, slope_deg, load, way_out, max_travel, trials)


def _check(rig: RoverRig, way_out: float, max_travel: float, seconds: float) -> None:
    if rig.rover.contact != "soft" or not rig.scenario.terrain.ruts:
        raise InputError(
            "rig escape: wheels dig only with the soft contact and with ruts; "
            "add --set rover.contact=soft --set terrain.ruts=true"
        )
    if max_travel <= way_out:
        raise InputError(f"rig escape: max_travel must be over the {way_out:.2f} m that this rover needs to get out")
    if (steps := seconds / rig.scenario.physics.step) > _MOST_STEPS:
        raise InputError(
            f"rig escape: this could take {steps:,.0f} steps, and the limit is {_MOST_STEPS:,}; "
            "give fewer spins, a shorter --max-travel, or a higher --speed"
        )


def _embed(rig: RoverRig, simulation: Simulation, spin: float) -> Embedding:
    """Go on driving until the simulation's time is `spin`."""
    simulation.rover.sleep(max(spin - simulation.time, 0.0))
    if simulation.outcome not in (None, "stuck"):
        raise InputError(
            f"rig escape: the rover's outcome is '{simulation.outcome}' within {spin:g} s, before any manoeuvre; "
            "give a gentler slope, a lighter load or a shorter spin"
        )
    wheels = {wheel.link for wheel in rig.rover.wheels}
    belly = sum(float(one.force @ one.normal) for one in simulation.contacts if one.bodies[0] not in wheels)
    bears = belly > _BEARING * rig.rover.mass * simulation.rover.gravity
    sinkage, slip = (mean_over_wheels(simulation, reading) for reading in ("sinkage", "slip"))
    return Embedding(spin, sinkage, slip, float(belly), bears)


def _refusal(rig: RoverRig, manoeuvre: Manoeuvre) -> str:
    """Why the rover's steering cannot do a manoeuvre, if it cannot."""
    if manoeuvre == "crab" and not rig.steering.can_crab:
        return "cannot crab"
    return "cannot steer" if manoeuvre == "wiggle" and not rig.steering.solve(rig.speed, 0.0)[0] else ""


def _attempt(rig: RoverRig, simulation: Simulation, manoeuvre: Manoeuvre, way_out: float, max_travel: float) -> Attempt:
    rover, truth, engine = simulation.rover, simulation.truth, simulation.scene.first.engine
    sign, crab = 1.0 if manoeuvre == "forward" else -1.0, _CRAB if manoeuvre == "crab" else 0.0
    way = truth.pose[:3, :3] @ (sign * math.cos(crab), sign * math.sin(crab), 0.0)
    origin, start, energy = truth.position, simulation.time, engine.totals.energy
    wheels = [wheel for wheel in rig.rover.wheels if rig.rover.joints[wheel.name].motor]
    angles, progress, travel = truth.joints, 0.0, 0.0
    rover.drive(sign * rig.speed, crab=crab)
    while progress < way_out and travel < max_travel - 1e-9 and simulation.outcome in (None, "stuck"):
        if manoeuvre == "wiggle":
            _wiggle(rig, simulation, simulation.time - start)
        rig.roll(simulation, min(_POLL_DISTANCE, (max_travel - travel) / rig.radius))
        progress, travel = float((truth.position - origin) @ way), rig.speed * (simulation.time - start)
    turned = np.mean([wheel.radius * abs(truth.joints[wheel.name] - angles[wheel.name]) for wheel in wheels])
    if simulation.outcome not in (None, "stuck"):
        verdict = "tips" if simulation.outcome == "tipped" else str(simulation.outcome)
    else:
        verdict = "freed" if progress >= way_out else "stalls" if turned < travel / 2 else "trapped"
    return Attempt(manoeuvre, verdict, progress, simulation.time - start, engine.totals.energy - energy, travel)


def _wiggle(rig: RoverRig, simulation: Simulation, elapsed: float) -> None:
    """Swing every steered wheel from side to side, as fast as the slowest steering motor goes."""
    straight = rig.steering.solve(rig.speed, 0.0)[0]
    joints = [rig.rover.joints[name] for name in straight]
    swing = 2 * _WIGGLE / min(joint.motor.max_speed for joint in joints if joint.motor)
    side = 1 if int(elapsed / swing + 0.5) % 2 == 0 else -1
    for joint in joints:
        lower, upper = joint.limits or (-math.inf, math.inf)
        simulation.rover.motors[joint.name].set_position(min(max(straight[joint.name] + side * _WIGGLE, lower), upper))
