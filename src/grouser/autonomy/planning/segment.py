"""Cuts the next segment from a local route: as much of it as is seen, and as the settled rover can stand on.

The planners may route across unseen ground, but the rover does not drive onto it. A segment ends before the first pose
that stands on unseen ground, leans too far or lacks clearance.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.local_map import LocalTerrain
from grouser.autonomy.planning.planner import chassis_line, transformed, turning_pose
from grouser.autonomy.planning.routes import distances
from grouser.rovers.settling import Settled, Settler
from grouser.support.arrays import Array, Floats

SEGMENT = 2.0  # m that are driven on the plan of a stop, as in Bao et al.
ROLLING_SEGMENT = 3.2  # m on a plan that is made on the move
_TILT_ERROR = math.radians(1.5)  # of a pose on the map; assumed
_LEAST_CLEARANCE = 0.1  # of the rover's own
_MOST_SLIDE = 0.3  # the same: more would rule out every pose beside a steep place


@dataclass(frozen=True, eq=False)
class Segment:
    poses: Floats
    slopes: Floats  # the settled rover's tilt at each pose
    cut: Literal["", "unseen", "stalled", "unsafe"]  # why it is shorter than it could be
    place: Floats  # where that is: x and y, and for a pose also the heading
    rest: Settled | None = None  # the solver's result there

    @property
    def worthwhile(self) -> bool:
        """Whether it drives or turns far enough for the rover to see more."""
        turned = abs(self.poses[-1, 2] - self.poses[0, 2]) > math.radians(25)
        return len(self.poses) > 1 and (not self.cut or turned or distances(self.poses)[-1] > SEGMENT / 4)


def cut_segment(
    route: Floats,
    terrain: LocalTerrain,
    drivable: Array,
    limits: Limits,
    settler: Settler,
    iterations: int,
    guess: Mapping[str, float],
    length: float = SEGMENT,
    leaning: float = 0.0,
) -> Segment:
    """Each pose is settled from the one before, and the first from `guess`. `leaning` is the rover's present tilt."""
    poses = route[: np.searchsorted(distances(route), 1.06 * length)]
    middles, slopes = chassis_line(poses, limits), [0.0]
    low = limits.body[limits.body[:, 2] < 1.5 * limits.clearance, :2]
    footprints = transformed(poses, np.vstack([limits.wheels, low]))
    blind = ~drivable[terrain.grid.index(footprints)]
    for index in range(1, len(poses)):
        kept = poses[:index], np.array(slopes)
        if np.any(blind[index] & ~blind[0]):
            return Segment(*kept, "unseen", footprints[index][blind[index] & ~blind[0]][0])
        x, y, heading = place = np.array([*middles[index], poses[index, 2]])
        rest = settler.settle(terrain.heights, (x, y, heading), guess, iterations)
        if not rest.converged:
            return Segment(*kept, "stalled", place, rest)
        if not is_safe(rest, limits, _slide(footprints[index, : len(limits.wheels)], terrain, limits), leaning):
            return Segment(*kept, "unsafe", place, rest)
        guess = rest.guess
        slopes.append(rest.tilt)
    return Segment(poses, np.array(slopes), "", middles[-1])


def is_safe(rest: Settled, limits: Limits, margin: float = 0.0, leaning: float = 0.0) -> bool:
    """A rover that already leans too far may go on leaning as far, to get away."""
    most = min(max(0.85 * limits.tilt, leaning + _TILT_ERROR), 0.97 * limits.tilt)
    return rest.tilt < most and rest.clearance > _LEAST_CLEARANCE * limits.body[0, 2] + margin


def ground_to_ban(chassis: Floats, X_WB: Floats, limits: Limits) -> Floats:
    """A disc that rules out an unsafe pose of the chassis (x, y and heading), but not the present pose X_WB.

    It lies under the wheel that would be farthest from where the wheels are now.
    """
    wheels = transformed(chassis[None], limits.wheels + limits.turning_point)[0]
    present = transformed(turning_pose(X_WB, limits)[None], limits.wheels)[0]
    gaps = np.linalg.norm(wheels[:, None] - present, axis=2).min(axis=1)
    return np.array([*wheels[gaps.argmax()], min(0.7 * gaps.max(), 2 * limits.wheel_radius)])


def _slide(wheels: Floats, terrain: LocalTerrain, limits: Limits) -> float:
    """The clearance that is lost if a wheel slides down a slope of its own, such as the wall of a small crater.

    The wheel is assumed to slide as far as the body is above the ground.
    """
    steps = limits.wheel_radius * np.array([[(1, 0)], [(0, 1)], [(-1, 0)], [(0, -1)]])
    levels = terrain.levels(*np.moveaxis(wheels + steps, -1, 0))
    rises = (levels[:2] - levels[2:]) / (2 * limits.wheel_radius)
    steepest = np.hypot(*(rises - np.median(rises, axis=1, keepdims=True))).max()
    return float(limits.body[0, 2] * min(steepest, _MOST_SLIDE))
