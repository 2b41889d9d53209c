"""What a user's planner, localiser and follower are given. All of it is a copy of something that the pilot knows."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouser.autonomy.perception.stereo import StereoView
from grouser.interface import guidance
from grouser.interface.messages import ImuReading, JointReading, Reading
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats


class PlanarPoint(NamedTuple):
    """A place in the world, in metres."""

    x: float
    y: float


class PlanarPose(NamedTuple):
    """A place in the world, and a heading in radians anticlockwise from x."""

    x: float
    y: float
    heading: float


def planar_pose(X_WB: Floats) -> PlanarPose:
    return PlanarPose(float(X_WB[0, 3]), float(X_WB[1, 3]), math.atan2(X_WB[1, 0], X_WB[0, 0]))


@dataclass(frozen=True, eq=False)
class PlannerMap:
    """The pilot's coarse map, which holds the rover and the goal. Arrays are [row, column], with row 0 in the south."""

    UNKNOWN: ClassVar[int] = guidance.UNKNOWN
    FREE: ClassVar[int] = guidance.FREE
    DOUBTFUL: ClassVar[int] = guidance.DOUBTFUL
    BLOCKED: ClassVar[int] = guidance.BLOCKED

    cell: float  # m along a cell's side
    origin: PlanarPoint  # the south-west corner
    known: Array  # whether the ground has been seen
    heights: Array  # of the ground with its rocks; NaN where it has not been seen
    orbital_heights: Array | None  # from the orbital map, if there is one; NaN beyond it
    slopes: Array  # rad
    hazards: Array  # UNKNOWN, FREE, DOUBTFUL or BLOCKED
    blocked: Array  # where the rover's middle cannot be: the BLOCKED cells, grown by its width
    costs: Array  # the pilot's own, for each metre: 1 on smooth and level ground, and finite everywhere
    rover_radius: float  # that it sweeps in a turn on the spot
    tolerance: float  # how near the goal is near enough

    @property
    def shape(self) -> tuple[int, int]:
        return self.costs.shape[0], self.costs.shape[1]

    def index(self, place: ArrayLike) -> tuple[int, int]:
        """The row and the column of the cell that is nearest to a place or a pose."""
        column, row = np.floor((np.asarray(place, float)[:2] - self.origin) / self.cell)
        return int(min(max(row, 0), self.shape[0] - 1)), int(min(max(column, 0), self.shape[1] - 1))

    def place(self, index: ArrayLike) -> PlanarPoint:
        """The middle of the cell with this row and column."""
        row, column = np.asarray(index, float).tolist()
        return PlanarPoint(self.origin.x + (column + 0.5) * self.cell, self.origin.y + (row + 0.5) * self.cell)


@dataclass(frozen=True, eq=False)
class SensorData:
    """What has come in since a localiser's last call."""

    time: float  # of the newest IMU sample, which is the time of the pose that is wanted
    period: float  # s since the last call's `time`
    X_WB: Floats  # the last pose, as a 4 x 4 matrix
    imu: list[ImuReading]
    joints: JointReading
    travel: float  # m that the rover has gone forward, had no wheel slipped
    views: list[StereoView]  # the pairs that the pilot has matched
    devices: dict[str, Reading]  # the newest reading of each mounted device that has a new one
    rover: RoverDescription
    gravity: float
