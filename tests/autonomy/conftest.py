import numpy as np
import pytest

import grouser
from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.local_map import LocalMap
from grouser.autonomy.mapping.scan import Scan
from grouser.autonomy.world_model import WorldModel
from grouser.rovers.load import load_rover


@pytest.fixture(scope="session")
def limits():
    return Limits.of(load_rover(grouser.load_scenario(None).rover), 1.62)


@pytest.fixture(scope="session")
def mapped(limits):
    """Makes the knowledge of level ground with a relief, which is a function of x and y that is NaN where unseen."""

    def make(relief):
        local = LocalMap(Grid(limits.cell, 0, 0, 0, 0), 0.0)
        local.centre_on(np.zeros(2))
        heights = (relief(*local.grid.axes) * np.ones(local.grid.shape)).astype(np.float32)
        local.add(
            Scan(local.grid, np.zeros_like(heights), np.nan_to_num(heights), np.isfinite(heights) * np.float32(1))
        )
        return WorldModel(local)

    return make
