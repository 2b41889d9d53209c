"""Turns points and triangles into a grid: finds which way is up, and samples the surface from above."""

import math

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.world.readers.lattices import GridAxis, find_lattice
from grouser.world.readers.stored import MAX_CELLS, StoredGrid, grid_transform, in_memory_grid
from grouser.world.readers.voids import mark_sentinels
from grouser.world.terrain.settings import TerrainSettings
from grouser.world.terrain.units import METRES, UpAxis

MAX_POINTS = 20_000_000
_MAX_TRIANGULATED = 200_000  # more points are averaged in cells, which is quicker and evens out a scanner's noise
_WIDEST_WITHOUT_UNITS = 2000.0  # a scan wider than this may be an arena in millimetres
_MIN_CELLS, _MAX_CELLS = 200, 2000  # along the longer side, unless terrain.cell_size is given
_METRES_PER_DEGREE = 111_000.0  # on the Earth; it only chooses how finely points in degrees are sampled

# For each up axis, the rotation that makes it z. With y up, north is −z, as glTF and Blender have it.
_TO_Z_UP = {
    "z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "-z": [[0, 1, 0], [1, 0, 0], [0, 0, -1]],
    "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "-y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "x": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "-x": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}


def turn_upright(points: Floats, up: UpAxis) -> Floats:
    return points if up == "z" else points @ np.transpose(_TO_Z_UP[up])


def holds_points(rows: Array, settings: TerrainSettings) -> bool:
    """Whether three columns are x, y and z, as opposed to a small grid of heights whose cell size is given."""
    return not settings.cell_size or len(rows) > 20 or bool(find_lattice(np.nan_to_num(rows[:, :2]), 1.0))


def grid_from_points(
    format: str,
    points: Floats,
    settings: TerrainSettings,
    unit: str | None = None,
    up: UpAxis | None = None,
    triangles: Array | None = None,
) -> StoredGrid:
    """The surface through `points`. `unit` and `up` are what the file says of itself, which the settings override."""
    notes: list[str] = []
    if triangles is None and not (placed := np.isfinite(points[:, :2]).all(axis=1)).all():
        notes.append(f"Left out {np.count_nonzero(~placed):,} points that have no x or y.")
        points = points[placed]
    if len(points) < 4 or np.abs(points[:, :2]).max() > 1e12:
        raise InputError("needs at least 4 points, each with a finite x and y")
    up = settings.up or up or _find_up(points, triangles, notes)
    points, unit = turn_upright(points, up), settings.units or unit
    if settings.ceiling is not None:
        height = (settings.ceiling - (settings.height_offset or 0)) / (
            settings.height_scale or METRES.get(unit or "m", 1)
        )
        points, triangles = _below(points, triangles, height)
    elif unit != "deg" and _has_layers(points):
        notes.append("Most places have points far above others. If those are a roof or trees, set terrain.ceiling.")
    cell = settings.cell_size and np.divide(settings.cell_size, METRES.get(unit or "m", _METRES_PER_DEGREE))
    lattice = find_lattice(points[:, :2], 0.3 if triangles is None else 1.0)
    if lattice and triangles is not None and min(axis.lines for axis in lattice) < 3:
        lattice = None
    if lattice and (cell is None or np.allclose(cell, [axis.step for axis in lattice], rtol=0.01)):
        grid = _on_lattice(format, points[:, 2], *lattice, notes)
    else:
        if triangles is None:
            points = _with_heights(points, settings, METRES.get(unit or "m", 1.0), notes)
        grid = _sampled(format, points, triangles, cell, notes)
    if not unit:
        _check_metres(points, scanned=triangles is not None or not lattice)
        notes.append("The file gives no unit, so metres are assumed; terrain.units chooses another.")
    grid.unit, grid.from_points, grid.notes = unit, True, notes
    return grid


