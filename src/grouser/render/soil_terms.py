"""The soil's smooth terms at a block's samples: its slope, colour and light, and how its textures are read."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.bounce import ABOVE, bounce_at
from grouser.render.drape import Drape, soil_albedo
from grouser.render.lanemath import clip, inner, log2, mix, moved, normalized, product, scaled, transformed
from grouser.render.lanes import Lanes, Lanes3, bits, floats, load, maximum, sqrt, store, where
from grouser.render.lighting import haze
from grouser.render.photometry import phase_of, reflectance, rough_incidence
from grouser.render.regolith import COARSE, FINE, TEXELS, elevation_step, layer_strength, list_taps
from grouser.render.shadows import SUN_WIDTH
from grouser.render.spans import SPARSE, at_samples, put_samples
from grouser.render.stage import Stage, channel_of
from grouser.render.terrain import ground_at
from grouser.render.tracks import Tracks, press_ruts
from grouser.render.view import depth_of
from grouser.support.arrays import Array, Record, Records
from grouser.support.jit import inlined, subroutine

COARSE_LEVEL = math.log2(TEXELS[COARSE] / TEXELS[FINE])  # by which the coarser texture's mipmap level is lower
#: Where a pixel is narrower than this, in metres, the coarser texture is a smooth term too.
SMOOTH_WIDTH = TEXELS[COARSE] / 3.75
_FILTERED_LENGTH = 0.7  # of a footprint; interpolation blurs over the rest
_ANISOTROPY = 2.25
_SHADED_STEP = 2.23  # in shade the grains are lit from all round, which looks like a Sun 37° high


class SoilInputs(NamedTuple):
    texels: Array  # the tiles'
    maps: Array  # the patches'
    tracked: Array
    tracks: Tracks
    textures: Array
    layers: Records
    drape: Drape


@inlined
def _sight(view: Record, block: Record, first: int) -> tuple[Lanes3, Lanes, Lanes]:
    """The samples' rays, the inverse of their lengths, and their depths."""
    rays = transformed(view.rays, (load(block.x, first), load(block.y, first), floats(1.0)))
    return rays, 1.0 / sqrt(inner(rays, rays)), depth_of(maximum(load(block.inv_depth, first), 1e-5))


@subroutine
def find_ground(stage: Stage, soil: SoilInputs, block: Record, first: int) -> None:
    view = stage.views[0]
    rays, shrink, depth = _sight(view, block, first)
    place, toward_eye = (rays[0] * depth, rays[1] * depth), scaled(rays, 0.0 - shrink)
    ground, pressed = ground_at(view, soil.texels, soil.maps, load(block.ids, first), place[0], place[1]), floats(0.0)
    facing = toward_eye[2] - ground[0] * toward_eye[0] - ground[1] * toward_eye[1]
    length = depth * view.pixel / maximum(facing, 0.025)
    blur = toward_eye[0] * length, toward_eye[1] * length
    if first < SPARSE and soil.tracked[0]:
        ground, pressed = press_ruts(soil.tracks, place, blur, ground, stage.light[0].bearing)
    put_samples(block.slope, 0, first, ground[0])
    put_samples(block.slope, 1, first, ground[1])
    store(block.horizon, first, ground[2])
    store(block.tone, first, 1.0 + ground[3])
    store(block.footprint, first, sqrt(blur[0] * blur[0] + blur[1] * blur[1]) * _FILTERED_LENGTH)
    store(block.contrast, first, 1.0 - pressed)


