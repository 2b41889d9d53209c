import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def field_data():
    """The folder of real terrains, rovers and measurements, which the project may not redistribute."""
    folder = os.environ.get("GROUSER_FIELD_DATA")
    if not folder:
        pytest.skip("GROUSER_FIELD_DATA is not set")
    return Path(folder)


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
