"""What the topics say, checked against the truth. No DDS is needed for that."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import grouser
from grouser.interface.messages import Command
from grouser.links.ros.motion import command_message, commands_in
from grouser.links.ros.tokens import ros_token
from grouser.links.ros.types import deserialize, header, message, serialize

from .listening import Listener, matrix, pose_in


def test_the_tf_tree_leads_to_each_cameras_true_pose(small_lru):
    listener = Listener(simulation := grouser.Simulation(small_lru(rover__heading_deg=40)))
    simulation.rover.motors["pan"].set_position(0.5)
    simulation.rover.motors["tilt"].set_position(-0.2)
    listener.listen(2)
    truth = listener["/ground_truth"][-1]
    assert (truth.header.frame_id, truth.child_frame_id) == ("map", "base_link")
    X_WB = matrix(truth.pose.pose.position, truth.pose.pose.orientation)
    for camera in simulation.rover.cameras:
        X_BC = pose_in("base_link", f"{camera}_optical_frame", listener)
        assert pytest.approx(simulation.cameras.pose(camera), abs=2e-3) == X_WB @ X_BC  # the encoders' bias


def test_a_point_in_odom_projects_by_each_images_frame_and_p_to_its_true_pixel(small_lru):
    listener = Listener(simulation := grouser.Simulation(small_lru()))
    p_OP = np.array([1.5, 0.2, 0.0, 1.0])
    p_WP = p_OP + np.append(simulation.truth.position, 0)
    listener.listen(1)
    for name in simulation.rover.cameras:
        camera = simulation.rover.cameras[name]
        listener.topics.image(name, camera.read(), 1.0)
        listener.topics.camera_info(name, 1.0, 1.0)
        image, info = (listener[f"/camera/{name}/{topic}"][0] for topic in ("image_raw", "camera_info"))
        seen = info.p.reshape(3, 4) @ np.linalg.inv(pose_in("odom", info.header.frame_id, listener)) @ p_OP
        true = camera.calibration.K @ (np.linalg.inv(simulation.cameras.pose(name)) @ p_WP)[:3]
        assert image.header == info.header
        assert seen / seen[2] == pytest.approx(true / true[2], abs=0.2)  # pixels; the baseline is 3 of them


@pytest.mark.parametrize(("model", "crab"), [("lru", 0.6), ("rocker-bogie", 0.0)])
def test_odometry_follows_a_curve_up_a_firm_gentle_slope(simulate, model, crab):
    simulation = simulate(rover__model=model, rover__contact="point", terrain__slope_deg=4, rover__heading_deg=30)
    listener, start = Listener(simulation), simulation.truth.position
    to_odom = Rotation.from_euler("z", -simulation.truth.heading)
    simulation.rover.drive(0.2, 0.15, crab=crab)
    listener.listen(8)
    odom, truth = listener["/odom"][-1], listener["/ground_truth"][-1]
    X_OB = matrix(odom.pose.pose.position, odom.pose.pose.orientation)
    assert X_OB[:3, 3] == pytest.approx(to_odom.apply(simulation.truth.position - start), abs=0.1)  # slip, on 1.6 m
    assert X_OB[:3, :3] == pytest.approx(to_odom.as_matrix() @ simulation.truth.pose[:3, :3], abs=0.02)
    for twist in (odom.twist.twist, truth.twist.twist):
        assert (twist.linear.x, twist.angular.z) == pytest.approx((0.2 * math.cos(crab), 0.15), abs=0.03)


@pytest.mark.parametrize("keys", [{}, {"rover__cameras__right__yaw_deg": 2}], ids=["parallel", "toed in"])
def test_the_right_cameras_projection_holds_the_baseline(small_lru, keys):
    listener = Listener(grouser.Simulation(small_lru(**keys)))
    for camera in ("left", "right"):
        listener.topics.camera_info(camera, 0.0, 0.0)
    left, right = (listener[f"/camera/{camera}/camera_info"][0] for camera in ("left", "right"))
    assert (left.p[3], right.p[3]) == (0, pytest.approx(-right.p[0] * 0.09))
    assert left.p[:3] == pytest.approx(right.p[:3])


def test_commands_cross_as_joint_states():
    commands = [Command("a", "position", 0.0), Command("b", "speed", -2.0), Command("c", "torque", 3.0)]
    assert commands_in(deserialize(serialize(command_message(1.5, commands)), "sensor_msgs/msg/JointState")) == commands


@pytest.mark.parametrize(("positions", "fault"), [([1.0], "1 numbers for 2 names"), ([1.0, math.nan], "'b' has no")])
def test_a_faulty_joint_command_is_refused(positions, fault):
    states = message("sensor_msgs/JointState", header(0), ["a", "b"], np.array(positions), np.zeros(0), np.zeros(0))
    with pytest.raises(grouser.InputError, match=fault):
        commands_in(states)


def test_any_name_becomes_a_legal_part_of_a_topic():
    assert [ros_token(name) for name in ("front cam", "2nd--eye", "ü", "left")] == [
        "front_cam",
        "x2nd_eye",
        "x",
        "left",
    ]
