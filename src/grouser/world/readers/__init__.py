"""Reads users' elevation files."""

import numpy as np
import rasterio
from rasterio.errors import RasterioError
from scipy import ndimage

from grouser.support.errors import InputError
from grouser.world.planets import PLANETS, PlanetName
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.settings import TerrainSettings


def read_elevation(settings: TerrainSettings, planet: PlanetName | None) -> Elevation:
    """The site that `settings` chooses from its file."""
    try:
        with rasterio.open(settings.source, driver="GTiff") as file:
            stored = file.read(1, masked=True).astype(float).filled(np.nan)[::-1]
            heights = stored * (settings.height_scale or file.scales[0]) + file.offsets[0]
            cell_size, body = settings.cell_size or file.res, str(file.crs).lower()
    except RasterioError as error:
        raise InputError(f"{settings.source}: is damaged or cut short: {error.__cause__ or error}") from None
    voids = ~np.isfinite(heights)
    nearest = ndimage.distance_transform_edt(voids, return_distances=False, return_indices=True)
    named = next((known.name for known in PLANETS.values() if known.name in body), planet)
    return Elevation(heights[tuple(nearest)], cell_size, named, int(voids.sum()))
