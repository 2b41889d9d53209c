"""The topics and frames of the plug-ins that drive a model and tell its motion. Grouser's own drive answers on them."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np

from grouser.rovers.importing.gazebo.plugins import Plugin, checked_topic
from grouser.rovers.importing.gazebo.tags import TagReader, content
from grouser.rovers.importing.raw_model import ControllerFile, RawModel
from grouser.rovers.importing.values import FALSE, TRUE
from grouser.rovers.ros_model import CommandTopic

_ROS_DRIVES = r"(hector_)?gazebo_ros_(\w*_drive(_multi_wheel)?|planar_move|force_based_move)|diffdrive_plugin_\w+"
_GZ_DRIVES = ("gz_diff_drive", "gz_ackermann_steering", "gz_mecanum_drive", "gz_tracked_vehicle", "gz_velocity_control")
_STEERED_DRIVES = ("gazebo_ros_ackermann_drive", "gazebo_ros_tricycle_drive")
_RADIUS_KEYS = {"wheel_radius": 1.0, "wheel_diameter": 0.5}


def read_drive(reader: TagReader, plugin: Plugin) -> bool:
    """Whether the plug-in is of a kind that is known here."""
    raw, kind = reader.raw, plugin.kind
    for key, share in _RADIUS_KEYS.items():
        raw.stated_radius = raw.stated_radius or share * reader.value(plugin.find(key), 0) or None
    if kind.endswith("ros2_control"):
        files = [content(one) for one in plugin.node.findall("parameters")]
        raw.controller_files.append(ControllerFile(files, plugin.namespace, plugin.topic))
        plugin.node.skip()
        return True
    if re.fullmatch(_ROS_DRIVES, kind):
        raw.add_commands(CommandTopic(plugin.topic(plugin.text("commandTopic") or "cmd_vel"), "twist"))
        odometry = plugin.topic(plugin.text("odometryTopic") or "odom")
        add_odometry(raw, odometry, plugin.frame("odometryFrame"), plugin.frame("robotBaseFrame"))
        if plugin.text("publishOdomTF", "broadcastTF").lower() in FALSE:
            leave_odom_tf(raw, plugin.name)
        if kind in _STEERED_DRIVES:
            reader.note("angular.z is a turn rate, where Gazebo's plug-in takes it as the steering angle")
    elif kind in _GZ_DRIVES and plugin.text("steering_only").lower() not in TRUE:
        raw.add_commands(CommandTopic(_gz_topic(raw, plugin, "cmd_vel"), "twist"))
        if kind != "gz_velocity_control":
            odometry = _gz_topic(raw, plugin, "odometry", "odom_topic")
            add_odometry(raw, odometry, plugin.frame("frame_id"), plugin.frame("child_frame_id"))
    elif kind == "gz_odometry_publisher":
        odometry = _gz_topic(raw, plugin, "odometry", "odom_topic")
        add_odometry(raw, odometry, plugin.frame("odom_frame"), plugin.frame("robot_base_frame"))
    elif kind == "gazebo_ros_p3d" and _is_base(raw, plugin.text("bodyName")):
        raw.add_topics(("ground_truth", plugin.output("odom")))
    elif kind.endswith("joint_state_publisher"):
        raw.add_topics(("joint_states", plugin.topic(plugin.text("topic") or "joint_states")))
    elif not _read_joint_controller(raw, plugin):
        return False
    plugin.leave_out(is_served=True)
    return True


def add_odometry(raw: RawModel, topic: str, frame: str, base_frame: str) -> None:
    raw.add_topics(("odom", topic))
    raw.ros = replace(raw.ros, odom_frame=raw.ros.odom_frame or frame, base_frame=raw.ros.base_frame or base_frame)


def leave_odom_tf(raw: RawModel, owner: str) -> None:
    raw.ros = replace(raw.ros, has_odom_tf=False)
    raw.notes.add(
        "With the model's frames, odom's transform is left to your own node (key: ros.tf), as is asked by", owner
    )


def _gz_topic(raw: RawModel, plugin: Plugin, default: str, key: str = "topic") -> str:
    """gz-sim's default is under the name of the model."""
    return checked_topic(plugin.text(key) or f"/model/{raw.name}/{plugin.text('sub_topic') or default}", raw.notes)


def _is_base(raw: RawModel, link: str) -> bool:
    """Whether a link is the root, or is fixed straight above it as base_link is on base_footprint."""
    body, root = raw.bodies.get(link), raw.root
    if body is None or body is root:
        return body is root
    return body.parent == root.name and body.joint.kind == "fixed" and np.allclose(body.origin[:2], root.origin[:2])


def _read_joint_controller(raw: RawModel, plugin: Plugin) -> bool:
    joints = tuple(content(one) for one in plugin.node.findall("joint_name"))
    if plugin.kind == "gz_joint_trajectory_controller":
        raw.add_commands(CommandTopic(_gz_topic(raw, plugin, "joint_trajectory"), "trajectory", joints))
        return True
    modes: dict[str, tuple[Literal["torque", "speed", "position"], str]] = {
        "gz_joint_controller": ("speed", "cmd_vel"),
        "gz_joint_position_controller": ("position", "0/cmd_pos"),
        "gz_apply_joint_force": ("torque", "cmd_force"),
    }
    if plugin.kind not in modes or not joints or plugin.text("use_actuator_msg").lower() in TRUE:
        return False
    mode, end = modes[plugin.kind]
    raw.add_commands(CommandTopic(_gz_topic(raw, plugin, f"joint/{joints[0]}/{end}"), "number", joints, mode))
    return True
