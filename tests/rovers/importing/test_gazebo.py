"""Cameras, springs and sensors in a URDF's <gazebo> tags, and poses in each form that the formats allow."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from grouser.rovers.report import rover_facts
from grouser.support.errors import InputError

from ..models import Part, changed, load, noted, on_legs, skid, urdf

EMPTY = {"geometry": None, "mass": None}
LENS = Part("lens", "body", (0.3, 0, 0.4), kind="fixed", **EMPTY)
DOWN_30 = f"0 {math.sin(math.radians(15))} 0 {math.cos(math.radians(15))}"


def with_camera(pose="", camera="", kind="camera", parts=None, link="lens"):
    sensor = f'<sensor name="hazard" type="{kind}">{pose}<camera>{camera}</camera></sensor>'
    return urdf(parts or [*skid(), LENS], f'<gazebo reference="{link}">{sensor}</gazebo>')


def with_lens_origin(attributes, version='version="1.1"'):
    head, joint, tail = with_camera().partition('<child link="lens"/>')
    tail = f'<origin xyz="0.3 0 0.05" {attributes}/>' + tail[tail.index("<axis") :]
    return head.replace("<robot ", f"<robot {version} ") + joint + tail


def words(values):
    return " ".join(map(str, values))


def test_a_gazebo_camera_is_kept(imported):
    lens = "<horizontal_fov>1.5707963</horizontal_fov><image><width>200</width><height>100</height><format>L8</format>"
    rover = imported(with_camera("<pose>0.1 0 0 0 0.5 0</pose><update_rate>4</update_rate>", f"{lens}</image>"))
    camera = rover.cameras["hazard"]
    assert (camera.link, camera.width, camera.height, camera.rate, camera.color) == ("body", 200, 100, 4, False)
    assert (*camera.position, camera.fov_deg, camera.pitch_deg) == pytest.approx((0.4, 0, 0.05, 90, np.degrees(0.5)))
    assert {"left", "right"} < rover.cameras.keys() and not noted(rover, "hazard")


@given(st.floats(-89, 89), st.floats(-179, 179))
def test_every_form_of_a_pose_aims_a_camera_alike(tmp_path_factory, pitch, yaw):
    path = tmp_path_factory.mktemp("model") / "model.urdf"
    quaternion = Rotation.from_euler("xyz", (0, pitch, yaw), degrees=True).as_quat()
    poses = [
        f"<pose>0 0 0 0 {math.radians(pitch)} {math.radians(yaw)}</pose>",
        f'<pose degrees="true">0 0 0 0 {pitch} {yaw}</pose>',
        f'<pose degrees="true"><![CDATA[0 0 0 0 {pitch} {yaw}]]></pose>',
        f'<pose degrees="1" rotation_format="euler_rpy">0 0 0\n0 {pitch} {yaw}</pose>',
        f'<pose rotation_format="quat_xyzw">0 0 0 {words(quaternion)}</pose>',
    ]
    models = [*map(with_camera, poses), *(with_camera(camera=pose) for pose in poses)]
    for text in [*models, with_lens_origin(f'quat_xyzw="{words(-3 * quaternion)}"')]:
        path.write_text(text)
        rover = load(path)
        camera = rover.cameras["hazard"]
        assert (camera.pitch_deg, camera.yaw_deg) == pytest.approx((pitch, yaw), abs=1e-6)
        assert not noted(rover, "hazard") and not noted(rover, "lens")


def test_quaternions_orient_joints_shapes_and_inertias_as_angles_do(imported):
    def as_quaternion(match):
        return f'quat_xyzw="{words(Rotation.from_euler("xyz", np.array(match[1].split(), float)).as_quat())}"'

    text = urdf(on_legs(), seed=3).replace("<robot ", '<robot version="1.1" ').replace('ixx="0.2"', 'ixx="0.3"')
    text = text.replace("<inertial>", '<inertial><origin rpy="0.1 0.2 0.3"/>')
    by_angles, by_quaternions = imported(text), imported(re.sub('rpy="([^"]*)"', as_quaternion, text))
    assert rover_facts(by_quaternions)["wheels"] == rover_facts(by_angles)["wheels"]
    assert by_quaternions.links[0].inertia == pytest.approx(by_angles.links[0].inertia)
    assert by_quaternions.assumptions == by_angles.assumptions


def test_a_quaternion_that_ros_would_ignore_is_used_and_named(imported):
    rover = imported(with_lens_origin(f'quat_xyzw="{DOWN_30}"', version=""))
    assert rover.cameras["hazard"].pitch_deg == pytest.approx(30) and "lens" in noted(rover, 'version="1.1"')


def test_a_quaternion_beside_angles_that_differ_is_refused_or_named_by_the_version(imported):
    both = f'rpy="0 0 0" quat_xyzw="{DOWN_30}"'
    with pytest.raises(InputError, match=r"joint 'lens': <origin> has both rpy and quat_xyzw"):
        imported(with_lens_origin(both))
    rover = imported(with_lens_origin(both, version=""))
    assert rover.cameras["hazard"].pitch_deg == 0 and "lens" in noted(rover, "rpy is used")
    with pytest.raises(InputError, match="all zeros"):
        imported(with_lens_origin('quat_xyzw="0 0 0 0"'))


@pytest.mark.parametrize(("frame", "x"), [("body", 0.1), ("__model__", 0.1), ("fore_left", 0.4), ("lens", 0.4)])
def test_a_pose_may_be_relative_to_another_link(imported, frame, x):
    rover = imported(with_camera(f'<pose relative_to="{frame}">0.1 0 0 0 0 0</pose>'))
    assert rover.cameras["hazard"].position[0] == pytest.approx(x)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"pose": f"<pose>0 0 0 {DOWN_30}</pose>"}, "<pose>"),
        ({"pose": '<pose rotation_format="quat_wxyz">0 0 0 0 1 0</pose>'}, "<pose>"),
        ({"pose": '<pose degrees="yes">0 0 0 0 30 0</pose>'}, "<pose>"),
        ({"pose": '<pose relative_to="mast">0 0 0 0 0 0</pose>'}, "mast"),
        ({"camera": "<horizontal_fov>80 deg</horizontal_fov>"}, "80 deg"),
        ({"camera": "<distortion><k1>-2</k1></distortion>"}, "folds"),
        ({"camera": "<distortion><k1>20</k1></distortion>"}, "too large or folds"),
        ({"camera": "<image><format>L16</format></image>"}, "L16"),
        ({"camera": "<lens><intrinsics><fx>200</fx><fy>300</fy></intrinsics></lens>"}, "<fy>"),
        ({"camera": "<lens><intrinsics><cx>9000</cx></intrinsics></lens>"}, "Principal points"),
        ({"camera": "<distortion><k1>-0.1</k1><center>0.4 0.5</center></distortion>"}, "<center>"),
        ({"kind": "thermal_camera"}, "hazard (thermal_camera)"),
        ({"link": "lense"}, "hazard (camera)"),
    ],
)
def test_what_a_camera_cannot_keep_is_named(imported, keys, named):
    assert noted(imported(with_camera(**keys)), named) and not noted(imported(with_camera()), named)


def test_a_camera_keeps_its_roll(imported):
    camera = imported(with_camera('<pose degrees="true">0 0 0 120 20 30</pose>')).cameras["hazard"]
    assert (camera.roll_deg, camera.pitch_deg, camera.yaw_deg) == pytest.approx((120, 20, 30))


def test_a_camera_that_looks_straight_down_keeps_the_top_of_its_picture(imported):
    rover = imported(with_camera('<pose degrees="true">0 0 0 40 90 0</pose>'))
    assert (rover.cameras["hazard"].pitch_deg, rover.cameras["hazard"].yaw_deg) == pytest.approx((90, -40))
    assert not noted(rover, "roll")


def test_intrinsics_override_the_field_of_view(imported):
    intrinsics = "<lens><intrinsics><fx>200</fx><fy>200</fy><cx>150</cx><cy>125</cy><s>0</s></intrinsics></lens>"
    rover = imported(with_camera(camera=f"<horizontal_fov>1</horizontal_fov>{intrinsics}"))
    assert (rover.cameras["hazard"].focal, *rover.cameras["hazard"].center) == pytest.approx((200, 149.5, 124.5))
    assert not noted(rover, "Not read")


def test_cameras_that_share_a_name_are_all_kept(imported):
    assert len(imported(with_camera(camera="</camera><camera>" * 3, kind="multicamera")).cameras) == 4 + 2


def test_a_camera_on_a_bare_link_of_a_dummy_root_is_kept(imported):
    parts = [Part("foot", None, (0, 0, 0), **EMPTY), *changed(skid(), "body", parent="foot", kind="fixed")]
    camera = imported(with_camera(parts=parts + changed([LENS], "lens", parent="foot"))).cameras["hazard"]
    assert camera.link == "body" and camera.position == pytest.approx((0.3, 0, 0.05))


def test_every_other_sensor_and_plugin_is_named(imported):
    kinds = ["sonar", "contact", "altimeter", "air_pressure", "logical_camera", "rfid", "wireless_receiver"]
    sensors = "".join(f'<sensor name="my_{kind}" type="{kind}"><{kind}/></sensor>' for kind in kinds)
    plugin = '<gazebo><plugin name="slip" filename="libslip.so"><wheel link_name="aft_left"/></plugin></gazebo>'
    own = '<sensor name="scanner"><parent link="body"/><ray/></sensor>'
    rover = imported(urdf(skid(), f'<gazebo reference="body">{sensors}</gazebo>{plugin}{own}'))
    assert noted(rover, "Sensors").endswith(", ".join([*(f"my_{kind} ({kind})" for kind in kinds), "scanner (ray)"]))
    assert noted(rover, "plugins").endswith("slip") and not noted(rover, "Not read")


def test_a_spring_is_relaxed_at_its_reference(imported):
    spring = "<springStiffness>50</springStiffness><springReference>0.05</springReference>"
    joint = imported(urdf(on_legs(), f'<gazebo reference="aft_left_hip">{spring}</gazebo>')).joints["aft_left_hip"]
    assert (joint.role, joint.stiffness, joint.spring_reference) == ("suspension", 50, 0.05)
