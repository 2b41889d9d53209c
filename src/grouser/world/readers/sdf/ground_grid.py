"""Samples the pieces of a world's ground on one grid."""

import math

import numpy as np

from grouser.rovers.importing.raw_model import Notes
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.readers.sdf.ground_choice import GroundChoice
from grouser.world.readers.sdf.height_maps import HeightMap
from grouser.world.readers.stored import MAX_CELLS
from grouser.world.readers.voids import fill_voids
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.settings import TerrainSettings

FORMAT = "SDF"
_CELLS_WITH_PLANE = 6_000_000  # up to which the grid grows to hold a plane round the relief
_STRIP_CELLS = 1_000_000


def make_elevation(ground: GroundChoice, settings: TerrainSettings, notes: Notes) -> Elevation:
    """The map is the rectangle about the origin that holds the ground. A height map keeps its own samples."""
    finest = min(ground.patches, key=lambda patch: patch.cell.min())
    cell, anchor = finest.cell, finest.bounds[0, :2] + finest.cell / 2
    if isinstance(finest, HeightMap):
        anchor = finest.p_WH[:2] + finest.R_WH @ (cell * (np.array(finest.heights.shape[::-1]) - 1) / 2)
        cell = abs(finest.R_WH) @ cell if abs(finest.R_WH).min() < 1e-6 else np.full(2, cell.min())
    cell = np.array(settings.cell_size or cell)
    low, high = _area(ground, cell, settings)
    if (excess := ((high - low) / cell + 1).prod() / MAX_CELLS) > 1:
        cell = cell * math.sqrt(excess)
        notes.add(f"The ground is too large for finer cells than {cell.max():.3g} m (key: terrain.size)")
    first, last = np.ceil((low - anchor) / cell - 1e-3), np.floor((high - anchor) / cell + 1e-3)
    if (last - first < 1).any():
        raise InputError("the ground is under two cells across; check terrain.size and terrain.cell_size")
    x, y = (anchor[axis] + cell[axis] * np.arange(first[axis], last[axis] + 1) for axis in (0, 1))
    heights = np.vstack(
        [ground.heights_on(x, strip) for strip in np.array_split(y, 1 + len(x) * len(y) // _STRIP_CELLS)]
    )
    if (voids := np.isnan(heights)).all():
        raise InputError("the ground covers no area; check terrain.ground")
    fill_voids(heights)
    if voids.mean() > 0.01:
        notes.add(f"Gaps in the ground, {100 * voids.mean():.0f} % of its rectangle, are filled from their edges")
    half = np.divide(settings.size, 2) if settings.size else np.maximum(-low, high)
    if (high - low < 1.95 * half).any():
        notes.add(
            f"The ground spans x from {low[0]:.6g} to {high[0]:.6g} m and y from {low[1]:.6g} to {high[1]:.6g} m. The "
            "map is centred on the origin, and the rest of it is made up"
        )
    levels = heights
    if not (settings.size or ground.planes) and all(isinstance(patch, HeightMap) for patch in ground.patches):
        levels = np.array([patch.bounds[:, 2] for patch in ground.patches])  # the files' own, as for any elevation file
    return Elevation(
        heights,
        (float(cell[0]), float(cell[1])),
        (float(2 * half[0]), float(2 * half[1])),
        (float(levels.min()), float(levels.max())),
        (float(x[0] + x[-1]) / 2, float(y[0] + y[-1]) / 2),
        nodata_cells=int(voids.sum()),
        file_format=FORMAT,
        file_cells=(len(x), len(y)),
    )


def _area(ground: GroundChoice, cell: Floats, settings: TerrainSettings) -> tuple[Floats, Floats]:
    """The corners of the rectangle that is sampled."""
    corners = np.vstack([patch.bounds[:, :2] for patch in ground.patches])
    low, high = corners.min(axis=0), corners.max(axis=0)
    if settings.size:
        half = np.divide(settings.size, 2)
        if not ground.planes and ((low >= half) | (high <= -half)).any():
            raise InputError("terrain.size: holds none of the ground, which is away from the origin; make it larger")
        return (-half, half) if ground.planes else (np.maximum(low, -half), np.minimum(high, half))
    if not ground.planes:
        return low, high
    half = abs(np.vstack([piece.bounds[:, :2] for piece in ground.pieces])).max(axis=0)
    margin = np.maximum(math.sqrt(_CELLS_WITH_PLANE) * cell - (high - low), 0) / 2
    return np.maximum(-half, low - margin), np.minimum(half, high + margin)
