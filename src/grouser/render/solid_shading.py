"""Shades the pixels that show rocks, objects and rovers."""

import numpy as np

from grouser.render.atlas import Atlas, read_atlas, texture_sizes
from grouser.render.bounce import bounce_at
from grouser.render.labels import Label
from grouser.render.lamps import lamplight
from grouser.render.lanemath import blended, clip, fetch_alike, inner, log2, mix, moved, normalized, product, scaled
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    fenced,
    floats,
    ints,
    load,
    maximum,
    minimum,
    ramp,
    store,
    where,
)
from grouser.render.lighting import haze
from grouser.render.photometry import phase_of, reflectance
from grouser.render.raster import INV_DEPTH, SETUP, Band
from grouser.render.rovershadow import rover_sunlight
from grouser.render.shadow_geometry import SUN_WIDTH
from grouser.render.solids import (
    COLOR_AND_STONE,
    ORIGIN_AND_REACH,
    SHADE_LABEL_AND_TEXTURE,
    SOLID_ROW,
    Facets,
    facet_normals,
    facets_at,
)
from grouser.render.stage import Stage, channel_of
from grouser.render.stone import stone_relief
from grouser.render.view import depth_of, pixel_rays
from grouser.support.arrays import Array
from grouser.support.jit import inlined, kernel, monomorphic, subroutine

_ROVER = int(Label.ROVER)
SUBPIXELS = ((-0.125, -0.375), (0.375, -0.125), (0.125, 0.375), (-0.375, 0.125))  # a rotated grid


@monomorphic
@kernel
def shade_solids(band: Band, stage: Stage, facets: Facets, stones: Array, radiance: Array) -> None:
    stride = band.inv_depth.shape[1]
    for y in range(band.top, band.bottom + 1):
        for x in range(0, stride, WIDTH):
            if bits(load(band.ids, (y - band.top) * stride + x) < 0):
                _shade_span(band, stage, facets, stones, (x, y), radiance)


