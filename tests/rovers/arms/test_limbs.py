"""Which chains of a model are arms, where they end, and how they start."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser.rovers.report import rover_facts
from grouser.support.errors import InputError

from ..models import DRUM, Part, X, Y, Z, changed, load, noted, roles, skid, tools, urdf
from .limb_models import FRAME, HEIGHT, WRIST, arm, block, sliding

JOINTS = ("j1", "j2", "j3", "j4", "j5")


def test_an_arm_is_listed_with_its_reach(imported):
    (facts,) = rover_facts(imported(skid() + arm()))["arms"]
    assert facts == {"name": "arm", "joints": list(JOINTS), "reach": pytest.approx(0.79), "gripper": None, "tip": "j5"}


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_frames_signs_and_names_do_not_matter(tmp_path_factory, seed):
    path = tmp_path_factory.mktemp("model") / "model.urdf"
    path.write_text(urdf(skid() + arm(), seed=seed))
    (found,) = load(path).arms.values()
    assert len(found.joints) == 5 and found.reach == pytest.approx(0.79) and found.X_BT[:3, 0] == pytest.approx(X)


def _chain(names, places, axes, size=(0.03, 0.03, 0.03), center=(0, 0, 0)):
    rows = zip(names, ("body", *names), places, axes, strict=False)
    return [part for name, parent, place, axis in rows for part in block(name, parent, place, axis, size, center)]


OTHERS = {
    "a drum on a boom, and a mast": tools(),
    "a folding wing": _chain("ab", [(0, 0.2, 0.5), (0, 0.5, 0.5)], [X, X], (0.4, 0.3, 0.01), (0, 0.15, 0)),
    "a gimbal": _chain("abc", [(0, 0, 0.5), (0, 0, 0.6), (0, 0, 0.6)], [Z, Y, X]),
    "a mast by name": arm("mast"),
    "an antenna's arm": arm("antenna_arm"),
    "four legs": [
        part
        for name, x, y in (("a", 1, 1), ("b", 1, -1), ("c", -1, 1), ("d", -1, -1))
        for part in _chain(
            [name, name * 2], [(0.2 * x, 0.2 * y, 0.5), (0.4 * x, 0.2 * y, 0.5)], [Y, Y], center=(0.1 * x, 0, 0)
        )
    ],
}


@pytest.mark.parametrize("parts", OTHERS.values(), ids=OTHERS)
def test_other_chains_are_no_arms(imported, parts):
    rover = imported(skid() + parts)
    assert not rover.arms and noted(rover, "not of arms")


def test_a_tip_makes_an_arm_of_a_chain_that_was_not_taken_for_one(imported):
    rover = imported(skid() + tools(), arms={"boom": {"tip": "eyes"}})
    assert rover.arms["boom"].joints == ("neck", "eyes") and not roles(rover, "mast")


def test_slides_count_and_mimics_do_not(imported):
    parts = changed(changed(arm(), ("j3",), kind="fixed"), ("j4",), mimic=("j2", -1))
    parts = [part for part in parts if part.name != "j3"] + [
        Part("j3", "j2", (0.6, 0, HEIGHT), X, "prismatic", None, None, limit='lower="0" upper="0.2"')
    ]
    rod = block("rod", "j1", (0.3, 0.05, HEIGHT), Y, (0.3, 0.01, 0.01), (0.15, 0, 0), mimic=("j2", 1))
    found = imported(skid() + parts + rod).arms["arm"]
    assert found.joints == ("j1", "j2", "j3", "j5") and found.reach == pytest.approx(0.99, abs=2e-3)


def test_two_arms_on_a_torso_leave_it_out(imported):
    torso = Part("torso", "body", (0.2, 0, 0.45), Z)
    rover = imported([*skid(), torso, *arm("a", "torso", 0.15), *arm("b", "torso", -0.15)])
    assert [found.joints[0] for found in rover.arms.values()] == ["a1", "b1"] and not rover.grippers


@pytest.mark.parametrize("hand", [[], sliding()], ids=["bare", "with fingers"])
def test_a_wrist_camera_on_a_joint_is_a_side_branch(imported, hand):
    camera = Part("camera_tilt", "j5", (WRIST, 0, HEIGHT + 0.05), Y)
    rover = imported([*skid(), *arm(), camera, *hand])
    assert rover.arms["arm"].joints == JOINTS and bool(rover.grippers) == bool(hand)


@pytest.mark.parametrize(("name", "keys"), [("tool0", {}), ("spot", {"arms": {"arm": {"tip": "spot"}}})])
def test_a_tool_frame_is_the_flange(imported, name, keys):
    rover = imported([*skid(), *arm(), Part(name, "j5", (WRIST + 0.1, 0, HEIGHT), **FRAME)], **keys)
    assert rover.arms["arm"].reach == pytest.approx(0.85) and rover.arms["arm"].X_BT[:3, 0] == pytest.approx(X)


def test_a_flange_whose_shapes_lie_behind_its_joint_points_outward(imported):
    parts = changed(arm(), "j5_solid", origin=(WRIST - 0.03, 0, HEIGHT))
    assert imported(skid() + parts).arms["arm"].X_BT[:3, 0] == pytest.approx(X)


def test_a_round_flange_that_hangs_near_the_ground_is_no_wheel(imported):
    flange = Part("j6", "j5", (WRIST + 0.1, 0, 0.1), Y, "continuous", DRUM, limit="")
    rover = imported([*skid(), *arm(), flange])
    assert len(rover.wheels) == 4 and rover.arms["arm"].link == "j6"


def test_an_arm_that_is_drawn_in_its_rover_starts_clear_of_it(imported):
    crate = Part("crate", "body", (0.75, 0, HEIGHT), kind="fixed", geometry='<box size="0.1 0.1 0.1"/>')
    rover = imported([*skid(), crate, *arm()])
    assert any(rover.starts[joint] for joint in JOINTS) and noted(rover, "would be in body")
    assert not noted(rover, "never collide")
    kept = imported([*skid(), crate, *arm()], joints={joint: {"start": 0} for joint in JOINTS})
    assert not any(kept.starts.values()) and "j3 and body" in noted(kept, "never collide")


def test_an_arm_that_is_drawn_in_the_ground_still_collides_and_starts_above_it(imported):
    rover = imported(skid() + changed(arm(), "j4_solid", geometry='<box size="0.05 0.04 1.1"/>'))
    assert all(shape.collides for link in rover.links if link.name == "j4" for shape in link.shapes)
    assert noted(rover, "would be in the ground")


@pytest.mark.parametrize(("effort", "is_kept"), [(0.5, False), (8.0, True), (100.0, True), (1e6, False)])
def test_an_effort_is_kept_if_it_could_be_real(imported, effort, is_kept):
    """The shoulder holds 0.3 kg at each of 0.155, 0.455, 0.655 and 0.725 m, which is 5.9 N m on Earth."""
    rover = imported(skid() + arm(limit=f'lower="-2" upper="2" effort="{effort}"'))
    torques = np.array([rover.joints[joint].motor.max_torque for joint in JOINTS])
    assert (torques == effort).all() if is_kept else (torques != effort).all() and noted(rover, "j2")
    assert torques[1] > 5.9 and torques[3] > 9.81 * 0.375 * 0.14  # the wrist lifts a quarter of the arm's mass


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "arms.arm: needs a model"),
        ({"tip": "j55"}, "arms.arm.tip: unknown link 'j55'; did you mean 'j5'"),
        ({"tip": "fore_left"}, "not at the end of an arm"),
        ({"tip": "j5", "position": [0, 0, 1]}, "arms.arm.position: is for an arm in a file of its own"),
    ],
)
def test_a_bad_table_is_refused(imported, table, message):
    with pytest.raises(InputError, match=message):
        imported(skid() + arm(), arms={"arm": table})
