import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.autonomy.planning.coarse import cost_to_go, way_down
from grouser.autonomy.planning.routes import distances


def ends_at(shape, row, column):
    ends = np.full(shape, np.inf)
    ends[row, column] = 0
    return ends


@given(st.floats(0, math.pi / 2))
def test_on_even_ground_the_way_is_straight_in_every_direction(bearing):
    """A first-order scheme errs by about a cell, near its source."""
    row, column = round(70 * math.sin(bearing)), round(70 * math.cos(bearing))
    to_go = cost_to_go(np.full((80, 80), 2.0), 0.5, ends_at((80, 80), 0, 0))
    assert to_go[row, column] == pytest.approx(math.hypot(row, column), abs=1.5)
    assert distances(way_down(to_go, row, column))[-1] == pytest.approx(math.hypot(row, column), abs=1.0)


def test_the_way_refracts_by_snells_law():
    costs = np.where(np.arange(120) < 60, 1.0, 2.0)[:, None] * np.ones(120)
    way = way_down(cost_to_go(costs, 1.0, ends_at(costs.shape, 0, 0)), 119, 100)
    crossing = way[np.abs(way[:, 0] - 59.5).argmin(), 1]
    cheap, dear = math.atan2(crossing, 59.5), math.atan2(100 - crossing, 59.5)
    assert math.sin(cheap) / math.sin(dear) == pytest.approx(2, rel=0.1)  # a cell's shift changes it by 4 %


@given(st.integers(0, 1000))
def test_every_way_reaches_the_end_and_keeps_out_of_walls(seed):
    random = np.random.default_rng(seed)
    costs = np.where(random.random((30, 30)) < 0.15, np.inf, random.uniform(1, 50, (30, 30)))
    costs[:3, :3] = 1
    to_go = cost_to_go(costs, 1.0, ends_at(costs.shape, 0, 0))
    start = np.unravel_index(np.where(np.isfinite(to_go), to_go, 0).argmax(), to_go.shape)
    way = way_down(to_go, *map(int, start))
    assert np.abs(way[-1]).max() <= 0.5 + 1e-9
    middles = (way[1:] + way[:-1]) / 2  # one on a cell's edge may be counted to either side
    sides = [
        np.round(middles + delta).astype(int).clip(0, 29)
        for delta in ((1e-6, 1e-6), (-1e-6, -1e-6), (1e-6, -1e-6), (-1e-6, 1e-6))
    ]
    assert np.all(np.any([np.isfinite(costs[*cells.T]) for cells in sides], axis=0))
