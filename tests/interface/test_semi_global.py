import cv2
import numpy as np
import pytest

from grouser.interface import semi_global
from grouser.interface.semi_global import BLOCK, LARGE_STEP, NO_MATCH, SMALL_STEP, STEEPEST, UNIQUENESS


def pair(seed, height, width, disparity):
    """Noisy pictures of a random texture. `disparity` is a function of the right picture's row and column."""
    random = np.random.default_rng(seed)
    texture = 128 + 150 * cv2.GaussianBlur(random.normal(size=(height, width + 300)).astype(np.float32), (0, 0), 1.2)
    rows, columns = np.indices((height, width), np.float32)
    right = cv2.remap(texture, (columns + disparity(rows, columns)).astype(np.float32), rows, cv2.INTER_CUBIC)
    return [(one + random.normal(0, 2, one.shape)).clip(0, 255).astype(np.uint8) for one in (texture[:, :width], right)]


@pytest.mark.parametrize("count", [16, 48, 64, 112, 128])
def test_it_agrees_with_opencv_on_a_slope_with_a_block_before_it(count):
    def disparity(rows, columns):
        return count * np.where((abs(rows - 30) < 12) & (abs(columns - 120) < 30), 0.9, 0.1 + rows / 500)

    left, right = pair(count, 260, 300, disparity)
    theirs = cv2.StereoSGBM.create(
        0, count, BLOCK, SMALL_STEP, LARGE_STEP, 1, STEEPEST, UNIQUENESS, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY
    ).compute(*(cv2.copyMakeBorder(one, 0, 0, count, 0, cv2.BORDER_CONSTANT) for one in (left, right)))[:, count:]
    ours = semi_global.match(left, right, count)
    # OpenCV blanks the last column, and begins its paths again at each quarter of the rows.
    assert np.mean((ours == theirs)[:60, :-20]) > 0.995
    assert np.mean(abs(ours - theirs) <= 1) > 0.98


def test_two_halves_find_a_plane_with_no_seam_and_whatever_the_threads(monkeypatch):
    left, right = pair(1, 300, 400, lambda rows, columns: 5 + rows / 10)
    found = semi_global.match(left, right, 48)
    error = found[:, 45:] / 16 - (5 + np.arange(300) / 10)[:, None]
    assert np.sqrt(np.mean(error**2, axis=1)).max() < 0.35  # of the worst row; a parabola draws toward whole pixels
    monkeypatch.setenv("GROUSER_THREADS", "1")
    assert np.array_equal(semi_global.match(left, right, 48), found)


def test_a_disparity_beyond_the_count_is_never_given():
    found = semi_global.match(*pair(2, 40, 200, lambda rows, columns: 0 * rows + 40), 32)
    assert found.max() <= 16 * 31


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (7, 1), (3, 70)])
def test_pictures_smaller_than_a_block_are_matched(shape):
    found = semi_global.match(*pair(3, *shape, lambda rows, columns: 0 * rows), 16)
    assert found.shape == shape and found.min() >= NO_MATCH and found.max() <= 16 * 15
