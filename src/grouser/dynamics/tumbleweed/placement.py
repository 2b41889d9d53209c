"""How a Tumbleweed starts: settled on its legs, or held above the ground."""

import math
from collections.abc import Callable

import numpy as np

from grouser.dynamics.tumbleweed.model import Parts
from grouser.rovers.solids import rotation_from_rpy
from grouser.rovers.tumbleweed.settings import Launch
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import obstacle_points

_MOST_ROUNDS = 1500
_SETTLED = 1e-6  # of the radius, a second


def hover(parts: Parts, ground: Ground, place: tuple[float, float], heading: float, start: Launch | None) -> None:
    """Pose it just clear of the ground: square to the slope if it is to rest, and else as `start` says."""
    body, radius = parts.body[0], float(parts.figures[0]["radius"])
    if start:
        R_WB = rotation_from_rpy(math.radians(start.roll_deg), math.radians(start.pitch_deg), heading)
    else:
        around = np.add(place, 0.4 * radius * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]))
        east, west, north, south = ground.undisturbed_height(*around.T)
        up = np.array([west - east, south - north, 0.8 * radius])
        forward = np.cross((-math.sin(heading), math.cos(heading), 0.0), up)
        R_WB = np.column_stack([axis / np.linalg.norm(axis) for axis in (forward, np.cross(up, forward), up)])
    levers = radius * parts.legs["direction"] @ R_WB.T
    points = np.vstack([levers, [0, 0, -parts.figures[0]["core_radius"]]]) + np.array([*place, 0.0])
    lift = (_heights(ground, points) - points[:, 2]).max() + (start.height if start else 0.0)
    body["position"] = (*place, lift)
    mujoco.mju_mat2Quat(body["attitude"], R_WB.ravel())
    parts.legs["tip"] = body["position"] + levers


def _heights(ground: Ground, points: Floats) -> Floats:
    """The height under each point, of the soil or of the box round any obstacle."""
    heights = ground.undisturbed_height(points[:, 0], points[:, 1])
    area = (*points[:, :2].min(axis=0), *points[:, :2].max(axis=0))
    for corners in obstacle_points(ground.obstacles, ground.obstacles_in(area)):
        low, high = corners.min(axis=0), corners.max(axis=0)
        over = ((low[:2] <= points[:, :2]) & (points[:, :2] <= high[:2])).all(axis=1)
        heights[over] = np.maximum(heights[over], high[2])
    return heights


def launch(parts: Parts, start: Launch) -> None:
    body, legs = parts.body[0], parts.legs
    body["velocity"], body["spin"] = start.velocity, start.angular_velocity
    legs["tip_velocity"] = body["velocity"] + np.cross(body["spin"], legs["tip"] - body["position"])


def settle(parts: Parts, take: Callable[[int], None]) -> None:
    """Let it down without friction, with its hub held on one vertical. Then let friction take over the hold.

    Where it cannot stand, it is left as it was when the hold let go.
    """
    body = parts.body[0]
    body["settling"] = True
    _relax(parts, take)
    body["settling"] = False
    held = [array.copy() for array in parts]
    if not _relax(parts, take):
        for array, saved in zip(parts, held, strict=True):
            array[...] = saved


def _relax(parts: Parts, take: Callable[[int], None]) -> bool:
    """Step, and stop it whenever it begins to slow. Returns whether it came to rest near where it was."""
    figures, body = parts.figures[0], parts.body[0]
    steps = math.ceil(0.3 * math.sqrt(figures["mass"] / figures["stiffness"]) / figures["step"])
    start, before, calm = body["position"][:2].tolist(), 0.0, 0
    reach = 0.01 * figures["radius"] + 2 * figures["mass"] * figures["gravity"] / figures["stiffness"]
    for _ in range(_MOST_ROUNDS):
        take(steps)
        speed = math.hypot(*body["velocity"], *(math.sqrt(figures["inertia"] / figures["mass"]) * body["spin"]))
        calm = calm + 1 if speed < _SETTLED * figures["radius"] else 0
        if math.dist(body["position"][:2], start) > reach:
            return False
        if calm == 3:
            break
        if speed < before:
            body["velocity"] = body["spin"] = parts.legs["tip_velocity"] = speed = 0.0
        before = speed
    body["velocity"] = body["spin"] = parts.legs["tip_velocity"] = parts.legs["compression_rate"] = 0.0
    return True
