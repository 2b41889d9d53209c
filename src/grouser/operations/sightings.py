"""The objects, other rovers and moved soil that an operator can know of.

It stands in for what mission control would rebuild from the rover's pictures. W is the true world, P the world as the
pilot believes it to be, and B the chassis.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.operations.estimates import quaternion_of
from grouser.operations.view import Telemetry
from grouser.simulation.scene_poses import RoverPose, ScenePoses
from grouser.simulation.soil_patch import SoilPatch
from grouser.support.arrays import Floats

SIGHT = 15.0  # m; assumed
_CARRIED = 1.2  # the distance, in the rover's radii, within which an object may be on board

Pose = tuple[Rotation, Floats]


class Sightings:
    """The layout at the start is known. From then on, a thing is updated only while it is within `SIGHT`."""

    def __init__(self, first: Telemetry, radius: float) -> None:
        self._radius, self._known = radius, first.scene
        self._soil: SoilPatch | None = None  # the true patch from which the known one was made

    def follow(self, telemetry: Telemetry) -> ScenePoses:
        true, known, here = telemetry.scene, self._known, telemetry.position[:2]
        rovers = {name: one for name, one in true.rovers.items() if math.dist(one.position[:2], here) < SIGHT}
        gaps = np.hypot(*(true.objects[:, 1:3] - here).T)
        if not (rovers or len(true.objects) or len(known.objects) or true.soil is not self._soil):
            return known
        X_PW, X_PW_now = _believed_worlds(telemetry)
        rows = np.vstack(
            [
                _moved(X_PW_now, true.objects[gaps < _CARRIED * self._radius]),
                _moved(X_PW, true.objects[(gaps >= _CARRIED * self._radius) & (gaps < SIGHT)]),
            ]
        )
        # One that was known to lie well within sight, and is not there, has gone.
        believed_here = (telemetry.estimate or telemetry).position[:2]
        is_far = np.hypot(*(known.objects[:, 1:3] - believed_here).T) > 0.9 * SIGHT
        rows = np.vstack([rows, known.objects[is_far & ~np.isin(known.objects[:, 0], rows[:, 0])]])
        soil = known.soil
        if true.soil is not self._soil:
            east, north, _ = X_PW[0].apply(telemetry.position) + X_PW[1] - telemetry.position
            self._soil = true.soil
            soil = true.soil and true.soil._replace(west=true.soil.west + east, south=true.soil.south + north)
        rovers = known.rovers | {name: _moved_rover(X_PW, pose) for name, pose in rovers.items()}
        self._known = ScenePoses(rovers, rows[np.argsort(rows[:, 0])], soil)
        return self._known


def _believed_worlds(telemetry: Telemetry) -> tuple[Pose, Pose]:
    """X_PW at the estimate's time, and an X_PW from the newest true pose, which keeps carried objects on the rover."""
    estimate, then = telemetry.estimate, telemetry.pose_at_status
    if not (estimate and then):
        same = Rotation.identity(), np.zeros(3)
        return same, same
    R_PB = Rotation.from_quat(estimate.orientation, scalar_first=True)

    def from_truth(position: tuple[float, ...], orientation: tuple[float, ...]) -> Pose:
        R_PW = R_PB * Rotation.from_quat(orientation, scalar_first=True).inv()
        return R_PW, np.subtract(estimate.position, R_PW.apply(position))

    return from_truth(then[:3], quaternion_of(*then[:2:-1])), from_truth(telemetry.position, telemetry.orientation)


def _moved(X_PW: Pose, rows: Floats) -> Floats:
    if not len(rows):
        return rows
    attitudes = X_PW[0] * Rotation.from_quat(rows[:, 4:], scalar_first=True)
    return np.column_stack([rows[:, 0], X_PW[0].apply(rows[:, 1:4]) + X_PW[1], attitudes.as_quat(scalar_first=True)])


def _moved_rover(X_PW: Pose, pose: RoverPose) -> RoverPose:
    (row,) = _moved(X_PW, np.array([[0, *pose.position, *pose.orientation]])).tolist()
    return RoverPose(row[1:4], row[4:], pose.heading + float(X_PW[0].as_rotvec()[2]), pose.joints)
