"""The pose graph: places joined by odometry and by loops, and solved with GTSAM."""

import importlib.util
import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from grouser.rovers.kinematics import skew
from grouser.support.arrays import Floats

_LOOP_OUTLIER = 4.0  # standard deviations, beyond which a loop's pull fades
_TILT_ERROR = 1e-3  # rad, of the odometry's roll and pitch, which gravity keeps from drifting; assumed
_FIXED = 1e-6
#: GTSAM has no wheels for Windows.
CAN_CLOSE_LOOPS = importlib.util.find_spec("gtsam") is not None


class Edge(NamedTuple):
    earlier: int
    later: int
    X_AB: Floats  # the later pose in the earlier one's frame
    covariance: Floats  # of a shift and then a turn about B's origin, along A's axes


@dataclass
class PoseGraph:
    """A node for each place. The first is the start, whose pose is known."""

    times: list[float]
    odometry: Floats  # [node, 4, 4]: X_OB
    poses: Floats  # X_WB
    first_poses: Floats  # as they were while each was the newest
    strides: Floats  # [node, 6, 6]: the covariance of the odometry from the node before
    loops: list[Edge] = field(default_factory=list)

    @property
    def X_WO(self) -> Floats:
        """Where the odometry's frame lies, as seen from the newest node."""
        return self.poses[-1] @ np.linalg.inv(self.odometry[-1]) if self.loops else np.eye(4)

    def add(self, time: float, X_OB: Floats, covariance: Floats) -> int:
        self.poses = np.concatenate([self.poses, [self.X_WO @ X_OB]])
        self.first_poses = np.concatenate([self.first_poses, self.poses[-1:]])
        self.odometry = np.concatenate([self.odometry, [X_OB]])
        self.times, self.strides = [*self.times, time], np.concatenate([self.strides, [covariance]])
        return len(self.times) - 1

    def keep(self, nodes: Collection[int]) -> list[int]:
        """Drop all nodes but these, the two ends and those of loops. Returns the former numbers of those that stay."""
        ends = (node for loop in self.loops for node in (loop.earlier, loop.later))
        kept = sorted({0, len(self.times) - 1, *nodes, *ends})
        for before, after in itertools.pairwise(kept):
            for node in range(before + 1, after):
                self.strides[node + 1] = self._joined_stride(before, node)
        self.times, numbers = [self.times[node] for node in kept], {node: new for new, node in enumerate(kept)}
        self.odometry, self.poses, self.first_poses = self.odometry[kept], self.poses[kept], self.first_poses[kept]
        self.strides = self.strides[kept]
        self.loops = [one._replace(earlier=numbers[one.earlier], later=numbers[one.later]) for one in self.loops]
        return kept

    def _joined_stride(self, first: int, node: int) -> Floats:
        """The covariance from `first` to the node after `node`, whose own stride begins at `first`."""
        X_AB, X_AC = np.linalg.inv(self.odometry[first]) @ self.odometry[node : node + 2]
        lever, axes = np.eye(6), np.kron(np.eye(2), X_AB[:3, :3])
        lever[:3, 3:] = -skew((X_AC - X_AB)[:3, 3])
        return lever @ self.strides[node] @ lever.T + axes @ self.strides[node + 1] @ axes.T

    def close(self, loop: Edge) -> None:
        """Add a loop, and move every pose to where it best agrees with all the edges."""
        import gtsam

        self.loops = [*self.loops, loop]
        models, factors, values = gtsam.noiseModel, gtsam.NonlinearFactorGraph(), gtsam.Values()
        steps = np.linalg.inv(self.odometry[:-1]) @ self.odometry[1:]
        edges = [Edge(node, node + 1, X_AB, self.strides[node + 1]) for node, X_AB in enumerate(steps)]
        for index, edge in enumerate(edges + self.loops):
            noise: gtsam.noiseModel.Base = models.Gaussian.Covariance(_in_gtsam_order(edge))
            if index >= len(edges):
                noise = models.Robust.Create(models.mEstimator.Cauchy.Create(_LOOP_OUTLIER), noise)
            factors.add(gtsam.BetweenFactorPose3(edge.earlier, edge.later, gtsam.Pose3(edge.X_AB), noise))
        level, up = models.Isotropic.Sigma(2, _TILT_ERROR), gtsam.Unit3(np.array([0.0, 0.0, 1.0]))
        for node, (X_WB, X_OB) in enumerate(zip(self.poses, self.odometry, strict=True)):
            values.insert(node, gtsam.Pose3(X_WB))
            factors.add(gtsam.AttitudeFactorPose3(node, up, level, gtsam.Unit3(X_OB[2, :3].copy())))
        factors.add(gtsam.PriorFactorPose3(0, gtsam.Pose3(self.odometry[0]), models.Isotropic.Sigma(6, _FIXED)))
        best = gtsam.LevenbergMarquardtOptimizer(factors, values).optimize()
        self.poses = np.array([best.atPose3(node).matrix() for node in range(len(self.times))])
        self.first_poses[-1] = self.poses[-1]


def _in_gtsam_order(edge: Edge) -> Floats:
    """GTSAM puts the turn first, and takes both along B's axes."""
    change = np.kron([[0, 1], [1, 0]], edge.X_AB[:3, :3].T)
    return change @ edge.covariance @ change.T + _FIXED**2 * np.eye(6)
