"""Plans where the cameras look: at a stop, and while the rover drives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import azimuth_and_depression, azimuth_to
from grouser.autonomy.mapping.local_map import plane_under
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.farfield import FARTHEST
from grouser.autonomy.safety import SafeStop
from grouser.interface.rover import Rover
from grouser.interface.stereo import StereoRig
from grouser.support.arrays import Floats

_SURVEY_SPAN, _CRUISING_SPAN = math.radians(110), math.radians(85)
_ASIDE, _CRUISING_ASIDE = math.radians(80), math.radians(68)  # the azimuth of a look to the side
_HEADROOM = math.radians(6)  # of sky that such a look shows
_PANORAMA_SPACING, _CRUISING_PANORAMA = 3.0, 8.0  # m between two searches for craters
_LOWEST_SUN, _HIGHEST_SUN = math.radians(2), math.radians(75)  # above that, it says little of the heading


@dataclass
class Pointing:
    #: "side" is the survey pair, looking for motion only. "sun" is its left camera, for the heading.
    camera: Literal["hazard", "survey", "panorama", "side", "sun"]
    azimuth: float = 0.0  # from the heading
    depression: float = 0.0  # below the chassis's plane
    levelling: float = 0.0  # the share of the chassis's tilt that the mast compensates


class LookPlanner:
    """`pan` is the azimuth at which the mast is now, and `last` where the last panorama was taken."""

    def __init__(self, rover: Rover, cameras: CameraRig, slam: Localiser, limits: Limits) -> None:
        self._rover, self._cameras, self._localiser, self._limits = rover, cameras, slam, limits

    def rig(self, role: str) -> StereoRig:
        if not (rig := self._cameras.hazard if role == "hazard" else self._cameras.survey):
            raise SafeStop("the rover has no stereo pair that faces forward; give one camera a right_of")
        return rig

    @property
    def has_mast(self) -> bool:
        return self._cameras.can_pan(self.rig("survey").names[0])

    @property
    def has_one_pair(self) -> bool:
        return self.rig("survey") is self.rig("hazard")

    @property
    def ahead(self) -> float:
        """The depression at which the top of the survey pair's view is just under the horizon."""
        return min(self.rig("survey").fov[1] / 2 + math.radians(1), math.radians(40))

    @property
    def _steep(self) -> float:
        """The depression at which it shows the ground by the wheels."""
        return min(self.ahead + 0.7 * self.rig("survey").fov[1], 1.1)

    @property
    def blind_radius(self) -> float:
        """The radius round the chassis within which the cameras cannot show the ground, even with the mast's help."""
        rig, limits = self.rig("hazard"), self._limits
        radius = limits.reach + np.hypot(*limits.turning_point) + 2 * limits.cell
        if not self.has_mast:
            steepest = min(rig.fov[1] / 2 - math.asin(rig.X_BC[2, 2]), 1.5)
            nearest = self._cameras.camera_height(rig.names[0]) / math.tan(max(steepest, 0.1))
            wide_enough = 1.5 * limits.half_width / math.tan(rig.fov[0] / 2)
            radius = max(radius, rig.X_BC[0, 3] + 1.15 * max(nearest, wide_enough))
        return float(radius)

    def survey(self, azimuth: float, pan: float, last: Floats | None, is_first: bool) -> list[Pointing]:
        """The looks of a stop, toward an azimuth from the heading. The first also looks at the wheels."""
        width, way = self.rig("survey").fov[0], -1 if pan > azimuth + 0.1 else 1
        looks = [Pointing("survey", 0.0, self.ahead)]
        if self.has_mast:
            turns = _fan(azimuth, _SURVEY_SPAN, 0.85 * width)[::way]
            looks = [Pointing("survey", turn, self.ahead, 0.7) for turn in turns]
            if is_first:
                looks += [Pointing("survey", turn, self._steep) for turn in _fan(azimuth, math.pi, width)[::-way]]
        panorama = self._panorama(azimuth, _SURVEY_SPAN, last, _PANORAMA_SPACING)[::way]
        return [Pointing("hazard")] * (not self.has_one_pair) + looks + panorama

    def all_round(self) -> list[Pointing]:
        """For a rover that finds itself on a deck."""
        turns = _fan(0.0, math.tau, 0.9 * self.rig("survey").fov[0]) if self.has_mast else []
        near = [Pointing("survey", turn, self._steep - 0.1) for turn in turns]
        return near + [Pointing("survey", turn, self.ahead + 0.1) for turn in turns[::-1]]

    def _panorama(self, azimuth: float, span: float, last: Floats | None, spacing: float) -> list[Pointing]:
        camera = self._cameras.panorama
        if last is not None and math.dist(last, self._localiser.pose[:2, 3]) < spacing:
            return []
        lens = self._rover.cameras[camera].calibration
        across, down = (2 * math.atan(side / 2 / lens.K[0, 0]) for side in (lens.width, lens.height))
        below = 0.5 * down + math.atan(0.5 * self._cameras.camera_height(camera) / FARTHEST)
        turns = _fan(azimuth, span, 0.9 * across)[::-1] if self._cameras.can_pan(camera) else [0.0]
        return [Pointing("panorama", turn, below, 0.7) for turn in turns]

    def at_ground(self, place: Floats) -> Pointing:
        camera, X_WB = self.rig("survey").names[0], self._localiser.pose
        spot = np.array([*place[:2], plane_under(X_WB, self._limits.height, place[:2])])
        direction = (spot - X_WB[:3, 3]) @ X_WB[:3, :3] - self._cameras.camera_pose(camera, {})[:3, 3]
        return Pointing("survey", *azimuth_and_depression(direction))

    def at_thing(self, place: Floats) -> Pointing:
        rig, X_WB = self.rig("survey"), self._localiser.pose
        x, y = (place - X_WB[:2, 3]) @ X_WB[:2, :2] - rig.X_BC[:2, 3]
        depression = math.atan2(rig.X_BC[2, 3] + self._limits.height / 2, math.hypot(x, y))
        return Pointing("side", math.atan2(y, x), max(depression, self.ahead - _HEADROOM), 1.0)

    def at_sun(self) -> list[Pointing]:
        """Empty if there is no mast, or the Sun is too low or too high."""
        sun = self._rover.sun
        if not (self.has_mast and math.sin(_LOWEST_SUN) < sun[2] < math.sin(_HIGHEST_SUN)):
            return []
        x, y, z = sun @ self._localiser.pose[:3, :3]
        return [Pointing("sun", math.atan2(y, x), -math.asin(z))]

    def drive(self, sideways: bool, straight: bool, pan: float, things: Sequence[Floats]) -> list[Pointing]:
        """During a segment after a stop. With `sideways`, a look to each side for things that come from there.

        A mast that carries the only pair faces forward in between, and first of all unless the rover drives `straight`.
        `things` has the places of those that are known to move.
        """
        forward = Pointing("hazard", 0.0, self.ahead)
        if not (sideways and self.has_mast):
            return [forward]
        first, second = (self._aside(way * math.copysign(1, pan), things) for way in (1, -1))
        if self.has_one_pair:
            return [forward] * (not straight) + [first, forward, second, forward]
        return [first, second, Pointing("hazard", math.copysign(_SURVEY_SPAN / 3, second.azimuth), self.ahead, 0.7)]

    def _aside(self, side: float, things: Sequence[Floats]) -> Pointing:
        """A look to the left (1) or the right (−1): at a moving obstacle, if one is known to be on that side."""
        known = (one for one in map(self.at_thing, things) if _SURVEY_SPAN / 2 < side * one.azimuth < 1.5 * _ASIDE)
        return next(known, Pointing("side", side * _ASIDE, self.ahead - _HEADROOM, 1.0))

    def cruise(self, side: int, last: Floats | None, sun: list[Pointing]) -> list[Pointing]:
        """During a segment that no stop came before: a look to the left (1) or the right (−1), and a survey ahead.

        A look at the Sun takes the place of that to the side, and of the panorama.
        """
        forward, looks = Pointing("hazard", 0.0, self.ahead), []
        side = int(math.copysign(1, sun[0].azimuth)) if sun else side
        if self.has_mast:
            looks = [*sun] or [Pointing("side", side * _CRUISING_ASIDE, self.ahead - _HEADROOM, 1.0)]
            turns = _fan(0.0, _CRUISING_SPAN, 0.95 * self.rig("survey").fov[0])[::-side]
            looks += [Pointing("survey", turn, self.ahead, 0.7) for turn in turns]
            forward.azimuth = 0.0 if self.has_one_pair else -side * _CRUISING_ASIDE / 2
        elif not self.has_one_pair:
            looks = [Pointing("survey")]
        panorama = [] if sun else self._panorama(0.0, _CRUISING_SPAN / 2, last, _CRUISING_PANORAMA)[::-side]
        return [*looks, *panorama, forward]

    def turned_toward(self, look: Pointing, place: Floats) -> Pointing:
        """A surveying look on the move follows the way to a place."""
        azimuth = azimuth_to(self._localiser.pose, place)
        turn = min(max(azimuth, -_ASIDE / 2), _ASIDE / 2) * (look.camera in ("survey", "panorama"))
        return Pointing(look.camera, look.azimuth + turn, look.depression, look.levelling)


def _fan(middle: float, span: float, width: float) -> list[float]:
    """The azimuths of views of that width that cover a span."""
    count = math.ceil(span / width - 0.1)
    return [middle + (index - (count - 1) / 2) * span / count for index in range(count)]
