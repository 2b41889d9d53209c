"""A ROS 2 node that knows nothing of Grouser: it uses the rover of rclpy-scenario.toml, and checks what comes back.

Its arguments are the simulator's route, the full name of its node, its IMU's topic, the type to send on cmd_vel, and
the id of its process.
"""

import math
import os
import sys
import time
from collections import defaultdict

import numpy as np
import rclpy
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, Vector3Stamped, WrenchStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState, LaserScan, MagneticField, NavSatFix, PointCloud2
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

ROUTE, SIMULATOR, IMU, TWIST, PROCESS = sys.argv[1:]
NAMESPACE, _, NAME = SIMULATOR.rpartition("/")
SPEED, SECONDS, PAN, BASELINE, GRAVITY = 0.3, 2.0, 0.4, 0.09, 9.81
WALL, LONGITUDE, LATITUDE = 6.0, -110.8, 38.4
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Driver(Node):
    def __init__(self):
        super().__init__("driver", namespace=NAMESPACE, parameter_overrides=[Parameter("use_sim_time", value=True)])
        self.latest, self.stamps, self.services_used = {}, defaultdict(set), {}
        self.cmd_vel = self.create_publisher({"Twist": Twist, "TwistStamped": TwistStamped}[TWIST], "cmd_vel", 10)
        self.joint_commands = self.create_publisher(JointState, "joint_commands", 10)
        kinds = {"joint_trajectory": JointTrajectory, "target_pose": PoseStamped, "grip": Float64}
        self.arm = {topic: self.create_publisher(kind, f"arms/arm/{topic}", 10) for topic, kind in kinds.items()}

    @property
    def time(self):
        return self.get_clock().now().nanoseconds / 1e9

    def listen(self, kind, topic, qos=2):
        def note(message):
            self.latest[topic] = message
            if hasattr(message, "header"):
                self.stamps[topic].add(seconds(message))

        return self.create_subscription(kind, topic, note, qos)

    def spin_until(self, done):
        deadline = time.monotonic() + 150
        while not done():
            assert time.monotonic() < deadline, f"it never came about; heard so far: {sorted(self.latest)}"
            os.kill(int(PROCESS), 0)  # raises if the simulator has ended
            rclpy.spin_once(self, timeout_sec=0.05)

    def spin_for(self, duration, clock=None):
        clock = clock or (lambda: self.time)
        end = clock() + duration
        self.spin_until(lambda: clock() >= end)

    def position(self, topic):
        point = self.latest[topic].pose.pose.position
        return point.x, point.y

    def drive(self, publisher, speed, duration):
        twist = publisher.msg_type()
        getattr(twist, "twist", twist).linear.x = speed
        timer = self.create_timer(0.1, lambda: publisher.publish(twist))
        self.spin_for(duration)
        self.destroy_timer(timer)

    def call(self, service, kind=Trigger, **fields):
        if service not in self.services_used:
            self.services_used[service] = self.create_client(kind, f"{SIMULATOR}/{service}")
        self.spin_until(self.services_used[service].service_is_ready)
        answer = self.services_used[service].call_async(kind.Request(**fields))
        self.spin_until(answer.done)
        return answer.result()

    def get(self, name):
        return parameter_value_to_python(self.call("get_parameters", GetParameters, names=[name]).values[0])

    def set(self, name, value):
        """Returns the reason for a refusal, or None."""
        asked = [Parameter(name, value=value).to_parameter_msg()]
        result = self.call("set_parameters", SetParameters, parameters=asked).results[0]
        return None if result.successful else result.reason


def seconds(message):
    return round(message.header.stamp.sec + message.header.stamp.nanosec / 1e9, 6)


def check_driving(node):
    for kind, topic in ((Odometry, "odom"), (Odometry, "ground_truth"), (JointState, "joint_states")):
        node.listen(kind, topic)
    node.listen(Imu, IMU, qos_profile_sensor_data)
    node.spin_until(lambda: len(node.latest) == 4 and node.time)
    node.spin_until(lambda: node.cmd_vel.get_subscription_count() and node.joint_commands.get_subscription_count())
    node.spin_for(1.5 * (ROUTE == "dds"), time.monotonic)  # until the simulator knows these publishers too
    start = node.position("ground_truth")
    panning = node.create_timer(0.1, lambda: node.joint_commands.publish(JointState(name=["pan"], position=[PAN])))
    node.drive(node.cmd_vel, SPEED, SECONDS)
    node.destroy_timer(panning)
    node.spin_for(1.5)
    driven, counted = math.dist(start, node.position("ground_truth")), math.hypot(*node.position("odom"))
    joints = node.latest["joint_states"]
    print(f"drove {driven:.2f} m, of which the odometry counts {counted:.2f} m")
    assert 0.8 * SPEED * SECONDS < driven < SPEED * (SECONDS + 1), "the last cmd_vel holds for half a second"
    assert abs(counted - driven) < 0.1 * driven
    assert abs(node.latest["ground_truth"].twist.twist.linear.x) < 0.01, "cmd_vel must time out"
    assert abs(joints.position[joints.name.index("pan")] - PAN) < 0.01
    assert abs(node.latest[IMU].linear_acceleration.z - GRAVITY) < 0.2
    types = dict(node.get_topic_names_and_types())[node.cmd_vel.topic_name]
    assert len(types) == 1, f"ros2 topic echo and ros2 bag refuse a topic of two types: {types}"


