"""A model's own fingers become a gripper that works."""

import numpy as np
import pytest
import trimesh

from grouser.rovers.arms.slabs import in_slabs
from grouser.rovers.description import Shape
from grouser.rovers.settings import RoverDesign
from grouser.rovers.starter import write_starter
from grouser.support.errors import InputError

from ..models import X, Y, changed, load, noted, skid, urdf
from .limb_models import HANDS, arm, lifts_a_box, sliding


@pytest.mark.parametrize("hand", HANDS.values(), ids=HANDS)
def test_fingers_are_a_gripper_and_no_part_of_the_arm(imported, hand):
    rover = imported(skid() + arm() + hand)
    found, gripper = rover.arms["arm"], rover.grippers["gripper"]
    assert len(found.joints) == 5 and found.gripper == "gripper" and rover.devices["gripper"]["optional"]
    assert gripper.X_BT[:3, 0] == pytest.approx(X) and abs(gripper.X_BT[:3, 1]) == pytest.approx(Y)
    assert 0.069 < gripper.opening < 0.13 and gripper.depth > gripper.overhang > 0
    assert all(rover.starts[joint] == opened for joint, (_, opened) in gripper.travel.items())
    assert noted(rover, "fingers of the device")


@pytest.mark.parametrize("hand", HANDS.values(), ids=HANDS)
def test_an_unedited_model_lifts_a_box(tmp_path, hand):
    (tmp_path / "model.urdf").write_text(urdf(skid() + arm() + hand))
    assert lifts_a_box({"model": tmp_path / "model.urdf", "contact": "rigid"}, (0.65, 0), 0.05, 0.1)


@pytest.mark.parametrize(("mimic", "force"), [(True, 15.0), (False, 30.0)])
def test_the_force_is_what_the_motors_give(imported, mimic, force):
    """One motor that moves both fingers shares its 30 N between them."""
    gripper = imported(skid() + arm() + sliding(mimic, 'effort="30"')).grippers["gripper"]
    assert gripper.force == pytest.approx(force) and gripper.opening == pytest.approx(0.08)
    assert gripper.travel["f1"] == pytest.approx((0, 0.04))


def test_a_thumb_presses_as_hard_as_the_two_fingers_that_face_it(imported):
    rover = imported(skid() + arm() + HANDS["three"], devices={"gripper": {"force": 40}})
    assert [rover.joints[name].motor.max_torque for name in ("f1", "f2", "f3")] == pytest.approx([40, 20, 20])


def test_fingers_that_move_together_are_no_gripper(imported):
    assert not imported(skid() + arm() + changed(sliding(), "f2", axis=Y)).grippers


def test_fingers_with_no_shapes_get_bars(imported):
    rover = imported(skid() + arm() + changed(sliding(), "f", geometry=None))
    assert rover.grippers["gripper"].pads == ("f1", "f2") and noted(rover, "plain bars")


@pytest.mark.parametrize(("name", "kind"), [("gripper", {}), ("claw", {"kind": "gripper"})])
def test_a_table_tunes_them(imported, name, kind):
    table = {"force": 25, "friction": 0.5, "camera": "wrist"} | kind
    rover = imported(skid() + arm() + sliding(), devices={name: table})
    assert [(key, one.force, one.friction) for key, one in rover.grippers.items()] == [(name, 25, 0.5)]
    assert rover.joints["f1"].motor.max_torque == pytest.approx(50) and rover.cameras["wrist"].link == "j5"


def test_a_table_leaves_them_plain_motors(imported):
    rover = imported(skid() + arm() + sliding(), devices={"gripper": {"enabled": False}})
    assert not rover.grippers and rover.joints["f1"].motor and len(rover.arms["arm"].joints) == 5


@pytest.mark.parametrize(
    "keys", [{"devices": {"gripper": {"kind": "lamp"}}}, {"cameras": {"gripper": {"link": "j5"}}}], ids=str
)
def test_a_name_that_the_user_has_taken_stays_theirs(imported, keys):
    assert list(imported(skid() + arm() + sliding(), **keys).grippers) == ["gripper_2"]


def test_a_key_of_a_built_gripper_is_refused_until_the_fingers_are_left_out(imported):
    devices = {"gripper": {"kind": "gripper", "opening": 0.2}}
    with pytest.raises(InputError, match=r"devices.gripper.opening: .* fingers of its own \(f1, f2\); remove"):
        imported(skid() + arm() + sliding(), devices=devices)
    assert imported(skid() + arm() + sliding(), devices=devices, ignore=["f1", "f2"]).grippers["gripper"].opening == 0.2


def test_the_starter_shows_the_arm_and_its_gripper(tmp_path):
    (path := tmp_path / "model.urdf").write_text(urdf(skid() + arm() + sliding()))
    before = load(path)
    starter = write_starter(before, RoverDesign(model=str(path)))
    text = starter.read_text()
    assert '# arms.arm.tip = "j5"' in text and "# devices.gripper.force = " in text
    starter.write_text("\n".join(line.removeprefix("# ") for line in text.splitlines()[3:] if "# *" not in line))
    assert load(path).grippers["gripper"].force == pytest.approx(before.grippers["gripper"].force, rel=1e-4)


def test_a_hooked_finger_collides_in_slabs_and_a_plain_one_whole():
    bar, foot = trimesh.creation.box(bounds=[(0, 0, 0), (8, 1, 1)]), trimesh.creation.box(bounds=[(0, 0, 0), (1, 5, 1)])
    plain, hooked = (Shape("mesh", vertices=one.vertices, faces=one.faces) for one in (bar, bar + foot))
    assert in_slabs(plain, X) == [plain]
    solids = [np.ptp(shape.vertices, axis=0)[1] for shape in in_slabs(hooked, X) if shape.collides]
    assert solids == pytest.approx([5, 1, 1, 1])
