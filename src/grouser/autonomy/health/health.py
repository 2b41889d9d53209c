"""What the pilot has found amiss with its rover, and what it does about a failed camera or a frozen sensor.

After a camera fails, the pilot goes on with another forward pair. With none left it waits a while for one to recover,
and then makes a safe stop. A frozen camera also costs it the local map, which may hold a false view.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from grouser.autonomy.health.cameras import CameraMonitor
from grouser.autonomy.health.drives import DriveMonitor
from grouser.autonomy.health.sensors import SensorMonitor
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.safety import CameraFailure, SafeStop, StreamMonitor
from grouser.interface.messages import ImuReading, JointReading
from grouser.interface.rover import Rover

_LONGEST_BLIND = 10.0  # s for which it stands and waits for its last pair to come back
_FIRST_READING = 2.0  # s from the start, in which a gripper's first reading may still be on its way
_MAX_FINDINGS = 20


@dataclass
class HealthState:
    findings: list[str] = field(default_factory=list)
    blind_since: float | None = None
    blinded_by: str = ""


class Health:
    """Call `attach` once the parts that use its monitors are there."""

    def __init__(self, rover: Rover, rig: CameraRig, slam: Slam, monitor: StreamMonitor, period: float) -> None:
        self._rover, self._rig, self._monitor = rover, rig, monitor
        self._sensors = SensorMonitor(rover, slam)
        self.drives, self.cameras = DriveMonitor(rover, slam, period, self.report), CameraMonitor(rover)
        self.state = HealthState()

    def attach(self, perception: Perception, navigator: Navigator) -> None:
        self._perception, self._navigator = perception, navigator

    @property
    def parts(self) -> list[Any]:
        return [self, self.drives, self.cameras, self._sensors]

    def resume(self) -> None:
        """Called after the states have been restored."""
        self._rig.do_without(self.cameras.state.failed)

    def report(self, finding: str) -> None:
        self.state.findings = [*self.state.findings[1 - _MAX_FINDINGS :], f"at {self._rover.time:.1f} s, {finding}"]

    @property
    def condition(self) -> str:
        """What is amiss now. It is empty for a sound rover."""
        failures = [f"{name} {failure}" for name, failure in self.drives.state.failed.items()]
        failures += [f"camera {name} is {how}" for name, how in self.cameras.state.failed.items()]
        return ", and ".join(failures)

    def explain(self, activity: str, reason: str) -> str:
        """A status's reason, with what is amiss."""
        if not (condition := self.condition):
            return reason
        if activity == "stopped":
            return reason if reason == self.state.blinded_by else f"{reason} ({condition})"
        waiting = self.state.blind_since is not None
        return reason or (f"{'waiting for a camera' if waiting else 'limping'}: {condition}")

    def check(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        """Raises SafeStop if the IMU or an encoder of the mast has failed."""
        self._sensors.check_imu(imu, joints)
        if self._navigator.is_under_way:
            self._sensors.check_mast(self._perception.state.targets or {}, self._perception.state.since, joints)

    def can_grip(self, gripper: str) -> bool:
        """Whether a gripper has a reading, for which the arm would otherwise wait. Raises SafeStop after a while."""
        name, now = f"device {gripper}", self._rover.time
        has_reading = self._rover.backend.call("newest", {"stream": f"device/{gripper}"}) >= 0
        self._monitor.expect(name, now if has_reading else None, 0.0, now)
        return has_reading or now < _FIRST_READING

    def lose_camera(self, failure: CameraFailure) -> None:
        """Stop, and begin again with the cameras that are left. Raises SafeStop if a task needs this very one."""
        failed, state = self.cameras.state.failed, self.state
        if failure.camera in failed and self._rig.do_without(failed):
            raise SafeStop(str(failure))
        failed[failure.camera] = "frozen" if failure.frozen else "dead"
        self._monitor.missed.clear()
        if failure.frozen:  # its first frozen picture could not be told from a sound one
            self._perception.forget(self._navigator.state.world)
        if self._rig.do_without(failed):
            self.report(f"{failure}; it goes on with the other cameras")
        elif self._perception.can_do_without_cameras:
            self.report(str(failure))
        else:
            state.blind_since, state.blinded_by = self._rover.time, f"{failure}, and no other stereo pair faces forward"
            self.report(state.blinded_by)
        self._navigator.start_over()

    def can_see(self, manual: bool) -> bool:
        """Takes back cameras that work again, between two surveys. Raises SafeStop if it has waited for long."""
        state, failed, nav = self.state, self.cameras.state.failed, self._navigator.state
        is_blind = state.blind_since is not None
        if failed and (is_blind or manual or (nav.activity == "looking" and not (nav.surveyed or nav.yielding))):
            for name in self.cameras.recovered():
                self._monitor.missed.clear()
                self.report(f"camera {name} works again")
            if self._rig.do_without(failed):
                state.blind_since = None
        if state.blind_since is None:
            return True
        if manual:
            state.blind_since = self._rover.time
        elif self._rover.time - state.blind_since >= _LONGEST_BLIND:
            state.blind_since = None
            raise SafeStop(state.blinded_by)
        return False
