"""From an action to the motors' setpoints, compiled. `Steering.solve` and `Motors` are the same rules in Python."""

import math
from typing import TYPE_CHECKING, NamedTuple

from grouser.dynamics.drivetrain import POSITION_MODE, SPEED_MODE
from grouser.support.arrays import Floats, Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.vectors import clamp

if TYPE_CHECKING:  # a kernel is compiled again whenever a file that it imports has changed
    from grouser.simulation.wheeled import WheeledKind

#: A `Corner`. `spin` and `steer` are its motors' indices, or −1.
_CORNER = record_type(
    spin="i8",
    steer="i8",
    steers="?",
    **dict.fromkeys(("x", "y", "lever", "heading", "sense", "lower", "upper", "radius"), "f8"),
)
#: An action of 1 or −1 puts a joint at the end of its travel.
_MOTOR = record_type(is_wheel="?", start="f8", lower="f8", upper="f8", has_stops="?")


class Controls(NamedTuple):
    each_motor: bool  # whether an action has a number for each motor, and not a speed and a turn rate
    top_speed: float
    turning_size: float
    corners: Records
    motors: Records


def make_controls(kind: "WheeledKind", each_motor: bool) -> Controls:
    joints = [joint for joint in kind.description.joints.values() if joint.motor]
    indices, corners, motors = {joint.name: index for index, joint in enumerate(joints)}, [], []
    for corner in kind.steering.corners:
        lower, upper = (corner.steering and corner.steering.limits) or (-math.inf, math.inf)
        row = {"spin": indices.get(corner.spin.name, -1), "steer": indices.get(corner.wheel.steering or "", -1)}
        place = {"x": corner.pivot[0], "y": corner.pivot[1], "lever": corner.lever, "heading": corner.heading}
        turning = {"steers": bool(corner.steering), "sense": corner.sense, "lower": lower, "upper": upper}
        corners.append({**row, **place, **turning, "radius": corner.wheel.radius})
    for joint in joints:
        lower, upper = joint.limits or (joint.start - math.pi, joint.start + math.pi)
        travel = {"start": joint.start, "lower": lower, "upper": upper, "has_stops": bool(joint.limits)}
        motors.append({"is_wheel": joint.role == "wheel", **travel})
    sizes = float(kind.steering.top_speed), kind.turning_size
    return Controls(each_motor, *sizes, records(_CORNER, corners), records(_MOTOR, motors))


@kernel
def apply_action(controls: Controls, action: Floats, drives: Records) -> None:
    if not controls.each_motor:
        speed, turn_rate = action[0] * controls.top_speed, action[1] * controls.top_speed / controls.turning_size
        _drive(controls.corners, speed, turn_rate, drives)
        return
    for index in range(len(drives)):
        motor, share = controls.motors[index], action[index]
        if motor.is_wheel:
            _command(drives[index], SPEED_MODE, share * drives[index].max_speed)
        else:
            position = motor.start + share * (motor.upper - motor.start if share > 0 else motor.start - motor.lower)
            position = clamp(position, motor.lower, motor.upper) if motor.has_stops else position
            _command(drives[index], POSITION_MODE, position)


@kernel
def _drive(corners: Records, speed: float, turn_rate: float, drives: Records) -> None:
    excess = 1.0
    for corner in corners:
        v_x, v_y, turned = speed - turn_rate * corner.y, 0.0 * speed + turn_rate * corner.x, 0.0
        if corner.steers and (speed != 0.0 or turn_rate != 0.0):
            position = _aim(corner, v_x, v_y)
            turned = corner.sense * position
            if corner.steer >= 0:
                _command(drives[corner.steer], POSITION_MODE, position)
        if corner.spin >= 0:
            along = v_x * math.cos(corner.heading + turned) + v_y * math.sin(corner.heading + turned)
            _command(drives[corner.spin], SPEED_MODE, (along + turn_rate * corner.lever) / corner.radius)
            excess = max(excess, abs(drives[corner.spin].setpoint) / drives[corner.spin].max_speed)
    for corner in corners:
        if corner.spin >= 0:
            drive = drives[corner.spin]
            drive.setpoint = clamp(drive.setpoint / excess, -drive.max_speed, drive.max_speed)


@kernel
def _aim(corner: Record, v_x: float, v_y: float) -> float:
    direct = math.atan2(v_y, v_x) - corner.heading
    direct = (direct - round(direct / math.pi) * math.pi) * corner.sense
    best, least = 0.0, math.inf
    for angle in (direct, direct - math.pi, direct + math.pi):
        position = clamp(angle, corner.lower, corner.upper)
        if abs(position - angle) < least:
            best, least = position, abs(position - angle)
    return best


@kernel
def _command(drive: Record, mode: int, setpoint: float) -> None:
    if mode != drive.mode:
        drive.integral = drive.torque
    drive.mode, drive.setpoint = mode, setpoint
