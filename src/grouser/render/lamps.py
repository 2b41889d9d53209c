"""Lamps: cones of light that fall off with the square of the distance, each with a shadow map."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, inner, mix, moved, normalized, scaled, transformed
from grouser.render.lanes import WIDTH, Lanes, Lanes3, bits, fetch_two, floats, ints, load, maximum, sqrt, store, where
from grouser.render.photometry import phase_of, reflectance, rough_incidence
from grouser.render.raster import Band
from grouser.render.stage import ALBEDO, LUNAR, NORMAL, Targets
from grouser.render.view import Pinhole, depth_of, pixel_rays
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel
from grouser.support.pictures import LUMINANCE

MAP_SIZE = 512  # texels
_WIDEST_MAP = math.radians(75)  # from the axis; beyond it a lamp casts no shadows
_LIFT = 1.2  # texels by which a point is moved off its surface, so that it does not shadow itself

#: `intensity` is for each channel, in sunlight at one metre. The beam fades between the cosines `edge` and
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


def place_lamps(beams: list[Beam], eye: Floats, sunlight: float, channels: int) -> Records:
    """`sunlight` is in lux."""
    rows = []
    for beam in beams:
        (edge, full), pinhole, colors = beam.cosines, beam.pinhole, beam.candela / sunlight
        intensity = colors if channels == 3 else np.full(3, colors @ LUMINANCE)
        project = (pinhole.K @ beam.X_WC[:3, :3].T).ravel()
        rows.append(
            (beam.X_WC[:3, 3] - eye, beam.X_WC[:3, 2], intensity, edge, 1 / (full - edge), project, 1 / pinhole.focal)
        )
    return np.array(rows, LAMP)


@kernel
def add_lamplight(band: Band, views: Records, lamps: Lamps, phases: Array, out: Targets) -> None:
    (channels, height, stride), plane = out.radiance.shape, out.surfaces.shape[1] * out.surfaces.shape[2]
    for y in range(band.top, band.bottom + 1):
        for index in range(len(lamps.lamps)):
            for x in range(0, stride, WIDTH):
                at = (y - band.top) * stride + x
                seen = load(band.inv_depth, at) > 0.0
                if not bits(seen):
                    continue
                light = _light_of(band, views[0], (lamps, index), phases, out.surfaces, (x, y))
                for channel in range(channels):
                    pixel, albedo = (
                        (channel * height + y) * stride + x,
                        load(out.surfaces, (ALBEDO + channel) * plane + at),
                    )
                    added = where(seen, albedo * light * lamps.lamps[index].intensity[channel], 0.0)
                    store(out.radiance, pixel, load(out.radiance, pixel) + added)


@inlined
def _light_of(
    band: Band, view: Record, which: tuple[Lamps, int], phases: Array, surfaces: Array, pixel: tuple[int, int]
) -> Lanes:
    """What a span reflects of one lamp, for an albedo and an intensity of 1."""
    (lamps, index), (x, y) = which, pixel
    lamp, at = lamps.lamps[index], (y - band.top) * surfaces.shape[2] + x
    rays, plane = pixel_rays(view, x, y), surfaces.shape[1] * surfaces.shape[2]
    toward_lamp = moved(lamp.position, rays, 0.0 - depth_of(maximum(load(band.inv_depth, at), 1e-5)))
    inverse = 1.0 / sqrt(inner(toward_lamp, toward_lamp) + 1e-6)
    way = scaled(toward_lamp, inverse)
    beam = clip((0.0 - inner(way, lamp.axis) - lamp.edge) * lamp.sharpness, 0.0, 1.0)
    if not bits(beam > 0.0):
        return beam
    normal = (
        load(surfaces, NORMAL * plane + at),
        load(surfaces, (NORMAL + 1) * plane + at),
        load(surfaces, (NORMAL + 2) * plane + at),
    )
    lunar, toward_eye, incidence = (
        load(surfaces, LUNAR * plane + at),
        scaled(normalized(rays), -1.0),
        inner(normal, way),
    )
    incidence = mix(incidence, rough_incidence(incidence), lunar)
    light = reflectance(phase_of(phases, toward_eye, way), incidence, inner(normal, toward_eye), lunar)
    lifted = moved(scaled(way, -1.0), normal, _LIFT * lamp.texel)
    return light * beam * beam * (3.0 - 2.0 * beam) * inverse * inverse * _unshadowed(lamps, index, lifted, inverse)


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
