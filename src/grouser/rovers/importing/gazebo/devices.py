"""Gazebo's IMUs, GNSS receivers, magnetometers and force-torque sensors as devices, and the plug-ins that act as such.

A sensor has the noise that its file gives it, which may be none.
"""

import math
from collections.abc import Mapping

from grouser.rovers.importing.gazebo.plugins import Plugin
from grouser.rovers.importing.gazebo.sensor import Sensor
from grouser.rovers.importing.gazebo.tags import Noise, content, skip_zeros
from grouser.rovers.importing.raw_model import Pose, RawModel
from grouser.rovers.importing.values import FALSE
from grouser.rovers.solids import rotation_from_rpy

_METRES_PER_DEGREE = 111_320.0  # of latitude
_FINEST_FIX = 1e-3  # m. gz-sim applies horizontal noise to degrees, so a figure below this is in degrees.
_EARTH_FIELD = 5e-5  # T, roughly
_DRIFT_TIME = 3600.0  # s, as hector_gazebo_plugins has it
_RATES = {"imu": 100.0, "gnss": 10.0, "magnetometer": 50.0, "force_torque": 100.0}  # assumed for "at every step"


def _rate(sensor: Sensor, plugin: Plugin | None, kind: str) -> float:
    return sensor.clamped("rate", sensor.rate(plugin, _RATES[kind]), 0.1, 2000)


def _names(sensor: Sensor, plugin: Plugin | None, topic: str = "~/out") -> tuple[str, str]:
    """The topic and the frame."""
    if plugin is None:
        return sensor.topic(), sensor.frame
    return plugin.output(topic), plugin.frame("frameName", "frameId") or sensor.frame or sensor.link


def _spread(sensor: Sensor, value: float, most: float = 10.0) -> float:
    return sensor.clamped("noise", value, 0, most)


def read_imu(sensor: Sensor) -> None:
    imu, plugin = sensor.node.find("imu"), sensor.take_plugin("gazebo_ros_imu_sensor")
    gyro, accelerometer = (
        sensor.noise(imu and imu.find("noise", old))
        if imu and imu.find("noise")
        else sensor.axes_noise(imu and imu.find(new))
        for old, new in (("rate", "angular_velocity"), ("accel", "linear_acceleration"))
    )
    content(imu and imu.find("noise", "type"))
    if imu and (reference := imu.find("orientation_reference_frame")):
        reference.is_read = content(reference.find("localization")) == "ENU"
    added = 0.0
    if plugin:
        plugin.text("bodyName")  # the sensor's link, again
        added = abs(sensor.value(plugin.find("gaussianNoise"), 0))
    gyro, accelerometer = (one._replace(white=math.hypot(one.white, added)) for one in (gyro, accelerometer))
    has_orientation = content(imu and imu.find("enable_orientation")).lower() not in FALSE
    _add_imu(sensor, plugin, "~/out", gyro, accelerometer, added if has_orientation else None)


def _add_imu(
    sensor: Sensor, plugin: Plugin | None, topic: str, gyro: Noise, accelerometer: Noise, orientation: float | None
) -> None:
    """Gazebo gives the noise of one sample, and Grouser takes its density."""
    rate = _rate(sensor, plugin, "imu")
    sensor.add_device(
        "imu",
        *_names(sensor, plugin, topic),
        rate=rate,
        gyro_noise=_spread(sensor, gyro.white / math.sqrt(rate)),
        accelerometer_noise=_spread(sensor, accelerometer.white / math.sqrt(rate)),
        gyro_bias=_spread(sensor, gyro.bias),
        accelerometer_bias=_spread(sensor, accelerometer.bias),
        orientation=orientation is not None,
        orientation_noise=_spread(sensor, orientation or 0.0, 1.0),
    )


def read_gnss(sensor: Sensor) -> None:
    receiver, plugin = (
        sensor.node.find("navsat") or sensor.node.find("gps"),
        sensor.take_plugin("gazebo_ros_gps_sensor"),
    )
    level, upward = (
        sensor.noise(receiver and receiver.find("position_sensing", way, "noise")) for way in ("horizontal", "vertical")
    )
    if not plugin and 0 < max(level) < _FINEST_FIX:
        sensor.note("Horizontal GNSS noise below 0.001 is taken to be in degrees, as gz-sim applies it")
        level = Noise(*(_METRES_PER_DEGREE * part for part in level))
    _add_gnss(sensor, plugin, "~/out", level, upward, _DRIFT_TIME)


def _add_gnss(
    sensor: Sensor, plugin: Plugin | None, topic: str, level: Noise, upward: Noise, drift_time: float
) -> None:
    """A bias wanders. Grouser takes the whole error, and the share of its variance that does so."""
    white, drift = level if any(level) else upward
    sensor.add_device(
        "gnss",
        *_names(sensor, plugin, topic),
        rate=_rate(sensor, plugin, "gnss"),
        preset="ideal",
        noise=_spread(sensor, math.hypot(*level), 1000),
        vertical_noise=_spread(sensor, math.hypot(*upward), 1000),
        wander=drift and (drift / math.hypot(white, drift)) ** 2,
        wander_time=sensor.clamped("time of the drift", drift_time, 0.01, 1e6),
    )


def read_magnetometer(sensor: Sensor) -> None:
    _add_magnetometer(sensor, None, sensor.axes_noise(sensor.node.find("magnetometer")))


