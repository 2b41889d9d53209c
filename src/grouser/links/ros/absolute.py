"""The topics that ROS reads by their absolute names, whatever a node's namespace is."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from grouser.links.ros.transport import Transport, Writer

ABSOLUTE_TOPICS = ("/clock", "/tf", "/tf_static")


class AbsoluteTopics:
    """Repeats a namespaced simulator's clock and transforms outside its namespace.

    A domain can have only one `/clock`, and two rovers' frames have the same names. So the topics are left to any other
    program that publishes `/clock`, and among namespaced simulators to the one that started first.

    A simulator that has the topics shows so by a hidden one, `/clock/_grouser_N`, where N is the time of its start.
    """

    def __init__(self, transport: Transport, types: Mapping[str, str], report: Callable[[str], None]) -> None:
        self._transport, self._report, self._started = transport, report, time.time_ns()
        # Several rovers share only the clock, and a topic that is remapped to its absolute name is there already.
        self._types = {
            topic: types[topic]
            for topic in ABSOLUTE_TOPICS
            if topic in types and transport.resolve(topic) != transport.resolve(topic, absolute=True)
        }
        self._claim = f"{transport.resolve('/clock', absolute=True)}/_grouser_"
        self._is_publishing: bool | None = None
        self._writers: dict[str, Writer] = {}
        self._static_transforms: Any = None

    def update(self) -> None:
        """Take up the topics or give them up. Call this when the domain's publishers have changed."""
        if not self._types or (is_free := self._is_free()) == self._is_publishing:
            return
        self._is_publishing, transport = is_free, self._transport
        if is_free:
            # The claim comes first and goes last, so that this clock is never taken for another program's.
            claim = {f"{self._claim}{self._started}": "std_msgs/msg/Empty"} if "/clock" in self._types else {}
            self._writers = {
                topic: transport.writer(topic, kind, True) for topic, kind in (claim | self._types).items()
            }
            if self._static_transforms:
                self.publish("/tf_static", self._static_transforms)
            topics = ", ".join(transport.resolve(topic, absolute=True) for topic in self._types)
            self._report(f"the clock and the transforms are on {topics} as well as in {transport.namespace}")
        else:
            while self._writers:
                self._writers.popitem()[1].close()
            remaps = " ".join(f"-r {topic}:={transport.resolve(topic)}" for topic in self._types)
            self._report(f"another program publishes /clock, so start this rover's nodes with: --ros-args {remaps}")

    def _is_free(self) -> bool:
        others = len(self._transport.publishers("/clock", absolute=True)) - ("/clock" not in self._types)
        starts = [topic.removeprefix(self._claim) for topic in self._transport.topics()]
        claims = [int(start) for start in starts if start.isdecimal()]
        return others <= len(claims) and all(start >= self._started for start in claims)

    def wants(self, topic: str) -> bool:
        return topic in self._writers and self._writers[topic].subscribed

    def publish(self, topic: str, message: Any) -> None:
        """It ignores a message whose topic is not among those that it repeats."""
        if topic == "/tf_static":
            self._static_transforms = message
        if topic in self._writers:
            self._writers[topic].write(message)
