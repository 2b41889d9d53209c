"""The pilot with a real arm, in small yards."""

import math

import pytest

import grouser
from grouser.simulation.scenario import scenario_tables

SMALL = {"width": 322, "height": 240}
ROVER = {"model": "lru-arm", "cameras": {"left": SMALL, "right": SMALL, "color": SMALL}}
FLAT = {
    "terrain": {"source": "flat", "roughness": 0.005},
    "rover": ROVER,
    "drive": {"mode": "autonomous", "speed": 0.4},
    "duration": 400,
}
CUBE = {"name": "cube", "color": [0.1, 0.7, 0.1], "size": [0.1, 0.1, 0.12], "position": [2.4, 0.3]}
YARD = FLAT | {"fetch": {"yard": [[-1.5, -1.5], [4, 1.5]], "items": [CUBE]}}
BOX = {"shape": "box", "size": [0.16, 0.1, 0.1], "mass": 1.0, "position": [-0.95, 0.05], "heading_deg": 20}
ORDER = {"name": "box", "position": (-0.95, 0.05, 0.05), "heading": math.radians(20), "size": BOX["size"]}


def simulate(scenario, overrides=None):
    return grouser.Simulation(grouser.load_scenario(scenario, overrides))


def wait_for(simulation, condition, seconds=120):
    end = simulation.time + seconds
    while not condition():
        assert simulation.time < end
        simulation.rover.sleep(0.1)


def is_on_the_carrier(simulation, name):
    tray = simulation.rover.description.carrier
    x, y, z = (simulation.entities[name].position - simulation.truth.position) @ simulation.truth.pose[:3, :3]
    return abs(x - tray.center[0]) < tray.size[0] / 2 and abs(y) < tray.size[1] / 2 and 0 < z - tray.center[2] < 0.07


def test_an_item_that_slips_is_grasped_again_carried_home_and_the_run_repeats(tmp_path):
    simulation = simulate(YARD)
    engine = simulation.scene.first.engine
    wait_for(simulation, lambda: engine.held)
    simulation.desk.order(mode="autonomous")  # which it is already, so the grasp goes on
    saved = simulation.save_state()
    simulation.rover.sleep(3)
    once = simulation.desk.status, simulation.entities["cube"].pose.tolist()
    simulation.restore_state(saved)
    simulation.rover.sleep(3)
    assert (simulation.desk.status, simulation.entities["cube"].pose.tolist()) == once

    simulation.restore_state(saved)
    wait_for(simulation, lambda: simulation.entities["cube"].position[2] > 0.18)
    simulation.move_object("cube", [2.45, 0.38, 0.06], heading_deg=50, roll_deg=90)  # out of the fingers, onto its side
    wait_for(simulation, lambda: is_on_the_carrier(simulation, "cube") and not engine.held)
    summary = simulation.run(tmp_path)
    assert (summary["outcome"], summary["delivered"], summary["collisions"]) == ("reached", 1, 0)
    assert math.hypot(*simulation.entities["cube"].position[:2]) < 0.1 and summary["missed_picks"] == 1

    again = simulate(YARD)
    again.replay(tmp_path / "commands.jsonl", until=simulation.time)
    assert again.entities["cube"].pose.tolist() == simulation.entities["cube"].pose.tolist()
    assert again.yard.figures() == simulation.yard.figures()


def test_what_is_too_heavy_for_the_fingers_is_given_up_with_the_reason():
    heavy = BOX | {"color": [0.1, 0.7, 0.1], "mass": 5.0}
    simulation = simulate(FLAT, {"objects.box": heavy, "rover.devices.gripper.force": 3})
    simulation.desk.order(pick_up=ORDER | {"color": heavy["color"]})
    summary = simulation.run(save=False)
    assert summary["outcome"] == "stopped"
    assert summary["reason"] == "box could not be picked up: it slipped from the fingers"


@pytest.mark.parametrize("choice", ["grasp", "skip"])
def test_it_asks_the_operator_about_what_its_camera_cannot_make_out(choice):
    simulation = simulate(FLAT, {"objects.box": BOX})  # grey, and without a marker
    desk = simulation.desk
    desk.attended = True
    desk.order(pick_up=ORDER)
    wait_for(simulation, lambda: desk.request)
    request, before = desk.request, simulation.rover.arm.pose
    assert (request.kind, request.subject, request.snapshot.subject) == ("grasp", "box", "grasp")
    simulation.rover.sleep(5)
    assert desk.status.activity == "asking" and simulation.rover.arm.pose == pytest.approx(before, abs=1e-3)
    desk.answer(choice)
    wait_for(simulation, lambda: desk.status.activity in ("arrived", "stopped"))
    assert is_on_the_carrier(simulation, "box") == (choice == "grasp") == (desk.status.activity == "arrived")


def test_a_new_goal_has_the_arm_stowed_before_the_rover_drives():
    simulation = simulate(FLAT, {"objects.box": BOX})
    arm, stowed = simulation.rover.arm, simulation.rover.arm.positions
    simulation.desk.order(pick_up=ORDER)
    simulation.rover.sleep(3)
    assert arm.positions != pytest.approx(stowed, abs=0.1)
    simulation.desk.order(goal=(3, 0))
    wait_for(simulation, lambda: simulation.truth.position[0] > 0.02)
    assert arm.positions == pytest.approx(stowed, abs=0.01)


def test_a_rover_without_a_gripper_refuses_to_pick_up():
    simulation = simulate(FLAT, {"rover.model": "lru"})
    simulation.desk.order(pick_up=ORDER)
    assert "no arm with a gripper" in simulation.run(save=False)["reason"]


@pytest.mark.parametrize("gripper", ["dock", "fingers"])
def test_an_instrument_is_taken_from_the_lander_and_set_down_at_its_site(gripper):
    changes = {"terrain": FLAT["terrain"], "deploy.sites": {"seismometer-2": [3.5, -1.5]}, "rover.position": [2.9, 0]}
    changes |= {"rover.cameras.left": SMALL, "rover.cameras.right": SMALL, "rover.devices.gripper.type": gripper}
    tables = scenario_tables(grouser.load_scenario("seismic-network"))
    tables["terrain"], tables["deploy"]["sites"] = changes.pop("terrain"), changes.pop("deploy.sites")
    simulation = simulate(tables, changes)
    others = simulation.entities["seismometer-1"].position
    summary = simulation.run(save=False)
    assert (summary["outcome"], summary["delivered"], summary["collisions"]) == ("reached", 1, 0)
    error = math.dist(simulation.entities["seismometer-2"].position[:2], (3.5, -1.5))
    assert summary["site_error"] == pytest.approx(error) and error < 0.05 and summary["site_tilt_deg"] < 5
    assert simulation.entities["seismometer-1"].position == pytest.approx(others, abs=1e-3)


def test_it_stows_what_the_operator_has_gripped():
    simulation = simulate(FLAT, {"objects.box": BOX | {"heading_deg": 0}})
    arm, place = simulation.rover.arm, (simulation.entities["box"].position - simulation.truth.position).tolist()
    for above, straight in ((0.15, False), (0.01, True)):
        arm.move_to(
            [[0, 0, 1, place[0]], [0, 1, 0, place[1]], [-1, 0, 0, place[2] + above], [0, 0, 0, 1]], straight=straight
        )
    assert arm.grip()
    simulation.desk.order(pick_up=ORDER | {"heading": 0})
    wait_for(simulation, lambda: simulation.desk.status.activity == "arrived")
    assert is_on_the_carrier(simulation, "box") and not arm.holding
