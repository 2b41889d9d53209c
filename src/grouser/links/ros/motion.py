"""Sensor readings, poses and commands as ROS messages, and back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from grouser.interface.messages import Command, ImuReading, JointReading, Mode
from grouser.links.ros.odometry import Motion
from grouser.links.ros.types import header, message, quaternion, vector
from grouser.support.errors import InputError

_COLUMNS: dict[Mode, str] = {"position": "position", "speed": "velocity", "torque": "effort"}
_NOT_MEASURED = np.array([-1.0] + 8 * [0.0])  # as an IMU's covariance
_NO_TURN = (1.0, 0.0, 0.0, 0.0)


def imu_message(reading: ImuReading, frame: str, gyro_variance: float, accelerometer_variance: float) -> Any:
    return message(
        "sensor_msgs/Imu",
        header(reading.time, frame),
        quaternion(_NO_TURN),
        _NOT_MEASURED,
        vector(reading.angular_velocity),
        gyro_variance * np.eye(3).ravel(),
        vector(reading.acceleration),
        accelerometer_variance * np.eye(3).ravel(),
    )


def imu_reading(imu: Any, time: float, sequence: int) -> ImuReading:
    acceleration, turning = (np.array([v.x, v.y, v.z]) for v in (imu.linear_acceleration, imu.angular_velocity))
    return ImuReading(acceleration, turning, time, sequence)


def joint_states(reading: JointReading) -> Any:
    names = list(reading.position)
    columns = (reading.position, reading.speed, reading.torque)
    rows = np.array([[column.get(name, 0.0) for name in names] for column in columns])
    return message("sensor_msgs/JointState", header(reading.time), names, *rows)


def motor_states(reading: JointReading) -> Any:
    rows = np.array([list(reading.current.values()), list(reading.power.values())])
    return message("grouser_msgs/MotorStates", header(reading.time), list(reading.current), *rows)


def joint_reading(joints: Any, motors: Any, time: float, sequence: int) -> JointReading:
    def by_name(states: Any, column: str) -> dict[str, float]:
        return dict(zip(states.name, getattr(states, column).tolist(), strict=True))

    position, speed, effort = (by_name(joints, column) for column in _COLUMNS.values())
    torque = {name: effort[name] for name in motors.name}
    return JointReading(position, speed, torque, by_name(motors, "current"), by_name(motors, "power"), time, sequence)


def command_message(time: float, commands: Sequence[Command]) -> Any:
    """Each motor has a number in the column of its mode, and NaN in the others."""
    rows = np.array([[one.setpoint if one.mode == mode else math.nan for one in commands] for mode in _COLUMNS])
    return message("sensor_msgs/JointState", header(time), [command.motor for command in commands], *rows)


def commands_in(states: Any) -> list[Command]:
    """Of a motor's position, velocity and effort, the first that is given and is not NaN is its command."""
    columns = {mode: getattr(states, column).tolist() for mode, column in _COLUMNS.items()}
    for mode, column in columns.items():
        if len(column) not in (0, len(states.name)):
            raise InputError(f"{_COLUMNS[mode]} has {len(column)} numbers for {len(states.name)} names")
    commands = []
    for index, name in enumerate(states.name):
        given = [Command(name, mode, row[index]) for mode, row in columns.items() if row and not math.isnan(row[index])]
        if not given:
            raise InputError(f"motor {name!r:.60} has no position, velocity or effort that is a number")
        commands.append(given[0])
    return commands


def odometry_message(motion: Motion, frame: str, child: str, variances: Sequence[float] = (0.0,) * 12) -> Any:
    """`variances` are those of the pose's six numbers, and then of the twist's."""
    pose = message(
        "geometry_msgs/Pose", message("geometry_msgs/Point", *motion.position), quaternion(motion.orientation)
    )
    twist = message("geometry_msgs/Twist", vector(motion.velocity), vector(motion.angular_velocity))
    return message(
        "nav_msgs/Odometry",
        header(motion.time, frame),
        child,
        message("geometry_msgs/PoseWithCovariance", pose, np.diag(variances[:6]).ravel()),
        message("geometry_msgs/TwistWithCovariance", twist, np.diag(variances[6:]).ravel()),
    )
