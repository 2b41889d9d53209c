"""Builds the grippers that a rover's device tables ask for: two fingers, or a docking interface."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from grouser.rovers.added_frames import with_frame
from grouser.rovers.arms.chain import Chain
from grouser.rovers.arms.finding import with_tool
from grouser.rovers.arms.ratings import PAD_FRICTION
from grouser.rovers.arms.settings import GripperDesign
from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import Coupling, Gripper, Joint, Link, Shape, Vec3
from grouser.rovers.draft import EARTH_GRAVITY, Draft, Mount, loaded, named
from grouser.rovers.kinematics import moved
from grouser.rovers.settings import MotorDesign
from grouser.rovers.solids import angles_of, rigid, rod, rotation_from_rpy, spread_over, vec3
from grouser.rovers.visuals import DARK, METAL
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.settings import S, Settings, Triple, fold_key, validate

# All assumed.
_OPENING_PER_REACH, _WIDEST_OPENING = 0.15, 0.25
_FINGER_PER_OPENING = 0.6
_MASS_PER_ARM = 0.06
_FORCE_PER_MASS = {"fingers": 10 * EARTH_GRAVITY, "dock": 100 * EARTH_GRAVITY}  # for each kilogram of the gripper
CLOSING_TIME = 1.5  # s
_CAPTURE, _CAPTURE_DEG = 0.015, 10.0
_DOCK_GAP = 0.003  # m between a dock's face and a latched object, which its latch bridges
_CAMERA_TILT = math.radians(8)  # toward the tool's axis
_OWN_KEYS = {"fingers": ("opening", "finger_length", "friction"), "dock": ("capture", "capture_deg")}


class _Placement(Settings):
    link: str = ""
    position: Triple = (0.0, 0.0, 0.0)
    roll_deg: float = 0.0
    pitch_deg: float = 0.0
    yaw_deg: float = 0.0


def is_gripper(table: dict[str, Any]) -> bool:
    return fold_key(str(table.get("kind", ""))) == "gripper"


def with_gripper(draft: Draft, name: str, table: dict[str, Any], arm_name: str) -> tuple[Draft, dict[str, Any]]:
    """The rover with the gripper of a device's table, and that table with the gripper's place filled in."""
    key = f"devices.{name}"
    design, placement = own_keys(GripperDesign, table, key), own_keys(_Placement, table, key)
    for kind, keys in _OWN_KEYS.items():
        for own in (own for own in keys if kind != design.type and getattr(design, own)):
            raise InputError(f'{key}.{own}: is for type = "{kind}", and this gripper is "{design.type}"; remove it')
    link, X_BG = _base(draft, key, arm_name, placement)
    arm = draft.rover.arms.get(arm_name)
    chain = Chain(draft.rover, arm).links if arm else []
    mass = design.mass or _MASS_PER_ARM * (sum(one.mass for one in chain) or 0.2 * draft.rover.mass)
    size = design.opening or round(min(_OPENING_PER_REACH * (arm.reach if arm else 1.0), _WIDEST_OPENING), 2)
    force = design.force or float(f"{_FORCE_PER_MASS[design.type] * mass:.2g}")
    build = _with_fingers if design.type == "fingers" else _with_dock
    draft, gripper = build(draft, name, design, Gripper(design.type, link, X_BG, force), max(size, 0.01), mass)
    if arm:
        arms = draft.rover.arms | {arm_name: with_tool(draft.rover, chain, gripper.X_BT, name)}
        draft = replace(draft, rover=replace(draft.rover, arms=arms))
    return with_device(draft, name, table, gripper, X_BG, size, design.camera)


def with_device(
    draft: Draft, name: str, table: dict[str, Any], gripper: Gripper, X_BG: Floats, size: float, camera: str
) -> tuple[Draft, dict[str, Any]]:
    """The rover with a gripper whose base is G, its tool's frame and its camera; and the table of its device."""
    mount = f"gripper:{name}"
    draft = replace(
        draft,
        rover=replace(draft.rover, grippers=draft.rover.grippers | {name: gripper}),
        mounts=draft.mounts | {mount: Mount(gripper.link, vec3(X_BG[:3, 3]))},
    )
    draft = with_frame(draft, f"{name}_tool", gripper.link, gripper.link, gripper.X_BT)
    if camera in (*draft.cameras, "left", "right"):  # every rover gets a stereo pair
        raise InputError(f"devices.{name}.camera: the rover has a camera {camera!r} already; give another name")
    if camera:
        draft = with_wrist_camera(draft, camera, mount, X_BG[:3, :3], size)
    return draft, table | {"link": mount, "position": (0.0, 0.0, 0.0)} | angles_of(X_BG[:3, :3])


def own_keys(kind: type[S], table: dict[str, Any], key: str) -> S:
    return validate(kind, {own: table[own] for own in table if own in kind.model_fields}, key)


