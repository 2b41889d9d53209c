"""Motors, gears and servo drivers, with every quantity taken at the joint.

A driver asks for a torque: the one commanded, or a PID loop's on speed or position, with the derivative taken on the
measurement. The motor gives it up to the driver's current limit, and up to what its supply can push against the
back-EMF. Each of those three is a straight line in the joint's speed change over the step. The step is solved on the
line that each motor was last on, and again if any ends up on another. So stiff gains are stable and limits are exact.
"""

import math

from grouser.dynamics.native import Multibody
from grouser.rovers.description import Motor
from grouser.support.arrays import Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import clamp

TORQUE_MODE, SPEED_MODE, POSITION_MODE = range(3)
MODES = {"torque": TORQUE_MODE, "speed": SPEED_MODE, "position": POSITION_MODE}
_FOLLOWING, _CURRENT_LIMIT, _VOLTAGE_LIMIT = range(3)  # a limit's sign is its torque's

NO_LOAD_MARGIN = 1.25  # no-load speed over max_speed, assumed
_FRICTION_ONSET = 1e-3  # of max_speed: dry friction is viscous below this
_BANDWIDTH = 15.0  # rad/s, of the default speed loop

DRIVE = record_type(
    dof="i8",
    coordinate="i8",  # its index in qpos
    diagonal="i8",  # its index in M
    max_torque="f8",
    max_speed="f8",
    no_load_speed="f8",
    droop="f8",  # torque lost for each rad/s, at full voltage
    torque_constant="f8",  # N m/A
    resistance="f8",
    friction="f8",
    speed_gains=("f8", 3),
    position_gains=("f8", 3),
    mode="i8",
    setpoint="f8",
    integral="f8",  # as a torque
    regime="i8",
    demand="f8",  # the driver's line: torque = demand − stiffness x speed change
    stiffness="f8",
    torque="f8",
    power="f8",  # drawn from the supply, which takes nothing back
)


def drive_figures(motor: Motor, inertia: float) -> dict[str, object]:
    """The constants of a DRIVE whose joint moves `inertia`.

    The default speed loop is critically damped, and asks for full torque at an error of a quarter of max_speed or
    less. The position loop closes at 10 rad/s round the same damping.
    """
    no_load_speed = NO_LOAD_MARGIN * motor.max_speed
    droop = motor.max_torque / (no_load_speed - motor.max_speed)
    torque_constant = motor.voltage / no_load_speed
    damping = max(2 * _BANDWIDTH * inertia, 4 * motor.max_torque / motor.max_speed)
    return {
        "max_torque": motor.max_torque,
        "max_speed": motor.max_speed,
        "no_load_speed": no_load_speed,
        "droop": droop,
        "torque_constant": torque_constant,
        "resistance": torque_constant**2 / droop,
        "friction": motor.friction,
        "speed_gains": motor.speed_gains or (damping, damping * _BANDWIDTH / 2, 0.0),
        "position_gains": motor.position_gains or (10 * damping, 15 * damping, damping),
    }


def command_drive(drive: Record, mode: int, setpoint: float) -> None:
    """A change of mode starts the integrator at the present torque, so that the torque does not jump."""
    if mode != drive["mode"]:
        drive["integral"] = drive["torque"]
    drive["mode"], drive["setpoint"] = mode, setpoint


@kernel(forceinline=True)
def _approach_speed(drive: Record, error: float) -> float:
    """The position loop's P and D terms are D (P error / D − speed). That first speed is held to the speed limit."""
    return clamp(drive.position_gains[0] * error / drive.position_gains[2], -drive.max_speed, drive.max_speed)


