"""With the model's frames, tf is what robot_state_publisher would make of the model's file."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grouser.interface.messages import Briefing, JointReading
from grouser.links.codec import write_briefing
from grouser.links.ros.names import Names
from grouser.links.ros.odometry import Motion
from grouser.links.ros.robot_description import robot_description
from grouser.links.ros.settings import RosSettings
from grouser.links.ros.transforms import Transforms
from grouser.rovers.kinematics import Kinematics
from grouser.sensors.camera import calibrations
from grouser.support.mujoco_library import mujoco

from ...rovers.importing.test_field_rovers import FILES
from ...rovers.models import Part, Z, changed, load, mjcf, on_legs, rocker_bogie, skid, tools, urdf
from .listening import Listener, chained, edges, matrix, pose_in

EMPTY = {"geometry": None, "mass": None}
LEVEL = Motion(0.0, np.zeros(3), np.array([1.0, 0, 0, 0]), np.zeros(3), np.zeros(3))


def footed(parts, root="base_footprint", kind="fixed"):
    return [Part(root, None, (-0.3, 0.1, 0), **EMPTY), *changed(parts, "body", parent=root, kind=kind)]


def loaded(tmp_path, text, **keys):
    (tmp_path / "model.xml").write_text(text)
    return load(tmp_path / "model.xml", **keys)


def published(rover, frames="model", tf=("odom", "links")):
    """The tree at random joint positions, those positions, and the robot_description."""
    names = Names(Briefing(rover, np.eye(4), 9.81, calibrations(rover, {})), settings=RosSettings(frames=frames, tf=tf))
    positions = dict(zip(rover.joints, np.random.default_rng(1).uniform(-2, 2, 200).tolist(), strict=False))
    transforms = Transforms(rover, names.frames, tf, LEVEL.orientation)
    tree = edges(transforms.moving(LEVEL, JointReading(positions, {}, {}, {}, {}, 0.0, 0)), transforms.static(0.0))
    return tree, positions, robot_description(rover, names.frames)


def forward_kinematics(text, positions):
    """Each link's parent and its pose in that, straight from URDF's specification."""

    def triple(joint, tag, key, default):
        return np.array(next((one.get(key, default) for one in joint.findall(tag)), default).split(), float)

    tree = {}
    for joint in ElementTree.fromstring(text).findall("joint"):
        X_PJ, X_JC, axis = np.eye(4), np.eye(4), triple(joint, "axis", "xyz", "1 0 0")
        X_PJ[:3, :3] = Rotation.from_euler("xyz", triple(joint, "origin", "rpy", "0 0 0")).as_matrix()
        X_PJ[:3, 3] = triple(joint, "origin", "xyz", "0 0 0")
        if joint.get("type") == "prismatic":
            X_JC[:3, 3] = positions[joint.get("name")] * axis / np.linalg.norm(axis)
        elif joint.get("type") != "fixed":
            X_JC[:3, :3] = Rotation.from_rotvec(positions[joint.get("name")] * axis / np.linalg.norm(axis)).as_matrix()
        tree[joint.find("child").get("link")] = joint.find("parent").get("link"), X_PJ @ X_JC
    return tree


def assert_is_the_urdf(tree, positions, text):
    expected = forward_kinematics(text, positions)
    (root,) = {parent for parent, _ in expected.values()} - expected.keys()
    assert {name: one[0] for name, one in tree.items()} == {root: "odom"} | {
        name: one[0] for name, one in expected.items()
    }
    for name, (_, X_PC) in expected.items():
        assert tree[name][1] == pytest.approx(X_PC, abs=1e-8)  # a generated file has ten figures


@pytest.mark.parametrize("name", FILES)
def test_a_real_rovers_tree_is_its_files(field_data, name):
    assert_is_the_urdf(*published(load(field_data / "rovers" / FILES[name])))


@pytest.mark.parametrize(
    "text",
    [
        urdf(footed([*rocker_bogie(), *tools(), Part("gps", "eyes", (0.2, 0.1, 1), kind="fixed", **EMPTY)]), seed=2),
        urdf(on_legs("prismatic", Z), seed=4, root=Rotation.from_euler("x", 90, degrees=True).as_matrix()),
    ],
    ids=["fixed links and a footprint", "slides, and y up"],
)
def test_links_keep_their_parents_and_orientations(tmp_path, text):
    ballast = {"ballast": {"size": [0.1, 0.1, 0.1], "mass": 5, "position": [0.2, 0.1, 0]}}  # it moves Grouser's origin
    tree, positions, _ = published(loaded(tmp_path, text, parts=ballast))
    assert_is_the_urdf(tree, positions, text)


def test_a_file_whose_root_is_not_the_chassis_keeps_its_tree_and_its_chassis_stays_level(tmp_path):
    text = urdf([Part("mast", None, (0.2, 0, 0.6)), *changed(skid(), "body", parent="mast", axis=(0.6, 0, 0.8))])
    rover = loaded(tmp_path, text)
    tree, positions, _ = published(rover)
    assert rover.links[0].name == "body"
    assert_is_the_urdf(tree, positions, text)
    assert chained(tree, "odom", "body")[:3, :3] == pytest.approx(np.eye(3))


@pytest.mark.parametrize(("root", "kind"), [("world", "fixed"), ("ground", "floating")])
def test_a_root_that_stays_behind_is_no_frame_of_the_rover(tmp_path, root, kind):
    tree, _, _ = published(loaded(tmp_path, urdf(footed(skid(), root, kind))))
    assert tree["body"][0] == "odom" and root not in tree


@pytest.mark.parametrize("frames", ["grouser", "model"])
@pytest.mark.parametrize("name", ["rocker-bogie", "lru", "tumbleweed"])
def test_a_bundled_rovers_urdf_gives_its_tree(name, frames):
    rover = load(name)
    tree, positions, text = published(rover, frames)
    assert_is_the_urdf(tree, positions, text)
    assert ("base_footprint" in tree) == (frames == "model" and name != "tumbleweed")
    if rover.wheels:
        assert mujoco.MjModel.from_xml_string(text).njnt == len(rover.joints)


def test_an_mjcf_rovers_frames_are_its_bodies_even_off_their_joints(tmp_path):
    inside = '<joint name="arm" pos=".1 .2 0" ref="20"/><geom size=".03"/>'
    arm = f'<body name="arm" pos=".2 0 .2" euler="10 20 30">{inside}</body>'
    text = mjcf(skid()).replace("<freejoint/>", f"<freejoint/>{arm}")
    tree, positions, written = published(loaded(tmp_path, text))
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
    for name, position in positions.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)
    for X_BA in (tree["arm"][1], chained(forward_kinematics(written, positions), "body", "arm")):
        assert X_BA[:3, :3].ravel() == pytest.approx(data.body("arm").xmat, abs=1e-8)
        assert X_BA[:3, 3] == pytest.approx(data.body("arm").xpos - data.body("body").xpos, abs=1e-8)


def test_an_sdf_rovers_frames_are_its_links_even_off_their_joints(tmp_path):
    def link(name, pose, shape, mass):
        solid = f'<collision name="c"><geometry>{shape}</geometry></collision>'
        return f'<link name="{name}"><pose>{pose}</pose><inertial><mass>{mass}</mass></inertial>{solid}</link>'

    def hinge(name, pose="0 0 0 0 0 0"):
        ends = f"<parent>body</parent><child>{name}</child><axis><xyz>0 0 1</xyz></axis>"
        return f'<joint name="{name}_joint" type="revolute"><pose>{pose}</pose>{ends}</joint>'

    drum, box = "<cylinder><radius>.1</radius><length>.08</length></cylinder>", "<box><size>.3 .2 .1</size></box>"
    parts = link("body", "0 0 .3 0 0 0", box, 10) + link("arm", ".2 0 .5 0 0 1", box, 1) + hinge("arm", ".1 0 0 0 0 0")
    for name, place in enumerate((".3 .3", ".3 -.3", "-.3 .3", "-.3 -.3")):
        parts += link(f"w{name}", f"{place} .1 {np.pi / 2} 0 0", drum, 1) + hinge(f"w{name}")
    tree, positions, written = published(loaded(tmp_path, f'<sdf version="1.9"><model name="a">{parts}</model></sdf>'))
    turn = Rotation.from_euler("z", 1 + positions["arm_joint"])
    origin = np.array([0.2 + 0.1 * np.cos(1), 0.1 * np.sin(1), 0.2]) - turn.apply([0.1, 0, 0])
    for X_BA in (tree["arm"][1], chained(forward_kinematics(written, positions), "body", "arm")):
        assert X_BA[:3] == pytest.approx(np.c_[turn.as_matrix(), origin], abs=1e-8)


def test_a_model_in_millimetres_gets_a_urdf_in_metres(tmp_path):
    assert_is_the_urdf(*published(loaded(tmp_path, urdf(rocker_bogie(), unit=0.5), scale=0.5)))


def test_base_footprint_is_where_the_wheels_stand():
    rover = load("rocker-bogie")
    lowest = Kinematics(rover).contacts(Kinematics(rover).standing())[:, 2]
    assert published(rover)[0]["base_link"][1][:3, 3] == pytest.approx([0, 0, -lowest.mean()])


def test_the_briefing_does_not_grow_with_the_models_file(tmp_path):
    rover = loaded(tmp_path, urdf(rocker_bogie()))
    bare = replace(rover, ros=type(rover.ros)())
    assert write_briefing(Briefing(rover, np.eye(4), 1.0)) == write_briefing(Briefing(bare, np.eye(4), 1.0))


@pytest.fixture
def listen(tmp_path, simulate):
    (tmp_path / "model.urdf").write_text(urdf(footed(skid())))

    def start(**keys):
        keys = {"rover__model": str(tmp_path / "model.urdf"), "rover__contact": "point", "ros__frames": "model"} | keys
        return Listener(simulate(rover__heading_deg=70, **keys))

    return start


def test_the_odometry_and_the_truth_are_of_the_root_and_start_on_the_ground(listen):
    listener = listen()
    simulation = listener.simulation
    simulation.rover.drive(0.2, 0.3)
    listener.listen(3)
    odom, truth = listener["/odom"], listener["/ground_truth"]
    poses = [matrix(one.pose.pose.position, one.pose.pose.orientation) for one in (odom[0], odom[-1], *truth[-2:])]
    assert {one.child_frame_id for one in odom + truth} == {"base_footprint"}
    assert poses[0] == pytest.approx(np.eye(4), abs=1e-3)
    assert poses[1] == pytest.approx(pose_in("odom", "base_footprint", listener))
    assert poses[3][2, 3] == pytest.approx(0, abs=0.01)  # the wheels' springs give a little
    moved, twist = (np.linalg.inv(poses[3]) @ poses[2])[:3, 3] / -0.02, truth[-1].twist.twist
    assert (twist.linear.x, twist.linear.y) == pytest.approx(moved[:2], abs=2e-3)  # a difference over 0.02 s
    assert twist.linear.y < -0.02 and odom[-1].twist.twist.linear.y == pytest.approx(-0.3 * twist.angular.z, abs=5e-3)
    for frame, X_WF in (
        (listener["/imu"][-1].header.frame_id, simulation.truth.pose),
        ("left_optical_frame", simulation.cameras.pose("left")),
    ):
        assert poses[3] @ pose_in("base_footprint", frame, listener) == pytest.approx(X_WF, abs=1e-9)


def test_the_released_frames_stay_the_default(listen):
    listener = listen(ros__frames=RosSettings().frames)
    listener.listen(1)
    tree = edges(listener["/tf"][-1], listener["/tf_static"][0])
    assert tree["base_link"][0] == "odom" and tree["depth_optical_frame"][0] == "base_link"
    assert "base_footprint" not in tree and listener["/imu"][0].header.frame_id == "base_link"
    assert "ros.frames" in listener.names.notes[0]


def test_a_users_own_publishers_may_have_the_links_and_the_odometry(listen):
    listener = listen(ros__tf=["sensors"])
    listener.listen(1)
    assert not listener["/tf"] and "/robot_description" not in listener.names.topics
    assert set(edges(*listener["/tf_static"])) == {"left_optical_frame", "right_optical_frame"}


@pytest.mark.parametrize("text", [urdf(rocker_bogie(), seed=3), mjcf(rocker_bogie())], ids=["urdf", "mjcf"])
def test_a_mounted_arm_its_gripper_and_the_carrier_are_in_the_tree_and_the_urdf(tmp_path, text):
    arms, gripper = {"arm": {"model": "six-joint", "link": "nose"}}, {"gripper": {"kind": "gripper"}}
    rover = loaded(tmp_path, text, arms=arms, devices=gripper, carrier={"size": [0.2, 0.2]})
    tree, positions, description = published(rover)
    assert_is_the_urdf(tree, positions, description)
    links = {link.get("name"): link for link in ElementTree.fromstring(description).findall("link")}
    fixed = ("arm_base", "carrier") if rover.ros.urdf else ()  # a generated file draws them with the chassis
    assert all(links[name].findall("visual") for name in ("forearm", "gripper_left", *fixed))
    X_BT = Kinematics(rover).motions(positions)["flange"] @ rover.arms["arm"].X_BT
    X_BR, name, X_RT = next(iter(rover.ros.frames.values())).X_BF, "gripper_tool", np.eye(4)
    while tree[name][0] != "odom":
        name, X_RT = tree[name][0], tree[name][1] @ X_RT
    assert np.allclose(X_BR @ X_RT, X_BT)
