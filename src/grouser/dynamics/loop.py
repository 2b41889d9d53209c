"""The stages of a wheeled rover's step. They call MuJoCo's own, and add wheels, motors and contacts between."""

import math
from typing import NamedTuple

from grouser.dynamics.collisions import GROUND, Collisions, add_contact, collect_forces, find_contacts, submit_contacts
from grouser.dynamics.direct_solver import DirectSolver, can_solve_directly, solve_directly
from grouser.dynamics.drivetrain import apply_drives, finish_drives, revise_regimes
from grouser.dynamics.earthmoving.contact import sense_tools
from grouser.dynamics.earthmoving.model import Tools
from grouser.dynamics.grips import Grips
from grouser.dynamics.implicit import apply_wrench, chain_twist, point_velocity
from grouser.dynamics.loads import record_loads
from grouser.dynamics.logs import Logs, record_state, write_row
from grouser.dynamics.metrics import DIVERGED, count_step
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
from grouser.dynamics.patches import rim_in_world
from grouser.dynamics.slumping import slump
from grouser.dynamics.wheels import PATCHES, RIGID, SOFT, Wheels, compute_wheel_contact
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.undo_log import CAPACITY
from grouser.support.vectors import combine, dot, scale, store, subtract, vector
from grouser.world.terrain.obstacles import Obstacles
from grouser.world.terrain.rut_window import RuttedSurface, begin_step

CONTROL = record_type(
    step="f8",
    iterations="i8",
    ruts="?",
    settling="?",  # before the run: no time passes, and no ruts are made
    pinned="?",  # the chassis may not slide or turn
    window_center=("f8", 2),
    window_slack="f8",
    constrained="?",  # MuJoCo holds the constraints of the last step
    left_window="?",  # the rut window has to follow the rover
)

MOST_SOLVES = 8
FASTEST = 1e4  # m/s or rad/s: anything faster has diverged
_PINNED = 1e6  # times the inertia, in the directions that are held while settling
_RIGID_SKIN = 0.01  # radii above the ground at which a rigid wheel's contact begins; `collisions` says why


class StepData(NamedTuple):
    """All that the loop reads and writes."""

    control: Records  # one CONTROL
    body: Multibody
    terrain: RuttedSurface
    wheels: Wheels
    tools: Tools
    drives: Records
    collisions: Collisions
    direct_solver: DirectSolver
    metrics: Records  # one METRICS
    logs: Logs
    scratch: Floats
    solids: Records  # OBSTACLE: its parts, as other entities collide with them
    shapes: Floats
    grips: Grips


@kernel
def advance(step_data: StepData, obstacles: Obstacles, steps: int, sense: bool, move: bool) -> None:
    """Take up to `steps` steps of a rover that has nothing else to move. Returns early when `record_step` says so.

    A step is `sense`, then `move`; a plug-in runs in Python between the two.
    """
    for _ in range(steps):
        if sense:
            sense_ground(step_data)
        if not move:
            return
        find_contacts(step_data.body, step_data.collisions, step_data.terrain, obstacles)
        finite = apply_forces(step_data)
        if finite:
            solve_alone(step_data)
        if not (finite and integrate(step_data)):
            step_data.metrics[0].outcome = DIVERGED
            return
        if record_step(step_data):
            return


@kernel(forceinline=True)
def record_step(step_data: StepData) -> bool:
    """Count and log the step that has been taken. Returns whether Python is needed: because the outcome has changed,
    a buffer is full, or the rut window has to follow the rover.
    """
    control, metrics, body, logs = step_data.control[0], step_data.metrics[0], step_data.body, step_data.logs
    cursor, outcome = logs.cursor[0], metrics.outcome
    if not control.settling:
        count_step(metrics, body, step_data.wheels, step_data.drives, step_data.collisions, control.step)
        record_state(logs, body, step_data.drives, metrics.steps)
        if len(logs.loads):
            loads = logs.loads[metrics.steps % len(logs.loads)]
            record_loads(loads, logs.part_links, body.center, step_data.wheels, step_data.tools, step_data.collisions)
        due = int((metrics.time + 0.5 * control.step) * cursor.rate)
        if due >= cursor.rows_taken:
            cursor.rows_taken = due + 1
            write_row(logs, body, step_data.wheels.states, step_data.drives, metrics)
    away = max(abs(body.qpos[0] - control.window_center[0]), abs(body.qpos[1] - control.window_center[1]))
    control.left_window = away > control.window_slack
    full = cursor.rows_waiting == len(logs.rows) or step_data.terrain.window.log.cursor[0].count > CAPACITY // 2
    return bool(metrics.outcome != outcome or full or control.left_window)


@kernel(forceinline=True)
def sense_ground(step_data: StepData) -> None:
    """Place the links, and find what the ground does to each wheel and to each part that is in the soil."""
    body, wheels, control = step_data.body, step_data.wheels, step_data.control[0]
    metrics = step_data.metrics[0]
    begin_step(step_data.terrain.window, metrics.time + control.step)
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
        compute_wheel_contact(wheels, index, step_data.terrain, rim, velocity, twist.angular, control.step, ruts)
        if wheels.model == RIGID:
            wheel.sinkage = max(wheel.sinkage - skin, 0.0)
    if control.ruts and not control.settling and wheels.model == SOFT:
        sense_tools(body, step_data.tools, step_data.collisions, step_data.terrain, wheels.soils, control.step)
    if step_data.terrain.window.activity[0].unsettled_count:
        slump(step_data.terrain, wheels.soils)


