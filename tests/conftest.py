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
