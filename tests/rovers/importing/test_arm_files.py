"""An arm in a file of its own, mounted on a rover."""

import re
from pathlib import Path

import numpy as np
import pytest

from grouser.support.errors import InputError

from ..arms.limb_models import HEIGHT, arm, lifts_a_box, sliding
from ..models import Part, changed, load, noted, skid, urdf

MANUAL = Path(__file__).parents[3] / "docs" / "how-to" / "arms.md"
BASE = Part("base", None, (0.25, 0, HEIGHT - 0.04), mass=1.0)
SENSORS = """<gazebo reference="j5">
<sensor name="eye" type="camera"><camera><horizontal_fov>1</horizontal_fov></camera></sensor>
<sensor name="gyro" type="imu"/></gazebo>"""
MJCF = """<mujoco><worldbody><body name="a"><joint name="turn" axis="0 0 1"/><geom size=".03" mass="1"/>
<body name="b" pos="0 0 .05"><joint name="lift" axis="0 1 0"/>
<geom type="box" size=".15 .02 .02" pos=".2 0 0" mass="1"/>
<body name="c" pos=".4 0 0"><joint name="bend" axis="0 1 0"/><geom type="box" size=".1 .02 .02" pos=".1 0 0" mass="1"/>
</body></body></body></worldbody></mujoco>"""


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "arm.urdf").write_text(urdf([BASE, *arm(parent="base"), *sliding()], SENSORS))
    return str(path)


def test_it_adds_its_mass_its_gripper_and_its_sensors_to_a_layout(file):
    rover = load("lru", arms={"reacher": {"model": file, "link": "nose"}})
    assert rover.mass == pytest.approx(load("lru").mass + 2.6) and rover.arms["reacher"].gripper == "gripper"
    assert rover.cameras["eye"].link == rover.device_mounts["gyro"][0] == "j5"


def test_one_file_is_mounted_twice_under_two_names(file):
    arms = {name: {"model": file, "position": [0.3, y, 0.3]} for name, y in (("port", 0.2), ("star", -0.2))}
    rover = load("yutu", arms=arms, joints={"star_j5": {"role": "fixed"}, "port_j1": {"start": 0.5}})
    assert rover.arms["port"].joints[::4] == ("port_j1", "port_j5") and len(rover.arms["star"].joints) == 4
    assert list(rover.grippers) == ["port_gripper", "star_gripper"] and rover.starts["port_j1"] == 0.5
    assert {"port_eye", "star_eye"} <= rover.cameras.keys() and noted(rover, "f1 to port_f1")


def test_a_name_that_the_rover_has_stays_the_rovers(imported, file):
    joints = {"j1": {"start": 0.1}, "extra_j1": {"start": 0.2}}
    rover = imported(skid() + arm(), arms={"extra": {"model": file, "position": [-0.2, 0, 0.3]}}, joints=joints)
    assert (rover.starts["j1"], rover.starts["extra_j1"]) == (0.1, 0.2) and rover.arms["arm"].joints[0] == "j1"


def test_it_rides_on_a_link_that_moves(imported, file):
    lift = Part("lift", "body", (0, 0, 0.5), (0, 0, 1), "prismatic")
    rover = imported([*skid(), lift], arms={"arm": {"model": file, "link": "lift", "rotation_deg": [0, 0, 90]}})
    assert rover.arms["arm"].joints[0] == "j1" and rover.arms["arm"].X_BT[:3, 0] == pytest.approx([0, 1, 0])
    assert "j5" in {link.name for link in rover.carried_by("lift")}


def test_a_bare_root_with_the_name_of_a_link_of_the_rover_is_that_link(imported, tmp_path):
    root = changed(skid()[:1], "body", geometry=None)
    (tmp_path / "arm.urdf").write_text(urdf(root + arm()))
    mounted, whole = imported(skid(), arms={"arm": {"model": str(tmp_path / "arm.urdf")}}), imported(skid() + arm())
    assert mounted.mass == pytest.approx(whole.mass) and noted(mounted, "10 kg are not added")
    assert np.allclose(mounted.arms["arm"].X_BT, whole.arms["arm"].X_BT)


def test_an_mjcf_arm_keeps_its_joint_to_the_world(tmp_path):
    (tmp_path / "arm.xml").write_text(MJCF)
    found = load("lru", arms={"arm": {"model": str(tmp_path / "arm.xml"), "link": "nose"}}).arms["arm"]
    assert found.joints == ("turn", "lift", "bend") and found.reach == pytest.approx(0.65, abs=1e-3)


def test_a_xacro_arm_takes_its_own_arguments_on_a_layout(tmp_path):
    text = urdf([BASE, *arm("$(arg side)_", "base")]).replace(
        "<robot", '<robot xmlns:xacro="http://ros.org/wiki/xacro"'
    )
    (tmp_path / "arm.xacro").write_text(text)
    rover = load("lru", arms={"arm": {"model": str(tmp_path / "arm.xacro"), "args": {"side": "aft"}}})
    assert rover.arms["arm"].link == "aft_5" and noted(rover, "on top of the chassis")


@pytest.mark.parametrize(
    ("table", "joints", "message"),
    [
        ({"link": "noze"}, {}, "arms.arm.link: unknown link 'noze'; did you mean 'nose'"),
        ({"tip": "chassis"}, {}, "arms.arm.tip: unknown link 'chassis'"),
        ({"ignore": ["f3"]}, {}, "arms.arm.ignore: unknown link 'f3'"),
        ({"ignore": ["j1"]}, {}, "arms.arm.model: .*arm.urdf: is no arm"),
        ({}, {"j1": {"role": "wheel"}}, "joints.j1.role: the joint is a part of arm arm"),
        ({}, {"j11": {"start": 0}}, "joints: unknown joint 'j11'; did you mean 'j1'"),
    ],
)
def test_bad_input_is_refused(file, table, joints, message):
    with pytest.raises(InputError, match=message):
        load("lru", arms={"arm": {"model": file} | table}, joints=joints)


def test_the_manuals_example_lifts_a_box(tmp_path):
    page = MANUAL.read_text(encoding="utf-8")
    (tmp_path / "picker.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert lifts_a_box({"model": tmp_path / "picker.toml"}, (1.0, 0), 0.08, 1.0)


@pytest.mark.parametrize("place", [(0, -1.3), (0, 1.3)], ids=["near its start", "beyond the mast"])
def test_sherpas_arm_lifts_a_box(field_data, tmp_path, place):
    folder = field_data / "rovers" / "sherpa_tt" / "data" / "planner"
    (path := tmp_path / "sherpa.toml").write_text(
        f"model = '{folder / 'sherpa_tt.urdf'}'\narms.arm.model = '{folder / 'manipulator.urdf'}'\n"
        "devices.gripper = { kind = 'gripper', mass = 2 }"
    )
    assert load(path).mass == pytest.approx(110.1 + 30 + 2)  # both files have the body's 14.1 kg
    assert lifts_a_box({"model": path}, place, 0.15, 3.0)
