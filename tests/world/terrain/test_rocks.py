import numpy as np
import pytest
from scipy.spatial import ConvexHull

from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.terrain.obstacles import obstacle_points
from grouser.world.terrain.settings import TerrainSettings


@pytest.mark.parametrize("coverage", [0.02, 0.07, 0.2])
def test_cover_follows_golombek_s_law(coverage, ground_of):
    """F(≥ D) = k exp(−q D). A Poisson sum's variance is the sum of its squares; four deviations are allowed."""
    rocks = ground_of("flat", rocks={"coverage": coverage}).obstacles_in((-75, -75, 75, 75))
    rocks = rocks[(np.abs(rocks["position"][:, :2]) < 75).all(axis=1)]
    for least in (0.05, 0.1, 0.3, 0.6):
        shares = np.pi / 4 * rocks["diameter"][rocks["diameter"] >= least] ** 2 / 150**2
        expected = coverage * np.exp(-(1.79 + 0.152 / coverage) * least)
        assert abs(shares.sum() - expected) < 4 * np.linalg.norm(shares)


def test_a_rock_covers_its_disc_stands_half_as_high_and_is_bedded_in_a_slope(ground_of):
    for slope in (0, 25):
        ground = ground_of("flat", slope_deg=slope, rocks={"coverage": 0.1, "min_diameter": 0.2})
        rocks = ground.obstacles_in((-15, -15, 15, 15))
        points = obstacle_points(ground.obstacles, rocks)
        above = points[..., 2] - ground.height(points[..., 0], points[..., 1])
        assert (above.min(axis=1) < 0).all()
        assert (np.linalg.norm(points - rocks["position"][:, None], axis=2).max(axis=1) <= rocks["reach"]).all()
        if not slope:
            areas = np.array([ConvexHull(rock[:, :2]).volume for rock in points])
            # Of all shapes of one mean width, the disc is the largest.
            assert 0.85 < np.mean(areas / (np.pi / 4 * rocks["diameter"] ** 2)) <= 1
            assert np.mean(above.max(axis=1) / rocks["diameter"]) == pytest.approx(0.5, abs=0.02)


def test_the_same_rocks_are_found_however_the_ground_is_divided(ground_of):
    ground = ground_of(rocks={"coverage": 0.05})
    quarters = [ground.obstacles_in((x, y, x + 7.3, y + 7.3))["key"] for x in (-7.3, 0) for y in (-7.3, 0)]
    assert set(np.concatenate(quarters)) == set(ground.obstacles_in((-7.3, -7.3, 7.3, 7.3))["key"])


def test_the_start_is_kept_clear():
    ground = Ground(WorldSettings(), TerrainSettings(rocks={"coverage": 0.3}), 1, clearing=(2.0, 1.0, 1.5))
    rocks = ground.obstacles_in((-3, -3, 6, 6))
    gaps = np.linalg.norm(obstacle_points(ground.obstacles, rocks)[..., :2] - (2, 1), axis=2)
    assert 1.5 <= gaps.min() < 1.7
