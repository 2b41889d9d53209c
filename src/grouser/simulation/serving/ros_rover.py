"""One served rover's ROS 2 topics: those that it listens to, and the cameras that are rendered for subscribers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from grouser.interface.messages import Frame
from grouser.links.ros.names import Names
from grouser.links.ros.subscription import Subscription
from grouser.links.ros.transport import Transport
from grouser.simulation.serving.feeds import Feed
from grouser.simulation.serving.ros_arm import RosArm
from grouser.simulation.serving.ros_commands import RosCommands
from grouser.simulation.serving.served_rover import ServedRover
from grouser.simulation.serving.server import Server
from grouser.simulation.topics import Outlet, Topics
from grouser.support.errors import InputError

_MESSAGE_SIZE = 64  # bytes on the radio link; assumed


class RoverBridge:
    def __init__(
        self,
        rover: ServedRover,
        names: Names,
        server: Server,
        transport: Transport,
        outlet: Outlet,
        complain: Callable[[str], None],
    ) -> None:
        self._rover, self._names, self._complain = rover, names, complain
        self._topics = Topics(rover.entity, names, outlet, rover.schedules)
        self._commands = RosCommands(rover, names.prefix, server, complain)
        self._arms = [RosArm(name, rover, names, outlet) for name in names.arms]
        for arm in self._arms:
            for topic, (kind, obey) in arm.handlers.items():
                self._commands.handlers[topic][kind] = [obey]
        self.inputs = {
            names.prefix + topic: (
                Subscription(transport, names.prefix + topic, list(kinds)),
                partial(self._receive, topic),
            )
            for topic, kinds in self._commands.handlers.items()
        }
        self._feeds = {
            camera: Feed(stream, rover.schedules[stream], partial(self._deliver, camera))
            for stream, camera in rover.cameras.items()
        }
        rover.feeds.all += self._feeds.values()
        self._described = dict.fromkeys(self._feeds, -1)
        for note in names.notes:
            complain(note)

    def _receive(self, topic: str, message: Any) -> None:
        def obey() -> None:
            try:
                self._commands.obey(topic, message)
            except InputError as error:
                self._complain(f"a message on {(self._names.prefix + topic)[1:]} is ignored: {error}")

        self._rover.send_up(obey, _MESSAGE_SIZE, (topic, *getattr(message, "name", ())))

    def exchange(self, now: float) -> None:
        self._commands.update(now, lambda topic: bool(self.inputs[self._names.prefix + topic][0].publishers))
        self._topics.catch_up()
        for arm in self._arms:
            arm.update()
        for camera, feed in self._feeds.items():
            self._update_feed(camera, feed, now)

    def _update_feed(self, camera: str, feed: Feed, now: float) -> None:
        """A camera is rendered while its images or points have a subscriber. Its calibration needs no rendering."""
        names, wants, newest = self._names, self._topics.wants, feed.schedule.newest(now)
        watched = wants(names.image(camera)) or wants(names.points(camera))
        if watched and not feed.credit:
            feed.next = max(newest, feed.next)
        feed.credit = math.inf if watched else 0
        is_new = newest > self._described[camera] and not feed.schedule.is_lost(newest)
        if not watched and is_new and wants(names.camera_info(camera)):
            self._describe(camera, newest)

    def _describe(self, camera: str, sequence: int) -> None:
        schedule, self._described[camera] = self._feeds[camera].schedule, sequence
        self._topics.camera_info(camera, schedule.trigger(sequence), schedule.ready(sequence))

    def _deliver(self, camera: str, frame: Frame) -> None:
        self._topics.image(camera, frame, frame.time)
        self._describe(camera, frame.sequence)
        self._rover.traffic.delivered(self._feeds[camera].stream, frame.sequence)
