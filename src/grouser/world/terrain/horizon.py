"""A horizon map as the ground uses it: nested grids about the site, each twice as wide and as coarse as the last."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Array, Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import clamp

_BORDER = 2  # cells of each grid that only serve interpolation
_HANDOVER = 0.1  # the outer share of a grid, over which it gives way to the next


@dataclass(frozen=True, eq=False)
class Horizon:
    name: str  # of the file
    #: float32 [level, row, column]: heights above the planet's reference surface, moved onto the site's datum.
    heights: Array
    measured: Array  # the same shape: whether the file has a height there
    middle: tuple[float, float]  # of the grids
    cell: float  # of the finest grid
    file_cell: float
    reach: float  # from the origin
    radius: float  # of the planet
    site: tuple[float, float]  # the size of the ground that keeps its own heights
    blend: float  # the distance over which a mismatch at the site's edge fades
    altitude: float  # of z = 0 on the file's datum
    location_deg: tuple[float, float] | None  # of the origin
    north_deg: float
    notes: tuple[str, ...]

    def covers(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Whether the file has a height at each place."""
        half = self.measured.shape[1] // 2
        u, v = (np.asarray(x) - self.middle[0]) / self.cell, (np.asarray(y) - self.middle[1]) / self.cell
        level = np.ceil(np.log2(np.maximum(np.maximum(abs(u), abs(v)) / half, 1))).astype(int)
        column, row = (np.round(axis / 2.0**level).astype(int) + half for axis in (u, v))
        return (level < len(self.measured)) & self.measured[np.minimum(level, len(self.measured) - 1), row, column]


@kernel
def map_height(base: Record, grids: Array, x: float, y: float) -> float:
    """The horizon map's height, less the drop d² / 2R of the planet below the origin's level plane.

    Past the widest grid, the ground keeps the altitude of that grid's edge.
    """
    u, v, half = (x - base.far_x) / base.far_cell, (y - base.far_y) / base.far_cell, grids.shape[1] // 2
    level, height, weight = 0, -base.curvature * (x * x + y * y), 1.0
    while weight > 0.0:
        room = (1.0 - max(abs(u), abs(v)) / (half - _BORDER)) / _HANDOVER
        share = weight * min(room, 1.0) if level < len(grids) - 1 else weight
        if share > 0.0:
            height += share * bounded_cubic(grids[level], u + half, v + half)
            weight -= share
        level, u, v = level + 1, 0.5 * u, 0.5 * v
        if level == len(grids):
            break
    return height


@kernel
def bounded_cubic(grid: Array, u: float, v: float) -> float:
    """Catmull-Rom interpolation at column u and row v, kept between its neighbours, so that no cliff gets a lip."""
    if not (math.isfinite(u) and math.isfinite(v)):
        return math.nan
    u, v = clamp(u, 1.0, grid.shape[1] - 2.000001), clamp(v, 1.0, grid.shape[0] - 2.000001)
    i, j = int(u), int(v)
    a = b = c = d = 0.0
    for row in range(j - 1, j + 3):
        a, b, c, d = b, c, d, _between(grid[row, i - 1], grid[row, i], grid[row, i + 1], grid[row, i + 2], u - i)
    return _between(a, b, c, d, v - j)


@kernel(forceinline=True)
def _between(a: float, b: float, c: float, d: float, t: float) -> float:
    cubic = b + 0.5 * t * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)))
    return min(max(cubic, min(b, c)), max(b, c))


@kernel
def bounded_cubics(grid: Array, u: Floats, v: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = bounded_cubic(grid, u[i], v[i])
