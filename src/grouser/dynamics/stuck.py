"""Decides when a wheeled rover is stuck, why it is, and when it has driven clear."""

import math
from collections.abc import Callable

from grouser.dynamics.collisions import GROUND, PLUG_IN, ROCK, Collisions
from grouser.dynamics.drivetrain import POSITION_MODE, SPEED_MODE, TORQUE_MODE
from grouser.dynamics.native import Multibody
from grouser.support.arrays import Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import cross, dot, length, scale, subtract, vector

STUCK_SECONDS = 30  # the default patience, and the longest window over which progress is summed
STUCK_SHARE = 0.05  # of the commanded progress
_HOLDING_SHARE = 0.02  # of the rover's weight: an obstacle that resists with more than this holds it. Assumed.
_STALLED_SHARE = 0.5  # of the commanded speed: wheels that turn more slowly than this have stalled. Assumed.
SLIP, STALL, OBSTACLE = range(3)

#: Fields of the metrics. Speeds and forces are summed over wheels and steps.
STUCK_FIELDS = {
    # Commanded and true progress in the last seconds, each in its own bin.
    "second": "i8",
    "commanded": ("f8", STUCK_SECONDS),
    "progress": ("f8", STUCK_SECONDS),
    "patience": "i8",  # seconds without progress, after which the rover is stuck
    "failed_windows": "i8",  # how many seconds in a row have ended a window without progress
    # In the present second: the rims' speed, the obstacles' resistance, and the ground's force on the rover's body.
    "turned": "f8",
    "resisted": "f8",
    "grounded": "f8",
    "obstacle": "i8",  # the last one that resisted, as a contact's `other`
    # As things were when the rover became stuck.
    "stuck_at": ("f8", 2),
    "stuck_cause": "i8",
    "stuck_obstacle": "i8",
    "stuck_on_belly": "?",
}


@kernel(forceinline=True)
def asked_speed(wheel: Record, drives: Records, body: Multibody) -> float:
    """The rim speed that a wheel's command stands for.

    Outside speed mode, it is the speed that the rim turns at, or full speed if the motor stands still at its torque
    limit. A lower torque that moves nothing may be meant to hold or to push, and asks for no progress.
    """
    if wheel.drive < 0:
        return 0.0
    drive = drives[wheel.drive]
    if drive.mode == SPEED_MODE:
        return wheel.radius * drive.setpoint
    speed = body.qvel[drive.dof]
    pushing = (drive.mode == TORQUE_MODE and drive.setpoint != 0.0) or drive.mode == POSITION_MODE
    if pushing and abs(speed) > 0.01 * drive.max_speed:
        return wheel.radius * speed
    return wheel.radius * math.copysign(drive.max_speed, drive.torque) if abs(drive.torque) >= drive.max_torque else 0.0


@kernel(forceinline=True)
def count_progress(metrics: Record, body: Multibody, wheel: Record, drives: Records, asked: float) -> None:
    """Add one wheel's step. `asked` is its `asked_speed`."""
    if asked != 0.0:
        second, sign = metrics.second % STUCK_SECONDS, math.copysign(1.0, asked)
        metrics.commanded[second] += abs(asked)
        metrics.progress[second] += sign * wheel.speed
        metrics.turned += sign * wheel.radius * body.qvel[drives[wheel.drive].dof]


@kernel
def count_resistance(
    metrics: Record,
    body: Multibody,
    wheels: Records,
    drives: Records,
    collisions: Collisions,
    contact: Record,
    step: float,
) -> None:
    """Add the impulse with which one rigid contact holds the rover back.

    On a wheel that is the part against the way that it is told to roll. On any other part it is all of it.
    """
    index, force = collisions.parts[contact.part].wheel, vector(contact.force)
    if contact.other == GROUND:
        metrics.grounded += step * length(force) * (index < 0)
        return
    resistance = length(force)
    if index >= 0:
        wheel = wheels[index]
        frame, asked = body.geom_xmat[wheel.geom], asked_speed(wheel, drives, body)
        w, x, y, z = body.qpos[3], body.qpos[4], body.qpos[5], body.qpos[6]
        up = (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))
        backward = scale(-math.copysign(1.0, asked), cross((frame[2], frame[5], frame[8]), up))
        resistance = dot(force, backward)
    if resistance > 0.0:
        metrics.resisted += step * resistance
        metrics.obstacle = contact.other


@kernel
def end_second(metrics: Record, body: Multibody, wheels: Records, stuck: bool) -> bool:
    """Close the present second's bin. `stuck` is whether the rover was so, and the result is whether it is now.

    A stuck rover is clear once it makes progress again, a wheel's radius or more from where it stuck.
    """
    second, window = metrics.second % STUCK_SECONDS, min(metrics.patience, STUCK_SECONDS)
    weight = radius = 0.0
    for wheel in wheels:
        weight, radius = weight + wheel.weight_share, max(radius, wheel.radius)
    if stuck:
        away = length(subtract((body.qpos[0], body.qpos[1], 0.0), (metrics.stuck_at[0], metrics.stuck_at[1], 0.0)))
        if away > radius and metrics.progress[second] > STUCK_SHARE * metrics.commanded[second]:
            stuck, metrics.failed_windows = False, 0
            metrics.commanded[:] = 0.0
    else:
        metrics.failed_windows = metrics.failed_windows + 1 if _has_failed(metrics, window) else 0
        stuck = metrics.failed_windows > metrics.patience - window
        if stuck:
            stalled = metrics.turned < _STALLED_SHARE * metrics.commanded[second]
            metrics.stuck_cause = OBSTACLE if metrics.resisted > _HOLDING_SHARE * weight else STALL if stalled else SLIP
            metrics.stuck_obstacle, metrics.stuck_on_belly = (
                metrics.obstacle,
                metrics.grounded > _HOLDING_SHARE * weight,
            )
            metrics.stuck_at[0], metrics.stuck_at[1] = body.qpos[0], body.qpos[1]
    metrics.second += 1
    metrics.commanded[metrics.second % STUCK_SECONDS] = metrics.progress[metrics.second % STUCK_SECONDS] = 0.0
    metrics.turned = metrics.resisted = metrics.grounded = 0.0
    return stuck


@kernel
def _has_failed(metrics: Record, window: int) -> bool:
    """Whether the rover was told to move in each of the last `window` seconds, and made too little progress."""
    commanded = progress = 0.0
    for age in range(window):
        second = (metrics.second - age) % STUCK_SECONDS
        if metrics.commanded[second] == 0.0:
            return False
        commanded += metrics.commanded[second]
        progress += metrics.progress[second]
    return progress < STUCK_SHARE * commanded


def stuck_reason(metrics: Record, name_of: Callable[[int], str]) -> str:
    """Why the rover became stuck. `name_of` names the `other` of a contact."""
    cause = "the wheels slip" if metrics["stuck_cause"] == SLIP else "the wheel motors have stalled"
    if metrics["stuck_cause"] == OBSTACLE:
        other = int(metrics["stuck_obstacle"])
        name = {ROCK: "a rock", PLUG_IN: "a plug-in's contact"}.get(other) or name_of(other)
        cause = f"an obstacle ({name}) holds the rover"
    belly = ", and its body rests on the ground" if metrics["stuck_on_belly"] else ""
    return f"{cause}: it made under {STUCK_SHARE:.0%} of the commanded progress for {metrics['patience']} s{belly}"