def check_graph(node):
    node.spin_until(lambda: SIMULATOR in node.get_fully_qualified_node_names())
    published = dict(node.get_publisher_names_and_types_by_node(NAME, NAMESPACE or "/"))
    subscribed = dict(node.get_subscriber_names_and_types_by_node(NAME, NAMESPACE or "/"))
    assert published[f"{NAMESPACE}/{IMU}"] == ["sensor_msgs/msg/Imu"]
    assert {"/clock", "/tf", f"{NAMESPACE}/tf"} <= published.keys() and (IMU == "imu") == (
        f"{NAMESPACE}/imu" in published
    )
    assert subscribed[f"{NAMESPACE}/cmd_vel"] == [f"geometry_msgs/msg/{TWIST}"] and "/clock" not in subscribed
    print(f"{SIMULATOR} is in the node list, with {len(published)} publishers and {len(subscribed)} subscriptions")


def check_cameras(node):
    images = {name: f"camera/{name}/image_raw" for name in ("left", "right", "color", "depth")}
    listening = [node.listen(Image, topic) for topic in images.values()]
    node.listen(CameraInfo, "camera/right/camera_info")
    node.spin_until(lambda: len(set.intersection(*(node.stamps[topic] for topic in images.values()))) >= 5)
    node.spin_until(lambda: node.stamps["camera/right/camera_info"] & node.stamps[images["right"]])
    for name, encoding, width, depth in (
        ("left", "mono8", 160, 1),
        ("color", "rgb8", 640, 3),
        ("depth", "32FC1", 160, 4),
    ):
        image = node.latest[images[name]]
        assert (image.encoding, image.width, image.height, image.step) == (encoding, width, 0.75 * width, width * depth)
        assert len(image.data) == image.step * image.height and np.frombuffer(image.data, np.uint8).std() > 5
    assert 0.5 < np.frombuffer(node.latest[images["depth"]].data, np.float32)[-1] < 5, "the ground ahead, in metres"
    info = node.latest["camera/right/camera_info"]
    assert math.isclose(info.p[3], -info.k[0] * BASELINE) and info.header.frame_id == "left_optical_frame"
    for subscription in listening:
        node.destroy_subscription(subscription)
    print("received five whole sets of left, right, color and depth with equal stamps")


def points_of(cloud):
    """A record for each point, by the cloud's own description of its fields."""
    formats = [(None, "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")[field.datatype] for field in cloud.fields]
    names, offsets = [field.name for field in cloud.fields], [field.offset for field in cloud.fields]
    return np.frombuffer(
        cloud.data, {"names": names, "formats": formats, "offsets": offsets, "itemsize": cloud.point_step}
    )


def check_devices(node):
    """The rover stands, facing east and the wall."""
    types = {
        "scan": LaserScan,
        "devices/lidar": PointCloud2,
        "camera/depth/points": PointCloud2,
        "gps/fix": NavSatFix,
        "devices/compass": MagneticField,
        "devices/mast_imu": Imu,
        "devices/sun": Vector3Stamped,
        "devices/neck": WrenchStamped,
    }
    listening = [node.listen(kind, topic, qos_profile_sensor_data) for topic, kind in types.items()]
    node.spin_until(lambda: types.keys() <= node.latest.keys())
    scan, cloud, depth, fix, compass, imu, sun, neck = (node.latest[topic] for topic in types)
    east = node.position("ground_truth")[0]
    gap, points = WALL - east - 0.5, points_of(cloud)
    assert abs(scan.ranges[180] - gap) < 0.02 and math.isinf(scan.ranges[0])
    assert abs(np.median(points["x"][points["x"] > 1]) - gap) < 0.05 and set(points["ring"]) == {0, 1, 2, 3}
    assert {"intensity", "time"} <= set(points.dtype.names)
    assert 0.5 < np.nanmin(points_of(depth)["z"]) < 5
    metres_a_degree = 111_320 * math.cos(math.radians(LATITUDE))
    assert abs((fix.longitude - LONGITUDE) * metres_a_degree - east) < 0.02 and abs(fix.latitude - LATITUDE) < 1e-6
    assert abs(compass.magnetic_field.y - 2e-5) < 1e-6 and abs(compass.magnetic_field.z + 4e-5) < 1e-6
    assert abs(2 * math.atan2(imu.orientation.z, imu.orientation.w) - PAN) < 0.05, "it has turned with the mast"
    assert abs(sun.vector.z - 0.5) < 0.03 and abs(sun.vector.y + math.sqrt(0.75)) < 0.03
    assert abs(neck.wrench.force.z) > 1 > abs(neck.wrench.force.x), "the weight of the head"
    for subscription in listening:
        node.destroy_subscription(subscription)
    print(f"received {', '.join(types)}")


