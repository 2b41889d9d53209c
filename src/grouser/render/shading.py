"""Deferred shading: from the depth and ID buffers to each pixel's radiance, depth and class."""

from typing import NamedTuple

import numpy as np

from grouser.render.labels import Label
from grouser.render.lanemath import clip, inner, mix, moved, normalized, scaled
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    fetch,
    floats,
    ints,
    load,
    maximum,
    minimum,
    ramp,
    sqrt,
    store,
    where,
)
from grouser.render.photometry import PHASES, Lighting
from grouser.render.raster import Band
from grouser.render.regolith import elevation_step, prepare_samples, take_samples
from grouser.render.rovershadow import RoverShadow, rover_sunlight
from grouser.render.shadows import SUN_WIDTH
from grouser.render.solids import (
    ATTRIBUTES,
    NORMAL_X_AND_RED,
    NORMAL_Y_AND_GREEN,
    NORMAL_Z_AND_BLUE,
    ORIGIN_AND_STONE,
    SHADE_LABEL_AND_REACH,
)
from grouser.render.spans import get, get2, get3, put
from grouser.render.stone import stone_texture
from grouser.render.terrain import ground_at
from grouser.render.tracks import Tracks, press_ruts, rut_depth
from grouser.render.view import depth_of, pixel_rays
from grouser.support.arrays import Array, Record, Records
from grouser.support.jit import inlined, kernel, subroutine

LUMINANCE = (0.2126, 0.7152, 0.0722)  # ITU-R BT.709
_SOIL, _ROVER, _RUT = int(Label.SOIL), int(Label.ROVER), int(Label.RUT)
_LABELLED_RUT = 0.001  # m deep
_ROUGH_VIEW = 0.4  # added to μ: rough ground shows its near faces, and is never seen edge on. Assumed.


class ShadingInputs(NamedTuple):
    """Everything that the shader reads, other than the band's own buffers."""

    views: Records
    lighting: Lighting
    texels: Array
    maps: Array
    attributes: Array
    textures: Array
    layers: Records
    tracks: Tracks
    rover: RoverShadow


@kernel
def shade(band: Band, inputs: ShadingInputs, spans: Records, radiance: Array) -> None:
    """Write the band's rows of `radiance` [channel, row, column], which has one channel or three.

    It goes down columns of spans, since the rows above and below a pixel read the same texels as it does.
    """
    view, light, stride = inputs.views[0], inputs.lighting.light[0], radiance.shape[2]
    for top in range(band.top, band.bottom + 1, len(spans)):
        for x in range(0, stride, WIDTH):
            rows, first = range(min(len(spans), band.bottom + 1 - top)), (top - band.top) * stride + x
            seen = soil = 0
            for i in rows:
                seen |= 0xFFFF ^ bits(load(band.ids, first + i * stride) == 0)
                soil |= bits(load(band.ids, first + i * stride) > 0)
            lit = seen or light.haze_distance < np.inf
            for i in rows if lit else range(0):
                inv_depth = load(band.inv_depth, first + i * stride)
                _set_up_span(view, light, inputs.lighting.phases, inv_depth, x, top + i, spans[i])
            if soil:
                _shade_soil(band, inputs, first, spans[: len(rows)])
            for i in rows:
                color = _finish(band, inputs, x, top + i, spans[i]) if lit else scaled(LUMINANCE, floats(0.0))
                _store_color(radiance, (top + i) * stride + x, color)


@inlined
def _store_color(radiance: Array, at: int, color: Lanes3) -> None:
    if len(radiance) == 1:
        store(radiance, at, inner(color, LUMINANCE))
    else:
        for channel in range(3):
            store(radiance, channel * radiance.shape[1] * radiance.shape[2] + at, color[channel])


@inlined
def _set_up_span(view: Record, light: Record, phases: Array, inv_depth: Lanes, x: int, y: int, span: Record) -> None:
    rays = pixel_rays(view, x, y)
    toward_eye = scaled(normalized(rays), -1.0)
    half_phase = sqrt(clip(0.5 - 0.5 * inner(toward_eye, light.sun), 0.0, 1.0))
    row = ints(half_phase * PHASES)
    value, step, lunar_share, _ = fetch(phases, 4 * row)
    depth = where(inv_depth > 0.0, depth_of(inv_depth), 1e4)
    put(span.point, rays[0] * depth, rays[1] * depth, rays[2] * depth)
    put(span.toward_eye, toward_eye[0], toward_eye[1], toward_eye[2])
    put(span.width, depth * view.pixel)
    put(span.half_phase, half_phase)
    put(span.phase_function, value + step * (half_phase * PHASES - row))
    put(span.lunar_share, lunar_share)


