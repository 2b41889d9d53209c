"""The shapes of a rover that is built from a layout, in the ground frame of `Dimensions`. Most are only drawn."""

from dataclasses import replace

import numpy as np

from grouser.rovers.description import Shape, Vec3, Wheel
from grouser.rovers.dimensions import Dimensions
from grouser.rovers.settings import BodyDesign
from grouser.rovers.solids import box, frame_along, rod, rotation_from_rpy, vec3
from grouser.support.arrays import Array, Floats

GOLD_FOIL = (0.62, 0.40, 0.09)
SOLAR_CELL = (0.02, 0.03, 0.09)
WHITE = (0.75, 0.75, 0.73)
METAL = (0.42, 0.42, 0.44)
DARK = (0.06, 0.06, 0.07)

_RIM_SEGMENTS = 24
_SPOKES = 8
_X, _Y, _Z = np.eye(3)


def body_shapes(dims: Dimensions, body: BodyDesign) -> list[Shape]:
    """The chassis box, which comes first, with its trim, wings and antenna."""
    length, width, height = dims.body_size
    middle = dims.clearance + height / 2
    shapes = [
        box((0, 0, middle), dims.body_size, body.color or GOLD_FOIL, collides=True),
        box((0, 0, dims.deck), (1.02 * length, 1.02 * width, 0.04 * height), WHITE),
        box((length / 2, 0, middle + 0.25 * height), (0.02 * length, 0.4 * width, 0.2 * height), DARK),
        box((-length / 2, 0, middle), (0.03 * length, 0.6 * width, 0.55 * height), METAL),
        box((-0.05 * length, 0, dims.deck + 0.06 * height), (0.3 * length, 0.45 * width, 0.1 * height), METAL),
    ]
    if body.solar_wings:
        shapes += _wing(dims, 1) + _wing(dims, -1)
    if body.antenna:
        shapes += _antenna(dims)
    return shapes


def _wing(dims: Dimensions, side: int) -> list[Shape]:
    """A panel hinged on the deck's edge, raised a little so that it clears a lifted wheel."""
    length, width, height = dims.body_size
    rotation = rotation_from_rpy(side * np.radians(8), 0, 0)
    size = np.array([0.9 * length, 0.95 * width, 0.035 * height])
    center = np.array([0, side * width / 2, dims.deck]) + rotation @ (side * size[1] / 2 * _Y)
    shapes = [box(center, size, WHITE, collides=True)]
    for along in (-1 / 3, 0, 1 / 3):
        for across in (-0.245, 0.245):
            shapes.append(box(center + rotation @ (size * (along, across, 0.3)), size * (0.31, 0.46, 1), SOLAR_CELL))
    return [replace(shape, rotation=rotation) for shape in shapes]


def _antenna(dims: Dimensions) -> list[Shape]:
    """A dish on a post and a whip, at the back of the deck."""
    length, width, height = dims.body_size
    foot = np.array([-0.36 * length, -0.22 * width, dims.deck])
    hub, boresight = foot + 0.6 * height * _Z, np.array([-0.6, -0.2, 0.77])
    radius = 0.42 * height
    dish = _revolved(radius * np.array([(0.02, 0), (0.55, 0.07), (1, 0.28), (0.55, 0.11), (0.02, 0.04)]), 16)
    whip = foot + 0.55 * width * _Y
    return [
        rod(foot, hub, 0.04 * height, METAL),
        _mesh([dish], vec3(hub), frame_along(boresight), WHITE),
        rod(hub, hub + 0.7 * radius * boresight, 0.015 * height, DARK),
        rod(whip, whip + 1.1 * height * _Z, 0.015 * height, WHITE),
    ]


def head_shapes(pivot: Floats, size: Floats) -> list[Shape]:
    """The camera bar on the mast. Its face is flush with the pivot, so that it hides nothing from a camera there."""
    depth, width, height = size
    shapes = [box(pivot - 0.6 * depth * _X, size, WHITE, collides=True)]
    for across in (-0.38, 0, 0.38):
        eye = pivot + across * width * _Y
        shapes.append(rod(eye - 0.2 * depth * _X, eye - 0.02 * depth * _X, 0.3 * height, DARK))
    return shapes


def wheel_shapes(wheel: Wheel) -> tuple[Shape, ...]:
    """An open rim with its spokes and grousers, as one mesh, and a hub."""
    radius, half = wheel.radius, wheel.width / 2
    inner = 0.94 * radius
    pieces = [_revolved(np.array([(radius, -half), (radius, half), (inner, half), (inner, -half)]), _RIM_SEGMENTS)]
    pieces += _blades(_SPOKES, 0.2 * radius, inner, 0.05 * radius, 0.6 * half)
    if wheel.grouser_height:
        pieces += _blades(wheel.grouser_count, 0.98 * radius, radius + wheel.grouser_height, 0.03 * radius, half)
    hub = rod(wheel.center - 0.9 * half * _Y, wheel.center + 0.9 * half * _Y, 0.3 * radius, WHITE)
    return (_mesh(pieces, wheel.center, frame_along(_Y), METAL), hub)


def _tube_faces(rings: int, corners: int, closed: bool) -> Array:
    """Triangles that join each ring of `corners` vertices to the next."""
    here = np.arange(rings * corners).reshape(rings, corners)
    ahead = np.roll(here, -1, axis=0)
    quads = np.stack([here, ahead, np.roll(ahead, -1, axis=1), np.roll(here, -1, axis=1)], axis=-1)
    quads = (quads if closed else quads[:-1]).reshape(-1, 4)
    return np.vstack([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])


def _revolved(profile: Floats, segments: int) -> tuple[Floats, Array]:
    """An anticlockwise loop of (radius, z) points, swept round z."""
    section = np.column_stack([profile[:, 0], np.zeros(len(profile)), profile[:, 1]])
    rings = [section @ rotation_from_rpy(0, 0, 2 * np.pi * index / segments).T for index in range(segments)]
    return np.vstack(rings), _tube_faces(segments, len(profile), closed=True)


def _blades(count: int, root: float, tip: float, thickness: float, half_width: float) -> list[tuple[Floats, Array]]:
    """Radial wedges, evenly spaced round z."""
    section = np.array([(root, thickness / 2, 0), (tip, 0, 0), (root, -thickness / 2, 0)])
    wedge = np.vstack([section - half_width * _Z, section + half_width * _Z])
    faces = np.vstack([_tube_faces(2, 3, closed=False), [(0, 1, 2), (3, 5, 4)]])
    return [(wedge @ rotation_from_rpy(0, 0, 2 * np.pi * index / count).T, faces) for index in range(count)]


def _mesh(pieces: list[tuple[Floats, Array]], position: Vec3, rotation: Floats, color: Vec3) -> Shape:
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in pieces])
    vertices = np.vstack([vertices for vertices, _ in pieces])
    faces = np.vstack([faces + start for (_, faces), start in zip(pieces, starts, strict=False)])
    return Shape(
        "mesh", position=position, rotation=rotation, vertices=vertices, faces=faces, color=color, collides=False
    )
