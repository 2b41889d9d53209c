"""From what each pixel sees to its radiance, depth and class."""

from typing import NamedTuple

import numpy as np

from grouser.render.labels import Label
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    clip,
    fetch,
    floats,
    greater,
    inlined,
    inner,
    ints,
    lesser,
    load,
    mix,
    moved,
    normalized,
    ramp,
    scaled,
    sqrt,
    store,
    subroutine,
    where,
)
from grouser.render.photometry import PHASES, Lighting
from grouser.render.raster import Band
from grouser.render.regolith import soil_brightness
from grouser.render.rovershadow import RoverShadow, rover_sunlight
from grouser.render.shadows import SUN_WIDTH
from grouser.render.solids import (
    LOOKS,
    NORMAL_X_AND_RED,
    NORMAL_Y_AND_GREEN,
    NORMAL_Z_AND_BLUE,
    ORIGIN_AND_STONE,
    SHADE_AND_LABEL,
)
from grouser.render.stone import stone_texture
from grouser.render.terrain import ground_at
from grouser.render.tracks import Tracks, near_tracks, rut_depth, rut_relief
from grouser.render.view import depth_of, pixel_rays
from grouser.support.arrays import Array, Record, Records
from grouser.support.jit import kernel

LUMINANCE = (0.2126, 0.7152, 0.0722)  # ITU-R BT.709
_SOIL, _ROVER, _RUT = int(Label.SOIL), int(Label.ROVER), int(Label.RUT)
_LABELLED_RUT = 0.001  # m deep
_ROUGH_VIEW = 0.25  # added to μ: rough ground shows its near faces, and is never seen edge on. Assumed.


class Stage(NamedTuple):
    """All that shading reads."""

    views: Records
    lighting: Lighting
    texels: Array
    maps: Array
    looks: Array
    textures: Array
    layers: Records
    tracks: Tracks
    rover: RoverShadow


class Pixels(NamedTuple):
    """Sixteen pixels, and what is the same for them whatever they see."""

    place: tuple[Lanes, Lanes]  # column and row
    owners: Lanes
    point: Lanes3  # from the eye
    toward_eye: Lanes3
    width: Lanes  # of a pixel there
    sunlight: Lanes  # as in the band
    half_phase: Lanes  # the sine of half the angle between the Sun and the eye
    phase_function: Lanes
    lunar_share: Lanes


@kernel
def shade(band: Band, stage: Stage, radiance: Array) -> None:
    """Write the band's rows of `radiance` [channel, row, column], which has one channel or three."""
    view, light, stride = stage.views[0], stage.lighting.light[0], radiance.shape[2]
    for y in range(band.top, band.bottom + 1):
        for x in range(0, stride, WIDTH):
            red, green, blue = _shade_pixels(band, stage, view, light, x, y)
            if len(radiance) == 1:
                store(radiance, y * stride + x, inner((red, green, blue), LUMINANCE))
            else:
                for channel, values in enumerate((red, green, blue)):
                    store(radiance, (channel * radiance.shape[1] + y) * stride + x, values)


@inlined
def _shade_pixels(band: Band, stage: Stage, view: Record, light: Record, x: int, y: int) -> Lanes3:
    at = (y - band.top) * band.nearness.shape[1] + x
    owners = load(band.owners, at)
    hazy = light.haze_distance < np.inf
    color = (floats(0.0), floats(0.0), floats(0.0))
    if not hazy and bits(owners == 0) == 0xFFFF:
        return color
    rays = pixel_rays(view, x, y)
    stretch = sqrt(inner(rays, rays))
    toward_eye = scaled(rays, -1.0 / stretch)
    half_phase = sqrt(clip(0.5 - 0.5 * inner(toward_eye, light.sun), 0.0, 1.0))
    row = ints(half_phase * PHASES)
    value, step, lunar_share, glow = fetch(stage.lighting.phases, 4 * row)
    value += step * (half_phase * PHASES - row)
    depth = where(owners == 0, 1.0, depth_of(load(band.nearness, at)))
    point, width = scaled(rays, depth), depth * np.float32(1.0 / view.focal)
    place = floats(ramp() + x), floats(y)
    pixels = Pixels(place, owners, point, toward_eye, width, load(band.sunlight, at), half_phase, value, lunar_share)
    if bits(owners > 0):
        color = _select(owners > 0, _shade_soil(stage, view, light, pixels), color)
    if bits(owners < 0):
        color = _select(owners < 0, _shade_solids(stage.looks, stage.rover, light, pixels), color)
    if hazy:
        distance = depth * stretch
        haze = where(owners == 0, 1.0, distance / (distance + light.haze_distance))
        up = greater(0.0 - toward_eye[2], 0.0)
        color = _blend(color, scaled(_blend(light.horizon, light.zenith, 1.3 * up / (up + 0.3)), glow), haze)
    return color