@inlined
def _finish(band: Band, inputs: ShadingInputs, x: int, y: int, span: Record) -> Lanes3:
    at, light = (y - band.top) * band.inv_depth.shape[1] + x, inputs.lighting.light[0]
    ids = load(band.ids, at)
    grain = mix(get(span.grain), 1.0, get(span.smoothness))
    # The grain makes a shadow's edge ragged, except under a low Sun, whose penumbra is far wider than it.
    ragged = clip(1.5 * (grain - 1.0), -0.5, 0.5) * min(3 * abs(light.sun[2]), 1.0)
    sunlit = clip(0.5 + get(span.clearance) + ragged, 0.0, 1.0)
    soil = _lit(
        light, scaled(light.soil, grain * get(span.albedo)), sunlit * get(span.reflectance), get(span.ambient), 1.0
    )
    color = _select(ids > 0, soil, scaled(LUMINANCE, floats(0.0)))
    if bits(ids < 0):
        pixels = floats(ramp() + x), floats(y), ids, load(band.sunlight, at)
        color = _select(ids < 0, _shade_solids(inputs.attributes, inputs.rover, light, pixels, span), color)
    if light.haze_distance < np.inf:
        toward_eye = get3(span.toward_eye)
        distance, up = 0.0 - inner(get3(span.point), toward_eye), maximum(0.0 - toward_eye[2], 0.0)
        sky = scaled(_blend(light.horizon, light.zenith, 1.3 * up / (up + 0.3)), _glow(get(span.half_phase)))
        color = _blend(color, sky, where(ids == 0, 1.0, distance / (distance + light.haze_distance)))
    return color


@inlined
def _glow(half_phase: Lanes) -> Lanes:
    """The sky's brightness over its mean: a wide lobe round the Sun, and a narrow one. Assumed."""
    wide = _fourth_power(half_phase * half_phase)
    return 0.89 + 0.85 * wide + 1.5 * _fourth_power(wide * wide)


@inlined
def _fourth_power(x: Lanes) -> Lanes:
    return (x * x) * (x * x)


@inlined
def _select(mask: Lanes, a: Lanes3, b: Lanes3) -> Lanes3:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inlined
def _blend(a: Lanes3, b: Lanes3, share: Lanes) -> Lanes3:
    return mix(a[0], b[0], share), mix(a[1], b[1], share), mix(a[2], b[2], share)


@inlined
def _lit(light: Record, albedo: Lanes3, direct: Lanes, ambient: Lanes, upward: Lanes) -> Lanes3:
    """The radiance of a surface that reflects the fractions `direct` of sunlight and `ambient` of ambient light."""
    around = scaled(_blend(light.groundlight, light.skylight, 0.5 + 0.5 * upward), ambient)
    total = moved(around, light.sunlight, direct)
    return albedo[0] * total[0], albedo[1] * total[1], albedo[2] * total[2]


@inlined
def _reflectance(span: Record, incidence: Lanes, normal: Lanes3, lunar: Lanes) -> Lanes:
    """The lunar-Lambert law, for the cosine of incidence μ₀, blended by `lunar` with Lambert's."""
    incidence, emission = maximum(incidence, 0.0), maximum(inner(normal, get3(span.toward_eye)), 0.0)
    seeliger = (2.0 + _ROUGH_VIEW) / (incidence + emission + _ROUGH_VIEW)
    return incidence * mix(1.0, seeliger, get(span.lunar_share) * lunar) * mix(1.0, get(span.phase_function), lunar)


@inlined
def _shade_soil(band: Band, inputs: ShadingInputs, first: int, spans: Records) -> None:
    view, light, stride = inputs.views[0], inputs.lighting.light[0], band.inv_depth.shape[1]
    tracked = False
    for i in range(len(spans)):
        span, ids = spans[i], load(band.ids, first + i * stride)
        east, north = get2(span.point)
        (slope_east, slope_north, horizon, albedo), rutted = ground_at(
            view, inputs.texels, inputs.maps, ids, east, north
        )
        tracked |= rutted
        put(span.slope, slope_east, slope_north)
        put(span.horizon, horizon)
        put(span.albedo, 1.0 + albedo)
    for span in spans:
        east, north, up = get3(span.toward_eye)
        slope_east, slope_north = get2(span.slope)
        length = get(span.width) / maximum(up - slope_east * east - slope_north * north, 0.025)
        put(span.blur, east * length, north * length)
        put(span.smoothness, floats(0.0))
        put(span.grain, floats(1.0))
        if tracked:
            press_ruts(inputs.tracks, span, light.bearing)
    for i in range(len(spans)):
        _light_soil(inputs.rover, light, load(band.sunlight, first + i * stride), spans[i])
    for layer in range(len(inputs.layers)):
        for span in spans:
            prepare_samples(inputs.textures, inputs.layers, layer, span)
        for span in spans:
            take_samples(inputs.textures, layer, span)


