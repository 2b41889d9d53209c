"""The far field and the crater fit, on exact views of known ground."""

import math

import cv2
import numpy as np
import pytest

from benchmarks.support.shapes import Shape
from grouser.autonomy.perception.crater_shape import surface_of
from grouser.autonomy.perception.craters import find_craters
from grouser.autonomy.perception.far_points import refined
from grouser.autonomy.perception.farfield import far_field
from grouser.autonomy.perception.stereo import StereoView
from grouser.render.view import look_at

K = np.array([[400.0, 0, 159.5], [0, 400, 59.5], [0, 0, 1]])
BASELINE, SUN = 0.4, np.array([0.6, 0, 0.8])


def view_of(height, eye, target):
    """With exact disparities, by marching along each ray, and pictures that show nothing."""
    X_WC = look_at(np.array(eye, float), np.array(target, float))
    v, u = np.mgrid[:120, :320]
    rays = np.stack([u, v, np.ones_like(u)], axis=-1) @ np.linalg.inv(K).T @ X_WC[:3, :3].T
    disparity, above = np.full(u.shape, np.nan, np.float32), np.ones(u.shape)
    for tried in np.arange(60, 7, -1):
        x, y, z = np.moveaxis(eye + rays * K[0, 0] * BASELINE / tried, -1, 0)
        before, above = above, z - height(x, y)
        hit = np.isnan(disparity) & (above < 0)
        disparity[hit] = tried + above[hit] / (above - before)[hit]
    grey = np.full(u.shape, 100, np.uint8)
    return StereoView("left", 0.0, grey, grey, disparity, grey == 0, K, BASELINE, np.eye(4)), X_WC


def sloping_ground_with(shape, depth):
    """A crater 3 m across at (7, 1)."""
    stretch = math.sqrt(shape.elongation)
    return lambda x, y: 0.08 * x + depth * shape.profile(np.hypot((x - 7) / stretch, (y - 1) * stretch) / 1.5)


@pytest.mark.parametrize(
    "shape", [Shape(), Shape(power=1), Shape(power=1, floor=0.5), Shape(rim=0), Shape(elongation=1.5)], ids=str
)
def test_a_crater_of_any_shape_is_measured_from_two_places_without_shade(shape):
    """The family has no flat floor with a straight wall, and rounds the crest."""
    ground = sloping_ground_with(shape, 0.36)
    views = [view_of(ground, (0, 0, 1.6), (7, -1, 0.5)), view_of(ground, (1.5, 1.2, 1.7), (7, 2.5, 0.5))]
    (crater,) = find_craters(far_field(views, [], SUN))
    assert math.dist(crater.centre[:2], (7, 1)) < 0.15 and crater.centre[2] == pytest.approx(0.6, abs=0.1)
    assert crater.diameter == pytest.approx(3, rel=0.12) and crater.depth == pytest.approx(0.36, rel=0.2)


def test_a_plane_has_no_craters_and_an_unmatched_view_no_field():
    view, X_WC = view_of(sloping_ground_with(Shape(), 0), (0, 0, 1.6), (7, 0, 0.5))
    assert find_craters(far_field([(view, X_WC)], [], SUN)) == []
    view.disparity[:] = np.nan
    assert far_field([(view, X_WC)], [], SUN) is None


@pytest.mark.parametrize("seed", range(3))
def test_the_surfaces_jacobian_agrees_with_finite_differences(seed):
    random = np.random.default_rng(seed)
    shapes, (x, y) = random.uniform(0, 0.3, (1, 14)), random.uniform(-1.6, 1.6, (2, 1, 50))
    steps = 1e-6 * np.eye(14)
    ahead, behind = (surface_of(shapes + way * steps, *np.tile([x, y], (1, 14, 1)))[0] for way in (1, -1))
    assert surface_of(shapes, x, y)[3][0] == pytest.approx((ahead - behind) / 2e-6, abs=1e-6)


def test_refining_takes_the_terraces_out_of_a_slanted_plane():
    """The matcher's disparities lean toward whole numbers. The right picture is also darker."""
    texture = cv2.GaussianBlur(np.random.default_rng(1).normal(128, 60, (60, 240)).astype(np.float32), (0, 0), 1)
    rows, columns = np.indices(texture.shape, np.float32)
    true = 8 + 0.18 * rows
    right = 0.9 * cv2.remap(texture, columns + true, rows, cv2.INTER_LANCZOS4)
    rough = (true + np.round(true)) / 2
    fine = refined(texture.astype(np.uint8), right.astype(np.uint8), rough)
    before, after = (np.std((one - true)[5:-5, 30:-30]) for one in (rough, fine))
    assert before > 0.14 and after < before / 3
