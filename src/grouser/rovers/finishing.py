"""Finishes a draft rover with the parts, springs, motors, couplings and cameras that its design asks for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grouser.rovers.arms.carrier import with_carrier
from grouser.rovers.arms.fitting import own_gripper_names, with_arms, with_grippers
from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import Coupling, Joint, RoverDescription, Shape, Vec3, with_assumptions
from grouser.rovers.draft import EARTH_GRAVITY, STEREO_MOUNT, Draft, centered, loaded, named
from grouser.rovers.markers import MountedMarker, plate
from grouser.rovers.motors import sized_motor
from grouser.rovers.power.fitting import with_power
from grouser.rovers.settings import JointDesign, MotorsDesign, PartDesign, RoverDesign, SuspensionDesign
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key

# Assumed. Both are in proportion to the moment of the rover's weight on Earth at one wheel radius.
BEARING_DAMPING = 0.005  # s/rad, in a free pivot
ACTUATED_STIFFNESS = 3.0  # 1/rad
SPRING_DAMPING_TIME = 0.1  # s; damping over stiffness, which is near critical for a sway of 3 Hz
BASELINE_PER_TRACK = 0.15  # of the stereo pair that a rover without cameras is given
_POSE_KEYS = {"link", "position", "roll_deg", "pitch_deg", "yaw_deg"}
#: The model's keys of a device that no longer hold once the user gives this one.
_OUTDATES = {
    **{key: ["frame"] for key in _POSE_KEYS},
    "preset": ["noise", "vertical_noise", "wander", "wander_time"],
    "channels": ["output"],
}


def finish_rover(draft: Draft, design: RoverDesign) -> RoverDescription:
    for name, part in (design.parts or {}).items():
        draft = _with_part(draft, name, part)
    own = joint_overrides(design, draft.rover.joints)
    couplings = _leaders_first(overridden_couplings(draft.rover.couplings, draft.rover.joints, own))
    draft, devices = _with_arms(replace(draft, rover=replace(draft.rover, couplings=couplings)), design, own)
    fingers = {joint for gripper in draft.rover.grippers.values() for joint in gripper.travel}
    rover = with_markers(draft, design.markers or {})
    links = [rover.links[0]]
    for link in rover.links[1:]:
        assert link.joint
        override = own.get(link.joint.name, JointDesign())
        joint = _tuned(rover, link.joint, design.suspension or SuspensionDesign(), override)
        if _is_driven(rover, joint, design, override):
            # A finger's motor goes with its gripper's force.
            tables = getattr(design.motors or MotorsDesign(), joint.role), override.motor
            stated = draft.motors.get(joint.name), *(() if joint.name in fingers else tables)
            joint = replace(joint, motor=sized_motor(rover, link, joint, *stated))
        links.append(replace(link, joint=joint))
    defaults = _default_cameras(draft, design)
    cameras = fit_cameras(draft, defaults, design.cameras or {})
    if design.model and defaults:
        note = f"Cameras 'left' and 'right' are added as a stereo pair on {cameras['left'].link} (key: cameras)"
        rover = with_assumptions(rover, note)
    rover = replace(
        rover,
        name=design.name or rover.name,
        links=tuple(links),
        cameras=cameras,
        devices=devices,
        device_mounts={name: _device_mount(draft, name, table) for name, table in devices.items()},
        contact=design.contact or "soft",
    )
    rover = with_assumptions(rover, *_unused_joint_keys(rover, own))
    if rover.arms:
        from grouser.rovers.arms.start_pose import with_clear_starts

        rover = with_clear_starts(rover, {name for name, override in own.items() if override.start is not None})
    return _fitted_to_ros(with_power(replace(draft, rover=rover), design), design)


def _with_arms(
    draft: Draft, design: RoverDesign, own: dict[str, JointDesign]
) -> tuple[Draft, dict[str, dict[str, Any]]]:
    """The rover with its carrier, arms and grippers; and the tables of all its devices."""
    if design.carrier:
        draft = centered(with_carrier(draft, design.carrier))
    links = [
        replace(link, joint=_tuned(draft.rover, joint, SuspensionDesign(), own[joint.name]))
        if (joint := link.joint) and joint.role == "held" and joint.name in own
        else link
        for link in draft.rover.links
    ]
    draft, arms = with_arms(replace(draft, rover=replace(draft.rover, links=tuple(links))), design)
    names = own_gripper_names(draft, arms, design)
    stated = draft.rover.ros.devices | {name: {"kind": "gripper", "optional": True} for name in names}
    return with_grippers(draft, arms, names, _devices(stated, design.devices or {}), design, own)


def _devices(stated: dict[str, dict[str, Any]], asked: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The model's devices with the user's keys over them. A table of another kind replaces the model's whole."""
    devices, names = dict(stated), {fold_key(name): name for name in stated}
    for name, table in asked.items():
        own = devices.pop(name := names.pop(fold_key(name), name), {})
        if stated and not own and "kind" not in table:
            raise InputError(f"devices: {unknown_name('device', name, stated)} (a new one needs a kind)")
        outdated = {old for key in table for old in _OUTDATES.get(key, ())}
        own = {key: value for key, value in own.items() if key not in outdated}
        is_same_kind = "kind" not in table or fold_key(table["kind"]) == own.get("kind")
        devices[name] = own | table if is_same_kind else table
    return devices


