import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grouser.support.errors import InputError
from grouser.world.readers.voids import fill_voids, mark_sentinels


@pytest.mark.parametrize(
    "void", [np.nan, -np.inf, 3.4e38, -3.4028227e38, -32768, -32767, -9999, -999.9, 65535, 0, 1234]
)
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_untagged_voids_are_counted_filled_and_reported(void, kind, raster, hill, ground_of):
    heights = (hill + 500).astype(kind)
    heights[7:10, 11:15] = void
    ground = ground_of(raster(heights))
    assert ground.elevation.nodata_cells == 12
    assert "Filled 12 void cells" in " ".join(ground.notes)
    # Where the hole is, the hill is bilinear, which a membrane matches up to the rounding of its rim.
    np.testing.assert_allclose(ground.elevation.heights[::-1], hill + 500, atol=0.011)


def test_a_tag_is_in_stored_units_and_the_key_replaces_the_search(raster, hill, ground_of):
    stored = np.round(100 * hill).astype("i2") + 10
    stored[3, 3], stored[5, 5], stored[6, 6] = -1, 0, -9999
    path = raster(stored, nodata=-1, scale=0.01, offset=100)
    assert [
        ground_of(path, **keys).elevation.nodata_cells for keys in ({}, {"nodata": []}, {"nodata": [0, -9999]})
    ] == [2, 1, 3]


@pytest.mark.parametrize(
    "values",
    [
        [0, 0, 0, 500],
        [0, 0, 65535],
        [0, 1, 2, 300],
        np.linspace(0, 65535, 9),
        np.linspace(-32768, 32767, 9),
        [-999, -960, -1040],
    ],
)
def test_real_extremes_are_kept(values):
    assert mark_sentinels(np.array(values, float), None, []) == []


def test_a_site_of_voids_only_is_refused(raster, ground_of):
    with pytest.raises(InputError, match="only voids"):
        ground_of(raster(np.full((5, 5), -32768, "i2")))


@given(arrays(float, (6, 7), elements=st.floats(-100, 100)), arrays(bool, (6, 7)).filter(lambda voids: not voids.all()))
def test_a_fill_keeps_the_known_cells_and_stays_between_them(heights, voids):
    filled = np.where(voids, np.nan, heights)
    fill_voids(filled)
    np.testing.assert_array_equal(filled[~voids], heights[~voids])
    assert heights[~voids].min() - 1e-9 <= filled.min() <= filled.max() <= heights[~voids].max() + 1e-9


def test_a_large_hole_in_a_slope_is_filled_with_the_slope():
    y, x = np.mgrid[0:501, 0:603]
    plane = 0.1 * x - 0.05 * y
    filled = np.where(np.hypot(x - 300, y - 250) < 200, np.nan, plane)
    fill_voids(filled)
    assert np.abs(filled - plane).max() < 0.2  # the rise over one coarse cell


@pytest.mark.parametrize("top", [30_000, 65_535])
def test_a_block_on_a_rough_floor_is_no_void_however_finely_it_is_stored(top, raster, ground_of):
    levels = np.random.default_rng(0).integers(1, 300, (20, 20), "u2")
    levels[5:9, 5:9] = top
    assert ground_of(raster(levels), height_scale=1e-5).elevation.nodata_cells == 0