def check_frames(node):
    """It subscribes late, so the static transforms and the description have to be latched."""
    node.listen(TFMessage, "/tf")
    node.listen(TFMessage, "/tf_static", LATCHED)
    node.listen(String, "robot_description", LATCHED)
    node.spin_until(lambda: {"/tf", "/tf_static", "robot_description"} <= node.latest.keys())
    assert "<robot" in node.latest["robot_description"].data
    transforms = node.latest["/tf"].transforms + node.latest["/tf_static"].transforms
    parents = {one.child_frame_id: one.header.frame_id for one in transforms}
    frames = {message.header.frame_id for message in node.latest.values() if hasattr(message, "header")}
    for frame in frames - {"", "map"}:
        while frame != "odom":
            frame = parents[frame]
    print(f"tf joins odom to {', '.join(sorted(frames - {'', 'map', 'odom'}))}")


def check_arm(node):
    """Its publishers are as old as the node, so the simulator knows them."""
    status, gripper, beyond = "arms/arm/status", "devices/gripper", PoseStamped()
    node.listen(String, status, 10)
    node.listen(Float64MultiArray, gripper)
    node.spin_until(lambda: gripper in node.latest)
    beyond.pose.position.x = 3.0
    while "refused: the arm cannot reach" not in node.latest.get(status, String()).data:
        node.arm["target_pose"].publish(beyond)
        node.spin_for(0.2)
    point = JointTrajectoryPoint(positions=[PAN], time_from_start=Duration(sec=1))
    node.arm["joint_trajectory"].publish(JointTrajectory(joint_names=["arm_turret"], points=[point]))
    node.arm["grip"].publish(Float64(data=1.0))
    node.spin_until(lambda: node.latest[status].data == "done" and node.latest[gripper].data[0] < 0.01)
    joints = node.latest["joint_states"]
    assert abs(joints.position[joints.name.index("arm_turret")] - PAN) < 0.01
    print("the arm refuses a pose, follows a trajectory and closes its fingers")


def check_second_twist_type(node):
    """As when a joystick sends one type while Nav2 sends the other."""
    context = rclpy.Context()
    context.init()
    joystick = Node("joystick", namespace=NAMESPACE, context=context)
    publisher = joystick.create_publisher(TwistStamped if TWIST == "Twist" else Twist, "cmd_vel", 10)
    for one, speed in ((publisher, -SPEED), (node.cmd_vel, SPEED)):
        while node.latest["ground_truth"].twist.twist.linear.x / speed < 0.5:
            node.drive(one, speed, 0.3)
    joystick.destroy_node()
    context.shutdown()
    print("both types on cmd_vel drive it")


def check_parameters(node):
    assert (node.get("step_duration"), node.get("devices.lamp.level")) == (0.2, 0.25), "from the parameter file"
    assert "must be from 0 to 1" in node.set("devices.lamp.level", 2.0)
    assert "must be a number" in node.set("real_time_factor", "fast")
    assert "physics.step" in node.set("physics.step", -1.0)
    assert "source of the clock" in node.set("use_sim_time", True)
    assert node.get("devices.lamp.level") == 0.25
    assert not node.set("devices.lamp.level", 1) and node.get("devices.lamp.level") == 1
    assert not node.set("real_time_factor", 0.1)
    node.spin_for(0.5, time.monotonic)
    before, began = node.time, time.monotonic()
    node.spin_for(0.05)
    assert node.time - before < 0.5 * (time.monotonic() - began), "a slow machine only makes it slower still"
    assert not node.set("real_time_factor", 1)
    print("parameters come from a file, are set, and are refused with reasons")


def check_services(node):
    def pose_time():
        return seconds(node.latest["ground_truth"])

    paused = node.call("pause")
    paused_at = float(paused.message.split()[-2])
    node.spin_until(lambda: math.isclose(node.time, paused_at, abs_tol=1e-6))
    node.spin_for(0.3, time.monotonic)
    assert paused.success and math.isclose(node.time, paused_at, abs_tol=1e-6)

    assert node.call("step").message == f"stepped to {paused_at + 0.2:.3f} s"
    node.spin_until(lambda: math.isclose(node.time, paused_at + 0.2, abs_tol=1e-6))

    assert math.hypot(*node.position("odom")) > 0.3 and node.call("reset").success
    node.spin_until(lambda: node.time == 0 and pose_time() == 0 and seconds(node.latest["odom"]) == 0)
    assert math.hypot(*node.position("ground_truth")) < 0.01 and node.position("odom") == (0, 0)
    assert node.get("devices.lamp.level") == 0.25, "as at the start"

    assert node.call("resume").success
    node.drive(node.cmd_vel, SPEED, 1.0)
    assert 0.1 < node.position("odom")[0] < SPEED * pose_time()
    print("pause, step, reset and resume do as they say")


rclpy.init()
driver = Driver()
checks = [check_driving, check_graph, check_cameras, check_devices, check_frames, check_arm, check_second_twist_type]
for check in checks + [check_parameters, check_services] * (ROUTE == "rclpy"):
    check(driver)
driver.destroy_node()
rclpy.shutdown()
