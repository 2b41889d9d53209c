"""The Tumbleweed's compiled loop. Each step is cut into as many drift-kick-drift substeps as its contacts need."""

import math
from typing import NamedTuple

from grouser.dynamics.metrics import COLLISION_GAP, DIVERGED, OUT_OF_BOUNDS, RUNNING
from grouser.dynamics.tumbleweed.body import apply_gravity_and_drag, drift
from grouser.dynamics.tumbleweed.friction import apply_contacts, prepare_contacts
from grouser.dynamics.tumbleweed.legs import collide_core, collide_legs
from grouser.dynamics.tumbleweed.logs import record_body, record_legs, write_row
from grouser.dynamics.tumbleweed.model import POSITION_MODE, SPEED_MODE, Environment, Parts
from grouser.dynamics.tumbleweed.pointmass import move_tips
from grouser.dynamics.tumbleweed.probes import is_over_moved_soil
from grouser.support.arrays import Floats, Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, clamp, combine, length, scale, store, subtract, vector

MOTOR_EFFICIENCY = 0.5  # assumed, for a geared lead screw
ROLLING_SPEED = 0.01  # of the radius, a second: slower than this counts as standing
_MOST_SUBSTEPS = 100_000
_LONGEST_STRIDE = 0.06  # of the radius: how far it may fly or roll in a substep
_FORCE_TIME = 0.1  # s in which a leg's motor closes a gap in force
# At rest it sleeps, until a motor moves or the drag changes by this share of its weight.
_STILL_SPEED = 1e-5  # of the radius, a second
_STILL_TIME = 1.0  # s
_WAKING_SHARE = 1e-3


class Buffers(NamedTuple):
    wind: Floats  # [knot, (time, x, y)], evenly spaced, over all the steps that are to be taken
    history: Floats  # [step modulo its length]
    rows: Floats


@kernel
def advance(parts: Parts, environment: Environment, logs: Buffers, steps: int, horizon: int) -> None:
    """Take `steps` steps, or fewer if the outcome changes or the rows are full.

    Nobody looks before `horizon` steps have been taken, so the legs' history is kept only near that end.
    """
    figures, body, history = parts.figures[0], parts.body[0], logs.history
    outcome, row = body.outcome, body.steps % len(history)
    for taken in range(steps):
        _set_wind(body, logs.wind, (body.steps + 0.5) * figures.step)
        if body.motors_on:
            _run_motors(figures, body, parts.legs)
        if not _sleeps(figures, body):
            if len(environment.soil.layers) and figures.planar and is_over_moved_soil(parts, environment):
                figures.planar = False
            _take_step(parts, environment)
        _count_step(figures, body)
        row = row + 1 if row + 1 < len(history) else 0
        record_body(body, len(parts.legs), history[row])
        if horizon - taken <= len(history) or body.outcome != outcome:
            record_legs(figures, parts.legs, history[row])
        due = int(body.steps * figures.step * figures.telemetry_rate + 1e-6)
        if due > body.rows_taken and body.outcome != DIVERGED:
            body.rows_taken = due
            write_row(parts, logs.rows)
        if body.outcome != outcome or body.rows_waiting == len(logs.rows):
            return


@kernel(forceinline=True)
def _take_step(parts: Parts, environment: Environment) -> None:
    figures, body = parts.figures[0], parts.body[0]
    before, fastest = (
        vector(body.position),
        max(length(vector(body.velocity)), figures.radius * length(vector(body.spin))),
    )
    needed = figures.step * max(
        body.substep_rate, figures.least_substep_rate, fastest / (_LONGEST_STRIDE * figures.radius)
    )
    count = int(needed) + 1 if needed < _MOST_SUBSTEPS else _MOST_SUBSTEPS
    substep = figures.step / count
    for _ in range(count):
        body.substeps += 1
        drift(body, 0.5 * substep)
        _kick(parts, environment, substep)
        if body.settling:
            body.velocity[0] = body.velocity[1] = 0.0
        drift(body, 0.5 * substep)
    if not fastest + length(vector(body.velocity)) + length(vector(body.spin)) < 1e5:
        _diverge(body, before)
    still = fastest < _STILL_SPEED * figures.radius and body.contacts > 0 and not body.settling
    body.still_time = body.still_time + figures.step if still else 0.0


