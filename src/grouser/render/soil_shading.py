"""Shades the soil and the sky, a block of spans at a time, in short passes whose waits for memory overlap."""

import numpy as np

from grouser.render.lanemath import clip, normalized, scaled
from grouser.render.lanes import WIDTH, bits, floats, load, maximum, minimum, store
from grouser.render.raster import Band
from grouser.render.regolith import COARSE, FINE, list_taps, take_taps
from grouser.render.rovershadow import ground_sunlight
from grouser.render.soil_terms import (
    COARSE_LEVEL,
    SMOOTH_WIDTH,
    SoilInputs,
    find_ground,
    light_ground,
    lit_step,
    plan_textures,
)
from grouser.render.spans import BLOCK_COLUMNS, BLOCK_ROWS, SPARSE, at_pixels, list_spans, own_lanes
from grouser.render.stage import ALBEDO, LUNAR, NORMAL, Stage, Targets
from grouser.render.view import pixel_rays
from grouser.support.arrays import Array, Record, Records
from grouser.support.jit import inlined, kernel


@kernel
def shade_soil(
    band: Band, ground: tuple[Array, Array], stage: Stage, soil: SoilInputs, blocks: Records, out: Targets
) -> None:
    """Write the band's rows, but for the spans that show nothing other than solids. `ground` is `sample_ground`'s."""
    block, stride, hazy = blocks[0], band.inv_depth.shape[1], stage.light[0].haze_distance < np.inf
    if not hazy:
        _clear_sky(band, out)
    for top in range(band.top, band.bottom + 1, BLOCK_ROWS):
        for left in range(0, stride, BLOCK_COLUMNS):
            ruts, lowest = (soil.tracks, soil.tracked), 0 if hazy else 1
            count, full, sparse = list_spans(band, ground, stage.views[0], ruts, (left, top), lowest, block)
            vectors, taps = (full + sparse - SPARSE + WIDTH - 1) // WIDTH, 0
            for vector in range(vectors):
                find_ground(stage, soil, block, _first_sample(vector, full))
            for vector in range(vectors):
                light_ground(stage, soil, block, _first_sample(vector, full), len(out.radiance))
            for vector in range(vectors):
                taps = plan_textures(stage, soil, block, _first_sample(vector, full), taps)
            for index in range(count):
                taps = _list_span_taps(band, stage, soil, block, index, taps)
            take_taps(soil.textures, block.taps, taps, block.grain)
            for index in range(count):
                _finish(band, stage, block, index, out)


@inlined
def _first_sample(vector: int, full: int) -> int:
    return vector * WIDTH + (SPARSE - full) * (vector * WIDTH >= full)


@inlined
def _clear_sky(band: Band, out: Targets) -> None:
    channels, height, stride = out.radiance.shape
    for at in range(0, (band.bottom + 1 - band.top) * stride, WIDTH):
        if not bits(load(band.ids, at) > 0):
            for channel in range(channels):
                store(out.radiance, (channel * height + band.top) * stride + at, floats(0.0))


@inlined
def _is_smooth(view: Record, block: Record, first: int) -> bool:
    """Whether a span takes the coarser texture from its samples."""
    return bool(first >= SPARSE and block.inv_depth[0, first] * SMOOTH_WIDTH > view.pixel)


@inlined
def _list_span_taps(band: Band, stage: Stage, soil: SoilInputs, block: Record, index: int, taps: int) -> int:
    view, span, own = stage.views[0], block.spans[index], own_lanes(index)
    at, first = (span.y - band.top) * band.inv_depth.shape[1] + span.x, span.first
    rays, depth = pixel_rays(view, span.x, span.y), 1.0 / maximum(load(band.inv_depth, at), 2e-4)
    shadows = minimum(load(band.sunlight, at), ground_sunlight(stage.rover, scaled(rays, depth)))
    clearance = minimum(at_pixels(block.clearance, 0, first), shadows)
    store(block.grain, own + 2 * WIDTH, clearance)
    level, step = at_pixels(block.level, 0, first), lit_step(stage.light[0], at_pixels(block.step, 0, first), clearance)

    strength = at_pixels(block.strength, FINE, first)
    store(block.grain, own, 1.0 - strength)
    if bits(strength > 0.0):
        filtering = level, at_pixels(block.spread, FINE, first), step, strength
        taps = list_taps(soil.layers, FINE, (rays[0], rays[1]), depth, filtering, own, block.taps, taps)
    if _is_smooth(view, block, first):
        return taps
    strength = at_pixels(block.strength, COARSE, first)
    store(block.grain, own + WIDTH, 1.0 - strength)
    if not bits(strength > 0.0):
        return taps
    filtering = level - COARSE_LEVEL, at_pixels(block.spread, COARSE, first), step, strength
    return list_taps(soil.layers, COARSE, (rays[0], rays[1]), depth, filtering, own + WIDTH, block.taps, taps)


@inlined
def _finish(band: Band, stage: Stage, block: Record, index: int, out: Targets) -> None:
    light, span, own = stage.light[0], block.spans[index], own_lanes(index)
    (channels, height, stride), first = out.radiance.shape, span.first
    smooth = _is_smooth(stage.views[0], block, first)
    coarse = at_pixels(block.grain, 0, first) if smooth else load(block.grain, own + WIDTH)
    grain = maximum(load(block.grain, own), 0.1) * maximum(coarse, 0.1)
    # The grain makes a shadow's edge ragged, except under a low Sun, whose penumbra is far wider than it.
    ragged = clip(1.5 * grain - 1.5, -0.5, 0.5) * min(3 * abs(light.sun[2]), 1.0)
    sunlit = clip(0.5 + load(block.grain, own + 2 * WIDTH) + ragged, 0.0, 1.0)
    for channel in range(channels):
        color = grain * (sunlit * at_pixels(block.direct, channel, first) + at_pixels(block.ambient, channel, first))
        if light.haze_distance < np.inf:
            color += at_pixels(block.haze, channel, first)
        store(out.radiance, (channel * height + span.y) * stride + span.x, color)
    if len(out.surfaces):
        at, plane = (span.y - band.top) * stride + span.x, out.surfaces.shape[1] * stride
        slopes = at_pixels(block.slope, 0, first), at_pixels(block.slope, 1, first)
        for axis, values in enumerate(normalized((0.0 - slopes[0], 0.0 - slopes[1], floats(1.0)))):
            store(out.surfaces, (NORMAL + axis) * plane + at, values)
        store(out.surfaces, LUNAR * plane + at, floats(1.0))
        for channel in range(channels):
            store(out.surfaces, (ALBEDO + channel) * plane + at, grain * at_pixels(block.albedo, channel, first))
