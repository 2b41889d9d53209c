"""A flexible wheel, as Bekker's substitute circle: it meets the soil as a larger rigid wheel would.

A wheel of radius r that is flattened by δ and sunk by z touches along an arc of radius R, with
√(R / r) = √(1 + δ / z) + √(δ / z). The flattening is the load times the wheel's radial compliance.
"""

import math
from typing import NamedTuple

from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import clamp

_FLATTEST = 100.0  # δ / z, beyond which the arc is as good as straight


class Arc(NamedTuple):
    """The part of a rim that is in the soil. At an angle θ from its middle, it is depth − bend (1 − cos θ) deep."""

    radius: float
    depth: float
    bend: float


@kernel(forceinline=True)
def substitute_arc(radius: float, depth: float, flattening: float, curvature: float) -> Arc:
    ratio = min(flattening / depth, _FLATTEST)
    radius *= (math.sqrt(1.0 + ratio) + math.sqrt(ratio)) ** 2
    return Arc(radius, depth, curvature * radius)


@kernel(forceinline=True)
def touching_arc(patch: Record, wheel: Record, overlap: float, curvature: float) -> Arc:
    """Share the `overlap` of the round wheel and the ground between flattening and sinkage, so that both bear the same
    load. Each time step takes one step of Newton's method toward that.
    """
    if wheel.compliance == 0.0:
        return Arc(wheel.radius, overlap, curvature * wheel.radius)
    excess = overlap - patch.sunk - wheel.compliance * patch.bearing
    depth = patch.sunk + excess / (1.0 + wheel.compliance * patch.stiffness)
    depth = clamp(depth, 0.5 * min(patch.sunk + patch.pit, overlap) + 1e-13, overlap)
    return substitute_arc(wheel.radius, depth, overlap - depth, curvature)