@kernel(forceinline=True)
def _kick(parts: Parts, environment: Environment, substep: float) -> None:
    """The dampers are shown the velocity of mid-substep, as the last acceleration foretells it."""
    figures, body = parts.figures[0], parts.body[0]
    for contact in parts.contacts[: body.contacts]:
        if contact.probe < len(parts.legs):
            leg = parts.legs[contact.probe]
            leg.compression = leg.compression_rate = leg.thrust = 0.0
    body.contacts, body.substep_rate = 0, 0.0
    if figures.tip_mass > 0.0:
        move_tips(parts, environment, substep)
    velocity, spin = vector(body.velocity), vector(body.spin)
    store(body.velocity, combine(1.0, velocity, 0.5 * substep, vector(body.acceleration)))
    store(body.spin, combine(1.0, spin, 0.5 * substep, vector(body.angular_acceleration)))
    if figures.tip_mass == 0.0:
        collide_legs(parts, environment, substep)
    of_legs = body.contacts
    collide_core(parts, environment, substep)
    if body.contacts > of_legs:
        body.collisions += body.steps * figures.step - body.last_collision > COLLISION_GAP
        body.last_collision = body.steps * figures.step
    prepare_contacts(parts)
    store(body.velocity, velocity)
    store(body.spin, spin)
    apply_gravity_and_drag(figures, body, substep)
    apply_contacts(parts, substep)
    _predict_acceleration(
        figures,
        body,
        parts.contacts,
        subtract(vector(body.velocity), velocity),
        subtract(vector(body.spin), spin),
        substep,
    )


@kernel(forceinline=True)
def _predict_acceleration(
    figures: Record, body: Record, contacts: Records, gained: Vector, spun: Vector, substep: float
) -> None:
    """Keep the acceleration, unless it is far more than the springs give: a jammed leg's blow does not last."""
    pushing = figures.mass * figures.gravity
    for contact in contacts[: body.contacts]:
        pushing += contact.thrust / contact.cos
    rate = 1.0 / substep if figures.mass * length(gained) < 3 * pushing * substep else 0.0
    store(body.acceleration, scale(rate, gained))
    store(body.angular_acceleration, scale(rate, spun))


@kernel
def _diverge(body: Record, position: Vector) -> None:
    """Leave a state that can still be written down."""
    body.outcome, body.contacts = DIVERGED, 0
    store(body.position, position)
    body.attitude[:] = body.velocity[:] = body.spin[:] = body.slip_sum = body.travel_sum = 0.0
    body.attitude[0] = 1.0


@kernel(forceinline=True)
def _set_wind(body: Record, knots: Floats, time: float) -> None:
    place = (time - knots[0, 0]) / (knots[1, 0] - knots[0, 0])
    knot = min(max(int(place), 0), len(knots) - 2)
    for axis in range(2):
        body.wind[axis] = knots[knot, 1 + axis] + (place - knot) * (knots[knot + 1, 1 + axis] - knots[knot, 1 + axis])


@kernel(forceinline=True)
def _sleeps(figures: Record, body: Record) -> bool:
    if body.still_time < _STILL_TIME:
        body.asleep = False
        return False
    drag = scale(figures.drag * body.silhouette * length(vector(body.wind)), vector(body.wind))
    if not body.asleep:
        store(body.sleeping_drag, drag)
        body.velocity[:] = body.spin[:] = 0.0
    body.asleep = length(subtract(drag, vector(body.sleeping_drag))) < _WAKING_SHARE * figures.mass * figures.gravity
    if not body.asleep:
        body.still_time = _STILL_TIME - 3 * figures.step  # if it holds the new drag, it sleeps again at once
    return bool(body.asleep)


@kernel
def _run_motors(figures: Record, body: Record, legs: Records) -> None:
    """A motor sets its leg's unloaded length. It stalls against more than its force, and holds without power."""
    body.motors_on, body.power, body.silhouette = False, 0.0, 0.0
    for leg in legs:
        if leg.mode == POSITION_MODE:
            asked = (figures.radius + leg.setpoint - leg.length) / figures.step
        elif leg.mode == SPEED_MODE:
            asked = leg.setpoint
        else:
            asked = (leg.setpoint - leg.thrust) / (figures.stiffness * _FORCE_TIME + 2 * figures.damping)
        rate = clamp(asked, -figures.motor_speed, figures.motor_speed if leg.thrust < figures.motor_force else 0.0)
        moved = clamp(leg.length + rate * figures.step, figures.shortest, figures.longest)
        leg.length_rate, leg.length = (moved - leg.length) / figures.step, moved
        leg.power = max(leg.thrust * leg.length_rate, 0.0) / MOTOR_EFFICIENCY
        body.power += leg.power
        body.silhouette += moved * moved / len(legs)
        if abs(leg.length_rate) > 1e-9:
            body.motors_on, body.still_time = True, 0.0
        elif abs(asked) > 1e-9 or leg.mode != POSITION_MODE:
            body.motors_on = True


@kernel(forceinline=True)
def _count_step(figures: Record, body: Record) -> None:
    speed = length(vector(body.velocity))
    body.steps += 1
    body.distance += figures.step * speed
    body.energy += figures.step * body.power
    body.wind_sum += math.sqrt(body.wind[0] ** 2 + body.wind[1] ** 2)
    body.top_speed = max(body.top_speed, speed)
    body.rolling_steps += speed > ROLLING_SPEED * figures.radius
    off_map = abs(body.position[0]) > figures.half_size[0] or abs(body.position[1]) > figures.half_size[1]
    if off_map and body.outcome == RUNNING:
        body.outcome = OUT_OF_BOUNDS
