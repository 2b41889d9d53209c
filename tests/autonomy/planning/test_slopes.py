"""Slopes by the direction in which they are driven, and the traction that is learned on them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.autonomy.planning.coarse import cost_to_go
from grouser.autonomy.planning.slopes import WALL, SlopeRule, Slopes, slope_cost
from grouser.autonomy.traction import Traction

RULE = SlopeRule(*np.radians([20, 25, 20, 20]))
ANGLES = st.floats(0, math.radians(35))


def cost(pitch, roll, rule=RULE, soft=False):
    return slope_cost(rule, float(pitch), float(roll), True, soft)


@given(ANGLES, ANGLES, st.floats(0, 0.1))
def test_a_way_costs_more_uphill_when_steeper_in_soft_ground_and_with_less_grip(pitch, roll, more):
    here = cost(pitch, roll)
    assert cost(-pitch, roll) <= here == cost(pitch, -roll)
    assert min(cost(pitch + more, roll), cost(pitch, roll + more), cost(pitch, roll, soft=True)) >= here
    assert cost(pitch, roll, RULE._replace(grip=RULE.grip / 2)) >= here


def test_a_slope_between_the_limits_is_a_wall_from_below_and_none_from_above():
    shape, band = (21, 101), np.zeros((21, 101), np.float32)
    band[:, 45:55] = math.radians(23)  # 2 m wide, and rising to the east
    slopes = Slopes(RULE, band, 0 * band, np.ones(shape, bool), np.zeros(shape, bool))

    def to_go(start, end):
        ends = np.full(shape, np.inf)
        ends[10, end] = 0
        return cost_to_go(np.ones(shape), 0.2, ends, slopes)[10, start]

    assert to_go(0, 100) > 20 + 2 * WALL and 20 < to_go(100, 0) < 20 + WALL


@pytest.mark.parametrize("share", [0.5, 0.8, 1.0])
def test_the_soil_is_learned_from_slip_in_spite_of_a_few_rocks(limits, share):
    traction, random = Traction(), np.random.default_rng(1)
    for step in range(80):
        traction.follow(random.uniform(0.3, 0.8) * share * limits.slope, 1.0)
        traction.learn(0.85 if step % 9 == 0 else float(limits.slip(traction.climb / share)), limits)
    assert traction.share == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(("slip", "climbs_deg"), [(0.03, 20), (0.17, 12)])
def test_a_rover_that_slips_on_the_level_expects_that_and_to_climb_less(limits, slip, climbs_deg):
    """The second is Leo on lunar regolith, whose slip is 0.63 at 12°."""
    traction = Traction()
    for _ in range(50):
        traction.learn(slip, limits)
    assert traction.expected_slip(limits) == pytest.approx(slip)
    assert 20 * traction.share == pytest.approx(climbs_deg, abs=2)
