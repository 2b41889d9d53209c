"""Samples a map that is far wider than a site on square grids along the world's axes, in bounded memory."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.world.planets import PlanetName
from grouser.world.readers.georeference import Georeference
from grouser.world.readers.heights import height_rule, mark_voids
from grouser.world.readers.stored import StoredGrid
from grouser.world.readers.voids import fill_voids
from grouser.world.terrain.horizon import bounded_cubics
from grouser.world.terrain.settings import TerrainSettings

MAX_WIDE_CELLS = 2_000_000_000  # of the file, within reach of the site
_KEPT = 2048  # of the file's columns or rows for one grid, at most
_BLOCK = (512, 8192)  # rows and columns that are read at once
_MESH = 16  # cells between the places that are projected exactly
_TOLERANCE = 0.05  # of a grid's cell: the error of interpolating between those


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the world lies on a map: by the origin's latitude and longitude, or else by an affine map to pixels."""

    location_deg: tuple[float, float] | None
    north_deg: float
    to_pixels: Floats | None  # 2 x 3

    def pixels(self, georef: Georeference, x: Floats, y: Floats) -> Floats:
        """[..., column and row]. The world is an azimuthal equidistant map about its origin."""
        if self.to_pixels is not None:
            return np.stack([x, y], axis=-1) @ self.to_pixels[:, :2].T + self.to_pixels[:, 2]
        assert georef.globe and self.location_deg
        cos, sin = math.cos(math.radians(self.north_deg)), math.sin(math.radians(self.north_deg))
        pixels = georef.from_degrees(
            *georef.globe.places_around(self.location_deg, cos * x - sin * y, sin * x + cos * y)
        )
        return np.where(np.isfinite(pixels), pixels, np.nan)


