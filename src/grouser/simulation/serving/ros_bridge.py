"""`grouser serve --ros2`: the scene's clock and publishers, and the exchange with each rover's topics."""

import math
from collections.abc import Callable
from typing import Any

from grouser.interface.rover import finite
from grouser.links.ros.absolute import AbsoluteTopics
from grouser.links.ros.names import namespaces
from grouser.links.ros.subscription import Subscription
from grouser.links.ros.transport import Transport, Writer
from grouser.simulation.serving.ros_controls import RosControls
from grouser.simulation.serving.ros_rover import RoverBridge
from grouser.simulation.serving.server import Server
from grouser.simulation.topics import names_of, publish_clock
from grouser.support.errors import GrouserError, InputError

_Inputs = dict[str, tuple[Subscription, Callable[[Any], None]]]


class RosBridge:
    """With several rovers, each has its topics under its own name. The clock and `step` are shared."""

    longest_advance = 0.02

    def __init__(self, server: Server, transport: Transport) -> None:
        self._server, self._transport = server, transport
        self._complaints: set[str] = set()
        self.connected = False
        self._controls = RosControls(server, transport.controls, self._begin) if transport.controls else None
        prefixes = namespaces(server.rovers)
        self._names = {
            name: names_of(rover.entity, prefixes[name], server.scenario.ros) for name, rover in server.rovers.items()
        }
        types = {
            topic: kind
            for one in self._names.values()
            for topic, kind in one.topics.items()
            if topic not in one.recorded_only
        }
        self._writers: dict[str, Writer] = {}
        for topic, kind in types.items():
            try:
                self._writers[topic] = transport.writer(topic, kind)
            except GrouserError as error:
                server.report(f"the topic {topic[1:]} is not published, because {error}")
        self._absolute = AbsoluteTopics(transport, types, server.report)
        self._inputs: _Inputs = {}
        if server.lockstep:
            # It is taken first, so that the commands that were sent before it are in before time moves.
            self._inputs["/step"] = Subscription(transport, "/step", ["std_msgs/msg/Float64"], True), self._step
        self._begin()
        under = f", under {', '.join(transport.namespace + one for one in prefixes.values())}" * (len(prefixes) > 1)
        server.report(f"ROS 2 node {transport.namespace}/{transport.name} runs on {transport.route}")
        server.report(f"ROS 2 topics are in domain {transport.domain}{under}, {transport.reach}")
        transport.discover()
        self._follow_publishers()

    def _begin(self) -> None:
        """Start the odometry and the streams from the scene as it is. After a reset, subscriptions stay matched."""
        server = self._server
        self._rovers = [
            RoverBridge(rover, self._names[name], server, self._transport, self, self._complain)
            for name, rover in server.rovers.items()
        ]
        for rover in self._rovers:
            for topic, (subscription, obey) in rover.inputs.items():
                kept = self._inputs[topic][0] if topic in self._inputs else subscription
                self._inputs[topic] = rover.inputs[topic] = kept, obey
        self._published_at, self.until = -math.inf, 0.0

    def wants(self, topic: str) -> bool:
        return (topic in self._writers and self._writers[topic].subscribed) or self._absolute.wants(topic)

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        if topic in self._writers:
            self._writers[topic].write(message)
        self._absolute.publish(topic, message)

    def exchange(self) -> None:
        publishers_changed = self._transport.discover()
        self.connected = self.connected or self._has_peer()
        self._take_commands()
        if publishers_changed:
            self._follow_publishers()
        if self._controls:
            self._controls.attend()
        now = self._server.physics.time
        # A clock that stands is repeated, for nodes that have just joined.
        if now > self._published_at or self._server.lockstep or self._server.paused:
            self._published_at = now
            publish_clock(self, now)
        for rover in self._rovers:
            rover.exchange(now)
        if self._controls:
            self._controls.answer_steps()

    def close(self) -> None:
        if self._controls:
            self._controls.abandon_steps("the run has ended")
        self._transport.close()

    def _has_peer(self) -> bool:
        if self._controls and self._controls.was_called:
            return True
        return any(map(self.wants, self._writers)) or any(one.publishers for one, _ in self._inputs.values())

    def _follow_publishers(self) -> None:
        if self._transport.namespace:
            self._absolute.update()
        for topic, (subscription, _) in self._inputs.items():
            for fault in subscription.update():
                self._complain(f"a publisher on {topic[1:]} is not heard, because {fault}")
        if not self._server.lockstep and self._transport.publishers("/step"):
            self._complain("a publisher on step is not heard, because time follows the wall clock; add --lockstep")

    def _take_commands(self) -> None:
        for topic, (subscription, obey) in self._inputs.items():
            for message in subscription.take():
                try:
                    obey(message)
                except InputError as error:
                    self._complain(f"a message on {topic[1:]} is ignored: {error}")

    def _complain(self, text: str) -> None:
        """Report each text only once, since a node repeats its mistake many times a second."""
        if text not in self._complaints and len(self._complaints) < 100:
            self._complaints.add(text)
            self._server.report(text)

    def _step(self, seconds: Any) -> None:
        if finite(seconds.data, "the time") < 0:
            raise InputError("the time must be zero or more seconds")
        self.until = max(self.until, self._server.physics.time) + seconds.data
