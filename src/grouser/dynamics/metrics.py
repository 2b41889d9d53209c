"""A run's running totals, and the outcomes that follow from the motion alone."""

import math

from grouser.dynamics.collisions import FIRST_ROVER, OWN_BODY, Collisions, is_active
from grouser.dynamics.native import Multibody
from grouser.dynamics.stuck import STUCK_FIELDS, asked_speed, count_progress, count_resistance, end_second
from grouser.dynamics.validity import VALIDITY_FIELDS, watch_validity
from grouser.dynamics.wheels import STILL_SPEED, Wheels
from grouser.support.arrays import Record, Records, record_type
from grouser.support.jit import kernel

RUNNING, STUCK, TIPPED, OUT_OF_BOUNDS, DIVERGED = range(5)
OUTCOMES = (None, "stuck", "tipped", "out_of_bounds", "diverged")

_TIPPED_COS = math.cos(math.radians(70))
COLLISION_GAP = 1.0  # s: contacts closer in time than this are one collision

_SLIDING = 0.02  # m/s; a braked wheel that moves more slowly is only rocking, and does not count toward the mean slip
METRICS = record_type(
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
    **STUCK_FIELDS,
    **VALIDITY_FIELDS,
)


@kernel
def count_step(
    metrics: Record, body: Multibody, wheels: Wheels, drives: Records, collisions: Collisions, step: float
) -> None:
    """Add the step that has just been taken."""
    metrics.steps += 1
    time = metrics.time = metrics.epoch_time + (metrics.steps - metrics.epoch_steps) * step
    metrics.distance += step * math.sqrt(body.qvel[0] ** 2 + body.qvel[1] ** 2 + body.qvel[2] ** 2)
    metrics.energy += step * metrics.power
    for index in range(collisions.settings[0].contact_count):
        contact = collisions.contacts[index]
        if contact.carried:
            continue
        if (collisions.parts[contact.part].wheel < 0 or contact.other <= FIRST_ROVER) and is_active(contact):
            _count_collision(metrics)
        if contact.other != OWN_BODY:
            count_resistance(metrics, body, wheels.states, drives, collisions, contact, step)
    if collisions.settings[0].soil_force > 0.0:
        _count_collision(metrics)
        metrics.grounded += step * collisions.settings[0].soil_force

    watch_validity(metrics, wheels, collisions, step)
    for wheel in wheels.states:
        asked = asked_speed(wheel, drives, body)
        count_progress(metrics, body, wheel, drives, asked)
        if wheel.load > 0.0:
            metrics.sinkage_sum += wheel.sinkage
            metrics.sinkage_count += 1
            if abs(asked) > 10 * STILL_SPEED or abs(wheel.speed) > _SLIDING:
                metrics.slip_sum += wheel.slip
                metrics.slip_count += 1

    outcome = metrics.outcome
    if int(time + 0.5 * step) > metrics.second:
        outcome = STUCK if end_second(metrics, body, wheels.states, metrics.outcome == STUCK) else RUNNING
    if 1.0 - 2.0 * (body.qpos[4] ** 2 + body.qpos[5] ** 2) < _TIPPED_COS:  # the chassis's z along the world's
        outcome = TIPPED
    if abs(body.qpos[0]) > metrics.half_size[0] or abs(body.qpos[1]) > metrics.half_size[1]:
        outcome = OUT_OF_BOUNDS
    if metrics.outcome in (RUNNING, STUCK):  # the others are final
        metrics.outcome = outcome


@kernel(forceinline=True)
def _count_collision(metrics: Record) -> None:
    metrics.collisions += metrics.time - metrics.last_collision > COLLISION_GAP
    metrics.last_collision = metrics.time
