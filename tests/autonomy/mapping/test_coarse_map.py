from types import SimpleNamespace

import numpy as np
import pytest

from grouser.autonomy.grid import Grid
from grouser.autonomy.mapping.coarse_map import CoarseMap
from grouser.autonomy.mapping.scan import BLOCK

CELL, SIGHT = 0.4, 8.0


def relief(x, y):
    return 0.1 * x - 0.05 * y


def seen_from(place):
    """What the local map gives: a disc of a tilted plane."""
    grid = Grid.around(place, 12.0, CELL / BLOCK, BLOCK)
    x, y = grid.axes
    known, level = np.hypot(x - place[0], y - place[1]) < SIGHT, np.zeros(grid.shape, np.float32)
    return SimpleNamespace(grid=grid, known=known, hidden=level, slope=level, ground=level, bump=level, heights=relief)


@pytest.mark.parametrize("heading", [0.0, 0.8, 3.5])
def test_a_long_drive_is_mapped_whole_and_little_of_it_is_stored_twice(heading):
    places = np.outer(np.arange(0, 120, 2.0), [np.cos(heading), np.sin(heading)])
    coarse_map = CoarseMap()
    for time, place in enumerate(places):
        coarse_map.add(seen_from(place), float(time))
    overview = coarse_map.overview(coarse_map.extent())
    x, y = overview.grid.axes
    distance = np.min([np.hypot(x - east, y - north) for east, north in places], axis=0)
    assert overview.known[distance < 0.8 * SIGHT].all() and not overview.known[distance > SIGHT + CELL].any()
    assert overview.surface[overview.known] == pytest.approx(relief(x, y)[overview.known], abs=1e-5)
    assert sum(submap.shown.sum() for submap in coarse_map.submaps) < 1.4 * overview.known.sum()
