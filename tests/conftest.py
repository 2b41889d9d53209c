import itertools
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from grouser.support.errors import GrouserError
from grouser.world.terrain.rut_window import TILE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need a browser or a graphics adapter."""
    for item in items:
        backend = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
        if backend == "gpu" or {"gpu", "browser", "playwright"} & set(item.fixturenames):
            item.add_marker("graphics")


@pytest.fixture(scope="session")
def field_data():
    """The folder of real terrains, rovers and measurements, which the project may not redistribute."""
    folder = os.environ.get("GROUSER_FIELD_DATA")
    if not folder:
        pytest.skip("GROUSER_FIELD_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def gpu():
    """The device. Outside CI, a machine without an adapter skips the tests that need one."""
    from grouser.render.gpu.adapter import open_device

    try:
        with warnings.catch_warnings(action="ignore"):  # that it is a software adapter
            return open_device()
    except GrouserError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(autouse=True)
def runs_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUSER_RUNS", str(tmp_path / "runs"))
    return tmp_path / "runs"


@pytest.fixture(scope="session")
def simulate():
    """Makes a Simulation on flat ground that waits for commands. Keys have `__` for dots: rover__model="lru"."""
    import grouser

    def make(*, wheel_force=None, collision_detector=None, **keys):
        overrides = {"terrain.source": "flat", "drive.mode": "external"}
        overrides |= {key.replace("__", "."): value for key, value in keys.items()}
        scenario = grouser.load_scenario(None, overrides)
        return grouser.Simulation(scenario, wheel_force=wheel_force, collision_detector=collision_detector)

    return make


@pytest.fixture(scope="session")
def pile_soil():
    """Raises the ground in a lattice's window by `height(x, y)` at `time`. What it raises is loose soil."""

    def pile(ruts, height, time=0.0):
        (west, south), count = ruts.corner(), len(ruts.window.touched)
        for tile in itertools.product(range(west, west + count), range(south, south + count)):
            raised = height(*np.meshgrid(*(ruts.cell * (TILE * start + np.arange(TILE)) for start in tile)))
            if raised.any():
                nodes = ruts.tile(tile)
                nodes["depth"] -= raised
                nodes["loose"] += np.maximum(raised, 0)
                ruts.write_tile(tile, nodes, time)

    return pile
