"""The light that falls on a site: the Sun's, the Earth's, and the sky's. Sunlight above the air is 1."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.render.lanemath import blended, inner, moved, scaled
from grouser.render.lanes import Lanes, Lanes3, maximum, where
from grouser.render.shadow_geometry import SUN_WIDTH
from grouser.rovers.description import Vec3
from grouser.support.arrays import Floats, Record, Records, record_type, records
from grouser.support.jit import inlined
from grouser.support.pictures import LUMINANCE
from grouser.world.planets import PLANETS, Planet

EARTH_RADIUS = 0.01657  # rad, from the Moon at its mean distance
EARTH_ALBEDO = 0.37  # geometric
EARTH_TINT = (0.85, 1.0, 1.4)  # assumed
_NIGHT = math.sin(math.radians(-5))  # below this the Sun lights no slope, and the Earth casts the shadows
#: Assumed. Digging roughens the Moon's soil, and on Mars it buries the bright dust.
_DUG_DARKENING = {"moon": 0.12, "mars": 0.12}

#: The key light casts the shadows: it is the Sun, or in the lunar night the Earth. `sun` is the way to it, `bearing`
#: that way on the level, and `rise` the tangent of its elevation. `skylight` falls on a level surface. Light that the
#: ground has scattered has the colour `bounce`. Half of what is `haze_distance` away is lost in the haze.
#: Ground scatters light back toward the Sun, so in shade a slope that is turned from it is brighter, by `backlight`.
LIGHT = record_type(
    sun=("f4", 3),
    bearing=("f4", 2),
    rise="f4",
    sunlight=("f4", 3),
    skylight=("f4", 3),
    bounce=("f4", 3),
    soil=("f4", 3),
    horizon=("f4", 3),
    zenith=("f4", 3),
    aureole=("f4", 3),
    haze_distance="f4",
    backlight="f4",
    penumbra="f8",  # the angle over which the terrain's shadows on the soil fade
    diffuse="f4",  # the sky's share of the light on level ground
    dug_darkening="f4",  # the share of its albedo that soil loses when it is dug
)


@dataclass(frozen=True)
class Air:
    """All assumed. The colours are hues: the sky's brightness follows from the light that the air scatters."""

    extinction: Vec3  # of red, green and blue, over the optical depth
    absorption: Vec3  # the share of that which is lost, and not scattered
    downward: float  # the share of scattered light that goes on down
    horizon: Vec3
    zenith: Vec3
    aureole: Vec3  # close to the Sun
    scale_height: float  # m, of what makes the haze


AIRS = {
    "mars": Air((1, 1, 1), (0.04, 0.11, 0.25), 0.85, (1.4, 0.93, 0.55), (1.45, 0.92, 0.52), (0.9, 1, 1.25), 4e3),
    "earth": Air((0.65, 1, 1.7), (0.02, 0.02, 0.02), 0.6, (0.8, 1.02, 1.3), (0.4, 1.02, 2.6), (1.05, 1, 0.9), 3e3),
}


def sun_radius(planet: Planet) -> float:
    return SUN_WIDTH / 2 * math.sqrt(planet.sunlight / PLANETS["earth"].sunlight)


def earthshine(sun: Floats, earth: Floats) -> float:
    """The Earth's light over the Sun's: p ρ² Φ(α), with the phase function of a Lambertian ball."""
    phase = math.pi - math.acos(min(max(float(sun @ earth), -1.0), 1.0))
    return EARTH_ALBEDO * EARTH_RADIUS**2 * (math.sin(phase) + (math.pi - phase) * math.cos(phase)) / math.pi


def is_lit_by_earth(sun: Floats, earth: Floats | None) -> bool:
    return earth is not None and bool(sun[2] < _NIGHT < earth[2])


def air_mass(up: float) -> float:
    """The path through the air over that straight up, at the sine of an elevation. It is 40 on the horizon."""
    return 1 / (max(up, 0.0) + 0.025 * math.exp(-11 * max(up, 0.0)))


def transmittance(planet: Planet, optical_depth: float, up: float) -> Floats:
    """Beer's law, for red, green and blue."""
    air = AIRS.get(planet.name)
    return np.exp(-optical_depth * air_mass(up) * np.array(air.extinction)) if air else np.ones(3)


def make_light(
    planet: Planet, optical_depth: float, soil: Vec3, key: Floats, strength: Floats, penumbra: float = SUN_WIDTH
) -> Records:
    """One LIGHT. The key light comes from the direction `key`, with the `strength` of each colour."""
    level, direct = max(math.hypot(key[0], key[1]), 1e-6), strength * transmittance(planet, optical_depth, key[2])
    light = {"sun": key, "bearing": key[:2] / level, "rise": key[2] / level, "sunlight": direct, "soil": soil}
    light |= {"bounce": np.divide(soil, np.dot(soil, LUMINANCE)), "haze_distance": math.inf, "backlight": 1.6}
    light |= {"dug_darkening": _DUG_DARKENING.get(planet.name, 0.0), "penumbra": penumbra}
    if (air := AIRS.get(planet.name)) and optical_depth:
        light |= _sky(air, optical_depth, float(key[2]))
        sky = np.dot(light["skylight"], LUMINANCE)
        light["diffuse"] = sky / (sky + np.dot(direct, LUMINANCE) * max(key[2], 0.0) + 1e-12)
    return records(LIGHT, [light])


def _sky(air: Air, optical_depth: float, up: float) -> dict[str, object]:
    """Skylight is the beam's loss to scattering, less what goes back up or is absorbed on the way down.

    The Sun lights the air until it is 6° below the horizon, and twilight then fades tenfold in 2.5°.
    """
    height = 0.02 * math.exp(52 * (up + 0.03)) if up < -0.03 else 0.02 + (up + 0.03) * 0.95
    depth = optical_depth * np.array(air.extinction)
    scattered = -np.expm1(-depth / max(height, 0.02)) * (1 - np.array(air.absorption))
    skylight = height * scattered * air.downward * np.exp(-depth * (2 * np.array(air.absorption) + 0.1))
    mean, thin = float(np.dot(skylight, LUMINANCE)), math.exp(-optical_depth)
    brighter = 1 + 1.6 * thin  # the horizon, where one looks through more of a thin haze
    zenith = mean / (0.6 + 0.4 * brighter)
    return {
        "skylight": skylight,
        "horizon": zenith * brighter * np.array(air.horizon),
        "zenith": zenith * np.array(air.zenith),
        "aureole": 2.2 * mean * thin**0.5 * np.array(air.aureole),
        "haze_distance": air.scale_height / optical_depth,
        "backlight": -0.6 * thin**0.5,  # a sky is brightest round the Sun
    }


@inlined
def haze(light: Record, point: Lanes3, toward_eye: Lanes3, half_phase: Lanes, is_sky: Lanes) -> tuple[Lanes, Lanes3]:
    """The share of a point's light that comes through the air, and the light that the air adds.

    The sky has a wide lobe round the Sun, and a narrow one.
    """
    distance, up = 0.0 - inner(point, toward_eye), maximum(0.0 - toward_eye[2], 0.0)
    wide = _fourth_power(half_phase * half_phase)
    sky = scaled(blended(light.horizon, light.zenith, 1.3 * up / (up + 0.3)), 0.89 + 0.85 * wide)
    lost = where(is_sky, 1.0, distance / (distance + light.haze_distance))
    return 1.0 - lost, scaled(moved(sky, light.aureole, _fourth_power(wide * wide)), lost)


@inlined
def _fourth_power(x: Lanes) -> Lanes:
    return (x * x) * (x * x)
