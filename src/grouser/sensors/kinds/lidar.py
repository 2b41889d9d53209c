"""The device `kind = "lidar"`: a spinning laser scanner, with one channel or many."""

import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from grouser.interface.messages import Reading
from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scanning.fans import Pattern
from grouser.sensors.scanning.receiver import Receiver, empty_returns, receive
from grouser.sensors.scene_view import SceneView

if TYPE_CHECKING:
    from grouser.sensors.scanning.scanner import Scanner

MAX_RAYS = 2**20  # in one sweep
_POSE_PERIOD = 0.02  # s between two poses of a sweep, which are interpolated
#: A point as the drivers of Velodyne's lidars lay it out, and ROS's number for the type of each field.
_POINT = np.dtype({"names": ["x", "y", "z", "intensity", "ring", "time"], "formats": [*4 * ["<f4"], "<u2", "<f4"]})
_FLOAT32, _UINT16 = 7, 4

Azimuth = Annotated[float, Field(ge=-720, le=720)]
Elevation = Annotated[float, Field(ge=-90, le=90)]
Distance = Annotated[float, Field(ge=0, le=500)]


class LidarSettings(DeviceSettings):
    """A spinning lidar. For each return, readings have `points` (N × 3, in m, in the sensor's frame when the ray left),
    `ring` (channel, from the lowest), `intensity` (albedo × cosine of incidence) and `time_offset` (s from the trigger,
    at most 0). They also have `duration` (s from first to last ray) and `ranges` (channel × sample; +∞ if out of range,
    −∞ if too near, NaN if lost). All soil has its planet's usual albedo. ROS type: `sensor_msgs/LaserScan` or
    `sensor_msgs/PointCloud2`.
    """

    rate: Annotated[float, Field(ge=0.1, le=100)] = 10.0
    """Sweeps per second."""
    noise: Annotated[float, Field(ge=0, le=10)] = 0.0
    """RMS range noise in m."""
    channels: Annotated[int, Field(ge=1, le=256)] = 1
    """Number of vertical channels."""
    samples: Annotated[int, Field(ge=1, le=16384)] = 360
    """Rays per channel per sweep. `channels` × `samples` may be at most 1,048,576."""
    horizontal_fov_deg: tuple[Azimuth, Azimuth] = (-180.0, 180.0)
    """First and last azimuth, anticlockwise from x. Both ends are rays, except in a full turn."""
    vertical_fov_deg: tuple[Elevation, Elevation] = (-15.0, 15.0)
    """Lowest and highest elevation, with channels evenly spaced. A single channel is in the middle."""
    range: tuple[Distance, Distance] = (0.1, 40.0)
    """`[nearest, farthest]` in m, up to 500."""
    resolution: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Step in m to which ranges are rounded; 0 for none."""
    grazing_deg: Annotated[float, Field(ge=0, le=90)] = 2.0
    """Grazing angle below which returns drop out, with a probability that rises to 1 along the surface."""
    skew: bool = True
    """Model motion distortion: the head turns once per period, ending at the trigger. `false` casts all rays at once,
    as Gazebo does.
    """
    output: Literal["scan", "cloud"] | None = None
    """ROS message: `scan` (`LaserScan`, one channel only) or `cloud` (`PointCloud2`). Default: `"scan"` for one
    channel, else `"cloud"`.
    """

    @model_validator(mode="after")
    def _check_pattern(self) -> Self:
        for key in ("horizontal_fov_deg", "vertical_fov_deg", "range"):
            low, high = getattr(self, key)
            if low > high or (low == high and key == "range"):
                raise ValueError(f"{key}: must be [least, most], not [{low:g}, {high:g}]")
        if self.horizontal_fov_deg[1] - self.horizontal_fov_deg[0] > 360.1:
            raise ValueError("horizontal_fov_deg: spans more than a turn; a whole one is [-180, 180]")
        if self.channels * self.samples > MAX_RAYS:
            raise ValueError(f"samples: channels times samples must be at most {MAX_RAYS:,}; lower one")
        if self.output == "scan" and self.channels > 1:
            raise ValueError('output: a "scan" has one channel; set channels = 1, or output = "cloud"')
        return self


class Lidar(BuiltInDevice):
    """A sweep ends at its trigger. Each point is in the frame that the sensor had when its ray left."""

    Settings = LidarSettings
    ragged = ("points", "intensity", "ring", "time_offset")

    def __init__(self, settings: LidarSettings) -> None:
        super().__init__(settings)
        is_scan = settings.channels == 1 and settings.output != "cloud"
        self.ros_type = "sensor_msgs/msg/LaserScan" if is_scan else "sensor_msgs/msg/PointCloud2"
        first, last = np.radians(settings.horizontal_fov_deg)
        is_whole_turn = last - first > math.tau * (1 - 0.25 / settings.samples)
        self._azimuths = np.linspace(first, last, settings.samples, endpoint=not is_whole_turn)
        low, high = np.radians(settings.vertical_fov_deg)
        elevations = np.linspace(low, high, settings.channels) if settings.channels > 1 else [(low + high) / 2]
        self.pattern = Pattern(*(np.c_[np.cos(one), np.sin(one)] for one in (self._azimuths, elevations)))
        share = 1.0 if is_whole_turn else min((last - first) / math.tau, 1.0)
        duration = settings.skew * share / settings.rate
        #: How long before the trigger each pose of a sweep is, but for the last.
        self.ages = np.linspace(duration, 0, math.ceil(duration / _POSE_PERIOD - 1e-9), endpoint=False)
        errors = settings.noise, settings.resolution, math.sin(math.radians(settings.grazing_deg))
        self.receiver = Receiver(*settings.range, *errors, duration / settings.samples)

    @functools.cached_property
    def scanner(self) -> "Scanner":
        """Made at the first sweep, so that a lidar which nobody reads costs nothing."""
        from grouser.sensors.scanning.scanner import Scanner

        return Scanner(self.carrier.engine.ground, self.pattern, self.settings.range[1])

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        settings, receiver = self.settings, self.receiver
        poses = np.array([*(self.carrier.pose(trigger.time - age) for age in self.ages), trigger.pose])
        echoes = self.scanner.sweep(view, poses, trigger.rover)
        found = empty_returns(settings.channels, settings.samples)
        met, random = int(np.count_nonzero(echoes.distance < receiver.farthest)), trigger.random
        draws = random.random(met, np.float32), random.standard_normal(met if settings.noise else 0, np.float32)
        count = receive(echoes, self.pattern, receiver, *draws, found)
        fields = {name: getattr(found, name)[:count] for name in self.ragged}
        return fields | {"ranges": found.ranges, "duration": receiver.fan_period * (settings.samples - 1)}

    def stamp(self, reading: Reading) -> float:
        """That of a sweep's first ray. The first sweep, of the rover at rest, begins before ROS's time does."""
        return max(reading.time - float(reading.duration), 0.0)

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return self._laser_scan(fields) if self.ros_type.endswith("LaserScan") else _point_cloud(fields)

    def _laser_scan(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        (ranges,), steps = fields["ranges"], max(self.settings.samples - 1, 1)
        intensities = np.zeros_like(ranges)
        intensities[np.isfinite(ranges)] = fields["intensity"]
        return {
            "angle_min": self._azimuths[0],
            "angle_max": self._azimuths[-1],
            "angle_increment": (self._azimuths[-1] - self._azimuths[0]) / steps,
            "time_increment": fields["duration"] / steps,
            "scan_time": 1 / self.settings.rate,
            "range_min": self.settings.range[0],
            "range_max": self.settings.range[1],
            "ranges": ranges,
            "intensities": intensities,
        }


def _point_cloud(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    points = np.empty(len(fields["points"]), _POINT)
    points["x"], points["y"], points["z"] = fields["points"].T
    points["intensity"], points["ring"] = fields["intensity"], fields["ring"]
    points["time"] = np.maximum(fields["time_offset"] + fields["duration"], 0)
    # A sweep that takes no time has no times, since programs that undo the skew divide by their span.
    layout = {
        name: where
        for name, where in (_POINT.fields or dict[str, Any]()).items()
        if name != "time" or fields["duration"]
    }
    return {
        "height": 1,
        "width": len(points),
        "fields": [(name, where[1], _UINT16 if name == "ring" else _FLOAT32, 1) for name, where in layout.items()],
        "point_step": _POINT.itemsize,
        "row_step": points.nbytes,
        "data": points.view(np.uint8),
        "is_dense": True,
    }