def _base(draft: Draft, key: str, name: str, placement: _Placement) -> tuple[str, Floats]:
    """The link and pose of a gripper's base, by default the flange. `name` is the arm that carries it, if any."""
    arms = draft.rover.arms
    if not (placement.link or name):
        fix = "mount one with [arms.NAME], name its end with arms.NAME.tip, or give the gripper a link"
        raise InputError(f"{key}: the rover has no arm; {fix}")
    mount = named(draft.mounts, placement.link or arms[name].link, "link", f"{key}.link")
    if name and arms[name].gripper:
        fix = "change that table, or give this one another arm"
        raise InputError(f"{key}: arm {name} has the gripper {arms[name].gripper!r} already; {fix}")
    if name and (offset := math.hypot(*placement.position)) > max(arms[name].reach, 1.0):
        raise InputError(f"{key}.position: is {offset:.3g} m from its link, beyond the arm's reach; give it in metres")
    given, X_BG = placement.model_fields_set, arms[name].X_BT.copy() if name else rigid(np.eye(3), mount.position)
    if "position" in given or placement.link not in ("", mount.link):
        X_BG[:3, 3] = np.add(mount.position, placement.position)
    if given & {"roll_deg", "pitch_deg", "yaw_deg"}:
        X_BG[:3, :3] = rotation_from_rpy(*np.radians([placement.roll_deg, placement.pitch_deg, placement.yaw_deg]))
    return mount.link, X_BG


def _box(X_BG: Floats, center: Vec3, size: Vec3, color: Vec3) -> Shape:
    return Shape("box", size, vec3(moved(X_BG, np.array(center))), X_BG[:3, :3], color=color)


def _with_fingers(
    draft: Draft, name: str, design: GripperDesign, base: Gripper, opening: float, mass: float
) -> tuple[Draft, Gripper]:
    """Each finger slides outward from the middle. One motor drives both, so it needs twice a finger's force."""
    X_BG, length = base.X_BT, design.finger_length or _FINGER_PER_OPENING * opening
    palm, thickness, width = 0.25 * opening, 0.07 * opening, 0.25 * opening
    housing = _box(X_BG, (palm / 2, 0, 0), (palm, opening + 2 * thickness, 1.3 * width), METAL)
    draft, links = loaded(draft, base.link, [housing], 0.8 * mass), []
    draft = with_frame(draft, f"{name}_base", base.link, base.link, X_BG, [housing])
    for side, sign in (("left", 1), ("right", -1)):
        title = f"{name}_{side}"
        if title in draft.mounts or title in draft.rover.joints:
            raise InputError(f"devices.{name}: the rover has a link or a joint {title!r} already; rename the gripper")
        pad = _box(X_BG, (palm + length / 2, sign * thickness / 2, 0), (length, thickness, width), DARK)
        _, center, inertia = spread_over([pad], 0.1 * mass)
        joint = Joint(title, "held", vec3(sign * X_BG[:3, 1]), "slide", (0.0, 0.51 * opening), start=opening / 2)
        links.append(Link(title, base.link, vec3(X_BG[:3, 3]), joint, 0.1 * mass, vec3(center), inertia, (pad,)))
        draft = with_frame(draft, title, base.link, title, X_BG)
    leader, follower = (link.name for link in links)
    couplings = (*draft.rover.couplings, Coupling(follower, leader, 1.0))
    speed = opening / 2 / CLOSING_TIME
    motor = MotorDesign(max_torque=2 * base.force, max_speed=speed, rotor_inertia=0.1 * base.force / speed, friction=0)
    draft = replace(
        draft,
        rover=replace(draft.rover, links=(*draft.rover.links, *links), couplings=couplings),
        mounts=draft.mounts | {link.name: Mount(link.name, link.origin) for link in links},
        motors=draft.motors | {leader: motor},
    )
    return draft, replace(
        base,
        X_BT=X_BG @ rigid(np.eye(3), (palm + length - width / 2, 0, 0)),
        pads=(leader, follower),
        travel={leader: (0.0, opening / 2)},
        opening=opening,
        depth=length - width / 2,
        overhang=width / 2,
        friction=design.friction or PAD_FRICTION,
    )


def _with_dock(
    draft: Draft, name: str, design: GripperDesign, base: Gripper, size: float, mass: float
) -> tuple[Draft, Gripper]:
    start, ahead = base.X_BT[:3, 3], base.X_BT[:3, 0]
    probe = rod(start, start + 0.7 * size * ahead, 0.2 * size, METAL, collides=True)
    draft = with_frame(draft, f"{name}_base", base.link, base.link, base.X_BT, [probe])
    return loaded(draft, base.link, [probe], mass), replace(
        base,
        X_BT=base.X_BT @ rigid(np.eye(3), (0.7 * size + _DOCK_GAP, 0, 0)),
        pads=(base.link,),
        capture=design.capture or _CAPTURE,
        capture_angle=math.radians(design.capture_deg or _CAPTURE_DEG),
    )


def with_wrist_camera(draft: Draft, name: str, mount: str, R_BG: Floats, size: float) -> Draft:
    """A colour camera on the gripper's z side, which looks past the tool."""
    position, angles = R_BG @ (0.25 * size, 0, 0.5 * size), angles_of(R_BG @ rotation_from_rpy(0, _CAMERA_TILT, 0))
    camera = CameraSettings(link=mount, position=vec3(position), fov_deg=70, rate=5, color=True, **angles)  # type: ignore[arg-type]
    return replace(draft, cameras=draft.cameras | {name: camera})
