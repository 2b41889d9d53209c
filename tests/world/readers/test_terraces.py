import numpy as np
import pytest

from grouser.world.readers.terraces import terrace_step

Y, X = np.mgrid[0:150, 0:200]


@pytest.mark.parametrize("steepness", [0.1, 0.3, 1.0])
def test_smoothing_brings_slopes_nearer_the_truth(steepness, raster, ground_of):
    """Treads are from 2 to 50 cells wide. Rounding alone errs by a step / √12; smoothing must halve that."""
    truth = steepness * (0.04 * X + 0.02 * Y + np.sin(X / 25) * np.cos(Y / 30))
    rounded = np.round(truth / 0.2) * 0.2
    ground = ground_of(raster(rounded[::-1].astype("f4")))
    smooth = ground.elevation.heights
    assert "terraces of 0.2 m" in " ".join(ground.notes)
    assert np.abs(smooth - rounded).max() <= 0.1 + 1e-5
    assert np.std(smooth - truth) < 0.5 * np.std(rounded - truth)
    assert np.std(np.diff(smooth - truth)) < 0.15 * np.std(np.diff(rounded - truth))
    np.testing.assert_allclose(ground_of(raster(rounded[::-1]), smooth_terraces=False).elevation.heights, rounded)


def test_a_cliff_stays_sharp(raster, ground_of):
    heights = ground_of(raster(np.round(0.1 * X) + 30.0 * (X >= 100))).elevation.heights
    assert np.diff(heights)[:, 99].min() >= 29


@pytest.mark.parametrize(
    "heights",
    [
        0.1 * X,
        0.5 * (X > 90),
        0.1 * (X // 20 % 2) * (X // 40),
        np.sin(X / 9) + Y / 50,
        np.round(np.sin(X / 9) + Y / 50, 3),
    ],
    ids=["ramp", "step", "blocks", "smooth", "fine"],
)
def test_other_ground_is_not_taken_for_terraces(heights):
    assert terrace_step(heights) is None
