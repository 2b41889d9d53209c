"""A model's own topics, the commands on them, and a depth camera's points. No DDS is needed for that."""

from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader

import grouser
from grouser.links.ros.trajectory import read_trajectory
from grouser.links.ros.types import deserialize, header, message, serialize, stamp, vector
from grouser.simulation.serving.ros_commands import RosCommands
from grouser.simulation.serving.served_rover import ServedRover

from ...rovers.importing.test_sensors import POST, of_model, plugin, rays, sensor, tags
from ...rovers.models import rocker_bogie, urdf
from .listening import Listener, matrix, pose_in

CONTROLLERS = """
controller_manager:
  ros__parameters:
    base: {type: diff_drive_controller/DiffDriveController}
    wheels: {type: velocity_controllers/JointGroupVelocityController}
    servos: {type: joint_trajectory_controller/JointTrajectoryController}
base: {ros__parameters: {cmd_vel_timeout: 1.5, odom_frame_id: wheel_odom}}
wheels: {ros__parameters: {joints: [mid_left, mid_right]}}
servos: {ros__parameters: {joints: [fore_left_steer]}}
"""


def rgbd(name, pose):
    lens = tags(image=tags(width=48, height=32), clip=tags(near=0.1, far=2), distortion=tags(k1=-0.05))
    return sensor("rgbd_camera", name=name, pose=pose, camera=lens, topic=name, gz_frame_id="post")


@pytest.fixture
def start(tmp_path, simulate):
    extensions = (
        sensor("imu", name="imu", topic="imu", gz_frame_id="post"),
        sensor("gpu_lidar", rays(), name="lidar", pose="0 0 0 0 0.5 0", topic="scan", gz_frame_id="laser"),
        sensor("navsat", name="gps", topic="odom"),
        rgbd("front", "0.4 0 0 0 0.6 0"),
        rgbd("rear", "-0.9 0 0 0 0.6 3"),
        of_model(plugin("libgazebo_ros2_control.so", parameters="own.yaml")),
    )
    (tmp_path / "own.yaml").write_text(CONTROLLERS)
    (tmp_path / "model.urdf").write_text(urdf([*rocker_bogie(), POST], "".join(extensions)))
    keys = {"rover__model": str(tmp_path / "model.urdf"), "world__planet": "earth", "ros__frames": "model"}
    return lambda **more: simulate(**keys | {"rover__contact": "point"} | more)


@pytest.mark.parametrize(("frames", "imu", "odom"), [("model", "post", "wheel_odom"), ("grouser", "base_link", "odom")])
def test_each_topic_has_one_source_and_the_released_ones_stay(start, frames, imu, odom):
    listener = Listener(start(ros__frames=frames))
    listener.listen(1)
    assert len(listener["/imu"]) == 101 and {one.header.frame_id for one in listener["/imu"]} == {imu}
    assert listener["/scan"] == listener["/devices/lidar"] and listener["/scan"][0].header.frame_id == "laser"
    assert listener["/base/odom"] == listener["/odom"] and listener["/odom"][0].header.frame_id == odom
    assert any("devices/gps is not published on odom" in note for note in listener.names.notes)
    X_OD = pose_in(odom, "laser", listener)
    assert X_OD[:3, 0] == pytest.approx([np.cos(0.5), 0, -np.sin(0.5)], abs=0.01)  # as the rover has settled


def test_a_users_topic_is_checked(start):
    assert (
        Listener(start(rover__cameras__left__topic="a/b")).names.routes["/camera/left/camera_info"][1]
        == "/a/camera_info"
    )
    with pytest.raises(grouser.InputError, match=r"devices\.lidar\.topic: 'a b' is no ROS topic"):
        Listener(start(rover__devices__lidar__topic="a b"))


def test_a_recording_has_each_message_once_and_replays(start, tmp_path):
    simulation = start()
    with simulation.record(tmp_path / "a.mcap", cameras=[]):
        simulation.rover.sleep(0.3)
        imu, scan = simulation.rover.imu.read(), simulation.rover.devices["lidar"].read()
    with grouser.open_recording(tmp_path / "a.mcap") as rover:
        rover.sleep(0.3)
        assert np.array_equal(rover.imu.read().acceleration, imu.acceleration)
        assert np.array_equal(rover.devices["lidar"].read().points, scan.points)
    with (tmp_path / "a.mcap").open("rb") as file:
        recorded = {channel.topic for _, channel, _ in make_reader(file).iter_messages()}
    assert {"/robot_description", "/devices/lidar"} <= recorded and not {"/scan", "/base/odom"} & recorded


