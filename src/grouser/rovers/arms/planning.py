"""Plans an arm's moves: to a target or along a line, clear of everything, and within its motors' speeds.

A path is a straight line in joint space if that is clear, and otherwise comes from RRT-Connect with shortcuts. It is
timed for minimum jerk. The random numbers are seeded, so the same request always gives the same move.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from grouser.rovers.arms.chain import ANGLE_TOLERANCE, POSITION_TOLERANCE, Chain, Target
from grouser.rovers.arms.clearance import Clearance
from grouser.rovers.arms.surroundings import Surroundings, Unreachable
from grouser.rovers.description import Arm, RoverDescription
from grouser.support.arrays import Floats

_CHECK_SPACING = 0.02  # m that any part moves, at most, between two checks of a path
_RRT_STEP = 0.25  # RRT-Connect's step, as a share of the arm's reach
_RRT_ITERATIONS = 600  # iterations before the search starts to look for a narrow passage
_RESTARTS = range(_RRT_ITERATIONS, 4 * _RRT_ITERATIONS, 300)  # the iterations at which that search starts afresh
_SHORTCUTS = 40
_SOLUTIONS = 3  # inverse kinematics solutions to compare, unless one is near
_NEAR = 0.6  # a solution is near if the travel to it is under this share of the arm's reach
_LINE_SPACING, _LINE_TURN = 0.02, 0.1  # m and rad between the solutions along a line
_JUMP = 0.5  # rad or m between two of those, beyond which the arm would have to fold another way
_TOP_SHARE = 0.9  # of a motor's top speed, which leaves its driver room to correct
_TOOL_SPEED = 0.4  # arm's reaches a second, at the most, on average
_TOOL_ACCELERATION = 0.5  # arm's reaches a second squared, at the most. More rocks a rover on the Moon.
_LEAST_TIME = 0.3  # s, of each part of a move
_PEAK_SPEED, _PEAK_ACCELERATION = 15 / 8, 10 / math.sqrt(3)  # of a move of least jerk over a unit of length and of time
_KNOTS = 8  # of such a move, beyond one for each position on its path


class Move(NamedTuple):
    """The knots of a trajectory that starts at rest at time 0. Both arrays are [knot, joint]."""

    times: Floats
    positions: Floats
    velocities: Floats


class ArmPlanner:
    """Plans from the rover's present `joints`. `speed` is a share of the usual one, up to 1."""

    def __init__(
        self,
        rover: RoverDescription,
        arm: Arm,
        joints: Mapping[str, float],
        around: Surroundings,
        touching: bool = False,
    ) -> None:
        self.chain, self._reach = Chain(rover, arm, joints), arm.reach
        self._start = np.array([joints[name] for name in arm.joints])
        self._clearance = Clearance(rover, arm, joints, around, touching)
        self._clearance.allow(self._start)
        motors = [rover.joints[name].motor for name in arm.joints]
        self._top_speeds = _TOP_SHARE * np.array([motor.max_speed if motor else math.inf for motor in motors])
        origins = {link.joint.name: link.origin for link in rover.links if link.joint}
        to_tool = np.array([math.dist(origins[name], arm.X_BT[:3, 3]) for name in arm.joints])
        #: Roughly how far each joint's unit moves the hand. Stretched out, the later links are longer than at zero.
        self._levers = np.where(
            self.chain.is_hinge, np.maximum(to_tool, np.linspace(1, 0.25, len(motors)) * arm.reach), 1
        )

    def solve(self, target: Target) -> Floats:
        """The positions nearest to the present ones that put the tool at a target, with nothing in collision."""
        chain, distance = self.chain, math.dist(target.position, self.chain.origin)
        if distance > 1.02 * self._reach:
            raise Unreachable(
                f"it is {distance:.3g} m from the arm's first joint, and the arm reaches {self._reach:.3g} m"
            )
        found, collisions, misses = list[Floats](), [], []
        for positions in chain.attempts(target, self._start):
            if not target.is_met(X_BT := chain.pose(positions)):
                misses.append((*target.misses(X_BT), positions))
            elif collision := self._clearance.collision(positions):
                collisions.append(collision)
            else:
                found.append(positions)
                if len(found) == _SOLUTIONS or self._travel(self._start, positions) < _NEAR * self._reach:
                    break
        if found:
            return min(found, key=lambda positions: self._travel(self._start, positions))
        raise Unreachable(
            collisions[0] if collisions else self._shortfall(*min(misses, key=lambda m: m[0] + 0.2 * m[1]))
        )

    def _shortfall(self, distance: float, angle: float, positions: Floats) -> str:
        stops = itertools.compress(self.chain.joints, np.isclose(positions, self.chain.limits, atol=2e-3).any(axis=0))
        errors = [f"{1e3 * distance:.0f} mm"] * (distance > POSITION_TOLERANCE)
        errors += [f"{math.degrees(angle):.1f}°"] * (angle > ANGLE_TOLERANCE)
        held = f", with {names} at the end of its travel" if (names := " and ".join(stops)) else ""
        return f"the nearest that the tool comes is {' and '.join(errors)} off{held}"

    def _travel(self, start: Floats, end: Floats) -> float:
        return float(abs(end - start) @ self._levers)

    def to_positions(self, goal: Floats, speed: float) -> Move:
        """Straight lines between joint positions, with a stop at each corner."""
        if collision := self._clearance.collision(goal):
            raise Unreachable(collision)
        self._clearance.allow(goal)
        corners = np.array(
            [self._start, goal] if self._is_free(self._start, goal) else self._shortened(self._search(goal))
        )
        parts = [self._timed(np.linspace(*ends, 8), speed) for ends in itertools.pairwise(corners)]
        starts = np.cumsum([0.0, *(part.times[-1] for part in parts[:-1])])
        parts = [part._replace(times=part.times + start) for part, start in zip(parts, starts, strict=True)]
        return Move(*map(np.concatenate, zip(*parts, strict=True)))

    def along_a_line(self, target: Target, speed: float) -> Move:
        """The tool's origin moves straight, and its axes turn steadily."""
        X_BT, path = self.chain.pose(self._start), [self._start]
        distance, angle = target.misses(X_BT)
        if distance > 2 * self._reach:
            self.solve(target)
        count = math.ceil(max(distance / _LINE_SPACING, angle / _LINE_TURN, 2))
        for share in np.linspace(0, 1, count + 1)[1:].tolist():
            step, where = target.share_from(X_BT, share), f"after {share * distance:.2f} m of the straight line"
            path.append(self.chain.solve(step, path[-1]))
            if not step.is_met(reached := self.chain.pose(path[-1])):
                raise Unreachable(f"{where}, {self._shortfall(*step.misses(reached), path[-1])}")
            if abs(path[-1] - path[-2]).max() > _JUMP:
                raise Unreachable(f"{where}, the arm would have to fold another way; move without straight")
            if collision := self._clearance.collision(path[-1]):
                raise Unreachable(f"{where}, {collision}")
        return self._timed(np.array(path), speed / 2)

    def _timed(self, path: Floats, speed: float) -> Move:
        """Through evenly spaced positions with the least jerk, so that it ends without setting the rover rocking.

        The share of the path is s = 10 u³ − 15 u⁴ + 6 u⁵ in the share u of the time.
        """
        from scipy.interpolate import CubicSpline

        joints = _PEAK_SPEED * (len(path) - 1) * float((abs(np.diff(path, axis=0)) / self._top_speeds).max())
        tool = np.linalg.norm(np.diff([self.chain.pose(one)[:3, 3] for one in path], axis=0), axis=1).sum()
        share = min(2 * speed, 1)
        accelerating = math.sqrt(_PEAK_ACCELERATION * tool / (share * _TOOL_ACCELERATION * self._reach))
        duration = max(tool / (_TOOL_SPEED * self._reach) / speed, joints / share, accelerating, _LEAST_TIME)
        spline, u = CubicSpline(np.linspace(0, 1, len(path)), path), np.linspace(0, 1, len(path) + _KNOTS)[1:]
        s, rate = u**3 * (10 - 15 * u + 6 * u**2), 30 * (u * (1 - u)) ** 2 / duration
        return Move(duration * u, spline(s), spline(s, 1) * rate[:, None])

    def _is_free(self, start: Floats, end: Floats) -> bool:
        count = math.ceil(self._travel(start, end) / _CHECK_SPACING) + 1
        between = np.linspace(start, end, count + 1)[1:]
        return all(self._clearance.is_clear(one) for first in (3, 1, 2, 0) for one in between[first::4])

    def _search(self, goal: Floats) -> list[Floats]:
        """RRT-Connect (Kuffner and LaValle 2000). Its random numbers are the same at every call."""
        random, ends = np.random.default_rng(0), np.array([self._start, goal])
        low, high = (
            np.minimum(self.chain.sampled[0], ends.min(axis=0)),
            np.maximum(self.chain.sampled[1], ends.max(axis=0)),
        )
        trees = [[(self._start, -1)], [(goal, -1)]]  # positions, and the index of the node before
        for number in range(_RESTARTS.stop):
            trees = [tree[:1] for tree in trees] if number in _RESTARTS else trees
            grown, other = trees[:: (-1) ** number]
            # Half of the samples are near the direct way, which makes for smaller detours.
            sample = random.uniform(low, high)
            sample = sample if number % 4 > 1 else 0.35 * sample + 0.65 * random.dirichlet((1, 1)) @ ends
            if is_narrow := number >= _RRT_ITERATIONS:
                # A way past a mast may need a joint near its stop, so turn one joint alone, and often all the way.
                alone = np.arange(len(low)) == int(len(low) * random.random() ** 2)
                beyond = random.uniform(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low)
                sample = np.where(alone, beyond, grown[random.integers(len(grown))][0])
            size = len(grown)
            self._grow(grown, self.chain.clipped(np.clip(sample, low, high)), 40 if is_narrow else 2)
            if len(grown) > size and self._grow(other, grown[-1][0], 40):
                return [*_branch(trees[0])[::-1], *_branch(trees[1])[1:]]
        raise Unreachable("no way there has been found that is clear of the rover and the ground")

    def _grow(self, tree: list[tuple[Floats, int]], toward: Floats, steps: int) -> bool:
        """Returns whether the tree's last node is now `toward`."""
        index = int((abs(np.array([node for node, _ in tree]) - toward) @ self._levers).argmin())
        for _ in range(steps):
            here = tree[index][0]
            share = min(_RRT_STEP * self._reach / max(self._travel(here, toward), 1e-9), 1.0)
            if not self._is_free(here, there := here + share * (toward - here)):
                return False
            tree.append((there, index))
            index = len(tree) - 1
            if share == 1:
                return True
        return False

    def _shortened(self, path: list[Floats]) -> list[Floats]:
        """Cut corners, and draw those that remain toward the line between their neighbours."""
        kept, index = [path[0]], 0
        while index < len(path) - 1:
            index = next(
                i for i in range(len(path) - 1, index, -1) if i == index + 1 or self._is_free(kept[-1], path[i])
            )
            kept.append(path[index])
        random = np.random.default_rng(0)
        for _ in range(_SHORTCUTS if len(kept) > 2 else 0):
            index = int(random.integers(1, len(kept) - 1))
            before, corner, after = kept[index - 1 : index + 2]
            drawn = np.where(random.random(len(corner)) < 0.5, corner, (2 * corner + before + after) / 4)
            if self._is_free(before, drawn) and self._is_free(drawn, after):
                kept[index] = drawn
        return kept


def _branch(tree: list[tuple[Floats, int]]) -> list[Floats]:
    """From the last node back to the root."""
    nodes = [tree[-1]]
    while nodes[-1][1] >= 0:
        nodes.append(tree[nodes[-1][1]])
    return [positions for positions, _ in nodes]
