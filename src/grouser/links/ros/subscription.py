"""A topic that Grouser listens to, in whichever of its message types the publishers use."""

from collections.abc import Iterator, Sequence
from typing import Any

from grouser.links.ros.transport import Publisher, Reader, Transport
from grouser.support.errors import GrouserError


class Subscription:
    """It subscribes only in the types that are being published, or in the first while there is no publisher.

    Subscribing in all of them at once would give the topic two types, which `ros2 topic echo` and `ros2 bag` refuse.
    It hears nothing until its first `update`.
    """

    def __init__(self, transport: Transport, topic: str, types: Sequence[str], reliable: bool = False) -> None:
        self._transport, self._topic, self._types, self._reliable = transport, topic, types, reliable
        self._readers: dict[str, Reader] = {}

    @property
    def publishers(self) -> int:
        return sum(reader.publishers for reader in self._readers.values())

    def update(self) -> list[str]:
        """Follow a change of publishers, and say why any cannot be heard. Messages that were not taken may be lost."""
        faults = {one: self._fault(one) for one in self._transport.publishers(self._topic)}
        wanted = [publisher.typename for publisher, fault in faults.items() if not fault] or self._types[:1]
        reasons = [fault for fault in faults.values() if fault]
        for kind in [kind for kind in self._readers if kind not in wanted]:
            self._readers.pop(kind).close()
        for kind in [kind for kind in dict.fromkeys(wanted) if kind not in self._readers]:
            try:
                self._readers[kind] = self._transport.reader(self._topic, kind, self._reliable)
            except GrouserError as error:
                reasons.append(str(error))
        return reasons

    def _fault(self, publisher: Publisher) -> str | None:
        if publisher.typename not in self._types:
            return f"its type is {publisher.typename!r:.80}; publish {' or '.join(self._types)}"
        if self._reliable and not publisher.reliable:
            return "it is best-effort; make it reliable"
        return None

    def take(self) -> Iterator[Any]:
        for reader in self._readers.values():
            yield from reader.take()
