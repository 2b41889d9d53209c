"""Maps of a site's light, as GeoTIFF and PNG."""

import math
import warnings
from pathlib import Path

import numpy as np

from grouser.studies.sky.almanac import Almanac
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.horizon_grid import HorizonGrid
from grouser.world.light_maps import light_maps

MAX_MAP_CELLS, MAX_CELL_TIMES = 4_200_000, 1e11
_USUAL_SIZE, _USUAL_CELLS = 500.0, 500  # of ground that has no edge, and along ground that has no cells of its own
#: Each map's title, its unit in the plot, the plot's values for one of the GeoTIFF's, and its colours.
_LOOKS = {
    "sunlit": ("Sunlit", "% of the time", 100.0, "inferno"),
    "longest_darkness": ("Longest darkness", "hours", 1 / 3600, "cividis_r"),
    "earth_visible": ("Earth in sight", "% of the time", 100.0, "viridis"),
}


def map_paths(folder: Path, has_earth: bool) -> list[Path]:
    return [folder / f"{name}.{kind}" for name in list(_LOOKS)[: 2 + has_earth] for kind in ("tif", "png")]


def choose_cells(
    ground: Ground, about: Floats, size: float | None, cell: float | None, times: int
) -> tuple[Floats, Floats, tuple[float, float]]:
    """The x of each column, the y of each row and their steps: of the site, or of a square `about` a place.

    A file's own cells are kept, unless there are too many.
    """
    for name, length in (("size", size), ("cell", cell)):
        if length is not None and not 0.01 <= length <= 400_000:
            raise InputError(f"--{name}: must be from 0.01 to 400,000 m, not {length:g}")
    is_whole = size is None and math.isfinite(ground.size[0])
    sides = np.array(ground.size) if is_whole else np.full(2, size or _USUAL_SIZE)
    low = (0.0 if is_whole else about[:2]) - sides / 2
    steps = np.full(2, cell or sides.max() / _USUAL_CELLS)
    first = low + steps / 2
    if cell is None and (own := ground.elevation):
        steps = np.array(own.cell_size)
        corner = own.middle - steps * (np.array(own.heights.shape[::-1]) - 1) / 2
        first = corner + steps * np.ceil((low - corner) / steps - 1e-6)
        steps *= math.ceil(math.sqrt((sides / steps).prod() / MAX_MAP_CELLS) - 1e-9)
    counts = np.maximum(np.ceil((low + sides - first) / steps - 1e-6), 2)
    if (cells := counts.prod()) > 1.01 * MAX_MAP_CELLS:
        raise InputError(
            f"--cell: {steps[0]:g} m gives {cells:,.0f} cells, where the limit is {MAX_MAP_CELLS:,}; give a larger "
            "one, or a smaller --size"
        )
    if cells * times > MAX_CELL_TIMES:
        raise InputError(
            f"--maps: {cells:,.0f} cells at {times:,} times are over the limit of {MAX_CELL_TIMES:.0e} in all; give a "
            "longer --step or a larger --cell"
        )
    x, y = (first[axis] + steps[axis] * np.arange(counts[axis]) for axis in (0, 1))
    return x, y, (float(steps[0]), float(steps[1]))


def site_grid(ground: Ground, x: Floats, y: Floats, cell: tuple[float, float], height: float) -> HorizonGrid:
    heights = ground.undisturbed_height(x, y[:, None], finest=min(cell))
    return HorizonGrid(heights, cell, (float(x.mean()), float(y.mean())), ground, height)


def map_files(grid: HorizonGrid, almanac: Almanac, folder: Path, title: str) -> dict[Path, bytes]:
    """The content of each of `map_paths`."""
    from grouser.studies.sky.charts import map_plot

    (x, y), (across, along), files = grid.axes, grid.cell, {}
    extent = np.array([x[0] - across / 2, x[-1] + across / 2, y[0] - along / 2, y[-1] + along / 2])
    to_world = np.array([[across, 0, extent[0]], [0, -along, extent[3]], [0, 0, 1]])
    to_map, crs = _georeference(almanac.ground)
    for name, values in light_maps(grid, almanac.track, almanac.step)._asdict().items():
        if values is not None:
            what, unit, scale, colors = _LOOKS[name]
            files[folder / f"{name}.tif"] = _geotiff(values[::-1], to_map @ to_world, crs, name)
            labels = f"{what}, over {almanac.times[-1] / 3600:,.6g} h\n{title}", unit
            plot = map_plot(scale * values, extent, labels, colors, almanac.ground.north_deg, almanac.point)
            files[folder / f"{name}.png"] = plot
    return files


def _georeference(ground: Ground) -> tuple[Floats, str | None]:
    """From the world's x and y to a map's: the site's own, or else an azimuthal equidistant one about its origin."""
    if (own := ground.elevation) and own.to_map is not None:
        return own.to_map, own.crs
    if not ground.location_deg:
        return np.eye(2, 3), None
    cos, sin = math.cos(math.radians(ground.north_deg)), math.sin(math.radians(ground.north_deg))
    figure = "+datum=WGS84" if ground.planet.name == "earth" else f"+R={ground.planet.radius:.0f}"
    latitude, longitude = ground.location_deg
    return np.array([[cos, -sin, 0], [sin, cos, 0]]), f"+proj=aeqd +lat_0={latitude!r} +lon_0={longitude!r} {figure}"


def _geotiff(values: Array, transform: Floats, crs: str | None, name: str) -> bytes:
    import rasterio
    from rasterio.errors import NotGeoreferencedWarning

    profile = {"driver": "GTiff", "count": 1, "dtype": "float32", "compress": "deflate", "crs": crs}
    profile |= {"height": len(values), "width": values.shape[1], "transform": rasterio.Affine(*transform.ravel())}
    with warnings.catch_warnings(), rasterio.MemoryFile() as memory:
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with memory.open(**profile) as file:
            file.write(values, 1)
            file.descriptions, file.units = [name], ["s" if name == "longest_darkness" else "1"]
        return bytes(memory.read())
