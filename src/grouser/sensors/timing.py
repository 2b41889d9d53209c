"""The model of rate, delay and noise that all sensors share.

Sample k is triggered at k / rate, and can be read `delay` later. It is a pure function of the motion, the seed, the
sensor's name and k. So it is computed only if somebody reads it, and is the same whoever does and whenever.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from grouser.interface.messages import StreamInfo
from grouser.support.arrays import Floats

KEPT_SECONDS = 2.0  # how far back a reader can catch up
NOISE_BLOCK = 256  # samples whose noise is drawn together
_ROUNDING = 1e-9  # s


@dataclass(frozen=True)
class Schedule:
    rate: float
    delay: float = 0.0
    #: Recent outages, in order. The triggers after the first time of each, and up to the second, give no sample.
    gaps: list[tuple[float, float]] = field(default_factory=list, compare=False)

    def trigger(self, sequence: int) -> float:
        return sequence / self.rate

    def ready(self, sequence: int) -> float:
        return sequence / self.rate + self.delay

    def newest(self, time: float) -> int:
        """The last sample that is due at `time`, lost or not. It is negative if there is none yet."""
        return math.floor((time - self.delay + _ROUNDING) * self.rate)

    def latest(self, time: float) -> int:
        """The last sample that can be read at `time`. It is negative if there is none."""
        return next(iter(self.unread(time, -1, 1)), -1) if self.gaps else self.newest(time)

    def is_lost(self, sequence: int) -> bool:
        return any(start * self.rate < sequence <= end * self.rate for start, end in self.gaps)

    def unread(self, time: float, after: int, most: int) -> Sequence[int]:
        """The samples above `after` that can be read at `time`: the newest `most` of those that are still kept."""
        newest = self.newest(time)
        first, sound = max(after + 1, newest - math.floor(KEPT_SECONDS * self.rate)), list[int]()
        for start, end in self.gaps:
            sound += range(first, min(math.floor(start * self.rate), newest) + 1)[-most:]
            first = max(first, math.floor(min(end * self.rate, newest)) + 1)
        last = range(max(first, newest + 1 - most), newest + 1)
        return [*sound, *last][-most:] if sound else last

    @property
    def spacing(self) -> float:
        """The seconds between two samples that are not lost."""
        return 1 / self.rate

    @property
    def memory(self) -> float:
        """How far into the past a sample can reach."""
        return KEPT_SECONDS + self.delay + 2 / self.rate


class Source(Protocol):
    """One stream of a simulated device."""

    info: StreamInfo
    schedule: Schedule

    def sample(self, sequence: int) -> Any:
        """The message of one trigger."""


def generator(seed: int, sensor: str, index: int = 0) -> np.random.Generator:
    """Random numbers that depend on nothing but the arguments."""
    return np.random.default_rng([seed, zlib.crc32(sensor.encode()), index])


class WhiteNoise:
    """`size` standard normal numbers for each sample of a sensor."""

    def __init__(self, seed: int, sensor: str, size: int) -> None:
        self.seed, self.sensor, self._size = seed, sensor, size
        self._index, self._block = -1, np.zeros(0)

    def __getitem__(self, sequence: int) -> Floats:
        index, row = divmod(sequence, NOISE_BLOCK)
        if index != self._index:
            self._block = generator(self.seed, self.sensor, index).standard_normal((NOISE_BLOCK, self._size))
            self._index = index
        return self._block[row]
