import pytest

import grouser

from .models import load, urdf


@pytest.fixture
def imported(tmp_path):
    """Writes a model, given as parts or as text, and loads it with some keys of `[rover]`."""

    def write_and_load(model, file="model.urdf", **keys):
        path = tmp_path / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(model if isinstance(model, str) else urdf(model), encoding="utf-8")
        return load(path, **keys)

    return write_and_load


@pytest.fixture
def drive():
    """Checks on soft, level soil that a rover stands still, drives straight ahead and then turns left."""

    def check(rover, distance=1.0, speed=0.2):
        tables = {"rover": {"contact": "soft", **rover}, "terrain.source": "flat", "drive.mode": "external"}
        sim = grouser.Simulation(grouser.load_scenario(tables))
        start = sim.truth.position
        sim.rover.sleep(1.0)
        assert abs(sim.truth.position - start).max() < 1e-3
        while sim.truth.position[0] - start[0] < distance:
            assert sim.time < 2 + 2 * distance / speed, "slips by more than half"
            sim.rover.drive(speed, 0.0)
            sim.rover.sleep(0.5)
        assert abs(sim.truth.position[1] - start[1]) < 0.03 * distance
        heading, side = sim.truth.heading, sim.truth.position[1]
        sim.rover.drive(speed, 0.1)
        sim.rover.sleep(8.0)
        # The command is 0.8 rad. Skid steering loses up to two thirds of it.
        assert 0.25 < sim.truth.heading - heading < 0.9
        assert sim.truth.position[1] > side
        assert max(abs(sim.truth.roll), abs(sim.truth.pitch)) < 0.1
        assert sim.outcome is None
        return sim

    return check
