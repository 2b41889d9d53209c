"""Numbers, switches and poses in Gazebo's tags.

They are no part of the rover's mechanics, so one that cannot be read is noted and does not stop the import.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from grouser.rovers.importing.raw_model import Pose, RawModel
from grouser.rovers.importing.unread import Node
from grouser.rovers.importing.values import FALSE, TRUE, parse_numbers, rotation_from_xyzw
from grouser.rovers.solids import rotation_from_rpy
from grouser.support.arrays import Floats

_ZERO = re.compile(r"false|[-+]?[0.]+(e[-+]?\d+)?", re.IGNORECASE)

# What cannot change the rover: looks, and how Gazebo stores or solves the same model.
_WITHOUT_EFFECT = (
    *("material", "visual", "visualize", "always_on", "alwaysOn", "enable_metrics"),
    *("provideFeedback", "implicitSpringDamper", "disableFixedJointLumping", "preserveFixedJoint"),
)
_DEFAULT_SWITCHES = {"gravity": TRUE} | dict.fromkeys(
    ("turnGravityOff", "static", "selfCollide", "self_collide", "triggered"), FALSE
)


class Noise(NamedTuple):
    """Standard deviations: of each sample, and of a bias that is drawn once."""

    white: float = 0.0
    bias: float = 0.0


def content(element: Node | None) -> str:
    """An element's value: its `value` attribute, as old files have it, or else its text."""
    return (element.get("value") or element.text()).strip("\"'") if element else ""


def skip_what_has_no_effect(element: Node) -> None:
    element.skip_children(*_WITHOUT_EFFECT)
    for child in element.children:
        if child.tag in _DEFAULT_SWITCHES and content(child).lower() in _DEFAULT_SWITCHES[child.tag]:
            child.skip()


def skip_zeros(element: Node) -> None:
    """Skip the children that ask for nothing: those that are empty, false or all zeros."""
    for child in element.children:
        if all(map(_ZERO.fullmatch, child.peek().split())) and not child.children and not child.attributes:
            child.skip()


class TagReader:
    """Reads the tags of `owner`: a link, a joint or a sensor. `frames` holds poses in the model, by name."""

    def __init__(self, raw: RawModel, owner: str, frames: Mapping[str, Pose]) -> None:
        self.raw, self.owner, self.frames = raw, owner, frames

    def note(self, text: str, detail: str = "") -> None:
        self.raw.notes.add(text, f"{self.owner} ({detail})" if detail else self.owner, in_full=True)

    def value(self, element: Node | None, default: float) -> float:
        values = self.values(element, 1)
        return default if values is None else float(values[0])

    def values(self, element: Node | None, count: int) -> Floats | None:
        if element is None or not (text := content(element)):
            return None
        if (values := parse_numbers(text, count)) is None:
            self.reject(element)
        return values

    def per_axis(self, element: Node | None) -> Floats:
        """Three magnitudes, of which one may stand for all."""
        values = self.values(element, 1 if len(content(element).split()) == 1 else 3)
        return np.zeros(3) if values is None else np.resize(abs(values), 3)

    def reject(self, element: Node) -> None:
        place = f" of {self.owner}" if self.owner else ""
        what = f'<{element.tag}> "{" ".join(content(element).split())[:60]}"{place}'
        self.raw.notes.add("Gazebo tags that are not valid are left out", what, in_full=True)

    def clamped(self, key: str, value: float, low: float, high: float) -> float:
        held = min(max(value, low), high)
        if held != value:
            self.note("Sensors' figures are held to Grouser's limits", f"{key} {value:g} to {held:g}")
        return held

    def common(self, values: Sequence[float] | Floats) -> float:
        """One standard deviation for several axes."""
        if not math.isclose(min(values), max(values), rel_tol=1e-3):
            self.note("Noise that differs between axes is taken as its root mean square")
        return math.hypot(*values) / math.sqrt(len(values))

    def noise(self, element: Node | None) -> Noise:
        """Gazebo draws a bias round `bias_mean`, and gives it either sign."""
        if element is None:
            return Noise()
        kind = element.get("type") or content(element.find("type")) or "gaussian"
        if kind == "none":
            element.skip()
            return Noise()
        if not kind.startswith("gaussian"):
            self.note("Noise of an unknown type is taken as Gaussian", kind[:30])
        skip_zeros(element)
        white = abs(self.value(element.find("stddev"), 0))
        return Noise(white, math.hypot(*(self.value(element.find(tag), 0) for tag in ("bias_mean", "bias_stddev"))))

    def white_noise(self, element: Node | None) -> float:
        """For a sensor that can have no bias."""
        noise = self.noise(element)
        if noise.bias:
            self.note("The bias of these sensors is left out")
        return noise.white

    def axes_noise(self, element: Node | None) -> Noise:
        """The noise of an element that has a <noise> in each of <x>, <y> and <z>."""
        whites, biases = zip(*(self.noise(element and element.find(axis, "noise")) for axis in "xyz"), strict=True)
        return Noise(self.common(whites), self.common(biases))

    def pose(self, element: Node, parent: Pose) -> Pose:
        """An element's pose in the model. SDFormat gives it in the parent element's frame, or in one that it names."""
        pose = element.find("pose")
        if pose is None:
            return parent
        frame = pose.get("relative_to") or pose.get("frame")
        if frame and frame not in self.frames:
            text = "Poses relative_to a frame that is no link or joint are taken from their own link"
            self.raw.notes.add(text, f"{frame} (in {self.owner})")
        R_MP, p_MP = self.frames.get(frame, parent)
        R_PE, p_PE = self._relative_pose(pose)
        return R_MP @ R_PE, p_MP + R_MP @ p_PE

    def _relative_pose(self, pose: Node) -> Pose:
        form, degrees = pose.get("rotation_format") or "euler_rpy", pose.get("degrees").lower() or "false"
        values = self.values(pose, 7 if form == "quat_xyzw" else 6)
        if values is None:
            return np.eye(3), np.zeros(3)
        rotation = None
        if form == "quat_xyzw":
            rotation = rotation_from_xyzw(values[3:])
        elif form == "euler_rpy" and degrees in TRUE + FALSE:
            rotation = rotation_from_rpy(*(np.radians(values[3:]) if degrees in TRUE else values[3:]))
        if rotation is None:
            self.reject(pose)
            return np.eye(3), np.zeros(3)
        return rotation, values[:3]
