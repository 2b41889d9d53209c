"""The messages of `tf` and `tf_static`, and a rover's motion as that of its base frame."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from grouser.interface.messages import JointReading
from grouser.links.ros.frames import Frames
from grouser.links.ros.odometry import Motion
from grouser.links.ros.types import header, message, quaternion, vector
from grouser.rovers.description import Joint, RoverDescription
from grouser.rovers.kinematics import Kinematics
from grouser.rovers.ros_model import LinkFrame
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco


class JointBetween(NamedTuple):
    """The joint that moves a frame C on its parent P. Its axis, and a point of that, are in P."""

    joint: Joint
    axis: Floats
    point: Floats


def joint_between(rover: RoverDescription, parent: LinkFrame, child: LinkFrame) -> JointBetween | None:
    """A file whose root is not the chassis has some joints the other way round."""
    for link in rover.links:
        if link.joint and {link.name, link.parent} == {parent.link, child.link}:
            R_PB, sign = parent.X_BF[:3, :3].T, 1 if link.name == child.link else -1
            return JointBetween(link.joint, sign * R_PB @ link.joint.axis, R_PB @ (link.origin - parent.X_BF[:3, 3]))
    return None


class Transforms:
    """`parts` are those of `RosSettings.tf`. `start` is the chassis's first orientation in the odometry's frame."""

    def __init__(self, rover: RoverDescription, frames: Frames, parts: Collection[str], start: Floats) -> None:
        self._frames, self._has_odom, self._kinematics = frames, "odom" in parts, Kinematics(rover)
        self._root, self._X_BF = frames.links[frames.root], frames.links[frames.base].X_BF
        self._is_root_on_chassis = self._root.link == rover.links[0].name
        self._origin = _turned(start, self._root.X_BF[:3, 3])  # where the root starts is odom's zero
        self._fixed: list[tuple[str, str, Floats]] = []
        self._jointed: list[tuple[str, str, str]] = []
        terms = []
        published = (frames.links if "links" in parts else {}) | (frames.sensors if "sensors" in parts else {})
        for name, frame in published.items():
            if frame.parent is None:
                continue
            X_PC = np.linalg.inv(frames.links[frame.parent].X_BF) @ frame.X_BF
            if between := joint_between(rover, frames.links[frame.parent], frame):
                self._jointed.append((frame.parent, name, between.joint.name))
                terms.append(_terms(X_PC, between))
            else:
                self._fixed.append((frame.parent, name, X_PC))
        self._terms = np.reshape(terms, (len(terms), 6, 7))

    def of_base(self, chassis: Motion, in_odom: bool = False) -> Motion:
        """The motion of the base frame, from that of the chassis."""
        return _carried(chassis, self._X_BF, self._origin if in_odom else np.zeros(3))

    def moving(self, chassis: Motion, joints: JointReading) -> Any:
        time, transforms = joints.time, []
        if self._has_odom:
            X_BF = self._root.X_BF
            if not self._is_root_on_chassis:
                X_BF = self._kinematics.motions(joints.position)[self._root.link] @ X_BF
            root = _carried(chassis, X_BF, self._origin)
            transforms.append(_transform(time, self._frames.odom, self._frames.root, root.position, root.orientation))
        q = np.array([joints.position[joint] for *_, joint in self._jointed])
        factors = np.array([np.ones_like(q), q, np.cos(q), np.sin(q), np.cos(q / 2), np.sin(q / 2)])
        poses = np.einsum("fj,jfp->jp", factors, self._terms).tolist()
        for (parent, child, _), pose in zip(self._jointed, poses, strict=True):
            transforms.append(_transform(time, parent, child, pose[:3], pose[3:]))
        return message("tf2_msgs/TFMessage", transforms)

    def static(self, time: float) -> Any:
        transforms = [_transform(time, parent, child, X[:3, 3], _quaternion(X)) for parent, child, X in self._fixed]
        return message("tf2_msgs/TFMessage", transforms)


def _terms(X_PC: Floats, between: JointBetween) -> Floats:
    """A frame's position and quaternion are these rows times 1, q, cos q, sin q, cos q/2 and sin q/2."""
    terms, (joint, axis, point), turn = np.zeros((6, 7)), between, _quaternion(X_PC)
    if joint.kind == "slide":
        terms[0], terms[1, :3] = (*X_PC[:3, 3], *turn), axis
        return terms
    sideways = np.cross(axis, X_PC[:3, 3] - point)
    outward = np.cross(sideways, axis)
    terms[0, :3], terms[2, :3], terms[3, :3] = X_PC[:3, 3] - outward, outward, sideways
    terms[4, 3:], terms[5, 3:] = turn, _product(np.array([0.0, *axis]), turn)
    return terms


def _carried(chassis: Motion, X_BF: Floats, origin: Floats) -> Motion:
    """The motion of a frame F that is fixed to the chassis, measured from `origin`."""
    R_BF, p_BF, (x, y, z) = X_BF[:3, :3], X_BF[:3, 3], chassis.angular_velocity.tolist()
    velocity = chassis.velocity + np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ p_BF
    position = chassis.position + _turned(chassis.orientation, p_BF) - origin
    orientation = _product(chassis.orientation, _quaternion(X_BF))
    return Motion(chassis.time, position, orientation, velocity @ R_BF, chassis.angular_velocity @ R_BF)


def _quaternion(X: Floats) -> Floats:
    mujoco.mju_mat2Quat(turn := np.zeros(4), X[:3, :3].ravel())
    return turn


def _product(first: Floats, second: Floats) -> Floats:
    mujoco.mju_mulQuat(turn := np.zeros(4), first, second)
    return turn


def _turned(turn: Floats, point: Floats) -> Floats:
    mujoco.mju_rotVecQuat(result := np.zeros(3), np.ascontiguousarray(point), turn)
    return result


def _transform(time: float, parent: str, child: str, shift: Any, turn: Any) -> Any:
    transform = message("geometry_msgs/Transform", vector(shift), quaternion(turn))
    return message("geometry_msgs/TransformStamped", header(time, parent), child, transform)
