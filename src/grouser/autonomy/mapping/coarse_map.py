"""The coarse map of all the ground that has been seen: a submap for each stop, which moves with that stop's pose."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.mapping.local_map import LocalTerrain
from grouser.autonomy.mapping.scan import BLOCK
from grouser.support.arrays import Array, Floats

_SPACING = 12  # cells between the middles of the submaps that are kept
_MAX_SUBMAPS = 160  # beyond which the farthest is forgotten
_FARTHEST = 400  # cells from the rover, of the submaps that are shown to an operator


class CoarseLayers(NamedTuple):
    grid: Grid
    known: Array
    hidden: Array
    bump: Array  # the largest in each cell
    slope: Array
    ground: Array
    surface: Array  # the ground with its relief, as a height in the world


@dataclass
class Submap:
    """Only the cells that show something are stored. Its arrays are never changed in place."""

    time: float
    grid: Grid
    shown: Array
    values: Array  # [layer of CoarseLayers, shown cell]

    @classmethod
    def of(cls, time: float, grid: Grid, layers: Array) -> Self:
        shown = layers[:3].max(axis=0) > 0  # known, hidden, or next to a bump
        values = layers[:, shown]
        shown.flags.writeable = values.flags.writeable = False
        return cls(time, grid, shown, values)

    def layers(self) -> Array:
        layers = np.zeros((len(self.values), *self.grid.shape), np.float32)
        layers[:, self.shown] = self.values
        return layers

    def under(self, newer: "Submap") -> "Submap":
        """This submap without the cells that a newer one covers. An overlap stays, since the two may move apart."""
        known = self.grid.copied(newer.layers()[0], newer.grid)
        covered = cv2.erode(known, np.ones((3, 3), np.uint8)) > 0
        return Submap.of(self.time, self.grid, np.where(covered, 0, self.layers()))


@dataclass
class CoarseMap:
    submaps: list[Submap] = field(default_factory=list)

    def add(self, terrain: LocalTerrain, time: float) -> None:
        grid = terrain.grid.coarser(BLOCK)
        known, hidden, slope, ground = (
            cv2.resize(layer.astype(np.float32), (grid.columns, grid.rows), interpolation=cv2.INTER_AREA)
            for layer in (terrain.known, terrain.hidden, terrain.slope, terrain.ground)
        )
        bump = cv2.dilate(terrain.bump, np.ones((BLOCK, BLOCK), np.uint8), anchor=(0, 0))[::BLOCK, ::BLOCK]
        surface = terrain.heights(*np.broadcast_arrays(*grid.axes))
        layers = np.array([known > 0.5, hidden > 0.5, bump, slope, ground, surface], np.float32)
        kept = [(submap.grid.west, submap.grid.south) for submap in self.submaps[-2:]]
        if len(kept) == 2 and math.dist(*kept) < _SPACING:
            self.submaps.pop()
        elif len(kept) == 2:
            self.submaps[-2] = self.submaps[-2].under(self.submaps[-1])
        self.submaps.append(Submap.of(time, grid, layers))
        if len(self.submaps) > _MAX_SUBMAPS:
            middles = self.middles()
            del self.submaps[int(np.linalg.norm(middles - middles[-1], axis=1).argmax())]

    def move(self, correction: Callable[[float], Floats]) -> None:
        for index, submap in enumerate(self.submaps):
            X, (x, y) = correction(submap.time), submap.grid.axes
            grid, layers = submap.grid.carried(submap.layers(), X)
            layers[-1] += X[2, 0] * x + X[2, 1] * y + X[2, 3]
            self.submaps[index] = Submap.of(submap.time, grid, layers)

    def middles(self) -> Floats:
        """Of the submaps, the oldest first."""
        return np.array([one.grid.middle(one.grid.rows / 2, one.grid.columns / 2) for one in self.submaps])

    def extent(self) -> Grid:
        """A grid round the submaps that are near the newest."""
        newest, middles = self.submaps[-1].grid, self.middles()
        near = middles[np.abs(middles - middles[-1]).max(axis=1) < _FARTHEST * newest.cell]
        return Grid.around(near, newest.cell * newest.columns / 2, newest.cell)

    def overview(self, grid: Grid) -> CoarseLayers:
        """Newer submaps lie over older ones."""
        layers = np.zeros((6, *grid.shape), np.float32)
        for submap in self.submaps:
            here, there = grid.overlap(submap.grid)
            if (old := layers[:, here[0], here[1]]).size:
                new = submap.layers()[:, there[0], there[1]]
                np.copyto(old, new, where=(new[0] > 0) | ((old[0] == 0) & (new[2] + new[1] > 0)))
        return CoarseLayers(grid, layers[0] > 0, layers[1] > 0, *layers[2:])
