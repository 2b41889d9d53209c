"""Several rovers and a user's device, over shared memory."""

import threading
from pathlib import Path

import pytest

import grouser
from grouser.links.discovery import Claim
from grouser.simulation.run import Run
from grouser.simulation.serving.server import Server, handed_over

pytest.importorskip("iceoryx2")
FINDER = {"kind": f"{Path(__file__).parents[2]}/examples/range_finder.py:RangeFinder", "position": [0.6, 0, 0]}


@pytest.fixture
def served(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GROUSER_RUNTIME", str(tmp_path_factory.mktemp("s")))
    rovers = {
        "a": {"devices": {"front": FINDER}},
        "b": {"model": "lru", "position": [4, 0]},
        "own": {"position": [0, 9], "drive": {"goal": [30, 9], "speed": 0.2}},
    }
    sim = grouser.Simulation(handed_over(grouser.load_scenario({"terrain": {"source": "flat"}, "rovers": rovers})))
    server = Server(Run(sim.scene, save=False), Claim("fleet"), lockstep=True, report=lambda _: None)
    thread = threading.Thread(target=server.serve, daemon=True)
    thread.start()
    yield sim
    server.stop()
    thread.join(60)


def test_each_client_has_its_own_rover_and_one_reads_a_users_device(served):
    with grouser.connect("fleet") as a, grouser.connect("fleet", rover="b") as b:
        assert (a.description.name, b.description.name) == ("rocker-bogie", "lru")
        before = a.devices["front"].read()
        b.drive(0.3)
        b.sleep(4.0)
        after = a.devices["front"].read()
        assert after.range - before.range == pytest.approx(served.entities["b"].position[0] - 4, abs=0.03)
        assert after.range - before.range > 1 and after.time == pytest.approx(4.0)
    assert abs(served.entities["a"].position[0]) < 0.01
    with pytest.raises(grouser.InputError, match="unknown rover 'c'; choose from a, b, own"):
        grouser.connect("fleet", rover="c")


def test_a_rover_keeps_its_own_driver_until_a_client_commands_it(served):
    with grouser.connect("fleet", rover="own") as rover:
        rover.sleep(3.0)
        driven = served.entities["own"].position[0]
        rover.stop()
        rover.sleep(3.0)
        assert driven > 0.5 and served.entities["own"].position[0] == pytest.approx(driven + 0.02, abs=0.02)  # it skids
