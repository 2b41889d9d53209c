import numpy as np
import pytest

from grouser.autonomy.mapping.scan import Scan

PLACE = np.array([3.0, 0.0, 0.4])


def box(x, y, east=3.0):
    return 0.5 * (np.maximum(abs(x - east), abs(y)) < 0.3)


def see(world, limits, relief, weight=0.02):
    """Add a scan that counts for little beside the first, as one from farther off does. NaN is unseen."""
    grid = world.local.grid
    heights = (relief(*grid.axes) * np.ones(grid.shape)).astype(np.float32)
    weights = np.isfinite(heights) * np.float32(weight)
    world.local.add(Scan(grid, np.zeros_like(heights), np.nan_to_num(heights), weights), limits.sure_step)
    world.lift_zones(limits.sure_step)
    return world.local.tallest(PLACE)[1]


def test_a_thing_that_has_left_is_cleared_with_the_zones_that_it_caused(mapped, limits):
    world = mapped(box)
    world.add_zone("ban", np.array([2.5, 0, 0.3]), 0.0)
    world.add_zone("ban", np.array([0.0, 2, 0.3]), 0.0)  # as for slip
    assert see(world, limits, lambda x, y: 0 * x) == 0
    assert world.discs("ban").tolist() == [[0, 2, 0.3]]


def test_a_thing_that_has_come_is_mapped_at_once(mapped, limits):
    assert see(mapped(lambda x, y: 0 * x), limits, box) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "relief",
    [lambda x, y: np.where(np.hypot(x - 3, y) < 0.6, np.nan, 0), lambda x, y: box(x, y, 3.15)],
    ids=["in shadow", "a little aside"],
)
def test_a_thing_stays_unless_its_place_is_seen_empty(mapped, limits, relief):
    world = mapped(box)
    world.add_zone("ban", np.array([2.5, 0, 0.3]), 0.0)
    assert see(world, limits, relief) == pytest.approx(0.5) and len(world.zones) == 1
    assert world.local.tallest(np.array([2.75, 0, 0.05]))[1] > 0.45
