"""What a URDF's <gazebo> tags add to it: sensors, plug-ins and springs."""

from grouser.rovers.importing.gazebo.sensors import leave_out, read_sensors
from grouser.rovers.importing.gazebo.tags import TagReader, skip_what_has_no_effect
from grouser.rovers.importing.raw_model import RawModel
from grouser.rovers.importing.unread import Node

_INTERFACES = ("command_interface", "state_interface")
_EXTENSIONS = ("gazebo", "ros2_control", "transmission")


def read_extensions(robot: Node, raw: RawModel) -> None:
    for extension in robot.children:
        if extension.tag in _EXTENSIONS and not any(one.attributes or one.has_unread_text for one in extension.walk()):
            extension.skip()  # it has no name or figure in it
    for control in robot.findall("ros2_control"):
        raw.has_control_tags |= bool(control.findall("joint"))
        _skip_declarations(control)
    jointed, links = raw.jointed, raw.link_poses
    frames = {"__model__": links[raw.root.name]} | {name: links[body.name] for name, body in jointed.items()} | links
    sensors, plugins = [], []
    for tag in robot.findall("gazebo"):
        reference = tag.get("reference")
        reader = TagReader(raw, reference, frames)
        skip_what_has_no_effect(tag)
        if reference in jointed:
            joint = jointed[reference].joint
            joint.stiffness = abs(reader.value(tag.find("springStiffness"), joint.stiffness))
            joint.spring_reference = reader.value(tag.find("springReference"), joint.spring_reference)
        sensors += [(reference, sensor) for sensor in tag.findall("sensor")]
        plugins += tag.findall("plugin")
    read_sensors(raw, sensors, plugins, frames)
    for node in robot.walk():
        if node.tag == "sensor" and not node.is_read:
            leave_out(raw, node)


def _skip_declarations(control: Node) -> None:
    """Every motor takes every kind of command, so only the parameters of a joint's interfaces can matter."""
    control.skip_children("hardware", "sensor")
    joints = control.findall("joint")
    for node in (control, *joints, *(one for joint in joints for one in joint.findall(*_INTERFACES))):
        node.get("name")
    control.get("type")
