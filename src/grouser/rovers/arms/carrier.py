"""Builds the tray in which a rover carries what its arm has picked up."""

from dataclasses import replace

import numpy as np

from grouser.rovers.added_frames import with_frame
from grouser.rovers.arms.settings import CarrierDesign
from grouser.rovers.description import Tray
from grouser.rovers.draft import Draft, Mount, loaded, with_note
from grouser.rovers.solids import box, outline, rigid, vec3
from grouser.rovers.visuals import METAL
from grouser.support.errors import InputError

_WALL = 0.012  # m
_RIM_PER_WIDTH = 0.1
_FLOOR = (0.16, 0.16, 0.16)  # as dark as the ground, so that a camera's exposure suits both


def with_carrier(draft: Draft, design: CarrierDesign) -> Draft:
    if design.size is None:
        raise InputError("carrier.size: is missing; give [length, width] inside the rim, in metres")
    chassis, (length, width) = draft.rover.links[0], design.size
    top = max((outline(shape)[:, 2].max() for shape in chassis.shapes), default=0.0)
    center = np.add(draft.mounts["chassis"].position, design.position or (0.0, 0.0, top + _WALL))
    rim = design.rim or _RIM_PER_WIDTH * min(design.size)
    shapes = [box(center - (0, 0, _WALL / 2), (length + 2 * _WALL, width + 2 * _WALL, _WALL), _FLOOR, collides=True)]
    for sign in (1, -1):
        ends = (sign * (length + _WALL) / 2, 0, rim / 2), (_WALL, width + 2 * _WALL, rim)
        sides = (0, sign * (width + _WALL) / 2, rim / 2), (length, _WALL, rim)
        shapes += [box(center + offset, size, METAL, collides=True) for offset, size in (ends, sides)]
    draft = loaded(draft, chassis.name, shapes, design.mass or 0.0)
    draft = with_frame(draft, "carrier", chassis.name, chassis.name, rigid(np.eye(3), center), shapes)
    if not design.position:
        where = f"[0, 0, {top + _WALL:.3g}]"
        draft = with_note(draft, "The carrier is put above the chassis's highest point (key: carrier.position)", where)
    rover = replace(draft.rover, carrier=Tray(vec3(center), design.size, rim, design.hold or 0.0))
    return replace(draft, rover=rover, mounts={"carrier": Mount(chassis.name, vec3(center))} | draft.mounts)
