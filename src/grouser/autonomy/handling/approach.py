"""Takes the rover to where its arm can reach a place: by the navigator from afar, and then by parking."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from grouser.autonomy.follower import PathFollower, Tracking
from grouser.autonomy.handling.jobs import Setback
from grouser.autonomy.handling.parking import Parking
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import tilt_of
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.planning.planner import turning_pose
from grouser.autonomy.safety import SafeStop
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

_PARKING_SPEED = 0.25  # m/s
_SETTLING = 1.0  # s after the wheels have stopped, before the arm moves
_DEPRESSION = 0.6  # rad, of the mast while the rover parks
_LANE = 1.5  # times the parking's span: where a drive ends that has to come from one side
_ASKEW = math.radians(15)  # from that side
_MAST_STILL = 0.02  # rad/s
_MAST_TIME, _MAST_TIMEOUT = 0.3, 15.0  # s that the mast may take to start moving, and to come to rest


@dataclass
class ApproachState:
    step: Literal["driving", "aiming", "parking", "settling"] = "settling"
    track: Tracking | None = None
    since: float = 0.0


class Approach:
    def __init__(
        self,
        rover: Rover,
        parking: Parking,
        navigator: Navigator,
        perception: Perception,
        cameras: CameraRig,
        slam: Localiser,
        limits: Limits,
        period: float,
    ) -> None:
        self._rover, self.parking, self._navigator, self._perception = rover, parking, navigator, perception
        self._cameras, self._localiser, self._limits = cameras, slam, limits
        self._follower = PathFollower(rover, limits, period, navigator.drives)
        self._follower.cruise = min(self._follower.cruise, _PARKING_SPEED)
        self.state = ApproachState()

    @property
    def _pose(self) -> Floats:
        return turning_pose(self._localiser.pose, self._limits)

    def is_there(self, place: Floats) -> bool:
        return self.parking.is_within_reach(self._pose, place)

    def begin(self, place: Floats, side: float | None) -> None:
        """`side` is the azimuth from the place along which the rover has to come, if it matters."""
        span = self.parking.span
        if self._can_park(place, side, 1.25):
            self._aim()
        elif side is None:
            self._drive_to(place, span)
        else:
            self._drive_to(place[:2] + _LANE * span * np.array([math.cos(side), math.sin(side)]), 0.3 * span)

    def _can_park(self, place: Floats, side: float | None, spans: float) -> bool:
        away = self._pose[:2] - place[:2]
        if side is None:
            return bool(np.hypot(*away) < spans * self.parking.span)
        is_in_lane = abs(math.remainder(math.atan2(away[1], away[0]) - side, math.tau)) < _ASKEW
        return is_in_lane and 1 < np.hypot(*away) / self.parking.span < spans * _LANE

    def _drive_to(self, place: Floats, tolerance: float) -> None:
        self.state.step = "driving"
        self._navigator.go_to((float(place[0]), float(place[1])), tolerance)

    def _halt(self, step: Literal["aiming", "settling"]) -> None:
        self._rover.stop()
        self._navigator.halt()
        self.state.step, self.state.since, self.state.track = step, self._rover.time, None

    def _aim(self) -> None:
        """The mast holds still while the rover parks, so that its views keep the localiser up to date."""
        self._halt("aiming")
        if self._cameras.hazard:
            self._cameras.aim(self._cameras.hazard.names[0], 0.0, _DEPRESSION)

    def update(self, joints: JointReading, place: Floats, side: float | None, radius: float, choice: int) -> bool:
        """True once the rover stands. `radius` and `choice` are as for `Parking.plan`."""
        state, world, now = self.state, self._navigator.state.world, self._rover.time
        if state.step == "driving":
            try:
                self._navigator.update(joints)
            except SafeStop as stop:
                self._halt("settling")
                raise Setback(str(stop)) from None
            if self._can_park(place, side, 1.1) or self._navigator.activity == "arrived":
                self._aim()
        elif state.step == "aiming":
            masts = (name for name, joint in self._rover.description.joints.items() if joint.role == "mast")
            is_still = now > state.since + _MAST_TIME and all(abs(joints.speed[name]) < _MAST_STILL for name in masts)
            if is_still or now > state.since + _MAST_TIMEOUT:
                state.track = self.parking.plan(self._pose, place, radius, world, choice, side is not None)
                state.step = "parking"
                if not state.track:
                    raise Setback("there is no room to park")
        elif state.track:
            if self._cameras.hazard:
                self._perception.ride_along(joints, world)
            self._follower.steer(state.track, self._pose, tilt_of(self._localiser.pose), joints)
            if (is_held := self._follower.is_held(state.track)) or state.track.done:
                self._halt("settling")
                if is_held and not self.is_there(place):
                    raise Setback("the wheels slip as it parks")
        return state.step == "settling" and now >= state.since + _SETTLING