def _find_up(points: Floats, triangles: Array | None, notes: list[str]) -> UpAxis:
    """The up axis: z, unless the points form a grid or clearly lie flatter when seen along y."""
    points = np.nan_to_num(points) if triangles is None else points
    if find_lattice(points[:, :2], 0.9) and len(points) > 8:
        return "z"
    if triangles is None:
        low, high = np.percentile(points, [2, 98], axis=0)
        x, y, z = high - low
        # Heights that span more than the site is long are voids' marks or another unit, not a horizontal axis.
        flat_along_y = y < 0.3 * min(x, z) and z < 10 * x
    else:
        corners = points[triangles[:: 1 + len(triangles) // 200_000]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        _, seen_along_y, seen_along_z = np.abs(normals).sum(axis=0)
        flat_along_y = seen_along_y > seen_along_z
    if flat_along_y or (find_lattice(points[:, ::2], 0.9) and len(points) > 8):
        notes.append('The ground lies across y, so y is taken as up and −z as north; terrain.up = "z" overrides that.')
        return "y"
    return "z"


def _below(points: Floats, triangles: Array | None, height: float) -> tuple[Floats, Array | None]:
    kept = ~(points[:, 2] > height)
    if np.count_nonzero(kept) < 4:
        raise InputError("terrain.ceiling: is below the ground; raise it")
    return points[kept], None if triangles is None else (np.cumsum(kept) - 1)[triangles[kept[triangles].all(axis=1)]]


def _has_layers(points: Floats) -> bool:
    """Whether, in most of 20 x 20 bins, the heights differ by more than a slope of 60° would make them."""
    sample = np.nan_to_num(points[:: 1 + len(points) // 100_000])
    side = np.ptp(sample[:, :2], axis=0).max() / 20
    if len(sample) < 2000 or not side:
        return False
    bins = np.unique((sample[:, :2] // side) @ (1, 1j), return_inverse=True)[1]
    low, high = np.full(bins.max() + 1, np.inf), np.full(bins.max() + 1, -np.inf)
    np.minimum.at(low, bins, sample[:, 2])
    np.maximum.at(high, bins, sample[:, 2])
    return bool(np.median(high - low) > math.sqrt(3) * side)


def _check_metres(points: Floats, scanned: bool) -> None:
    """Ask for the unit of a very wide scan near its own origin, which could as well be in millimetres."""
    width = np.ptp(points[:, :2], axis=0).max()
    if scanned and width > _WIDEST_WITHOUT_UNITS and np.abs(points[:, :2]).max() < 10 * width:
        raise InputError(
            f'is {width:,.0f} units wide and does not say which; set terrain.units to "mm", "cm", "m" or "ft"'
        )


def _on_lattice(format: str, heights: Floats, across: GridAxis, along: GridAxis, notes: list[str]) -> StoredGrid:
    values = np.full((along.lines, across.lines), np.nan)
    np.fmax.at(values, (along.indices, across.indices), heights)
    if (heights < values[along.indices, across.indices]).any():
        notes.append("Some places have more than one height; the highest is used.")
    return in_memory_grid(format, values, grid_transform(across.first, along.first, across.step, along.step))


def _with_heights(points: Floats, settings: TerrainSettings, scale: float, notes: list[str]) -> Floats:
    mark_sentinels(points[:, 2], settings.nodata, notes, settings.height_scale or scale)
    if not (known := np.isfinite(points[:, 2])).all():
        notes.append(f"Left out {np.count_nonzero(~known):,} points that have no height.")
    return points[known]


def _sampled(format: str, points: Floats, triangles: Array | None, cell: Floats | None, notes: list[str]) -> StoredGrid:
    """Sample on cells that tile the points' bounding box."""
    from grouser.world.readers.triangles import top_surface, triangulate

    if len(points) < 3 or not (extent := np.ptp(points[:, :2], axis=0)).all():
        raise InputError("its points cover no area; check terrain.up and terrain.columns")
    dense = triangles is None and len(points) > _MAX_TRIANGULATED
    if cell is None:
        spacing = math.sqrt(extent.prod() / len(points)) * (2.0 if dense else 0.5)
        cell = np.full(2, np.clip(spacing, extent.max() / _MAX_CELLS, extent.max() / _MIN_CELLS))
    counts = np.maximum(np.round(extent / cell), 2)
    if counts.prod() > MAX_CELLS:
        raise InputError(f"terrain.cell_size makes {counts.prod():,.0f} cells; the limit is {MAX_CELLS:,}, so raise it")
    step, corner = extent / counts, points[:, :2].min(axis=0)
    in_cells = np.column_stack([(points[:, :2] - corner) / step, points[:, 2]])
    shape = int(counts[1]), int(counts[0])
    if dense:
        values = _cell_means(in_cells, shape)
    else:
        values = top_surface(in_cells, triangulate(in_cells) if triangles is None else triangles, shape)
    notes.append(f"Sampled {len(points):,} points on {shape[1]} x {shape[0]} cells; terrain.cell_size sets how finely.")
    return in_memory_grid(format, values, grid_transform(*corner + step / 2, *step))


def _cell_means(in_cells: Floats, shape: tuple[int, int]) -> Floats:
    columns, rows = np.minimum(in_cells[:, :2].astype(np.int64), np.subtract(shape[::-1], 1)).T
    homes, count = rows * shape[1] + columns, math.prod(shape)
    with np.errstate(invalid="ignore"):
        return (np.bincount(homes, in_cells[:, 2], count) / np.bincount(homes, minlength=count)).reshape(shape)
