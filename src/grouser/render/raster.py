"""Fills triangles into a band of rows, keeping the nearest at each pixel.

Corners are homogeneous, (x z, y z, z), and edges are cross products of them (Olano and Greer 1997). So a triangle that
passes behind the eye needs no clipping.
"""

import math
from typing import NamedTuple

from grouser.render.lanes import WIDTH, floats, inlined, lesser, load, ramp, store, where
from grouser.render.view import NEAR
from grouser.support.arrays import Array
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, cross, dot, scale

Box = tuple[int, int, int, int]  # the first and last column, then the first and last row
#: Pixels by which each triangle is widened, so that rounding opens no pinhole where three of them meet on an edge.
OVERLAP = 0.004


class Band(NamedTuple):
    """Rows `top` to `bottom`, inclusive, of a picture that is being drawn."""

    nearness: Array  # float32 [row, column]: 1 / depth, and 0 for the sky
    owners: Array  # int32: 0 for the sky, 1 + the index of a patch of ground, or −1 − the index of a facet
    sunlight: Array  # float32: how far clear of the shadows of solids, in penumbra widths; 0 is half lit
    width: int
    top: int
    bottom: int


@inlined
def pixel_box(a: Vector, b: Vector, c: Vector, window: Box) -> Box:
    """The pixels of `window` that a triangle may cover. With none, a last index is before its first."""
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    for start, end in ((a, b), (b, c), (c, a)):
        if start[2] >= NEAR:
            x, y = start[0] / start[2], start[1] / start[2]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
        if (start[2] >= NEAR) != (end[2] >= NEAR):
            share = (NEAR - start[2]) / (end[2] - start[2])
            x, y = (start[0] + share * (end[0] - start[0])) / NEAR, (start[1] + share * (end[1] - start[1])) / NEAR
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return covered(left - OVERLAP, right + OVERLAP, top - OVERLAP, bottom + OVERLAP, window)


@inlined
def covered(left: float, right: float, top: float, bottom: float, window: Box) -> Box:
    """The pixels of `window` whose centres lie in a rectangle."""
    return (
        math.ceil(min(max(left, window[0]), window[1] + 1)),
        math.floor(max(min(right, window[1]), window[0] - 1)),
        math.ceil(min(max(top, window[2]), window[3] + 1)),
        math.floor(max(min(bottom, window[3]), window[2] - 1)),
    )


@inlined
def is_empty(box: Box) -> bool:
    return box[1] < box[0] or box[3] < box[2]


@inlined
def faces_eye(a: Vector, b: Vector, c: Vector) -> bool:
    """Whether the corners run anticlockwise as the eye sees them."""
    return dot(a, cross(b, c)) < 0.0


@inlined
def corner_weights(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector, Vector]:
    """For each corner, the w for which w · (x, y, 1) is its barycentric weight at a pixel, over the depth there."""
    opposite = cross(b, c)
    inverse = 1.0 / dot(a, opposite)
    return scale(inverse, opposite), scale(inverse, cross(c, a)), scale(inverse, cross(a, b))


@inlined
def _offset(plane: Vector, x: int, y: int, overlap: float) -> float:
    return plane[0] * x + plane[1] * y + plane[2] + overlap * (abs(plane[0]) + abs(plane[1]))


@inlined
def fill_triangle(band: Band, a: Vector, b: Vector, c: Vector, box: Box, owner: int) -> None:
    left, top = box[0] & -WIDTH, box[2]
    first, second, third = corner_weights(a, b, c)
    plane = add(add(first, second), third)
    across, nearest = floats(ramp()), floats(1.0 / max(min(a[2], b[2], c[2]), NEAR))
    for x in range(left, box[1] + 1, WIDTH):
        u = across * first[0] + _offset(first, x, top, OVERLAP)
        v = across * second[0] + _offset(second, x, top, OVERLAP)
        w = across * third[0] + _offset(third, x, top, OVERLAP)
        nearness = across * plane[0] + _offset(plane, x, top, 0.0)
        at, down = (top - band.top) * band.nearness.shape[1] + x, floats(0.0)
        for _ in range(top, box[3] + 1):
            inside = lesser(lesser(u + down * first[1], v + down * second[1]), w + down * third[1]) >= 0.0
            new, old = lesser(nearness + down * plane[1], nearest), load(band.nearness, at)
            wins = inside & (new > old) & (new < 1.0 / NEAR)
            store(band.nearness, at, where(wins, new, old))
            store(band.owners, at, where(wins, owner, load(band.owners, at)))
            at, down = at + band.nearness.shape[1], down + 1.0


@kernel
def clear(band: Band) -> None:
    for at in range(0, (band.bottom + 1 - band.top) * band.nearness.shape[1], WIDTH):
        store(band.nearness, at, floats(0.0))
        store(band.owners, at, ramp() * 0)
