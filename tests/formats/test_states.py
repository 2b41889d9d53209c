"""States that Grouser 0.1.0 saved open whole, and their runs go on to the end. `make.py` wrote the samples."""

import math
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.autonomy.looks import Pointing
from grouser.autonomy.old_states import decode_version_1
from grouser.autonomy.world_model import CraterDetection, Zone
from grouser.simulation.state import State
from grouser.support.serialization import checkpoint_classes

STATES = Path(__file__).parent / "v1" / "states"


def restored(name):
    sim = grouser.Simulation(grouser.load_scenario(STATES / f"{name}.toml"))
    sim.restore_state(STATES / f"{name}.npz")
    return sim


def test_a_pilot_has_its_pose_estimate_its_maps_and_its_orders():
    """The figures are those that 0.1.0 reads from this file."""
    sim = restored("route")
    pilot = sim.scene.first.pilot
    world, status = pilot.navigator.state.world, pilot.status
    assert sim.time == pytest.approx(16.6)
    assert sim.truth.position == pytest.approx([0.57051147, -0.06326605, 0.31124075])
    assert status.position == pytest.approx([0.56987132, -0.06223128, 0.3101053])
    assert np.count_nonzero(world.local.layers[2]) == 5712
    assert (len(world.coarse_map.submaps), len(pilot.localiser.state.landmarks)) == (2, 3)
    assert (status.mode, status.activity) == ("supervised", "asking")
    assert (status.waypoints, status.goal) == (((2, 0.3),), (2.6, 0.3))
    assert pilot.navigator.state.goal.tolerance == sim.scenario.drive.tolerance
    assert any("tracking of moving obstacles begins anew" in note for note in sim.notes)
    assert any("count as passed (1 of 2)" in note for note in sim.notes)


def test_a_pilot_drives_the_segment_that_it_had_planned_and_then_to_its_goal():
    sim = restored("route")
    sim.desk.order(mode="autonomous")
    sim.rover.sleep(0.4)
    assert sim.desk.status.activity == "driving"
    summary = sim.run(save=False)
    assert summary["outcome"] == "reached"
    assert math.dist(summary["final_position"][:2], (2.6, 0.3)) < sim.scenario.drive.tolerance


def test_a_pilot_delivers_the_item_that_it_carried():
    sim = restored("fetch")
    assert sim.scene.first.pilot.task.state.carried == ["cube"] and sim.yard.positions == {"cube": None}
    sim.restore_state(sim.save_state())  # it can be saved in today's format
    assert sim.run(save=False)["outcome"] == "reached"
    assert sim.yard.delivered == ["cube"]


def test_the_test_driver_is_not_sent_back_to_a_waypoint_that_it_has_passed():
    summary = restored("driver").run(save=False)
    assert summary["outcome"] == "reached"
    assert any("count as passed (1 of 2)" in note for note in summary["notes"])


def test_the_parts_that_flat_ground_does_not_give_are_read_too():
    def saved(name, **fields):
        return {"class": f"grouser.autonomy.{name}", "fields": fields}

    parts = [
        saved("knowledge:Mark", ruling="ban", disc=[1, 2, 3], time=4.0),
        saved("knowledge:Sighting", disc=[1, 2, 3], depth=0.5, score=0.9, time=4.0),
        saved("lookout:Look", camera="watch", azimuth=0.0, depression=0.0, levelling=0.0),
    ]
    zone, crater, look = decode_version_1(parts, checkpoint_classes("grouser.autonomy"), {})
    assert (zone, crater) == (Zone("ban", [1, 2, 3], 4.0), CraterDetection([1, 2, 3], 0.5, 0.9, 4.0))
    assert look == Pointing("hazard")


@pytest.mark.parametrize(
    "part", [{"class": "pathlib:Path", "fields": {}}, {"class": "x:Duty", "message": {}}, {"array": "gone"}, None]
)
def test_a_damaged_pilot_is_refused_and_changes_nothing(part):
    sim, state = grouser.Simulation(grouser.load_scenario(STATES / "route.toml")), State.load(STATES / "route.npz")
    state.notes["pilot"][0][0] = part
    with pytest.raises(grouser.InputError, match="the saved pilot cannot be read"):
        sim.restore_state(state)
    assert sim.time == 0 and sim.scene.first.pilot.status.goal == (9, 9)