@inlined
def _shade_span(
    band: Band, stage: Stage, facets: Facets, stones: Array, pixel: tuple[int, int], radiance: Array
) -> None:
    view, light, stride = stage.views[0], stage.light[0], band.inv_depth.shape[1]
    at, x, y = (pixel[1] - band.top) * stride + pixel[0], floats(ramp() + pixel[0]), floats(pixel[1])
    ids, rays = load(band.ids, at), pixel_rays(view, pixel[0], pixel[1])
    solid, facet, depth = ids < 0, facets_at(ids), depth_of(maximum(load(band.inv_depth, at), 1e-5))
    point, width, toward_eye = scaled(rays, depth), depth * view.pixel, scaled(normalized(rays), -1.0)
    smooth, row = facet_normals(facets, facet, x, y)
    red, green, blue, stone = fetch_alike(facets.solids, row * SOLID_ROW + COLOR_AND_STONE)
    shade_height, shade_distance, label, texture = fetch_alike(facets.solids, row * SOLID_ROW + SHADE_LABEL_AND_TEXTURE)
    albedo, normal, stony = (red, green, blue), smooth, solid & (stone > 0.0)
    phase = floats(0.0), floats(1.0), floats(0.0)
    if bits(stony) or light.haze_distance < np.inf:
        phase = phase_of(stage.phases, toward_eye, light.sun)
    facing, open_sky = inner(smooth, light.sun), floats(1.0)
    sunlit = clip(1.0 + 5.0 * facing, 0.0, 1.0)  # no bump is lit on the far side
    if bits(stony):
        origin = fetch_alike(facets.solids, row * SOLID_ROW + ORIGIN_AND_REACH)
        local, detail = moved(point, origin, -1.0), where(stony, clip(0.2 * origin[3] / width - 1.2, 0.0, 1.0), 0.0)
        tone = floats(0.0)
        if bits(detail > 0.0):  # a rock of a few pixels has none
            slopes, tone, cavity = stone_relief(stones, local, smooth, (stone, origin[3]), where(stony, width, 1.0))
            # Seen from the Sun's direction, relief hides its own shadows.
            tone, cavity, relief = tone * detail, cavity * detail, clip(0.12 + 4.0 * phase[0], 0.0, 1.0)
            normal = normalized(moved(smooth, slopes, -1.0 * detail * relief))
            sunlit *= clip(1.0 + 5.0 * relief * minimum(facing + 0.1 - cavity, 0.0), 0.0, 1.0)
            open_sky = clip(1.0 - 0.7 * cavity, 0.3, 1.3)
        # Dust lies on a rock's top, and is banked against its foot.
        dust = maximum(normal[2] - 0.75, 1.0 - 7.0 * local[2] / origin[3]) + 0.3 * tone
        albedo = scaled(blended(albedo, light.soil, where(stony, clip(dust, 0.0, 1.0), 0.0)), 1.0 + 0.25 * tone)
    if bits(solid & (texture > 0.0)):
        albedo = _painted(stage.atlas, facets, (facet, ints(texture) - 1), (x, y, depth), albedo)

    clearance = minimum((point[2] - shade_height) / (shade_distance * SUN_WIDTH + width), load(band.sunlight, at))
    clearance = minimum(clearance, rover_sunlight(stage.rover, point, smooth, label == _ROVER))
    lunar = where(stony, 0.9, 0.0)
    direct = reflectance(phase, inner(normal, light.sun), inner(normal, toward_eye), lunar)
    direct *= sunlit * clip(0.5 + clearance, 0.0, 1.0)
    upward, turned = 0.5 + 0.5 * normal[2], open_sky * (1.0 - 0.25 * light.backlight * inner(normal, light.sun))
    above, below = bounce_at(stage.bounce, 2, point[0], point[1])
    ambient = moved(scaled(light.skylight, upward * turned), light.bounce, mix(below, above, upward) * turned)
    if len(stage.lamps.lamps):
        ambient = moved(ambient, lamplight(stage.lamps, stage.phases, point, toward_eye, normal, lunar), 1.0)
    color = product(albedo, moved(ambient, light.sunlight, direct))
    if light.haze_distance < np.inf:
        through, veil = haze(light, point, toward_eye, phase[0], ids == 0)
        color = moved(veil, color, through)

    for channel in range(len(radiance)):
        to = at + (channel * radiance.shape[1] + band.top) * stride
        store(radiance, to, fenced(where(solid, channel_of(color, channel, len(radiance)), load(radiance, to))))


@subroutine
def _painted(atlas: Atlas, facets: Facets, which: tuple[Lanes, Lanes], pixels: Lanes3, plain: Lanes3) -> Lanes3:
    """The mean of four reads in each pixel, which keeps a slanting texture sharp. `which` is facet and texture."""
    (x, y, depth), texture = pixels, maximum(which[1], 0)
    along, across = fetch_alike(facets.mappings, 8 * which[0]), fetch_alike(facets.mappings, 8 * which[0] + 4)
    slope_x, slope_y, _, _ = fetch_alike(facets.setups, which[0] * SETUP + INV_DEPTH)
    u, v = inner(along, (x, y, 1.0)) * depth, inner(across, (x, y, 1.0)) * depth
    u_x, u_y = (along[0] - u * slope_x) * depth, (along[1] - u * slope_y) * depth
    v_x, v_y = (across[0] - v * slope_x) * depth, (across[1] - v * slope_y) * depth
    width, height = texture_sizes(atlas, texture)
    squares = _square(u_x * width) + _square(v_x * height), _square(u_y * width) + _square(v_y * height)
    level, total = 0.5 * log2(maximum(squares[0], squares[1])) - 2.0, (floats(0.0), floats(0.0), floats(0.0))
    for right, down in SUBPIXELS:
        place = along[3] + u + right * u_x + down * u_y, across[3] + v + right * v_x + down * v_y
        total = moved(total, read_atlas(atlas, texture, place[0], place[1], level), 0.25)
    return blended(plain, total, where(which[1] >= 0, 1.0, 0.0))


@inlined
def _square(a: Lanes) -> Lanes:
    return a * a
