"""A Gazebo plug-in's keys, and the full names that ROS gives to its topics."""

import re

from grouser.rovers.importing.gazebo.tags import content, skip_what_has_no_effect, skip_zeros
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.unread import Node
from grouser.rovers.ros_model import is_topic

SERVED = " (Grouser serves its topics)"
_GZ_SYSTEM = re.compile(r"(?:gz_sim|ignition_gazebo)\d*_(.*)")


class Plugin:
    """`kind` is its library's name, such as "gazebo_ros_laser", or "gz_diff_drive" for a system of gz-sim."""

    def __init__(self, node: Node, notes: Notes) -> None:
        self.node, self._notes, node.is_read = node, notes, True
        self.name = node.get("name").rpartition("::")[2] or node.get("filename") or "unnamed"
        library = re.sub(r"^(.*/)?(lib)?|([-_]system)?(\.so|\.dylib|\.dll)?$", "", node.get("filename"))
        self.kind = _GZ_SYSTEM.sub(r"gz_\1", library.replace("-", "_").lower())
        ros = node.find("ros")
        self.namespace = joined("/", content(ros and ros.find("namespace")) or self.text("robotNamespace", "namespace"))
        rules = [word for one in (ros.findall("remapping", "argument") if ros else ()) for word in content(one).split()]
        self._rules = [rule.split(":=", 1) for rule in rules if ":=" in rule]
        self.namespace = next((target for source, target in self._rules if source == "__ns"), self.namespace)
        if ros:
            ros.skip_children("qos")

    def find(self, *keys: str) -> Node | None:
        """The child with the first of these keys. ROS 1 spells one as frameName, and ROS 2 as frame_name."""
        for key in keys:
            for child in self.node.children:
                if child.tag.replace("_", "").lower() == key.replace("_", "").lower():
                    child.is_read = True
                    return child
        return None

    def text(self, *keys: str) -> str:
        """The first of these keys that has a value. All are marked as read."""
        return next(filter(None, [content(self.find(key)) for key in keys]), "")

    def frame(self, *keys: str) -> str:
        """A frame's name, without the leading slash that tf2 refuses."""
        return self.text(*keys).lstrip("/")

    def topic(self, name: str, node: str = "") -> str:
        """The full name of a topic, after remapping. `node` is the ROS node's name, if it is not the plug-in's."""
        full = self._expanded(name, node)
        for source, target in self._rules:
            owner, _, source = source.rpartition(":")
            if owner in ("", node or self.name) and self._expanded(source, node) == full:
                return checked_topic(self._expanded(target, node), self._notes)
        return checked_topic(full, self._notes)

    def output(self, default: str = "~/out") -> str:
        """The topic of a sensor's plug-in. ROS 2 remaps `default`, and ROS 1 has a key."""
        stated = self.text("topicName", "topic")
        is_remapped = any(self._expanded(source, "") == self._expanded(default, "") for source, _ in self._rules)
        return self.topic(default if is_remapped else stated or default)

    def _expanded(self, name: str, node: str) -> str:
        return joined(self.namespace, f"{node or self.name}/{name[1:]}" if name.startswith("~") else name)

    def finish(self) -> None:
        """Skip the keys that ask for nothing. The others that were not read are reported."""
        skip_what_has_no_effect(self.node)
        skip_zeros(self.node)

    def leave_out(self, is_served: bool = False) -> None:
        self._notes.add("Gazebo plugins are not run", self.name + SERVED * is_served, in_full=True)
        self.node.skip()


def joined(namespace: str, name: str) -> str:
    """A name in a namespace. One that begins with a slash is in none."""
    return (
        re.sub("/+", "/", name if name.startswith("/") or not namespace else f"{namespace}/{name}").rstrip("/") or "/"
    )


def checked_topic(name: str, notes: Notes) -> str:
    """The name from the root, or "" if there is none that ROS 2 accepts."""
    if name and not is_topic(name := joined("/", name)):
        notes.add("Topics whose names ROS 2 does not accept are left out", name[:80], in_full=True)
        return ""
    return name
