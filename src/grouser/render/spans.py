"""Lists the soil's spans of sixteen pixels, and the samples at which their smooth terms are computed.

Slopes, light and haze change little from one pixel to the next. So where a span sees one smooth piece of ground, they
are computed at its pixels 0, 5, 10 and 15, and interpolated. Beside a ridge, the sky or moved soil, all sixteen are
sampled. Near the eye, every second row is interpolated from those above and below it.
"""

import numpy as np

from grouser.render.lanes import (
    WIDTH,
    Lanes,
    bits,
    element,
    first_lane,
    floats,
    ints,
    load,
    load_neighbours,
    ramp,
    store,
)
from grouser.render.raster import Band
from grouser.render.regolith import COARSE, MAX_TAPS, TAP, TEXELS
from grouser.render.tracks import UNSEEN, Tracks, moved_around
from grouser.support.arrays import Array, Record, record_type
from grouser.support.jit import inlined, kernel, monomorphic

BLOCK_COLUMNS, BLOCK_ROWS = 2 * WIDTH, 16  # of pixels that are shaded together, and so share texels in the cache
_SPANS = BLOCK_COLUMNS // WIDTH * BLOCK_ROWS
SPARSE = _SPANS * WIDTH  # where the samples of the spans that have four begin
_SAMPLES = SPARSE + 4 * _SPANS + 2 * WIDTH
_ONE, _TWO, _THREE = (("f4", (count, _SAMPLES)) for count in (1, 2, 3))
_SMOOTH = np.float32(0.04)  # the most that the inverse depth of a span's four samples may bend
_STEP = np.float32(0.006)  # the most that it may change from one row of near ground to the next

