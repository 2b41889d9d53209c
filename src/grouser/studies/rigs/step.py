"""The step rig: the highest square ledge of rock that a rover climbs from level soil.

The rover climbs if every wheel that faces the ledge gets on top. Above about one wheel radius, friction on the face
only just lifts a wheel, so the result there depends on the speed and on the time step.
"""

import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from grouser.simulation.simulation import Simulation
from grouser.studies.result_table import Column, ResultTable
from grouser.studies.rigs.limit_search import run_trials
from grouser.studies.rigs.rover import RoverRig
from grouser.support.settings import Settings

Sides = Literal["both", "one"]

_STRIDE, _HIGHEST, _HALVINGS = 0.25, 5.0, 3  # radii, radii and bisections, which find the limit to 3 % of a radius
_RUN_UP = 3.0  # radii from the front axle to the step
_STALL_DISTANCE = 15.0  # radii of commanded rolling in which the rover must gain a tenth of one
_POLL_DISTANCE = 0.1  # radii of rolling between checks of the progress
_COLUMNS = (
    Column("sides"),
    Column("height", "m", 4),
    Column("time", "s", 1),
    Column("slipped", "m", 2),
    Column("peak_torque", "N m", 2),
    Column("peak_tilt_deg", "deg", 1),
    Column("wheels_up"),
    Column("verdict"),
)
_CAUSES = {"slips": "its wheels slip", "stalls": "a motor stalls", "grounds": "its body grounds", "tips": "it tips"}
_CAUSES["veers"] = "it is turned aside"


class StepTest(Settings):
    """`sides` of the rover meet the step: both, one (the left), or each way in turn. Without `height`, the rig
    searches for the highest.
    """

    height: Annotated[tuple[Annotated[float, Field(gt=0, le=10)], ...], Field(max_length=200)] = ()
    sides: Literal["both", "one", "each"] = "each"


@dataclass(frozen=True)
class StepReading:
    sides: Sides
    height: float  # above the undisturbed soil
    time: float | None  # until the last wheel is up
    slipped: float  # commanded travel minus actual travel
    peak_torque: float
    peak_tilt_deg: float
    wheels_up: int
    verdict: str  # climbs, or a key of _CAUSES


@dataclass(frozen=True)
class StepResult:
    title: str
    readings: list[StepReading]
    highest: dict[str, float | None]  # for each way that was searched

    def table(self) -> ResultTable:
        plotted = ["slipped", "peak_torque", "peak_tilt_deg"]
        return ResultTable(self.title, _COLUMNS, self.summary()["readings"], "height", plotted, "sides")

    def summary(self) -> dict[str, Any]:
        return {"highest": self.highest, "readings": [asdict(reading) for reading in self.readings]}

    def findings(self) -> list[str]:
        lines = []
        for sides, limit in self.highest.items():
            failed = next((r for r in self.readings if r.sides == sides and r.verdict != "climbs"), None)
            why = f"{_CAUSES[failed.verdict]}, with {failed.wheels_up} wheels up" if failed else "the rig does not go"
            found = "none. Even on the level" if limit is None else f"{limit:.3g} m. Beyond that"
            lines.append(f"Highest step under {'both sides' if sides == 'both' else 'one side'}: {found} {why}.")
        return lines


def run_steps(rig: RoverRig, test: StepTest) -> StepResult:
    ways: tuple[Sides, ...] = ("both", "one") if test.sides == "each" else (test.sides,)
    stride, most = _STRIDE * rig.radius, _HIGHEST * rig.radius
    readings, highest = run_trials(partial(run_step, rig), _climbed, ways, test.height, stride, most, _HALVINGS)
    return StepResult(f"{rig.title} at a step", readings, highest)


def _climbed(reading: StepReading) -> bool:
    return reading.verdict == "climbs"


def run_step(rig: RoverRig, sides: Sides, height: float) -> StepReading:
    """Drive at the step until every wheel that faces it is on top, or the rover gains no more ground."""
    face, span = rig.front + _RUN_UP * rig.radius, max(abs(wheel.center[1]) for wheel in rig.rover.wheels)
    length, breadth = 2 * (rig.front - rig.rear) + 10 * rig.radius, 4 * span + 4 * rig.radius
    edge = -breadth / 2 if sides == "both" else 0.5 * span  # the right edge, clear of the middle of the belly
    # The ledge reaches into the soil, so that a wheel that digs in still meets its face.
    box = {"kind": "box", "position": (face + length / 2, edge + breadth / 2), "lift": -2 * rig.radius}
    simulation = rig.start(place=[box | {"size": (length, breadth, height + 2 * rig.radius)}] if height else [])
    facing = [wheel for wheel in rig.rover.wheels if wheel.center[1] > edge]
    truth, torque, tilt, best, waited, up = simulation.truth, 0.0, 0.0, -math.inf, 0.0, 0
    while up < len(facing) and waited < _STALL_DISTANCE and simulation.outcome != "tipped" and abs(truth.heading) < 1:
        rig.roll(simulation, _POLL_DISTANCE)
        torque = max(torque, *(abs(wheel.torque) for wheel in truth.wheels.values()))
        tilt = max(tilt, math.degrees(math.acos(min(truth.pose[2, 2], 1.0))))
        links = truth.links
        hubs = [links[wheel.link][:3, 3] for wheel in facing]
        up = sum(x > face and y > edge - wheel.width / 2 for (x, y, _), wheel in zip(hubs, facing, strict=True))
        gained = truth.position[0] > best + 0.1 * rig.radius and truth.position[0] < face + length
        best, waited = (truth.position[0], 0.0) if gained else (best, waited + _POLL_DISTANCE)
    verdict = "climbs" if up == len(facing) else _failure(rig, simulation)
    time = simulation.time if verdict == "climbs" else None
    slipped = rig.speed * simulation.time - float(truth.position[0])
    rig.keep_notes(simulation, f"At a step of {height:.3g} m under {'both sides' if sides == 'both' else 'one side'}")
    return StepReading(sides, height, time, slipped, torque, tilt, int(up), verdict)


def _failure(rig: RoverRig, simulation: Simulation) -> str:
    wheels = {wheel.link for wheel in rig.rover.wheels}
    if simulation.outcome == "tipped":
        return "tips"
    if any(contact.bodies[0] not in wheels for contact in simulation.contacts):
        return "grounds"
    if abs(simulation.truth.heading) > 0.5:
        return "veers"
    for name, wheel in simulation.truth.wheels.items():
        if (motor := rig.rover.joints[name].motor) and abs(wheel.torque) > 0.98 * motor.max_torque:
            return "stalls"
    return "slips"
