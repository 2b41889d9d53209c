"""Draws the stars, the Earth and the Sun's disc into the pixels that show the sky."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grouser.render.lanes import WIDTH
from grouser.render.lighting import EARTH_ALBEDO, EARTH_RADIUS, sun_radius, transmittance
from grouser.render.renderer import Renderer, Rendering
from grouser.render.stars import catalogue
from grouser.render.view import Pinhole, look_at
from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel
from grouser.support.pictures import LUMINANCE
from grouser.support.vectors import dot, vector
from grouser.world.ground import Ground
from grouser.world.planets import PLANETS
from grouser.world.skyline import Skyline, angles_of
from grouser.world.sun import Sky

_OCEAN, _CLOUD = (0.09, 0.2, 0.46), (1.0, 1.0, 1.0)  # assumed; only their ratio counts
PROBE, PROBED_RADIUS = 16, 16 / 6  # pixels: of the view that finds how much of the Sun is hidden, and of the Sun in it
_SKYLINE_RAYS = 9  # across a disc


class SkyMarks(NamedTuple):
    """Where one of these pixels shows the sky, the share `cover` of its light is hidden, and `light` is added."""

    pixels: Array  # [row or column, pixel]; one may come twice
    cover: Floats
    light: Floats  # [channel, pixel]


def sky_marks(
    pinhole: Pinhole, X_WC: Floats, sky: Sky, ground: Ground, faintest: float, channels: int
) -> Iterator[SkyMarks]:
    """The stars, the Earth and the Sun. Stars are left out whose radiance in one pixel is below `faintest`."""
    R_WC, eye = X_WC[:3, :3], X_WC[:3, 3]
    yield from _stars(pinhole, R_WC, sky, ground, faintest, channels)
    if sky.earth is not None and (disc := _disc(pinhole, sky.earth @ R_WC, EARTH_RADIUS)):
        pixels, rays, cover = disc
        cover = cover * _above_skyline(ground, eye, rays @ R_WC.T, pinhole)
        yield SkyMarks(pixels, cover, cover * _in_channels(_earth(rays @ R_WC.T, sky.earth, sky.sun), channels).T)
    if disc := _disc(pinhole, sky.sun @ R_WC, radius := sun_radius(ground.planet)):
        pixels, rays, cover = disc
        cover = cover * _above_skyline(ground, eye, rays @ R_WC.T, pinhole)
        light = _in_channels(transmittance(ground.planet, ground.optical_depth, sky.sun[2]), channels)
        yield SkyMarks(pixels, np.zeros(len(cover)), cover * light[:, None] / radius**2)


def draw_sky(out: Rendering, pinhole: Pinhole, X_WC: Floats, sky: Sky, ground: Ground, faintest: float) -> None:
    for pixels, cover, light in sky_marks(pinhole, X_WC, sky, ground, faintest, len(out.radiance)):
        is_sky = out.sky[pixels[0], pixels[1] // WIDTH] >> pixels[1] % WIDTH & 1 > 0
        for plane, added in zip(out.radiance, light, strict=True):
            plane[*pixels[:, is_sky]] *= 1 - cover[is_sky]
            np.add.at(plane, (*pixels[:, is_sky],), added[is_sky])


class SunProbe(NamedTuple):
    """A small view toward the Sun. The share of its disc's pixels that show the sky is that of the Sun in view."""

    pinhole: Pinhole
    X_WC: Floats
    most: float  # the share that a horizon map leaves in view
    sunlight: Floats  # of the whole disc, in each channel


def sun_probe(ground: Ground, eye: Floats, sun: Floats, channels: int) -> SunProbe:
    radius = sun_radius(ground.planet)
    return SunProbe(
        Pinhole.from_fov(PROBE, PROBE, radius * PROBE / PROBED_RADIUS),
        look_at(eye, eye + sun),
        float(Skyline(ground).visible(eye, sun, radius)) if ground.horizon else 1.0,
        _in_channels(transmittance(ground.planet, ground.optical_depth, sun[2]), channels),
    )


def sunlight_at(renderer: Renderer, eye: Floats, sun: Floats, channels: int) -> Floats:
    """The Sun's light on a lens, in each channel, past whatever hides its disc."""
    probe = sun_probe(renderer.ground, eye, sun, channels)
    depth = renderer.render(probe.pinhole, probe.X_WC, 0, depth=True).depth
    assert depth is not None
    places = np.arange(PROBE) - probe.pinhole.center[0]
    return min(np.isinf(depth[np.hypot(places, places[:, None]) < PROBED_RADIUS]).mean(), probe.most) * probe.sunlight


def _above_skyline(ground: Ground, eye: Floats, rays: Floats, pinhole: Pinhole) -> Floats:
    """The share of each pixel of a disc that a horizon map leaves in view. The far mesh rounds off its crests."""
    if not ground.horizon:
        return np.ones(len(rays))
    azimuths, elevations = angles_of(rays)
    turns = (azimuths - azimuths[0] + math.pi) % math.tau - math.pi
    traced = np.linspace(turns.min(), turns.max(), _SKYLINE_RAYS)
    skyline = np.interp(turns, traced, Skyline(ground).elevation(eye, azimuths[0] + traced))
    return np.clip(0.5 + (elevations - skyline) * pinhole.focal, 0, 1)


