"""From stored values to metres: scale, offset, unit and radius; and what to ask when a file gives no scale."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.text import decode
from grouser.world.planets import PLANETS, PlanetName
from grouser.world.readers.companions import first_bytes
from grouser.world.readers.georeference import Georeference
from grouser.world.readers.globe import body_of_radius
from grouser.world.readers.stored import StoredGrid
from grouser.world.readers.voids import mark_sentinels
from grouser.world.terrain.settings import TerrainSettings
from grouser.world.terrain.units import METRES

_HIGHEST = 100_000.0  # m from the datum; Olympus Mons reaches 22 km


@dataclass(frozen=True)
class HeightRule:
    """A height in metres is stored value x scale + offset."""

    scale: float
    offset: float
    planet: PlanetName | None = None  # known if the values were radii, whose size identifies the body

    def apply(self, values: Array) -> Array:
        """In float64, unless the grid is large. The offset is added in float64 either way, since it may be a radius."""
        heights = values.astype(np.float64, copy=False) if values.size <= 5_000_000 else values
        for rows in np.array_split(heights, 1 + heights.size // 1_000_000):
            rows[:] = rows.astype(np.float64) * self.scale + self.offset
        return heights


def check_grid(grid: StoredGrid, settings: TerrainSettings) -> None:
    """Refuse a grid that is too small, or that lacks a scale. One error asks for all the missing scales."""
    if min(grid.shape) < 2:
        raise InputError(f"has only {grid.shape[1]} x {grid.shape[0]} cells; ground needs at least 2 each way")
    wanted = []
    if grid.transform is None and not settings.cell_size:
        wanted.append("terrain.cell_size (metres from one cell to the next)")
    if grid.levels and not settings.height_scale:
        wanted.append(f"terrain.height_scale (metres per grey level: the span from black to white over {grid.levels})")
    if wanted:
        raise InputError(
            f"does not give its scale; set {' and '.join(wanted)}{_gazebo_hint(Path(settings.source), grid)}"
        )


def _gazebo_hint(path: Path, grid: StoredGrid) -> str:
    """A Gazebo model or world keeps its height map's size in an SDF file, up to two folders above the image.

    Gazebo gives the size's height to the image's brightest pixel, which need not be white.
    """
    models = (
        file for folder in path.parents[:3] for end in ("sdf", "world") for file in sorted(folder.glob(f"*.{end}"))
    )
    for model in models if grid.levels else ():
        if size := _height_map_size(model, path.name):
            strips = (grid.read(slice(row, row + 256), slice(0, grid.shape[1])) for row in range(0, grid.shape[0], 256))
            brightest = max(float(np.nan_to_num(strip).max()) for strip in strips)
            across, along = (f"{side / count:.6g}" for side, count in zip(size, grid.shape[::-1], strict=False))
            cell, scale = across if across == along else f"[{across},{along}]", size[2] / max(brightest, 1)
            return f". {model.name} suggests --set terrain.cell_size={cell} --set terrain.height_scale={scale:.5g}"
    return ""


def _height_map_size(model: Path, image: str) -> list[float] | None:
    """The x, y and z that an SDF file gives the height map of that name. A texture has a size too, of one figure."""
    text = decode(first_bytes(model, 2_000_000)) if model.is_file() else ""
    for part in re.sub(r"<!--.*?(-->|$)", "", text, flags=re.S).split("<heightmap")[1:]:
        height_map = part.partition("</heightmap>")[0]
        size = re.search(r"<size>\s*" + r"\s+".join([r"(\d+\.?\d*(?:[eE][+-]?\d+)?)"] * 3) + r"\s*</size>", height_map)
        if size and re.search(rf"[>/\s]{re.escape(image)}\s*</uri>", height_map):
            return [float(figure) for figure in size.groups()]
    return None


def height_rule(
    grid: StoredGrid, georef: Georeference, settings: TerrainSettings, values: Array, notes: list[str]
) -> HeightRule:
    """`values` are some of the site's stored values, with NaN for voids."""
    if np.isnan(values).all():
        raise InputError(
            "has no heights in the site, only voids; choose another terrain.center, or check terrain.nodata"
        )
    unit = _height_unit(grid, georef, settings, notes)
    scale, offset = settings.height_scale or grid.scale * METRES[unit], grid.offset * METRES[unit]
    for metres in (1, 1000):  # an offset that is the body's radius is that, whatever unit the samples have
        offset = metres * grid.offset if _is_radius(metres * grid.offset, georef) else offset
    if settings.height_scale and grid.scale * METRES[unit] not in (1.0, settings.height_scale):
        notes.append(f"terrain.height_scale replaces the file's own {grid.scale * METRES[unit]:g} m per stored unit.")
    ends = np.array([np.nanmin(values), np.nanmax(values)], float) * scale + offset
    planet = body_of_radius(ends.mean())
    radius = PLANETS[planet].radius if planet else 0.0
    if georef.radius and ends.min() > _HIGHEST and abs(ends.mean() / georef.radius - 1) < 0.2:
        radius = georef.radius
    if radius:
        notes.append(f"The values are radii; heights are measured from a sphere of {radius / 1000:g} km.")
    if not np.abs(ends - radius).max() < _HIGHEST:
        raise InputError(
            f"has heights from {ends.min() - radius:.6g} to {ends.max() - radius:.6g} m, which no ground has. Set "
            "terrain.height_scale if they are not metres, or terrain.nodata if one of them marks voids"
        )
    return HeightRule(scale, offset - radius + (settings.height_offset or 0.0), planet)


def mark_voids(grid: StoredGrid, georef: Georeference, settings: TerrainSettings, values: Array) -> list[float]:
    """Put NaN in place of the no-data values among some of a grid's stored values, and return those values."""
    scale = settings.height_scale or grid.scale * METRES[_height_unit(grid, georef, settings, [])]
    return mark_sentinels(values, settings.nodata, grid.notes, abs(scale))


def _is_radius(length: float, georef: Georeference) -> bool:
    return bool(georef.radius and abs(length / georef.radius - 1) < 1e-4)


def _height_unit(grid: StoredGrid, georef: Georeference, settings: TerrainSettings, notes: list[str]) -> str:
    unit = grid.height_unit or georef.height_unit
    if unit or settings.height_scale:
        if unit not in (None, "m") and not settings.height_scale:
            notes.append(f"Heights are converted from {unit}.")
        return unit or "m"
    if _is_radius(1000 * grid.offset, georef):
        return "km"  # the offset is the body's radius in km
    if georef.length_unit in (None, "m") or (georef.length_unit == "km" and not settings.units):
        return "m"
    if not (settings.units or grid.unit):
        notes.append(
            f"Heights are taken to be in {georef.length_unit}, as x and y are; terrain.height_scale overrides that."
        )
    return str(georef.length_unit)
