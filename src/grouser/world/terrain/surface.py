"""The height of the undisturbed ground: base elevation plus seeded detail, a pure function of position."""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.vectors import clamp
from grouser.world.terrain.craters import CRATER, CraterShape, crater_height, crater_octaves, octave_height
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.noise import noise_height, noise_octaves
from grouser.world.terrain.settings import TerrainSettings

#: The base is datum + gradient x, plus the grid if there is one. (west, south) is the centre of the grid's first cell.
#: `plain` is the height above the datum of the ground far beyond the grid.
BASE = record_type(datum="f8", gradient="f8", west="f8", south="f8", cell_x="f8", cell_y="f8", plain="f8")

_PADDING = 2
_PLACED_DEPTH_RATIO = 0.15


class Surface(NamedTuple):
    base: Records  # one BASE
    grid: Array  # float32 heights above the datum, padded; empty without an elevation file
    noise: Records
    craters: Records
    placed_craters: Records


def make_surface(settings: TerrainSettings, seed: int, elevation: Elevation | None) -> Surface:
    base = {"gradient": math.tan(math.radians(settings.slope_deg))}
    grid = np.zeros((0, 0), np.float32)
    if elevation is not None:
        datum = float(elevation.heights.min())
        # An odd reflection carries the slope on past the edge.
        grid = np.pad(
            (elevation.heights - datum).astype(np.float32, copy=False), _PADDING, mode="reflect", reflect_type="odd"
        )
        (cell_x, cell_y), (rows, columns) = elevation.cell_size, grid.shape
        base |= {"datum": datum, "cell_x": cell_x, "cell_y": cell_y}
        base["plain"] = float(np.median(np.concatenate([grid[1], grid[-2], grid[:, 1], grid[:, -2]])))
        east, north = elevation.middle
        base |= {"west": east - cell_x * (columns - 1) / 2, "south": north - cell_y * (rows - 1) / 2}
    placed = [
        dict(zip("xy", p.position, strict=True), diameter=p.diameter, depth=p.depth or _PLACED_DEPTH_RATIO * p.diameter)
        for p in settings.place
        if p.kind == "crater" and p.diameter
    ]
    return Surface(
        records(BASE, [base]),
        np.ascontiguousarray(grid),
        noise_octaves(seed, settings.roughness or 0.0, settings.hills),
        crater_octaves(seed, settings.craters),
        records(CRATER, placed),
    )


@kernel
def surface_height(surface: Surface, x: float, y: float, finest: float) -> float:
    """The height at (x, y). Detail smaller than `finest` is left out, for coarse views; 0 gives the true surface."""
    height = base_height(surface.base[0], surface.grid, x, y)
    for wave in surface.noise:
        if wave.wavelength >= finest:
            height += noise_height(wave, x, y)
    for octave in surface.craters:
        if octave.diameter >= finest:
            height += octave_height(octave, x, y)
    for placed in surface.placed_craters:
        height += crater_height(CraterShape(placed.x, placed.y, placed.diameter, placed.depth, np.uint64(0)), x, y)
    return height


@kernel
def surface_heights(surface: Surface, x: Floats, y: Floats, finest: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = surface_height(surface, x[i], y[i], finest)


@kernel
def base_height(base: Record, grid: Array, x: float, y: float) -> float:
    """Catmull-Rom interpolation: through every cell's height, with a continuous slope.

    Beyond the edge, the grid's mirror image fades into a plain. Extending the edge would make ridges to the horizon.
    """
    height = base.datum + base.gradient * x
    if grid.size == 0:
        return height
    u, share_x = _mirrored((x - base.west) / base.cell_x, grid.shape[1])
    v, share_y = _mirrored((y - base.south) / base.cell_y, grid.shape[0])
    if not (u >= 1.0 and v >= 1.0):  # NaN must not become an index
        return math.nan
    column, row = int(u), int(v)
    across, along = _cubic_weights(u - column), _cubic_weights(v - row)
    relief, share = 0.0, share_x * share_y
    for j in range(4):
        for i in range(4):
            relief += along[j] * across[i] * grid[row + j - 1, column + i - 1]
    return height + share * relief + (1.0 - share) * base.plain


@kernel
def _mirrored(place: float, cells: int) -> tuple[float, float]:
    """The mirrored coordinate along one axis of the grid, and the fraction of the relief that remains there."""
    nearest = clamp(place, 1.0, cells - 2.000001)
    beyond = min(abs(place - nearest) / (cells - 3.0), 1.0)
    return clamp(2.0 * nearest - place, 1.0, cells - 2.000001), 1.0 - beyond * beyond * (3.0 - 2.0 * beyond)


@kernel
def _cubic_weights(t: float) -> tuple[float, float, float, float]:
    return (
        t * (t * (1.0 - 0.5 * t) - 0.5),
        1.0 + t * t * (1.5 * t - 2.5),
        t * (0.5 + t * (2.0 - 1.5 * t)),
        0.5 * t * t * (t - 1.0),
    )