@kernel
def apply_drives(body: Multibody, drives: Records, step: float) -> None:
    for drive in drives:
        speed = body.qvel[drive.dof]
        if drive.mode == SPEED_MODE:
            p, i, d = drive.speed_gains[0], drive.speed_gains[1], drive.speed_gains[2]
            drive.demand = (p + step * i) * (drive.setpoint - speed) + drive.integral
            drive.stiffness = p + step * i + d / step
        elif drive.mode == POSITION_MODE:
            p, d = drive.position_gains[0], drive.position_gains[2]
            error = drive.setpoint - body.qpos[drive.coordinate] - step * speed
            drive.demand = (d * (_approach_speed(drive, error) - speed) if d > 0.0 else p * error) + drive.integral
            drive.stiffness = d + step * p
        else:
            drive.demand, drive.stiffness = drive.setpoint, 0.0
        drag = drive.friction / max(abs(speed), _FRICTION_ONSET * drive.max_speed)
        torque, stiffness = _line(drive, drive.regime, speed)
        body.qfrc_applied[drive.dof] += torque - drag * speed
        body.M[drive.diagonal] += step * (stiffness + drag)


@kernel(forceinline=True)
def _line(drive: Record, regime: int, speed: float) -> tuple[float, float]:
    """The torque in a regime if the speed stays as it is, and how fast it falls if the speed grows."""
    if regime == _FOLLOWING:
        return drive.demand, drive.stiffness
    if abs(regime) == _CURRENT_LIMIT:
        return regime * drive.max_torque, 0.0
    return drive.droop * (math.copysign(drive.no_load_speed, regime) - speed), drive.droop


@kernel(forceinline=True)
def _regime_at(drive: Record, speed: float, change: float) -> tuple[int, float]:
    """The line that a motor is on after a change of speed, and its torque."""
    regime, torque = _FOLLOWING, drive.demand - drive.stiffness * change
    for sign in (1, -1):
        available = drive.droop * (sign * drive.no_load_speed - speed - change)
        if sign * torque > sign * available:
            regime, torque = sign * _VOLTAGE_LIMIT, available
    if abs(torque) > drive.max_torque:
        regime, torque = _CURRENT_LIMIT if torque > 0 else -_CURRENT_LIMIT, math.copysign(drive.max_torque, torque)
    return regime, torque


@kernel
def revise_regimes(body: Multibody, drives: Records, step: float) -> bool:
    """Move each motor to the line that the solved acceleration puts it on. Returns whether any moved."""
    revised = False
    for drive in drives:
        speed = body.qvel[drive.dof]
        regime, _ = _regime_at(drive, speed, step * body.qacc[drive.dof])
        if regime * drive.regime < 0:  # a jump from one limit to the other has the answer in between
            regime = _FOLLOWING if drive.stiffness > 0.0 or abs(drive.regime) != _CURRENT_LIMIT else drive.regime * 2
        if regime != drive.regime:
            old, new = _line(drive, drive.regime, speed), _line(drive, regime, speed)
            body.qfrc_applied[drive.dof] += new[0] - old[0]
            body.M[drive.diagonal] += step * (new[1] - old[1])
            drive.regime, revised = regime, True
    return revised


@kernel
def finish_drives(body: Multibody, drives: Records, step: float) -> float:
    """Once the step is solved: set each motor's read-outs and run its integrator. Returns the power drawn."""
    total = 0.0
    for drive in drives:
        change = step * body.qacc[drive.dof]
        speed = body.qvel[drive.dof] + change
        regime, drive.torque = _regime_at(drive, speed - change, change)
        current = drive.torque / drive.torque_constant
        drive.power = max(drive.torque * (speed - change / 2) + drive.resistance * current * current, 0.0)
        total += drive.power
        growth = 0.0
        if drive.mode == SPEED_MODE:
            growth = drive.speed_gains[1] * (drive.setpoint - speed)
        elif drive.mode == POSITION_MODE:
            p, i, d = drive.position_gains[0], drive.position_gains[1], drive.position_gains[2]
            error = drive.setpoint - body.qpos[drive.coordinate] - step * speed
            if d > 0.0 and p * abs(error) > d * drive.max_speed:  # cruising: only a lag in speed is an error
                error = d / p * (_approach_speed(drive, error) - speed)
            growth = i * error
        if growth * regime <= 0.0:  # anti-windup: never integrate further into a limit
            drive.integral = clamp(drive.integral + step * growth, -drive.max_torque, drive.max_torque)
    return total
