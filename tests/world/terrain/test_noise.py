import numpy as np
import pytest

X, Y, TURN = np.random.default_rng(3).uniform(-50_000, 50_000, (3, 40_000))  # RMS figures are good to about 0.5 %


def rms_difference(ground, distance):
    return np.std(ground.height(X + distance * np.cos(TURN), Y + distance * np.sin(TURN)) - ground.height(X, Y))


@pytest.mark.parametrize(("seed", "roughness"), [(1, 0.01), (77, 0.08)])
def test_roughness_is_the_rms_difference_over_a_metre(seed, roughness, ground_of):
    assert rms_difference(ground_of("flat", seed=seed, roughness=roughness), 1) == pytest.approx(roughness, rel=0.02)


def test_differences_grow_as_a_power_of_distance(ground_of):
    """The Hurst exponent is 0.8 between octaves; the few of them at either end flatten it a little."""
    ground = ground_of("flat", roughness=0.02)
    assert 0.6 < np.log(rms_difference(ground, 1.0) / rms_difference(ground, 0.25)) / np.log(4) < 0.85


def test_hills_have_their_rms_height(ground_of):
    assert np.std(ground_of("flat", hills={"height": 4, "wavelength": 200}).height(X, Y)) == pytest.approx(4, rel=0.02)