def _fitted_to_ros(rover: RoverDescription, design: RoverDesign) -> RoverDescription:
    """Forget the model's frames for cameras that the user has moved, and note commands that no motor can obey."""
    moved = {name for name, camera in (design.cameras or {}).items() if camera.model_fields_set & _POSE_KEYS}
    frames = {name: frame for name, frame in rover.ros.camera_frames.items() if name not in moved}
    motors = {name for name, joint in rover.joints.items() if joint.motor}
    idle = dict.fromkeys(joint for command in rover.ros.commands for joint in command.joints if joint not in motors)
    notes = [f"Commands to joints with no motor are ignored (key: joints.NAME.role): {', '.join(idle)}"] * bool(idle)
    return with_assumptions(replace(rover, ros=replace(rover.ros, camera_frames=frames)), *notes)


def joint_overrides(design: RoverDesign, joints: Iterable[str]) -> dict[str, JointDesign]:
    """The `[joints]` tables keyed by the joints' exact names, without those that make a model's joint fixed."""
    names = {name: name for name in joints}
    tables = {name: one for name, one in (design.joints or {}).items() if one.role != "fixed" or design.layout}
    return {named(names, name, "joint", "joints"): one for name, one in tables.items()}


def _unused_joint_keys(rover: RoverDescription, own: dict[str, JointDesign]) -> Iterator[str]:
    for name, override in own.items():
        joint = rover.joints[name]
        if override.wheel and joint.role != "wheel":
            yield f"joints.{name}.wheel is not used, because the joint is not a wheel's"
        elif override.wheel and override.wheel.count:
            yield f"joints.{name}.wheel.count is not used (key: wheels.count)"
        if override.motor and not joint.motor:
            yield f"joints.{name}.motor is not used, because the joint follows another"


def _with_part(draft: Draft, name: str, part: PartDesign) -> Draft:
    if part.size is None:
        raise InputError(f"parts.{name}.size: is missing; give [length, width, height] in metres")
    mount = named(draft.mounts, part.link or "chassis", "link", f"parts.{name}.link")
    length, width, height = part.size
    sizes = {
        "box": part.size,
        "cylinder": (max(length, width) / 2, height, 0.0),
        "sphere": (max(part.size) / 2, 0.0, 0.0),
    }
    shape = Shape(
        part.shape or "box",
        sizes[part.shape or "box"],
        vec3(np.add(mount.position, part.position or 0.0)),
        rotation_from_rpy(*np.radians(part.rotation_deg or (0, 0, 0))),
        color=part.color or Shape.color,
        collides=part.collides is not False,
    )
    return centered(loaded(draft, mount.link, [shape], part.mass or 0.0))


def with_markers(draft: Draft, markers: dict[str, MountedMarker]) -> RoverDescription:
    links = {link.name: link for link in draft.rover.links}
    for name, marker in markers.items():
        mount = named(draft.mounts, marker.link or "chassis", "link", f"markers.{name}.link")
        shape = plate(marker, np.add(mount.position, marker.position), marker.rotation)
        links[mount.link] = replace(links[mount.link], shapes=(*links[mount.link].shapes, shape))
    return replace(draft.rover, links=tuple(links.values()))


def overridden_couplings(
    given: Iterable[Coupling], joints: Iterable[str], own: dict[str, JointDesign]
) -> tuple[Coupling, ...]:
    """The couplings, with each joint's `follows` and `ratio` applied."""
    couplings, names = {coupling.follower: coupling for coupling in given}, {name: name for name in joints}
    for name, override in own.items():
        if override.follows == "":
            couplings.pop(name, None)
        elif override.follows:
            leader = named(names, override.follows, "joint", f"joints.{name}.follows")
            if leader in couplings and couplings[leader].leader == name:
                del couplings[leader]  # the same pair, written the other way round
            couplings[name] = Coupling(name, leader, 1.0)
        if override.ratio is not None:
            if name not in couplings:
                raise InputError(f"joints.{name}.ratio: the joint follows no other; add follows = JOINT")
            couplings[name] = replace(couplings[name], ratio=override.ratio)
    for name in couplings:
        leader = name
        for _ in couplings:
            leader = couplings[leader].leader if leader in couplings else leader
        if leader in couplings:
            raise InputError(
                f"joints.{leader}.follows: the joint ends up following itself; cut the loop with follows = ''"
            )
    return tuple(couplings.values())


def _leaders_first(couplings: Iterable[Coupling]) -> tuple[Coupling, ...]:
    """Couplings are applied in order, so a joint's own coupling must come before those of the joints that follow it."""
    waiting, ordered = {one.follower: one for one in couplings}, list[Coupling]()

    def place(joint: str) -> None:
        if coupling := waiting.pop(joint, None):
            place(coupling.leader)
            ordered.append(coupling)

    for joint in list(waiting):
        place(joint)
    return tuple(ordered)


