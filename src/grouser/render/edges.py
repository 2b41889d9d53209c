"""Smooths the stair steps of outlines, after Reshetov's morphological antialiasing (2009).

An outline is where depth jumps. Along each straight run of it, the true edge is taken to slope between the steps at
the run's two ends, and the pixels on either side are blended by how much of them it cuts off.
"""

import numpy as np

from grouser.render.lanes import WIDTH, bits, fabs, first_lane, load, maximum, minimum, ramp
from grouser.render.raster import Band
from grouser.support.arrays import Array
from grouser.support.jit import inlined, kernel, monomorphic

SKY = 2  # the plane of `edges`


@monomorphic
@kernel
def find_edges(band: Band, last: int, edges: Array) -> None:
    """Mark the band's rows down to `last`, in int32 `edges` [below, right or sky, row, span]: a bit for each pixel."""
    stride, height, words = band.inv_depth.shape[1], edges.shape[1], edges.flat
    for y in range(band.top, last + 1):
        inside = 0 < y < height - 2
        for x in range(0, stride, WIDTH):
            at, column, below, right = (y - band.top) * stride + x, ramp() + x, 0, 0
            here, beneath, beside = (
                load(band.inv_depth, at),
                load(band.inv_depth, at + stride),
                load(band.inv_depth, at + 1),
            )
            if inside and bits((minimum(beneath, beside) < 0.99 * here) | (maximum(beneath, beside) * 0.99 > here)):
                below = _jumps(band.inv_depth, at, stride, y > band.top, y + 2 <= band.bottom) & bits(
                    column < band.width
                )
                right = _jumps(band.inv_depth, at, 1, at > 0, True) & bits((column > 0) & (column < band.width - 2))
            word, plane = np.uint64((y * stride + x) >> 4), np.uint64(height * stride >> 4)
            words[word], words[word + plane], words[word + plane + plane] = below, right, bits(here <= 0.0)


@inlined
def _jumps(inv_depth: Array, at: int, step: int, has_before: bool, has_after: bool) -> int:
    """A bit mask of depth discontinuities: steps in inverse depth far larger than a neighbouring step."""
    here, there = load(inv_depth, at), load(inv_depth, at + step)
    excess = fabs(there - here) - 0.01 * maximum(here, there)
    if not bits(excess > 0.0):
        return 0
    before, after = load(inv_depth, at - step * has_before), load(inv_depth, at + step * (1 + has_after))
    beside = minimum(fabs(here - before) + 1e9 * (not has_before), fabs(after - there) + 1e9 * (not has_after))
    return bits(excess > 3.0 * beside)


@monomorphic
@kernel
def smooth_edges(edges: Array, radiance: Array) -> None:
    for side in range(2):
        count = edges.shape[1] * edges.shape[2]
        for start in range(0, count, WIDTH):
            spans = bits((load(edges, side * count + start) > 0) & (ramp() < count - start))
            while spans:
                (y, span), spans = divmod(start + first_lane(spans), edges.shape[2]), spans & (spans - 1)
                found = np.int64(edges[side, y, span])
                while found:
                    _smooth_run(edges[side], radiance, span * WIDTH + first_lane(found), y, 1 - side, side)
                    found &= found - 1


@inlined
def _has(edges: Array, x: int, y: int) -> int:
    inside = 0 <= x < WIDTH * edges.shape[1]
    return edges[np.uint64(y), np.uint64(x >> 4)] >> (x & (WIDTH - 1)) & 1 if inside else 0


@inlined
def _smooth_run(edges: Array, radiance: Array, x: int, y: int, dx: int, dy: int) -> None:
    """Blend across the run that starts at (x, y) and goes along (dx, dy), if one starts there."""
    if _has(edges, x - dx, y - dy):
        return
    count = 1
    while _has(edges, x + count * dx, y + count * dy):
        count += 1
    start = 0.5 * (_has(edges, x - dx + dy, y - dy + dx) - _has(edges, x - dx - dy, y - dy - dx))
    last_x, last_y = x + count * dx, y + count * dy
    end = 0.5 * (_has(edges, last_x + dy, last_y + dx) - _has(edges, last_x - dy, last_y - dx))
    for i in range(count if start or end else 0):
        along = (i + 0.5) / count
        shift = start * max(1 - 2 * along, 0.0) + end * max(2 * along - 1, 0.0)
        column, row = np.uint64(x + i * dx), np.uint64(y + i * dy)
        next_column, next_row = column + np.uint64(dy), row + np.uint64(dx)
        for plane in radiance:
            difference = plane[row, column] - plane[next_row, next_column]
            plane[next_row, next_column] += max(shift, 0.0) * difference
            plane[row, column] += min(shift, 0.0) * difference
