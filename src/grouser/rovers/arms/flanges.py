"""Finds the end of an arm, where its tool goes. The pose's x points out of the arm."""

import math
from collections.abc import Sequence

import numpy as np

from grouser.rovers.arms.branches import across, middle, points_of, snapped, unit
from grouser.rovers.arms.hints import is_tool_name
from grouser.rovers.description import Link
from grouser.rovers.draft import Draft
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats

_APART = 2e-3  # m, below which two points give no direction
_OFF_THE_AXIS = 0.2  # of a link's size: a link whose middle is farther from its joint's axis swings, and does not roll
_BURIED = 0.02  # m: a tool frame that is farther behind the link's end has something mounted on it


def tool_frames(draft: Draft, link: str) -> list[str]:
    """The frames on a link whose names are those of a tool."""
    on_link = [name for name, mount in draft.mounts.items() if mount.link == link != name]
    return [name for name in on_link if is_tool_name(name) and ":" not in name]


def flange(draft: Draft, chain: Sequence[Link], frame: str = "") -> Floats:
    """The flange's pose: the named frame, or else the last link's outermost tool frame, or else its far end."""
    last, ahead = chain[-1], _outward(chain)
    offsets = {name: np.subtract(draft.mounts[name].position, last.origin) for name in tool_frames(draft, last.name)}
    end = (np.vstack([last.origin, points_of([last])]) - last.origin) @ ahead
    exposed = [name for name, offset in offsets.items() if offset @ ahead > end.max() - _BURIED]
    frame = frame or max(exposed, key=lambda name: float(np.linalg.norm(offsets[name])), default="")
    if not frame:
        return rigid(facing(ahead), last.origin + end.max() * ahead)
    offset = np.subtract(draft.mounts[frame].position, last.origin)
    if np.linalg.norm(across(offset, ahead)) > max(abs(offset @ ahead), _APART):
        ahead = unit(offset)
    # Models disagree on which of a tool frame's axes points outward.
    axes = draft.rotations.get(frame, np.eye(3)).T
    return rigid(facing(snapped(ahead, axes, 60 if frame in draft.rotations else 5)), draft.mounts[frame].position)


def _outward(chain: Sequence[Link]) -> Floats:
    """The direction out of the arm: along the last link if that swings, and otherwise along its joint's axis."""
    last = chain[-1]
    assert last.joint
    axis, points = np.array(last.joint.axis), np.vstack([last.origin, points_of([last])]) - last.origin
    lead = middle(points)
    steps = (np.subtract(last.origin, link.origin) for link in chain[::-1])
    step = unit(next((step for step in steps if np.linalg.norm(step) > _APART), np.zeros(3)))
    sideways = np.linalg.norm(across(lead, axis))
    if sideways > max(abs(lead @ axis), _OFF_THE_AXIS * np.ptp(points, axis=0).max(), _APART):
        return snapped(across(lead, axis), np.vstack([across(step, axis), np.eye(3)]), 15)
    if abs(step @ axis) > 0.5:
        return math.copysign(1.0, step @ axis) * axis
    if last.joint.kind == "slide" and abs(axis[2]) > 0.9:  # the quill of a SCARA or a gantry
        return -math.copysign(1.0, axis[2]) * axis
    if abs(lead @ axis) > _APART:
        return math.copysign(1.0, lead @ axis) * axis
    return step if step.any() else axis


def facing(ahead: Floats) -> Floats:
    """A rotation whose x column is `ahead`, and whose y is level."""
    left = np.cross((0, 0, 1), ahead) if abs(ahead[2]) < 0.999 else np.array([0.0, 1.0, 0.0])
    up = unit(np.cross(ahead, left))
    return np.column_stack([ahead, np.cross(up, ahead), up])
