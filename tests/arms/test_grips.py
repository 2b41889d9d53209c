"""What fingers and docks hold, and when they lose it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from .rig import (
    DOCK,
    GRAVITY,
    ON_PORT,
    box_position,
    corners_in_hand,
    downward,
    moved_in_hand,
    pick_up,
    reach_for,
    simulation,
)

BOTH = pytest.mark.parametrize(("gripper", "offset"), [({}, (0, 0, 0.01)), (DOCK, ON_PORT)], ids=["fingers", "dock"])


@pytest.mark.parametrize(("planet", "friction"), [("moon", 0.8), ("earth", 0.8), ("earth", 0.3)])
def test_fingers_slip_when_the_weight_exceeds_twice_their_friction(planet, friction):
    """m g = 2 μ F. The force is eased off in steps, since the pads would spring open from a sudden one."""
    sim = simulation({"friction": friction}, planet=planet)
    arm, least = pick_up(sim), 1.5 * GRAVITY[planet] / (2 * friction)
    held = corners_in_hand(sim)
    for force in np.geomspace(0.99 * arm.gripper.force, 1.01 * least, 30):
        arm.grip(force)
    sim.rover.sleep(5)
    assert moved_in_hand(sim, held) < 1e-4 and arm.holding
    arm.grip(0.99 * least)
    sim.rover.sleep(5)
    assert moved_in_hand(sim, held) > 0.1 and not arm.holding


@pytest.mark.parametrize("degrees", [(4, 0), (-7, -10)])
def test_fingers_seat_a_tilted_box_as_they_close(degrees):
    sim = simulation()
    arm, X_BT = sim.rover.arm, downward(box_position(sim) + np.array([0, 0, 0.01]))
    reach_for(arm, X_BT[:3, 3])
    X_BT[:3, :3] = Rotation.from_euler("xz", degrees, degrees=True).as_matrix() @ X_BT[:3, :3]
    arm.move_to(X_BT, straight=True, touching=True)
    assert arm.grip()
    arm.jog((0, 0, 0.1))
    across = (sim.truth.pose @ arm.pose)[:3, 1] @ sim.entities["box"].pose[:3, 1]
    assert abs(across) > np.cos(np.radians(0.3)) and arm.holding


@pytest.mark.parametrize(("off_centre", "stays"), [(0.0, True), (0.05, True), (0.11, False)])
def test_a_bar_that_is_held_far_from_its_middle_turns_out_of_the_fingers(off_centre, stays):
    """The pads' corners are about 30 mm from their middle, so they bear a moment of at most 2 μ F x 30 mm, 1.2 N m.

    The bar's weight has 0.7 N m at 5 cm, and 1.6 N m at 11 cm.
    """
    sim = simulation({"size": [0.3, 0.06, 0.06]}, planet="earth")
    pick_up(sim, (off_centre, 0, 0), force=25)
    assert (abs(sim.entities["box"].pose[2, 0]) < 0.02) == stays


@BOTH
@pytest.mark.parametrize("planet", GRAVITY)
def test_a_held_object_creeps_under_a_millimetre_in_a_minute_of_driving(planet, gripper, offset):
    """A link's logged pose is ahead of an object's by a part of a step, which shows as some hundredths of a mm."""
    sim = simulation(gripper=gripper, planet=planet, terrain={"source": "generated"}, seed=3)
    arm = pick_up(sim, offset)
    arm.stow()
    held, worst, tilts = corners_in_hand(sim), 0.0, []
    for tick in range(300):
        sim.rover.drive(0.35, (0.3, 0.0, -0.3)[tick // 25 % 3])
        sim.rover.sleep(0.2)
        worst = max(worst, moved_in_hand(sim, held))
        tilts.append(sim.truth.pose[2, 2])
    sim.rover.stop()
    sim.rover.sleep(1)
    assert sim.scene.first.engine.totals.distance > 15 and min(tilts) < np.cos(np.radians(4))
    assert worst < 1e-4 and moved_in_hand(sim, held) < 1e-5


@pytest.mark.parametrize(
    ("box", "gripper", "step"),
    [
        ({"mass": 0.02}, {}, 0.005),
        ({"mass": 8}, {}, 0.005),
        ({"mass": 0.02}, {"force": 2000, "mass": 0.2}, 0.005),
        ({"shape": "cylinder", "size": [0.08, 0.12]}, {}, 0.005),
        ({"shape": "sphere"}, {}, 0.005),
        ({"shape": None, "size": None, "model": "pointed.obj"}, {}, 0.005),
        ({"heading_deg": 15}, {}, 0.005),
        ({}, {}, 0.002),
        ({}, {}, 0.02),
        ({"mass": 0.02}, DOCK, 0.005),
        ({"mass": 8}, DOCK, 0.02),
    ],
)
def test_any_object_stays_put_as_the_rover_turns_and_falls_when_let_go(box, gripper, step, tmp_path, monkeypatch):
    """The mesh is an uneven octahedron, which the fingers meet at two of its points."""
    monkeypatch.chdir(tmp_path)
    points = ".06 0 0", "-.05 .01 0", "0 .05 .01", ".01 -.05 0", "0 0 .05", "0 0 -.04"
    faces = "1 3 5", "3 2 5", "2 4 5", "4 1 5", "3 1 6", "2 3 6", "4 2 6", "1 4 6"
    (tmp_path / "pointed.obj").write_text("\n".join([*(f"v {one}" for one in points), *(f"f {one}" for one in faces)]))
    sim = simulation(box, gripper, physics={"step": step})
    arm = pick_up(sim, ON_PORT if gripper is DOCK else (0, 0, 0))
    held = corners_in_hand(sim)
    sim.rover.drive(0.2, 0.3)
    sim.rover.sleep(4)
    sim.rover.stop()
    sim.rover.sleep(2)
    assert moved_in_hand(sim, held) < 1e-4 and arm.holding and sim.scene.first.engine.held == ["box"]
    assert max(one.depth for one in sim.contacts if "box" in one.bodies) < 1.5e-3
    arm.release()
    sim.rover.sleep(1)
    assert moved_in_hand(sim, held) > 0.1 and not arm.holding and not sim.scene.first.engine.held


def test_fingers_that_close_on_nothing_say_so_however_gently():
    arm = simulation(False).rover.arm
    assert not arm.grip(0.1) and arm.read_gripper().opening < 0.003
    arm.release()
    assert arm.read_gripper().opening == pytest.approx(arm.gripper.opening, abs=0.002)


@pytest.mark.parametrize(
    ("offset", "degrees", "latches"), [(0.0135, 0, True), (0.0165, 0, False), (0.01, 9.5, True), (0.01, 10.5, False)]
)
def test_a_dock_latches_within_its_capture_and_draws_the_port_home(offset, degrees, latches):
    """It captures within 15 mm and 10°. The tool is placed to about 0.5 mm and 0.2°."""
    sim = simulation(gripper=DOCK)
    arm = sim.rover.arm
    reach_for(arm, box_position(sim) + np.array([0, 0, 0.08]))
    sim.rover.sleep(1)
    X_WT = downward(sim.entities["box"].position + (0, 0, 0.05) + offset * np.array([0, 0.6, 0.8]))
    X_WT[:3, :3] = Rotation.from_euler("x", degrees, degrees=True).as_matrix() @ X_WT[:3, :3]
    arm.move_to(np.linalg.inv(sim.truth.pose) @ X_WT, straight=True, touching=True)
    assert arm.grip() == latches
    if latches:
        X_TO = np.linalg.inv(sim.truth.pose @ arm.pose) @ sim.entities["box"].pose
        assert X_TO[:3, 3] == pytest.approx([0.05, 0, 0], abs=1e-3) and X_TO[0, 2] < -np.cos(np.radians(0.5))


@pytest.mark.parametrize(("share", "holds"), [(0.97, True), (1.03, False)])
def test_a_dock_tears_free_beyond_its_force(share, holds):
    """The lift is slow, so that it adds under 1% to the weight."""
    sim = simulation({"mass": share * 30 / 9.81}, DOCK | {"force": 30}, "earth")
    arm = pick_up(sim, ON_PORT, speed=0.05)
    assert arm.holding == holds == (sim.entities["box"].position[2] > 0.1)


@BOTH
def test_an_object_that_is_taken_out_of_the_scene_is_no_longer_held(gripper, offset):
    sim = simulation(gripper=gripper)
    arm = pick_up(sim, offset)
    sim.remove_object("box")
    sim.rover.sleep(2)
    assert not arm.holding and not sim.scene.first.engine.held


def state_of(sim):
    return [*sim.truth.pose.flat, *sim.truth.joints.values(), *sim.entities["box"].pose.flat, sim.rover.arm.holding]


@BOTH
def test_a_run_replays_exactly_and_goes_on_exactly_from_states_saved_in_a_move_and_in_a_grip(gripper, offset, tmp_path):
    sim, files = simulation(gripper=gripper), []
    arm, position = sim.rover.arm, box_position(sim) + offset

    def save_after(seconds):
        sim.rover.sleep(seconds)
        files.append(tmp_path / f"{len(files)}.npz")
        sim.save_state().save(files[-1])
        sim.rover.sleep(0.005)

    arm.move_to(downward(position + np.array([0, 0, 0.12])), wait=False)
    save_after(1.005)
    reach_for(arm, position)
    arm.grip(wait=False)
    save_after(0.11)
    sim.rover.sleep(2)
    arm.stow(wait=False)
    save_after(1.5)
    sim.rover.motors["arm_turret"].set_position(0.3)
    sim.rover.sleep(1)
    assert arm.holding
    for file in (None, *files):
        again = simulation(gripper=gripper)
        if file:
            again.restore_state(file)
        again.replay([one for one in sim.commands if not file or one.step > again.scene.physics.steps], sim.time)
        assert state_of(again) == state_of(sim)
