"""Perception for a rover with lidars: they add to what the cameras see, and stand in for cameras that show nothing.

Only the cameras find far craters and measure moving things. Without them the pilot maps by lidar, and corrects its
position by matching sweeps to the map.
"""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from grouser.autonomy.health.cameras import CameraMonitor
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.mapping.lidar_mapper import LidarMapper
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.picture_quality import picture_fault
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.safety import CameraFailure, SafeStop, StreamMonitor
from grouser.autonomy.world_model import WorldModel
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

_BLIND_START = 2.0  # m beyond the rover's reach, up to which unseen ground is taken for granted at the start. Assumed.
_MAX_FAULTS = 2  # useless views in a row


class LidarPerception(Perception):
    """The word "dark" covers any reason for which the cameras are useless. They are tried again at each stop."""

    def __init__(
        self,
        lidars: LidarMapper,
        rover: Rover,
        cameras: CameraRig,
        slam: Localiser,
        limits: Limits,
        monitor: StreamMonitor,
        pictures: CameraMonitor,
    ) -> None:
        super().__init__(rover, cameras, slam, limits, monitor, pictures)
        self._lidars = lidars

    @property
    def can_do_without_cameras(self) -> bool:
        return self._lidars.shows_ground

    def _is_dark(self) -> bool:
        """Whether the pilot drives by its lidars alone. Raises SafeStop if it would have to, and cannot."""
        if lack := self._lack_of_cameras():
            self._go_dark(lack)
        if (darkness := self._lidars.state.darkness) and not self._lidars.shows_ground:
            self._lidars.state.darkness = ""
            raise SafeStop(f"{darkness}, and {self._lidars.shortcoming}")
        return bool(darkness)

    def _lack_of_cameras(self) -> str:
        if not (pair := self._cameras.survey):
            return "the rover has no stereo pair that faces forward"
        failed = self._pictures.state.failed
        return next((f"camera {name} is {failed[name]}" for name in pair.names if name in failed), "")

    def _go_dark(self, reason: str) -> None:
        if not self._lidars.state.darkness:
            self._lidars.state.darkness = reason
            self._begin([])
            self._face_forward()
            if self._lidars.shows_ground:
                self._lidars.report(f"{reason}; it drives by its lidar")

    def _face_forward(self) -> None:
        """The mast may carry the lidar."""
        if pair := self._cameras.survey:
            self._cameras.aim(pair.names[0], 0.0, self._looks.ahead)

    @contextlib.contextmanager
    def _by_cameras(self) -> Iterator[None]:
        """Goes dark where the cameras alone would lead to a safe stop, or have given useless views."""
        try:
            yield
        except SafeStop as stop:
            if isinstance(stop, CameraFailure) or not self._lidars.shows_ground:
                raise
            self._go_dark(str(stop))
        camera, faults = max(self.state.faults.items(), key=lambda item: item[1], default=("", 0))
        if faults >= _MAX_FAULTS and self._lidars.shows_ground:
            self._go_dark(f"camera {camera} shows nothing")

    def _has_light(self) -> bool:
        if self._lack_of_cameras() or not (pair := self._cameras.survey):
            return False
        camera = self._rover.cameras[pair.names[0]]
        return camera.ready() and not picture_fault(camera.read().image)

    def begin_survey(self, azimuth: float, world: WorldModel) -> None:
        self._lidars.begin_survey()
        if self._lidars.state.darkness and self._has_light():
            self._lidars.state.darkness, self.state.faults = "", {}
        if not self._is_dark():
            super().begin_survey(azimuth, world)

    def begin_look_at(self, place: Floats) -> bool:
        return not self._is_dark() and super().begin_look_at(place)

    def survey(self, joints: JointReading, world: WorldModel) -> bool:
        lidars, is_done = self._lidars, False
        lidars.update(joints, world, surveying=True)
        if not self._is_dark():
            with self._by_cameras():
                is_done = super().survey(joints, world)
        if is_done and lidars.shows_ground and self.state.faults and all(self.state.faults.values()):
            self._go_dark(f"camera {next(iter(self.state.faults))} shows nothing")
        if not (lidars.has_surveyed if self._is_dark() else is_done):
            return False
        lidars.map(world)
        if self._is_dark() and not lidars.state.has_start:
            self._assume_blind_zone(world)
        lidars.state.has_start = True
        return True

    def _assume_blind_zone(self, world: WorldModel) -> None:
        X_WB, limits, radius = self._localiser.pose, self._limits, self._lidars.blind_radius
        if radius > limits.reach + _BLIND_START:
            shown = f"none nearer than {radius:.1f} m" if math.isfinite(radius) else "none that joins the rover's own"
            raise SafeStop(
                f"{self._lidars.state.darkness}, and of the ground ahead the lidar shows {shown}; "
                "tilt it down, or widen its vertical_fov_deg"
            )
        radius = max(radius, limits.reach + math.hypot(*limits.turning_point)) + 2 * limits.cell
        world.local.assume(np.array([*X_WB[:2, 3], radius]), X_WB, limits.height)
        self.state.begun = self.state.sought_deck = True

    def begin_drive(self, sideways: bool, straight: bool, world: WorldModel) -> None:
        if not self._is_dark():
            super().begin_drive(sideways, straight, world)

    def begin_cruise(self, toward: Floats | None) -> None:
        if not self._is_dark():
            super().begin_cruise(toward)

    def may_drive(self, joints: JointReading) -> bool:
        return self._is_dark() or super().may_drive(joints)

    def watch(self, joints: JointReading, world: WorldModel) -> bool:
        has_mapped = self._lidars.update(joints, world)
        if not self._is_dark():
            with self._by_cameras():
                has_mapped |= super().watch(joints, world)
        return has_mapped

    def follow(self, place: Floats, joints: JointReading, world: WorldModel) -> None:
        if not self._is_dark():
            with self._by_cameras():
                super().follow(place, joints, world)

    def ride_along(self, joints: JointReading, world: WorldModel) -> None:
        self._lidars.update(joints, world)
        if not self._lack_of_cameras():
            with self._by_cameras():
                super().ride_along(joints, world)

    @property
    def is_overdue(self) -> bool:
        return self._lidars.is_overdue if self._lidars.state.darkness else super().is_overdue

    @property
    def has_doubts(self) -> bool:
        return not self._lidars.state.darkness and super().has_doubts

    @property
    def can_look_back(self) -> bool:
        return not self._lidars.state.darkness and super().can_look_back

    def forget(self, world: WorldModel) -> None:
        super().forget(world)
        self._lidars.state.has_start = False
