"""Gives the joints, links, sensors and topics of an arm's file names that its rover does not have."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from grouser.rovers.draft import Draft
from grouser.rovers.importing.declared import RESERVED_NAMES
from grouser.rovers.importing.raw_model import RawModel, unique
from grouser.rovers.ros_model import WORLD_FRAMES
from grouser.support.settings import fold_key


class ArmNames(NamedTuple):
    """From the file's names to the rover's."""

    joints: dict[str, str]
    links: dict[str, str]
    sensors: dict[str, str]
    namespace: str  # that its topics are moved under, if any

    def link(self, name: str) -> str:
        """The rover's name for a link that the user names as the file does, or as the rover does."""
        return self.links.get(name, name)


def joint_names(raw: RawModel, moving_only: bool = False) -> set[str]:
    return {name for name, body in raw.jointed.items() if not moving_only or body.joint.kind != "fixed"}


def choose_names(arm: str, raw: RawModel, draft: Draft, joints: Collection[str], sensors: Iterable[str]) -> ArmNames:
    """Names that clash get the arm's name as a prefix. All do if a moving joint's name is taken, or is in `joints`.

    `sensors` are the names that the user has given to new cameras and devices.
    """
    rover = draft.rover
    joints = {*joints, *rover.joints, *(frame.joint for frame in rover.ros.frames.values())}
    is_prefixed = bool(joint_names(raw, moving_only=True) & joints)

    def free(names: Collection[str], taken: Iterable[str]) -> dict[str, str]:
        folded, chosen = {*map(fold_key, taken)}, dict[str, str]()
        for name in names:
            is_kept = not is_prefixed and fold_key(name) not in folded
            chosen[name] = name if is_kept else unique(f"{arm}_{name}", {*taken, *names, *chosen.values()})
        return chosen

    return ArmNames(
        free(raw.jointed, joints),
        free([*raw.bodies, *raw.frames], [*draft.mounts, *rover.ros.frames, *WORLD_FRAMES, "carrier"]),
        free([*raw.cameras, *raw.devices], [*RESERVED_NAMES, *draft.cameras, *rover.ros.devices, *sensors]),
        f"/{fold_key(arm)}" if is_prefixed else "",
    )


def rename(raw: RawModel, names: ArmNames) -> None:
    """Apply the new names to a model. This must come before any repair of it."""
    joints, links, sensors, namespace = names
    shown = {old: joints[old] for old in sorted(joint_names(raw, moving_only=True))} | sensors
    if changed := [f"{old} to {new}" for old, new in shown.items() if old != new]:
        raw.notes.add("Its names get the arm's before them, since the rover or another arm has the same", *changed)

    def topic(name: str) -> str:
        return f"{namespace}/{name.lstrip('/')}" if namespace and name else name

    for body in raw.bodies.values():
        body.name, body.parent = links[body.name], body.parent and links[body.parent]
        body.joint.name = joints.get(body.joint.name, body.joint.name)
    for frame in raw.all_frames:
        frame.body = names.link(frame.body)
        for key, new in (("joint", joints), ("frame", links)):
            frame.device |= {key: new[frame.device[key]]} if frame.device.get(key) in new else {}
        frame.device |= {"topic": topic(frame.device["topic"])} if "topic" in frame.device else {}
    raw.bodies = {body.name: body for body in raw.bodies.values()}
    raw.frames = {links[name]: frame for name, frame in raw.frames.items()}
    raw.link_poses = {names.link(name): pose for name, pose in raw.link_poses.items()}
    raw.cameras = {sensors[name]: frame for name, frame in raw.cameras.items()}
    raw.devices = {sensors[name]: frame for name, frame in raw.devices.items()}
    raw.couplings = {
        joints[name]: replace(one, follower=joints[name], leader=joints.get(one.leader, one.leader))
        for name, one in raw.couplings.items()
        if name in joints
    }
    ros, sources = raw.ros, [(*source.partition("/"), name) for source, name in raw.ros.topics]
    raw.ros = replace(
        ros,
        base_frame="",
        topics=tuple((kind + slash + sensors.get(sensor, sensor), topic(one)) for kind, slash, sensor, one in sources),
        commands=tuple(
            replace(one, topic=topic(one.topic), joints=tuple(joints.get(joint, joint) for joint in one.joints))
            for one in ros.commands
        ),
        camera_frames={sensors.get(name, name): names.link(frame) for name, frame in ros.camera_frames.items()},
        depth_sensors={
            sensors.get(name, name): replace(one, points_frame=names.link(one.points_frame))
            for name, one in ros.depth_sensors.items()
        },
    )
