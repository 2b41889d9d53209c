"""Starts on a lander, whose plain surfaces give stereo nothing to match but their edges."""

import math

import numpy as np
import pytest

import grouser
from grouser.simulation.scenario import BUNDLED

LRU = {"model": "lru", "cameras": {name: {"width": 646, "height": 482} for name in ("left", "right", "color")}}


def aboard(lander, rover, goal, azimuth_deg=135):
    scenario = {
        "duration": 200,
        "terrain": {"source": "flat", "roughness": 0.01},
        "world": {"sun": {"azimuth_deg": azimuth_deg, "elevation_deg": 25}},
        "objects": {"lander": lander | {"position": [0, 0]}},
        "rover": rover,
        "drive": {"mode": "autonomous", "goal": goal, "speed": 0.4},
    }
    return grouser.Simulation(grouser.load_scenario(scenario))


@pytest.mark.parametrize("azimuth_deg", [90, 270], ids=["into the Sun", "over its own shadow"])
def test_it_turns_to_the_ramp_and_leaves_by_it_though_the_goal_is_to_the_side(azimuth_deg):
    lander = {"model": str(BUNDLED / "convoy-lander.obj")}
    sim = aboard(lander, LRU | {"position": [1, 0], "heading_deg": 90}, [4.5, 3.2], azimuth_deg)
    summary = sim.run(save=False)
    assert (summary["outcome"], summary["collisions"]) == ("reached", 0)
    track = np.array(sim.desk.track)[:, 5:7]
    descent = track[: np.argmax(track[:, 0] > 4.9)]  # to where the ramp is 0.15 m high
    assert len(descent) and np.abs(descent[:, 1]).max() < 1.2 - 0.37  # half the ramp, less half the rover
    _, ramp = sim.scene.first.pilot.navigator.state.world.local.deck.facets
    assert math.degrees(math.atan(-ramp.plane[0])) == pytest.approx(14, abs=1)
    assert np.ptp(ramp.corners[:, 1]) == pytest.approx(2.4, abs=0.2)  # stereo widens each edge by a few pixels


def test_without_a_ramp_it_stays_on_the_deck():
    sim = aboard({"shape": "box", "size": [3, 2.4, 0.6]}, LRU, [6, 0])
    height = sim.truth.position[2]
    summary = sim.run(save=False)
    assert summary["outcome"] == "stopped" and "blocked" in summary["reason"]
    assert sim.truth.position[2] == pytest.approx(height, abs=0.03)


@pytest.mark.long
def test_the_convoy_leaves_its_lander_with_the_payload():
    near = {"rovers.scout.drive.goal": [9, 2], "rovers.carrier.drive.goal": [7, -0.5]}
    sim = grouser.Simulation(grouser.load_scenario("convoy", near))
    summary = sim.run(save=False)
    assert [(one["outcome"], one["collisions"]) for one in summary["rovers"].values()] == [("reached", 0)] * 2
    X_CP = np.linalg.inv(sim.entities["carrier"].pose) @ sim.entities["payload"].pose
    assert math.hypot(*X_CP[:2, 3]) < 0.15 and X_CP[2, 3] > 0.25
