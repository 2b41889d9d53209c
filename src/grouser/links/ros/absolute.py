"""The topics that ROS reads by their absolute names, whatever a node's namespace is."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from grouser.links.ros.dds import Participant, Writer

ABSOLUTE_TOPICS = ("/clock", "/tf", "/tf_static")


class AbsoluteTopics:
    """Repeats a namespaced simulator's clock and transforms outside its namespace.

    A domain can have only one `/clock`, and two rovers' frames have the same names. So the topics are left to any other
    program that publishes `/clock`, and among namespaced simulators to the one that started first.
    """

    def __init__(self, participant: Participant, types: Mapping[str, str], report: Callable[[str], None]) -> None:
        self._participant, self._types, self._report = participant, types, report
        self._rank = time.time_ns()
        self._is_publishing: bool | None = None
        self._writers: dict[str, Writer] = {}
        self._static_transforms: Any = None

    def update(self) -> None:
        """Take up the topics or give them up. Call this when the domain's publishers have changed."""
        is_free = all(other.rank >= self._rank for other in self._participant.publishers("/clock", absolute=True))
        if is_free == self._is_publishing:
            return
        self._is_publishing, namespace = is_free, self._participant.namespace
        topics = [topic for topic in ABSOLUTE_TOPICS if topic in self._types]  # several rovers share only the clock
        self._writers = {topic: self._writer(topic) for topic in topics if is_free}
        if is_free:
            self.publish("/tf_static", self._static_transforms)
            self._report(f"the clock and the transforms are on {', '.join(topics)} as well as in {namespace}")
        else:
            remaps = " ".join(f"-r {topic}:={namespace}{topic}" for topic in topics)
            self._report(f"another program publishes /clock, so start this rover's nodes with: --ros-args {remaps}")

    def _writer(self, topic: str) -> Writer:
        latched = topic == "/tf_static"
        return self._participant.writer(topic, self._types[topic], 100, latched, absolute=True, rank=self._rank)

    def wants(self, topic: str) -> bool:
        return topic in self._writers and self._writers[topic].subscribed

    def publish(self, topic: str, message: Any) -> None:
        """A message of any other topic is passed over."""
        if topic == "/tf_static":
            self._static_transforms = message
        if topic in self._writers:
            self._writers[topic].write(message)
