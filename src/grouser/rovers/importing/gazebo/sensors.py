"""Hands each of a model's sensors and plug-ins to the reader of its kind, and names those that have none."""

from collections.abc import Callable, Mapping, Sequence

from grouser.rovers.importing.gazebo.cameras import CAMERA_TYPES, read_cameras
from grouser.rovers.importing.gazebo.devices import (
    read_force_torque,
    read_gnss,
    read_imu,
    read_magnetometer,
    read_plugin,
)
from grouser.rovers.importing.gazebo.drives import read_drive
from grouser.rovers.importing.gazebo.lidar import LIDAR_TYPES, is_range_finder, read_lidar
from grouser.rovers.importing.gazebo.plugins import Plugin
from grouser.rovers.importing.gazebo.sensor import Sensor
from grouser.rovers.importing.gazebo.tags import TagReader
from grouser.rovers.importing.raw_model import OTHER_SENSORS, Pose, RawModel
from grouser.rovers.importing.unread import Node

_READERS: dict[str, Callable[[Sensor], None]] = {
    **dict.fromkeys(LIDAR_TYPES, read_lidar),
    **dict.fromkeys(("gps", "navsat"), read_gnss),
    "imu": read_imu,
    "magnetometer": read_magnetometer,
}
#: The systems with which gz-sim runs the sensors that a model declares.
_SENSOR_SYSTEMS = ("gz_sensors", "gz_imu", "gz_navsat", "gz_magnetometer", "gz_forcetorque")


def read_sensors(
    raw: RawModel, sensors: Sequence[tuple[str, Node]], plugins: Sequence[Node], frames: Mapping[str, Pose]
) -> None:
    """Add a model's sensors, and the topics of its own plug-ins, once `raw` has all its bodies and joints.

    Each sensor comes with the name of its link or joint. `frames` holds the pose in the model of every link, joint and
    frame, and of "__model__". The links' poses also become their frames in `tf`.
    """
    raw.link_poses |= {name: frames[name] for name in raw.bodies if name in frames}
    own = [Plugin(node, raw.notes) for node in plugins]
    realsenses = [plugin for plugin in own if plugin.kind == "realsense_gazebo_plugin"]
    for reference, node in sensors:
        if sensor := _read_sensor(raw, reference, node, _in_scope(frames, reference), realsenses):
            own += sensor.plugins
        else:
            leave_out(raw, node)
    for plugin in own:
        if plugin.kind in _SENSOR_SYSTEMS:
            plugin.node.skip()
        elif plugin in realsenses or read_plugin(raw, plugin, frames):
            plugin.finish()
        elif not read_drive(TagReader(raw, plugin.name, frames), plugin):
            plugin.leave_out()


def _in_scope(frames: Mapping[str, Pose], reference: str) -> Mapping[str, Pose]:
    """In a nested model, names are first looked for in that model."""
    scope = reference.rpartition("::")[0] + "::"
    inner = {name.removeprefix(scope): pose for name, pose in frames.items() if name.startswith(scope)}
    return {**frames, **inner} if inner else frames


def _read_sensor(
    raw: RawModel, reference: str, node: Node, frames: Mapping[str, Pose], realsenses: list[Plugin]
) -> Sensor | None:
    kind = node.get("type")
    if kind == "force_torque" and reference in raw.jointed:
        link = raw.jointed[reference].name
        sensor = Sensor(raw, node, link, frames.get(reference) or frames[link], frames)
        read_force_torque(sensor, reference)
        return sensor
    is_camera = kind in CAMERA_TYPES and node.find("camera")
    if reference not in raw.bodies or not (is_camera or kind in _READERS) or is_range_finder(node):
        return None
    sensor = Sensor(raw, node, reference, frames[reference], frames)
    if is_camera:
        read_cameras(sensor, realsenses)
    else:
        _READERS[kind](sensor)
    return sensor


def leave_out(raw: RawModel, sensor: Node) -> None:
    """The note on a sensor covers its plug-ins."""
    kind = sensor.get("type") or next((one.tag for one in sensor.children if one.tag in ("ray", "camera")), "")
    name = sensor.get("name") or "unnamed"
    raw.notes.add(OTHER_SENSORS, f"{name} ({kind})" if kind else name, in_full=True)
    sensor.skip()
