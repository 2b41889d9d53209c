"""A radio link with delay, bandwidth and dropouts, on the simulated clock."""

import math
import random
from collections import deque
from typing import Generic, TypeVar

from grouser.links.radio_settings import RadioSettings

T = TypeVar("T")

_ROUNDING = 1e-9  # s


class RadioLink:
    """The link between rover and operator. Time is divided into equal spans, each with one dropout at a seeded time."""

    def __init__(self, settings: RadioSettings, seed: int) -> None:
        self.settings, self._seed = settings, seed

    def next_contact(self, time: float) -> float:
        """The first instant, from `time` on, at which the receivers have a signal."""
        if not self.settings.dropouts:
            return time
        length = self.settings.dropout_length
        span = length / self.settings.dropouts
        index = math.floor(time / span)
        start = index * span + random.Random(f"{self._seed} {index}").random() * (span - length)
        return start + length if start <= time < start + length else time

    def in_contact(self, time: float) -> bool:
        return self.next_contact(time) == time


class RadioChannel(Generic[T]):
    """A share of the bandwidth in one direction. Messages queue for it, and arrive in order.

    A message that would arrive in a dropout is lost. If the channel is `reliable`, it arrives after the dropout.
    """

    def __init__(self, share: float = 1.0, reliable: bool = True) -> None:
        self._share, self._reliable = share, reliable
        self._busy_until = 0.0
        self.in_flight: deque[tuple[float, T]] = deque()  # each with its time of arrival

    def idle(self, now: float) -> bool:
        """Whether a message that is sent now would not have to queue."""
        return now + _ROUNDING >= self._busy_until

    def send(self, radio: RadioLink, now: float, message: T, size: int) -> float:
        """Send `size` bytes. Returns the time at which they are due."""
        bandwidth = self._share * (radio.settings.bandwidth or math.inf)
        self._busy_until = max(now, self._busy_until) + 8 * size / bandwidth
        due = max(self._busy_until + radio.settings.fixed_delay, self.in_flight[-1][0] if self.in_flight else now)
        if self._reliable or radio.in_contact(due):
            due = radio.next_contact(due)
            self.in_flight.append((due, message))
        return due

    @property
    def next_arrival(self) -> float:
        return self.in_flight[0][0] if self.in_flight else math.inf

    def receive(self, now: float) -> list[T]:
        arrived = []
        while self.next_arrival <= now + _ROUNDING:
            arrived.append(self.in_flight.popleft()[1])
        return arrived

    def limit_delay(self, now: float, delay: float) -> None:
        """Make every message in flight arrive within `delay`. This is for when the link's settings have changed."""
        self._busy_until = min(self._busy_until, now)
        self.in_flight = deque((min(due, now + delay), message) for due, message in self.in_flight)
