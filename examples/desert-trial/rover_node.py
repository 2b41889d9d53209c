"""A ROS 2 node that drives the desert trial by its sensors alone. It needs rclpy, NumPy and OpenCV, and not Grouser.

    grouser serve desert-trial --ros2 --lockstep --expect reached -- \
        python3 rover_node.py --ros-args --params-file course.yaml -p lockstep:=true
"""

import math

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from markers import MarkerFinder
from mission import NO_POST, PERIOD, Mission
from nav_msgs.msg import Odometry
from navigation import REACH, Localiser, Planner, above_the_ground
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, Imu, NavSatFix, PointCloud2
from std_msgs.msg import Float64

CAMERA_AHEAD, LIDAR_AHEAD = 0.4, 0.27  # m from base_link
OWN_RADIUS, POST_RADIUS = 0.7, 0.1


def seconds(message):
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


def yaw(q):
    return math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))


class RoverNode(Node):
    def __init__(self):
        super().__init__("rover", automatically_declare_parameters_from_overrides=True)
        given = {name: one.value for name, one in self.get_parameters_by_prefix("").items()}
        markers = given["markers"] if given["search"] else [NO_POST] * len(given["markers"])
        self._localiser, self._planner, self._finder = Localiser(), Planner(), MarkerFinder(given["marker_size"])
        self._mission = Mission(self._localiser, self._planner, given["speed"], self._log)
        self._commands = self._mission.commands(zip(given["latitudes"], given["longitudes"], markers, strict=True))
        self.is_done, self._next_tick, self._K = False, 0.0, None
        self._cmd_vel = self.create_publisher(Twist, "cmd_vel", 10)
        self._step = self.create_publisher(Float64, "step", 10) if given["lockstep"] else None
        #: Each sensor's newest message, until it is used; and the time by which its next is due.
        self._inbox, self._due = {}, {}
        self._sensors = {
            "devices/compass": (Imu, 0.2, self._use_heading),
            "devices/gnss": (NavSatFix, 0.2, self._use_fix),
            "devices/lidar": (PointCloud2, 0.2, self._use_cloud),
            "camera/front/image_raw": (Image, 0.4, self._use_picture),
        }
        for topic, (kind, _, _) in self._sensors.items():
            self.create_subscription(kind, topic, lambda message, topic=topic: self._receive(topic, message), 2)
        self.create_subscription(Odometry, "odom", self._receive_odometry, 50)
        self.create_subscription(CameraInfo, "camera/front/camera_info", self._receive_calibration, 2)
        if self._step:  # a first step may be lost, while the simulator has yet to discover this node
            self._starter = self.create_timer(0.25, lambda: self._step.publish(Float64(data=0.04)))

    def _log(self, text):
        self.get_logger().info(f"{self._localiser.time:.1f} s: {text}")

    def _receive_calibration(self, info):
        self._K = np.reshape(info.k, (3, 3))

    def _receive_odometry(self, odometry):
        if self._step:
            self._starter.cancel()
        pose = odometry.pose.pose
        self._localiser.add_odometry(seconds(odometry), pose.position.x, pose.position.y, yaw(pose.orientation))
        self._tick_if_due()

    def _receive(self, topic, message):
        period = self._sensors[topic][1]
        self._inbox[topic] = message
        # A lidar's stamp is that of its first ray, up to a period before the sweep ends.
        self._due[topic] = period * (math.ceil(seconds(message) / period - 1e-3) + 1)
        self._tick_if_due()

    def _tick_if_due(self):
        """In lock-step it waits for every sensor, so that a busy machine changes nothing but the wall time."""
        now = self._localiser.time + 1e-6
        if now < max(self._next_tick, 0.01) or (self._step and min(self._due.values(), default=math.inf) < now):
            return
        self._next_tick = PERIOD * (math.floor(now / PERIOD) + 1)
        for topic, (_, _, use) in self._sensors.items():
            if topic in self._inbox:
                use(self._inbox.pop(topic))
        is_ready = self._localiser.is_ready and len(self._due) == len(self._sensors) and self._K is not None
        command = next(self._commands, None) if is_ready else (0.0, 0.0)
        self.is_done = command is None
        twist = Twist()
        twist.linear.x, twist.angular.z = map(float, command or (0, 0))
        self._cmd_vel.publish(twist)
        if self._step:
            self._step.publish(Float64(data=self._next_tick - self._localiser.time))

    def _use_heading(self, imu):
        self._localiser.add_heading(seconds(imu), yaw(imu.orientation))

    def _use_fix(self, fix):
        self._localiser.add_fix(seconds(fix), fix.latitude, fix.longitude)

    def _use_cloud(self, cloud):
        offsets = {field.name: field.offset for field in cloud.fields}
        x, y, z, delay = (
            np.ndarray(cloud.width, "<f4", cloud.data, offsets[name], cloud.point_step).astype(float)
            for name in ("x", "y", "z", "time")
        )
        x += LIDAR_AHEAD
        near = (np.hypot(x, y) > OWN_RADIUS) & (np.hypot(x, y) < REACH)
        rocks = np.flatnonzero(near)[above_the_ground(np.column_stack([x, y, z])[near])]
        position, heading = self._localiser.pose(seconds(cloud) + delay[rocks])
        self._planner.add_rocks(position + heading * (x + 1j * y)[rocks])

    def _use_picture(self, image):
        if self._mission.wanted != NO_POST and self._K is not None:
            picture = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width)
            if face := self._finder.find(picture, self._K).get(self._mission.wanted):
                position, heading = self._localiser.pose(seconds(image))
                self._mission.post = position + heading * (CAMERA_AHEAD + face * (1 + POST_RADIUS / abs(face)))


if __name__ == "__main__":
    rclpy.init()
    node, executor = RoverNode(), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        while not node.is_done:
            executor.spin_once()
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    node.destroy_node()
    rclpy.try_shutdown()
