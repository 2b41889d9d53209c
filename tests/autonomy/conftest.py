import numpy as np
import pytest

import grouser
from grouser.autonomy.knowledge import Knowledge
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.grid import Grid
from grouser.autonomy.mapping.near import NearMap
from grouser.autonomy.mapping.scan import Scan
from grouser.rovers.load import load_rover


@pytest.fixture(scope="session")
def limits():
    return Limits.of(load_rover(grouser.load_scenario(None).rover), 1.62)


@pytest.fixture(scope="session")
def mapped(limits):
    """Makes the knowledge of level ground with a relief, which is a function of x and y that is NaN where unseen."""

    def make(relief):
        near = NearMap(Grid(limits.cell, 0, 0, 0, 0), 0.0)
        near.centre_on(np.zeros(2))
        heights = (relief(*near.grid.axes) * np.ones(near.grid.shape)).astype(np.float32)
        near.add(Scan(near.grid, np.zeros_like(heights), np.nan_to_num(heights), np.isfinite(heights) * np.float32(1)))
        return Knowledge(near)

    return make
