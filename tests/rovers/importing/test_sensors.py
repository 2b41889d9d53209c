"""Sensors and drive plug-ins as teams write them for Gazebo Classic with ROS 1 and 2, and for gz-sim."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.links.ros.settings import RosSettings
from grouser.rovers.report import rover_facts
from grouser.rovers.ros_model import CommandTopic, DepthSensor
from grouser.sensors.plugin import load_device
from grouser.support.errors import InputError

from ..models import Part, load, noted, rockers, skid, urdf
from .test_field_rovers import FILES

POST = Part("post", "body", (0.2, 0.1, 0.6), kind="fixed", geometry=None, mass=None)


def tags(**children):
    return "".join(f"<{key}>{value}</{key}>" for key, value in children.items())


def plugin(library, inside="", name="node", **children):
    return f'<plugin name="{name}" filename="{library}">{inside}{tags(**children)}</plugin>'


def ros(*rules, namespace=""):
    return f"<ros>{tags(namespace=namespace)}{''.join(tags(remapping=rule) for rule in rules)}</ros>"


def sensor(kind, *inside, name="unit", on="post", **children):
    whole = f'<sensor name="{name}" type="{kind}">{"".join(inside)}{tags(**children)}</sensor>'
    return f'<gazebo reference="{on}">{whole}</gazebo>'


def of_model(*plugins):
    return f"<gazebo>{''.join(plugins)}</gazebo>"


def model(*extensions):
    return urdf([*skid(), POST], "".join(extensions))


def rays(channels=1, tag="ray"):
    scan = tags(horizontal=tags(samples=200, resolution=2, min_angle=-1.5, max_angle=1))
    scan += tags(vertical=tags(samples=channels, min_angle=-0.2, max_angle=0.1))
    noise = tags(type="gaussian", mean=0, stddev=0.03)
    return tags(**{tag: tags(scan=scan, range=tags(min=0.3, max=50, resolution=0.01), noise=noise)})


def axes(stddev, more=""):
    return tags(**dict.fromkeys("xyz", f'<noise type="gaussian">{tags(mean=0, stddev=stddev)}{more}</noise>'))


def device(rover, name="unit"):
    assert not noted(rover, "Not read")
    return load_device(rover.devices[name], name).settings


def topics(rover):
    return dict(rover.ros.topics)


RAY_SENSOR, VELODYNE = "libgazebo_ros_ray_sensor.so", "libgazebo_ros_velodyne_gpu_laser.so"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            sensor(
                "ray", rays(), plugin("libgazebo_ros_laser.so", robotNamespace="/r", topicName="scan", frameName="/f")
            ),
            ("/r/scan", "f", "scan", 1),
        ),
        (
            sensor(
                "ray",
                rays(),
                plugin(RAY_SENSOR, ros("~/out:=scan", namespace="r"), output_type="sensor_msgs/LaserScan"),
            ),
            ("/r/scan", "post", "scan", 1),
        ),
        (sensor("gpu_ray", rays(), plugin(RAY_SENSOR, frame_name="f")), ("/node/out", "f", "cloud", 1)),
        (
            sensor(
                "ray",
                rays(3),
                plugin(RAY_SENSOR, tags(ros=tags(argument="--ros-args -r ~/out:=/a")), output_type="LaserScan"),
            ),
            ("/a", "post", "scan", 1),
        ),
        (
            sensor("gpu_ray", rays(16), plugin(VELODYNE, topicName="/points", organize_cloud="false")),
            ("/points", "post", "cloud", 16),
        ),
        (sensor("gpu_lidar", rays(1, "lidar"), topic="scan", gz_frame_id="post"), ("/scan", "post", "scan", 1)),
        (sensor("gpu_lidar", rays(8, "lidar"), topic="lidar"), ("/lidar/points", "", "cloud", 8)),
    ],
    ids=["ROS 1", "ROS 2", "its defaults", "the middle channel", "Velodyne", "gz", "gz in 3D"],
)
def test_a_lidar_has_its_plugins_topic_frame_and_type(imported, text, expected):
    lidar = device(imported(model(text)))
    assert (lidar.topic, lidar.frame, lidar.output, lidar.channels) == expected
    assert (lidar.samples, lidar.range, lidar.noise, lidar.resolution) == (400, (0.3, 50), 0.03, 0.01)
    assert np.radians(lidar.horizontal_fov_deg) == pytest.approx((-1.5, 1))


def test_a_velodyne_plugin_narrows_the_range_and_adds_its_noise(imported):
    text = sensor("ray", rays(16), plugin(VELODYNE, min_range=0.9, max_range=130, gaussianNoise=0.04), update_rate=20)
    lidar = device(imported(model(text)))
    assert (*lidar.range, lidar.noise, lidar.rate) == pytest.approx((0.9, 50, 0.05, 20))


def test_a_device_is_where_its_link_and_its_pose_put_it(imported):
    text = model(sensor("imu", '<pose degrees="true">0.1 0 0 180 20 30</pose>', gz_frame_id="post"))
    rover = imported(text, parts={"ballast": {"size": [0.1] * 3, "mass": 10, "position": [0.2, 0, 0]}})
    imu, (link, position) = device(rover), rover.device_mounts["unit"]
    assert (link, *position) == ("body", pytest.approx(0.2), pytest.approx(0.1), pytest.approx(0.25))
    assert (abs(imu.roll_deg), imu.pitch_deg, imu.yaw_deg) == pytest.approx((180, 20, 30))
    assert "unit (post, by 0.1 m and" in noted(rover, "not exactly at the ROS frame")


def test_an_imus_noise_of_one_sample_becomes_a_density(imported):
    bias = tags(bias_mean=0.03, bias_stddev=0.04)
    inside = tags(angular_velocity=axes(0.01), linear_acceleration=axes(0.2, bias), enable_orientation=0)
    old = tags(noise=tags(type="gaussian", rate=tags(stddev=0.01), accel=tags(stddev=0.2) + bias), enable_orientation=0)
    for noise in (inside, old):
        imu = device(imported(model(sensor("imu", imu=noise, update_rate=25))))
        assert (imu.gyro_noise, imu.accelerometer_noise, imu.accelerometer_bias) == pytest.approx((0.002, 0.04, 0.05))
        assert (imu.gyro_bias, imu.orientation) == (0, False)


@pytest.mark.parametrize(("stated", "metres"), [(0.5, 0.5), (1e-5, 1.1132)])
def test_gnss_noise_is_in_metres_or_in_gz_sims_degrees(imported, stated, metres):
    noises = {way: tags(noise=tags(stddev=one)) for way, one in (("horizontal", stated), ("vertical", 2))}
    rover = imported(model(sensor("navsat", navsat=tags(position_sensing=tags(**noises)), topic="fix")))
    gnss = device(rover)
    assert (gnss.noise, gnss.vertical_noise, gnss.wander, gnss.topic) == (pytest.approx(metres), 2, 0, "/fix")
    assert bool(noted(rover, "degrees")) == (stated < metres)


def test_hectors_plugins_are_devices(imported):
    gps = plugin("libhector_gazebo_ros_gps.so", name="gps", bodyName="post", gaussianNoise=".3 .3 0", drift="0.4 0.4 1")
    imu = plugin("libhector_gazebo_ros_imu.so", name="imu", topicName="imu/data", updateRate=4, rateGaussianNoise=0.02)
    rover = imported(model(of_model(gps, imu)))
    gnss, imu = device(rover, "gps"), device(rover, "imu_sensor")
    assert (gnss.topic, gnss.frame) == ("/fix", "post") and (gnss.noise, gnss.wander) == pytest.approx((0.5, 0.64))
    assert (imu.topic, imu.frame, imu.gyro_noise) == ("/imu/data", "body", pytest.approx(0.01))
    assert "imu to imu_sensor" in noted(rover, "renamed")


def test_a_force_torque_sensor_needs_a_joint_that_moves(imported):
    texts = [sensor("force_torque", force_torque=tags(force=axes(2)), name=on, on=on) for on in ("rocker_left", "post")]
    rover = imported(urdf([*rockers(), POST], "".join(texts)))
    cell = device(rover, "rocker_left")
    assert (cell.joint, cell.noise, cell.direction) == ("rocker_left", 2, "child_to_parent")
    assert list(rover.devices) == ["rocker_left"] and noted(rover, "fixed joints").endswith("post")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (sensor("ray", rays(), plugin(RAY_SENSOR, output_type="sensor_msgs/Range")), "unit (ray)"),
        (sensor("ray", rays(), plugin("liblivox.so", name="livox")), "not run: livox"),
        (sensor("ray", rays(300)), "300 to 256"),
        (sensor("ray", rays(), topic="2d/scan"), "/2d/scan"),
        (sensor("imu", imu=tags(angular_velocity=axes(0.1, tags(dynamic_bias_stddev=1)))), "dynamic_bias_stddev"),
        (sensor("imu", imu=tags(orientation_reference_frame=tags(localization="NED"))), "orientation_reference_frame"),
        (sensor("magnetometer", magnetometer=axes(0.001)), "gauss"),
        (of_model(plugin("libhector_gazebo_ros_gps.so", referenceLatitude=49)), "referenceLatitude"),
        (of_model(plugin("libgazebo_ros_ackermann_drive.so")), "steering angle"),
        ('<ros2_control name="a"><joint name="aft_left"/></ros2_control>', "(key: controllers)"),
        (of_model(plugin("libgazebo_ros2_control.so", parameters="$(find gone)/a.yaml")), "gone)/a.yaml"),
    ],
)
def test_what_a_sensor_cannot_keep_is_named(imported, text, named):
    assert noted(imported(model(text)), named)


EVERY_KIND = model(
    sensor("ray", rays(4), plugin(VELODYNE, min_range=1, max_range=9, gaussianNoise=1), name="a", update_rate=1),
    sensor("imu", imu=tags(angular_velocity=axes(1, tags(bias_mean=1))), name="left", update_rate=1),
    sensor("magnetometer", magnetometer=axes(1), name="A"),
    sensor("force_torque", force_torque=tags(torque=axes(1)), name="x/ y" * 20, on="aft_left"),
    of_model(plugin("libhector_gazebo_ros_gps.so", gaussianNoise=1, drift=1, driftFrequency=1, updateRate=1)),
)


@given(st.randoms(use_true_random=False))
def test_each_kind_accepts_whatever_figures_a_file_gives(tmp_path_factory, random):
    figures = ["0", "-1", "1e-300", "0.011", "7", "99999", "-99999", "1e8", "nan", "", "one"]
    path = tmp_path_factory.mktemp("model") / "model.urdf"
    path.write_text(re.sub(r">[-\d.]+<", lambda _: f">{random.choice(figures)}<", EVERY_KIND))
    devices = load(path).devices
    assert len({name.lower() for name in devices if re.fullmatch(r"\w{1,48}", name)} - {"left"}) == 5
    assert all(load_device(table, name).settings.optional for name, table in devices.items())


def test_the_users_keys_go_over_the_models(imported):
    text = model(sensor("ray", rays(), topic="scan", gz_frame_id="post"), sensor("navsat", name="gps"))
    rover = imported(text, devices={"Unit": {"samples": 9, "position": [0, 0, 0.1]}, "gps": {"preset": "rtk"}})
    assert (device(rover).samples, device(rover).topic, device(rover).frame) == (9, "/scan", "")
    assert device(rover, "gps").noise is None
    assert rover_facts(rover)["topics"] == [{"topic": "/scan", "use": "lidar unit", "frame": ""}]
    assert imported(text, devices={"unit": {"kind": "lamp"}}).devices["unit"] == {"kind": "lamp"}
    with pytest.raises(InputError, match="unknown device 'unti'; did you mean 'unit'"):
        imported(text, devices={"unti": {"rate": 1}})


CLIP = tags(clip=tags(near=0.2, far=8), noise=tags(type="gaussian", stddev=0.01))


@pytest.mark.parametrize(
    ("text", "names", "depth"),
    [
        (
            sensor("rgbd_camera", camera=CLIP + tags(optical_frame_id="eye"), topic="rgbd", gz_frame_id="post"),
            "/rgbd/image /rgbd/camera_info /rgbd/depth_image - /rgbd/points",
            DepthSensor((0.2, 8), 0.01, "post"),
        ),
        (
            sensor(
                "depth",
                plugin(
                    "libgazebo_ros_camera.so", ros("unit/points:=cloud", namespace="/r"), frame_name="eye", max_depth=5
                ),
                camera=CLIP,
            ),
            "/r/unit/image_raw /r/unit/camera_info /r/unit/depth/image_raw /r/unit/depth/camera_info /r/cloud",
            DepthSensor((0.2, 5)),
        ),
        (
            sensor(
                "depth",
                plugin(
                    "libgazebo_ros_openni_kinect.so",
                    cameraName="k",
                    imageTopicName="rgb/raw",
                    depthImageTopicName="/d",
                    frameName="eye",
                    pointCloudCutoff=0.5,
                    Cx=0,
                ),
                camera=CLIP,
            ),
            "/k/rgb/raw /k/camera_info /d /k/depth/camera_info /k/points",
            DepthSensor((0.5, 8)),
        ),
    ],
    ids=["gz", "ROS 2", "ROS 1"],
)
def test_a_depth_camera_has_its_topics_range_and_noise(imported, text, names, depth):
    rover = imported(model(text))
    sources = ("image", "image_info", "depth", "depth_info", "points")
    assert [topics(rover).get(f"{source}/unit", "-") for source in sources] == names.split()
    assert (rover.ros.depth_sensors, rover.ros.camera_frames) == ({"unit": depth}, {"unit": "eye"})
    assert not noted(rover, "Not read")


def test_a_realsenses_plugin_names_its_sensors(imported):
    keys = {"prefix": "d435", "depthTopicName": "depth/raw", "colorTopicName": "color/raw", "depthUpdateRate": 6}
    cameras = [sensor(kind, camera="", name=f"d435{end}") for kind, end in (("depth", "depth"), ("camera", "color"))]
    rover = imported(model(*cameras, of_model(plugin("librealsense_gazebo_plugin.so", name="front", **keys))))
    assert topics(rover) == {"depth/d435depth": "/front/depth/raw", "image/d435color": "/front/color/raw"}
    assert rover.cameras["d435depth"].rate == 6 and noted(rover, "16UC1")


def test_distortion_is_in_the_order_of_camera_info(imported):
    lens = tags(distortion=tags(k1=-0.2, k2=0.1, k3=0.03, p1=0.004, p2=0.005, center="0.5 0.5"))
    camera = imported(model(sensor("camera", camera=lens))).cameras["unit"]
    assert camera.distortion == (-0.2, 0.1, 0.004, 0.005, 0.03)
    assert camera.focal == pytest.approx(160 / math.tan(1.047 / 2))


@pytest.mark.parametrize(
    ("lens", "radius"),
    [("equidistant", lambda a: a), ("stereographic", lambda a: 2 * np.tan(a / 2)), ("orthographic", np.sin)],
)
def test_a_wide_lens_has_its_mapping(imported, lens, radius):
    camera = imported(model(sensor("wideanglecamera", camera=tags(horizontal_fov=1.6, lens=tags(type=lens))))).cameras[
        "unit"
    ]
    angles = np.linspace(0, 0.8, 5)
    pixels = camera.focal * angles * np.polyval([*camera.coefficients[::-1], 1], angles**2)
    assert camera.projection == "fisheye" and pixels == pytest.approx(160 * radius(angles) / radius(0.8), abs=0.01)


def custom_lens(fov, **function):
    lens = tags(type="custom", custom_function=tags(c1=1.2, f=0.9, **function))
    return model(sensor("wideanglecamera", camera=tags(horizontal_fov=fov, lens=lens)))


@pytest.mark.parametrize(("fun", "curve", "c2"), [("tan", np.tan, 5), ("sin", np.sin, 3), ("id", np.asarray, 0.5)])
def test_a_custom_wide_lens_has_its_mapping(imported, fun, curve, c2):
    rover = imported(custom_lens(3, fun=fun, c2=c2))
    camera, angles = rover.cameras["unit"], np.linspace(0, 1.5, 5)
    pixels = camera.focal * angles * np.polyval([*camera.coefficients[::-1], 1], angles**2)
    assert pixels == pytest.approx(160 * curve(angles / c2) / curve(1.5 / c2), abs=0.01)
    assert camera.projection == "fisheye" and not noted(rover, "Not read")


@pytest.mark.parametrize("function", [{"c2": 0}, {"c2": 3, "c3": 0.2}, {"c2": 3, "fun": "log"}])
def test_a_custom_lens_that_no_fisheye_follows_is_named(imported, function):
    assert noted(imported(custom_lens(1, **function)), "taken as pinholes")


def test_a_lidars_one_channel_is_not_thinned_to_none(imported):
    scan = tags(horizontal=tags(samples=90, max_angle=1), vertical=tags(samples=1, resolution=0.05))
    rover = imported(model(sensor("gpu_lidar", lidar=tags(scan=scan, range=tags(max=9)))))
    assert rover.devices["unit"]["channels"] == 1 and not noted(rover, "limits: unit")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            plugin(
                "libgazebo_ros_skid_steer_drive.so",
                robotNamespace="r",
                commandTopic="go",
                odometryFrame="/o",
                robotBaseFrame="post",
            ),
            ("/r/go", "/r/odom", "o", "post"),
        ),
        (
            plugin("libgazebo_ros_diff_drive.so", ros("cmd_vel:=go", "/r/odom:=/wheels", namespace="/r")),
            ("/r/go", "/wheels", "", ""),
        ),
        (plugin("gz-sim-ackermann-steering-system"), ("/model/model/cmd_vel", "/model/model/odometry", "", "")),
        (
            plugin("libignition-gazebo-diff-drive-system.so", topic="go", odom_topic="o", child_frame_id="gone"),
            ("/go", "/o", "", ""),
        ),
    ],
)
def test_a_drive_plugin_gives_its_topics_and_frames(imported, text, expected):
    rover = imported(model(of_model(text)))
    (command,) = rover.ros.commands
    assert (command.topic, topics(rover)["odom"], rover.ros.odom_frame, rover.ros.base_frame) == expected
    assert bool(noted(rover, "gone")) == ("gone" in text)


CONTROLLERS = """
/**/controller_manager:
  ros__parameters:
    base: {type: diff_drive_controller/DiffDriveController}
    grip: {type: position_controllers/GripperActionController}
