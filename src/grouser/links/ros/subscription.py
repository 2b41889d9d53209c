"""A topic that Grouser listens to, in whichever of its message types the publishers use."""

from collections.abc import Iterator, Sequence
from typing import Any

from grouser.links.ros.dds import Participant, Publisher


class Subscription:
    """It subscribes only in the types that are being published, or in the first while there is no publisher.

    Subscribing in all of them at once would give the topic two types, which `ros2 topic echo` and `ros2 bag` refuse.
    """

    def __init__(self, participant: Participant, topic: str, types: Sequence[str], reliable: bool = False) -> None:
        self._participant, self._topic, self._types, self._reliable = participant, topic, types, reliable
        self._readers = {types[0]: participant.reader(topic, types[0], reliable)}

    @property
    def publishers(self) -> int:
        return sum(reader.publishers for reader in self._readers.values())

    def update(self) -> list[str]:
        """Follow a change of publishers, and say why any cannot be heard. Messages that were not taken may be lost."""
        faults = {one: self._fault(one) for one in self._participant.publishers(self._topic)}
        published = [publisher.typename for publisher, fault in faults.items() if not fault]
        self._readers = {
            kind: self._readers.get(kind) or self._participant.reader(self._topic, kind, self._reliable)
            for kind in dict.fromkeys(published or self._types[:1])
        }
        return [fault for fault in faults.values() if fault]

    def _fault(self, publisher: Publisher) -> str | None:
        if publisher.typename not in self._types:
            return f"its type is {publisher.typename!r:.80}; publish {' or '.join(self._types)}"
        if self._reliable and not publisher.reliable:
            return "it is best-effort; make it reliable"
        return None

    def take(self) -> Iterator[Any]:
        for reader in self._readers.values():
            yield from reader.take()
