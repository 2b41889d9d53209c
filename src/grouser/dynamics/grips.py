"""The state of a rover's grippers. `scene/holding.py` has their contacts with objects."""

import math
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records, record_type, records
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco

#: Poses are a position and a matrix, in the frame of the gripper's `part`.
GRIP = record_type(
    part="i8",
    is_dock="?",
    tool=("f8", 3),
    ahead=("f8", 3),  # the tool's x
    across=("f8", 3),  # its y
    force="f8",
    capture="f8",
    capture_cos="f8",
    closed="?",
    share="f8",  # of its force, that it has been told to grip with
    body="i8",  # the one that it holds, or −1
    # When a dock latched and came free, and the same for the time before, which a sample that is read late may need.
    taken_at="f8",
    lost_at="f8",
    held_before=("f8", 2),
    seating="f8",  # the seconds of contact for which closing fingers will still let a body turn
    # Where that body belongs: where friction last let it slip to, or where a dock draws it.
    anchor=("f8", 3),
    anchor_matrix=("f8", 9),
)
SEATING = 0.25  # s


class Grips(NamedTuple):
    states: Records  # GRIP, in the order of the rover's grippers
    of_parts: Array  # for each part, the index of the gripper that it is a pad of, or −1
    adhesions: Floats  # for each part: the force with which it clings to an object, as a carrier's floor does


def make_grips(rover: RoverDescription, model: mujoco.MjModel, data: mujoco.MjData, parts: Records) -> Grips:
    """`data` has the chassis at the origin, and every joint at zero."""
    rows, of_parts = [], np.full(len(parts), -1)
    for index, (name, gripper) in enumerate(rover.grippers.items()):
        pads = np.isin(model.geom_bodyid[parts["geom"]], [model.body(f"link:{pad}").id for pad in gripper.pads])
        if not pads.any():
            raise InputError(f"rover {rover.name}: the fingers of {name} have no collision shapes; give them some")
        of_parts[pads], part = index, np.flatnonzero(pads)[-1]
        origin, R_BG = data.geom_xpos[parts["geom"][part]], data.geom_xmat[parts["geom"][part]].reshape(3, 3)
        place = {"part": part, "tool": (gripper.X_BT[:3, 3] - origin) @ R_BG, "ahead": gripper.X_BT[:3, 0] @ R_BG}
        place["across"] = gripper.X_BT[:3, 1] @ R_BG
        latch = {"force": gripper.force, "capture": gripper.capture, "capture_cos": math.cos(gripper.capture_angle)}
        empty = {"body": -1, "taken_at": math.inf, "lost_at": math.inf}
        rows.append(place | latch | empty | {"is_dock": gripper.kind == "dock"})
    adhesions = np.zeros(len(parts))
    if rover.carrier:
        floor = np.linalg.norm(data.geom_xpos[parts["geom"]] - rover.carrier.center, axis=1).argmin()
        adhesions[floor] = rover.carrier.hold
    return Grips(records(GRIP, rows), of_parts, adhesions)
