"""What a job for two rovers needs: a signal between their controllers, and a requirement that one carries a load."""

import pytest

import grouser

CREW = """
ready = False


def signal(rover):
    global ready
    rover.sleep(1)
    ready = True


def haul(rover):
    while not ready:
        rover.sleep(0.1)
    rover.drive(0.2)
    rover.sleep(5)
"""


@pytest.mark.parametrize(("place", "is_met"), [([-0.1, 0], True), ([-2, 0], False)], ids=["on deck", "left behind"])
def test_controllers_of_one_file_signal_each_other_and_a_load_must_end_on_its_rover(tmp_path, place, is_met):
    (crew := tmp_path / "crew.py").write_text(CREW)
    rovers = {
        "hauler": {"drive": {"controller": f"{crew}:haul"}},
        "lookout": {"model": "lru", "position": [0, 4], "drive": {"controller": f"{crew}:signal"}},
    }
    tables = {
        "duration": 20,
        "terrain": {"source": "flat"},
        "rovers": rovers,
        "objects": {"crate": {"shape": "box", "size": 0.2, "mass": 3, "position": place}},
        "require": {"objects": {"crate": {"object": "hauler", "tolerance": 0.5}}},
    }
    summary = grouser.Simulation(grouser.load_scenario(tables)).run(save=False)
    assert summary["rovers"]["hauler"]["distance"] == pytest.approx(1, abs=0.1)
    assert [one["met"] for one in summary["requirements"]] == [is_met]


def test_a_parked_rover_that_its_arm_rocks_has_no_slip(simulate):
    simulation = simulate(rover__model="lru-arm", duration=1)
    simulation.rover.arm.move_to([-1.0, 0.3, 0.1])
    assert simulation.run(save=False)["mean_slip"] == 0


def test_a_carrier_without_a_position_says_where_it_is():
    rover = grouser.load_rover(grouser.load_scenario(None, {"rover.carrier.size": [0.3, 0.3]}).rover)
    (note,) = [note for note in rover.assumptions if "carrier.position" in note]
    assert f"{rover.carrier.center[2]:.3g}]" in note
