"""What every Gazebo sensor has: a link, a pose, a rate, a topic, a frame and perhaps a plug-in that publishes it."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from grouser.rovers.importing.gazebo.plugins import Plugin, checked_topic
from grouser.rovers.importing.gazebo.tags import TagReader, content, skip_what_has_no_effect
from grouser.rovers.importing.raw_model import NamedFrame, Pose, RawModel, unique
from grouser.rovers.importing.unread import Node

_FRAME_TAGS = ("gz_frame_id", "ignition_frame_id", "ign_frame_id", "frame_id")
_SAME_PLACE, _SAME_WAY = 1e-3, 0.3  # m and degrees; files write a right angle as 1.57


class Sensor(TagReader):
    """`link` carries it. `node` is a <sensor>, or a plug-in of the model that acts as one."""

    def __init__(self, raw: RawModel, node: Node, link: str, parent: Pose, frames: Mapping[str, Pose]) -> None:
        super().__init__(raw, node.get("name") or link, frames)
        self.node, self.link, node.is_read = node, link, True
        skip_what_has_no_effect(node)
        self.X_MS = self.pose(node, parent)
        self.plugins = [Plugin(one, raw.notes) for one in node.findall("plugin")]
        #: What gz-sim calls them. Gazebo Classic leaves both to the plug-in.
        self._topic = content(node.find("topic"))
        self.frame = next(filter(None, [content(node.find(tag)) for tag in _FRAME_TAGS]), "").lstrip("/")

    def topic(self, suffix: str = "") -> str:
        return checked_topic(self._topic and self._topic + suffix, self.raw.notes)

    def take_plugin(self, kinds: str) -> Plugin | None:
        """Its first plug-in whose kind matches this pattern."""
        plugin = next((one for one in self.plugins if re.fullmatch(kinds, one.kind)), None)
        if plugin:
            self.plugins.remove(plugin)
            plugin.finish()
        return plugin

    def rate(self, plugin: Plugin | None, default: float) -> float:
        """A plug-in can only lower the sensor's rate. In Gazebo, zero means every step."""
        elements = [self.node.find("update_rate"), plugin.find("updateRate", "updateRateHZ") if plugin else None]
        return min((rate for one in elements if (rate := self.value(one, 0)) > 0), default=default)

    def check_frame(self, frame: str, X_MD: Pose, is_directed: bool = True) -> None:
        """Note a frame of the model that the messages name, though their data is in another: D."""
        if frame not in self.raw.bodies or frame not in self.frames:
            return
        (R_MF, p_MF), (R_MD, p_MD) = self.frames[frame], X_MD
        angle = math.degrees(math.acos(np.clip((np.trace(R_MF.T @ R_MD) - 1) / 2, -1, 1))) * is_directed
        offsets = [f"{math.dist(p_MF, p_MD):.3g} m"] * (math.dist(p_MF, p_MD) > _SAME_PLACE)
        if offsets := offsets + [f"{angle:.3g}°"] * (angle > _SAME_WAY):
            text = "A sensor is not exactly at the ROS frame that its messages name, as in Gazebo (key: frame)"
            self.note(text, f"{frame}, by {' and '.join(offsets)}")

    def add_device(self, kind: str, topic: str, frame: str, **keys: Any) -> None:
        R_MS, p_MS = self.X_MS
        self.check_frame(frame, self.X_MS, is_directed=kind != "gnss")
        table = {"kind": kind, "optional": True, **keys, "topic": topic, "frame": frame[:200]}
        name = unique(self.owner, self.raw.devices)
        self.raw.devices[name] = NamedFrame(self.link, p_MS, R_MS[:, 0], R_MS[:, 2], device=table)
