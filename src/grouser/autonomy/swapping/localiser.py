"""Makes a `Localiser` of a user's function, or of the true pose that a simulation hands over."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.localisation.poses import between, rotation
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.swapping.protocols import SensorData, planar_pose
from grouser.autonomy.swapping.user_part import UserPart
from grouser.interface.messages import ImuReading, JointReading
from grouser.interface.rover import DeviceReader, Rover
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats

_MEMORY = 15.0  # s of past poses
_SLIP_SPAN = 0.6  # m of the wheels' travel, over which slip is averaged
_SKEW = 1e-3  # by which a matrix may differ from a rigid motion
_FIX = "return (x, y, heading), or X_WB as a 4 x 4 matrix"


@dataclass
class PoseHistory:
    times: list[float]
    poses: list[Floats]  # X_WB
    commanded: float = 0.0  # exponentially weighted sums of the wheels' travel, and of the chassis's
    achieved: float = 0.0
    views: list[StereoView] = field(default_factory=list)  # that the function has not had yet
    last_read: dict[str, int] = field(default_factory=dict)  # of the mounted devices


class SwappedLocaliser(Slam):
    """The pose comes from `source`. The bundled odometry runs on without pictures, because the health checks read it,
    and because it gives the height, the roll and the pitch of a planar pose.
    """

    def __init__(self, rover: Rover, cell: float, source: UserPart | Callable[[], Floats]) -> None:
        super().__init__(rover.description, rover.start_pose, rover.gravity, cell)
        self._reader, self._source = Rover(rover.backend), source
        self._description = copy.deepcopy(rover.description)
        self.history = PoseHistory([0.0], [rover.start_pose.copy()])

    @property
    def pose(self) -> Floats:
        return self.history.poses[-1].copy()

    def pose_at(self, time: float) -> Floats:
        times, poses = self.history.times, self.history.poses
        later = int(np.searchsorted(times, time))
        if not 0 < later < len(times):
            return poses[min(later, len(times) - 1)].copy()
        return between(poses[later - 1], poses[later], (time - times[later - 1]) / (times[later] - times[later - 1]))

    @property
    def slip(self) -> float:
        return (self.history.commanded - self.history.achieved) / max(self.history.commanded, _SLIP_SPAN / 4)

    def see(self, view: StereoView) -> None:
        if isinstance(self._source, UserPart):
            self.history.views.append(copy.deepcopy(view))

    def advance(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        history, wheels = self.history, self.state.odometry
        before, rolled = wheels.wheels_alone.copy(), wheels.rolled
        super().advance(imu, joints)
        step = (wheels.wheels_alone - before) @ self.odometry.pose[:3, :3]  # in the chassis frame
        if isinstance(self._source, UserPart):
            time, X_WB = imu[-1].time, self._ask(self._source, imu, joints, float(step[0]))
        else:
            time, X_WB = self._reader.time, self._source()
        if (length := float(np.linalg.norm(step))) > 0.6 * (wheels.rolled - rolled) > 0:  # it is no turn on the spot
            fading, moved = math.exp(-length / _SLIP_SPAN), (X_WB - self.pose)[:3, 3] @ X_WB[:3, :3]
            history.commanded = fading * history.commanded + length
            history.achieved = fading * history.achieved + float(moved @ step) / length
        kept = slice(*np.searchsorted(history.times, (time - _MEMORY, time)))
        history.times, history.poses = [*history.times[kept], time], [*history.poses[kept], X_WB]

    def _ask(self, part: UserPart, imu: Sequence[ImuReading], joints: JointReading, travel: float) -> Floats:
        history, reader, time = self.history, self._reader, imu[-1].time
        reader.last_read = history.last_read
        mounted = {name: one for name, one in reader.devices.items() if isinstance(one, DeviceReader)}
        readings = {name: one.read() for name, one in mounted.items() if one.ready()}
        views, history.views = history.views, []
        sensors = SensorData(
            *(time, max(time - history.times[-1], 0.0), self.pose, *copy.deepcopy((list(imu), joints))),
            *(travel, views, copy.deepcopy(readings), self._description, reader.gravity),
        )
        answer = part.numbers(part(planar_pose(self.pose), sensors), lambda shape: shape in ((3,), (4, 4)), _FIX)
        if answer.shape == (3,):
            X_OB = self.odometry.pose
            R_WO = rotation(np.array([0, 0, answer[2] - planar_pose(X_OB).heading]))
            return rigid(R_WO @ X_OB[:3, :3], np.array([*answer[:2], X_OB[2, 3]]))
        R_WB = answer[:3, :3]
        skew = max(np.abs(R_WB @ R_WB.T - np.eye(3)).max(), np.abs(answer[3] - (0, 0, 0, 1)).max())
        if skew > _SKEW or np.linalg.det(R_WB) < 0:
            raise part.refusal("a matrix that is no rigid motion", "give it a rotation, and a last row of 0, 0, 0, 1")
        return answer
