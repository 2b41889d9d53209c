"""Semi-global matching (Hirschmüller 2008) along three paths: from the left, from the right and from above.

A pixel's cost is Birchfield and Tomasi's (1998), of the brightness and of its clipped gradient, summed over a block.
It is the method of OpenCV's `STEREO_SGBM_MODE_SGBM_3WAY`, with all of a pixel's disparities in one SIMD vector.
"""

from typing import NamedTuple

import cv2
import numpy as np

from grouser.support import long_vectors as simd
from grouser.support.arrays import Array
from grouser.support.jit import inlined, kernel
from grouser.support.long_vectors import STEP, Length, Vector, excess, load, maximum, minimum, store
from grouser.support.workers import for_each_band

BLOCK = 5  # px
#: The penalties for a step of one disparity between neighbours, and for a larger one.
SMALL_STEP, LARGE_STEP = 8 * BLOCK**2, 48 * BLOCK**2
STEEPEST = 31  # of the gradient, as Sobel's operator gives it
UNIQUENESS = 12  # % by which the best disparity must beat any but its neighbours
NO_MATCH = -16
_HALF = BLOCK // 2
_LEAST_SPLIT = 100_000  # pixels, from which two threads can each match half of the rows
_RUN_UP = 12  # rows above the lower half, at which its paths from above begin
_NEVER = 30_000  # more than the sum of three paths can cost
_COST, _BEST, _BELOW, _ABOVE, _RIVALS = range(5)  # a pixel's least total, its disparity, and the totals beside that


class _Row(NamedTuple):
    """The work on one row. Costs are flat [column, disparity]."""

    unsearched: Array  # uint8 [disparity]: a cost that rules out those that only fill up the vector
    pixels: Array  # uint8: the costs in each of the last BLOCK rows
    columns: Array  # their sums over those rows
    blocks: Array
    from_above: Array  # less the least of each column
    totals: Array  # of the paths so far
    choices: Array  # int32 [_COST and so on, column]
    claims: Array  # int32 [margin + column of the right picture]: its best match's cost, and in 16 bits the disparity


