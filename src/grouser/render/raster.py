"""Fills triangles into a band of rows, keeping the nearest at each pixel.

Corners are homogeneous, (x z, y z, z), and edges are cross products of them (Olano and Greer 1997). So a triangle that
passes behind the eye needs no clipping.
"""

from typing import NamedTuple

from grouser.render.lanemath import clip, crossed, inner, moved, scaled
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
    ints,
    load,
    maximum,
    minimum,
    ramp,
    store,
    where,
)
from grouser.render.view import NEAR
from grouser.support.arrays import Array
from grouser.support.jit import inlined, kernel

Box = tuple[int, int, int, int]  # the first and last column, then the first and last row
#: Pixels by which each triangle is widened, so that rounding opens no pinhole where three of them meet on an edge.
OVERLAP = 0.004
#: A triangle that is set up is a row of numbers: its box; for each corner, the (a, b, c) for which a x + b y + c is
#: that corner's barycentric weight over the depth, with x and y from the box's corner; the same for 1 / depth; and
#: the least and greatest 1 / depth.
LEFT, RIGHT, TOP, BOTTOM, WEIGHTS, INV_DEPTH, LIMITS, SETUP = 0, 1, 2, 3, 4, 13, 16, 18


class Band(NamedTuple):
    """Rows `top` to `bottom`, inclusive, of a picture that is being drawn."""

    inv_depth: Array  # float32 [row, column]: 1 / depth, and 0 for the sky
    ids: Array  # int32, the ID buffer: 0 for the sky, 1 + the index of a ground patch, or −1 − the index of a facet
    sunlight: Array  # float32: signed distance from the solids' shadows, in penumbra widths; 0 is half lit
    width: int
    top: int
    bottom: int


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
    """Set up 16 triangles in `out` [SETUP, WIDTH]. Returns a bit mask of those to draw, and which face the eye.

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
    left = floats(ints(minimum(left, window[1])) & -WIDTH)
    # Coordinates relative to the bounding box's corner keep small triangles precise.
    a, b, c = _from(a, left, top), _from(b, left, top), _from(c, left, top)
    normal = crossed(moved(b, a, -1.0), moved(c, a, -1.0))
    volume = inner(a, normal)
    wanted = bits(seen & ((fabs(volume) > 0.0) if backs else (volume < 0.0)))
    if wanted:
        for index, values in enumerate((left, right, top, bottom)):
            store(out, (LEFT + index) * WIDTH, values)
        for index, plane in enumerate((crossed(b, c), crossed(c, a), crossed(a, b), normal)):
            across, down, offset = scaled(plane, 1.0 / volume)
            offset += (fabs(across) + fabs(down)) * (OVERLAP if index < 3 else 0.0)
            for part, values in enumerate((across, down, offset)):
                store(out, (WEIGHTS + 3 * index + part) * WIDTH, values)
        store(out, LIMITS * WIDTH, minimum(minimum(inv_depth[0], inv_depth[1]), inv_depth[2]))
        store(out, (LIMITS + 1) * WIDTH, maximum(maximum(inv_depth[0], inv_depth[1]), inv_depth[2]))
    return wanted, volume < 0.0


@inlined
def _from(corner: Lanes3, x: Lanes, y: Lanes) -> Lanes3:
    return corner[0] - x * corner[2], corner[1] - y * corner[2], corner[2]


@inlined
def _plane(setups: Array, at: int, step: int) -> Lanes3:
    return floats(element(setups, at)), floats(element(setups, at + step)), floats(element(setups, at + 2 * step))


@inlined
def fill_triangle(band: Band, setups: Array, start: int, step: int, primitive_id: int) -> None:
    """Rasterise one triangle with a depth test. Its setup is in `setups` from `start`, with a stride of `step`."""
    left, right = int(element(setups, start + LEFT * step)), int(element(setups, start + RIGHT * step))
    top, bottom = int(element(setups, start + TOP * step)), int(element(setups, start + BOTTOM * step))
    u, v = _plane(setups, start + WEIGHTS * step, step), _plane(setups, start + (WEIGHTS + 3) * step, step)
    w, inv_depth = _plane(setups, start + (WEIGHTS + 6) * step, step), _plane(setups, start + INV_DEPTH * step, step)
    least, most = element(setups, start + LIMITS * step), element(setups, start + (LIMITS + 1) * step)
    first, stride = max(top, band.top), band.inv_depth.shape[1]
    # One loop over the box's rows and blocks together: the end of each small inner loop would be mispredicted.
    x, y = 0, first
    for _ in range((min(bottom, band.bottom) + 1 - first) * ((right - left) // WIDTH + 1)):
        across, down, at = floats(ramp() + x), floats(y - top), (y - band.top) * stride + left + x
        inside = minimum(minimum(_at(u, across, down), _at(v, across, down)), _at(w, across, down)) >= 0.0
        new, old = clip(_at(inv_depth, across, down), least, most), load(band.inv_depth, at)
        new = fenced(where(inside, fenced(where(new < 1.0 / NEAR, new, 0.0)), 0.0))
        store(band.inv_depth, at, fenced(maximum(new, old)))
        store(band.ids, at, fenced(where(new > old, primitive_id, load(band.ids, at))))
        wraps = left + x + WIDTH > right
        x, y = (x + WIDTH) * (1 - wraps), y + wraps


@inlined
def _at(plane: Lanes3, x: Lanes, y: Lanes) -> Lanes:
    return plane[0] * x + (plane[1] * y + plane[2])


@kernel
def clear(band: Band) -> None:
    for at in range(0, (band.bottom + 1 - band.top) * band.inv_depth.shape[1], WIDTH):
        store(band.inv_depth, at, floats(0.0))
        store(band.ids, at, ramp() * 0)
