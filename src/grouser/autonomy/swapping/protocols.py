"""What a user's planner, localiser and follower are given. All of it is a copy of something that the pilot knows."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouser.autonomy.localisation.poses import heading_of
from grouser.autonomy.perception.stereo import StereoView
from grouser.interface import guidance
from grouser.interface.messages import ImuReading, JointReading, Reading
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats


class PlanarPoint(NamedTuple):
    """A named tuple `(x, y)` in the world."""

    x: float
    y: float


class PlanarPose(NamedTuple):
    """A named tuple `(x, y, heading)` in the world."""

    x: float
    y: float
    heading: float


def planar_pose(X_WB: Floats) -> PlanarPose:
    return PlanarPose(float(X_WB[0, 3]), float(X_WB[1, 3]), heading_of(X_WB))


@dataclass(frozen=True, eq=False)
class PlannerMap:
    """The map that a `drive.planner` is given.

    It covers the rover and the goal. Arrays are [row, column], with row 0 in the south.
    """

    UNKNOWN: ClassVar[int] = guidance.UNKNOWN
    FREE: ClassVar[int] = guidance.FREE
    DOUBTFUL: ClassVar[int] = guidance.DOUBTFUL
    BLOCKED: ClassVar[int] = guidance.BLOCKED

    cell: float
    """The side of a cell: 0.12 to 0.4 m, depending on the wheels' size."""
    origin: PlanarPoint
    """The south-west corner."""
    known: Array
    """Whether the ground has been seen."""
    heights: Array
    """The heights, with rocks; NaN where unseen."""
    orbital_heights: Array | None
    """The heights of `drive.orbital_map` on this grid, or `None`."""
    slopes: Array
    """The slope angles."""
    hazards: Array
    """One of the map's constants `UNKNOWN`, `FREE`, `DOUBTFUL` and `BLOCKED` for each cell."""
    blocked: Array
    """Where the rover's centre cannot be. It may include the rover's own cell."""
    costs: Array
    """The pilot's cost per metre: 1 on smooth, level ground, and high but finite where `blocked`."""
    rover_radius: float
    """The radius that a turn on the spot sweeps."""
    tolerance: float
    """The distance within which the goal is reached."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.costs.shape[0], self.costs.shape[1]

    def index(self, place: ArrayLike) -> tuple[int, int]:
        """Return the (row, column) of the cell nearest to a point or a pose."""
        column, row = np.floor((np.asarray(place, float)[:2] - self.origin) / self.cell)
        return int(min(max(row, 0), self.shape[0] - 1)), int(min(max(column, 0), self.shape[1] - 1))

    def place(self, index: ArrayLike) -> PlanarPoint:
        """Return the centre of the cell at (row, column)."""
        row, column = np.asarray(index, float).tolist()
        return PlanarPoint(self.origin.x + (column + 0.5) * self.cell, self.origin.y + (row + 0.5) * self.cell)


@dataclass(frozen=True, eq=False)
class SensorData:
    """What a `drive.localiser` is given: the measurements since its last call."""

    time: float
    """The time of the pose to return."""
    period: float
    """The time since the last call."""
    X_WB: Floats
    """The last pose, as a matrix."""
    imu: list[ImuReading]
    """The new IMU samples."""
    joints: JointReading
    """The encoders' reading."""
    travel: float
    """The forward distance by wheel odometry, ignoring slip."""
    views: list[StereoView]
    """The new rectified stereo pairs, each with `time`, `left`, `right`, `disparity`, `K`, `baseline` and `X_BC`."""
    devices: dict[str, Reading]
    """The newest reading of each other device that has a new one, by name."""
    rover: RoverDescription
    """The rover's model."""
    gravity: float
    """The gravitational acceleration."""
