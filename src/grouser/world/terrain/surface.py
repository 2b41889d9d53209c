"""The height of the undisturbed ground: base elevation plus seeded detail, a pure function of position."""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.vectors import clamp
from grouser.world.terrain.craters import CRATER, CraterShape, crater_height, crater_octaves, octave_height
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.horizon import Horizon, map_height
from grouser.world.terrain.noise import noise_height, noise_octaves
from grouser.world.terrain.settings import TerrainSettings

#: The base is datum + gradient x, plus the grid if there is one. (west, south) is the centre of the grid's first cell.
#: `plain` is the height above the datum of the ground far beyond the grid.
#: Nothing stands more than `highest` above the plane, and ground casts shadows from as far as `reach`.
#: Beyond `half_x` and `half_y` from the origin lies the horizon map, with the figures of its `Horizon`.
BASE = record_type(
    **dict.fromkeys(("datum", "gradient", "west", "south", "cell_x", "cell_y", "plain", "highest", "reach"), "f8"),
    **dict.fromkeys(("half_x", "half_y", "blend", "curvature", "far_x", "far_y", "far_cell", "file_cell"), "f8"),
)
FLAT_REACH = 8192.0  # m, without a horizon map

_PADDING = 2
_PLACED_DEPTH_RATIO = 0.15


class Surface(NamedTuple):
    base: Records  # one BASE
    grid: Array  # float32 heights above the datum, padded; empty without an elevation file
    noise: Records
    craters: Records
    placed_craters: Records
    far: Array  # the horizon map's heights; empty without one


def make_surface(settings: TerrainSettings, seed: int, elevation: Elevation | None) -> Surface:
    base = {"gradient": math.tan(math.radians(settings.slope_deg)), "reach": FLAT_REACH}
    base |= dict.fromkeys(("half_x", "half_y", "file_cell"), math.inf)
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
    surface = Surface(
        records(BASE, [base]),
        np.ascontiguousarray(grid),
        noise_octaves(seed, settings.roughness or 0.0, settings.hills),
        crater_octaves(seed, settings.craters),
        records(CRATER, placed),
        np.zeros((0, 0, 0), np.float32),
    )
    overshoot = 0.3 * float(np.ptp(grid)) if grid.size else 0.0  # of Catmull-Rom interpolation in two axes
    surface.base["highest"] = float(grid.max(initial=0.0)) + overshoot + _tallest_detail(surface)
    return surface


def _tallest_detail(surface: Surface) -> float:
    """An octave of noise is under 0.7 of its amplitude. A rim is under 0.1 of its diameter, and few lie on another."""
    rims = 0.3 * surface.craters["diameter"].sum() + 0.6 * surface.placed_craters["depth"].sum()
    return float(0.7 * surface.noise["amplitude"].sum() + rims)


def with_horizon(surface: Surface, horizon: Horizon) -> Surface:
    """The same ground within the site, and the horizon map's beyond it."""
    base = surface.base.copy()
    (base["half_x"], base["half_y"]), (base["far_x"], base["far_y"]) = np.divide(horizon.site, 2), horizon.middle
    base["far_cell"], base["file_cell"], base["blend"] = horizon.cell, horizon.file_cell, horizon.blend
    base["curvature"], base["reach"] = 0.5 / horizon.radius, horizon.reach
    # The bound is one that falls with the planet, and that holds where the map is bent to meet the site.
    own = base["highest"] + abs(base["gradient"]) * base["half_x"] + base["curvature"] * np.hypot(*horizon.site) ** 2
    far = float(horizon.heights.max()) - base["datum"] + _tallest_detail(surface)
    base["highest"] = np.maximum(own, far) + horizon.blend / 8
    return surface._replace(base=base, far=np.ascontiguousarray(horizon.heights))


@kernel
def surface_height(surface: Surface, x: float, y: float, finest: float) -> float:
    """The height at (x, y). Detail smaller than `finest` is left out, for coarse views; 0 gives the true surface.

    Beyond the site, seeded detail that is large enough for the horizon map to show fades out.
    """
    base, own = surface.base[0], 1.0
    if abs(x) > base.half_x or abs(y) > base.half_y:
        height, own = _beyond_site(base, surface.grid, surface.far, x, y)
    else:
        height = base_height(base, surface.grid, x, y)
    for wave in surface.noise:
        share = own if wave.wavelength > base.file_cell else 1.0
        if wave.wavelength >= finest and share > 0.0:
            height += share * noise_height(wave, x, y)
    for octave in surface.craters:
        share = own if octave.diameter > base.file_cell else 1.0
        if octave.diameter >= finest and share > 0.0:
            height += share * octave_height(octave, x, y)
    for placed in surface.placed_craters:
        height += crater_height(CraterShape(placed.x, placed.y, placed.diameter, placed.depth, np.uint64(0)), x, y)
    return height


@kernel
def surface_heights(surface: Surface, x: Floats, y: Floats, finest: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = surface_height(surface, x[i], y[i], finest)


@kernel
def _beyond_site(base: Record, grid: Array, far: Array, x: float, y: float) -> tuple[float, float]:
    """The horizon map's height, plus a share of its mismatch at the nearest point of the site; and that share."""
    edge_x, edge_y = clamp(x, -base.half_x, base.half_x), clamp(y, -base.half_y, base.half_y)
    beyond = min(math.sqrt((x - edge_x) ** 2 + (y - edge_y) ** 2) / base.blend, 1.0)
    height, share = map_height(base, far, x, y), 1.0 - beyond * beyond * (3.0 - 2.0 * beyond)
    if share > 0.0:
        height += share * (base_height(base, grid, edge_x, edge_y) - map_height(base, far, edge_x, edge_y))
    return height, share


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
