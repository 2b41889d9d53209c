"""What the pilot needs of whatever keeps its pose."""

from collections.abc import Sequence
from typing import Any, Protocol

from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import ImuReading, JointReading
from grouser.support.arrays import Floats


class Localiser(Protocol):
    #: All that changes: a dataclass that `support.serialization` can encode. Assigning to it restores a saved state.
    state: Any

    def advance(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        """Take in one cycle's IMU samples, and the newest encoder reading."""

    def see(self, view: StereoView) -> None:
        """Take in a stereo view. Each comes after `advance`, and before it goes into the map."""

    def see_sun(self, time: float, sun_B: Floats, sun_W: Floats) -> None:
        """Take in the direction of the Sun: as a camera saw it at a recent time, and as it is in the world."""

    @property
    def is_in_doubt(self) -> bool:
        """Whether the cameras and the gyro have disagreed since the rover last stood."""

    @property
    def pose(self) -> Floats:
        """X_WB at the newest IMU sample."""

    def pose_at(self, time: float) -> Floats:
        """X_WB at a moment of the last few seconds."""

    @property
    def slip(self) -> float:
        """The share of the wheels' recent travel that did not move the rover."""

    @property
    def rolled(self) -> float:
        """How far the wheels' rims have turned in all."""

    @property
    def revision(self) -> int:
        """Goes up when the past has been corrected, as by closing a loop. The maps then ask for `correction`."""

    def correction(self, time: float) -> Floats:
        """The 4 x 4 motion of the world by which the newest revision moved the pose of that time."""
