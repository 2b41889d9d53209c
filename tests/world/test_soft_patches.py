"""What the seed draws in moon-highlands besides craters and rocks: soft patches and the Sun."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import grouser
from grouser.world.terrain.soft_patches import SoftPatchSettings

PATCHES = SoftPatchSettings(count=30, diameter=(2, 5), center=(40, 0), size=(100, 20))


@given(st.integers(0, 2**31))
def test_patches_keep_to_their_area_and_sizes_and_out_of_a_clearing(seed):
    everywhere, cleared = PATCHES.scattered(seed, []), PATCHES.scattered(seed, [(0, 0, 8)])
    assert len(everywhere) == 30
    assert all(abs(x - 40) <= 50 and abs(y) <= 10 for x, y in (one.position for one in everywhere))
    assert all(2 <= one.diameter <= 5 for one in everywhere)
    assert cleared == [one for one in everywhere if np.hypot(*one.position) > 8 + one.diameter / 2]


def test_a_rover_sinks_deeper_in_a_patch(simulate):
    patch = {"count": 1, "diameter": 4, "center": [4, 0], "size": 0.01}
    sim = simulate(terrain__soft_patches=patch, drive__mode="constant", drive__speed=0.3, duration=30)
    sinkages = []
    for seconds in (3, 11):
        sim.rover.sleep(seconds)
        sinkages.append(np.mean([wheel.sinkage for wheel in sim.truth.wheels.values()]))
    assert sinkages[1] > 2 * sinkages[0]


def test_the_seed_draws_the_sun_from_its_ranges():
    sun = grouser.load_scenario("moon-highlands").world.sun
    azimuths, elevations = np.transpose([sun.drawn(seed, 21) for seed in range(300)])
    assert 3 <= elevations.min() < 5 and 58 < elevations.max() <= 60
    assert np.histogram(azimuths, 4, (0, 360))[0].min() > 50
    assert sun.drawn(7, 21) == sun.drawn(7, 21)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("terrain.soft_patches.diameter", [5, 2], "swap them"), ("world.sun.elevation_deg", [60, 3], "elevation_deg")],
)
def test_a_range_that_falls_is_refused(key, value, message):
    with pytest.raises(grouser.InputError, match=message):
        grouser.load_scenario("moon-highlands", {key: value})
