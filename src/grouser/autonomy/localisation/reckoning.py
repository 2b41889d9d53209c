"""Dead reckoning: attitude from the IMU, and travel from the wheels. It cannot tell slip from travel."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import ImuReading, JointReading
from grouser.rovers.description import RoverDescription
from grouser.rovers.kinematics import Kinematics
from grouser.support.arrays import Floats

_LEVELLING_TIME = 30.0  # s over which gravity corrects the tilt; assumed, and long beside the rover's jolts
_MEMORY = 15.0  # s of past poses


@dataclass
class Reckoning:
    times: list[float]
    poses: list[Floats]
    joints: dict[str, float] = field(default_factory=dict)


class DeadReckoner:
    revision = 0
    slip = 0.0

    def __init__(self, rover: RoverDescription, start_pose: Floats, gravity: float) -> None:
        self._kinematics, self._gravity = Kinematics(rover), gravity
        self.state = Reckoning([], [start_pose.copy()])

    def advance(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        state, before = self.state, self.pose
        if not state.times:
            state.times, state.joints = [imu[-1].time], joints.position
            return
        periods = np.diff([state.times[-1], *(sample.time for sample in imu)])
        turn = periods @ np.array([sample.angular_velocity for sample in imu])
        lift = periods @ np.array([sample.acceleration for sample in imu]) / self._gravity
        half = Rotation.from_rotvec(turn / 2).as_matrix()
        R_WB = before[:3, :3] @ half
        levelling = Rotation.from_rotvec(np.cross(lift, R_WB[2]) / _LEVELLING_TIME).as_matrix()
        moves = [joints.position[name] - state.joints[name] for name in self._kinematics.joints]
        X_WB = np.eye(4)
        X_WB[:3, :3] = R_WB @ levelling @ half
        X_WB[:3, 3] = before[:3, 3] + R_WB @ self._kinematics.body_jacobian(joints.position)[:3] @ moves
        first = int(np.searchsorted(state.times, imu[-1].time - _MEMORY))
        state.times, state.poses = [*state.times[first:], imu[-1].time], [*state.poses[first:], X_WB]
        state.joints = joints.position

    def see(self, view: StereoView) -> None:
        """It has no use for pictures."""

    @property
    def pose(self) -> Floats:
        return self.state.poses[-1]

    def pose_at(self, time: float) -> Floats:
        times, poses = self.state.times, self.state.poses
        later = int(np.searchsorted(times, time))
        if later in (0, len(times)):
            return poses[max(later - 1, 0)]
        share = (time - times[later - 1]) / (times[later] - times[later - 1])
        X_WB = (1 - share) * poses[later - 1] + share * poses[later]
        X_WB[:3, :3] = Rotation.from_matrix(X_WB[:3, :3]).as_matrix()
        return X_WB

    def correction(self, time: float) -> Floats:
        return np.eye(4)