class WideMap:
    def __init__(self, grid: StoredGrid, georef: Georeference, placement: Placement, settings: TerrainSettings) -> None:
        self._grid, self._georef, self._placement, self._settings = grid, georef, placement, settings
        self._size, self._wraps = np.array(grid.shape[::-1]), georef.wraps and placement.to_pixels is None
        self._origin = placement.pixels(georef, np.zeros(1), np.zeros(1))[0]
        #: The body that the stored values tell, if they are radii.
        self.planet: PlanetName | None = None
        if placement.to_pixels is None:
            steps = georef.true_steps(np.clip(self._origin, 0.25, self._size - 0.25))
            steps = georef.nominal_steps if steps is None else steps
        else:
            steps = np.linalg.inv(placement.to_pixels[:, :2]).astype(float)
        assert steps is not None
        #: The longer side of the file's cells at the site, in metres.
        self.cell = float(np.linalg.norm(steps, axis=0).max())

    def _pixels(self, x: Floats, y: Floats) -> Floats:
        pixels = self._placement.pixels(self._georef, x, y)
        if self._wraps:
            width, middle = self._size[0], self._origin[0]
            pixels[..., 0] = (pixels[..., 0] - middle + width / 2) % width - width / 2 + middle
        return pixels

    def _is_on_file(self, pixels: Floats) -> Array:
        inside = (pixels >= -1e-3) & (pixels <= self._size + 1e-3)
        return (inside[..., 0] | self._wraps) & inside[..., 1]

    def extent(self, reach: float) -> float:
        """Half the side of a square about the origin that holds all of the map that is within reach."""
        halves = np.geomspace(min(self.cell, reach), reach, 200)[:, None]
        along, one = np.linspace(-1, 1, 33), np.ones(33)
        ring = np.concatenate([along, one, along, -one]), np.concatenate([one, along, -one, along])
        reached = np.flatnonzero(self._is_on_file(self._pixels(halves * ring[0], halves * ring[1])).any(axis=1))
        return float(halves[min(reached.max(initial=0) + 1, len(halves) - 1), 0])

    def nearest_cell(self) -> tuple[float, float]:
        """The centre of a cell near the origin. Grids about it keep the file's own peaks, if their axes agree."""
        step = self.cell / 100
        east, north = (self._pixels(np.array([step, 0]), np.array([0, step])) - self._origin) / step
        if abs(east[1]) + abs(north[0]) > 0.05 * abs(north[1]) or not abs(east[0] * north[1]) > 0:
            return 0.0, 0.0
        x, y = (np.floor(self._origin) + 0.5 - self._origin) / (east[0], north[1])
        return (float(x), float(y)) if math.hypot(x, y) < self.cell else (0.0, 0.0)

    def is_void_about(self, site: tuple[float, float]) -> bool:
        """Whether a square of twice the site's size has no heights."""
        return not self.sample((0.0, 0.0), max(*site, self.cell) / 16, 16)[1].any()

    def sample(self, middle: tuple[float, float], cell: float, half: int) -> tuple[Array, Array]:
        """Heights [row, column] at `half` cells to each side of `middle`, and which of them the file has.

        Off the file, each takes the nearest height that is on it.
        """
        from scipy.ndimage import distance_transform_edt

        pixels = self._grid_pixels(middle, cell, half)
        on_file = self._is_on_file(pixels)
        heights, measured = np.zeros(on_file.shape, np.float32), np.zeros_like(on_file)
        if not on_file.any():
            return heights, measured
        places = pixels[on_file] - 0.5
        low, high = np.floor(places.min(axis=0)).astype(int) - 1, np.ceil(places.max(axis=0)).astype(int) + 2
        bounded = slice(int(self._wraps), 2)
        low[bounded], high[bounded] = np.maximum(low, 0)[bounded], np.minimum(high, self._size)[bounded]
        if (cells := math.prod((high - low).tolist())) > MAX_WIDE_CELLS:
            raise InputError(
                f"has {cells:,} cells within reach of the site, where the limit is {MAX_WIDE_CELLS:,}; set a smaller "
                "terrain.horizon.reach, or choose a coarser map"
            )
        every = -((low - high) // _KEPT)
        source = self._metres(*(np.arange(*span) for span in zip(low, high, every, strict=True)))
        if (voids := np.isnan(source)).all():
            return heights, measured
        if voids.any():
            self._grid.notes.append("Its voids are filled from the ground round them.")
        fill_voids(source)
        places = (places - low) / every
        column, row = np.clip(np.round(places).astype(int), 0, np.subtract(source.shape[::-1], 1)).T
        found = np.empty(len(places))
        bounded_cubics(np.pad(source.astype(np.float32), 2, "edge"), places[:, 0] + 2, places[:, 1] + 2, found)
        heights[on_file], measured[on_file] = found, ~voids[row, column]
        if not on_file.all():
            heights = heights[tuple(distance_transform_edt(~on_file, return_distances=False, return_indices=True))]
        return heights, measured

    def _grid_pixels(self, middle: tuple[float, float], cell: float, half: int) -> Floats:
        """Projected on a coarse mesh and interpolated, except where that is too rough, as at a pole or a seam."""
        steps = np.arange(-half, half + 1)
        knots = _MESH * np.arange(math.floor(-half / _MESH), half // _MESH + 2)

        def project(columns: Array, rows: Array) -> Floats:
            return self._pixels(middle[0] + cell * columns, middle[1] + cell * rows)

        coarse = project(*np.meshgrid(knots, knots))
        centres = project(*np.meshgrid(knots[:-1] + _MESH / 2, knots[:-1] + _MESH / 2))
        error = abs(centres - (coarse[1:, 1:] + coarse[:-1, 1:] + coarse[1:, :-1] + coarse[:-1, :-1]) / 4)
        span = abs(np.diff(coarse, axis=0))[:, 1:] + abs(np.diff(coarse, axis=1))[1:]
        rough: Array = np.atleast_2d(~(error <= _TOLERANCE * span / _MESH).all(axis=-1))
        index, share = np.divmod(steps - knots[0], _MESH)
        share = share / _MESH
        rows = coarse[index] + share[:, None, None] * (coarse[index + 1] - coarse[index])
        pixels = rows[:, index] + share[:, None] * (rows[:, index + 1] - rows[:, index])
        row, column = np.nonzero(rough[np.ix_(index, index)])
        if len(row):
            pixels[row, column] = project(steps[column], steps[row])
        return pixels

    def _metres(self, columns: Array, rows: Array) -> Array:
        """The heights in some of the file's columns and rows, with NaN for voids."""
        grid, columns = self._grid, columns % self._size[0]
        values = np.empty((len(rows), len(columns)))
        for down in _by_block(rows, _BLOCK[0]):
            for across in _by_block(columns, _BLOCK[1]):
                top, left = int(rows[down].min()), int(columns[across].min())
                block = grid.read(slice(top, int(rows[down].max()) + 1), slice(left, int(columns[across].max()) + 1))
                values[np.ix_(down, across)] = block[np.ix_(rows[down] - top, columns[across] - left)]
        settings, georef = self._settings, self._georef
        mark_voids(grid, georef, settings, values)
        if np.isnan(values).all():
            return values
        rule = height_rule(grid, georef, settings, values, grid.notes)
        self.planet = rule.planet or self.planet
        return rule.apply(values)


def _by_block(indices: Array, size: int) -> list[Array]:
    return [np.flatnonzero(indices // size == block) for block in np.unique(indices // size)]
