"""The pilot with a lidar, in whole simulations."""

import numpy as np
import pytest

import grouser

LIDAR = {"kind": "lidar", "link": "head", "position": [0, 0, 0.15], "channels": 16, "samples": 300, "noise": 0.01}
LIDAR |= {"vertical_fov_deg": [-40, 0]}
ROCK = {"kind": "rock", "position": [2.8, 0.1], "diameter": 0.8}
SMALL = {"width": 320, "height": 240}


def simulation(lidar=LIDAR, sun=-20, goal=(5, 0), faults=(), **rover):
    cameras = dict.fromkeys(("left", "right"), SMALL)
    scenario = {
        "duration": 90,
        "terrain": {"source": "flat", "place": [ROCK]},
        "world": {"sun": {"azimuth_deg": 170, "elevation_deg": sun}},
        "rover": {"model": "lru", "cameras": cameras, "devices": {"top": lidar} if lidar else {}, **rover},
        "drive": {"mode": "autonomous", "speed": 0.4, "goal": list(goal)},
        "faults": list(faults),
    }
    return grouser.Simulation(grouser.load_scenario(scenario))


def test_at_night_it_goes_round_a_rock_by_its_lidar_and_stops_without_one(tmp_path):
    assert simulation(None).run(save=False)["outcome"] == "stopped"
    sim = simulation()
    sim.rover.sleep(6.03)
    sim.save_state().save(tmp_path / "state.npz")
    sim.rover.sleep(4)
    restored = simulation()
    restored.restore_state(tmp_path / "state.npz")
    restored.rover.sleep(4)
    assert sim.truth.position[0] > 0.5 and np.array_equal(restored.truth.pose, sim.truth.pose)
    summary = sim.run(save=False)
    assert (summary["outcome"], summary["collisions"]) == ("reached", 0)
    assert any("it drives by its lidar" in note for note in summary["notes"])


def test_it_does_not_take_a_wide_blind_zone_for_granted():
    summary = simulation(LIDAR | {"link": "", "position": [0, 0, 1], "vertical_fov_deg": [-15, 15]}).run(save=False)
    assert summary["outcome"] == "stopped" and summary["distance"] < 0.05
    assert "vertical_fov_deg" in summary["reason"]


@pytest.mark.parametrize(("kind", "failure"), [("dropout", "has stalled"), ("freeze", "is frozen")])
def test_at_night_it_stops_when_its_lidar_fails(kind, failure):
    summary = simulation(faults=[{"target": "top", "kind": kind, "distance": 0.3}]).run(save=False)
    assert summary["outcome"] == "stopped" and f"lidar top {failure}" in summary["reason"]
    assert summary["distance"] < 0.8


@pytest.mark.parametrize(("target", "note"), [("top", "lidar top has stalled"), ("left", "it drives by its lidar")])
def test_by_day_the_lidar_and_the_cameras_stand_in_for_each_other(target, note):
    faults = [{"target": target, "kind": "dropout", "time": 0.5}]
    summary = simulation(sun=35, goal=(1.6, 0.9), faults=faults).run(save=False)
    assert summary["outcome"] == "reached" and any(note in one for one in summary["notes"])
