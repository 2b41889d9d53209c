"""Parks the rover so that a place lies where its arm works best: a turn on the spot, and a short straight move."""

import functools
import itertools
import math

import numpy as np

from grouser.autonomy.follower import Tracking
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.costs import footprint_costs
from grouser.autonomy.planning.lattice import FORBIDDEN, pose_cost
from grouser.autonomy.planning.planner import transformed
from grouser.autonomy.world_model import WorldModel
from grouser.interface.arm import Arm
from grouser.rovers.arms.chain import Chain, Target
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_BEARINGS = np.radians([0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180])  # from the way that the arm faces
_RADII = (0.53, 0.65, 0.42, 0.78)  # arm's reaches, in the order in which they are tried
_HEIGHTS = (0.06, 0.3)  # arm's reaches above the ground, at which the tool has to be able to point down
_ROOM = 0.17  # arm's reaches between a work spot and the rover's outline
_LATITUDE = 0.4  # arm's reaches from a work spot, within which the rover need not move
_PASSING = 0.08  # m between the wheels and the item, while it parks
_TURN_STEP, _LINE_STEP = math.radians(15), 0.15
_DETOURS = (0.0, -0.6, 0.6)  # rover's reaches that it may drive straight before it turns


class Parking:
    def __init__(self, rover: RoverDescription, arm: Arm, limits: Limits) -> None:
        self._rover, self._arm, self._limits = rover, arm, limits
        self._chain = Chain(rover, arm.description, rover.starts)
        #: Where the arm's first joint is, in the chassis frame.
        self.base = self._chain.origin

    @functools.cached_property
    def spots(self) -> Floats:
        """Places on the ground, from the turning point, at which the arm can grasp from above; the best first."""
        limits, reach, base = self._limits, self._arm.reach, self.base[:2] - self._limits.turning_point
        corners = [np.add(limits.wheels, (sign * limits.wheel_radius, 0)) for sign in (1, -1)]
        outline = np.vstack([*corners, limits.body[limits.body[:, 2] < 1.5 * limits.height, :2]])
        facing = math.atan2(base[1], base[0]) if np.hypot(*base) > 0.2 * limits.reach else 0.0
        spots: list[Floats] = []
        for bearing in facing + _BEARINGS:
            places = (base + radius * reach * np.array([math.cos(bearing), math.sin(bearing)]) for radius in _RADII)
            clear = (place for place in places if np.hypot(*(outline - place).T).min() > _ROOM * reach)
            outside = (place for place in clear if np.any(abs(place) > abs(limits.wheels).max(axis=0)))
            spots += itertools.islice(filter(self._can_grasp, outside), 1)
        if not spots:
            name, gripper = self._arm.name, self._arm.description.gripper
            raise InputError(
                f"rover {self._rover.name}: its arm {name!r} cannot point its gripper down at the ground beside the "
                f"rover, so the pilot cannot pick things up; mount it lower, or set devices.{gripper}.enabled = false"
            )
        return np.array(spots)

    def _can_grasp(self, spot: Floats) -> bool:
        start = np.array([self._rover.starts[joint] for joint in self._arm.joints])
        for height in _HEIGHTS:
            place = np.array([*spot + self._limits.turning_point, height * self._arm.reach - self._limits.height])
            target = Target(place, np.array([[0.0, 0.0, -1.0]]))
            attempts = itertools.islice(self._chain.attempts(target, start), 5)
            if not any(target.is_met(self._chain.pose(positions)) for positions in attempts):
                return False
        return True

    @property
    def span(self) -> float:
        """The distance from a place at which parking can begin."""
        return max(float(np.hypot(*self.spots[0])), self._limits.reach) + 0.5 * self._limits.reach

    def is_within_reach(self, pose: Floats, place: Floats) -> bool:
        """`pose` is the turning point's x, y and heading."""
        base, spots = self.base[:2] - self._limits.turning_point, transformed(pose[None], self.spots)[0]
        radius = math.dist(transformed(pose[None], base[None])[0, 0], place[:2])
        usual = np.hypot(*(self.spots - base).T)
        nearest = int(np.hypot(*(spots - place[:2]).T).argmin())
        is_near = math.dist(spots[nearest], place[:2]) < _LATITUDE * self._arm.reach
        return is_near and -0.12 < (radius - usual[nearest]) / self._arm.reach < 0.14

    def plan(
        self, pose: Floats, place: Floats, radius: float, world: WorldModel, choice: int, head_on: bool
    ) -> Tracking | None:
        """A safe manoeuvre past an item of that radius: the quickest, or for `choice` 1 that to the next best spot.

        With `head_on` only the first spot will do. None if every one is blocked.
        """
        limits = self._limits
        terrain = world.local.terrain(pose, 2 * self.span + limits.reach, limits)
        costs = footprint_costs(terrain, world, limits, bold=False)
        present, best = pose_cost(costs, *pose.tolist()) // FORBIDDEN, list[tuple[float, Floats]]()
        for spot in self.spots[: 1 if head_on else None]:
            options = []
            for detour, long_way in itertools.product(_DETOURS, (0, 1)):
                if not len(poses := self._poses(pose, place, spot, detour, long_way)):
                    continue
                each = np.array([pose_cost(costs, *one) for one in poses.tolist()])
                gaps = np.linalg.norm(transformed(poses, limits.wheels) - place[:2], axis=2)
                room = min(limits.wheel_radius + radius + _PASSING, gaps[0].min() - 0.01)
                if each.max() // FORBIDDEN <= present and gaps.min() > room:
                    steps = abs(np.diff(poses, axis=0)) @ (1, 1, limits.reach)
                    options.append((float(steps @ np.minimum(each[1:], 50.0)), poses))
            best += [min(options, key=lambda option: option[0])] if options else []
        if not best:
            return None
        poses = sorted(best, key=lambda option: option[0])[choice % len(best)][1]
        return Tracking(poses, np.zeros(len(poses)))

    def _poses(self, pose: Floats, place: Floats, spot: Floats, detour: float, long_way: int) -> Floats:
        poses = _line(pose, detour * self._limits.reach)
        x, y, heading = poses[-1]
        if (gap := math.dist((x, y), place[:2])) < abs(spot[1]) + 0.05:
            return np.zeros((0, 3))
        ahead = math.copysign(math.sqrt(gap**2 - spot[1] ** 2), spot[0])
        turn = math.remainder(math.atan2(place[1] - y, place[0] - x) - math.atan2(spot[1], ahead) - heading, math.tau)
        turn -= long_way * math.copysign(math.tau, turn)
        shares = np.linspace(0, 1, math.ceil(abs(turn) / _TURN_STEP - 0.2) + 1)[1:]
        poses = np.vstack([poses, poses[-1] + np.outer(shares, (0, 0, turn))])
        return np.vstack([poses, _line(poses[-1], ahead - spot[0])[1:]])


def _line(pose: Floats, length: float) -> Floats:
    shares = np.linspace(0, 1, math.ceil(abs(length) / _LINE_STEP - 0.1) + 1)
    return pose + np.outer(shares * length, (math.cos(pose[2]), math.sin(pose[2]), 0))