@pytest.mark.parametrize("frames", ["model", "grouser"])
def test_each_depth_cameras_points_lie_on_the_ground_by_the_frame_that_they_name(start, frames):
    listener = Listener(simulation := start(ros__frames=frames))
    listener.listen(1)
    truth = listener["/ground_truth"][-1]
    for stream, camera in (("depth", "front"), ("rear_depth", "rear")):
        listener.topics.image(stream, depth := simulation.rover.cameras[stream].read(), 1.0)
        cloud = deserialize(serialize(listener[f"/{camera}/points"][0]), "sensor_msgs/msg/PointCloud2")
        assert cloud.header.frame_id == ("post" if frames == "model" else f"{stream}_optical_frame")
        points = cloud.data.view("<f4").reshape(cloud.height, cloud.width, -1)[..., :3]
        X_WF = matrix(truth.pose.pose.position, truth.pose.pose.orientation)
        X_WF = X_WF @ pose_in(truth.child_frame_id, cloud.header.frame_id, listener)
        heights = points @ X_WF[2, :3] + X_WF[2, 3]
        assert np.array_equal(np.isnan(heights), depth.image == np.inf) and 0 < np.isnan(heights).mean() < 0.3
        assert np.nanmedian(abs(heights)) < 0.01  # depth is that of the nearest pixel before the lens bends it
        colors = cloud.data.reshape(cloud.height, cloud.width, -1)[..., 14:11:-1]
        assert np.array_equal(colors, simulation.rover.cameras[camera].read().image)


@pytest.fixture
def commanded(start):
    """The simulation, a function that sends a message, and one that waits."""
    simulation = start()
    physics = simulation.scene.physics
    server = SimpleNamespace(physics=physics, has_reached=lambda time: physics.time >= time, report=lambda text: None)
    commands = RosCommands(ServedRover(simulation.scene, simulation.scene.first, None, print), "", server, pytest.fail)

    def wait(seconds, has_publisher=True):
        for _ in range(round(seconds / 0.02)):
            commands.update(physics.time, lambda topic: has_publisher)
            simulation.rover.sleep(0.02)

    return simulation, commands.obey, wait


def test_a_controllers_twist_drives_until_its_timeout(commanded):
    simulation, send, wait = commanded
    send("/base/cmd_vel_unstamped", message("geometry_msgs/Twist", vector([0.2, 0, 0]), vector([0, 0, 0])))
    wait(1.4)
    assert simulation.truth.velocity[0] == pytest.approx(0.2, abs=0.02)
    wait(0.8)
    assert abs(simulation.truth.velocity[0]) < 0.01


def test_an_array_commands_its_joints_in_order_while_it_has_a_publisher(commanded):
    simulation, send, wait = commanded
    layout = message("std_msgs/MultiArrayLayout", [], 0)
    with pytest.raises(grouser.InputError, match="1 numbers for 2 joints: mid_left, mid_right"):
        send("/wheels/commands", message("std_msgs/Float64MultiArray", layout, np.ones(1)))
    send("/wheels/commands", message("std_msgs/Float64MultiArray", layout, np.array([0.5, -1.0])))
    for has_publisher, expected in ((True, (0.5, -1)), (False, (0, 0))):
        wait(1, has_publisher)
        speeds = simulation.rover.joints.read().speed
        assert (speeds["mid_left"], speeds["mid_right"]) == pytest.approx(expected, abs=0.1)  # the others are braked


def trajectory(joint, *points, at=0.0):
    """Each point is a time, a position and perhaps a velocity."""
    made = [
        message("trajectory_msgs/JointTrajectoryPoint", np.array([q]), np.array(v), *np.zeros((2, 0)), stamp(time))
        for time, q, *v in points
    ]
    return message("trajectory_msgs/JointTrajectory", header(at), [joint], made)


def test_a_trajectory_is_followed_in_time(commanded):
    simulation, send, wait = commanded
    send("/servos/joint_trajectory", trajectory("fore_left_steer", (2, 0.4)))
    for expected in (0.2, 0.4, 0.4):
        wait(1)
        assert simulation.truth.joints["fore_left_steer"] == pytest.approx(expected, abs=0.03)  # the servo lags
    with pytest.raises(grouser.InputError, match="unknown joint 'mid_left'"):
        send("/servos/joint_trajectory", trajectory("mid_left", (1, 0.0)))


def test_a_trajectory_with_velocities_is_a_cubic_from_its_stamp():
    cubic = read_trajectory(trajectory("a", (0, 0.0, 0.0), (2, 8.0, 12.0), at=5.0), 4.0, {"a": 0.0})
    assert [cubic.at(5 + time)["a"] for time in (-0.5, 0.5, 1.5, 3)] == pytest.approx([0, 0.5**3, 1.5**3, 8])
    for points, fault in (([(1, 0.0), (1, 1.0)], "must rise"), ([(1, np.nan)], "finite")):
        with pytest.raises(grouser.InputError, match=fault):
            read_trajectory(trajectory("a", *points), 0.0, {"a": 0.0})
