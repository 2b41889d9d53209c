"""The soil's smooth terms at a block's samples: its slope, colour and light, and how its textures are read."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.bounce import bounce_at
from grouser.render.drape import Drape, soil_albedo
from grouser.render.lamps import lamplight
from grouser.render.lanemath import clip, inner, log2, mix, scaled, transformed
from grouser.render.lanes import Lanes, Lanes3, bits, floats, load, maximum, rough_rsqrt, sqrt, store, where
from grouser.render.lighting import haze
from grouser.render.photometry import phase_of, reflectance, rough_incidence
from grouser.render.regolith import COARSE, FINE, TEXELS, elevation_step, list_taps, offset, texel_at
from grouser.render.spans import NEAR_WIDTH, SPARSE, at_samples, put_samples
from grouser.render.stage import Stage, channel_of
from grouser.render.terrain import ground_at
from grouser.render.tracks import Tracks, moved_soil
from grouser.support.arrays import Array, Record, Records
from grouser.support.jit import inlined

COARSE_LEVEL = math.log2(TEXELS[COARSE] / TEXELS[FINE])  # by which the coarser texture's mipmap level is lower
FILTERED_LENGTH = 0.7  # of a footprint; interpolation blurs over the rest
ANISOTROPY = 2.25
SHADED_STEP = 2.23  # in shade the grains are lit from all round, which looks like a Sun 37° high


class SoilInputs(NamedTuple):
    texels: Array  # the tiles'
    maps: Array  # the patches'
    tracked: Array
    tracks: Tracks
    textures: Array
    layers: Records
    drape: Drape


@inlined
def _three(term: Array, first: int) -> Lanes3:
    return at_samples(term, 0, first), at_samples(term, 1, first), at_samples(term, 2, first)


@inlined
def find_ground(stage: Stage, soil: SoilInputs, block: Record, first: int) -> None:
    view = stage.views[0]
    rays = transformed(view.rays, (load(block.x, first), load(block.y, first), floats(1.0)))
    depth = 1.0 / maximum(load(block.inv_depth, first), view.least_inv_depth)
    point, toward_eye, width = scaled(rays, depth), scaled(rays, -1.0 / sqrt(inner(rays, rays))), depth * view.pixel
    for axis in range(3):
        put_samples(block.point, axis, first, point[axis])
        put_samples(block.toward_eye, axis, first, toward_eye[axis])
    ground, contrast = ground_at(view, soil.texels, soil.maps, load(block.ids, first), point[0], point[1]), floats(1.0)
    length = width / maximum(toward_eye[2] - ground[0] * toward_eye[0] - ground[1] * toward_eye[1], 0.025)
    blur = toward_eye[0] * length, toward_eye[1] * length
    if first < SPARSE and soil.tracked[0]:
        ground, contrast = moved_soil(soil.tracks, (point[0], point[1]), blur, ground, stage.light[0])
    squared = blur[0] * blur[0] + blur[1] * blur[1] + 1e-12
    footprint = squared * rough_rsqrt(squared) * FILTERED_LENGTH
    for axis in range(2):
        put_samples(block.slope, axis, first, ground[axis])
        put_samples(block.blur, axis, first, blur[axis])
    store(block.horizon, first, ground[2])
    store(block.tone, first, 1.0 + ground[3])
    store(block.contrast, first, contrast)
    store(block.footprint, first, footprint)
    store(block.level, first, log2(maximum(width, footprint * (1 / ANISOTROPY)) * (1 / TEXELS[FINE])))


@inlined
def light_ground(stage: Stage, soil: SoilInputs, block: Record, first: int, channels: int) -> None:
    light, point, toward_eye = stage.light[0], _three(block.point, first), _three(block.toward_eye, first)
    east, north = at_samples(block.slope, 0, first), at_samples(block.slope, 1, first)
    upright = rough_rsqrt(east * east + north * north + 1.0)
    incidence = (light.sun[2] - east * light.sun[0] - north * light.sun[1]) * upright
    emission = (toward_eye[2] - east * toward_eye[0] - north * toward_eye[1]) * upright
    phase = phase_of(stage.phases, toward_eye, light.sun)
    direct = reflectance(phase, rough_incidence(incidence), emission, 1.0)
    penumbra = light.penumbra * (1.0 + light.rise * light.rise)
    store(block.clearance, first, (light.rise - load(block.horizon, first)) * (1 / penumbra))
    hidden = clip(1.0 - 3.0 * phase[0], 0.0, 1.0)  # seen from near the Sun's direction, grains hide their own shadows
    store(block.step, first, elevation_step(mix(incidence, 1.0, hidden * hidden)))

    tone, is_sky = load(block.tone, first), load(block.inv_depth, first) <= 0.0
    albedo, contrast = soil_albedo(soil.drape, stage.atlas, point, 0.5 * load(block.footprint, first))
    store(block.contrast, first, load(block.contrast, first) * contrast)
    turned = clip(1.0 + light.backlight * (east * light.bearing[0] + north * light.bearing[1]), 0.4, 1.6)
    bounced = turned * bounce_at(stage.bounce, 1, point[0], point[1])[0]
    if light.haze_distance < np.inf:
        through, veil = haze(light, point, toward_eye, phase[0], is_sky)
        tone *= through
        for channel in range(channels):
            put_samples(block.haze, channel, first, channel_of(veil, channel, channels))
    tone, lamps = where(is_sky, 0.0, tone), (floats(0.0), floats(0.0), floats(0.0))
    if len(stage.lamps.lamps):
        normal = 0.0 - east * upright, 0.0 - north * upright, upright
        lamps = lamplight(stage.lamps, stage.phases, point, toward_eye, normal, floats(1.0))
    for channel in range(channels):
        color = tone * channel_of(albedo, channel, channels)
        ambient = (
            channel_of(light.skylight, channel, channels) * turned
            + channel_of(light.bounce, channel, channels) * bounced
        )
        put_samples(block.direct, channel, first, color * direct * channel_of(light.sunlight, channel, channels))
        put_samples(block.ambient, channel, first, color * (ambient + channel_of(lamps, channel, channels)))


@inlined
def plan_textures(stage: Stage, soil: SoilInputs, block: Record, first: int, taps: int) -> int:
    """For samples that are five pixels apart: the finer texture's offset, and the taps of the coarser if it is near."""
    east, north = at_samples(block.point, 0, first), at_samples(block.point, 1, first)
    u, v = texel_at(soil.layers[FINE], east, north)
    for axis, shift in enumerate(offset(soil.layers[FINE], FINE, u, v)):
        put_samples(block.shift, axis, first, shift)
    if not bits(load(block.inv_depth, first) * NEAR_WIDTH > 0.999 * stage.views[0].pixel):
        return taps
    layer = soil.layers[COARSE]
    u, v = texel_at(layer, east, north)
    du, dv = offset(layer, COARSE, u, v)
    store(block.grain, first, floats(1.0 - layer.contrast))
    step = lit_step(stage.light[0], load(block.step, first), load(block.clearance, first))
    return list_taps(COARSE, (u + du, v + dv), step, (0.0, 0.0, 0.0, 1.0 * layer.contrast), first, block.taps, taps)


@inlined
def lit_step(light: Record, step: Lanes, clearance: Lanes) -> Lanes:
    return mix(SHADED_STEP, step, clip(1.5 + 1.5 * clearance, 0.0, 1.0 - light.diffuse))