r:
  base: {ros__parameters: {cmd_vel_timeout: 2, base_frame_id: body, enable_odom_tf: false}}
push:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    joints: [aft_left, post]
    interface_name: effort
"""


def test_controllers_come_from_the_models_file_or_the_users(imported, tmp_path):
    (tmp_path / "own.yaml").write_text(CONTROLLERS)
    names = ros("/r/base/cmd_vel:=/cmd", namespace="r")
    stated = imported(model(of_model(plugin("gz_ros2_control-system", names, parameters="own.yaml"))))
    given = imported(model(of_model(plugin("gz_ros2_control-system", names))), controllers=str(tmp_path / "own.yaml"))
    for rover in (stated, given):
        assert set(rover.ros.commands) == {
            CommandTopic("/cmd", "stamped_twist", timeout=2),
            CommandTopic("/r/base/cmd_vel_unstamped", "twist", timeout=2),
            CommandTopic("/r/push/commands", "array", ("aft_left", "post"), "torque"),
        }
        assert (topics(rover), rover.ros.base_frame) == ({"odom": "/r/base/odom"}, "body")
        assert RosSettings(frames="model").tf_parts(rover) == ("links", "sensors") != RosSettings().tf_parts(rover)
        assert noted(rover, "GripperActionController") and noted(rover, "no motor").endswith("post")


def test_a_timeout_in_quotes_is_named(imported, tmp_path):
    (tmp_path / "own.yaml").write_text(
        CONTROLLERS.replace("timeout: 2", 'timeout: "2"').replace("r:\n  base", "/**:\n  base")
    )
    assert noted(imported(model(), controllers=str(tmp_path / "own.yaml")), "not numbers").endswith("'2'")


@pytest.mark.parametrize("text", ["a: [", "- 1", "a: &a {b: *a, c: *a, d: *a}", "!!python/name:os.system"])
def test_a_faulty_file_of_controllers_is_named(imported, tmp_path, text):
    (tmp_path / "own.yaml").write_text(text)
    assert noted(imported(model(), controllers=str(tmp_path / "own.yaml")), "own.yaml")


def test_real_rovers_have_the_sensors_and_topics_of_their_files(field_data):
    leo, curio, osr = (load(field_data / "rovers" / FILES[name]) for name in ("leo", "curio", "osr"))
    assert topics(leo)["image/camera"] == "/camera/image_raw" and leo.cameras["camera"].distortion[0] == -0.279817
    assert [(one["topic"], one["frame"]) for rover in (leo, curio, osr) for one in rover.devices.values()] == [
        ("/imu/data_raw", "imu_frame"),
        ("/sensors/laser", "laser"),
        ("/imu", "imu_link"),
    ]
    assert [one.topic for one in osr.ros.commands] == [
        "/wheel_controller/commands",
        "/servo_controller/joint_trajectory",
    ]


def test_the_models_keys_stay_when_the_user_repeats_the_kind_in_capitals(imported):
    rover = imported(model(sensor("ray", rays())), devices={"unit": {"kind": "Lidar"}})
    assert rover.devices["unit"]["samples"] == 400 and rover.devices["unit"]["link"] == "sensor:unit"
