"""Run by test_bridge.py in a network namespace: serves a rover in lock-step, is its node, and prints what it saw."""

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
from grouser.links.ros.dds import Participant, _descriptors
from grouser.links.ros.types import header, message, vector

TOPICS = {
    "/clock": "rosgraph_msgs/msg/Clock",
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
        self.participant = Participant("rover1")
        self.readers = {topic: self.participant.reader(topic, kind, reliable=True) for topic, kind in TOPICS.items()}
        self.heard, self.time = defaultdict(list), 0.0
        self.steps = self.writer("/step", "std_msgs/msg/Float64")
        self.wait(lambda: self.heard["/clock"] and self.heard["/camera/right/image_raw"])

    def writer(self, topic, kind):
        writer = self.participant.writer(topic, kind)
        self.wait(lambda: writer.subscribed)
        time.sleep(0.3)  # until the server knows the writer too
        return writer

    def wait(self, condition):
        while not condition():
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
    for descriptor in _descriptors():
        with socket.socket(fileno=os.dup(descriptor)) as one:
            if one.family == socket.AF_INET:
                yield one.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\0").decode()


def observe():
    watcher, node, seen = grouser.watch(timeout=60), Node(), {}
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
    latched = node.participant.reader("/tf_static", "tf2_msgs/msg/TFMessage", reliable=True, latched=True)
    node.readers["/tf_static"] = latched
    node.wait(lambda: node.heard["/tf_static"])
    seen["static frames"] = [one.child_frame_id for one in node.heard["/tf_static"][0].transforms]
    seen["clock"], seen["devices"] = seconds(node.heard["/clock"][-1].clock), list(devices())
    seen["color frames"] = watcher.status().streams["camera/color"].delivered
    return seen


flags = ["--lockstep", "--ros2", "--ros2-namespace", "/rover1", *sys.argv[1:]]
with subprocess.Popen([sys.executable, "-m", "grouser", "serve", "lru-yard", *flags]) as server:
    try:
        print(json.dumps(observe()))
    finally:
        server.kill()
