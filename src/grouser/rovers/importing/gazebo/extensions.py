"""What a URDF's <gazebo> tags add to it: sensors, plug-ins and springs."""

from grouser.rovers.importing.gazebo.sensors import leave_out, read_sensors
from grouser.rovers.importing.gazebo.tags import TagReader, skip_what_has_no_effect
from grouser.rovers.importing.raw_model import RawModel
from grouser.rovers.importing.unread import Node

_EXTENSIONS = ("gazebo", "ros2_control", "transmission")


def read_extensions(robot: Node, raw: RawModel) -> None:
    for extension in robot.children:
        if extension.tag in _EXTENSIONS and not any(one.attributes or one.has_unread_text for one in extension.walk()):
            extension.skip()  # it has no name or figure in it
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
    for section in robot.children:
        for node in section.walk() if section.tag != "ros2_control" else ():  # there, a <sensor> only names one
            if node.tag == "sensor" and not node.is_read:
                leave_out(raw, node)