@inlined
def _light_soil(rover: RoverShadow, light: Record, sunlight: Lanes, span: Record) -> None:
    slope_east, slope_north = get2(span.slope)
    normal = normalized((0.0 - slope_east, 0.0 - slope_north, floats(1.0)))
    incidence = inner(normal, light.sun)
    clearance = (light.rise - get(span.horizon)) * (1 / (2.0 * SUN_WIDTH * (1.0 + light.rise * light.rise)))
    shadow = rover_sunlight(rover, get3(span.point), normal, sunlight < sunlight)
    clearance = minimum(minimum(clearance, sunlight), shadow)
    # Seen from near the Sun's direction, grains hide their own shadows. In shade they are lit from all round.
    hidden = clip(1.0 - 3.0 * get(span.half_phase), 0.0, 1.0)
    sine = mix(0.6, mix(incidence, 1.0, hidden * hidden), clip(1.5 + 1.5 * clearance, 0.0, 1.0 - light.diffuse))
    put(span.step, elevation_step(sine))
    put(span.clearance, clearance)
    put(
        span.ambient,
        clip(1.0 + light.backlight * (slope_east * light.bearing[0] + slope_north * light.bearing[1]), 0.4, 1.6),
    )
    # Where the Sun grazes, the tops of the grains still catch it.
    put(span.reflectance, _reflectance(span, 0.5 * (incidence + sqrt(incidence * incidence + 0.002)), normal, 1.0))


@subroutine
def _shade_solids(
    attributes: Array, rover: RoverShadow, light: Record, pixels: tuple[Lanes, ...], span: Record
) -> Lanes3:
    x, y, ids, sunlight = pixels
    at, point, width = maximum(-1 - ids, 0) * ATTRIBUTES, get3(span.point), get(span.width)
    nx, ny = fetch(attributes, at + NORMAL_X_AND_RED), fetch(attributes, at + NORMAL_Y_AND_GREEN)
    nz = fetch(attributes, at + NORMAL_Z_AND_BLUE)
    normal = smooth = normalized((inner(nx, (x, y, 1.0)), inner(ny, (x, y, 1.0)), inner(nz, (x, y, 1.0))))
    albedo = nx[3], ny[3], nz[3]
    origin = fetch(attributes, at + ORIGIN_AND_STONE)
    shade_height, shade_distance, label, reach = fetch(attributes, at + SHADE_LABEL_AND_REACH)
    stony = (origin[3] > 0.0) & (ids < 0)
    local, value = moved(point, origin, -1.0), floats(0.0)
    detail = where(stony, clip(0.2 * reach / width - 1.2, 0.0, 1.0), 0.0)  # none for a rock of a few pixels
    if bits(detail > 0.0):
        noise, east, north, up = stone_texture(
            (local[0] + origin[3], local[1], local[2]), where(detail > 0.0, width, 1.0)
        )
        normal, value = normalized(moved(normal, (east, north, up), -0.28 * detail)), noise * detail
    # Dust lies on a rock's top, and is banked against its foot.
    dust = where(stony, clip(maximum(normal[2] - 0.6, 0.8 - 6.0 * local[2] / reach) + 0.35 * value, 0.0, 1.0), 0.0)
    albedo = scaled(_blend(albedo, light.soil, dust), 1.0 + 0.3 * value)
    clearance = (point[2] - shade_height) / (shade_distance * SUN_WIDTH + width)
    shadow = rover_sunlight(rover, point, smooth, label == _ROVER)
    sunlit = clip(0.5 + minimum(minimum(clearance, sunlight), shadow), 0.0, 1.0)
    sunlit *= clip(1.0 + 5.0 * inner(smooth, light.sun), 0.0, 1.0)  # no bump is lit on the far side
    lunar = where(stony, 0.9, 0.0)
    direct = sunlit * _reflectance(span, inner(normal, light.sun), normal, lunar)
    ambient = 1.0 - 0.25 * light.backlight * inner(normal, light.sun)
    return _lit(light, albedo, direct, ambient, normal[2])


@kernel
def write_depth(band: Band, depth: Array) -> None:
    """The sky's depth is infinite."""
    for y in range(band.top, band.bottom + 1):
        for start in range(0, band.width, WIDTH):
            x = min(start, band.width - WIDTH)
            store(depth, y * band.width + x, 1.0 / load(band.inv_depth, (y - band.top) * band.inv_depth.shape[1] + x))


@kernel
def write_labels(band: Band, views: Records, attributes: Array, tracks: Tracks, labels: Array) -> None:
    for y in range(band.top, band.bottom + 1):
        for start in range(0, band.width, WIDTH):
            x = min(start, band.width - WIDTH)
            at = (y - band.top) * band.inv_depth.shape[1] + x
            ids = load(band.ids, at)
            east, north, _ = scaled(pixel_rays(views[0], x, y), depth_of(load(band.inv_depth, at)))
            soil = where(rut_depth(tracks, east, north) > _LABELLED_RUT, _RUT, _SOIL)
            solid = ints(fetch(attributes, maximum(-1 - ids, 0) * ATTRIBUTES + SHADE_LABEL_AND_REACH)[2])
            store(labels, y * band.width + x, where(ids > 0, soil, where(ids < 0, solid, 0)))