@subroutine
def light_ground(stage: Stage, soil: SoilInputs, block: Record, first: int, channels: int) -> None:
    view, light = stage.views[0], stage.light[0]
    rays, shrink, depth = _sight(view, block, first)
    point, toward_eye = scaled(rays, depth), scaled(rays, 0.0 - shrink)
    slope_east, slope_north = at_samples(block.slope, 0, first), at_samples(block.slope, 1, first)
    normal = normalized((0.0 - slope_east, 0.0 - slope_north, floats(1.0)))
    phase, incidence = phase_of(stage.phases, toward_eye, light.sun), inner(normal, light.sun)
    direct = reflectance(phase, rough_incidence(incidence), inner(normal, toward_eye), 1.0)
    penumbra = 2.0 * SUN_WIDTH * (1.0 + light.rise * light.rise)
    store(block.clearance, first, (light.rise - load(block.horizon, first)) * (1 / penumbra))
    hidden = clip(1.0 - 3.0 * phase[0], 0.0, 1.0)  # seen from near the Sun's direction, grains hide their own shadows
    store(block.step, first, elevation_step(mix(incidence, 1.0, hidden * hidden)))

    turned = clip(1.0 + light.backlight * (slope_east * light.bearing[0] + slope_north * light.bearing[1]), 0.4, 1.6)
    ambient = scaled(moved(light.skylight, light.bounce, bounce_at(stage.bounce, ABOVE, point[0], point[1])), turned)
    albedo, contrast = soil_albedo(
        soil.drape, stage.atlas, point, maximum(depth * view.pixel, load(block.footprint, first) * 0.3)
    )
    albedo, veil = scaled(albedo, load(block.tone, first)), (floats(0.0), floats(0.0), floats(0.0))
    store(block.contrast, first, load(block.contrast, first) * contrast)
    through = where(load(block.inv_depth, first) > 0.0, 1.0, 0.0)
    if light.haze_distance < np.inf:
        through, veil = haze(light, point, toward_eye, phase[0], load(block.inv_depth, first) <= 0.0)
    albedo = scaled(albedo, through)
    for channel in range(channels):
        put_samples(block.albedo, channel, first, channel_of(albedo, channel, channels))
        sunlit = channel_of(product(albedo, light.sunlight), channel, channels)
        put_samples(block.direct, channel, first, sunlit * direct)
        put_samples(block.ambient, channel, first, channel_of(product(albedo, ambient), channel, channels))
        put_samples(block.haze, channel, first, channel_of(veil, channel, channels))


@subroutine
def plan_textures(stage: Stage, soil: SoilInputs, block: Record, first: int, taps: int) -> int:
    """Also lists the coarser texture's taps where it is smooth. Returns the new number of taps."""
    view = stage.views[0]
    rays, _, depth = _sight(view, block, first)
    length, width = load(block.footprint, first), depth * view.pixel
    level = log2(maximum(width, length * (1 / _ANISOTROPY)) * (1 / TEXELS[FINE]))
    store(block.level, first, level)
    level_ray = sqrt(rays[0] * rays[0] + rays[1] * rays[1]) + 1e-6
    for layer in range(2):
        strength = layer_strength(soil.layers, layer, level - layer * COARSE_LEVEL) * load(block.contrast, first)
        put_samples(block.strength, layer, first, strength * where(load(block.inv_depth, first) > 0.0, 1.0, 0.0))
        apart = clip(length * (1 / TEXELS[layer]) - 1.6, 0.0, 1.0)  # one tap spans about that many texels
        put_samples(block.spread, layer, first, 0.25 * length * apart / level_ray)
    if first < SPARSE or not bits(width < 1.01 * SMOOTH_WIDTH):
        return taps
    strength = at_samples(block.strength, COARSE, first)
    store(block.grain, first, 1.0 - strength)
    step = lit_step(stage.light[0], load(block.step, first), load(block.clearance, first))
    filtering = level - COARSE_LEVEL, at_samples(block.spread, COARSE, first), step, strength
    return list_taps(soil.layers, COARSE, (rays[0], rays[1]), depth, filtering, first, block.taps, taps)


@inlined
def lit_step(light: Record, step: Lanes, clearance: Lanes) -> Lanes:
    return mix(_SHADED_STEP, step, clip(1.5 + 1.5 * clearance, 0.0, 1.0 - light.diffuse))
