"""The step loop. It calls MuJoCo's stages one by one, adding wheels, motors and contacts between them."""

import math
from typing import NamedTuple

from grouser.dynamics.collisions import GROUND, Collisions, add_touch, collect_forces, find_touches, submit_touches
from grouser.dynamics.drivetrain import apply_drives, finish_drives, revise_regimes
from grouser.dynamics.footing import Terrain, rim_in_world
from grouser.dynamics.implicit import apply_foot, chain_twist, point_velocity
from grouser.dynamics.logbook import Logbook, remember, write_row
from grouser.dynamics.native import (
    Multibody,
    mj_collision,
    mj_comPos,
    mj_Euler,
    mj_factorM,
    mj_fwdAcceleration,
    mj_fwdConstraint,
    mj_fwdVelocity,
    mj_kinematics,
    mj_makeConstraint,
    mj_makeM,
)
from grouser.dynamics.shortcut import Shortcut, shortcut_applies, solve_directly
from grouser.dynamics.tally import DIVERGED, count_step
from grouser.dynamics.wheels import PATCHES, RIGID, Wheels, meet_ground
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import combine, dot, scale, store, subtract, vector
from grouser.world.terrain.obstacles import Obstacles

CONTROL = record_type(
    step="f8",
    iterations="i8",
    ruts="?",
    settling="?",  # before the run: no time passes, and no ruts are made
    pinned="?",  # the chassis may not slide or turn
    window_center=("f8", 2),
    window_slack="f8",
    constrained="?",  # MuJoCo holds the constraints of the last step
    strayed="?",  # the rut window has to follow the rover
)

_MOST_SOLVES = 8
_FASTEST = 1e4  # m/s or rad/s: anything faster has diverged
_PINNED = 1e6  # times the inertia, in the directions that are held while settling
_RIGID_SKIN = 0.01  # radii above the ground at which a rigid wheel's touch begins; `collisions` says why


class Machine(NamedTuple):
    """All that the loop reads and writes."""

    control: Records  # one CONTROL
    body: Multibody
    terrain: Terrain
    obstacles: Obstacles
    wheels: Wheels
    drives: Records
    collisions: Collisions
    shortcut: Shortcut
    tally: Records  # one TALLY
    logbook: Logbook
    scratch: Floats


@kernel
def advance(machine: Machine, steps: int, sense: bool, move: bool) -> None:
    """Take up to `steps` steps. Returns early when the outcome changes, the telemetry buffer is full, or the rut
    window has to follow the rover. A step is `sense`, then `move`; a plug-in runs in Python between the two.
    """
    control, tally, body, logbook = machine.control[0], machine.tally[0], machine.body, machine.logbook
    cursor, outcome = logbook.cursor[0], tally.outcome
    for _ in range(steps):
        if sense:
            _sense(machine)
        if not move:
            return
        if not _move(machine):
            tally.outcome = DIVERGED
            return
        if not control.settling:
            count_step(tally, body, machine.wheels, machine.drives, machine.collisions, control.step)
            remember(logbook, body, machine.drives, tally.steps)
            due = int((tally.time + 0.5 * control.step) * cursor.rate)
            if due >= cursor.rows_taken:
                cursor.rows_taken = due + 1
                write_row(logbook, body, machine.wheels.states, machine.drives, tally)
        away = max(abs(body.qpos[0] - control.window_center[0]), abs(body.qpos[1] - control.window_center[1]))
        control.strayed = away > control.window_slack
        if tally.outcome != outcome or cursor.rows_waiting == len(logbook.rows) or control.strayed:
            return


@kernel(forceinline=True)
def _sense(machine: Machine) -> None:
    """Place the links, and find what the ground does to each wheel."""
    body, wheels, control = machine.body, machine.wheels, machine.control[0]
    mj_kinematics(body.model, body.data)
    mj_comPos(body.model, body.data)
    for index in range(len(wheels.states)):
        wheel = wheels.states[index]
        hub, frame = vector(body.geom_xpos[wheel.geom]), body.geom_xmat[wheel.geom]
        skin = _RIGID_SKIN * wheel.radius
        radius = wheel.radius + wheel.grouser_height + skin if wheels.model == RIGID else wheel.radius
        rim = rim_in_world(hub, (frame[2], frame[5], frame[8]), radius, wheel.width)
        twist = chain_twist(body, wheel.chain, wheel.chain_length, body.qvel)
        velocity = point_velocity(body, twist, hub)
        ruts = control.ruts and not control.settling
        meet_ground(wheels, index, machine.terrain, rim, velocity, twist.angular, control.step, ruts)
        if wheels.model == RIGID:
            wheel.sinkage = max(wheel.sinkage - skin, 0.0)