@inlined
def _select(mask: Lanes, a: Lanes3, b: Lanes3) -> Lanes3:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inlined
def _blend(a: Lanes3, b: Lanes3, share: Lanes) -> Lanes3:
    return mix(a[0], b[0], share), mix(a[1], b[1], share), mix(a[2], b[2], share)


@inlined
def _lit(light: Record, albedo: Lanes3, direct: Lanes, ambient: Lanes, upward: Lanes) -> Lanes3:
    """The radiance of a surface that reflects those shares of the Sun and of the light round it."""
    around = scaled(_blend(light.groundlight, light.skylight, 0.5 + 0.5 * upward), ambient)
    total = moved(around, light.sunlight, direct)
    return albedo[0] * total[0], albedo[1] * total[1], albedo[2] * total[2]


@inlined
def _reflectance(pixels: Pixels, incidence: Lanes, emission: Lanes, lunar: Lanes) -> Lanes:
    """The lunar-Lambert law, from the cosines μ₀ and μ, blended by `lunar` with Lambert's."""
    incidence, share = greater(incidence, 0.0), pixels.lunar_share * lunar
    seeliger = (2.0 + _ROUGH_VIEW) / (incidence + greater(emission, 0.0) + _ROUGH_VIEW)
    return incidence * mix(1.0, seeliger, share) * mix(1.0, pixels.phase_function, lunar)


@inlined
def _shade_soil(stage: Stage, view: Record, light: Record, pixels: Pixels) -> Lanes3:
    east, north, _ = pixels.point
    slope_east, slope_north, horizon, albedo = ground_at(view, stage.texels, stage.maps, pixels.owners, east, north)
    normal = normalized((0.0 - slope_east, 0.0 - slope_north, floats(1.0)))
    length = pixels.width / greater(inner(normal, pixels.toward_eye), 0.025)
    blur = pixels.toward_eye[0] * length, pixels.toward_eye[1] * length
    sunward = slope_east * light.bearing[0] + slope_north * light.bearing[1]
    smoothness = floats(0.0)
    if near_tracks(stage.tracks, east, north):
        relief = rut_relief(stage.tracks, east, north, blur, light.bearing)
        horizon = greater(horizon, relief.horizon + sunward)
        normal = normalized((0.0 - slope_east - relief.east, 0.0 - slope_north - relief.north, floats(1.0)))
        smoothness = 0.5 * relief.pressed
        albedo -= 0.12 * relief.pressed
    incidence = inner(normal, light.sun)
    # Grains hide their own shadows from an eye that is near the Sun, and pressed soil has fewer.
    hidden = greater(clip(1.0 - 3.0 * pixels.half_phase, 0.0, 1.0), 0.3 * smoothness)
    clearance = (light.rise - horizon) / (1.0 + light.rise * light.rise)
    clearance = lesser(clearance * (1 / (2.0 * SUN_WIDTH)), pixels.sunlight)
    clearance = lesser(
        clearance, rover_sunlight(stage.rover.nearness, stage.rover.placement[0], pixels.point, normal, east < east)
    )
    sunlit = clip(0.5 + clearance, 0.0, 1.0)
    sine = mix(0.6, mix(incidence, 1.0, hidden * hidden), clip(2.0 * sunlit, 0.0, 1.0))
    grain = soil_brightness(stage.textures, stage.layers, (east, north), pixels.width, blur, sine)
    grain = mix(grain, 1.0, 0.6 * smoothness) * (1.0 + albedo)
    # Where the Sun grazes, the tops of the grains still catch it.
    incidence = 0.5 * (incidence + sqrt(incidence * incidence + 0.002))
    direct = sunlit * _reflectance(pixels, incidence, inner(normal, pixels.toward_eye), 1.0)
    return _lit(light, scaled(light.soil, grain), direct, 1.0, normal[2])