def match(left: Array, right: Array, count: int) -> Array:
    """The left picture's disparities below `count`, as int16 sixteenths of a pixel; or NO_MATCH.

    Beyond its left edge the right picture is taken as black, so far ground is matched up to that edge.
    """
    (height, width), sixteenths = left.shape, np.empty(left.shape, np.int16)

    def match_band(_: int, top: int, bottom: int) -> None:
        first, last = max(top - _RUN_UP, 0), bottom + _HALF + 1
        band = _match_rows(left[first : last + 1], right[first : last + 1], count)
        sixteenths[top : bottom + 1] = band[top - first : bottom + 1 - first]

    for_each_band(width, height, match_band, -(-height // 2) if left.size >= _LEAST_SPLIT else height)
    return cv2.medianBlur(sixteenths, 3)


def _match_rows(left: Array, right: Array, count: int) -> Array:
    (height, width), length = left.shape, simd.length_for(count)
    lanes = STEP * len(length)
    columns, blocks, from_above, totals = _aligned(4 * (width + 1) * lanes, np.int16).reshape(4, -1)
    row = _Row(
        np.where(np.arange(lanes) < count, 0, 255).astype(np.uint8),
        _aligned(BLOCK * width * lanes, np.uint8),
        columns,
        blocks,
        from_above,
        totals,
        np.zeros((5, width), np.int32),
        np.zeros(lanes + width, np.int32),
    )
    ours = cv2.copyMakeBorder(left, 0, 0, 2, 0, cv2.BORDER_CONSTANT)
    theirs = cv2.copyMakeBorder(right, 0, 0, lanes, 0, cv2.BORDER_CONSTANT)
    sixteenths = np.empty((height, width), np.int16)
    # The right picture is mirrored, so that a pixel's disparities lie in order in memory.
    _match(_features(ours, 1), _features(cv2.flip(theirs, 1), -1), count, length, row, sixteenths)
    return sixteenths


def _features(image: Array, sign: int) -> Array:
    """uint8 [6, row, column]: the gradient and the brightness, each with its least and most within half a pixel."""
    gradient = cv2.Sobel(image, cv2.CV_8U, 1, 0, scale=sign, delta=STEEPEST, borderType=cv2.BORDER_REPLICATE)
    features = np.empty((2, 3, *image.shape), np.uint8)
    features[0, 0], features[1, 0] = cv2.threshold(gradient, 2 * STEEPEST, 0, cv2.THRESH_TRUNC)[1], image
    for plane, *bounds in features:
        for bound, extreme in zip(bounds, (cv2.erode, cv2.dilate), strict=True):
            cv2.addWeighted(plane, 0.5, extreme(plane, np.ones((1, 3), np.uint8)), 0.5, -0.25, bound)  # rounds down
    return features.reshape(6, *image.shape)


def _aligned(size: int, kind: type[np.integer]) -> Array:
    memory = np.zeros(size + 64, kind)
    return memory[-memory.ctypes.data % 64 // memory.itemsize :][:size]


@kernel
def _match(ours: Array, mirrored: Array, count: int, length: Length, row: _Row, out: Array) -> None:
    height, width = out.shape
    for y in range(-2 * _HALF, height):  # the block's lowest row enters, and rows beyond the picture repeat its edge
        _add_pixel_costs(ours, mirrored, min(max(y + _HALF, 0), height - 1), (y + BLOCK) % BLOCK, length, row)
        if y >= 0:
            _sweep_rightward(width, length, row)
            _sweep_leftward(width, length, row)
            _refine(count, row.choices, out[y])
            _check_both_ways(row.choices, row.claims, out[y])


@inlined
def _add_pixel_costs(ours: Array, mirrored: Array, y: int, slot: int, length: Length, row: _Row) -> None:
    """Those of row `y` take the place of the oldest row's."""
    lanes, width, plane = STEP * len(length), ours.shape[2] - 2, mirrored.shape[1] * mirrored.shape[2]
    unsearched = load(row.unsearched, 0, length)
    for x in range(width):
        here, there = np.uint64(x + 2), y * mirrored.shape[2] + width - 1 - x
        gradient = ours[0, y, here], ours[1, y, here], ours[2, y, here]
        brightness = ours[3, y, here], ours[4, y, here], ours[5, y, here]
        cost = _dissimilarity(brightness, mirrored, there + 3 * plane, plane, length) >> 2
        cost = maximum(cost + _dissimilarity(gradient, mirrored, there, plane, length), unsearched)
        at, kept = x * lanes, (slot * width + x) * lanes
        store(row.columns, at, load(row.columns, at, length) + cost - load(row.pixels, kept, length))
        store(row.pixels, kept, cost)


@inlined
def _dissimilarity(ours: tuple[int, int, int], theirs: Array, at: int, plane: int, length: Length) -> Vector:
    """How far either pixel's value lies outside the range that the other has within half a pixel."""
    value, low, high = load(theirs, at, length), load(theirs, at + plane, length), load(theirs, at + 2 * plane, length)
    ours_outside = excess(ours[0], high) + excess(low, ours[0])
    return minimum(ours_outside, excess(value, ours[2]) + excess(ours[1], value))


@inlined
def _sweep_rightward(width: int, length: Length, row: _Row) -> None:
    """Sum the blocks, and extend the paths from above and from the left."""
    lanes, block = STEP * len(length), load(row.columns, 0, length)
    path, least = minimum(block, 0), 0
    for x in range(-_HALF, _HALF):
        block = block + load(row.columns, min(max(x, 0), width - 1) * lanes, length)
    for x in range(width):
        at, entering, leaving = x * lanes, min(x + _HALF, width - 1) * lanes, max(x - _HALF - 1, 0) * lanes
        block = block + load(row.columns, entering, length) - load(row.columns, leaving, length)
        path, from_above = _extended(path, least, block), _extended(load(row.from_above, at, length), 0, block)
        least = simd.least(path)
        store(row.from_above, at, from_above - simd.least(from_above))
        store(row.blocks, at, block)
        store(row.totals, at, path + from_above)


@inlined
def _extended(path: Vector, least: int, block: Vector) -> Vector:
    """The costs of a path at its next pixel, from those at its last and the least of them."""
    beside = minimum(simd.lower_neighbours(path, _NEVER), simd.higher_neighbours(path, _NEVER))
    return block + minimum(minimum(path, beside + SMALL_STEP) - least, LARGE_STEP)


@inlined
def _sweep_leftward(width: int, length: Length, row: _Row) -> None:
    """Extend the path from the right, and give each pixel the disparity for which the three paths cost least."""
    lanes, choices = STEP * len(length), row.choices
    path, least = minimum(load(row.blocks, 0, length), 0), 0
    for x in range(width - 1, -1, -1):
        path = _extended(path, least, load(row.blocks, x * lanes, length))
        least, total = simd.least(path), path + load(row.totals, x * lanes, length)
        store(row.totals, x * lanes, total)
        cost, here = simd.least(total), np.uint64(x)
        choices[_COST, here], choices[_BEST, here] = cost, simd.last_up_to(total, cost)
        choices[_RIVALS, here] = simd.count_up_to(total, _close_to(cost))
    for x in range(width):
        at = x * lanes + choices[_BEST, x]
        choices[_BELOW, x], choices[_ABOVE, x] = row.totals[np.uint64(max(at - 1, 0))], row.totals[np.uint64(at + 1)]


@inlined
def _close_to(cost: int) -> int:
    return int(np.uint32(100 * cost) // np.uint32(100 - UNIQUENESS))


@inlined
def _refine(count: int, choices: Array, out: Array) -> None:
    """Place each disparity between its neighbours by a parabola, unless another costs nearly as little."""
    for x in range(len(out)):
        cost, best, below, above = choices[_COST, x], choices[_BEST, x], choices[_BELOW, x], choices[_ABOVE, x]
        has_below, has_above, close = best > 0, best < count - 1, _close_to(cost)
        is_unique = choices[_RIVALS, x] == 1 + (has_below & (below <= close)) + (has_above & (above <= close))
        curvature = max(below + above - 2 * cost, 1)
        shift = np.int32(np.float32(16 * (below - above) + curvature) / np.float32(2 * curvature))
        out[x] = 16 * best + shift * (has_below & has_above) if is_unique else NO_MATCH


@inlined
def _check_both_ways(choices: Array, claims: Array, out: Array) -> None:
    """Drop each match whose place in the right picture has a better one of another disparity."""
    margin, unclaimed = len(claims) - len(out), _NEVER << 16
    for place in range(len(claims)):
        claims[place] = unclaimed
    for x in range(len(out)):
        at = np.uint64(margin + x - choices[_BEST, x])
        claims[at] = min(claims[at], unclaimed if out[x] == NO_MATCH else choices[_COST, x] << 16 | choices[_BEST, x])
    for x in range(len(out)):
        is_disputed = True
        for whole in (max(out[x], 0) >> 4, (max(out[x], 0) + 15) >> 4):
            claim = claims[np.uint64(margin + x - whole)]
            is_disputed &= (claim != unclaimed) & (abs((claim & 0xFFFF) - whole) > 1)
        out[x] = NO_MATCH if is_disputed else out[x]
