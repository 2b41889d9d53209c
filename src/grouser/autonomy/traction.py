"""Learns from the slip how well the rover climbs on this soil."""

from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.limits import Limits

_KEPT, _PRIOR = 150, 12  # samples, which are about a wheel's diameter apart; and those that the rating counts for
_TELLING = 0.25  # of the steepest climb: on gentler ground every soil slips little
_RANGE = 0.3, 1.1


@dataclass
class Traction:
    """The soil is told by one figure: the share of its rated slope on which the rover slips as it should at that limit.

    It is a median, so a rock or a patch of sand does not change it.
    """

    samples: list[float] = field(default_factory=list)
    climb: float = 0.0  # the recent mean, over the same way as the slip

    @property
    def share(self) -> float:
        return float(np.clip(np.median(self.samples + [1.0] * _PRIOR), *_RANGE))

    def expected_slip(self, limits: Limits) -> float:
        return float(limits.slip(self.climb / self.share))

    def follow(self, climb: float, weight: float) -> None:
        """`climb` is the equivalent one of planning/slopes.py, and `weight` its share of the recent way."""
        self.climb += weight * (climb - self.climb)

    def learn(self, slip: float, limits: Limits) -> None:
        if self.climb > _TELLING * limits.slope * self.share:
            slopes = np.linspace(0.01, 1.1, 50) * limits.slope
            self.samples = [
                *self.samples[1 - _KEPT :],
                float(self.climb / np.interp(slip, limits.slip(slopes), slopes)),
            ]
