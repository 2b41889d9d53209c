"""Repairs an imported rover's shapes, so that it can be drawn and collides only where it should."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from grouser.rovers.description import Shape, Wheel
from grouser.rovers.importing.meshes import decimated
from grouser.rovers.importing.raw_model import Body, RawModel, outlines
from grouser.rovers.solids import box, frame_along, outline, rod, vec3
from grouser.rovers.visuals import METAL, wheel_shapes

MAX_DRAWN_FACES = 40_000  # in the whole rover, which its own cameras draw in every frame
_MAX_HULL_FACES = 5000
_STRUT_PER_SPAN = 0.02  # the radius of a rod that stands for an arm's link
_MIN_CLEARANCE = 0.2  # wheel radii: a shape lower than this would plough as soon as the wheels sink


def repair_shapes(raw: RawModel, wheels: list[Wheel], arms: Collection[str]) -> None:
    """`arms` are the links of arms, which may be drawn in the ground and start elsewhere."""
    rims = {wheel.link: wheel for wheel in wheels}
    for body in raw.bodies.values():
        if body.name in rims:
            _set_wheel_visuals(body, rims[body.name])
            continue
        _complete(raw, body)
        if body is raw.root and _is_bare(body, raw.span):
            body.shapes.append(_placeholder_box(raw, wheels))
            raw.notes.add("The chassis has no shape of its size, so it is given a box")
        elif body is not raw.root and (body.lacks_meshes or not body.shapes):
            body.shapes += _struts(raw, body, 0.12 * wheels[0].radius)
        if len(wheels) > 2 and body.name not in arms:  # two wheels need a skid
            _lift_off_the_ground(raw, body, wheels)
    if len(wheels) == 2:
        raw.notes.add("With only two wheels, the body drags on the ground, as a fixed ball caster does")
    _decimate(raw)


def repair_arm_shapes(raw: RawModel) -> None:
    """Repair the shapes of an arm that has a file of its own."""
    for body in raw.bodies.values():
        _complete(raw, body)
        if body is not raw.root and (body.lacks_meshes or not body.shapes):
            struts = _struts(raw, body, _STRUT_PER_SPAN * raw.span)
            body.shapes += [replace(strut, collides=not body.shapes) for strut in struts]
    _decimate(raw)


def _complete(raw: RawModel, body: Body) -> None:
    """Let a link's visual shapes stand in for its collision shapes, and the other way round."""
    if _extent(one for one in body.shapes if one.collides) < _extent(body.shapes) / 3:
        body.shapes = [replace(shape, collides=True) for shape in body.shapes]
        raw.notes.add("Links with no collision shapes of their size collide as they are drawn", body.name)
    if not any(shape.visible for shape in body.shapes):
        body.shapes = [replace(shape, visible=True) for shape in body.shapes]


def _extent(shapes: Iterable[Shape]) -> float:
    points = outlines(shapes)
    return float(np.ptp(points, axis=0).max()) if len(points) else 0.0


def _is_bare(chassis: Body, span: float) -> bool:
    is_mostly_lost = chassis.lacks_meshes and chassis.shapeless_mass > chassis.mass / 2
    return is_mostly_lost or _extent(chassis.shapes) < 0.15 * span


def _set_wheel_visuals(body: Body, wheel: Wheel) -> None:
    """A wheel keeps its own look, unless that is missing or a plain drum, or the user has changed its size."""
    body.shapes = [replace(shape, collides=False) for shape in body.shapes if shape.visible]
    reach = np.linalg.norm(np.cross(body.points() - wheel.center, body.joint.axis), axis=1).max(initial=0)
    is_plain = body.lacks_meshes or all(shape.kind in ("cylinder", "sphere") for shape in body.shapes)
    if is_plain or abs(reach - wheel.radius - wheel.grouser_height / 2) > 0.1 * wheel.radius:
        turn = frame_along(body.joint.axis) @ frame_along((0, 1, 0)).T
        body.shapes = [
            replace(
                one,
                position=vec3(turn @ np.subtract(one.position, wheel.center) + wheel.center),
                rotation=turn @ one.rotation,
            )
            for one in wheel_shapes(wheel)
        ]


def _placeholder_box(raw: RawModel, wheels: list[Wheel]) -> Shape:
    """A box between the wheels, in the proportions of a layout's."""
    hubs = np.array([wheel.center for wheel in wheels])
    radius = max(wheel.radius for wheel in wheels)
    length, track = np.maximum(np.ptp(hubs[:, :2], axis=0), 2 * radius)
    size = np.array([0.75 * length, 0.55 * track, 0.25 * min(length, track)])
    lowest = hubs[:, 2].max() + size[2] / 2
    middle = max(raw.root.center[2], lowest) if raw.root.mass else lowest + radius
    return box((*(hubs.min(axis=0) + hubs.max(axis=0))[:2] / 2, middle), size, Shape.color, collides=True)


def _struts(raw: RawModel, body: Body, radius: float) -> list[Shape]:
    """Visual-only rods from a link's origin to those of its child joints that its own shapes do not reach."""
    points = np.vstack([body.points(), body.origin])
    low, high = points.min(axis=0) - 4 * radius, points.max(axis=0) + 4 * radius
    ends = [child.origin for child in raw.children(body)]
    return [rod(body.origin, end, radius, METAL) for end in ends if ((end < low) | (end > high)).any()]


def _lift_off_the_ground(raw: RawModel, body: Body, wheels: list[Wheel]) -> None:
    floor = min(wheel.center[2] - (1 - _MIN_CLEARANCE) * wheel.radius for wheel in wheels)
    for index, shape in enumerate(body.shapes):
        if shape.collides and outline(shape)[:, 2].min() < floor:
            body.shapes[index] = replace(shape, collides=False)
            raw.notes.add("Collision shapes that reach down to the ground do not collide", body.name)


def _decimate(raw: RawModel) -> None:
    """Divide the face budget by the square root of each mesh's face count, so that small meshes keep their form."""
    counts = [len(s.faces) for body in raw.bodies.values() for s in body.shapes if s.visible and s.faces is not None]
    allowance = MAX_DRAWN_FACES / np.sqrt(counts).sum() if sum(counts) > MAX_DRAWN_FACES else None
    if allowance:
        raw.notes.add(f"The meshes' {sum(counts):,} triangles are thinned to at most {MAX_DRAWN_FACES:,} for drawing")
    for body in raw.bodies.values():
        for index, shape in enumerate(body.shapes):
            if shape.faces is not None and not shape.visible:
                body.shapes[index] = decimated(shape, _MAX_HULL_FACES)
            elif shape.faces is not None and allowance:
                body.shapes[index] = decimated(shape, max(int(allowance * np.sqrt(len(shape.faces))), 12))
        body.shapes = [shape for shape in body.shapes if shape.faces is None or len(shape.faces)]
