"""Lamps: cones of light that fall off with the square of the distance, each with a shadow map."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, inner, mix, moved, scaled, transformed
from grouser.render.lanes import Lanes, Lanes3, bits, fetch_two, floats, ints, maximum, sqrt, where
from grouser.render.photometry import phase_of, reflectance, rough_incidence
from grouser.render.view import Pinhole
from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.jit import inlined, subroutine

MAP_SIZE = 512  # texels
_WIDEST_MAP = math.radians(75)  # from the axis; beyond it a lamp casts no shadows
LIFT = 1.2  # texels by which a point is moved off its surface, so that it does not shadow itself

#: `intensity` is for red, green and blue, in sunlight at one metre. The beam fades between the cosines `edge` and
#: `edge` + 1 / `sharpness`. `project` takes a point from the lamp to (u z, v z, z) in its shadow map.
LAMP = record_type(
    position=("f4", 3), axis=("f4", 3), intensity=("f4", 3), edge="f4", sharpness="f4", project=("f4", 9), texel="f4"
)


@dataclass(frozen=True, eq=False)
class Beam:
    """A lamp that is on. Its light is even within the cone, and fades over the share `softness` of its solid angle."""

    X_WC: Floats  # as an optical frame
    candela: Floats  # red, green and blue
    half_angle: float
    softness: float

    @property
    def cosines(self) -> tuple[float, float]:
        """Those at which the beam has faded out, and at which it begins to fade. The lumens stay the same."""
        half = self.softness * (1 - math.cos(self.half_angle)) + 1e-6
        return math.cos(self.half_angle) - half, math.cos(self.half_angle) + half

    @property
    def pinhole(self) -> Pinhole:
        return Pinhole.from_fov(MAP_SIZE, MAP_SIZE, 2.02 * min(math.acos(max(self.cosines[0], 0.0)), _WIDEST_MAP))


class Lamps(NamedTuple):
    lamps: Records
    inv_depth: Array  # float32 [lamp, row, column]


def place_lamps(beams: list[Beam], eye: Floats, sunlight: float) -> Records:
    """`sunlight` is in lux."""
    rows = []
    for beam in beams:
        (edge, full), pinhole, intensity = beam.cosines, beam.pinhole, beam.candela / sunlight
        project = (pinhole.K @ beam.X_WC[:3, :3].T).ravel()
        rows.append(
            (beam.X_WC[:3, 3] - eye, beam.X_WC[:3, 2], intensity, edge, 1 / (full - edge), project, 1 / pinhole.focal)
        )
    return np.array(rows, LAMP)


@subroutine
def lamplight(lamps: Lamps, phases: Array, point: Lanes3, toward_eye: Lanes3, normal: Lanes3, lunar: Lanes) -> Lanes3:
    """What surfaces of albedo 1 reflect of all the lamps. `lunar` is as for `reflectance`."""
    total, emission = (floats(0.0), floats(0.0), floats(0.0)), inner(normal, toward_eye)
    for index in range(len(lamps.lamps)):
        lamp = lamps.lamps[index]
        toward_lamp = moved(lamp.position, point, -1.0)
        inverse = 1.0 / sqrt(inner(toward_lamp, toward_lamp) + 1e-6)
        way = scaled(toward_lamp, inverse)
        beam = clip((0.0 - inner(way, lamp.axis) - lamp.edge) * lamp.sharpness, 0.0, 1.0)
        if bits(beam > 0.0):
            incidence = inner(normal, way)
            incidence = mix(incidence, rough_incidence(incidence), lunar)
            light = reflectance(phase_of(phases, toward_eye, way), incidence, emission, lunar)
            light *= _unshadowed(lamps, index, moved(scaled(way, -1.0), normal, LIFT * lamp.texel), inverse)
            total = moved(total, lamp.intensity, light * beam * beam * (3.0 - 2.0 * beam) * inverse * inverse)
    return total


@inlined
def _unshadowed(lamps: Lamps, index: int, way: Lanes3, inverse_distance: Lanes) -> Lanes:
    """Percentage-closer filtering of the four nearest texels."""
    u, v, depth = transformed(lamps.lamps[index].project, way)
    scale = 1.0 / maximum(depth, 1e-3)
    u, v, own = u * scale, v * scale, 1.002 * scale * inverse_distance
    inside = (u > 0.0) & (v > 0.0) & (u < MAP_SIZE - 1.0) & (v < MAP_SIZE - 1.0)
    u, v = clip(u, 0.0, MAP_SIZE - 1.001), clip(v, 0.0, MAP_SIZE - 1.001)
    column, row = ints(u), ints(v)
    at = (row + index * MAP_SIZE) * MAP_SIZE + column
    (a, b), (c, d) = fetch_two(lamps.inv_depth, at), fetch_two(lamps.inv_depth, at + MAP_SIZE)
    upper = mix(where(a > own, 0.0, 1.0), where(b > own, 0.0, 1.0), u - column)
    lower = mix(where(c > own, 0.0, 1.0), where(d > own, 0.0, 1.0), u - column)
    return where(inside, mix(upper, lower, v - row), floats(1.0))
