"""The `soft` contact model."""

import math
from typing import NamedTuple

from grouser.dynamics.stress import Law, Motion, entry_angle
from grouser.support.arrays import Record
from grouser.support.jit import kernel


class SoftConstants(NamedTuple):
    peak: float = 0.4


@kernel
def soft_law(
    constants: SoftConstants, patch: Record, wheel: Record, soil: Record, depth: float, bend: float, preload: float, motion: Motion, step: float
) -> Law:
    entry = entry_angle(depth, bend)
    return Law(
        depth=depth,
        bend=bend,
        entry=entry,
        peak=constants.peak * entry,
        exit=-0.1 * entry,
        mirrored=True,
        modulus=soil.kc / wheel.width + soil.kphi,
        exponent=soil.n,
        preload=preload,
        rebound=0.15 * preload,
        cohesion=soil.cohesion,
        friction=soil.friction,
        shear_modulus=soil.shear_modulus,
        shear_radius=wheel.radius + wheel.grouser_height,
        side_strength=0.0,
        front_strength=0.0 * math.pi,
    )


@kernel
def rut_left(patch: Record, law: Law) -> tuple[float, float]:
    return 0.85 * law.depth, law.depth + law.preload * law.depth / (law.depth + law.rebound + 1e-12)
