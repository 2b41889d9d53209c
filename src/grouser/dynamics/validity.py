"""Watches whether a run stays within the range in which the wheel models and the step hold, and words the notes.

docs/validation/soil.md states the ranges, and how the limits on the step were measured.
"""

import math

from grouser.dynamics.collisions import MAX_CONTACTS, MAX_NEARBY, Collisions
from grouser.dynamics.wheels import BEKKER, PATCHES, POINT, RIGID, SOFT, Wheels
from grouser.support.arrays import Record
from grouser.support.jit import kernel

DEEPEST_SINKAGE = 0.5  # radii
_FLATTEST = 0.3  # radii; assumed
FASTEST = 1.0  # m/s, above which the soil's inertia matters
WIDEST_SLIP_ANGLE_DEG = 60
_WIDEST_TANGENT = math.tan(math.radians(WIDEST_SLIP_ANGLE_DEG))
_MOST_COHESION = 1716.0  # Pa: that of KLS-1, the most cohesive soil that the constants were fitted to
_LONGEST_TURN, _LONGEST_RIGID_TURN = 0.1, 0.5  # radians that a wheel may roll or spin in one step
_LONGEST_STEP = 0.2  # times √(radius / gravity)
_BRIEF, _BRIEF_SHARE = 0.5, 0.1  # a jolt takes less than these seconds, and this share of the run, and gets no note

#: Fields of the metrics. Each `time_` is the seconds for which any wheel on the ground was out of range.
VALIDITY_FIELDS = {
    "time_deep": "f8",
    "deepest": "f8",  # in radii
    "time_fast": "f8",
    "fastest": "f8",
    "time_step_too_long": "f8",
    "too_long_step": "f8",
    "longest_good_step": "f8",  # the shortest that any step which was too long would have had to be
    "slid_sideways": "f8",  # radii, at wide slip angles, as the mean over the wheels
    "time_crowded": "f8",  # with more contacts or obstacles than there is room for
}


@kernel(forceinline=True)
def watch_validity(metrics: Record, wheels: Wheels, collisions: Collisions, step: float) -> None:
    """Add the step that has just been taken."""
    depth = speed = turn_rate = sideways = 0.0
    for index in range(len(wheels.states)):
        wheel = wheels.states[index]
        for slot in range(PATCHES):
            wrench = wheels.wrenches[index, slot]
            if wrench.depth > 0.0:
                forward, aside, per_radius = abs(wrench.motion[0]), abs(wrench.motion[1]), 1.0 / wheel.radius
                depth, speed = max(depth, wheel.sinkage * per_radius), max(speed, forward, aside)
                turn_rate = max(turn_rate, abs(wrench.motion[3]), max(forward, aside) * per_radius)
                if aside > _WIDEST_TANGENT * forward:
                    sideways += aside * per_radius
    if depth > DEEPEST_SINKAGE:
        metrics.time_deep, metrics.deepest = metrics.time_deep + step, max(metrics.deepest, depth)
    if speed > FASTEST:
        metrics.time_fast, metrics.fastest = metrics.time_fast + step, max(metrics.fastest, speed)
    if sideways > 0.0:
        metrics.slid_sideways += step * sideways / len(wheels.states)

    first = wheels.states[0]
    falling_rate = math.sqrt(first.weight_share / (first.mass_share * first.radius)) / _LONGEST_STEP
    needed_rate = max(turn_rate / (_LONGEST_RIGID_TURN if wheels.model == RIGID else _LONGEST_TURN), falling_rate)
    if step * needed_rate > 1.0:
        shortest = metrics.longest_good_step if metrics.time_step_too_long else math.inf
        metrics.longest_good_step, metrics.too_long_step = (
            min(shortest, 1.0 / needed_rate),
            max(metrics.too_long_step, step),
        )
        metrics.time_step_too_long += step
    settings = collisions.settings[0]
    if settings.contact_count == MAX_CONTACTS or settings.nearby_count == MAX_NEARBY:
        metrics.time_crowded += step


