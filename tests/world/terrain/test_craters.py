import numpy as np
import pytest


@pytest.mark.parametrize("density", [0.0336, 0.079])
def test_counts_follow_the_equilibrium_law(density, ground_of):
    """N(≥ D) = density / D², less those over the limit. Counts are Poisson: four deviations are allowed."""
    ground = ground_of(craters={"density": density, "min_diameter": 0.7, "max_diameter": 25})
    diameters = ground.craters_in((-400, -400, 400, 400))["diameter"]
    assert 0.7 <= diameters.min() < diameters.max() < 25
    for least in (0.7, 1, 1.5, 3, 6, 12):
        expected = 800**2 * density * (least**-2 - 25**-2)
        assert abs((diameters >= least).sum() - expected) < 4 * np.sqrt(expected)


def test_most_craters_are_worn_and_few_are_fresh(ground_of):
    craters = ground_of().craters_in((-200, -200, 200, 200))
    ratios = craters["depth"] / craters["diameter"]
    assert np.percentile(ratios, [50, 80]) == pytest.approx([0.07, 0.10], abs=0.002)
    assert 0.02 <= ratios.min() < ratios.max() <= 0.2


@pytest.mark.parametrize("depth", [0.5, 1.0, 2.0])
def test_a_placed_crater_has_its_depth_and_a_raised_rim(depth, ground_of):
    ground = ground_of("flat", place=[{"kind": "crater", "position": [3, -2], "diameter": 10, "depth": depth}])
    radii = np.linspace(0, 12, 1201)
    profile = ground.height(3 + radii, -2)
    assert profile.max() - profile[0] == pytest.approx(depth, rel=0.08)  # the rounding of the rim is approximate
    assert 5 <= radii[profile.argmax()] <= 5 + 0.5 / depth  # wear moves the crest outward
    assert profile.max() > 0
    assert not profile[radii >= 10].any()


def test_a_size_limit_removes_craters_and_moves_none(ground_of):
    area = (-100, -100, 100, 100)
    everything, large = ground_of().craters_in(area), ground_of(craters={"min_diameter": 2.7}).craters_in(area)
    np.testing.assert_array_equal(large, everything[everything["diameter"] >= 2.7])


def test_the_listed_craters_are_the_ones_in_the_surface(ground_of):
    ground = ground_of(craters={"density": 0.002, "min_diameter": 4, "max_diameter": 8}, roughness=0)
    craters = ground.craters_in((-300, -300, 300, 300))
    assert np.median(ground.height(craters["x"], craters["y"]) / craters["depth"]) == pytest.approx(-0.8, abs=1e-6)
