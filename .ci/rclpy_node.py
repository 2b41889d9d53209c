"""A ROS 2 node that knows nothing of Grouser: it drives the LRU, pans its mast, and checks what comes back.

Its arguments are its namespace and the type that it sends on cmd_vel: Twist or TwistStamped.
"""

import math
import sys
from collections import defaultdict

import numpy as np
import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, Imu, JointState

SPEED, SECONDS, PAN, BASELINE = 0.3, 4.0, 0.4, 0.09


class Driver(Node):
    def __init__(self, namespace, twist_type):
        super().__init__("driver", namespace=namespace, parameter_overrides=[Parameter("use_sim_time", value=True)])
        self.latest, self.stamps = {}, defaultdict(set)
        self.cmd_vel = self.create_publisher({"Twist": Twist, "TwistStamped": TwistStamped}[twist_type], "cmd_vel", 10)
        self.joint_commands = self.create_publisher(JointState, "joint_commands", 10)

    def listen(self, kind, topic, qos=2):
        def note(message):
            self.latest[topic] = message
            self.stamps[topic].add((message.header.stamp.sec, message.header.stamp.nanosec))

        return self.create_subscription(kind, topic, note, qos)

    def spin_until(self, done):
        while not done():
            rclpy.spin_once(self, timeout_sec=0.05)

    def spin_for(self, seconds):
        end = self.get_clock().now().nanoseconds + 1e9 * seconds
        self.spin_until(lambda: self.get_clock().now().nanoseconds >= end)

    def position(self, topic):
        point = self.latest[topic].pose.pose.position
        return point.x, point.y


def check_driving(node):
    for kind, topic in ((Odometry, "odom"), (Odometry, "ground_truth"), (JointState, "joint_states")):
        node.listen(kind, topic)
    node.listen(Imu, "imu", qos_profile_sensor_data)
    node.spin_until(lambda: len(node.latest) == 4 and node.get_clock().now().nanoseconds)
    node.spin_until(lambda: node.cmd_vel.get_subscription_count() and node.joint_commands.get_subscription_count())
    start, twist = node.position("ground_truth"), node.cmd_vel.msg_type()
    getattr(twist, "twist", twist).linear.x = SPEED

    def command():
        node.cmd_vel.publish(twist)
        node.joint_commands.publish(JointState(name=["pan"], position=[PAN]))

    timer = node.create_timer(0.1, command)
    node.spin_for(SECONDS)
    timer.cancel()
    node.spin_for(2.0)
    driven, counted = math.dist(start, node.position("ground_truth")), math.hypot(*node.position("odom"))
    joints = node.latest["joint_states"]
    print(f"drove {driven:.2f} m, of which the odometry counts {counted:.2f} m")
    assert 0.8 * SPEED * SECONDS < driven < SPEED * (SECONDS + 1), "the last cmd_vel holds for half a second"
    assert abs(counted - driven) < 0.1 * driven
    assert abs(node.latest["ground_truth"].twist.twist.linear.x) < 0.01, "cmd_vel must time out"
    assert abs(joints.position[joints.name.index("pan")] - PAN) < 0.01
    assert abs(node.latest["imu"].linear_acceleration.z - 1.62) < 0.2
    types = dict(node.get_topic_names_and_types())[node.cmd_vel.topic_name]
    assert len(types) == 1, f"ros2 topic echo and ros2 bag refuse a topic of two types: {types}"


def check_cameras(node):
    images = {name: f"camera/{name}/image_raw" for name in ("left", "right", "color", "depth")}
    for topic in images.values():
        node.listen(Image, topic)
    node.listen(CameraInfo, "camera/right/camera_info")
    node.spin_until(lambda: len(set.intersection(*(node.stamps[topic] for topic in images.values()))) >= 5)
    node.spin_until(lambda: node.stamps["camera/right/camera_info"] & node.stamps[images["right"]])
    for name, encoding, depth in (("left", "mono8", 1), ("color", "rgb8", 3), ("depth", "32FC1", 4)):
        image = node.latest[images[name]]
        assert (image.encoding, image.width, image.height, image.step) == (encoding, 1292, 964, 1292 * depth)
        assert len(image.data) == image.step * image.height and np.frombuffer(image.data, np.uint8).std() > 5
    assert 0.5 < np.frombuffer(node.latest[images["depth"]].data, np.float32)[-1] < 5, "the ground ahead, in metres"
    info = node.latest["camera/right/camera_info"]
    assert math.isclose(info.p[3], -info.k[0] * BASELINE) and info.header.frame_id == "left_optical_frame"
    print("received five whole sets of left, right, color and depth with equal stamps")


rclpy.init()
driver = Driver(*sys.argv[1:])
check_driving(driver)
check_cameras(driver)
driver.destroy_node()
rclpy.shutdown()
