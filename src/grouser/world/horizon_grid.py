"""The skylines of all the cells of a height grid, with the ground beyond it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Array, Floats
from grouser.support.cores import usable_cores
from grouser.world.ground import Ground
from grouser.world.horizon_sweep import Lines, Rings, sweep
from grouser.world.skyline import Skyline, angles_of, disc_share

_RING_CELLS = 256, 1024  # along a ring's side: as many as the grid has, within these
_MOST_THREADS = 8


class HorizonGrid:
    """`heights` [row, column] are in the world, at the centres of cells of the size `cell`, with row 0 in the south.

    The grid's middle is at `middle`, and it is seen from `lift` above each cell. Beyond it lies the ground `beyond`,
    with its horizon map, or else a level horizon. Rocks are not in it, nor any relief between its cells.
    """

    def __init__(
        self,
        heights: ArrayLike,
        cell: float | tuple[float, float],
        middle: tuple[float, float] = (0.0, 0.0),
        beyond: Ground | None = None,
        lift: float = 0.0,
    ) -> None:
        self.heights, self.middle, self.lift = np.asarray(heights, float), middle, float(lift)
        self.cell = (float(cell[0]), float(cell[1])) if isinstance(cell, tuple) else (float(cell), float(cell))
        self._datum = float(self.heights.mean())
        relative = (self.heights - self._datum).astype(np.float32)
        self._layouts = relative, np.ascontiguousarray(relative.T)
        self._rings = self._sample_rings(beyond)
        #: The elevations between which every cell's skyline lies.
        self.bounds = self._find_bounds(relative)

    @property
    def axes(self) -> tuple[Floats, Floats]:
        """The x of each column and the y of each row."""
        x, y = (
            middle + cell * (np.arange(count) - (count - 1) / 2)
            for middle, cell, count in zip(self.middle, self.cell, self.heights.shape[::-1], strict=True)
        )
        return x, y

    def tangents(self, azimuth: float) -> Array:
        """float32 [row, column]: the tangent of the skyline's elevation, at an azimuth clockwise from the world's y."""
        way = np.array([math.sin(azimuth), math.cos(azimuth)])
        pace, steps = way / self.cell, np.diag(self.cell)
        major = int(abs(pace[1]) > abs(pace[0]))
        sign = 1 if pace[major] > 0 else -1
        heights = np.ascontiguousarray(self._layouts[major][:, ::sign])
        column, row = sign * steps[major], steps[1 - major]
        first = -(column * (heights.shape[1] - 1) + row * (len(heights) - 1)) / 2
        lines = Lines(
            float(pace[1 - major] / abs(pace[major])), *((float(x), float(y)) for x, y in (first, column, row, way))
        )
        out = np.zeros_like(heights)
        sweep(heights, lines, self._rings, self.lift, out)
        return np.ascontiguousarray(out[:, ::sign].T if major else out[:, ::sign])

    def each_tangents(self, azimuths: Iterable[float]) -> Iterator[Array]:
        """`tangents` at each azimuth in turn, worked out a little ahead on all cores."""
        threads, waiting = min(usable_cores(), _MOST_THREADS), deque[Future[Array]]()
        with ThreadPoolExecutor(threads) as pool:
            for azimuth in azimuths:
                waiting.append(pool.submit(self.tangents, azimuth))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def visible(self, direction: ArrayLike, radius: float) -> Floats:
        """[row, column]: the share of a distant disc that is above the skyline."""
        azimuth, elevation = angles_of(np.asarray(direction, float))
        return disc_share(elevation - np.arctan(self.tangents(float(azimuth))), radius)

    def _sample_rings(self, ground: Ground | None) -> Rings:
        if not ground:
            return Rings(np.zeros((0, 2, 2), np.float32), np.zeros(0), np.zeros(0))
        radius = float(np.hypot(*np.multiply(self.cell, np.add(self.heights.shape[::-1], 2)))) / 2
        farthest, count = max(Skyline(ground).reach, 2 * radius), int(np.clip(max(self.heights.shape), *_RING_CELLS))
        count = max(count, 2 * _RING_CELLS[0]) if ground.horizon else count
        reaches = np.minimum(radius * 2.0 ** np.arange(1, math.ceil(math.log2(farthest / radius)) + 1), farthest)
        cells, steps = 2 * np.hypot(reaches, radius) / count, np.arange(count + 1) - count / 2
        heights = np.empty((len(cells), count + 1, count + 1), np.float32)
        for ring, cell in enumerate(cells):
            finest = max(2 * cell, (reaches[ring - 1] - radius) / 32 if ring else 0.0)
            x, y = self.middle[0] + cell * steps, self.middle[1] + cell * steps[:, None]
            heights[ring] = ground.undisturbed_height(x, y, finest) - self._datum
        return Rings(heights, cells, reaches)

    def _find_bounds(self, own: Array) -> tuple[float, float]:
        """No skyline is steeper than the steepest ground, or lower than the lowest ground of a ring."""
        rings, eye = self._rings, float(own.max()) + self.lift
        grids = [
            (own, self.cell),
            *((grid, (cell, cell)) for grid, cell in zip(rings.heights, rings.cells, strict=True)),
        ]
        steepest = max(
            math.hypot(*(abs(np.diff(grid, axis=1 - axis)).max(initial=0.0) / cell[axis] for axis in (0, 1)))
            for grid, cell in grids
        )
        if not len(rings.cells):
            return 0.0, math.atan(steepest)
        gaps = np.maximum(rings.reaches - rings.reaches[0] / 2, 1e-3)
        lowest = (np.minimum(rings.heights.min(axis=(1, 2)) - eye, 0.0) / gaps).max()
        return math.atan(lowest), math.atan(2 * steepest)  # the grid and the rings may differ where they meet
