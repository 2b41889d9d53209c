"""Takes a picture once a camera has come to rest, by the light of any lamp that moves with it."""

from dataclasses import dataclass

from grouser.autonomy.safety import StreamMonitor
from grouser.interface.messages import Frame, JointReading
from grouser.interface.rover import DeviceReader, Rover
from grouser.rovers.description import devices_of_kind
from grouser.rovers.kinematics import Kinematics

_STILL, _STARTING, _TIMEOUT = 0.02, 0.15, 15.0  # rad/s, s and s


@dataclass
class GazeState:
    since: float = 0.0
    still_since: float | None = None


class Gaze:
    def __init__(self, rover: Rover, camera: str, monitor: StreamMonitor) -> None:
        self._rover, self.camera, self._monitor = rover, rover.cameras[camera], monitor
        description, link = rover.description, self.camera.calibration.link
        self._joints = [one.joint.name for one in Kinematics(description).chain(link) if one.joint]
        lamps = devices_of_kind(description, "lamp")
        readers = [rover.devices.get(name) for name in lamps if description.device_mounts[name][0] == link]
        self._lamps = [reader for reader in readers if isinstance(reader, DeviceReader)]
        self.state = GazeState()

    def begin(self) -> None:
        """Call this when the camera has been sent on its way."""
        self.state = GazeState(self._rover.time)
        self.light(1.0)

    def light(self, level: float) -> None:
        for lamp in self._lamps:
            lamp.set(level)

    def frame(self, joints: JointReading) -> Frame | None:
        state, camera, now = self.state, self.camera, self._rover.time
        if state.still_since is None:
            still = now >= state.since + _STARTING and all(abs(joints.speed[name]) < _STILL for name in self._joints)
            state.still_since = joints.time if still or now > state.since + _TIMEOUT else None
            return None
        frame = camera.read() if camera.ready() else None
        self._monitor.expect(f"camera {camera.name}", frame.time if frame else None, 1 / camera.calibration.rate, now)
        return frame if frame and frame.time >= state.still_since - 1e-6 else None