def _add_magnetometer(sensor: Sensor, plugin: Plugin | None, noise: Noise) -> None:
    if max(noise) > _EARTH_FIELD:
        sensor.note("Magnetic noise above Earth's field in tesla is taken to be in gauss")
        noise = Noise(*(1e-4 * part for part in noise))
    white, bias = (_spread(sensor, part, _EARTH_FIELD) for part in noise)
    rate = _rate(sensor, plugin, "magnetometer")
    sensor.add_device("magnetometer", *_names(sensor, plugin, "magnetic"), rate=rate, noise=white, bias=bias)


def read_force_torque(sensor: Sensor, joint: str) -> None:
    """Gazebo measures at the joint, by default along the child link's axes and as the child's wrench on the parent."""
    options, plugin = sensor.node.find("force_torque"), sensor.take_plugin("gazebo_ros_ft_sensor")
    axes = content(options and options.find("frame")) or "child"
    if axes == "parent":
        sensor.note("Wrenches in the parent's frame are given in the child's")
    if axes != "sensor":
        sensor.X_MS = sensor.frames[sensor.link][0], sensor.X_MS[1]
    if options:
        skip_zeros(options)
    force, torque = (sensor.axes_noise(options and options.find(tag)) for tag in ("force", "torque"))
    if force.bias or torque.bias:
        sensor.note("The bias of these sensors is left out")
    is_reaction = content(options and options.find("measure_direction")) != "parent_to_child"
    _add_force_torque(sensor, plugin, joint, force.white, torque.white, is_reaction)


def _add_force_torque(
    sensor: Sensor, plugin: Plugin | None, joint: str, force: float, torque: float, is_reaction: bool
) -> None:
    sensor.add_device(
        "force_torque",
        *_names(sensor, plugin, "wrench"),
        rate=_rate(sensor, plugin, "force_torque"),
        joint=joint,
        direction="child_to_parent" if is_reaction else "parent_to_child",
        noise=_spread(sensor, force, 1000),
        torque_noise=_spread(sensor, torque, 1000),
    )


def read_plugin(raw: RawModel, plugin: Plugin, frames: Mapping[str, Pose]) -> bool:
    """Add the device that a plug-in of the model stands for, if it does."""
    if plugin.kind == "gazebo_ros_ft_sensor":
        if not (child := raw.jointed.get(joint := plugin.text("jointName"))):
            return False
        X_MS = frames[child.name][0], frames.get(joint, frames[child.name])[1]
        sensor = Sensor(raw, plugin.node, child.name, X_MS, frames)
        noise = abs(sensor.value(plugin.find("gaussianNoise"), 0))
        _add_force_torque(sensor, plugin, joint, noise, noise, is_reaction=False)
        return True
    reader = _LINK_PLUGINS.get(plugin.kind)
    if not reader or (link := plugin.text("bodyName") or raw.root.name) not in raw.bodies:
        return False
    reader(Sensor(raw, plugin.node, link, frames[link], frames), plugin)
    return True


def _read_imu_plugin(sensor: Sensor, plugin: Plugin) -> None:
    """The IMUs of hector_gazebo_plugins and of gazebo_plugins. Their slow drift is taken as a bias."""
    (R_ML, p_ML), shift = sensor.X_MS, sensor.values(plugin.find("xyzOffset"), 3)
    turn = sensor.values(plugin.find("rpyOffset"), 3)
    sensor.X_MS = (
        R_ML if turn is None else R_ML @ rotation_from_rpy(*turn),
        p_ML if shift is None else p_ML + R_ML @ shift,
    )
    gyro, accelerometer = (
        Noise(
            sensor.common(sensor.per_axis(plugin.find(f"{part}GaussianNoise", "gaussianNoise"))),
            sensor.common(sensor.per_axis(plugin.find(f"{part}Drift"))),
        )
        for part in ("rate", "accel")
    )
    heading = abs(sensor.value(plugin.find("yawGaussianNoise", "headingGaussianNoise"), 0))
    _add_imu(sensor, plugin, "imu", gyro, accelerometer, heading)


def _read_gnss_plugin(sensor: Sensor, plugin: Plugin) -> None:
    noise, drift, frequency = (
        sensor.per_axis(plugin.find(key)) for key in ("gaussianNoise", "drift", "driftFrequency")
    )
    level, upward = Noise(sensor.common(noise[:2]), sensor.common(drift[:2])), Noise(*map(float, (noise[2], drift[2])))
    _add_gnss(sensor, plugin, "fix", level, upward, 1 / float(frequency[0]) if frequency[0] else _DRIFT_TIME)


def _read_magnetic_plugin(sensor: Sensor, plugin: Plugin) -> None:
    """Its figures are in the unit of its `magnitude`."""
    sensor.note("Magnetometers give the world's field in tesla, as sensor_msgs/MagneticField")
    unit = _EARTH_FIELD / (abs(sensor.value(plugin.find("magnitude"), 1)) or 1)
    white, bias = (unit * sensor.common(sensor.per_axis(plugin.find(key))) for key in ("gaussianNoise", "drift"))
    plugin.text("useMagneticFieldMsgs")
    _add_magnetometer(sensor, plugin, Noise(min(white, _EARTH_FIELD), min(bias, _EARTH_FIELD)))


_LINK_PLUGINS = {
    "gazebo_ros_imu": _read_imu_plugin,
    "hector_gazebo_ros_imu": _read_imu_plugin,
    "hector_gazebo_ros_gps": _read_gnss_plugin,
    "hector_gazebo_ros_magnetic": _read_magnetic_plugin,
}