def _in_channels(colors: Floats, channels: int) -> Floats:
    return colors if channels == 3 else (colors @ LUMINANCE)[..., None]


def _stars(
    pinhole: Pinhole, R_WC: Floats, sky: Sky, ground: Ground, faintest: float, channels: int
) -> Iterator[SkyMarks]:
    """A point that gives the irradiance E has the radiance π E / Ω in a pixel of the solid angle Ω."""
    (ways, fluxes), scale = catalogue(), math.pi * pinhole.focal**2 * PLANETS["earth"].sunlight / ground.planet.sunlight
    count = len(fluxes) - int(np.searchsorted(fluxes[::-1], faintest / scale, "right"))
    pixels, light = np.empty((2, 4 * count), np.int64), np.empty((channels, 4 * count))
    view = pinhole.K @ R_WC.T @ sky.R_WJ, np.array(sky.R_WJ[2]), int(pinhole.width), int(pinhole.height)
    if found := _spread_stars(ways[:count], fluxes, *view, float(ground.optical_depth), pixels, light):
        yield SkyMarks(pixels[:, :found], np.zeros(found), scale * light[:, :found])


@kernel
def _spread_stars(
    ways: Floats,
    fluxes: Floats,
    project: Floats,
    up: Floats,
    width: int,
    height: int,
    optical_depth: float,
    pixels: Array,
    light: Floats,
) -> int:
    """Share each star that is in view among its four nearest pixels. Returns the number of those."""
    count = 0
    for star in range(len(ways)):
        way = vector(ways[star])
        x, y, z = dot(vector(project[0]), way), dot(vector(project[1]), way), dot(vector(project[2]), way)
        if 0 < x < z * (width - 1) and 0 < y < z * (height - 1):
            x, y, flux = x / z, y / z, fluxes[star] / z**3 * math.exp(-optical_depth / max(dot(way, vector(up)), 0.025))
            for corner in range(4):
                row, column = int(y) + corner // 2, int(x) + corner % 2
                pixels[0, count], pixels[1, count] = row, column
                for channel in range(len(light)):
                    light[channel, count] = flux * (1 - abs(x - column)) * (1 - abs(y - row))
                count += 1
    return count


def _disc(pinhole: Pinhole, way: Floats, radius: float) -> tuple[Array, Floats, Floats] | None:
    """The pixels [row or column, pixel] that a disc covers, their unit rays, and the share of each."""
    x, y, z = way.tolist()
    if z < 0.1:
        return None
    column, row = pinhole.center[0] + pinhole.focal * x / z, pinhole.center[1] + pinhole.focal * y / z
    reach = 1.2 * pinhole.focal * radius / z**2 + 2
    left, right = max(column - reach, 0), min(column + reach, pinhole.width - 1)
    top, bottom = max(row - reach, 0), min(row + reach, pinhole.height - 1)
    if left > right or top > bottom:
        return None
    pixels = np.mgrid[int(top) : int(bottom) + 1, int(left) : int(right) + 1].reshape(2, -1)
    rays = np.column_stack([pixels[1], pixels[0], np.ones(pixels.shape[1])]) @ np.linalg.inv(pinhole.K).T
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    size = radius * pinhole.focal
    cover = (
        np.clip(max(size, 0.5) + 0.5 - pinhole.focal * np.linalg.norm(rays - way, axis=1), 0, 1) * min(2 * size, 1) ** 2
    )
    kept = cover > 0
    return (pixels[:, kept], rays[kept], cover[kept]) if kept.any() else None


def _earth(rays: Floats, earth: Floats, sun: Floats) -> Floats:
    """A Lambertian ball, whose albedo is 1.5 times its geometric one, with made-up clouds and no continents."""
    aside = (rays - np.outer(rays @ earth, earth)) / EARTH_RADIUS
    aside /= np.maximum(np.linalg.norm(aside, axis=1, keepdims=True), 1)
    normals = aside - np.outer(np.sqrt(np.maximum(1 - (aside**2).sum(axis=1), 0)), earth)
    random = np.random.default_rng(2)
    waves = random.normal(size=(3, 40)) * np.geomspace(3, 22, 40) * [[1], [1], [1.8]]
    clouds = np.sin(normals @ waves + random.uniform(0, 7, 40)) @ np.geomspace(0.3, 0.1, 40)
    albedo = np.add(_OCEAN, np.outer(0.5 + 0.5 * np.tanh(1.6 * clouds), np.subtract(_CLOUD, _OCEAN)))
    albedo *= 1.5 * EARTH_ALBEDO / (np.add(_OCEAN, _CLOUD) @ LUMINANCE / 2)
    return albedo * np.maximum(normals @ sun, 0)[:, None]
