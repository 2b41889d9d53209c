"""Gazebo's ray sensors as lidars."""

import math

from grouser.rovers.importing.gazebo.plugins import Plugin
from grouser.rovers.importing.gazebo.sensor import Sensor
from grouser.rovers.importing.unread import Node

LIDAR_TYPES = ("ray", "gpu_ray", "lidar", "gpu_lidar")

_PLUGINS = r"gazebo_ros_(ray_sensor|(gpu_|block_)?laser|(velodyne|ouster)_(gpu_)?laser)"
_SCAN_PLUGINS = ("gazebo_ros_laser", "gazebo_ros_gpu_laser")
_MOST_SAMPLES, _MOST_CHANNELS, _MOST_RAYS, _FARTHEST, _FASTEST = 16384, 256, 2**20, 500.0, 100.0
_WIDEST = 360.09  # degrees; files write a turn as 6.284
_RATE = 10.0  # Hz, assumed where Gazebo would scan at every step


def is_range_finder(sensor: Node) -> bool:
    """Whether a plug-in publishes the sensor as a sensor_msgs/Range, which is no lidar's type."""
    return any(
        node.attributes.get("filename", "").endswith(("ros_range.so", "ros_sonar.so")) or node.peek().endswith("/Range")
        for node in sensor.walk()
    )


def read_lidar(sensor: Sensor) -> None:
    """The defaults are Gazebo's."""
    rays, plugin = sensor.node.find("ray") or sensor.node.find("lidar"), sensor.take_plugin(_PLUGINS)
    channels, low, high = _fan(sensor, rays and rays.find("scan", "vertical"), 1, _MOST_CHANNELS)
    most = min(_MOST_SAMPLES, _MOST_RAYS // channels)
    samples, first, last = _fan(sensor, rays and rays.find("scan", "horizontal"), 640, most)
    low, high = (sensor.clamped("vertical angle", angle, -90, 90) for angle in (low, high))
    turns = 360 * math.trunc(first / 360)
    first, last = first - turns, first - turns + sensor.clamped("horizontal span", last - first, 0, _WIDEST)
    noise = sensor.white_noise(rays and rays.find("noise"))
    if plugin:
        noise = math.hypot(noise, sensor.value(plugin.find("gaussianNoise"), 0))
    is_scan = _is_scan(sensor, plugin, channels)
    if is_scan and channels > 1:
        sensor.note("Of a lidar with several channels, a LaserScan has the middle one")
        low = high = low + (high - low) * (channels // 2) / (channels - 1)
        channels = 1
    sensor.add_device(
        "lidar",
        plugin.output() if plugin else sensor.topic("" if is_scan else "/points"),
        (plugin.frame("frameName") or sensor.frame or sensor.link) if plugin else sensor.frame,
        rate=sensor.clamped("rate", sensor.rate(plugin, _RATE), 0.1, _FASTEST),
        channels=channels,
        samples=samples,
        horizontal_fov_deg=[first, last],
        vertical_fov_deg=[low, high],
        range=_range(sensor, rays and rays.find("range"), plugin),
        noise=sensor.clamped("noise", noise, 0, 10),
        resolution=sensor.clamped("resolution", sensor.value(rays and rays.find("range", "resolution"), 0), 0, 1),
        output="scan" if is_scan else "cloud",
    )


def _fan(sensor: Sensor, element: Node | None, default: int, most: int) -> tuple[int, float, float]:
    """How many readings there are, and the angles in degrees of the first and the last."""
    count, factor, *ends = (
        sensor.value(element and element.find(tag), usual)
        for tag, usual in (("samples", default), ("resolution", 1), ("min_angle", 0), ("max_angle", 0))
    )
    if factor > 0 and count >= 1:
        count = max(count * factor, 1)
    count = int(sensor.clamped("samples", round(count), 1, most))
    if ends[0] > ends[1]:
        sensor.note("Lidars whose min_angle is above their max_angle have the two swapped")
    first, last = (round(math.degrees(end), 6) for end in sorted(ends))
    return count, first, last if count > 1 else first


def _is_scan(sensor: Sensor, plugin: Plugin | None, channels: int) -> bool:
    """gz-sim publishes both types, of which each lidar gets the one that holds all its rays."""
    if plugin is None:
        return channels == 1
    stated = plugin.text("outputType").rpartition("/")[2]
    if stated not in ("", "LaserScan", "PointCloud2") or plugin.kind == "gazebo_ros_block_laser":
        sensor.note("Lidars of another type of message are published as PointCloud2")
    return stated == "LaserScan" or plugin.kind in _SCAN_PLUGINS


def _range(sensor: Sensor, element: Node | None, plugin: Plugin | None) -> list[float]:
    near, far = (sensor.value(element and element.find(tag), 0) for tag in ("min", "max"))
    if far <= 0:
        sensor.note("Lidars with no range reach 30 m")
        far = 30.0
    if plugin:
        near = max(near, sensor.value(plugin.find("min_range"), 0))
        far = min(far, sensor.value(plugin.find("max_range"), 0) or far)
    far = sensor.clamped("range", far, 0.02, _FARTHEST)
    return [sensor.clamped("least range", near, 0, far - 0.01), far]
