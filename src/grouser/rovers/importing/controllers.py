"""The topics of a model's ros2_control controllers, from the YAML files that its Gazebo plug-in names."""

import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal
from xml.etree.ElementTree import Element

import yaml

from grouser.rovers.importing.gazebo.drives import add_odometry, leave_odom_tf
from grouser.rovers.importing.gazebo.plugins import SERVED, Plugin, joined
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import ControllerFile, RawModel
from grouser.rovers.importing.unread import Node
from grouser.rovers.ros_model import COMMAND_TIMEOUT, CommandTopic
from grouser.support.errors import InputError
from grouser.support.text import read_text

_Table = dict[str, Any]

_MAX_BYTES, _MAX_DEPTH, _MAX_NODES = 1_000_000, 6, 1000
_MODES: dict[str, Literal["torque", "speed", "position"]] = {
    "effort": "torque",
    "velocity": "speed",
    "position": "position",
}
_NO_CONTROLLERS = "The model names no file that declares its ros2_control controllers (key: controllers)"
_STEERING = ("steering_controller", "mecanum_drive_controller", "omni_wheel_drive_controller")
_BROADCASTERS = {"imu_sensor_broadcaster": "imu", "force_torque_sensor_broadcaster": "wrench"}
_BROADCASTERS |= {"gps_sensor_broadcaster": "gps/fix", "magnetometer_broadcaster": "magnetic_field"}


def read_controllers(raw: RawModel, given: str | None, resolver: FileResolver) -> None:
    """Every declared controller is taken to be running. `given` is the user's file, which replaces the model's."""
    sources = raw.controller_files
    if raw.has_control_tags and not (sources or given):
        raw.notes.add(_NO_CONTROLLERS)
    if given:
        unmapped = ControllerFile([], "/", Plugin(Node(Element("plugin")), raw.notes).topic)
        sources = [next(iter(sources), unmapped)._replace(names=[given])]
    for source in sources:
        nodes = [node for name in source.names for node in _read(name, resolver, raw)]
        declared = _parameters(nodes, source, "controller_manager")
        kinds = {path.rpartition("/")[2]: table["type"] for path, table in nodes if "type" in table}
        kinds |= {
            name: table["type"] for name, table in declared.items() if isinstance(table, dict) and "type" in table
        }
        kinds |= {name.removesuffix(".type"): kind for name, kind in declared.items() if name.endswith(".type")}
        if not source.names or (nodes and not kinds):
            raw.notes.add(_NO_CONTROLLERS)
        for name, kind in kinds.items():
            parameters = _parameters(nodes, source, name)
            is_served = _add(raw, str(kind), parameters, partial(source.topic, node=name))
            raw.notes.add("Controllers are not run", name + (SERVED if is_served else f" ({kind!s:.80})"), in_full=True)


def _read(name: str, resolver: FileResolver, raw: RawModel) -> list[tuple[str, _Table]]:
    """The parameters in a file, each table with the pattern of the nodes that it is for."""
    shown = name if "package://" in name or "$(" in name else name.rpartition("/")[2]
    if not (path := resolver.file(name)):
        raw.notes.add("Missing files of controllers are left out (packages.NAME = FOLDER says where one is)", shown)
        return []
    try:
        document = yaml.safe_load(read_text(path, _MAX_BYTES))
    except (yaml.YAMLError, InputError, RecursionError, ValueError):
        raw.notes.add("Files of controllers that are not valid YAML are left out", shown)
        return []
    nodes = [node for node, _ in zip(_nodes(document, ""), range(_MAX_NODES), strict=False) if node]
    if not nodes:
        raw.notes.add("Files of controllers with no ros__parameters are left out", shown)
    return nodes


def _nodes(table: Any, path: str, depth: int = 0) -> Iterator[tuple[str, _Table] | None]:
    """None stands for each table on the way, so that the caller can bound a file whose aliases multiply."""
    if not isinstance(table, dict) or depth > _MAX_DEPTH:
        return
    yield None
    for key, value in table.items():
        if key == "ros__parameters" and isinstance(value, dict):
            yield path, {str(name): one for name, one in value.items()}
        else:
            yield from _nodes(value, joined("/", f"{path}/{key}"), depth + 1)


def _parameters(nodes: list[tuple[str, _Table]], source: ControllerFile, node: str) -> _Table:
    """Launch files often put a namespace before a file's names, so a name without one matches too."""
    names = (joined(source.namespace, node), f"/{node}")
    patterns = [((pattern, pattern.replace("/**/", "/")), table) for pattern, table in nodes]
    tables = [table for forms, table in patterns if any(fnmatchcase(name, one) for name in names for one in forms)]
    return {key: value for table in tables for key, value in table.items()}


def _add(raw: RawModel, kind: str, parameters: Mapping[str, Any], topic: Callable[[str], str]) -> bool:
    """Whether the controller is of a type that is known here. Its topics are those of any release of ROS 2."""
    package, listed = kind.partition("/")[0], parameters.get("joints")
    joints = tuple(one for one in listed if isinstance(one, str)) if isinstance(listed, list) else ()
    if package in ("diff_drive_controller", "tricycle_controller") or package.endswith(_STEERING):
        _add_drive(raw, package, parameters, topic)
    elif package == "joint_state_broadcaster":
        raw.add_topics(
            ("joint_states", topic("~/joint_states" if parameters.get("use_local_topics") else "joint_states"))
        )
    elif package == "joint_trajectory_controller" and joints:
        raw.add_commands(CommandTopic(topic("~/joint_trajectory"), "trajectory", joints))
    elif package in _BROADCASTERS and (name := parameters.get("sensor_name")) in list(raw.devices):
        table = raw.devices[name].device
        table["frame"] = table["frame"] or _text(parameters, "frame_id")
        raw.add_topics((f"device/{name}", topic(f"~/{_BROADCASTERS[package]}")))
    else:
        is_forward = kind.endswith("/ForwardCommandController")
        interface = _text(parameters, "interface_name") if is_forward else package.removesuffix("_controllers")
        if interface not in _MODES or not joints or not (is_forward or "/JointGroup" in kind):
            return False
        raw.add_commands(CommandTopic(topic("~/commands"), "array", joints, _MODES[interface]))
    return True


def _add_drive(raw: RawModel, package: str, parameters: Mapping[str, Any], topic: Callable[[str], str]) -> None:
    command = "~/reference" if package.endswith(_STEERING[:2]) else "~/cmd_vel"
    timeout = parameters.get("cmd_vel_timeout", parameters.get("reference_timeout"))
    if not isinstance(timeout, int | float | None):
        raw.notes.add(f"Timeouts of controllers that are not numbers are {COMMAND_TIMEOUT:g} s", reprlib.repr(timeout))
    if package == "tricycle_controller" and isinstance(timeout, int):
        timeout /= 1000
    timeout = float(timeout) if isinstance(timeout, int | float) and timeout > 0 else COMMAND_TIMEOUT
    stamped = CommandTopic(topic(command), "stamped_twist", timeout=timeout)
    raw.add_commands(stamped, replace(stamped, topic=topic(f"{command}_unstamped"), kind="twist"))
    odometry = topic("~/odometry" if command == "~/reference" else "~/odom")
    add_odometry(raw, odometry, _text(parameters, "odom_frame_id"), _text(parameters, "base_frame_id"))
    if parameters.get("enable_odom_tf") is False:
        leave_odom_tf(raw, package)


def _text(parameters: Mapping[str, Any], key: str) -> str:
    value = parameters.get(key)
    return value.lstrip("/")[:200] if isinstance(value, str) else ""
