"""`grouser serve --ros2`: the rover's topics, and the commands that come in on them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from grouser.interface.backend import camera_stream
from grouser.interface.messages import Command, Frame
from grouser.interface.rover import drive_commands, finite
from grouser.links.ros.absolute import AbsoluteTopics
from grouser.links.ros.dds import Participant
from grouser.links.ros.motion import commands_in
from grouser.links.ros.names import Names
from grouser.links.ros.subscription import Subscription
from grouser.links.ros.types import MOTOR_STATES
from grouser.rovers.steering import Steering
from grouser.simulation.serving.feeds import Feed
from grouser.simulation.serving.server import Server
from grouser.simulation.topics import Topics
from grouser.support.errors import InputError

CMD_VEL_TIMEOUT = 0.5  # simulated seconds
_IMAGES_KEPT = 2  # for a reliable subscriber that has missed a part
_TWIST, _TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"


class RosBridge:
    leap = 0.02

    def __init__(self, server: Server, participant: Participant) -> None:
        self._server, self._participant = server, participant
        briefing = server.backend.briefing
        self._names, self._steering = Names(briefing), Steering(briefing.description)
        self._writers = {
            topic: participant.writer(topic, kind, _IMAGES_KEPT if "Image" in kind else 100, topic == "/tf_static")
            for topic, kind in self._names.topics.items()
            if kind != MOTOR_STATES
        }
        self._absolute = AbsoluteTopics(participant, self._names.topics, server.report)
        self._joint_commands = Subscription(participant, "/joint_commands", ["sensor_msgs/msg/JointState"])
        self._inputs: dict[str, tuple[Subscription, Callable[[Any], None]]] = {
            "cmd_vel": (Subscription(participant, "/cmd_vel", [_TWIST, _TWIST_STAMPED]), self._drive),
            "cmd_vel_stamped": (Subscription(participant, "/cmd_vel_stamped", [_TWIST_STAMPED]), self._drive),
            "joint_commands": (self._joint_commands, lambda states: self._command("joints", commands_in(states))),
        }
        if server.lockstep:
            # It is taken first, so that the commands that were sent before it are in before time moves.
            steps = Subscription(participant, "/step", ["std_msgs/msg/Float64"], reliable=True)
            self._inputs = {"step": (steps, self._step), **self._inputs}
        self._topics = Topics(server.simulation, self._names, self)
        self._feeds = {camera: self._add_feed(camera) for camera in briefing.calibrations}
        self._described = dict.fromkeys(briefing.calibrations, -1)
        self._complaints: set[str] = set()
        self._drive_until = math.inf
        self._published_at = -math.inf
        self.until = 0.0
        server.report(f"ROS 2 topics are in domain {participant.domain}, {participant.reach}")

    def _add_feed(self, camera: str) -> Feed:
        stream = camera_stream(camera)
        self._server.feeds.all.append(Feed(stream, self._server.schedules[stream], partial(self._deliver, camera)))
        return self._server.feeds.all[-1]

    def wants(self, topic: str) -> bool:
        return (topic in self._writers and self._writers[topic].subscribed) or self._absolute.wants(topic)

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        self._writers[topic].write(message)
        self._absolute.publish(topic, message)

    def exchange(self) -> None:
        now = self._server.simulation.time
        publishers_changed = self._participant.discover()
        self._take_commands()
        if publishers_changed:
            self._follow_publishers()
        if self._server.has_reached(min(self._drive_until, now + 1)):
            self._drive_until = math.inf
            self._server.watchdog.stop("cmd_vel")
        if not self._joint_commands.publishers and self._server.watchdog.stop("joints"):
            self._server.report(f"joint_commands has no publisher at {now:.2f} s, and its motors are stopped")
        # A clock that stands is repeated, for nodes that have just joined.
        if now > self._published_at or self._server.lockstep:
            self._published_at = now
            self._topics.catch_up()
        for camera, feed in self._feeds.items():
            self._look_after(camera, feed, now)

    def _follow_publishers(self) -> None:
        if self._participant.namespace:
            self._absolute.update()
        for topic, (subscription, _) in self._inputs.items():
            for fault in subscription.update():
                self._complain(f"a publisher on {topic} is not heard, because {fault}")
        if not self._server.lockstep and self._participant.publishers("/step"):
            self._complain("a publisher on step is not heard, because time follows the wall clock; add --lockstep")

    def _take_commands(self) -> None:
        for topic, (subscription, obey) in self._inputs.items():
            for message in subscription.take():
                try:
                    obey(message)
                except InputError as error:
                    self._complain(f"a message on {topic} is ignored: {error}")

    def _complain(self, text: str) -> None:
        """Once each, since a node repeats its mistake many times a second."""
        if text not in self._complaints and len(self._complaints) < 100:
            self._complaints.add(text)
            self._server.report(text)

    def _drive(self, message: Any) -> None:
        twist = message.twist if message.__msgtype__ == _TWIST_STAMPED else message
        ahead, aside = finite(twist.linear.x, "linear.x"), finite(twist.linear.y, "linear.y")
        if aside and not self._steering.can_crab:
            self._complain("linear.y of cmd_vel is ignored, because not all of this rover's wheels steer")
            aside = 0.0
        speed = math.copysign(math.hypot(ahead, aside), ahead)
        crab = math.asin(aside / speed) if aside else 0.0
        turn_rate = finite(twist.angular.z, "angular.z")
        self._command("cmd_vel", drive_commands(self._steering, speed, turn_rate, crab, skid=False))
        self._drive_until = self._server.simulation.time + CMD_VEL_TIMEOUT

    def _command(self, owner: str, commands: Sequence[Command]) -> None:
        self._server.watchdog.command(owner, commands)

    def _step(self, seconds: Any) -> None:
        if finite(seconds.data, "the time") < 0:
            raise InputError("the time must be zero or more seconds")
        self.until = max(self.until, self._server.simulation.time) + seconds.data

    def _look_after(self, camera: str, feed: Feed, now: float) -> None:
        """A camera is rendered while its images have a subscriber. Its calibration needs no rendering."""
        newest, watched = feed.schedule.newest(now), self.wants(self._names.image(camera))
        if watched and not feed.credit:
            feed.next = max(newest, feed.next)
        feed.credit = math.inf if watched else 0
        if not watched and newest > self._described[camera] and self.wants(self._names.camera_info(camera)):
            self._describe(camera, newest)

    def _describe(self, camera: str, sequence: int) -> None:
        schedule, self._described[camera] = self._feeds[camera].schedule, sequence
        self._topics.camera_info(camera, schedule.trigger(sequence), schedule.ready(sequence))

    def _deliver(self, camera: str, frame: Frame) -> None:
        self._topics.image(camera, frame, frame.time)
        self._describe(camera, frame.sequence)
        self._server.traffic.delivered(camera_stream(camera), frame.sequence)
