"""Reads `terrain.horizon` into nested grids about the site, and joins them to the site's own heights.

The site keeps its own heights. The map is raised or lowered to meet it, and any mismatch that is left at the site's
edge fades out beyond that edge.
"""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.planets import Planet
from grouser.world.readers.formats import open_grid
from grouser.world.readers.georeference import Georeference, describe_place, find_georef
from grouser.world.readers.heights import check_grid
from grouser.world.readers.sites import choose_site
from grouser.world.readers.wide_maps import Placement, WideMap
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.horizon import Horizon
from grouser.world.terrain.settings import HorizonSettings, TerrainSettings
from grouser.world.terrain.surface import Surface, surface_heights, with_horizon

OPEN_SITE = 500.0  # m: the side of the square that ground with no edge keeps for itself
_MOST_CELLS, _FEWEST_CELLS = 512, 64  # from a grid's middle to its edge
_BLEND_CELLS = 2  # of the file, over which a mismatch at the site's edge fades
_BLEND_RUN = 8.0  # and at least so many times the mismatch, which adds 11° to the slope at most
_LARGE_OFFSET, _LARGE_MISMATCH = 10.0, 5.0  # m
_LARGE_DROP = math.radians(0.1)
_KEYS = re.compile(r"\bterrain\.(cell_size|height_scale|nodata|units|center)\b")


class NearGround(NamedTuple):
    """The ground without its horizon map, under the names that `Ground` has."""

    planet: Planet
    surface: Surface
    elevation: Elevation | None
    size: tuple[float, float]
    location_deg: tuple[float, float] | None
    north_deg: float


def read_horizon(settings: HorizonSettings, ground: NearGround) -> Horizon:
    try:
        horizon = _read(settings, ground)
    except InputError as error:
        text = str(error).removeprefix(f"{settings.source}: ")
        raise InputError(f"terrain.horizon: {settings.source}: {_own_keys(text)}") from None
    notes = tuple(f"Horizon map {horizon.name}: {note}" for note in dict.fromkeys(map(_own_keys, horizon.notes)))
    return _joined(replace(horizon, notes=notes), settings, ground)


def _own_keys(text: str) -> str:
    return _KEYS.sub(r"terrain.horizon.\1", text)


def _read(settings: HorizonSettings, ground: NearGround) -> Horizon:
    as_site = TerrainSettings.model_construct(**settings.model_dump(exclude={"reach", "height_offset"}))
    with open_grid(as_site) as grid:
        check_grid(grid, as_site)
        georef = find_georef(grid, as_site, ground.planet.name, grid.notes)
        _check_body(georef.planet, georef.radius, ground)
        placement = _place(georef, as_site, ground, grid.notes)
        wide = WideMap(grid, georef, placement, as_site)
        site = (OPEN_SITE, OPEN_SITE) if math.isinf(ground.size[0]) else ground.size
        extent = wide.extent(settings.reach)
        cell = wide.cell / 2
        while extent / cell < _FEWEST_CELLS:
            cell /= 2
        while cell * _MOST_CELLS < min(*site, extent):  # a finer grid would lie within the site
            cell *= 2
        half = min(math.ceil(extent / cell) + 3, _MOST_CELLS)
        levels = 1 + max(math.ceil(math.log2(extent / (cell * (half - 3))) - 1e-9), 0)
        middle = wide.nearest_cell()
        layers = [wide.sample(middle, cell * 2**level, half) for level in range(levels)]
        _check_body(wide.planet, None, ground)
        heights, measured = (np.array(part) for part in zip(*layers, strict=True))
        figures = (middle, cell, wide.cell, settings.reach, ground.planet.radius, site, 1.0, 0.0)
        place = (placement.location_deg or ground.location_deg, placement.north_deg)
        horizon = Horizon(Path(settings.source).name, heights, measured, *figures, *place, tuple(grid.notes))
        if not horizon.covers(*_rim(site)).any() and not horizon.covers(0.0, 0.0) and wide.is_void_about(site):
            raise InputError("misses the site: it has only voids there; choose a map that covers the site")
    if not horizon.covers(*_rim((1.1 * site[0], 1.1 * site[1]))).any():
        return replace(horizon, notes=(*horizon.notes, "It has no heights just beyond the site; is it the wider map?"))
    return horizon


def _check_body(planet: str | None, radius: float | None, ground: NearGround) -> None:
    if planet == ground.planet.name or not (planet or radius):
        return
    body = _titled(planet) if planet else f"a body of radius {(radius or 0) / 1000:,.0f} km"
    fix = "choose a map of the site's own body" + (", or set world.planet" if planet else "")
    raise InputError(f"is a map of another body, {body}, and the site is on {_titled(ground.planet.name)}; {fix}")


def _titled(planet: str) -> str:
    return "Mars" if planet == "mars" else f"the {planet.title()}"


