"""Where to look next: a map of the chance that an item on each piece of the yard would have been missed."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.signal import fftconvolve

from grouser.autonomy.grid import Grid
from grouser.support.arrays import Array, Floats

_CELLS = 40  # along the yard's longer side, or more if they would be wide beside the range of sight
_SUREST = 0.9  # the chance of seeing a near item in one look; assumed, for the rocks that may hide it
_AGAINST_THE_SUN = 0.5  # of the range of sight, where only the item's top is lit; assumed
_STOP_COST = 4.0  # m of driving that a look all round is worth
_EXHAUSTED = 0.03  # the mean chance of a miss at which the search is given up


@dataclass
class SearchMap:
    grid: Grid
    missed: Array  # zero outside the yard
    sight: float  # the range at which an item is seen half as surely as from near by
    visited: list[Floats] = field(default_factory=list)

    @classmethod
    def of(cls, yard: tuple[float, float, float, float], sight: float) -> Self:
        west, south, east, north = yard
        cell = max(min(max(east - west, north - south) / _CELLS, sight / 6), 0.25)
        grid = Grid.around([(west, south), (east, north)], 0.0, cell)
        x, y = grid.axes
        return cls(grid, ((west <= x) & (x <= east) & (south <= y) & (y <= north)).astype(float), sight)

    @property
    def exhausted(self) -> bool:
        return bool(self.missed[self.missed > 0].mean() < _EXHAUSTED)

    def _chance(self, east: Array, north: Array, sun: Floats) -> Array:
        """The probability of seeing an item that lies so far from the camera."""
        distance = np.maximum(np.hypot(east, north), 1e-6)
        backlit = np.clip((east * sun[0] + north * sun[1]) / distance, 0, 1)
        return _SUREST / (1 + (distance / (self.sight * (1 - (1 - _AGAINST_THE_SUN) * backlit))) ** 4)

    def note_look(self, X_WC: Floats, half_views: tuple[float, float], drop: float, sun: Floats) -> None:
        """A camera that is `drop` above the ground has looked. `half_views` are the tangents across and down."""
        east, north = (axis - at for axis, at in zip(self.grid.axes, X_WC[:2, 3], strict=True))
        x, y, z = (east * R[0] + north * R[1] - drop * R[2] for R in X_WC[:3, :3].T)
        shown = (np.abs(x) < half_views[0] * z) & (np.abs(y) < half_views[1] * z)
        self.missed = self.missed * (1 - shown * self._chance(east, north, sun))

    def next_viewpoint(self, here: Floats, excluded: Array, sun: Floats) -> Floats | None:
        """The place that should show most for the driving that it takes. Each is offered once."""
        grid = self.grid
        steps = grid.cell * np.arange(-(span := math.ceil(2 * self.sight / grid.cell)), span + 1)
        gain = fftconvolve(self.missed, self._chance(-steps, -steps[:, None], sun), "same")
        x, y = grid.axes
        distance = np.hypot(x - here[0], y - here[1])
        near_edge = grid.spread(np.pad(self.missed[1:-1, 1:-1] == 0, 1, constant_values=True), 0.5)
        done = grid.discs([(*place, self.sight / 4) for place in (*self.visited, here)])
        worth = np.where(near_edge | done | excluded, 0.0, gain / (distance + _STOP_COST))
        if worth.max() <= 0:
            return None
        self.visited = [*self.visited, grid.middle(*np.unravel_index(worth.argmax(), worth.shape))]
        return self.visited[-1]
