import tracemalloc

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window

from grouser.support.errors import InputError
from grouser.world.readers import sampling, sites


@pytest.fixture
def wavy(raster):
    y, x = np.mgrid[0:90, 0:120]
    return raster(
        np.sin(x / 7) + np.cos(y / 5) + x / 20, transform=(2, 0, 1000, 0, -3, 500), crs="+proj=eqc +R=1737400"
    )


@pytest.mark.parametrize("size", [(60, 45), (1.0, 0.5)])
@pytest.mark.parametrize(
    "center",
    [{"center": (30.7, -20.2)}, {"center_map": (1150.7, 344.8)}, {"center_deg": np.degrees([344.8, 1150.7]) / 1737400}],
)
def test_a_site_is_that_part_of_the_whole_up_to_its_edges(center, size, wavy, ground_of):
    site = ground_of(wavy, size=size, **{key: list(value) for key, value in center.items()})
    x, y = np.linspace(-0.5, 0.5, 9) * size[0], np.linspace(-0.5, 0.5, 9)[:, None] * size[1]
    assert site.size == size
    np.testing.assert_allclose(site.height(x, y), ground_of(wavy).height(x + 30.7, y - 20.2), atol=1e-5)


def test_a_site_off_the_file_is_told_what_fits(wavy, ground_of):
    with pytest.raises(InputError, match=r"terrain.center:.*within ±120 and ±135.*center_map.*1000 to 1240"):
        ground_of(wavy, center=[1100, 300])
    with pytest.raises(InputError, match=r"terrain.size.*at most 40 x 270"):
        ground_of(wavy, center=[100, 0], size=60)
    assert ground_of(wavy, center=[100, 0]).size == pytest.approx((40, 270))


@pytest.mark.parametrize("name", ["huge.tif", "huge.npy"])
def test_only_the_site_of_a_huge_file_is_read(name, tmp_path, hill, ground_of):
    """The files are sparse. Whole, either would take 1,600 MB."""
    path, shape = tmp_path / name, {"width": 20_000, "height": 20_000, "count": 1, "dtype": "float32"}
    if name.endswith(".npy"):
        np.lib.format.open_memmap(path, "w+", "f4", (20_000, 20_000))[3000:3012, 15000:15017] = hill
    else:
        with rasterio.open(
            path, "w", tiled=True, sparse_ok=True, transform=rasterio.Affine(1, 0, 5, 0, -1, 5), **shape
        ) as file:
            file.write(hill, 1, window=Window(15000, 3000, 17, 12))
    tracemalloc.start()
    ground = ground_of(path, cell_size=1, center=[5008.5, 6994], size=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert ground.height(8, 5.5) == pytest.approx(hill[0, -1], abs=1e-5)
    unchosen = ground_of(path, cell_size=1)
    assert unchosen.size == (2000, 2000)
    assert "terrain.size" in " ".join(unchosen.notes)
    with pytest.raises(InputError, match=r"too large.*terrain\.size"):
        ground_of(path, cell_size=1, size=10_000)


def test_a_survey_counts_every_cell_though_it_keeps_few(raster, ground_of, monkeypatch):
    for module, name, value in (
        (sites, "MAX_CELLS", 999),
        (sampling, "MAX_CELLS", 999),
        (sampling, "_SURVEY_SIDE", 40),
    ):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(sampling, "_STRIP_CELLS", 2000)
    heights = np.random.default_rng(1).uniform(50, 60, (203, 157)).astype("f4")
    heights[7, 9], heights[100, 1], heights[31:34, 5], heights[150, 70], heights[-1, -1] = 61, 49, -32768, 3e38, np.nan
    elevation = ground_of(raster(heights), survey=True).elevation
    assert (elevation.size, elevation.height_range, elevation.nodata_cells) == ((157, 203), (49, 61), 5)
    assert elevation.heights.size < 1600