@kernel(forceinline=True)
def apply_forces(step_data: StepData) -> bool:
    """Add the soil's forces and the motors' to the equations of motion. Returns False if they are not finite."""
    body, control = step_data.body, step_data.control[0]
    mj_makeM(body.model, body.data)
    for dof in range(len(body.qvel)):
        body.qfrc_applied[dof] = 0.0
    _apply_wrenches(body, step_data.wheels, step_data.collisions, control.step, step_data.scratch)
    _apply_tool_wrenches(body, step_data.tools, control.step, step_data.scratch)
    apply_drives(body, step_data.drives, control.step)
    if control.pinned:
        _pin(body)
    # MuJoCo ends the process if it is handed a matrix that it cannot factor.
    return math.isfinite(body.qfrc_applied.sum() + body.M.sum())


@kernel(forceinline=True)
def solve_alone(step_data: StepData) -> None:
    """Find the accelerations, and again whenever they put a motor on another of its limits."""
    body, control, collisions = step_data.body, step_data.control[0], step_data.collisions
    direct = collisions.settings[0].contact_count == 0 and can_solve_directly(body, step_data.direct_solver)
    if control.constrained or not direct:
        mj_collision(body.model, body.data)  # finds nothing, and empties the lists of contacts and constraints
    if not direct:
        submit_contacts(body, collisions, 0)
        mj_makeConstraint(body.model, body.data)
    control.constrained = not direct
    mj_fwdVelocity(body.model, body.data)
    for _ in range(MOST_SOLVES):
        mj_factorM(body.model, body.data)
        mj_fwdAcceleration(body.model, body.data)
        if direct:
            solve_directly(body, step_data.direct_solver, control.step)
        else:
            mj_fwdConstraint(body.model, body.data)
        if not revise_regimes(body, step_data.drives, control.step):
            break
    if not direct:
        collect_forces(body, collisions, 0)


@kernel(forceinline=True)
def integrate(step_data: StepData) -> bool:
    """Take the step that has been solved. Returns False, with the state as it was, if it diverges."""
    body, step = step_data.body, step_data.control[0].step
    for dof in range(len(body.qvel)):
        if not abs(body.qvel[dof] + step * body.qacc[dof]) < FASTEST:
            return False
    step_data.metrics[0].power = finish_drives(body, step_data.drives, step)
    _sum_wheel_loads(body, step_data.wheels, step_data.collisions, step)
    mj_Euler(body.model, body.data)
    return True


@kernel
def _apply_wrenches(body: Multibody, wheels: Wheels, collisions: Collisions, step: float, jacobian: Floats) -> None:
    for index in range(len(wheels.states)):
        wheel = wheels.states[index]
        for slot in range(PATCHES):
            wrench = wheels.wrenches[index, slot]
            if wrench.depth <= 0.0:
                continue
            if wheels.model == RIGID:
                _add_rigid_contacts(collisions, index, wheel, wrench)
                continue
            apply_wrench(body, wheel.chain, wheel.chain_length, wrench, step, jacobian)


@kernel
def _apply_tool_wrenches(body: Multibody, tools: Tools, step: float, jacobian: Floats) -> None:
    for index in range(len(tools.states)):
        tool = tools.states[index]
        if tool.touching or tool.load > 0.0:
            for wrench in tools.wrenches[index]:
                if wrench.depth > 0.0:
                    apply_wrench(body, tool.chain, tool.chain_length, wrench, step, jacobian)


@kernel
def _add_rigid_contacts(collisions: Collisions, index: int, wheel: Record, wrench: Record) -> None:
    """Hand a patch to MuJoCo's solver. It is a line, so it needs a contact on either side of its point."""
    friction, skin = collisions.settings[0].ground_friction, _RIGID_SKIN * wheel.radius
    middle = combine(1.0, vector(wrench.point), skin, vector(wrench.normal))
    for side in (-1.0, 1.0):
        point = combine(1.0, middle, 0.05 * side * wheel.width, vector(wrench.axle))
        add_contact(collisions, index, GROUND, point, vector(wrench.normal), wrench.depth - skin, friction)


@kernel
def _sum_wheel_loads(body: Multibody, wheels: Wheels, collisions: Collisions, step: float) -> None:
    """Correct each wrench's force by its implicit part, now that the step is solved, and sum the wheels' loads."""
    for index in range(len(wheels.states)):
        wheel = wheels.states[index]
        wheel.load = 0.0
        acceleration = chain_twist(body, wheel.chain, wheel.chain_length, body.qacc)
        for slot in range(PATCHES):
            wrench = wheels.wrenches[index, slot]
            if wrench.depth > 0.0 and wheels.model != RIGID:
                normal, along = vector(wrench.normal), vector(wrench.along)
                change = scale(step, point_velocity(body, acceleration, vector(wrench.point)))
                travel = step * dot(point_velocity(body, acceleration, vector(wrench.hub)), along)
                lost = combine(
                    wrench.damping[1], change, (wrench.damping[0] - wrench.damping[1]) * dot(change, normal), normal
                )
                force = subtract(vector(wrench.force), combine(1.0, lost, wrench.damping[2] * travel, along))
                store(wrench.force, force)
                wheel.load += max(dot(force, normal), 0.0)
    for index in range(collisions.settings[0].contact_count):
        contact = collisions.contacts[index]
        if contact.part < len(wheels.states):  # the wheels are the first parts
            wheels.states[contact.part].load += dot(vector(contact.force), vector(contact.normal))


@kernel
def _pin(body: Multibody) -> None:
    """Hold the chassis's x, y and heading by making them very heavy. Its rotation's dofs are in its own frame."""
    heavy = _PINNED * body.M[0]
    body.M[body.M_rowadr[0]] += heavy
    body.M[body.M_rowadr[1] + 1] += heavy
    for row in range(3, 6):
        for column in range(3, row + 1):
            body.M[body.M_rowadr[row] + column] += heavy * body.cdof[row, 2] * body.cdof[column, 2]
