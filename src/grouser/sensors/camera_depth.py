"""The depth streams: that of `[sensors.depth]`, and one for each further depth camera of a model."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import RoverDescription
from grouser.rovers.ros_model import DepthSensor
from grouser.sensors.settings import DepthSettings
from grouser.sensors.timing import Schedule
from grouser.support.arrays import Array
from grouser.support.errors import InputError, unknown_name

DEPTH = "depth"  # the name of the first depth stream
_IDEAL = DepthSensor((0.0, math.inf))


class DepthStream(NamedTuple):
    camera: str  # whose pixels it has
    schedule: Schedule
    range: tuple[float, float]
    noise: float
    quadratic_noise: float

    def measured(self, depth: Array, random: Callable[[], np.random.Generator]) -> Array:
        """Depth z gets Gaussian noise of `noise` + `quadratic_noise` z². As REP 117 has it, what is too near is −∞, and
        what is too far +∞.
        """
        (near, far), measured = self.range, depth
        if self.noise or self.quadratic_noise:
            finite = np.where(np.isfinite(depth), depth, 0)
            spread = self.noise + self.quadratic_noise * finite * finite
            measured = depth + spread * random().standard_normal(depth.shape, np.float32)
            measured[measured <= 0] = np.nan  # so far off that the noise is larger than the depth
        elif self.range == _IDEAL.range:
            return depth
        return np.where(depth < near, np.float32(-np.inf), np.where(depth > far, np.float32(np.inf), measured))


def depth_streams(rover: RoverDescription, settings: DepthSettings) -> dict[str, DepthStream]:
    if DEPTH in rover.cameras:
        raise InputError(f"rover.cameras.{DEPTH}: that is the depth stream's name; rename it, or see sensors.depth")
    if not (main := _main_camera(rover, settings)):
        return {}
    streams = {DEPTH: _stream(rover, main, settings)}
    for camera in (camera for camera in rover.ros.depth_sensors if camera != main):
        name = f"{camera}_{DEPTH}"
        while name in rover.cameras or name in rover.devices or name in streams:
            name += "_"
        streams[name] = _stream(rover, camera, DepthSettings())
    return streams


def _main_camera(rover: RoverDescription, settings: DepthSettings) -> str | None:
    """The one that is asked for, else the model's first depth camera, else the first pair's left, else the first."""
    if settings.camera and settings.camera not in rover.cameras:
        raise InputError(f"sensors.depth.camera: {unknown_name('camera', settings.camera, rover.cameras)}")
    own = rover.ros.depth_sensors if settings.source == "render" else ()
    lefts = [camera.right_of for camera in rover.cameras.values() if camera.right_of]
    return settings.camera or next(iter([*own, *lefts, *rover.cameras]), None)


def _stream(rover: RoverDescription, name: str, settings: DepthSettings) -> DepthStream:
    camera, stated = rover.cameras[name], rover.ros.depth_sensors.get(name, _IDEAL)
    schedule = Schedule(settings.rate or camera.rate, camera.delay + settings.delay)
    noise = stated.noise if settings.noise is None else settings.noise
    return DepthStream(name, schedule, settings.range or stated.range, noise, settings.quadratic_noise)