@subroutine
def _shade_solids(looks: Array, rover: RoverShadow, light: Record, pixels: Pixels) -> Lanes3:
    at = greater(-1 - pixels.owners, 0) * LOOKS
    x, y = pixels.place
    nx, ny = fetch(looks, at + NORMAL_X_AND_RED), fetch(looks, at + NORMAL_Y_AND_GREEN)
    nz = fetch(looks, at + NORMAL_Z_AND_BLUE)
    normal = smooth = normalized((inner(nx, (x, y, 1.0)), inner(ny, (x, y, 1.0)), inner(nz, (x, y, 1.0))))
    albedo = nx[3], ny[3], nz[3]
    origin = fetch(looks, at + ORIGIN_AND_STONE)
    shade_height, shade_distance, label, _ = fetch(looks, at + SHADE_AND_LABEL)
    stony = (origin[3] > 0.0) & (pixels.owners < 0)
    if bits(stony):
        local = moved(pixels.point, origin, -1.0)
        value, east, north, up = stone_texture(
            (local[0] + origin[3], local[1], local[2]), where(stony, pixels.width, 1.0)
        )
        normal = normalized(moved(normal, (east, north, up), where(stony, -0.24, 0.0)))
        dust = where(stony, clip(1.6 * normal[2] - 0.9 + 0.6 * value, 0.0, 0.6), 0.0)
        albedo = scaled(_blend(albedo, light.soil, dust), where(stony, 1.0 + 0.3 * value, 1.0))
    clearance = (pixels.point[2] - shade_height) / (shade_distance * SUN_WIDTH + pixels.width)
    shadow = rover_sunlight(rover.nearness, rover.placement[0], pixels.point, smooth, label == _ROVER)
    sunlit = clip(0.5 + lesser(lesser(clearance, pixels.sunlight), shadow), 0.0, 1.0)
    sunlit *= clip(1.0 + 5.0 * inner(smooth, light.sun), 0.0, 1.0)  # no bump is lit on the far side
    lunar = where(stony, 0.7, 0.0)
    direct = sunlit * _reflectance(pixels, inner(normal, light.sun), inner(normal, pixels.toward_eye), lunar)
    # Ground scatters light back toward the Sun, and so onto the faces that are turned from it.
    ambient = 1.0 - 0.4 * inner(normal, light.sun)
    return _lit(light, albedo, direct, ambient, normal[2])


@kernel
def write_depth(band: Band, depth: Array) -> None:
    """The sky's depth is infinite."""
    for at in range(0, (band.bottom + 1 - band.top) * depth.shape[1], WIDTH):
        store(depth, band.top * depth.shape[1] + at, 1.0 / load(band.nearness, at))


@kernel
def write_labels(band: Band, views: Records, looks: Array, tracks: Tracks, labels: Array) -> None:
    stride = labels.shape[1]
    for y in range(band.top, band.bottom + 1):
        for x in range(0, stride, WIDTH):
            at = (y - band.top) * stride + x
            owners = load(band.owners, at)
            east, north, _ = scaled(pixel_rays(views[0], x, y), depth_of(load(band.nearness, at)))
            soil = where(rut_depth(tracks, east, north) > _LABELLED_RUT, _RUT, _SOIL)
            solid = ints(fetch(looks, greater(-1 - owners, 0) * LOOKS + SHADE_AND_LABEL)[2])
            store(labels, y * stride + x, where(owners > 0, soil, where(owners < 0, solid, 0)))
