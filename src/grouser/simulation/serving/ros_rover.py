"""One served rover's ROS 2 topics, and the commands that come in on them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from grouser.interface.messages import Frame
from grouser.interface.rover import drive_commands, finite
from grouser.links.ros.motion import commands_in
from grouser.links.ros.names import Names
from grouser.links.ros.subscription import Subscription
from grouser.links.ros.transport import Transport
from grouser.rovers.steering import Steering
from grouser.simulation.serving.feeds import Feed
from grouser.simulation.serving.served_rover import ServedRover
from grouser.simulation.serving.server import Server
from grouser.simulation.topics import Outlet, Topics

CMD_VEL_TIMEOUT = 0.5  # simulated seconds
_TWIST, _TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"


class RoverBridge:
    def __init__(
        self,
        rover: ServedRover,
        names: Names,
        server: Server,
        participant: Transport,
        outlet: Outlet,
        complain: Callable[[str], None],
    ) -> None:
        self._rover, self._names, self._server, self._outlet, self._complain = rover, names, server, outlet, complain
        self._steering = Steering(rover.backend.briefing.description)
        self._topics = Topics(rover.entity, names, outlet)
        handlers: dict[str, tuple[list[str], Callable[[Any], None]]] = {
            f"{names.prefix}/cmd_vel": ([_TWIST, _TWIST_STAMPED], self._drive),
            f"{names.prefix}/cmd_vel_stamped": ([_TWIST_STAMPED], self._drive),
            f"{names.prefix}/joint_commands": (["sensor_msgs/msg/JointState"], self._command_joints),
        }
        self.inputs = {
            topic: (Subscription(participant, topic, kinds), obey) for topic, (kinds, obey) in handlers.items()
        }
        self._feeds = {
            camera: Feed(stream, rover.schedules[stream], partial(self._deliver, camera))
            for stream, camera in rover.cameras.items()
        }
        rover.feeds.all += self._feeds.values()
        self._described = dict.fromkeys(self._feeds, -1)
        self._drive_until = math.inf

    def exchange(self, now: float) -> None:
        if self._server.has_reached(min(self._drive_until, now + 1)):
            self._drive_until = math.inf
            self._rover.watchdog.stop("cmd_vel")
        topic = f"{self._names.prefix}/joint_commands"
        if not self.inputs[topic][0].publishers and self._rover.watchdog.stop("joints"):
            self._server.report(f"{topic[1:]} has no publisher at {now:.2f} s, and its motors are stopped")
        self._topics.catch_up()
        for camera, feed in self._feeds.items():
            self._update_feed(camera, feed, now)

    def _drive(self, message: Any) -> None:
        twist = message.twist if message.__msgtype__ == _TWIST_STAMPED else message
        ahead, aside = finite(twist.linear.x, "linear.x"), finite(twist.linear.y, "linear.y")
        if aside and not self._steering.can_crab:
            self._complain("linear.y of cmd_vel is ignored, because not all of this rover's wheels steer")
            aside = 0.0
        speed = math.copysign(math.hypot(ahead, aside), ahead)
        crab = math.asin(aside / speed) if aside else 0.0
        turn_rate = finite(twist.angular.z, "angular.z")
        self._rover.watchdog.command("cmd_vel", drive_commands(self._steering, speed, turn_rate, crab, skid=False))
        self._drive_until = self._server.physics.time + CMD_VEL_TIMEOUT

    def _command_joints(self, states: Any) -> None:
        self._rover.watchdog.command("joints", commands_in(states))

    def _update_feed(self, camera: str, feed: Feed, now: float) -> None:
        """A camera is rendered while its images have a subscriber. Its calibration needs no rendering."""
        newest, watched = feed.schedule.newest(now), self._outlet.wants(self._names.image(camera))
        if watched and not feed.credit:
            feed.next = max(newest, feed.next)
        feed.credit = math.inf if watched else 0
        if not watched and newest > self._described[camera] and self._outlet.wants(self._names.camera_info(camera)):
            self._describe(camera, newest)

    def _describe(self, camera: str, sequence: int) -> None:
        schedule, self._described[camera] = self._feeds[camera].schedule, sequence
        self._topics.camera_info(camera, schedule.trigger(sequence), schedule.ready(sequence))

    def _deliver(self, camera: str, frame: Frame) -> None:
        self._topics.image(camera, frame, frame.time)
        self._describe(camera, frame.sequence)
        self._rover.traffic.delivered(self._feeds[camera].stream, frame.sequence)
