"""Shades the soil and the sky, a block of spans at a time, in short passes whose waits for memory overlap."""

import numpy as np

from grouser.render.lanemath import clip, mix
from grouser.render.lanes import WIDTH, Lanes3, bits, element, floats, load, maximum, minimum, store
from grouser.render.raster import Band
from grouser.render.regolith import COARSE, FINE, TEXELS, layer_strength, list_taps, offset, take_taps, texel_at
from grouser.render.soil_terms import (
    COARSE_LEVEL,
    FILTERED_LENGTH,
    SoilInputs,
    find_ground,
    light_ground,
    lit_step,
    plan_textures,
)
from grouser.render.spans import BLOCK_COLUMNS, BLOCK_ROWS, SPARSE, at_pixels, at_sample, list_spans, own_lanes
from grouser.render.stage import Stage
from grouser.render.view import pixel_rays
from grouser.support.arrays import Array, Record, Records
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import clamp


@monomorphic
@kernel
def shade_soil(
    band: Band, ground: tuple[Array, Array], stage: Stage, soil: SoilInputs, blocks: Records, radiance: Array
) -> None:
    """Write the band's rows of `radiance`, but for the spans that show only solids. `ground` is `sample_ground`'s."""
    block, stride, hazy = blocks[0], band.inv_depth.shape[1], stage.light[0].haze_distance < np.inf
    if not hazy:
        _clear_sky(band, radiance)
    for top in range(band.top, band.bottom + 1, BLOCK_ROWS):
        for left in range(0, stride, BLOCK_COLUMNS):
            ruts, lowest = (soil.tracks, soil.tracked), 0 if hazy else 1
            count, full, sparse = list_spans(band, ground, stage.views[0], ruts, (left, top), lowest, block)
            vectors, taps = (full + sparse - SPARSE + WIDTH - 1) // WIDTH, 0
            for vector in range(vectors):
                find_ground(stage, soil, block, _first_sample(vector, full))
            for vector in range(vectors):
                light_ground(stage, soil, block, _first_sample(vector, full), len(radiance))
            for first in range(SPARSE, sparse, WIDTH):
                taps = plan_textures(stage, soil, block, first, taps)
            for index in range(count):
                taps = _list_span_taps(band, stage, soil, block, index, taps)
            take_taps(soil.textures, block.taps, taps, block.grain)
            for index in range(count):
                _finish(stage, block, index, radiance)


@inlined
def _first_sample(vector: int, full: int) -> int:
    return vector * WIDTH + (SPARSE - full) * (vector * WIDTH >= full)


@inlined
def _clear_sky(band: Band, radiance: Array) -> None:
    channels, height, stride = radiance.shape
    for at in range(0, (band.bottom + 1 - band.top) * stride, WIDTH):
        if element(band.ids, at) <= 0 and not bits(load(band.ids, at) > 0):
            for channel in range(channels):
                store(radiance, (channel * height + band.top) * stride + at, floats(0.0))


@inlined
def _list_span_taps(band: Band, stage: Stage, soil: SoilInputs, block: Record, index: int, taps: int) -> int:
    view, span, own = stage.views[0], block.spans[np.uint64(index)], own_lanes(index)
    at = (span.y - band.top) * band.inv_depth.shape[1] + span.x
    clearance = minimum(at_pixels(block.clearance, 0, span), load(band.sunlight, at))
    store(block.grain, own + 2 * WIDTH, clearance)
    step = lit_step(stage.light[0], at_pixels(block.step, 0, span), clearance)
    rays, depth = pixel_rays(view, span.x, span.y), 1.0 / maximum(load(band.inv_depth, at), 2e-4)
    east, north = rays[0] * depth, rays[1] * depth
    taps = _list_layer(soil.layers, FINE, block, span, (east, north, step), own, taps)
    if span.near:
        store(block.grain, own + WIDTH, clip(1.5 + 1.5 * load(band.sunlight, at), 0.2, 1.0))
        return taps
    return _list_layer(soil.layers, COARSE, block, span, (east, north, step), own + WIDTH, taps)


@inlined
def _list_layer(
    layers: Records, index: int, block: Record, span: Record, pixels: Lanes3, target: int, taps: int
) -> int:
    """`pixels` are the points' east and north, and their elevation's step. All of a span is filtered alike."""
    layer, first, middle = layers[index], span.first, span.middle
    level = element(block.level, middle) - index * COARSE_LEVEL
    strength = layer_strength(layer, index, level)
    store(block.grain, target, floats(1.0 - strength))
    if not strength > 0.0:
        return taps
    u, v = texel_at(layer, pixels[0], pixels[1])
    if index == FINE and first >= SPARSE and _is_one_cell(block, first):
        du, dv = floats(at_sample(block.shift, 0, first)), floats(at_sample(block.shift, 1, first))
    else:
        du, dv = offset(layer, index, u, v)
    apart = clamp(element(block.footprint, middle) * (1 / TEXELS[index]) - 1.9, 0.0, 1.0)  # one tap spans that much
    east, north = at_sample(block.blur, 0, middle), at_sample(block.blur, 1, middle)
    apart *= 0.25 * FILTERED_LENGTH * (strength > 0.8 or index == COARSE)  # one tap will do as the finer fades out
    filtering = (
        level,
        apart * (layer.cos * east + layer.sin * north),
        apart * (layer.cos * north - layer.sin * east),
        strength,
    )
    return list_taps(index, (u + du, v + dv), pixels[2], filtering, target, block.taps, taps)


@inlined
def _is_one_cell(block: Record, first: int) -> bool:
    shift = element(block.shift, first)
    return bool(
        (shift == element(block.shift, first + 1))
        & (shift == element(block.shift, first + 2))
        & (shift == element(block.shift, first + 3))
    )


@inlined
def _finish(stage: Stage, block: Record, index: int, radiance: Array) -> None:
    light, span, own = stage.light[0], block.spans[np.uint64(index)], own_lanes(index)
    (channels, height, stride), first = radiance.shape, span.first
    coarse = load(block.grain, own + WIDTH)
    if span.near:  # its samples know nothing of the solids' shadows, in which relief casts none of its own
        coarse = mix(1.0, at_pixels(block.grain, 0, span), coarse)
    contrast = load(block.contrast, first) if first < SPARSE else floats(element(block.contrast, first + 1))
    grain = maximum(mix(1.0, maximum(load(block.grain, own), 0.1) * coarse, contrast), 0.02)
    # The grain makes a shadow's edge ragged, except under a low Sun, whose penumbra is far wider than it.
    ragged = clip(1.5 * grain - 1.5, -0.5, 0.5) * min(3 * abs(light.sun[2]), 1.0)
    sunlit = clip(0.5 + load(block.grain, own + 2 * WIDTH) + ragged, 0.0, 1.0)
    for channel in range(channels):
        color = grain * (sunlit * at_pixels(block.direct, channel, span) + at_pixels(block.ambient, channel, span))
        if light.haze_distance < np.inf:
            color += at_pixels(block.haze, channel, span)
        store(radiance, (channel * height + span.y) * stride + span.x, color)
