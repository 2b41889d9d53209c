"""The reflectance of each planet's soil and rocks, and its sky. Radiance is 1 for white paper that faces the Sun."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import Vec3
from grouser.support.arrays import Array, Floats, Records, record_type

PHASES = 512  # rows of the table, even in the sine of half the phase angle

#: `skylight` falls on a level surface, and `groundlight` on one that faces down. `bearing` is the Sun's direction on
#: the level, and `rise` the tangent of its elevation. Half of what is `haze_distance` away is lost in the haze.
#: Ground scatters light back toward the Sun, so in shade a slope that is turned from it is brighter, by `backlight`.
LIGHT = record_type(
    sun=("f4", 3),
    bearing=("f4", 2),
    rise="f4",
    sunlight=("f4", 3),
    skylight=("f4", 3),
    groundlight=("f4", 3),
    soil=("f4", 3),
    horizon=("f4", 3),
    zenith=("f4", 3),
    haze_distance="f4",
    backlight="f4",
    diffuse="f4",  # the sky's share of the light on level ground
)


@dataclass(frozen=True)
class Appearance:
    """Colours are linear albedos or radiances, and are assumed. `hapke` is b, c, B₀ and h of Hapke's phase function."""

    soil: Vec3
    rock: Vec3
    hapke: tuple[float, float, float, float]
    lunar_share: float  # how much of the Lommel-Seeliger law its soil has, against the Moon's
    optical_depth: float = 0.0  # of the air, straight up
    horizon: Vec3 = (0.0, 0.0, 0.0)
    zenith: Vec3 = (0.0, 0.0, 0.0)
    haze_distance: float = math.inf


APPEARANCES = {
    # The phase function is the mare's at 643 nm (Sato et al. 2014).
    "moon": Appearance((0.112, 0.105, 0.096), (0.165, 0.16, 0.153), (0.254, 0.160, 1.993, 0.0597), 1.0),
    "mars": Appearance(
        (0.245, 0.135, 0.074),
        (0.17, 0.112, 0.078),
        (0.2, 0.2, 0.7, 0.06),
        0.5,
        0.4,
        (0.30, 0.205, 0.125),
        (0.15, 0.09, 0.05),
        4e3,
    ),
    "earth": Appearance(
        (0.33, 0.25, 0.16),
        (0.25, 0.23, 0.2),
        (0.1, 0.2, 0.3, 0.06),
        0.2,
        0.15,
        (0.26, 0.33, 0.4),
        (0.04, 0.1, 0.26),
        2e4,
    ),
}


class Lighting(NamedTuple):
    light: Records  # one LIGHT
    phases: Array  # float32 [PHASES + 1, 4]: the soil's phase function and its step, L, and padding


@functools.cache
def phase_table(planet: str) -> Array:
    """The soil reflects albedo f(g) [2 L μ₀ / (μ₀ + μ) + (1 − L) μ₀] at phase angle g: McEwen's lunar-Lambert law.

    f is Hapke's two-lobed Henyey-Greenstein function times his opposition surge, 1 + B₀ / (1 + tan(g / 2) / h), and is
    1 at 30°.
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


def make_lighting(planet: str, sun: Floats) -> Lighting:
    optics, light = APPEARANCES[planet], np.zeros(1, LIGHT)
    level, up = max(math.hypot(sun[0], sun[1]), 1e-6), max(sun[2], 0.0)
    direct = math.exp(-optics.optical_depth / (up + 0.12))
    daylight = max(sun[2] + 0.1, 0.0) ** 0.6  # twilight ends with the Sun 6° down
    horizon, zenith = daylight * np.array(optics.horizon), daylight * np.array(optics.zenith)
    skylight = 0.4 * horizon + 0.6 * zenith
    groundlight = np.multiply(optics.soil, direct * (up + 0.03 * (sun[2] > -0.05)) + skylight)
    # Even level ground sees some sunlit slopes, and lenses scatter a little. A fifth is assumed.
    skylight += 0.2 * groundlight
    values = {"sun": sun, "bearing": sun[:2] / level, "rise": sun[2] / level, "sunlight": direct, "soil": optics.soil}
    values |= {"skylight": skylight, "groundlight": groundlight, "horizon": horizon, "zenith": zenith}
    values["backlight"] = -0.6 if optics.optical_depth else 1.6  # a sky is brightest round the Sun
    values["diffuse"] = skylight[1] / (skylight[1] + direct * up + 1e-9) if optics.optical_depth else 0.0
    for name, value in (values | {"haze_distance": optics.haze_distance}).items():
        light[name] = value
    return Lighting(light, phase_table(planet))
