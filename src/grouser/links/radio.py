"""A radio link with delay, bandwidth, dropouts and outages, on the simulated clock."""

import functools
import math
import random
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from grouser.links.radio_settings import RadioSettings

T = TypeVar("T")

_ROUNDING = 1e-9  # s


@dataclass(frozen=True)
class RadioLink:
    """The link between rover and operator, as it is at present.

    Dropouts are known ahead: time is divided into equal spans, each with one at a seeded time. An outage is not.
    """

    settings: RadioSettings
    seed: int
    outage: str = ""  # why there is no contact, dropouts aside
    light_time: float | None = None  # to the Earth, where that is known
    way_bandwidth: float | None = None  # of the `Way` that is in use, if it has its own

    @property
    def delay(self) -> float:
        follows_date = self.settings.delay is None and self.light_time
        return follows_date or self.settings.fixed_delay

    @property
    def bandwidth(self) -> float:
        return self.way_bandwidth or self.settings.bandwidth or math.inf

    def dropout(self, time: float) -> tuple[float, float]:
        """The start and the end of the first dropout that is not over at `time`."""
        if not self.settings.dropouts:
            return math.inf, math.inf
        length = self.settings.dropout_length
        span = length / self.settings.dropouts
        index = math.floor(time / span)
        start = index * span + _share(self.seed, index) * (span - length)
        if time >= start + length:
            start = (index + 1) * span + _share(self.seed, index + 1) * (span - length)
        return start, start + length

    def next_contact(self, time: float) -> float:
        """The first instant, from `time` on, that is in no dropout."""
        start, end = self.dropout(time)
        return end if start <= time else time

    def in_contact(self, time: float) -> bool:
        return not self.outage and self.next_contact(time) == time


@functools.lru_cache(256)
def _share(seed: int, index: int) -> float:
    return random.Random(f"{seed} {index}").random()


class RadioChannel(Generic[T]):
    """A share of the bandwidth in one direction. Messages queue for it, and arrive in order.

    A message that would arrive in a dropout is lost. If the channel is `reliable`, it arrives after the dropout.
    `state` holds all that changes, in JSON values if the messages are.
    """

    def __init__(self, share: float = 1.0, reliable: bool = True, state: dict[str, Any] | None = None) -> None:
        self._share, self._reliable = share, reliable
        self._state = {} if state is None else state
        self._state.setdefault("busy_until", 0.0)
        # Each entry is [time of arrival, message, size, time at which sending begins, time at which it ends].
        self._in_flight: list[list[Any]] = self._state.setdefault("in_flight", [])

    def __len__(self) -> int:
        return len(self._in_flight)

    @property
    def messages(self) -> list[T]:
        """Those in flight."""
        return [entry[1] for entry in self._in_flight]

    @property
    def busy_until(self) -> float:
        return float(self._state["busy_until"])

    def idle(self, now: float) -> bool:
        """Whether a message that is sent now would not have to queue."""
        return now + _ROUNDING >= self.busy_until

    def send(self, radio: RadioLink, now: float, message: T, size: float) -> float:
        """Send `size` bytes. Returns the time at which they are due."""
        return self._transmit(radio, now, message, size, self._reliable)

    def _transmit(self, radio: RadioLink, now: float, message: T, size: float, reliable: bool) -> float:
        start = max(now, self.busy_until)
        end = self._state["busy_until"] = start + 8 * size / (self._share * radio.bandwidth)
        due = max(end + radio.delay, self._in_flight[-1][0] if self._in_flight else now)
        if reliable or radio.next_contact(due) == due:
            due = radio.next_contact(due)
            self._in_flight.append([due, message, size, start, end])
        return due

    @property
    def next_arrival(self) -> float:
        return self._in_flight[0][0] if self._in_flight else math.inf

    def has_arrival(self, now: float) -> bool:
        return self.next_arrival <= now + _ROUNDING

    def pop(self) -> T:
        message: T = self._in_flight.pop(0)[1]
        return message

    def withdraw(self) -> None:
        """Drop the last message that was sent."""
        self._in_flight.pop()

    def receive(self, now: float) -> list[T]:
        arrived = []
        while self.has_arrival(now):
            arrived.append(self.pop())
        return arrived

    def limit_delay(self, now: float, delay: float) -> None:
        """Make every message in flight arrive within `delay`. This is for when the link's settings have changed."""
        self._state["busy_until"] = min(self.busy_until, now)
        for entry in self._in_flight:
            entry[0], entry[4] = min(entry[0], now + delay), min(entry[4], now)

    def recall(self, now: float) -> list[list[Any]]:
        """Contact is lost. Take back the messages that have not wholly left, each with the bytes that remain."""
        count = sum(entry[4] <= now + _ROUNDING for entry in self._in_flight)
        unsent, self._state["busy_until"] = self._in_flight[count:], min(self.busy_until, now)
        del self._in_flight[count:]
        return [[one, size * (end - max(start, now)) / (end - start or 1)] for _, one, size, start, end in unsent]


class StoringChannel(RadioChannel[T]):
    """A channel from the rover, whose messages wait on board during an outage. The oldest beyond `most` are dropped."""

    def __init__(self, share: float, most: int, reliable: bool = True, state: dict[str, Any] | None = None) -> None:
        super().__init__(share, reliable, state)
        self._most = most
        #: The messages that wait on board, each as [message, size].
        self.waiting: list[list[Any]] = self._state.setdefault("waiting", [])

    def post(self, radio: RadioLink, now: float, message: T, size: float) -> float:
        """Send a message, or store it in an outage. Returns the bytes newly stored."""
        if not radio.outage:
            self.follow(radio, now)
            self.send(radio, now, message, size)
            return 0.0
        self.waiting.append([message, size])
        del self.waiting[: -self._most]
        return size

    def follow(self, radio: RadioLink, now: float) -> float:
        """Store unsent messages in an outage, and send stored ones after it. Returns the bytes newly stored."""
        if radio.outage:
            self.waiting[:0] = unsent = self.recall(now)
            return float(sum(size for _, size in unsent))
        for message, size in self.waiting:
            self._transmit(radio, now, message, size, reliable=True)
        self.waiting.clear()
        return 0.0
