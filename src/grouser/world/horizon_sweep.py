"""The skyline of every cell of a height grid toward one azimuth, by a convex-hull scan along parallel lines.

Each line is walked away from the light. The ground behind it that can still be a horizon is the upper convex hull of
its profile, so a cell costs a few comparisons however far its horizon is (Dozier, Bruno and Downey 1981).
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.jit import inlined, kernel


class Rings(NamedTuple):
    """The ground round a grid, on nested square grids about its middle."""

    heights: Array  # float32 [ring, row, column]
    cells: Floats  # of each ring
    reaches: Floats  # from the middle toward the light, up to which each is used


class Lines(NamedTuple):
    """Parallel lines over a grid whose columns count toward the light. Vectors are level, and in the world."""

    slope: float  # rows for each column, from −1 to 1
    first: tuple[float, float]  # the first cell, from the grid's middle
    column: tuple[float, float]  # the step to the next column
    row: tuple[float, float]
    way: tuple[float, float]  # the unit vector toward the light


@kernel(allocates=True)
def sweep(heights: Array, lines: Lines, rings: Rings, lift: float, out: Array) -> None:
    """Add to `out` the tangent of the skyline from `lift` above each cell. Without rings it is at least 0."""
    (rows, columns), slope, way, count = heights.shape, lines.slope, lines.way, len(rings.cells)
    room = rings.heights.shape[1] + 4
    hull, far = np.empty((columns + room * count + 1, 2)), np.empty((count, room, 2))
    far_sizes, far_sides = np.zeros(count, np.int64), np.full(count, np.inf)
    along = (lines.column[0] + slope * lines.row[0]) * way[0] + (lines.column[1] + slope * lines.row[1]) * way[1]
    climb, least = slope * (columns - 1), -math.inf if count else 0.0
    for line in range(math.floor(-max(climb, 0.0)), math.ceil(rows - min(climb, 0.0))):
        x, y = lines.first[0] + line * lines.row[0], lines.first[1] + line * lines.row[1]
        start, side = x * way[0] + y * way[1], x * way[1] - y * way[0]
        low, high = _span(line, slope, rows, columns)
        size = 0
        for ring in range(count - 1, -1, -1):
            if (
                ring == 0 or abs(side - far_sides[ring]) > 0.5 * rings.cells[ring]
            ):  # else the last line's profile serves
                nearest = rings.reaches[ring - 1] if ring else start + (high + 0.5) * along
                far_sizes[ring], far_sides[ring] = _far_hull(rings, ring, way, side, nearest, far[ring]), side
            for index in range(far_sizes[ring]):
                size = _push(hull, size, far[ring, index, 0], far[ring, index, 1])
        crest = size - 1
        for column in range(high, low - 1, -1):
            place, at = line + slope * column, start + column * along
            row = math.floor(place)
            share = place - row
            height = (1.0 - share) * heights[min(max(row, 0), rows - 1), column]
            height += share * heights[min(max(row + 1, 0), rows - 1), column]
            size, tangent = _push(hull, size, at, height), least
            if size > 1:
                crest = _touch(hull, size - 1, min(max(crest, 0), size - 2), at, height + lift)
                tangent = max(tangent, (hull[crest, 1] - height - lift) / (hull[crest, 0] - at))
            if 0 <= row < rows:
                out[row, column] += (1.0 - share) * tangent
            if 0 <= row + 1 < rows:
                out[row + 1, column] += share * tangent


@inlined
def _span(line: int, slope: float, rows: int, columns: int) -> tuple[int, int]:
    """The first and last column in which a line is within a row of the grid."""
    if abs(slope) < 1e-9:
        return 0, columns - 1
    a, b = (-1.0 - line) / slope, (rows - line) / slope
    return math.ceil(min(max(min(a, b), 0.0), columns)), math.floor(max(min(max(a, b), columns - 1.0), -1.0))


@inlined
def _push(hull: Floats, size: int, at: float, height: float) -> int:
    """Add a point that is nearer than all others to an upper hull, and return its new size."""
    while size > 1 and (hull[size - 1, 1] - height) * (hull[size - 2, 0] - at) <= (hull[size - 2, 1] - height) * (
        hull[size - 1, 0] - at
    ):
        size -= 1
    hull[size, 0], hull[size, 1] = at, height
    return size + 1


@inlined
def _touch(hull: Floats, size: int, index: int, at: float, height: float) -> int:
    """The vertex that stands highest from a point above the hull, found by walking from the last one."""
    while index > 0 and _is_higher(hull, index - 1, index, at, height):
        index -= 1
    while index < size - 1 and _is_higher(hull, index + 1, index, at, height):
        index += 1
    return index


@inlined
def _is_higher(hull: Floats, a: int, b: int, at: float, height: float) -> bool:
    return bool((hull[a, 1] - height) * (hull[b, 0] - at) > (hull[b, 1] - height) * (hull[a, 0] - at))


@inlined
def _far_hull(rings: Rings, ring: int, way: tuple[float, float], side: float, nearest: float, out: Floats) -> int:
    grid, cell, size = rings.heights[ring], rings.cells[ring], 0
    half = (len(grid) - 1) / 2
    for step in range(min(math.ceil((rings.reaches[ring] - nearest) / cell - 1e-6), len(out))):
        at = rings.reaches[ring] - step * cell
        u = min(max((at * way[0] + side * way[1]) / cell + half, 0.0), 2 * half - 1e-6)
        v = min(max((at * way[1] - side * way[0]) / cell + half, 0.0), 2 * half - 1e-6)
        i, j = int(u), int(v)
        south = grid[j, i] + (u - i) * (grid[j, i + 1] - grid[j, i])
        north = grid[j + 1, i] + (u - i) * (grid[j + 1, i + 1] - grid[j + 1, i])
        size = _push(out, size, at, south + (v - j) * (north - south))
    return size
