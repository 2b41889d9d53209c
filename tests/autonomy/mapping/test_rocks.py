"""Rocks picked out of reliefs whose make-up is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.autonomy.mapping.rocks import find_rocks


def dome(x, y, place, diameter, height):
    return height * np.sqrt(np.maximum(1 - (2 * np.hypot(x - place[0], y - place[1]) / diameter) ** 2, 0))


def rim(x, y):
    """Of a crater 4 m across, and taller than what the rover is sure to climb."""
    return 0.17 * np.exp(-(((np.hypot(x, y) - 2) / 0.3) ** 2)) * (1 + 0.01 * np.sin(5 * x))


@pytest.fixture(scope="module")
def rocks_of(mapped, limits):
    return lambda relief: find_rocks(mapped(relief).local.terrain(np.zeros(2), 4, limits), limits.sure_step)


@given(st.floats(-2, 2), st.floats(0.16, 0.8), st.floats(1.5, 6))
def test_a_lone_rock_is_one_rock_however_flat(rocks_of, east, height, flatness):
    diameter = min(flatness * height, 3)
    (rock,) = rocks_of(lambda x, y: dome(x, y, (east, 1), diameter, height))
    assert math.dist(rock.position, (east, 1)) < 0.05 and rock.height == pytest.approx(height, rel=0.05)
    assert 0.5 * diameter < rock.diameter < diameter + 0.05


@given(st.floats(0, math.tau))
def test_a_rock_on_a_rim_is_told_from_the_rim(rocks_of, bearing):
    place = 2 * math.cos(bearing), 2 * math.sin(bearing)
    (rock,) = rocks_of(lambda x, y: rim(x, y) + dome(x, y, place, 0.45, 0.15))
    assert math.dist(rock.position, place) < 0.1 and rock.diameter < 0.6


def test_a_rim_alone_has_no_rocks(rocks_of):
    assert rocks_of(rim) == ()


def test_rocks_that_touch_are_two_and_the_taller_comes_first(rocks_of):
    tall, low = rocks_of(lambda x, y: np.maximum(dome(x, y, (1, 0), 0.6, 0.26), dome(x, y, (1.5, 0), 0.6, 0.3)))
    assert math.dist(tall.position, (1.5, 0)) < 0.05 and math.dist(low.position, (1, 0)) < 0.05