#: `first` is the index of its first sample, and `middle` that of the one by which its textures are filtered.
#: `below` is the same as `first`, or that of the row below if `first` is that of the row above. A span is `near` if it
#: takes the coarser texture from its samples.
SPAN = record_type(x="i4", y="i4", first="i2", below="i2", middle="i2", near="i2")
BLOCK = record_type(
    # The samples
    x=_ONE,
    y=_ONE,
    toward_eye=_THREE,
    point=_THREE,
    inv_depth=_ONE,
    ids=("i4", _SAMPLES),
    # The ground there
    slope=_TWO,  # east and north
    horizon=_ONE,
    tone=_ONE,  # the albedo over the soil's mean
    contrast=_ONE,  # of the grain
    # How the two textures are read
    blur=_TWO,  # the long axis of a pixel's footprint, east and north
    footprint=_ONE,  # its length
    level=_ONE,  # the finer's mipmap
    shift=_TWO,  # the finer's offset
    step=_ONE,  # among the elevations that they are lit from
    # The light, for each channel
    clearance=_ONE,  # of the terrain's shadow, in penumbra widths
    direct=_THREE,
    ambient=_THREE,  # with the lamps'
    haze=_THREE,
    #: The coarser texture at the samples; then, for each span, both textures and the clearance of all shadows.
    grain=("f4", _SAMPLES + 3 * WIDTH * _SPANS),
    taps=(TAP, MAX_TAPS * (2 * _SPANS + _SAMPLES // WIDTH)),
    spans=(SPAN, _SPANS),
)

_AFTER = np.array([lane / 5 - min(lane // 5, 2) for lane in range(WIDTH)])
_SHARES = np.array([1 - _AFTER, _AFTER], np.float32) / 2
#: Where a pixel is narrower than this, in metres, the coarser texture is a smooth term too.
NEAR_WIDTH = TEXELS[COARSE] / 3.75


@inlined
def own_lanes(span: int) -> int:
    """Where a span's part of `grain` begins."""
    return _SAMPLES + 3 * WIDTH * span


@inlined
def at_samples(term: Array, index: int, first: int) -> Lanes:
    return load(term, index * _SAMPLES + first)


@inlined
def at_sample(term: Array, index: int, sample: int) -> float:
    return element(term, index * _SAMPLES + sample)


@inlined
def put_samples(term: Array, index: int, first: int, values: Lanes) -> None:
    store(term, index * _SAMPLES + first, values)


@inlined
def at_pixels(term: Array, index: int, span: Record) -> Lanes:
    if span.first < SPARSE:
        return at_samples(term, index, span.first)
    before, after = load_neighbours(term, (index * _SAMPLES + span.first, index * _SAMPLES + span.below))
    return before * load(_SHARES, 0) + after * load(_SHARES, WIDTH)


@monomorphic
@kernel
def sample_ground(band: Band, least: float, inv_depths: Array, ids: Array) -> None:
    """Keep four samples of each span, before solids hide the ground. A span that needs more gets −1 as its first ID.

    So does ground whose inverse depth is below `least`, where texels are finer than the samples.
    """
    for span in range((band.bottom + 1 - band.top) * band.inv_depth.shape[1] // WIDTH):
        at, first = WIDTH * span, np.uint64(4 * span)
        for i in range(4):
            inv_depths[first + np.uint64(i)] = element(band.inv_depth, at + 5 * i)
            ids[first + np.uint64(i)] = element(band.ids, at + 5 * i)
        a, b = element(band.inv_depth, at), element(band.inv_depth, at + 5)
        c, d = element(band.inv_depth, at + 10), element(band.inv_depth, at + 15)
        if not (a > least and abs(a - b - b + c) + abs(b - c - c + d) < _SMOOTH * d):
            ids[first] = -(bits(load(band.inv_depth, at) > 0.0) != 0)


@inlined
def list_spans(
    band: Band,
    ground: tuple[Array, Array],
    view: Record,
    ruts: tuple[Tracks, Array],
    corner: tuple[int, int],
    lowest: int,
    block: Record,
) -> tuple[int, int, int]:
    """List the spans from the `corner` of a block that have an ID of at least `lowest`.

    Returns their number, and where the samples end of those that have sixteen and of those that have four.
    """
    stride, count, full, sparse = band.inv_depth.shape[1], 0, 0, SPARSE
    last, nearest = min(corner[1] + BLOCK_ROWS - 1, band.bottom), np.float32(view.pixel / NEAR_WIDTH)
    for x in range(corner[0], min(corner[0] + BLOCK_COLUMNS, stride), WIDTH):
        full_rows = near_rows = listed = 0  # a bit for each
        for row in range(last + 1 - corner[1]):
            at = (corner[1] + row - band.top) * stride + x
            if element(band.ids, at) >= lowest or bits(load(band.ids, at) >= lowest):
                kept, y = at >> 2, corner[1] + row
                is_full = element(ground[1], kept) < 0 or _has_ruts(view, ruts, ground, kept, (x, y))
                inv_depth, beneath = element(ground[0], kept), element(ground[0], kept + (stride >> 2))
                is_near = inv_depth > nearest and (y == last or abs(beneath - inv_depth) < _STEP * inv_depth)
                listed, full_rows = listed | 1 << row, full_rows | is_full << row
                near_rows |= (is_near and not is_full) << row
        between = near_rows & near_rows << 1 & near_rows >> 1 & 0xAAAA
        while listed:
            row, span = first_lane(listed), block.spans[np.uint64(count)]
            listed, count = listed & (listed - 1), count + 1
            y, at = corner[1] + row, (corner[1] + row - band.top) * stride + x
            span.x, span.y, span.near = x, y, near_rows >> row & 1
            if full_rows >> row & 1:
                span.first, span.middle = full, full + first_lane(bits(load(band.ids, at) >= lowest))
                _put(block, full, ramp() + x, y, load(band.inv_depth, at), load(band.ids, at))
                full += WIDTH
            elif between >> row & 1:
                span.first, span.below, span.middle = sparse - 4, sparse, sparse + 1
            else:
                span.first, span.below, span.middle = sparse, sparse, sparse + 1
                for i in range(4):
                    sample, kept = np.uint64(sparse + i), (at >> 2) + i
                    block.x[0, sample], block.y[0, sample] = np.float32(x) + np.float32(5 * i), y
                    block.inv_depth[0, sample], block.ids[sample] = element(ground[0], kept), element(ground[1], kept)
                sparse += 4
    if sparse % WIDTH:  # the last vector of samples is filled up with copies
        last = sparse - 1
        _put(block, sparse, block.x[0, last], int(block.y[0, last]), block.inv_depth[0, last], block.ids[last])
    return count, full, sparse


@inlined
def _put(block: Record, first: int, x: Lanes, y: int, inv_depth: Lanes, ids: Lanes) -> None:
    store(block.x, first, floats(x))
    store(block.y, first, floats(y))
    store(block.inv_depth, first, floats(inv_depth))
    store(block.ids, first, ints(ids))


@inlined
def _has_ruts(
    view: Record, ruts: tuple[Tracks, Array], ground: tuple[Array, Array], kept: int, pixel: tuple[int, int]
) -> bool:
    """Whether any of a span's four samples, which are in `ground` from `kept`, is on moved soil or on its edge."""
    (tracks, tracked), (x, y), rays = ruts, pixel, view.rays
    first, last = element(ground[1], kept), element(ground[1], kept + 3)
    if not first or not element(tracked, first) | element(tracked, last):
        return False
    east, north = rays[0] * x + rays[1] * y + rays[2], rays[3] * x + rays[4] * y + rays[5]
    total = 0.0
    for i in range(4):
        depth = 1.0 / element(ground[0], kept + i)
        total += moved_around(tracks, (east + 5 * i * rays[0]) * depth, (north + 5 * i * rays[3]) * depth)
    return total > 8 * UNSEEN