def _tuned(rover: RoverDescription, joint: Joint, suspension: SuspensionDesign, override: JointDesign) -> Joint:
    """The joint with its travel, spring and damper."""
    if override.role not in (None, joint.role):
        raise InputError(f"joints.{joint.name}.role: the layout makes this a {joint.role} joint; remove the key")
    if joint.role == "suspension":
        joint = _sprung(rover, joint, suspension)
    joint = replace(
        joint, **override.model_dump(exclude_none=True, include={"limits", "start", "stiffness", "damping"})
    )
    if joint.limits and not joint.limits[0] <= joint.start <= joint.limits[1]:
        if override.start is not None:
            raise InputError(f"joints.{joint.name}.start: must be within the joint's limits, {list(joint.limits)}")
        joint = replace(joint, start=float(np.clip(joint.start, *joint.limits)))
    return joint


def _sprung(rover: RoverDescription, joint: Joint, suspension: SuspensionDesign) -> Joint:
    moment = rover.mass * EARTH_GRAVITY * rover.wheels[0].radius
    stiffness = joint.stiffness if suspension.stiffness is None else suspension.stiffness
    if suspension.actuated and not stiffness:
        stiffness = ACTUATED_STIFFNESS * moment
    damping = joint.damping or SPRING_DAMPING_TIME * stiffness or BEARING_DAMPING * moment
    joint = replace(joint, stiffness=stiffness, damping=damping if suspension.damping is None else suspension.damping)
    if suspension.travel_deg and joint.kind == "hinge":
        travel = math.radians(suspension.travel_deg)
        joint = replace(joint, limits=(joint.start - travel, joint.start + travel))
    return joint


def _is_driven(rover: RoverDescription, joint: Joint, design: RoverDesign, override: JointDesign) -> bool:
    if any(coupling.follower == joint.name for coupling in rover.couplings):
        return False
    if joint.role != "suspension":
        return True
    if override.motor and not joint.stiffness:
        raise InputError(f"joints.{joint.name}.motor: a suspension motor acts through a spring; add a stiffness")
    return bool(override.motor or (design.suspension and design.suspension.actuated))


def fit_cameras(
    draft: Draft, defaults: dict[str, CameraSettings], asked: dict[str, CameraSettings]
) -> dict[str, CameraSettings]:
    """The cameras, placed in the chassis frame."""
    placed = defaults | _placed(asked) | draft.cameras
    for name, camera in asked.items():
        if name not in placed:
            raise InputError(f"cameras: {unknown_name('camera', name, placed)} (a new one needs a link or a position)")
        placed[name] = placed[name].model_copy(update={key: getattr(camera, key) for key in camera.model_fields_set})
    for name, camera in placed.items():
        if camera.right_of and camera.right_of not in placed.keys() - {name}:
            raise InputError(
                f"cameras.{name}.right_of: {unknown_name('camera', camera.right_of, placed.keys() - {name})}"
            )
        leaders = [other for other, one in placed.items() if other != name and not one.exposure_of]
        if camera.exposure_of and camera.exposure_of not in leaders:
            known = unknown_name("camera with an exposure of its own:", camera.exposure_of, leaders)
            raise InputError(f"cameras.{name}.exposure_of: {known}")
        if fault := camera.lens_fault():
            raise InputError(f"cameras.{name}.{fault}")
        mount = named(draft.mounts, camera.link or "chassis", "link", f"cameras.{name}.link")
        placed[name] = camera.model_copy(
            update={"link": mount.link, "position": vec3(np.add(mount.position, camera.position))}
        )
    return placed


def _device_mount(draft: Draft, name: str, table: dict[str, Any]) -> tuple[str, Vec3]:
    mount = named(draft.mounts, str(table.get("link") or "chassis"), "link", f"devices.{name}.link")
    origin = next(link.origin for link in draft.rover.links if link.name == mount.link)
    return mount.link, vec3(np.subtract(mount.position, origin))


def _placed(cameras: dict[str, CameraSettings]) -> dict[str, CameraSettings]:
    return {name: camera for name, camera in cameras.items() if {"link", "position"} & camera.model_fields_set}


def _default_cameras(draft: Draft, design: RoverDesign) -> dict[str, CameraSettings]:
    """A stereo pair: for a layout that places no cameras, and for a model that has no "left" or "right" one."""
    placed = _placed(design.cameras or {})
    if (placed | draft.cameras).keys() & {"left", "right"} or (design.layout and placed):
        return {}
    half = BASELINE_PER_TRACK * float(np.ptp([wheel.center[1] for wheel in draft.rover.wheels])) / 2
    is_tilted = design.layout and any(joint.role == "mast" and joint.start for joint in draft.rover.joints.values())
    link, pitch = STEREO_MOUNT if STEREO_MOUNT in draft.mounts else "head", 0.0 if is_tilted else 15.0
    return {
        "left": CameraSettings(link=link, position=(0.0, half, 0.0), pitch_deg=pitch),
        "right": CameraSettings(link=link, position=(0.0, -half, 0.0), pitch_deg=pitch, right_of="left"),
    }
