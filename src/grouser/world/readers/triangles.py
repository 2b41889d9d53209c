"""The top of a set of triangles, sampled at the centres of unit cells."""

import math

import numpy as np
from scipy.spatial import Delaunay, QhullError

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.jit import kernel

_ON_EDGE = -1e-9  # a barycentric weight that still counts as inside, so that shared edges leave no cracks


def triangulate(points: Floats) -> Array:
    try:
        return Delaunay(points[:, :2]).simplices
    except QhullError:
        raise InputError("its points lie on one line and cover no area; check terrain.columns") from None


def top_surface(points: Floats, triangles: Array, shape: tuple[int, int]) -> Floats:
    """The highest triangle over each cell [y, x], or NaN under none."""
    return top_triangles(points, triangles, shape)[0]


def top_triangles(points: Floats, triangles: Array, shape: tuple[int, int]) -> tuple[Floats, Array]:
    """The same heights, and the index of the triangle that each is on, or −1."""
    heights, owners = np.full(shape, np.nan), np.full(shape, -1, np.int32)
    _raise_to(np.ascontiguousarray(points), np.ascontiguousarray(triangles, np.int64), heights, owners)
    return heights, owners


@kernel
def _raise_to(points: Floats, triangles: Array, heights: Floats, owners: Array) -> None:
    rows, columns = heights.shape
    for index, triangle in enumerate(triangles):
        a, b, c = points[triangle[0]], points[triangle[1]], points[triangle[2]]
        twice_area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
        if abs(twice_area) < 1e-12:
            continue
        for row in _centres_between(a[1], b[1], c[1], rows):
            for column in _centres_between(a[0], b[0], c[0], columns):
                x, y = column + 0.5 - a[0], row + 0.5 - a[1]
                toward_b = (x * (c[1] - a[1]) - y * (c[0] - a[0])) / twice_area
                toward_c = (y * (b[0] - a[0]) - x * (b[1] - a[1])) / twice_area
                if min(toward_b, toward_c, 1 - toward_b - toward_c) >= _ON_EDGE:
                    height = a[2] + toward_b * (b[2] - a[2]) + toward_c * (c[2] - a[2])
                    if not heights[row, column] >= height:
                        heights[row, column], owners[row, column] = height, index


@kernel
def _centres_between(a: float, b: float, c: float, count: int) -> range:
    return range(max(0, math.floor(min(a, b, c))), min(count, math.ceil(max(a, b, c))))