@kernel(forceinline=True)
def _move(machine: Machine) -> bool:
    """Solve and integrate one step. Returns False, with the state as it was, if it diverges."""
    body, collisions, control = machine.body, machine.collisions, machine.control[0]
    mj_makeM(body.model, body.data)
    for dof in range(len(body.qvel)):
        body.qfrc_applied[dof] = 0.0
    find_touches(body, collisions, machine.terrain.surface, machine.obstacles)
    _apply_feet(body, machine.wheels, collisions, control.step, machine.scratch)
    apply_drives(body, machine.drives, control.step)
    if control.pinned:
        _pin(body)
    # MuJoCo ends the process if it is handed a matrix that it cannot factor.
    if not math.isfinite(body.qfrc_applied.sum() + body.M.sum()):
        return False

    _solve(machine)
    for dof in range(len(body.qvel)):
        if not abs(body.qvel[dof] + control.step * body.qacc[dof]) < _FASTEST:
            return False

    machine.tally[0].power = finish_drives(body, machine.drives, control.step)
    collect_forces(body, collisions)
    _weigh_wheels(body, machine.wheels, collisions, control.step)
    mj_Euler(body.model, body.data)
    return True


@kernel(forceinline=True)
def _solve(machine: Machine) -> None:
    """Find the accelerations, and again whenever they put a motor on another of its limits."""
    body, control = machine.body, machine.control[0]
    direct = machine.collisions.settings[0].touch_count == 0 and shortcut_applies(body, machine.shortcut)
    if control.constrained or not direct:
        mj_collision(body.model, body.data)  # finds nothing, and empties the lists of contacts and constraints
    if not direct:
        submit_touches(body, machine.collisions)
        mj_makeConstraint(body.model, body.data)
    control.constrained = not direct
    mj_fwdVelocity(body.model, body.data)
    for _ in range(_MOST_SOLVES):
        mj_factorM(body.model, body.data)
        mj_fwdAcceleration(body.model, body.data)
        if direct:
            solve_directly(body, machine.shortcut, control.step)
        else:
            mj_fwdConstraint(body.model, body.data)
        if not revise_regimes(body, machine.drives, control.step):
            break


@kernel
def _apply_feet(body: Multibody, wheels: Wheels, collisions: Collisions, step: float, jacobian: Floats) -> None:
    for index in range(len(wheels.states)):
        wheel = wheels.states[index]
        for slot in range(PATCHES):
            foot = wheels.feet[index, slot]
            if foot.depth <= 0.0:
                continue
            if wheels.model == RIGID:
                _touch_rigidly(collisions, index, wheel, foot)
                continue
            apply_foot(body, wheel.chain, wheel.chain_length, foot, step, jacobian)


@kernel
def _touch_rigidly(collisions: Collisions, index: int, wheel: Record, foot: Record) -> None:
    """Hand a foot to MuJoCo's solver. It stands on a line, so it needs a contact on either side of its point."""
    friction, skin = collisions.settings[0].ground_friction, _RIGID_SKIN * wheel.radius
    middle = combine(1.0, vector(foot.point), skin, vector(foot.normal))
    for side in (-1.0, 1.0):
        point = combine(1.0, middle, 0.05 * side * wheel.width, vector(foot.axle))
        add_touch(collisions, index, GROUND, point, vector(foot.normal), foot.depth - skin, friction)


@kernel
def _weigh_wheels(body: Multibody, wheels: Wheels, collisions: Collisions, step: float) -> None:
    """Correct each foot's force by its implicit part, now that the step is solved, and sum the wheels' loads."""
    for index in range(len(wheels.states)):
        wheel = wheels.states[index]
        wheel.load = 0.0
        acceleration = chain_twist(body, wheel.chain, wheel.chain_length, body.qacc)
        for slot in range(PATCHES):
            foot = wheels.feet[index, slot]
            if foot.depth > 0.0 and wheels.model != RIGID:
                normal, along = vector(foot.normal), vector(foot.along)
                change = scale(step, point_velocity(body, acceleration, vector(foot.point)))
                travel = step * dot(point_velocity(body, acceleration, vector(foot.hub)), along)
                lost = combine(
                    foot.damping[1], change, (foot.damping[0] - foot.damping[1]) * dot(change, normal), normal
                )
                force = subtract(vector(foot.force), combine(1.0, lost, foot.damping[2] * travel, along))
                store(foot.force, force)
                wheel.load += max(dot(force, normal), 0.0)
    for index in range(collisions.settings[0].touch_count):
        touch = collisions.touches[index]
        if touch.part < len(wheels.states):  # the wheels are the first parts
            wheels.states[touch.part].load += dot(vector(touch.force), vector(touch.normal))


@kernel
def _pin(body: Multibody) -> None:
    """Hold the chassis's x, y and heading by making them very heavy. Its rotation's dofs are in its own frame."""
    heavy = _PINNED * body.M[0]
    body.M[body.M_rowadr[0]] += heavy
    body.M[body.M_rowadr[1] + 1] += heavy
    for row in range(3, 6):
        for column in range(3, row + 1):
            body.M[body.M_rowadr[row] + column] += heavy * body.cdof[row, 2] * body.cdof[column, 2]
