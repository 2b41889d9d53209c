"""Measures how round a link is about its joint's axis, and its dimensions as a wheel."""

from typing import NamedTuple

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.importing.raw_model import Body, outlines
from grouser.rovers.solids import frame_along, outline
from grouser.support.arrays import Floats

_ROUND = 0.8  # least over greatest reach from the axle: a square has 0.71 and a hexagon 0.87
_TREAD = 0.85  # of the radius: what lies outside this touches the soil
_SMALLEST = 0.005  # of the rover's span
_MIN_GROUSERS = 5
_TURNS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_SPOKES = np.array([np.cos(_TURNS), np.sin(_TURNS)])


class RimGeometry(NamedTuple):
    """`width` is None for a sphere, which has none to measure."""

    center: Floats
    radius: float
    width: float | None
    is_round: bool
    grouser_height: float = 0.0
    grouser_count: int = 0


def measure(body: Body, span: float) -> RimGeometry | None:
    """The rim of the body's collision shapes, or of its visual ones if only those are round. None if it has neither."""
    groups = [one for one in body.shapes if one.collides], [one for one in body.shapes if one.visible]
    rims = [rim for shapes in groups if shapes and (rim := _rim(body, shapes)).radius > _SMALLEST * span]
    rims.sort(key=lambda rim: not rim.is_round)
    if len(rims) == 2 and rims[0].width is None:
        return rims[0]._replace(width=rims[1].width)
    return rims[0] if rims else None


def _rim(body: Body, shapes: list[Shape]) -> RimGeometry:
    axis = body.joint.axis
    points = (outlines(shapes) - body.origin) @ frame_along(axis)
    radial = np.hypot(points[:, 0], points[:, 1])
    outer = points[radial >= 0.5 * radial.max(), :2]
    reach = np.array([(outer @ spoke).max() for spoke in _SPOKES.T])
    # An axle that misses the middle by a little adds to the reach on one side what it takes from the other.
    radius = float((reach + np.roll(reach, len(_TURNS) // 2)).max() / 2)
    radius = float(radial.max()) if radial.max() < 1.01 * radius else radius
    tread = points[radial >= _TREAD * radius, 2]
    width = None if all(shape.kind == "sphere" for shape in shapes) else float(np.ptp(tread)) or None
    center = body.origin + (tread.min() + tread.max()) / 2 * axis
    rim = RimGeometry(center, radius, width, bool(reach.min() >= _ROUND * reach.max()))
    return _with_grousers(rim, body, shapes)


def _with_grousers(rim: RimGeometry, body: Body, shapes: list[Shape]) -> RimGeometry:
    """Boxes that stand out of a cylinder are its grousers."""
    axis = body.joint.axis
    drums = [one for one in shapes if one.kind == "cylinder" and abs(one.rotation[:, 2] @ axis) > 0.99]
    drum = max(drums, key=lambda one: one.size[0], default=None)
    if drum is None or drum.size[0] < 0.6 * rim.radius:
        return rim
    tips = [
        np.linalg.norm(np.cross(outline(one) - body.origin, axis), axis=1).max() for one in shapes if one.kind == "box"
    ]
    tips = [tip for tip in tips if tip > 1.01 * drum.size[0]]
    if len(tips) < _MIN_GROUSERS:
        return rim
    height = float(max(tips) - drum.size[0])
    return rim._replace(radius=drum.size[0], is_round=True, grouser_height=height, grouser_count=len(tips))
