"""Measures the velocity of the things in a stereo view from a second picture, for the tracker of moving obstacles."""

import math

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.moving import ObstacleTracker
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.motion import Cluster, shows, velocities
from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.interface.stereo import StereoRig
from grouser.support.arrays import Floats

_INTERVAL, _STALE = 0.4, 1.5  # s between the two pictures: as wanted, and at most
_FAR = 7.0  # m beyond which a look to the side waits twice as long, since an approach hardly shows

#: A view with its X_WC, and the things in it whose velocities a second picture has yet to give.
Unmeasured = tuple[StereoView, Floats, list[Cluster]]


class VelocityMeter:
    def __init__(self, rover: Rover, cameras: CameraRig, slam: Localiser, limits: Limits) -> None:
        self._rover, self._cameras, self._localiser, self._limits = rover, cameras, slam, limits

    def worth_measuring(self, things: list[Cluster], here: Floats, tracker: ObstacleTracker) -> list[Cluster]:
        """The things that are not already known to stand still. `here` is the camera's x and y."""
        return [one for one in things if not tracker.is_settled(one.disc, here, self._is_shaded(one))]

    def _is_shaded(self, thing: Cluster) -> bool:
        """Whether the rover's own shadow may sweep over a thing, which would look as if that moved."""
        assert self._cameras.survey
        X_WB, height = self._localiser.pose, 1.2 * self._cameras.camera_height(self._cameras.survey.names[0])
        sun, (x, y, radius) = self._rover.sun, thing.disc
        if sun[2] <= 0 or np.allclose(X_WB, self._localiser.pose_at(self._rover.time - 1.0), atol=5e-3):
            return False
        shadow, offset = -height * sun[:2] / sun[2], (x, y) - X_WB[:2, 3]
        along = np.clip(offset @ shadow / max(shadow @ shadow, 1e-9), 0, 1)
        return math.dist(offset, along * shadow) < radius + self._limits.reach

    def measure(
        self, rig: StereoRig, first: Unmeasured, is_aside: bool, joints: JointReading, tracker: ObstacleTracker
    ) -> bool:
        """Give the tracker the velocities of the things in a pair's view. False until the second picture has come."""
        camera, (view, X_WC, clusters) = self._rover.cameras[rig.names[0]], first
        seen, age = [], self._rover.time - view.time
        if clusters and age < _STALE:
            far = is_aside and any(math.dist(c.disc[:2], X_WC[:2, 3]) > _FAR for c in clusters)
            frame = camera.read() if age > (1 + far) * _INTERVAL - 1e-6 and camera.ready() else None
            if not frame or frame.time - view.time < _INTERVAL / 2:
                return False
            X_WL = self._localiser.pose_at(frame.time) @ self._cameras.pair_pose(rig, joints.position)
            X_WV = self._localiser.pose_at(view.time) @ view.X_BC  # the view's pose, with the corrections since
            X_WL = X_WC @ np.linalg.inv(X_WV) @ X_WL
            found = velocities(view, X_WC, clusters, rig.rectify(0, frame.image), X_WL, frame.time - view.time)
            seen = [(one.disc, v) for one, v in zip(clusters, found, strict=True) if v is not None]
        tracker.update(seen, view.time, lambda place: shows(view, X_WC, place))
        return True
