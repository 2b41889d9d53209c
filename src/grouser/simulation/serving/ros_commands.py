"""What a served rover does with the commands that come in on ROS topics: Grouser's own, and those of its model."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from grouser.interface.messages import Command
from grouser.interface.rover import drive_commands, finite
from grouser.interface.trajectory import JointTrajectory
from grouser.links.ros.motion import commands_in
from grouser.links.ros.trajectory import only_joints, read_trajectory, trajectory_keys
from grouser.rovers.ros_model import CommandTopic
from grouser.rovers.steering import Steering
from grouser.simulation.serving.served_rover import ServedRover
from grouser.simulation.serving.server import Server
from grouser.support.errors import InputError

_TWIST, _TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_JOINT_STATE = "sensor_msgs/msg/JointState"
#: By the kind of topic. The first is subscribed to while there is no publisher.
_TYPES = {
    "twist": (_TWIST, _TWIST_STAMPED),
    "stamped_twist": (_TWIST_STAMPED, _TWIST),
    "number": ("std_msgs/msg/Float64",),
    "array": ("std_msgs/msg/Float64MultiArray",),
    "trajectory": ("trajectory_msgs/msg/JointTrajectory",),
}
_Handler = Callable[[Any], None]


class RosCommands:
    """Topics are named here without the rover's prefix."""

    def __init__(self, rover: ServedRover, prefix: str, server: Server, complain: Callable[[str], None]) -> None:
        self._rover, self._prefix, self._server, self._complain = rover, prefix, server, complain
        description = rover.backend.briefing.description
        self._steering = Steering(description)
        self._motors = {name for name, joint in description.joints.items() if joint.motor}
        self._drive_until = math.inf
        self._trajectories: dict[str, JointTrajectory] = {}
        self._arm_joints = {joint for arm in description.arms.values() for joint in arm.joints}
        self._arms_moved: dict[str, list[str]] = {}  # by each topic's last trajectory
        #: For each topic and type, all that obey its messages. Several plug-ins may listen on one topic.
        self.handlers: dict[str, dict[str, list[_Handler]]] = defaultdict(dict)
        self._add(CommandTopic("/cmd_vel", "twist"), _TYPES["twist"])
        self._add(CommandTopic("/cmd_vel_stamped", "stamped_twist"), [_TWIST_STAMPED])
        self.handlers["/joint_commands"][_JOINT_STATE] = [self._command_joints]
        for command in description.ros.commands:
            self._add(command, _TYPES[command.kind])
        #: The topics whose commands hold for as long as they have a publisher.
        self._holding = [
            "/joint_commands",
            *(one.topic for one in description.ros.commands if one.kind in ("number", "array")),
        ]

    def _add(self, command: CommandTopic, types: Iterable[str]) -> None:
        is_twist = command.kind.endswith("twist")
        obey = self._drive if is_twist else self._follow if command.kind == "trajectory" else self._forward
        for kind in types:
            earlier = [] if is_twist else self.handlers[command.topic].get(kind, [])
            self.handlers[command.topic][kind] = [*earlier, partial(obey, command)]

    def obey(self, topic: str, message: Any) -> None:
        for handler in self.handlers[topic][message.__msgtype__]:
            handler(message)

    def update(self, now: float, has_publisher: Callable[[str], bool]) -> None:
        """Follow the trajectories, and stop the motors whose commands have ceased."""
        watchdog = self._rover.watchdog
        if self._server.has_reached(min(self._drive_until, now + 1)):
            self._drive_until = math.inf
            watchdog.stop("cmd_vel")
        for topic, trajectory in list(self._trajectories.items()):
            others = {joint: one for joint, one in trajectory.at(now).items() if joint not in self._arm_joints}
            self._command("trajectory", (Command(joint, "position", one) for joint, one in others.items()))
            if now >= trajectory.end:
                del self._trajectories[topic]
        for topic in self._holding:
            if not has_publisher(topic) and watchdog.stop(topic):
                name = f"{self._prefix}{topic}"[1:]
                self._server.report(f"{name} has no publisher at {now:.2f} s, and its motors are stopped")

    def _drive(self, command: CommandTopic, message: Any) -> None:
        twist = message.twist if message.__msgtype__ == _TWIST_STAMPED else message
        ahead, aside = finite(twist.linear.x, "linear.x"), finite(twist.linear.y, "linear.y")
        if aside and not self._steering.can_crab:
            self._complain("linear.y of cmd_vel is ignored, because not all of this rover's wheels steer")
            aside = 0.0
        speed = math.copysign(math.hypot(ahead, aside), ahead)
        crab = math.asin(aside / speed) if aside else 0.0
        turn_rate = finite(twist.angular.z, "angular.z")
        self._rover.watchdog.command("cmd_vel", drive_commands(self._steering, speed, turn_rate, crab, skid=False))
        self._drive_until = self._server.physics.time + command.timeout

    def _command_joints(self, states: Any) -> None:
        self._rover.watchdog.command("/joint_commands", commands_in(states))

    def _forward(self, command: CommandTopic, message: Any) -> None:
        joints = command.joints
        setpoints = [message.data] * len(joints) if command.kind == "number" else message.data.tolist()
        if len(setpoints) != len(joints):
            raise InputError(f"it has {len(setpoints)} numbers for {len(joints)} joints: {', '.join(joints)}")
        self._command(
            command.topic, (Command(joint, command.mode, one) for joint, one in zip(joints, setpoints, strict=True))
        )

    def _follow(self, command: CommandTopic, message: Any) -> None:
        """A new trajectory replaces the last, and an empty one stops it. An arm's joints go to its own controller."""
        backend, now = self._rover.backend, self._server.physics.time
        arms = backend.briefing.description.arms
        if not message.points:
            self._trajectories.pop(command.topic, None)
            for arm in self._arms_moved.pop(command.topic, []):
                backend.call("stop_arm", {"arm": arm})
            return
        positions = self._rover.entity.truth.joints
        start = {joint: positions.get(joint, 0.0) for joint in command.joints or positions}
        if earlier := self._trajectories.get(command.topic):
            start |= {joint: one for joint, one in earlier.at(now).items() if joint not in self._arm_joints}
        self._trajectories[command.topic] = read_trajectory(message, now, start)
        self._arms_moved[command.topic] = [name for name in arms if {*arms[name].joints} & {*message.joint_names}]
        for name in self._arms_moved[command.topic]:
            keys = only_joints(trajectory_keys(message, now), arms[name].joints)
            self._rover.watchdog.follow(command.topic, {"arm": name, "tolerant": True} | keys)

    def _command(self, owner: str, commands: Iterable[Command]) -> None:
        """Commands for joints without a motor are dropped. The model's import has already warned of those joints."""
        self._rover.watchdog.command(owner, [command for command in commands if command.motor in self._motors])
