import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st


def test_flat_ground_passes_through_the_origin_and_rises_to_the_east(ground_of):
    np.testing.assert_allclose(ground_of("flat", slope_deg=45).height([0, 3, 0], [0, 0, 5]), [0, 3, 0], atol=1e-12)


@given(st.integers(0, 2**62), st.floats(-1e6, 1e6), st.floats(-1e6, 1e6))
def test_height_is_a_pure_function_of_seed_and_place(ground_of, seed, x, y):
    used, east = ground_of(seed=seed), x + np.linspace(0, 50, 20)
    backward = [float(used.height(one, y)) for one in east[::-1]]
    np.testing.assert_array_equal(ground_of(seed=seed).height(east, y), backward[::-1])
    assert (ground_of(seed=seed + 1).height(east, y) != backward[::-1]).all()


@pytest.mark.parametrize("start", [(-128.0, -64.0), (-5e5, 3e5)])
@pytest.mark.parametrize("turn", [0.0, 0.7, np.pi / 2])
def test_there_are_no_seams(start, turn, ground_of):
    """Along 256 m, across the cells of every octave. A jump of 1 mm would show among second differences."""
    along = np.arange(0, 256, 0.002)
    heights = ground_of(hills=True).height(start[0] + along * np.cos(turn), start[1] + along * np.sin(turn))
    assert np.abs(np.diff(heights)).max() < 1.5 * 0.002
    assert np.abs(np.diff(heights, 2)).max() < 1e-3
    assert np.percentile(np.abs(np.diff(heights, 2)), 99.9) < 5e-5


def test_a_file_s_surface_is_smooth_between_its_cells(raster, ground_of):
    """Catmull-Rom splines hold a quadratic exactly; the grid is float32."""

    def bowl(x, y):
        return -4000 + 0.02 * x * x + 0.01 * x * y - 0.3 * y

    y, x = np.mgrid[9.5:-10:-1, -14.5:15]
    east, north = np.random.default_rng(0).uniform(-8, 8, (2, 200))
    np.testing.assert_allclose(ground_of(raster(bowl(x, y))).height(east, north), bowl(east, north), atol=1e-5)


@pytest.mark.parametrize("bearing", [0.0, 0.6, np.pi / 2, 3.5, 5.0])
def test_beyond_a_file_s_edge_the_ground_joins_a_plain_without_a_step(raster, hill, ground_of, bearing):
    ground, along = ground_of(raster(hill)), np.arange(0, 60, 0.01)
    heights = ground.height(along * np.cos(bearing), along * np.sin(bearing))
    assert np.abs(np.diff(heights)).max() < 2 * 0.01
    assert heights[-1] == pytest.approx(ground.height(1e5, -1e5)) and hill.min() < heights[-1] < hill.max()


def test_detail_is_laid_over_a_file_only_when_asked(raster, hill, ground_of):
    path, x = raster(hill), np.linspace(-8, 8, 50)
    bare, detailed = ground_of(path), ground_of(path, craters=True, rocks=True, roughness=0.01)
    assert not len(bare.obstacles_in((-8, -6, 8, 6)))
    assert len(detailed.obstacles_in((-8, -6, 8, 6)))
    np.testing.assert_allclose(detailed.height(x, 1) - bare.height(x, 1), ground_of().height(x, 1), atol=1e-9)
