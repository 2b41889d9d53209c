import warnings

import numpy as np
import pytest
import rasterio
from rasterio import Affine

from grouser.simulation.scenario import load_scenario
from grouser.world.ground import Ground


@pytest.fixture(scope="session")
def ground_of():
    """Makes the ground of a source and some keys of `[terrain]`."""

    def make(source="generated", planet=None, seed=1, survey=False, **keys):
        scenario = load_scenario({"terrain": {"source": source, **keys}}, {"world.planet": planet})
        return Ground(scenario.world, scenario.terrain, seed, survey=survey)

    return make


@pytest.fixture
def raster(tmp_path):
    """Writes values, north row first, through GDAL. `transform` is (a, b, c, d, e, f) as in rasterio."""

    def write(values, name="map.tif", transform=(1, 0, 0, 0, -1, 0), scale=1, offset=0, unit=None, **profile):
        bands = np.reshape(values, (-1, *np.shape(values)[-2:]))
        count, height, width = bands.shape
        profile = {"driver": "GTiff", "transform": transform and Affine(*transform), "dtype": bands.dtype} | profile
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(tmp_path / name, "w", count=count, height=height, width=width, **profile) as file:
                if (scale, offset) != (1, 0):
                    file.scales, file.offsets = [scale], [offset]
                if unit:
                    file.units = [unit]
                file.write(bands)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def hill():
    """Heights, north row first, that no flip or turn maps onto themselves. They are whole centimetres."""
    y, x = np.mgrid[11:-1:-1, 0:17]
    return np.round(0.21 * x + 0.13 * y + 0.004 * x * y + 2 * np.exp(-((x - 4) ** 2 + (y - 8) ** 2) / 6), 2)
