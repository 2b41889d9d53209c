"""Run by test_bridge.py in a network namespace: serves a rover in lock-step, is its node, and prints what it saw.

The first argument names the function to run, and the others are flags of `grouser serve`.
"""

import contextlib
import json
import math
import os
import socket
import subprocess
import sys
import time
from collections import defaultdict

import numpy as np

import grouser
from grouser.links.ros.dds import Participant
from grouser.links.ros.loopback import open_sockets
from grouser.links.ros.types import header, message, vector

CLOCK, TRANSFORMS = "rosgraph_msgs/msg/Clock", "tf2_msgs/msg/TFMessage"
TOPICS = {
    "/clock": CLOCK,
    "/ground_truth": "nav_msgs/msg/Odometry",
    "/joint_states": "sensor_msgs/msg/JointState",
    "/imu": "sensor_msgs/msg/Imu",
    "/camera/left/image_raw": "sensor_msgs/msg/Image",
    "/camera/right/image_raw": "sensor_msgs/msg/Image",
    "/camera/color/camera_info": "sensor_msgs/msg/CameraInfo",
}


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


class Node:
    def __init__(self):
        self.participant = Participant()
        self.readers = {
            topic: self.participant.reader(f"/rover1{topic}", kind, reliable=True) for topic, kind in TOPICS.items()
        }
        self.heard, self.time = defaultdict(list), 0.0
        self.steps = self.writer("/step", "std_msgs/msg/Float64")
        self.wait(lambda: self.heard["/clock"] and self.heard["/camera/right/image_raw"])

    def writer(self, topic, kind):
        writer = self.participant.writer(f"/rover1{topic}", kind)
        self.wait(lambda: writer.subscribed)
        time.sleep(0.3)  # until the server knows the writer too
        return writer

    def wait(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never came about"
            time.sleep(0.01)
            for topic, reader in self.readers.items():
                self.heard[topic] += reader.take()

    def step(self, duration):
        self.time += duration
        self.steps.write(message("std_msgs/Float64", duration))
        for heard in (self.heard["/ground_truth"], self.heard["/joint_states"]):
            self.wait(lambda heard=heard: heard and seconds(heard[-1].header.stamp) > self.time - 1e-6)

    def speed(self):
        return self.heard["/ground_truth"][-1].twist.twist.linear.x

    def joint(self, name, column):
        states = self.heard["/joint_states"][-1]
        return getattr(states, column)[states.name.index(name)]


def twist(speed):
    return message("geometry_msgs/Twist", vector([speed, 0, 0]), vector([0, 0, 0]))


def joint_command(name, speed):
    return message("sensor_msgs/JointState", header(0), [name], np.zeros(0), np.array([speed]), np.zeros(0))


def devices():
    for descriptor in open_sockets():
        with socket.socket(fileno=os.dup(descriptor)) as one:
            if one.family == socket.AF_INET:
                yield one.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\0").decode()


def drive():
    watcher, node, seen = grouser.watch("rover1", timeout=60), Node(), {}
    cmd_vel = node.writer("/cmd_vel", "geometry_msgs/msg/Twist")
    cmd_vel.write(twist(0.3))
    cmd_vel.write(twist(math.nan))
    node.step(0.48)
    seen["speed before the timeout"] = node.speed()
    node.step(1.0)
    seen["speed after it"] = node.speed()

    joints = node.writer("/joint_commands", "sensor_msgs/msg/JointState")
    joints.write(joint_command("pann", 0.2))
    joints.write(joint_command("pan", 0.2))
    node.step(1.0)
    seen["pan speed"] = node.joint("pan", "velocity")
    del joints
    time.sleep(0.5)
    node.step(0.5)
    seen["pan speed without a publisher"] = node.joint("pan", "velocity")

    node.wait(lambda: seconds(node.heard["/camera/right/image_raw"][-1].header.stamp) > 2.9)
    for topic in ("/imu", "/camera/left/image_raw", "/camera/right/image_raw", "/camera/color/camera_info"):
        seen[topic] = [seconds(one.header.stamp) for one in node.heard[topic]]
    latched = node.participant.reader("/rover1/tf_static", TRANSFORMS, reliable=True, latched=True)
    node.readers["/tf_static"] = latched
    node.wait(lambda: node.heard["/tf_static"])
    seen["static frames"] = [one.child_frame_id for one in node.heard["/tf_static"][0].transforms]
    seen["clock"], seen["devices"] = seconds(node.heard["/clock"][-1].clock), list(devices())
    seen["color frames"] = watcher.status().streams["camera/color"].delivered
    return seen


def change_types():
    node, seen = Node(), {}
    unheard = node.participant.writer("/rover1/joint_commands", "std_msgs/msg/Float64")
    stamped = node.writer("/cmd_vel", "geometry_msgs/msg/TwistStamped")
    stamped.write(message("geometry_msgs/TwistStamped", header(0), twist(0.3)))
    node.step(0.48)
    seen["stamped speed"] = node.speed()
    node.step(1.0)
    plain = node.writer("/cmd_vel", "geometry_msgs/msg/Twist")
    plain.write(twist(-0.3))
    node.step(0.48)
    seen["plain speed"], seen["wrong type is subscribed"] = node.speed(), unheard.subscribed
    return seen


def share_the_clock():
    node, seen = Node(), {}
    clock = node.readers["clock"] = node.participant.reader("/clock", CLOCK, reliable=True)
    tf = node.readers["tf"] = node.participant.reader("/tf", TRANSFORMS, reliable=True)
    node.readers["tf_static"] = node.participant.reader("/tf_static", TRANSFORMS, reliable=True, latched=True)
    node.wait(lambda: node.heard["tf_static"] and node.heard["clock"] and tf.publishers)
    time.sleep(0.3)  # until the server knows the readers too
    node.step(1.0)
    node.wait(lambda: node.heard["tf"] and seconds(node.heard["clock"][-1].clock) == 1)
    seen["frames"] = [one.child_frame_id for topic in ("tf", "tf_static") for one in node.heard[topic][-1].transforms]

    with served("rover2"):
        node.readers["second"] = node.participant.reader("/rover2/clock", CLOCK)
        node.heard["clock"].clear()
        node.wait(lambda: len(node.heard["second"]) > 20)
        seen["times beside a second simulator"] = list({seconds(one.clock) for one in node.heard["clock"]})

        other = node.participant.writer("/clock", CLOCK)
        node.wait(lambda: clock.publishers == 1 and not tf.publishers)
        del other
        node.heard["tf_static"].clear()
        node.wait(lambda: node.heard["tf_static"])
        time.sleep(1)  # both simulators may take the topics up, until the younger sees the older
        node.wait(lambda: clock.publishers == 1)
        clock.take()
        node.heard["clock"].clear()
        node.wait(lambda: node.heard["clock"])
        seen["time after another clock has left"] = seconds(node.heard["clock"][-1].clock)
    return seen


def fleet():
    """Two rovers, of which the second has the example's range finder."""
    participant = Participant("/rover1")
    kinds = {"/scout/devices/front": "sensor_msgs/msg/Range", "/scout/tf_static": TRANSFORMS}
    kinds |= {f"/{name}/ground_truth": "nav_msgs/msg/Odometry" for name in ("rover", "scout")}
    readers = {topic: participant.reader(topic, kind, True, "static" in topic) for topic, kind in kinds.items()}
    steps = participant.writer("/step", "std_msgs/msg/Float64")
    drive, heard = participant.writer("/scout/cmd_vel", "geometry_msgs/msg/Twist"), defaultdict(list)
    deadline = time.monotonic() + 200
    while not heard["/scout/ground_truth"] or heard["/scout/ground_truth"][-1].pose.pose.position.x < 0.5:
        assert time.monotonic() < deadline, "it never came about"
        if drive.subscribed and steps.subscribed:
            drive.write(message("geometry_msgs/Twist", vector((0.3, 0, 0)), vector((0, 0, 0))))
            steps.write(message("std_msgs/Float64", 0.1))
        time.sleep(0.1)
        for topic, reader in readers.items():
            heard[topic] += reader.take()
    ranges = heard["/scout/devices/front"]
    return {
        "x": {name: heard[f"/{name}/ground_truth"][-1].pose.pose.position.x for name in ("rover", "scout")},
        "range": [ranges[-1].range, ranges[-1].max_range, ranges[-1].header.frame_id],
        "frames": [one.child_frame_id for one in heard["/scout/tf_static"][0].transforms],
    }


@contextlib.contextmanager
def served(namespace):
    flags = ["--lockstep", "--ros2-namespace", f"/{namespace}", "--name", namespace, *sys.argv[2:]]
    with subprocess.Popen([sys.executable, "-m", "grouser", "serve", "lru-yard", *flags]) as server:
        try:
            yield
        finally:
            server.kill()


with served("rover1"):
    print(json.dumps(globals()[sys.argv[1]]()))
