"""What a rover knows of itself: its pilot's estimate of its pose, and what its encoders and its lamps report."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.interface.guidance import Status
from grouser.interface.messages import JOINTS, JointReading
from grouser.operations.view import Estimate, LampState
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene

_STRIDE = 0.05  # m that the estimate has to move before it counts as distance, so that its noise does not
_SPEED_SPAN = 0.35  # s, at the least, over which the speed is taken


class Odometer:
    """Distance and speed from the positions that the pilot reports. It is copied with a checkpoint."""

    def __init__(self, start: tuple[float, ...]) -> None:
        self.distance, self.speed = 0.0, 0.0
        self._counted, self._timed = start, (0.0, start)

    def follow(self, status: Status) -> None:
        if (stride := math.dist(status.position[:2], self._counted[:2])) > _STRIDE:
            self.distance, self._counted = self.distance + stride, status.position
        if (span := status.time - self._timed[0]) > _SPEED_SPAN:
            self.speed = math.dist(status.position[:2], self._timed[1][:2]) / span
            self._timed = status.time, status.position


def newest_joints(rover: RoverEntity) -> JointReading | None:
    """The newest encoder reading, if there is one. This never waits, and is not recorded."""
    backend = rover.backend
    newest = backend.streams[JOINTS].schedule.latest(backend.now())
    is_kept = newest >= 0 and backend.now() - backend.streams[JOINTS].schedule.trigger(newest) < rover.engine.memory
    return rover.distortions.sample(JOINTS, newest) if is_kept else None


def estimate(rover: RoverEntity, status: Status | None, odometer: Odometer, joints: JointReading | None) -> Estimate:
    """Until its first report, the pilot knows the pose in which it was set down."""
    if status:
        position, angles = status.position, (status.heading, status.pitch, status.roll)
    else:
        X_WB = rover.onboard.start_pose
        position, angles = tuple(X_WB[:3, 3].tolist()), tuple(Rotation.from_matrix(X_WB[:3, :3]).as_euler("ZYX"))
    return Estimate(
        time=status.time if status else 0.0,
        position=position,
        orientation=quaternion_of(*angles),
        heading=float(angles[0]),
        pitch=float(angles[1]),
        roll=float(angles[2]),
        speed=odometer.speed,
        distance=odometer.distance,
        slip=status.slip if status else 0.0,
        joints=dict(joints.position) if joints else {},
        torques=dict(joints.torque) if joints else {},
    )


def quaternion_of(heading: float, pitch: float, roll: float) -> tuple[float, ...]:
    """The quaternion (w, x, y, z). SciPy's conversion is too slow to call for every telemetry sample."""
    (cz, sz), (cy, sy), (cx, sx) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (heading, pitch, roll))
    return (
        cz * cy * cx + sz * sy * sx,
        cz * cy * sx - sz * sy * cx,
        cz * sy * cx + sz * cy * sx,
        sz * cy * cx - cz * sy * sx,
    )


def lamp_states(scene: Scene, rover: RoverEntity) -> dict[str, LampState]:
    if not rover.lamps:
        return {}
    view, X_BW, states = scene.view(), np.linalg.inv(rover.truth.pose), {}
    for name, mount in rover.lamps.items():
        X_BL = (X_BW @ mount.pose(view)).round(3)
        level = 0.0 if rover.outages.is_off(name) else mount.setpoints["level"]
        half_angle = math.radians(mount.device.settings.fov_deg) / 2
        states[name] = LampState(level, tuple(X_BL[:3, 3].tolist()), tuple(X_BL[:3, 0].tolist()), half_angle)
    return states
