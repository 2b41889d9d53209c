"""The pose from which a rover is let down onto the ground."""

import math
from collections.abc import Sequence

import numpy as np

from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import obstacle_points


def hover(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    rover: RoverDescription,
    ground: Ground,
    position: tuple[float, float],
    heading: float,
) -> None:
    """Pose the rover parallel to the ground under its wheels, just clear of it and of any obstacle there."""
    for name, joint in rover.joints.items():
        data.qpos[model.joint(name).qposadr[0]] = joint.start
    for coupling in rover.couplings:
        leader = data.qpos[model.joint(coupling.leader).qposadr[0]]
        data.qpos[model.joint(coupling.follower).qposadr[0]] = coupling.ratio * leader + coupling.offset
    geoms = [model.geom(f"wheel:{wheel.name}").id for wheel in rover.wheels]
    radii = np.array([wheel.radius for wheel in rover.wheels])

    normal = np.array([0.0, 0.0, 1.0])
    for _ in range(3):
        data.qpos[:7] = (*position, 0.0, *attitude(normal, heading))
        mujoco.mj_kinematics(model, data)
        bottoms = data.geom_xpos[geoms] - np.outer(radii, normal)
        offsets = np.column_stack([bottoms[:, :2] - position, np.ones(len(bottoms))])
        heights = ground.undisturbed_height(bottoms[:, 0], bottoms[:, 1])
        east, north, _ = np.linalg.lstsq(offsets, heights - heights.mean())[0]
        normal = np.array([-east, -north, 1.0]) / math.hypot(east, north, 1.0)
    tops = [_obstacle_top(ground, bottom, radius) for bottom, radius in zip(bottoms, radii, strict=True)]
    data.qpos[2] = (np.maximum(heights, tops) - bottoms[:, 2]).max()


def attitude(normal: Floats, heading: float) -> Floats:
    """The quaternion that puts z along `normal`, with x on that heading as seen from above."""
    forward = _cross((-math.sin(heading), math.cos(heading), 0.0), normal)
    forward /= np.linalg.norm(forward)
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, np.column_stack([forward, _cross(normal, forward), normal]).ravel())
    return quaternion


def _cross(a: Floats | Sequence[float], b: Floats) -> Floats:
    """`np.cross` takes twenty times as long for one pair of vectors."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _obstacle_top(ground: Ground, bottom: Floats, radius: float) -> float:
    """The top of whatever a wheel would be let down onto."""
    x, y = bottom[:2]
    top = -math.inf
    for points in obstacle_points(
        ground.obstacles, ground.obstacles_in((x - radius, y - radius, x + radius, y + radius))
    ):
        bearings = np.linspace(0, 2 * math.pi, 32, endpoint=False)
        beyond = -((points[:, :2] - (x, y)) @ [np.cos(bearings), np.sin(bearings)]).max(axis=0)
        if beyond.max() < radius:  # no direction separates it from the wheel
            top = max(top, points[:, 2].max())
    return top
