import contextlib

import pytest

from grouser import Guidance, load_scenario


@pytest.fixture
def guide(monkeypatch):
    """Starts guided runs, on level ground unless the keys say otherwise, and ends them without their reports."""
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    with contextlib.ExitStack() as stack:

        def start(keys=(), **options):
            scenario = load_scenario(None, {"terrain.source": "flat", **dict(keys)})
            return stack.enter_context(Guidance(scenario, **options))

        yield start
