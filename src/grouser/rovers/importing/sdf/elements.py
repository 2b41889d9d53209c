"""The numbers, switches and poses in SDF elements."""

import numpy as np

from grouser.rovers.importing.unread import Node
from grouser.rovers.importing.values import FALSE, TRUE, expected_numbers, parse_numbers, rotation_from_xyzw
from grouser.rovers.solids import rotation_from_rpy
from grouser.support.arrays import Floats
from grouser.support.errors import InputError


def text(parent: Node | None, *path: str) -> str:
    child = parent.find(*path) if parent else None
    return child.text() if child else ""


def values(parent: Node | None, tag: str, default: tuple[float, ...], lenient: bool = False) -> Floats:
    """As many numbers from a child's text as `default` has. `lenient` lets through huge and infinite ones."""
    if not (given := text(parent, tag)):
        return np.array(default, float)
    if (found := parse_numbers(given, len(default), lenient)) is None:
        raise InputError(f"<{tag}>{' '.join(given.split())[:60]}</{tag}> must be {expected_numbers(len(default))}")
    return found


def value(parent: Node | None, tag: str, default: float, lenient: bool = False) -> float:
    return float(values(parent, tag, (default,), lenient)[0])


def switch(parent: Node | None, tag: str, default: bool = False) -> bool:
    if (given := text(parent, tag).lower()) and given not in TRUE + FALSE:
        raise InputError(f"<{tag}>{given[:60]}</{tag}> must be true or false")
    return given in TRUE if given else default


def skip_defaults(parent: Node | None, **defaults: float | tuple[float, ...]) -> None:
    """Mark the children that only repeat a default as read. Gazebo writes out many of those when it saves a file."""
    for child in parent.children if parent else ():
        if child.tag in defaults and not child.children and not child.is_read:
            default, given = np.atleast_1d(defaults[child.tag]), child.text().lower()
            found = parse_numbers(given.replace("true", "1").replace("false", "0"), len(default), lenient=True)
            child.is_read = found is not None and np.allclose(found, default)


def own_pose(element: Node) -> tuple[Floats, str]:
    """An element's <pose> as a 4 x 4 matrix, and the name of the frame that it says it is relative to."""
    X_FE, pose = np.eye(4), element.find("pose")
    if pose is None:
        return X_FE, ""
    form, degrees = pose.get("rotation_format") or "euler_rpy", pose.get("degrees").lower() or "false"
    if form not in ("euler_rpy", "quat_xyzw") or degrees not in TRUE + FALSE:
        raise InputError('<pose> takes rotation_format="euler_rpy" or "quat_xyzw", and degrees="true" or "false"')
    if pose.text():
        if form == "quat_xyzw":
            given = values(element, "pose", (0,) * 7)
            rotation = rotation_from_xyzw(given[3:])
        else:
            given = values(element, "pose", (0,) * 6)
            rotation = rotation_from_rpy(*(np.radians(given[3:]) if degrees in TRUE else given[3:]))
        if rotation is None:
            raise InputError('the quaternion in <pose> is all zeros; no rotation is "0 0 0 1"')
        X_FE[:3, :3], X_FE[:3, 3] = rotation, given[:3]
    return X_FE, pose.get("relative_to")
