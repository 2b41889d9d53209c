"""`grouser serve --ros2`: the scene's clock and publishers, and the exchange with each rover's topics."""

import math
from collections.abc import Callable
from typing import Any

from grouser.interface.rover import finite
from grouser.links.ros.absolute import AbsoluteTopics
from grouser.links.ros.dds import Participant
from grouser.links.ros.names import Names, namespaces
from grouser.links.ros.subscription import Subscription
from grouser.simulation.serving.ros_rover import RoverBridge
from grouser.simulation.serving.server import Server
from grouser.simulation.topics import publish_clock
from grouser.support.errors import InputError

_IMAGES_KEPT = 2  # for a reliable subscriber that has missed a part
_Inputs = dict[str, tuple[Subscription, Callable[[Any], None]]]


class RosBridge:
    """With several rovers, each has its topics under its own name. The clock and `step` are shared."""

    longest_advance = 0.02

    def __init__(self, server: Server, participant: Participant) -> None:
        self._server, self._participant = server, participant
        self._complaints: set[str] = set()
        prefixes = namespaces(server.rovers)
        names = {name: Names(rover.backend.briefing, prefixes[name]) for name, rover in server.rovers.items()}
        types = {
            topic: kind
            for one in names.values()
            for topic, kind in one.topics.items()
            if topic not in one.recorded_only
        }
        self._writers = {
            topic: participant.writer(topic, kind, _IMAGES_KEPT if "Image" in kind else 100, "/tf_static" in topic)
            for topic, kind in types.items()
        }
        self._absolute = AbsoluteTopics(participant, types, server.report)
        self._inputs: _Inputs = {}
        if server.lockstep:
            # It is taken first, so that the commands that were sent before it are in before time moves.
            self._inputs["/step"] = Subscription(participant, "/step", ["std_msgs/msg/Float64"], True), self._step
        self._rovers = [
            RoverBridge(rover, names[name], server, participant, self, self._complain)
            for name, rover in server.rovers.items()
        ]
        for rover in self._rovers:
            self._inputs |= rover.inputs
        self._published_at = -math.inf
        self.until, self.connected = 0.0, False
        under = f", under {', '.join(participant.namespace + one for one in prefixes.values())}" * (len(names) > 1)
        server.report(f"ROS 2 topics are in domain {participant.domain}{under}, {participant.reach}")

    def wants(self, topic: str) -> bool:
        return (topic in self._writers and self._writers[topic].subscribed) or self._absolute.wants(topic)

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        self._writers[topic].write(message)
        self._absolute.publish(topic, message)

    def exchange(self) -> None:
        now = self._server.physics.time
        publishers_changed = self._participant.discover()
        self.connected = self.connected or self._has_peer()
        self._take_commands()
        if publishers_changed:
            self._follow_publishers()
        # A clock that stands is repeated, for nodes that have just joined.
        if now > self._published_at or self._server.lockstep:
            self._published_at = now
            publish_clock(self, now)
        for rover in self._rovers:
            rover.exchange(now)

    def _has_peer(self) -> bool:
        return any(map(self.wants, self._writers)) or any(one.publishers for one, _ in self._inputs.values())

    def _follow_publishers(self) -> None:
        if self._participant.namespace:
            self._absolute.update()
        for topic, (subscription, _) in self._inputs.items():
            for fault in subscription.update():
                self._complain(f"a publisher on {topic[1:]} is not heard, because {fault}")
        if not self._server.lockstep and self._participant.publishers("/step"):
            self._complain("a publisher on step is not heard, because time follows the wall clock; add --lockstep")

    def _take_commands(self) -> None:
        for topic, (subscription, obey) in self._inputs.items():
            for message in subscription.take():
                try:
                    obey(message)
                except InputError as error:
                    self._complain(f"a message on {topic[1:]} is ignored: {error}")

    def _complain(self, text: str) -> None:
        """Once each, since a node repeats its mistake many times a second."""
        if text not in self._complaints and len(self._complaints) < 100:
            self._complaints.add(text)
            self._server.report(text)

    def _step(self, seconds: Any) -> None:
        if finite(seconds.data, "the time") < 0:
            raise InputError("the time must be zero or more seconds")
        self.until = max(self.until, self._server.physics.time) + seconds.data