def validity_notes(metrics: Record, wheels: Wheels) -> list[str]:
    """One sentence for each way in which the run has left the models' range so far."""
    brief, notes = min(_BRIEF, _BRIEF_SHARE * metrics["time"]), []
    if wheels.model in (SOFT, BEKKER, POINT):
        if metrics["time_deep"] > brief:
            notes.append(_sinkage_note(metrics["deepest"], wheels.model == SOFT))
        if metrics["time_fast"] > brief:
            notes.append(_speed_note(metrics["fastest"]))
    if wheels.model in (SOFT, BEKKER) and metrics["slid_sideways"] > 1.0:
        notes.append(_slip_angle_note())
    if wheels.model == SOFT:
        notes += cohesion_notes(wheels.soils["cohesion"].max())
    flattening = wheels.states["compliance"] * wheels.states["weight_share"] / wheels.states["radius"]
    notes += flexing_notes(wheels.model in (SOFT, BEKKER), flattening.max())
    if metrics["time_step_too_long"] > brief:
        notes.append(step_note(metrics["too_long_step"], _rounded_down(metrics["longest_good_step"])))
    if metrics["time_crowded"]:
        notes.append(
            f"For {metrics['time_crowded']:.3g} s the rover had {MAX_CONTACTS} rigid contacts or {MAX_NEARBY} "
            "obstacles nearby, which are the limits, and any further ones were left out"
        )
    return notes


def step_note(step: float, longest_good_step: float) -> str:
    return (
        f"physics.step is too long for this case: at {step:g} s the result may depend on it; "
        f"run again with physics.step = {longest_good_step:g} or less"
    )


def flexing_notes(bears_flexing: bool, flattening: float) -> list[str]:
    """`flattening` is that of the softest wheel under its share of the weight, in radii."""
    if flattening and not bears_flexing:
        return ["The wheels' stiffness is not used: only the soft and bekker contacts have flexible wheels"]
    if flattening > _FLATTEST:
        return [
            f"A wheel flattens by {flattening:.2g} radii under its load; past {_FLATTEST:g} it is outside the range "
            "of the flexible wheel's model. Check that its stiffness is in N/m"
        ]
    return []


def _sinkage_note(radii: float, digs: bool) -> str:
    if radii > 1.0 and digs:
        return (
            f"A wheel sank past its axle (sinkage of {radii:.2f} radii), outside the range of the soil model's "
            "measurements: how fast it digs, and whether it gets out, are only rough"
        )
    if radii > 1.0:
        return (
            f"A wheel sank past its axle (sinkage of {radii:.2f} radii), outside the soil model's range: the slip and "
            "the forces of this run mean nothing"
        )
    return (
        f"A wheel's sinkage reached {radii:.2f} radii; past {DEEPEST_SINKAGE:g} it is outside the soil model's range, "
        "and the forces are an extrapolation"
    )


def _speed_note(speed: float) -> str:
    return (
        f"A wheel moved at {speed:.2f} m/s; above {FASTEST:g} m/s it is outside the soil model's range, because the "
        "soil's inertia is left out"
    )


def _slip_angle_note() -> str:
    return (
        f"Wheels slid sideways at slip angles over {WIDEST_SLIP_ANGLE_DEG} degrees, outside the soil model's range: "
        "the side force, and so a skid turn's rate or a sideways slide, is only rough"
    )


def cohesion_notes(cohesion: float) -> list[str]:
    if cohesion <= _MOST_COHESION:
        return []
    return [
        f"A soil's cohesion is {cohesion:g} Pa, outside the range of the dry sands that the soft contact was fitted "
        f"to (up to {_MOST_COHESION:g} Pa): traction on it is untested"
    ]


def _rounded_down(value: float) -> float:
    """To one significant figure."""
    unit = 10.0 ** math.floor(math.log10(value))
    return math.floor(value / unit) * unit
