import pytest

import grouser


@pytest.fixture
def scene(gpu):
    """Makes a Simulation that waits for commands, with a camera `eye` on its rover. Keys have `__` for dots."""

    def make(name=None, backend="gpu", eye=(), **keys):
        camera = {"link": "chassis", "position": [0.8, 0, 1.0], "pitch_deg": 20, "width": 200, "height": 150}
        overrides = {"render.backend": backend, "drive": {"mode": "external"}, "rover.cameras.eye": camera | dict(eye)}
        overrides |= {key.replace("__", "."): value for key, value in keys.items()}
        return grouser.Simulation(grouser.load_scenario(name, overrides))

    return make
