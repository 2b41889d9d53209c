"""Puts a world's models where its <state> saved them, and sorts their links into scenery, loose bodies and robots."""

import math
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.elements import own_pose, skip_defaults, switch
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.sdf.joints import Connection, connections
from grouser.rovers.importing.unread import Node
from grouser.support.arrays import Floats

_WORLD = ""
_HINGES = ("revolute", "continuous", "revolute2", "universal")


class Entities(NamedTuple):
    fixed: list[str]  # links
    loose: dict[str, list[str]]  # the links that are joined, by the name of their model


def apply_state(frames: Frames) -> dict[str, Floats]:
    """Gazebo Classic saves where each model and link was moved to, in the world's frame. Returns the lights' poses."""
    lights = {}
    for state in frames.top.findall("state")[:1]:
        state.get("world_name")
        state.skip_children("sim_time", "real_time", "wall_time", "iterations")
        _pin(state, "", frames)
        lights = {light.get("name"): own_pose(light)[0] for light in state.findall("light") if light.find("pose")}
    return lights


def _pin(holder: Node, scope: str, frames: Frames) -> None:
    for saved in holder.findall("model", "link"):
        if (name := scope + saved.get("name")) not in frames.entries or frames.is_missing(name):
            saved.skip()  # it had been deleted
            continue
        if saved.find("pose"):
            frames.pinned[name] = own_pose(saved)[0]
        saved.skip_children("acceleration", "wrench", "joint")  # the links' poses hold the joints' positions
        skip_defaults(saved, scale=(1, 1, 1), velocity=(0,) * 6)
        _pin(saved, f"{name}::", frames)


def sort_links(frames: Frames, all_fixed: bool, notes: Notes) -> Entities:
    """Links that are joined make one body. It is fixed if one of them is static, or is joined to the world."""
    links, joints = frames.of_kind("link"), connections(frames, notes)
    groups = DisjointSet([_WORLD, *links])
    for joint in joints:
        groups.merge(joint.parent or _WORLD, joint.child or _WORLD)
    for name, (link, _) in links.items():
        if frames.is_static(name) | switch(link, "kinematic") | (not switch(link, "gravity", True)) | all_fixed:
            groups.merge(name, _WORLD)
    members: dict[str, list[str]] = {}
    for name in links:
        members.setdefault(groups[name], []).append(name)
    within: dict[str, list[Connection]] = {}
    for joint in joints:
        within.setdefault(groups[joint.child or _WORLD], []).append(joint)
    entities = Entities(members.pop(groups[_WORLD], []), {})
    for group, own in members.items():
        name = holder_of(own, frames)
        if _is_robot(name, within.get(group, []), frames):
            _leave_out_robot(name, own, within.pop(group), frames, notes)
        else:
            entities.loose[name] = own
    for joint in (joint for own in within.values() for joint in own):
        if joint.kind != "fixed":
            notes.add("Joints are frozen in the pose that the file draws", joint.name)
        frames.pose_of(joint.node, joint.scope, "")
        joint.node.skip_children("axis", "axis2", "physics", "thread_pitch")
    return entities


def holder_of(links: list[str], frames: Frames) -> str:
    """The outermost model that holds just these links, or else the first of them."""
    parts = links[0].split("::")
    for model in ("::".join(parts[:count]) for count in range(1, len(parts))):
        if model in frames.entries and sum(one.tag == "link" for one in _contents(frames.entries[model].node)) == len(
            links
        ):
            return model
    return links[0]


def _contents(model: Node) -> list[Node]:
    return [one for child in model.children for one in (_contents(child) if child.tag == "model" else [child])]


def _is_robot(name: str, joints: list[Connection], frames: Frames) -> bool:
    """It has three hinges, or two and something that drives or senses."""
    hinges = sum(joint.kind in _HINGES for joint in joints)
    return hinges + any(one.tag in ("plugin", "sensor") for one in frames.entries[name].node.walk()) >= 3


def _leave_out_robot(name: str, links: list[str], joints: list[Connection], frames: Frames, notes: Notes) -> None:
    X_WM = frames.pose(name)
    x, y, heading = *X_WM[:2, 3].round(3) + 0.0, round(math.degrees(math.atan2(X_WM[1, 0], X_WM[0, 0])), 1) + 0.0
    notes.add(
        "Robots in the world are left out (keys: rover.model, rover.position, rover.heading_deg)",
        f"{name} at [{x:g}, {y:g}] heading {heading:g}°",
        in_full=True,
    )
    for node in [frames.entries[one].node for one in (name, *links)] + [joint.node for joint in joints]:
        node.skip()
