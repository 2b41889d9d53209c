"""The truth and the score of the missions with a real arm."""

import math

import numpy as np
import pytest

import grouser
from grouser.support.errors import InputError

BEHIND = [-0.95, 0.0]
GROUND = {"terrain": {"source": "flat"}, "rover": {"model": "lru-arm"}, "drive": {"mode": "external"}}
CUBE = {"name": "cube", "color": [0.1, 0.7, 0.1], "size": [0.1, 0.1, 0.1], "position": BEHIND, "mass": 2.0}
YARD = GROUND | {"fetch": {"items": [CUBE], "base": [-0.9, 0.4], "base_radius": 0.2}}
BOX = {"shape": "box", "size": 0.1, "mass": 1.0, "position": BEHIND, "marker": {"size": 0.07, "top": True}}
STORE = {"shape": "box", "size": 0.5, "position": [4, 0]}
DEPLOY = GROUND | {"objects": {"box": BOX, "store": STORE}, "deploy": {"store": "store", "sites": {"box": [3, 3]}}}


def simulate(scenario, overrides=None):
    return grouser.Simulation(grouser.load_scenario(scenario, overrides))


def reach_for(simulation, name):
    X_BO = np.linalg.inv(simulation.truth.pose) @ simulation.entities[name].pose
    X_BT = X_BO @ [[0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0.01], [0, 0, 0, 1]]
    simulation.rover.arm.move_to(X_BT + np.eye(4, k=1) * [0, 0, 0, 0.15])
    simulation.rover.arm.move_to(X_BT, straight=True)


def test_with_a_gripper_pick_and_place_need_the_item_between_the_fingers():
    simulation = simulate(YARD)
    rover, yard = simulation.rover, simulation.yard
    assert not rover.pick("cube") and not rover.place("cube", -0.9, 0.4)  # the arm is stowed
    rover.arm.release()
    reach_for(simulation, "cube")
    assert rover.pick("cube") and not rover.place("cube", -3.0, 0.0)
    assert not yard.done and rover.place("cube", -0.9, 0.4)
    rover.arm.jog((0, 0, 0.15))
    rover.sleep(1)
    assert yard.done and math.dist(yard.positions["cube"][:2], (-0.9, 0.4)) < 0.02
    assert [yard.figures()[key] for key in ("picked", "delivered", "missed_picks")] == [1, 1, 1]


def test_the_items_lie_where_they_do_for_the_ideal_arm_and_unused_keys_are_named():
    real, ideal = (simulate("spacebot", {"rover.model": model, "fetch.reach": 2.0}) for model in ("lru-arm", "lru"))
    for name, place in ideal.yard.positions.items():
        assert real.yard.positions[name] == pytest.approx(place, abs=0.03)
    assert any("fetch.reach is not used" in note for note in real.notes) and not ideal.notes
    assert any("mass is not used" in note for note in simulate(YARD, {"rover.model": "lru"}).notes)


@pytest.mark.parametrize(
    ("position", "roll_deg", "reason"),
    [
        ([3.2, 3.1], 0, None),
        ([3.2, 3.2], 0, "box is 0.28 m from its site, and deploy.tolerance is 0.25 m"),
        ([3, 3], 90, "box is tilted by 90.0°, and deploy.max_tilt_deg is 10"),
    ],
)
def test_a_deployment_is_judged_by_the_true_place_and_tilt(position, roll_deg, reason):
    simulation = simulate(DEPLOY, {"duration": 15})
    reach_for(simulation, "box")
    simulation.rover.arm.grip()
    simulation.rover.arm.jog((0, 0, 0.05))
    simulation.move_object("box", position, roll_deg=roll_deg)
    summary = simulation.run(save=False)
    assert (summary["success"], summary.get("reason")) == (not reason, reason)
    assert (summary["score"] > 80) if not reason else (summary["score"] == 30)


def test_what_was_never_picked_up_does_not_count():
    summary = simulate(DEPLOY, {"objects.box.position": [3, 3], "duration": 2}).run(save=False)
    assert (summary["outcome"], summary["score"], summary["reason"]) == ("timeout", 0, "box has not been set down")


def test_an_item_that_was_removed_is_the_reason():
    simulation = simulate(DEPLOY, {"duration": 1})
    simulation.remove_object("box")
    assert simulation.run(save=False)["reason"] == "box has been removed from the scene"


def test_a_survey_moves_a_site_off_a_rock_and_no_farther_than_it_may():
    rock = {"terrain.place": [{"kind": "box", "position": [3, 3], "size": [0.6, 0.6, 0.2]}]}
    assert simulate(DEPLOY, rock).rover.mission.deploy.sites == ((3, 3),)
    assert 0.45 < math.dist(simulate(DEPLOY, rock | {"deploy.survey": 2}).rover.mission.deploy.sites[0], (3, 3)) < 1
    with pytest.raises(InputError, match=r"deploy\.sites\.box: .* widen deploy\.survey"):
        simulate(DEPLOY, rock | {"deploy.survey": 0.3})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"deploy.store": "stor"}, "did you mean 'store'"),
        ({"deploy.sites.bx": [1, 1]}, "did you mean 'box'"),
        ({"deploy.sites.store": [1, 1]}, "is one of the items"),
        ({"objects.box.mass": None}, "needs a mass"),
        ({"objects.box.port": "top"}, "must be true"),
        ({"objects.box.port.position": [0, 0, 50]}, r"port\.position: .* in metres"),
        ({"objects.box.port": {"position": [0, 0, 0.05], "direction": [0, 0, -1]}}, r"port\.direction: .* out of"),
        ({"rover.devices.gripper.position": [50, 0, 0]}, r"^scenario: rover: .*gripper\.position: .* in metres"),
        ({"rover.devices.gripper.camera": "left"}, "has a camera 'left' already"),
        ({"carrier.size": [0.3, 0.3]}, r"write it as \[rover\.carrier\]"),
        ({"objects.box.marker.top": None}, "top = true"),
        ({"objects.twin": BOX, "deploy.sites.twin": [1, 1]}, "give each its own"),
        ({"rover.model": "lru"}, "arm has a gripper"),
        ({"rover.devices.gripper.type": "dock"}, "port = true"),
        ({"deploy.sites.box": [4.1, 0]}, "within the store"),
        ({"drive.mode": "autonomous", "objects.box.marker.size": 0.02}, "make the markers larger"),
        ({"fetch.reach": 1.0}, "one mission"),
    ],
)
def test_a_deployment_that_cannot_be_done_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        simulate(DEPLOY, overrides)


@pytest.mark.parametrize(
    ("overrides", "note"),
    [
        ({"drive.mode": "constant"}, "Nobody works on [deploy]"),
        ({"objects.box.size": 0.3}, "box is 0.3 m across"),
        ({"objects.box.mass": 100}, "the gripper holds at most 94.4 N"),
        ({"objects.store.scatter": [1, 2]}, "is not on it"),
    ],
)
def test_what_would_foil_a_deployment_is_noted(overrides, note):
    on_the_store = {"objects.box.position": [4, 0]}
    assert not simulate(DEPLOY, on_the_store).notes
    assert [note in one for one in simulate(DEPLOY, on_the_store | overrides).notes] == [True]


def test_a_faulty_item_does_not_make_its_list_too_short():
    with pytest.raises(InputError, match=r"^[^\n]*size\[0\][^\n]*$"):
        simulate(YARD, {"fetch.items": [CUBE | {"size": [100, 0.1, 0.1]}]})


def test_a_jog_in_degrees_is_refused():
    with pytest.raises(InputError, match="radians"):
        simulate(GROUND).rover.arm.jog(turn=[0, 0, 90])
