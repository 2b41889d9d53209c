"""The slope rig: a rover's steady slip and power on a slope, uphill and across, and the steepest that it takes.

The rover drives up an even slope or along its contour, and steers to hold its heading. It is measured once its rear
wheels run in the ruts of the front ones.
"""

import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from grouser.simulation.simulation import Simulation
from grouser.studies.result_table import Column, ResultTable
from grouser.studies.rigs.limit_search import run_trials
from grouser.studies.rigs.rover import RoverRig, mean_over_wheels
from grouser.support.settings import Settings

Direction = Literal["uphill", "across"]

_STEEPEST = 60.0
_STRIDE, _HALVINGS = 4.0, 4  # degrees between trials, and bisections, which find the limit to 0.25°
_SETTLING = 6.0  # radii of travel after the rear wheels reach the front ones' tracks
_MAX_RUN_UP = 6.0  # the longest run-up, as a multiple of the rim travel needed without slip
_POLL_DISTANCE = 0.5  # radii of rolling between corrections of the heading, and between samples
_SAMPLES = 16
_STEERING_GAIN = 4.0  # curvature, in wheelbases, for each radian off the heading
_COLUMNS = (
    Column("direction"),
    Column("slope_deg", "deg", 2),
    Column("slip"),
    Column("drift_deg", "deg", 1),
    Column("sinkage", "m", 4),
    Column("speed", "m/s", 4),
    Column("power", "W", 2),
    Column("energy_per_metre", "J/m", 1),
    Column("verdict"),
)


class SlopeTest(Settings):
    """Without `slope_deg`, the rig searches for the steepest slope within both limits."""

    slope_deg: Annotated[tuple[Annotated[float, Field(ge=-60, le=60)], ...], Field(max_length=200)] = ()
    direction: Literal["uphill", "across", "both"] = "both"
    max_slip: Annotated[float, Field(gt=0, lt=1)] = 0.8
    max_drift_deg: Annotated[float, Field(gt=0, lt=90)] = 30.0


@dataclass(frozen=True)
class SlopeReading:
    """Means in steady running. `speed` is along the rover's heading, and `drift_deg` is its course's angle to that."""

    direction: Direction
    slope_deg: float
    slip: float
    drift_deg: float | None
    sinkage: float
    speed: float
    power: float
    energy_per_metre: float | None
    verdict: str  # passes, slips, stalls, drifts or tips


@dataclass(frozen=True)
class SlopeResult:
    title: str
    test: SlopeTest
    readings: list[SlopeReading]
    steepest_deg: dict[str, float | None]  # for each direction that was searched

    def table(self) -> ResultTable:
        plotted = ["slip", *(["drift_deg"] if self.test.direction != "uphill" else []), "sinkage", "power"]
        return ResultTable(self.title, _COLUMNS, self.summary()["readings"], "slope_deg", plotted, "direction")

    def summary(self) -> dict[str, Any]:
        limits = {"max_slip": self.test.max_slip, "max_drift_deg": self.test.max_drift_deg}
        return {"steepest_deg": self.steepest_deg, **limits, "readings": [asdict(one) for one in self.readings]}

    def findings(self) -> list[str]:
        lines = []
        for direction, limit in self.steepest_deg.items():
            beyond = next((r.verdict for r in self.readings if r.direction == direction and r.verdict != "passes"), "")
            cause = {"slips": f"slips by over {self.test.max_slip:g}", "stalls": "stalls its motors"}
            cause["drifts"] = f"drifts by over {self.test.max_drift_deg:g} degrees"
            why = f"the rover {cause.get(beyond, beyond)}" if beyond else "the rig does not go"
            found = "none. Even on the level" if limit is None else f"{limit:g} degrees. Beyond that"
            lines.append(f"Steepest slope {direction}: {found} {why}.")
        return lines


def run_slopes(rig: RoverRig, test: SlopeTest) -> SlopeResult:
    directions: tuple[Direction, ...] = ("uphill", "across") if test.direction == "both" else (test.direction,)
    trial = partial(run_slope, rig, test)
    readings, steepest = run_trials(trial, _passed, directions, test.slope_deg, _STRIDE, _STEEPEST, _HALVINGS)
    return SlopeResult(f"{rig.title} on slopes", test, readings, steepest)


def _passed(reading: SlopeReading) -> bool:
    return reading.verdict == "passes"


def run_slope(rig: RoverRig, test: SlopeTest, direction: Direction, slope_deg: float) -> SlopeReading:
    """Drive until the rover is in a steady state or clearly makes no progress, and then measure."""
    heading = math.pi / 2 if direction == "across" else 0.0
    simulation = rig.start(math.degrees(heading), slope_deg=slope_deg)
    truth, needed = simulation.truth, (rig.front - rig.rear) / rig.radius + _SETTLING
    origin = truth.position
    for _ in range(math.ceil(_MAX_RUN_UP * needed / _POLL_DISTANCE)):
        _hold_course(rig, simulation, heading)
        if simulation.outcome or np.linalg.norm(truth.position - origin) > needed * rig.radius:
            break
    samples = []
    for _ in range(_SAMPLES):
        _hold_course(rig, simulation, heading)
        samples.append(_sample(simulation))
    speed, aside, slip, sinkage, power = np.mean(samples, axis=0).tolist()
    advances = speed > 0.01 * rig.speed
    drift_deg = math.degrees(math.atan2(abs(aside), speed)) if advances else None
    if simulation.outcome == "tipped":
        verdict = "tips"
    elif abs(slip) > test.max_slip:
        verdict = "slips"
    elif speed < 0.9 * (1 - test.max_slip) * rig.speed or drift_deg is None:
        verdict = "stalls"
    else:
        verdict = "drifts" if drift_deg > test.max_drift_deg else "passes"
    rig.keep_notes(simulation, f"At {slope_deg:g} degrees {direction}")
    energy = power / speed if advances else None
    return SlopeReading(direction, slope_deg, slip, drift_deg, sinkage, speed, power, energy, verdict)


def _hold_course(rig: RoverRig, simulation: Simulation, heading: float) -> None:
    """Steer back toward `heading`, since the slope turns the rover downhill, and roll to the next sample."""
    error = min(max(math.remainder(heading - simulation.truth.heading, math.tau), -0.1), 0.1)
    simulation.rover.drive(rig.speed, _STEERING_GAIN * error * rig.speed / max(rig.front - rig.rear, 4 * rig.radius))
    rig.roll(simulation, _POLL_DISTANCE)


def _sample(simulation: Simulation) -> tuple[float, ...]:
    """Speed ahead and to the left, slip, sinkage and power."""
    v_B = simulation.truth.pose[:3, :3].T @ simulation.truth.velocity
    means = (mean_over_wheels(simulation, reading) for reading in ("slip", "sinkage"))
    return v_B[0], v_B[1], *means, simulation.truth.power
