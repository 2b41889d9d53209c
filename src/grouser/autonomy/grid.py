"""Square cells on the world's axes, and the few things that all the maps do with them."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Array, Floats


@dataclass(frozen=True)
class Grid:
    """Arrays are [row, column], with row 0 in the south. Grids of one cell size share their cells."""

    cell: float
    west: int  # in cells from the world's origin
    south: int
    columns: int
    rows: int

    @classmethod
    def around(cls, points: ArrayLike, margin: float, cell: float, multiple: int = 1) -> Self:
        """Covers the points [point, xy]. Its edges are on multiples of so many cells."""
        places, block = np.reshape(points, (-1, 2)), cell * multiple
        low = multiple * np.floor((places.min(axis=0) - margin) / block).astype(int)
        high = multiple * (np.floor((places.max(axis=0) + margin) / block).astype(int) + 1)
        return cls(cell, *low.tolist(), *(high - low).tolist())

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def origin(self) -> tuple[float, float]:
        """The south-west corner."""
        return self.west * self.cell, self.south * self.cell

    @property
    def axes(self) -> tuple[Floats, Floats]:
        """The cells' middles: x as a row, and y as a column."""
        x, y = self.west + 0.5 + np.arange(self.columns), self.south + 0.5 + np.arange(self.rows)
        return self.cell * x[None], self.cell * y[:, None]

    def coarser(self, factor: int) -> "Grid":
        return Grid(self.cell * factor, *(n // factor for n in (self.west, self.south, self.columns, self.rows)))

    def index(self, points: ArrayLike) -> tuple[Array, Array]:
        """The row and column of the cell nearest to each point [..., xy]."""
        cells = np.floor(np.asarray(points) / self.cell).astype(np.intp)
        row, column = cells[..., 1] - self.south, cells[..., 0] - self.west
        return np.clip(row, 0, self.rows - 1), np.clip(column, 0, self.columns - 1)

    def middle(self, row: ArrayLike, column: ArrayLike) -> Floats:
        return self.cell * np.stack([np.add(column, self.west + 0.5), np.add(row, self.south + 0.5)], axis=-1)

    def overlap(self, other: "Grid") -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """The cells that two grids share, as an index into this one and an index into the other."""
        west, south = max(self.west, other.west), max(self.south, other.south)
        columns = max(min(self.west + self.columns, other.west + other.columns) - west, 0)
        rows = max(min(self.south + self.rows, other.south + other.rows) - south, 0)
        here, there = (
            np.s_[south - grid.south : south - grid.south + rows, west - grid.west : west - grid.west + columns]
            for grid in (self, other)
        )
        return here, there

    def copied(self, layers: Array, source: "Grid") -> Array:
        """Another grid's layers [..., row, column] on this one, with zeros where it does not reach."""
        result = np.zeros((*layers.shape[:-2], *self.shape), layers.dtype)
        here, there = self.overlap(source)
        result[..., here[0], here[1]] = layers[..., there[0], there[1]]
        return result

    def carried(self, layers: Array, X: Floats) -> tuple["Grid", Array]:
        """Layers [layer, row, column] after a 4 x 4 motion of the world, on a grid of this size that follows them."""
        middle = np.add(self.origin, np.multiply((self.columns, self.rows), self.cell / 2))
        east, north = np.round((X[:2, :2] @ middle + X[:2, 3] - middle) / self.cell).astype(int).tolist()
        grid = Grid(self.cell, self.west + east, self.south + north, self.columns, self.rows)
        shift = (X[:2, :2] @ self.middle(0, 0) + X[:2, 3] - grid.middle(0, 0)) / self.cell
        motion, size = np.column_stack([X[:2, :2], shift]), (self.columns, self.rows)
        return grid, np.array([cv2.warpAffine(layer, motion, size, flags=cv2.INTER_NEAREST) for layer in layers])

    def discs(self, discs: ArrayLike) -> Array:
        """True inside any of the discs [disc, x y and radius]."""
        mask = np.zeros(self.shape, np.uint8)
        for x, y, radius in np.reshape(discs, (-1, 3)) / self.cell:
            centre = (math.floor(x) - self.west, math.floor(y) - self.south)
            if -radius <= centre[0] <= self.columns + radius and -radius <= centre[1] <= self.rows + radius:
                cv2.circle(mask, centre, round(radius), 1, cv2.FILLED)
        return mask > 0

    def spread(self, layer: Array, radius: float) -> Array:
        """The largest value within a radius of each cell."""
        plain = layer.view(np.uint8) if layer.dtype == bool else layer
        return cv2.dilate(plain, _disc(round(4 * radius / self.cell))).view(layer.dtype)


@functools.cache
def _disc(quarter_cells: int) -> Array:
    steps = np.arange(-(quarter_cells // 4), quarter_cells // 4 + 1)
    return (np.hypot(steps, steps[:, None]) <= quarter_cells / 4).astype(np.uint8)


def blurred(layer: Array, cells: float) -> Array:
    """A Gaussian mean that takes everything beyond the edges for zero."""
    return cv2.GaussianBlur(layer, (0, 0), cells, borderType=cv2.BORDER_CONSTANT)


def filled(layer: Array, known: Array) -> Array:
    """The layer with its unknown cells filled smoothly from the known ones, however far those are."""

    def fill(total: Array, weight: Array) -> Array:
        if max(total.shape) <= 2:
            return np.full_like(total, total.sum() / max(weight.sum(), 1e-12))
        wider = cv2.pyrUp(fill(cv2.pyrDown(total), cv2.pyrDown(weight)), dstsize=total.shape[::-1])
        return (total + 0.01 * wider) / (weight + 0.01)

    return np.where(known, layer, fill(np.where(known, layer, 0).astype(np.float32), known.astype(np.float32)))
