"""How each planet's soil and rocks reflect light. Radiance is 1 for white paper that faces the Sun above the air."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from grouser.render.lanemath import clip, inner, mix
from grouser.render.lanes import Lanes, Lanes3, fetch, ints, maximum, rough_rsqrt, sqrt
from grouser.rovers.description import Vec3
from grouser.support.arrays import Array
from grouser.support.jit import inlined

PHASES = 512  # rows of the table, even in the sine of half the phase angle
ROUGH_VIEW = 0.4  # added to μ: rough ground shows its near faces, and is never seen edge on. Assumed.
Phase = tuple[Lanes, Lanes, Lanes]  # the sine of half the phase angle, f, and L


@dataclass(frozen=True)
class Appearance:
    """Colours are linear albedos, and are assumed. `hapke` is b, c, B₀ and h of Hapke's phase function."""

    soil: Vec3
    rock: Vec3
    hapke: tuple[float, float, float, float]
    lunar_share: float  # how much of the Lommel-Seeliger law its soil has, against the Moon's
    #: Other kinds of rock: the share of each, and its colour.
    rarer_rocks: tuple[tuple[float, Vec3], ...]


APPEARANCES = {
    # The phase function is the mare's at 643 nm (Sato et al. 2014).
    "moon": Appearance(
        (0.112, 0.105, 0.096),
        (0.15, 0.145, 0.138),
        (0.254, 0.160, 1.993, 0.0597),
        1.0,
        ((0.15, (0.27, 0.265, 0.25)), (0.2, (0.095, 0.093, 0.093))),
    ),
    "mars": Appearance(
        (0.245, 0.145, 0.074),
        (0.19, 0.128, 0.082),
        (0.2, 0.2, 0.7, 0.06),
        0.5,
        ((0.35, (0.42, 0.28, 0.155)), (0.25, (0.115, 0.105, 0.09))),
    ),
    "earth": Appearance(
        (0.33, 0.25, 0.16),
        (0.25, 0.23, 0.2),
        (0.1, 0.2, 0.3, 0.06),
        0.2,
        ((0.25, (0.42, 0.36, 0.28)), (0.2, (0.2, 0.12, 0.085))),
    ),
}


@functools.cache
def phase_table(planet: str) -> Array:
    """The soil reflects albedo f(g) [2 L μ₀ / (μ₀ + μ) + (1 − L) μ₀] at phase angle g: McEwen's lunar-Lambert law.

    f is Hapke's two-lobed Henyey-Greenstein function times his opposition surge, 1 + B₀ / (1 + tan(g / 2) / h), and is
    1 at 30°. The table is float32 [PHASES + 1, 4]: f, its step to the next row, L, and padding.
    """
    optics = APPEARANCES[planet]
    b, c, surge, width = optics.hapke
    g = 2 * np.arcsin(np.linspace(0, 1, PHASES + 1))
    lobes = sum((1 + way * c) / 2 * (1 - b * b) / (1 - way * 2 * b * np.cos(g) + b * b) ** 1.5 for way in (1, -1))
    f = lobes * (1 + surge / (1 + np.tan(g / 2) / width))
    f /= np.interp(math.radians(30), g, f)
    a = np.degrees(g)
    # McEwen's polynomial turns negative near 104°, beyond the angles that it was fitted to.
    share = optics.lunar_share * np.maximum(1 - 0.019 * a + 0.000242 * a**2 - 0.00000146 * a**3, 0)
    return np.column_stack([f, np.append(np.diff(f), 0), share, np.zeros_like(f)]).astype(np.float32)


@inlined
def phase_of(table: Array, toward_eye: Lanes3, toward_light: Lanes3) -> Phase:
    half_phase = sqrt(clip(0.5 - 0.5 * inner(toward_eye, toward_light), 0.0, 1.0))
    row = ints(half_phase * PHASES)
    value, step, lunar_share, _ = fetch(table, 4 * row)
    return half_phase, value + step * (half_phase * PHASES - row), lunar_share


@inlined
def reflectance(phase: Phase, incidence: Lanes, emission: Lanes, lunar: Lanes) -> Lanes:
    """The lunar-Lambert law for the cosines μ₀ and μ, blended by `lunar` with Lambert's."""
    incidence = maximum(incidence, 0.0)
    seeliger = (2.0 + ROUGH_VIEW) / (incidence + maximum(emission, 0.0) + ROUGH_VIEW)
    return incidence * mix(1.0, seeliger, phase[2] * lunar) * mix(1.0, phase[1], lunar)


@inlined
def rough_incidence(incidence: Lanes) -> Lanes:
    """Where light grazes the soil, the tops of the grains still catch it."""
    squared = incidence * incidence + 0.002
    return 0.5 * (incidence + squared * rough_rsqrt(squared))