def _place(georef: Georeference, settings: TerrainSettings, ground: NearGround, notes: list[str]) -> Placement:
    """By latitude and longitude if both have them, else by coordinates that both share, else by the map's middle."""
    to_map = ground.elevation.to_map if ground.elevation else None
    size = np.array(georef.shape[::-1], float)
    if georef.globe and ground.location_deg and not settings.center:
        placement = Placement(ground.location_deg, ground.north_deg, None)
        where = f"at {describe_place(ground.location_deg)}"
        middle = describe_place(georef.location(size / 2))
    elif (
        to_map is not None
        and georef.is_placed
        and not settings.center
        and not (georef.globe and georef.globe.in_degrees)
    ):
        origin = georef.from_map(to_map[:, 2])
        steps = np.linalg.inv(georef.transform[:, :2]) @ to_map[:, :2]
        placement = Placement(None, ground.north_deg, np.column_stack([steps, origin]))
        where, middle = (f"x = {x:.9g}, y = {y:.9g}" for x, y in (to_map[:, 2], georef.to_map(size / 2)))
        where = f"at {where}"
        notes.append("It is placed by the x and y that it is taken to share with the site's file.")
    else:
        site = choose_site(georef, settings, True, [])
        location = None if ground.location_deg else georef.location(site.center)
        if not settings.center:
            lacking = "site" if georef.globe else "map"
            notes.append(
                f"The {lacking} has no latitude and longitude, so the site is put at the map's middle"
                f"{f', {describe_place(location)}' if location else ''}; terrain.center moves it."
            )
        if location:
            return Placement(location, site.north_deg if not ground.north_deg else ground.north_deg, None)
        return Placement(None, ground.north_deg, np.column_stack([np.linalg.inv(site.steps), site.center]))
    origin = placement.pixels(georef, np.zeros(1), np.zeros(1))[0]
    if not (((origin >= -1e-3) & (origin <= size + 1e-3)) | [georef.wraps, False]).all():
        fix = "choose a map that covers the site" + ("" if georef.globe else ", or give terrain.center")
        raise InputError(f"misses the site, which is {where}, while the map's middle is at {middle}; {fix}")
    return placement


def _rim(site: tuple[float, float]) -> tuple[Floats, Floats]:
    along, one = np.linspace(-0.5, 0.5, 257), np.full(257, 0.5)
    return site[0] * np.concatenate([along, one, along, -one]), site[1] * np.concatenate([one, along, -one, along])


def _joined(horizon: Horizon, settings: HorizonSettings, ground: NearGround) -> Horizon:
    """Move the map onto the site's datum: to meet a file's edge in the median, and other ground at the origin."""
    x, y = (np.append(axis, 0.0) for axis in _rim(horizon.site))
    plain = ground.surface._replace(
        noise=ground.surface.noise[:0],
        craters=ground.surface.craters[:0],
        placed_craters=ground.surface.placed_craters[:0],
    )
    own, far = np.empty(len(x)), np.empty(len(x))
    surface_heights(plain, x, y, 0.0, own)
    alone = with_horizon(plain, replace(horizon, site=(-1.0, -1.0), blend=1e-9))
    surface_heights(alone, x, y, 0.0, far)
    gaps = own - far
    matched = float(np.median(gaps[:-1]) if ground.elevation else gaps[-1])
    offset = matched if settings.height_offset is None else settings.height_offset
    mismatch, name, notes = float(np.abs(gaps[:-1] - offset).max()), horizon.name, list(horizon.notes)
    blend = max(min(_BLEND_CELLS * horizon.file_cell, max(horizon.site)), _BLEND_RUN * mismatch)
    if ground.elevation and settings.height_offset is None and abs(offset) > _LARGE_OFFSET:
        notes.append(
            f"Horizon map {name}: It is {'raised' if offset > 0 else 'lowered'} by {abs(offset):,.0f} m to meet the "
            "site's edge. If both have the same datum, terrain.horizon.height_offset = 0 leaves it where it is."
        )
    if mismatch > max(_LARGE_MISMATCH, 0.05 * min(horizon.file_cell, *horizon.site)):
        advice = "check that the two belong together" if ground.elevation else "the site does not take the map's slope"
        notes.append(
            f"Horizon map {name}: It differs from the site's edge by up to {mismatch:,.0f} m, so the ground within "
            f"{blend:,.0f} m of that edge is bent to meet it; {advice}."
        )
    if math.isinf(ground.size[0]):
        notes.append(
            f"The ground keeps its own heights within {OPEN_SITE / 2:g} m of the origin along x and y, and beyond that "
            f"it follows {name}; terrain.size changes that."
        )
    if (drop := max(horizon.site) / 4 / horizon.radius) > _LARGE_DROP:
        notes.append(
            f"The planet curves only beyond the site, so from the origin the site's edge stands "
            f"{math.degrees(drop):.2f}° too high; a smaller terrain.size leaves more to the horizon map."
        )
    heights = horizon.heights + np.float32(offset)
    return replace(horizon, heights=heights, blend=blend, altitude=-offset, notes=tuple(notes))
