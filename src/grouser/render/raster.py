"""Fills triangles into a band of rows, keeping the nearest at each pixel.

Corners are homogeneous, (x z, y z, z), and edges are cross products of them (Olano and Greer 1997). So a triangle that
passes behind the eye needs no clipping.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanemath import clip, crossed, greater, inner, lesser, moved, scaled
from grouser.render.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    element,
    fabs,
    fenced,
    floats,
    floor,
    load,
    maximum,
    minimum,
    ramp,
    store,
    where,
)
from grouser.render.view import NEAR
from grouser.support.arrays import Array
from grouser.support.jit import inlined, kernel, monomorphic

Box = tuple[int, int, int, int]  # the first and last column, then the first and last row
#: Pixels by which each triangle is widened, so that rounding opens no pinhole where three of them meet on an edge.
OVERLAP = 0.004
#: A triangle that is set up is a row of numbers: its box; for each edge, the (p, q) for which it crosses row y at the
#: column p y + q, and ±∞ for the side that is inside; the (a, b, c) for which a x + b y + c is 1 / depth; and the least
#: and greatest 1 / depth. x and y are from the box's corner.
LEFT, RIGHT, TOP, BOTTOM, EDGES, INV_DEPTH, LIMITS, SETUP = 0, 1, 2, 3, 4, 13, 16, 18
#: After those, `set_up` writes each corner's barycentric weight over the depth, as a plane like that of 1 / depth.
WEIGHTS, SETUP_AND_WEIGHTS = SETUP, SETUP + 9


class Band(NamedTuple):
    """Rows `top` to `bottom`, inclusive, of a picture that is being drawn. WIDTH elements after them must exist."""

    inv_depth: Array  # float32 [row, column]: 1 / depth, and 0 for the sky
    ids: Array  # int32, the ID buffer: 0 for the sky, 1 + the index of a ground patch, or −1 − the index of a facet
    sunlight: Array  # float32: signed distance from the solids' shadows, in penumbra widths; 0 is half lit
    width: int
    top: int
    bottom: int
    near: float = NEAR  # the depth before which no triangle is drawn


@inlined
def _span(
    corners: tuple[Lanes3, Lanes3, Lanes3], inv_depth: Lanes3, axis: int, first: int, last: int
) -> tuple[Lanes, Lanes]:
    """The first and last pixel along an axis that triangles may cover. With none, the last is before the first."""
    a, b, c = corners
    p, q, r = a[axis] * inv_depth[0], b[axis] * inv_depth[1], c[axis] * inv_depth[2]
    low, high = minimum(minimum(p, q), r) - OVERLAP, maximum(maximum(p, q), r) + OVERLAP
    behind = minimum(minimum(a[2], b[2]), c[2]) < NEAR
    if bits(behind):
        before = after = maximum(maximum(a[2], b[2]), c[2]) >= NEAR
        before &= (a[axis] <= last * a[2]) | (b[axis] <= last * b[2]) | (c[axis] <= last * c[2])
        after &= (a[axis] >= first * a[2]) | (b[axis] >= first * b[2]) | (c[axis] >= first * c[2])
        low, high = where(behind, first, low), where(behind, where(before & after, last, -1), high)
    return 0.0 - floor(0.0 - maximum(low, first)), floor(minimum(high, last))


@inlined
def set_up(corners: tuple[Lanes3, Lanes3, Lanes3], window: Box, backs: bool, out: Array) -> tuple[int, Lanes]:
    """Set up 16 triangles in `out` [SETUP_AND_WEIGHTS, WIDTH].

    Returns a bit mask of those to draw, and which face the eye.
    One faces the eye if its corners run anticlockwise. The others are drawn only with `backs`.
    """
    a, b, c = corners
    inv_depth = 1.0 / maximum(a[2], NEAR), 1.0 / maximum(b[2], NEAR), 1.0 / maximum(c[2], NEAR)
    top, bottom = _span(corners, inv_depth, 1, window[2], window[3])
    seen = top <= bottom
    if not bits(seen):
        return 0, seen
    left, right = _span(corners, inv_depth, 0, window[0], window[1])
    seen &= left <= right
    left = minimum(left, window[1])
    # Coordinates relative to the bounding box's corner keep small triangles precise.
    a, b, c = _from(a, left, top), _from(b, left, top), _from(c, left, top)
    normal = crossed(moved(b, a, -1.0), moved(c, a, -1.0))
    volume = inner(a, normal)
    wanted = bits(seen & ((fabs(volume) > 0.0) if backs else (volume < 0.0)))
    if wanted:
        for index, values in enumerate((left, right, top, bottom)):
            store(out, (LEFT + index) * WIDTH, values)
        scale = 1.0 / volume
        for index, plane in enumerate((crossed(b, c), crossed(c, a), crossed(a, b))):
            across, down, offset = scaled(plane, scale)
            _store_three(out, WEIGHTS + 3 * index, (across, down, offset))
            size = fabs(across) + fabs(down)
            run = -1.0 / where(fabs(across) > 1e-7 * size, across, 1e-7 * size + 1e-30)
            edge = down * run, (offset + size * OVERLAP) * run, where(run < 0.0, math.inf, -math.inf)
            _store_three(out, EDGES + 3 * index, edge)
        _store_three(out, INV_DEPTH, scaled(normal, scale))
        store(out, LIMITS * WIDTH, minimum(minimum(inv_depth[0], inv_depth[1]), inv_depth[2]))
        store(out, (LIMITS + 1) * WIDTH, maximum(maximum(inv_depth[0], inv_depth[1]), inv_depth[2]))
    return wanted, volume < 0.0


@inlined
def _from(corner: Lanes3, x: Lanes, y: Lanes) -> Lanes3:
    return corner[0] - x * corner[2], corner[1] - y * corner[2], corner[2]


@inlined
def _store_three(out: Array, first: int, values: Lanes3) -> None:
    for part in range(3):
        store(out, (first + part) * WIDTH, values[part])


@inlined
def _three(setups: Array, at: int, step: int) -> tuple[float, float, float]:
    return element(setups, at), element(setups, at + step), element(setups, at + 2 * step)


@inlined
def fill_triangle(band: Band, setups: Array, start: int, step: int, primitive_id: int) -> None:
    """Rasterise one triangle row by row, with a depth test. Its setup is in `setups` from `start`, `step` apart."""
    left, right = element(setups, start + LEFT * step), element(setups, start + RIGHT * step)
    top, bottom = int(element(setups, start + TOP * step)), int(element(setups, start + BOTTOM * step))
    a, b = _three(setups, start + EDGES * step, step), _three(setups, start + (EDGES + 3) * step, step)
    c, plane = _three(setups, start + (EDGES + 6) * step, step), _three(setups, start + INV_DEPTH * step, step)
    least, most = element(setups, start + LIMITS * step), element(setups, start + (LIMITS + 1) * step)
    stride, zero, slope = band.inv_depth.shape[1], np.float32(0), floats(ramp()) * plane[0]
    nearest = np.float32(1.0 / band.near)
    for y in range(max(top, band.top), min(bottom, band.bottom) + 1):
        down = np.float32(y - top)
        p, q, r = a[0] * down + a[1], b[0] * down + b[1], c[0] * down + c[1]
        first = np.ceil(greater(greater(lesser(p, a[2]), lesser(q, b[2])), greater(lesser(r, c[2]), zero)))
        last = lesser(lesser(greater(p, a[2]), greater(q, b[2])), lesser(greater(r, c[2]), right - left))
        row, offset = (y - band.top) * stride + int(left), plane[1] * down + plane[2]
        while first <= last:
            at = row + int(first)
            new, old = clip(slope + (plane[0] * first + offset), least, most), load(band.inv_depth, at)
            new = fenced(where((floats(ramp()) <= last - first) & (new < nearest), new, 0.0))
            store(band.inv_depth, at, fenced(maximum(new, old)))
            store(band.ids, at, fenced(where(new > old, primitive_id, load(band.ids, at))))
            first += np.float32(WIDTH)


@monomorphic
@kernel
def clear(band: Band) -> None:
    for at in range(0, (band.bottom + 1 - band.top) * band.inv_depth.shape[1], WIDTH):
        store(band.inv_depth, at, floats(0.0))
        store(band.ids, at, ramp() * 0)
