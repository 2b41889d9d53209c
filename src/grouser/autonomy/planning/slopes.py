"""What sloping ground costs, by the direction in which it is driven: up, down or across.

A slope is a vector that points uphill, and whose length is the angle. Its part along the way is the pitch, and the
rest is the roll. The limits of the two make an ellipse, since loose soil is climbed no better at a slant.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from grouser.autonomy.grid import Grid, blurred, filled
from grouser.autonomy.limits import Limits
from grouser.support.arrays import Array
from grouser.support.jit import kernel

WALL = 60.0  # what is blocked, on the coarse map: finite, so that a route can leave a place that is misjudged
DOUBTFUL_COST = 3.0  # a doubtful slope is wide, so little is paid for each metre of it
LAST_RESORT = 1.1  # of the limits: the most that is tried, where nothing else leads on
_ALLOWED = 0.15  # of the cost of gentle slopes, where an operator or a plan has allowed doubtful ones
_SOFT_GRIP = 0.33  # of the grip, in ground that is suspected to be soft; assumed
_SIDEWAYS = 0.82  # a slope that is crossed costs as much slip as a climb of this share of it; measured at 20°
_UNSEEN = 0.85  # of the steepest climb: the most that is guessed of unseen ground


class SlopeRule(NamedTuple):
    climb: float
    descent: float
    across: float
    grip: float  # the climb at which the rover now expects to slip as it should at its limit

    @classmethod
    def of(cls, limits: Limits, traction: float) -> Self:
        return cls(limits.slope, limits.descent, limits.cross_slope, traction * limits.slope)


class Slopes(NamedTuple):
    """Layers on one grid."""

    rule: SlopeRule
    east: Array
    north: Array
    careful: Array  # where doubtful slopes are to be avoided
    soft: Array  # where the ground is suspected to be soft


NO_SLOPES = Slopes(SlopeRule(1.0, 1.0, 1.0, 1.0), *np.zeros((2, 0, 0), np.float32), *np.zeros((2, 0, 0), bool))


def slope_vectors(grid: Grid, ground: Array, sound: Array, scale: float) -> Array:
    """[east and north, row, column]: the slope of the `sound` cells over a length `scale`, and zero far from them."""
    weight, cells = sound.astype(np.float32), scale / grid.cell
    support = np.maximum(blurred(weight, cells), 0.05)
    north, east = (blurred(weight * rise, cells) / support for rise in np.gradient(ground, grid.cell))
    rise = np.maximum(np.hypot(east, north), 1e-6)
    return np.array([east, north]) * (np.arctan(rise) / rise)


def extrapolated(vectors: Array, known: Array, limits: Limits) -> Array:
    """Unseen ground is taken to slope as that round it does. Were it level, routes would seek it out."""
    guess = np.array([filled(layer, known) for layer in vectors])
    most = _UNSEEN * limits.slope
    return np.where(known, vectors, guess * (most / np.maximum(np.hypot(*guess), most))).astype(np.float32)


@kernel(forceinline=True)
def severity(rule: SlopeRule, pitch: float, roll: float) -> float:
    """1 at the rover's limit. The pitch is positive uphill."""
    return math.sqrt((pitch / (rule.climb if pitch > 0 else rule.descent)) ** 2 + (roll / rule.across) ** 2)


@kernel(forceinline=True)
def equivalent_climb(pitch: float, roll: float) -> float:
    """The straight climb that takes as much traction."""
    return math.sqrt(max(pitch, 0.0) ** 2 + (_SIDEWAYS * roll) ** 2)


@kernel(forceinline=True)
def _ramp(value: float, start: float, end: float) -> float:
    return min(max((value - start) / (end - start), 0.0), 1.0)


@kernel(forceinline=True)
def slope_cost(rule: SlopeRule, pitch: float, roll: float, careful: bool, soft: bool) -> float:
    """What a metre costs besides its length. The weights are assumed."""
    share, tilt = severity(rule, pitch, roll), math.sqrt(pitch**2 + roll**2) / min(rule.climb, rule.grip)
    strain = equivalent_climb(pitch, roll) / (rule.grip * (_SOFT_GRIP if soft else 1.0))
    worst = max(share, strain)
    cost = (0.4 * min(tilt, 1.0) ** 2 + 0.8 * min(strain, 1.0) ** 2) * (1.0 if careful else _ALLOWED)
    cost += careful * DOUBTFUL_COST * _ramp(worst, 0.6, 0.72)
    cost += 0.25 * WALL * _ramp(worst, 0.86 if careful else 0.93, 1.0) + 0.5 * WALL * _ramp(worst, 1.0, LAST_RESORT)
    cost += WALL * (0.1 * _ramp(tilt, 0.93, 1.05) + 0.3 * _ramp(tilt, 1.15, 1.4))  # there may be no way back
    return cost + WALL * (share > LAST_RESORT)
