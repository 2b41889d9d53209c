"""Where the tool goes to grasp an item from above, and where on the carrier there is room for it."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from grouser.autonomy.handling.estimation import Lying
from grouser.interface.messages import Item
from grouser.rovers.description import Gripper, Tray
from grouser.rovers.solids import rigid, rotation_from_rpy
from grouser.support.arrays import Floats

_DOWNWARD = rotation_from_rpy(0, math.pi / 2, 0)  # the tool's axes in those of an item, with the fingers across its y
_FINGER_ROOM = 0.012  # m that the open fingers need beside an item, and its top below the palm
_TIP_ROOM = 0.008  # m between the fingers' tips and what the item stands on
_SLOT_ROOM = 0.03  # m
_DOCK_STANDOFF = 0.15  # of its capture


def turned(heading: float) -> Floats:
    return rigid(rotation_from_rpy(0, 0, heading), 0.0)


def grasps(gripper: Gripper, item: Item, lying: Lying, rim: float = 0.0) -> list[Floats]:
    """The tool's poses in the frame of the item as it lies, the best first. The fingers' tips keep above a `rim`."""
    (length, width, height), quarters = lying.size, [0, 2, 1, 3]
    if gripper.kind == "dock":
        port = np.add(item.port or (0, 0, height / 2), (0, 0, _DOCK_STANDOFF * gripper.capture))
        return [rigid(turned(quarter * math.pi / 2)[:3, :3] @ _DOWNWARD, port) for quarter in quarters]
    lowest = gripper.overhang + rim + _TIP_ROOM - height / 2
    level = min(max(0.0, height / 2 - gripper.depth + _FINGER_ROOM, lowest), height / 2)
    across = {quarter: (width, length)[quarter % 2] for quarter in quarters}
    fitting = sorted((one for one in quarters if across[one] < gripper.opening - _FINGER_ROOM), key=across.__getitem__)
    return [turned(quarter * math.pi / 2) @ rigid(_DOWNWARD, (0, 0, level)) for quarter in fitting]


def free_slot(tray: Tray | None, gripper: Gripper, size: Iterable[float], taken: Iterable[Lying]) -> Floats | None:
    """The middle of a place on the carrier's floor. An item lies there with its longer side along the rover."""
    if not tray:
        return None
    wanted = _footprint(gripper, size)
    counts = np.floor(np.divide(tray.size, wanted)).astype(int)
    others = [(one.pose[:2, 3], _footprint(gripper, one.size)) for one in taken]
    shares = [(np.arange(count)[::-1] + 0.5) / count - 0.5 for count in counts.tolist()]
    for share in itertools.product(*shares):
        middle = tray.center[:2] + np.multiply(share, tray.size)
        if all(np.any(abs(middle - place) > (wanted + own) / 2 - _SLOT_ROOM / 2) for place, own in others):
            return np.array([*middle, tray.center[2]])
    return None


def _footprint(gripper: Gripper, size: Iterable[float]) -> Floats:
    """With room for the open fingers."""
    width, length = sorted(list(size)[:2])
    return np.array([length + _SLOT_ROOM, max(width + _SLOT_ROOM, 1.15 * gripper.opening)])
