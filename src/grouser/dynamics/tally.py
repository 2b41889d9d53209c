"""What is counted as a run goes: its totals, and the outcomes that the motion itself decides."""

import math

from grouser.dynamics.collisions import Collisions, is_touching
from grouser.dynamics.drivetrain import POSITION_MODE, SPEED_MODE, TORQUE_MODE
from grouser.dynamics.native import Multibody
from grouser.dynamics.wheels import STILL_SPEED
from grouser.support.arrays import Record, Records, record_type
from grouser.support.jit import kernel

RUNNING, STUCK, TIPPED, OUT_OF_BOUNDS, DIVERGED = range(5)
OUTCOMES = (None, "stuck", "tipped", "out_of_bounds", "diverged")

STUCK_SECONDS = 30
STUCK_SHARE = 0.05  # of the commanded progress
_TIPPED_COS = math.cos(math.radians(70))
_COLLISION_GAP = 1.0  # s: touches closer in time than this are one collision

TALLY = record_type(
    steps="i8",
    time="f8",
    # The time and the count when the step last changed. Counting from there keeps the clock free of rounding drift.
    epoch_time="f8",
    epoch_steps="i8",
    outcome="i8",
    half_size=("f8", 2),  # of the map
    distance="f8",
    energy="f8",
    power="f8",
    slip_sum="f8",
    slip_count="i8",
    sinkage_sum="f8",
    sinkage_count="i8",
    collisions="i8",
    last_collision="f8",
    # Commanded and true progress in the last seconds, each in its own bin.
    second="i8",
    commanded=("f8", STUCK_SECONDS),
    progress=("f8", STUCK_SECONDS),
)


@kernel
def count_step(
    tally: Record, body: Multibody, wheels: Records, drives: Records, collisions: Collisions, step: float
) -> None:
    """Add the step that has just been taken."""
    tally.steps += 1
    time = tally.time = tally.epoch_time + (tally.steps - tally.epoch_steps) * step
    tally.distance += step * math.sqrt(body.qvel[0] ** 2 + body.qvel[1] ** 2 + body.qvel[2] ** 2)
    tally.energy += step * tally.power
    for index in range(collisions.settings[0].touch_count):
        touch = collisions.touches[index]
        if collisions.parts[touch.part].wheel < 0 and is_touching(touch):
            tally.collisions += time - tally.last_collision > _COLLISION_GAP
            tally.last_collision = time

    moment = tally.second % STUCK_SECONDS
    for wheel in wheels:
        asked = 0.0
        if wheel.drive >= 0:
            asked = wheel.radius * _asked_speed(drives[wheel.drive], body)
            tally.commanded[moment] += abs(asked)
            tally.progress[moment] += wheel.speed * math.copysign(1.0, asked) * (asked != 0.0)
        if wheel.load > 0.0:
            tally.sinkage_sum += wheel.sinkage
            tally.sinkage_count += 1
            if max(abs(asked), abs(wheel.speed)) > 10 * STILL_SPEED:
                tally.slip_sum += wheel.slip
                tally.slip_count += 1

    outcome = RUNNING
    if int(time + 0.5 * step) > tally.second:
        if _stuck(tally):
            outcome = STUCK
        tally.second += 1
        tally.commanded[tally.second % STUCK_SECONDS] = tally.progress[tally.second % STUCK_SECONDS] = 0.0
    if 1.0 - 2.0 * (body.qpos[4] ** 2 + body.qpos[5] ** 2) < _TIPPED_COS:  # the chassis's z along the world's
        outcome = TIPPED
    if abs(body.qpos[0]) > tally.half_size[0] or abs(body.qpos[1]) > tally.half_size[1]:
        outcome = OUT_OF_BOUNDS
    if tally.outcome == RUNNING or (tally.outcome == STUCK and outcome != RUNNING):
        tally.outcome = outcome


@kernel(forceinline=True)
def _asked_speed(drive: Record, body: Multibody) -> float:
    """The speed that a wheel's command stands for. Outside speed mode, it is the speed that the wheel turns at."""
    if drive.mode == SPEED_MODE:
        return drive.setpoint
    speed = body.qvel[drive.dof]
    pushing = (drive.mode == TORQUE_MODE and drive.setpoint != 0.0) or drive.mode == POSITION_MODE
    return speed if pushing and abs(speed) > 0.01 * drive.max_speed else 0.0


@kernel
def _stuck(tally: Record) -> bool:
    commanded = progress = 0.0
    for moment in range(STUCK_SECONDS):
        if tally.commanded[moment] == 0.0:
            return False
        commanded += tally.commanded[moment]
        progress += tally.progress[moment]
    return progress < STUCK_SHARE * commanded
