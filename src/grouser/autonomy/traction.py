"""Learns from the slip how well the rover climbs on this soil.

The pilot is not told the soil. It starts from the slip curve in `Limits`, and learns two figures: its slip on level
ground, and a factor on the slope that it can climb. Both are medians of recent samples, so one rock or one patch of
sand does not change them.
"""

import statistics
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.limits import Limits

_KEPT = 150  # samples, which are about a wheel's diameter apart
_PRIOR = 12  # samples that the slip curve in `Limits` counts for
_TELLING = 0.25  # of the steepest climb, above which the slip is a sample of the grip
_LEVEL = 0.12  # of the steepest climb, below which the ground counts as level
_RANGE = 0.3, 1.1  # of `Traction.share`
# A rover that slips more than usual on the level climbs less. On lunar regolith Leo slips by 0.09 there,
# by 0.17 as it weaves, and by 0.63 up 12°.
_USUAL_LEVEL_SLIP, _LOST_GRIP = 0.05, 4.0
_LEVEL_PRIOR, _MOST_LEVEL_SLIP = 5, 0.3


@dataclass
class Traction:
    """`share` is the slope at which the rover slips as its rating expects at the limit, divided by that limit."""

    samples: list[float] = field(default_factory=list)
    level_slips: list[float] = field(default_factory=list)  # beyond the rating's, on gentle ground
    climb: float = 0.0  # the recent mean, over the same way as the slip

    @property
    def share(self) -> float:
        prior = 1 - _LOST_GRIP * max(self._level_slip - _USUAL_LEVEL_SLIP, 0.0)
        return min(max(statistics.median(self.samples + [prior] * _PRIOR), _RANGE[0]), _RANGE[1])

    def expected_slip(self, limits: Limits) -> float:
        return self._level_slip + (1 - self._level_slip) * float(limits.slip(self.climb / self.share))

    @property
    def _level_slip(self) -> float:
        return min(max(statistics.median(self.level_slips + [0.0] * _LEVEL_PRIOR), 0.0), _MOST_LEVEL_SLIP)

    def follow(self, climb: float, weight: float) -> None:
        """`climb` is the equivalent one of planning/slopes.py, and `weight` its share of the recent way."""
        self.climb += weight * (climb - self.climb)

    def learn(self, slip: float, limits: Limits) -> None:
        if self.climb > _TELLING * limits.slope * self.share:
            slopes, climbing = np.linspace(0.01, 1.1, 50) * limits.slope, 1 - (1 - slip) / (1 - self._level_slip)
            share = float(self.climb / np.interp(climbing, limits.slip(slopes), slopes))
            self.samples = [*self.samples[1 - _KEPT :], share]
        elif self.climb < _LEVEL * limits.slope:
            self.level_slips = [*self.level_slips[1 - _KEPT :], slip - float(limits.slip(self.climb / self.share))]
