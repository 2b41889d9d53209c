"""Simple solids, and the mass properties of bodies made of them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouser.rovers.description import Shape, Vec3
from grouser.support.arrays import Floats

_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


class Mass(NamedTuple):
    """A mass, its centre, and its 3 x 3 inertia about that centre."""

    mass: float
    center: Floats
    inertia: Floats


def vec3(values: ArrayLike) -> Vec3:
    x, y, z = np.asarray(values, float).tolist()
    return (x, y, z)


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> Floats:
    """R = Rz(yaw) Ry(pitch) Rx(roll), as in URDF."""
    (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
    about_x = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    about_y = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    about_z = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    return about_z @ about_y @ about_x


def angles_of(rotation: Floats) -> dict[str, float]:
    """The keys that turn a camera or a device by this rotation."""
    (x, y, z), up = rotation[:, 0].tolist(), rotation[:, 2]
    pitch, yaw = math.atan2(-z, math.hypot(x, y)), math.atan2(y, x)
    if math.hypot(x, y) < 1e-4:  # straight up or down, where the top of the picture gives the yaw
        yaw = math.atan2(-z * up[1], -z * up[0])
    _, left, above = rotation_from_rpy(0, pitch, yaw).T @ up
    roll_deg = round(math.degrees(math.atan2(-left, above)), 6) + 0.0
    return {"pitch_deg": math.degrees(pitch) + 0.0, "yaw_deg": math.degrees(yaw) + 0.0, "roll_deg": roll_deg}


def rigid(rotation: ArrayLike, position: ArrayLike) -> Floats:
    """A 4 x 4 pose."""
    X = np.eye(4)
    X[:3, :3], X[:3, 3] = rotation, position
    return X


def frame_along(axis: ArrayLike) -> Floats:
    """A rotation whose z column lies along `axis`."""
    z = np.asarray(axis, float) / np.linalg.norm(axis)
    x = np.cross(np.eye(3)[np.argmin(np.abs(z))], z)
    x /= np.linalg.norm(x)
    return np.column_stack([x, np.cross(z, x), z])


def box(center: ArrayLike, size: ArrayLike, color: Vec3, collides: bool = False) -> Shape:
    return Shape("box", vec3(size), vec3(center), color=color, collides=collides)


def rod(start: ArrayLike, end: ArrayLike, radius: float, color: Vec3, collides: bool = False) -> Shape:
    """A cylinder between two points."""
    span = np.subtract(end, start)
    size = (radius, float(np.linalg.norm(span)), 0.0)
    return Shape("cylinder", size, vec3(np.add(start, span / 2)), frame_along(span), color=color, collides=collides)


def shifted(shapes: Iterable[Shape], offset: ArrayLike) -> tuple[Shape, ...]:
    return tuple(replace(shape, position=vec3(np.add(shape.position, offset))) for shape in shapes)


def moved_shapes(meshes: Iterable[Shape], move: Callable[[Floats], Floats]) -> tuple[Shape, ...]:
    """Meshes that have no pose of their own, with their vertices moved rigidly."""
    return tuple(replace(mesh, vertices=move(mesh.vertices)) for mesh in meshes if mesh.vertices is not None)


def outline(shape: Shape) -> Floats:
    """Points, in the frame that the shape is placed in, whose convex hull is the shape, or close to it."""
    radius, length, _ = shape.size
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    ring = radius * np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
    if shape.vertices is not None:
        points = shape.vertices
    elif shape.kind == "box":
        points = _CORNERS * shape.size
    elif shape.kind == "cylinder":
        points = np.vstack([np.add(ring, (0, 0, end * length / 2)) for end in (-1, 1)])
    else:
        points = np.vstack([np.roll(ring, turn, axis=1) for turn in range(3)])
    return points @ shape.rotation.T + shape.position


def solid(shape: Shape, density: float = 1.0) -> Mass:
    """The mass properties of a uniform solid. A mesh counts as the box that holds it."""
    center = np.array(shape.position)
    radius, length, _ = shape.size
    if shape.kind == "sphere":
        volume, spread = 4 / 3 * np.pi * radius**3, np.full(3, radius**2 / 5)
    elif shape.kind == "cylinder":
        volume, spread = np.pi * radius**2 * length, np.array([radius**2 / 4, radius**2 / 4, length**2 / 12])
    else:
        size = np.array(shape.size)
        if shape.vertices is not None:
            size = np.ptp(shape.vertices, axis=0)
            center = center + shape.rotation @ (shape.vertices.min(axis=0) + size / 2)
        size = np.maximum(size, 0.01 * size.max())  # a sheet still has mass
        volume, spread = size.prod(), size**2 / 12
    inertia = shape.rotation @ np.diag(spread.sum() - spread) @ shape.rotation.T
    return Mass(float(density * volume), center, density * volume * inertia)


def combined(masses: Sequence[Mass]) -> Mass:
    """Several bodies as one, by the parallel-axis theorem: I = Σ I_i + m_i (|d_i|² 1 − d_i d_iᵀ)."""
    total = sum(part.mass for part in masses)
    center = np.sum([part.mass * part.center for part in masses], axis=0) / total
    inertia = np.zeros((3, 3))
    for part in masses:
        arm = part.center - center
        inertia += part.inertia + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return Mass(total, center, inertia)


def spread_over(shapes: Iterable[Shape], mass: float) -> Mass:
    """`mass`, spread evenly through the shapes."""
    whole = combined([solid(shape) for shape in shapes])
    return Mass(mass, whole.center, whole.inertia * mass / whole.mass)
