"""A rover's shapes as MuJoCo's geoms, for the physics and for planning an arm's moves."""

from typing import Any

import numpy as np

from grouser.rovers.description import Link, Shape, Wheel
from grouser.rovers.solids import rod
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco
from grouser.support.spheres import sphere_directions

MAX_HULL_POINTS = 64


def hull_points(vertices: Floats) -> Floats:
    """At most 64 of a mesh's outermost points, each moved 0.1 mm outward so that even a sheet has a volume."""
    directions = sphere_directions(MAX_HULL_POINTS)
    extent = np.maximum(np.ptp(vertices, axis=0), 1e-4)
    outermost = np.array([np.argmax(vertices @ (direction / extent)) for direction in directions])
    kept = np.unique(outermost, return_index=True)[1] if extent.min() > 1e-3 else np.arange(len(directions))
    return vertices[outermost[kept]] + 1e-4 * directions[kept]


def collision_shapes(link: Link, wheel: Wheel | None) -> list[Shape]:
    """The shapes of a link that an arm must avoid. A wheel counts as the cylinder that holds its grousers."""
    if link.joint and wheel:
        half = np.multiply(link.joint.axis, wheel.width / 2)
        return [rod(wheel.center - half, wheel.center + half, wheel.radius + wheel.grouser_height, (0, 0, 0))]
    return [shape for shape in link.shapes if shape.collides]


def add_shape(spec: mujoco.MjSpec, body: Any, shape: Shape, origin: Floats) -> Any:
    geom = body.add_geom(pos=np.subtract(shape.position, origin), quat=quaternion_of(shape.rotation))
    size = np.maximum(shape.size, 1e-4)
    if shape.vertices is not None:
        mesh = spec.add_mesh(name=f"hull:{len(spec.meshes)}", uservert=hull_points(shape.vertices).ravel())
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, mesh.name
    elif shape.kind == "box":
        geom.type, geom.size = mujoco.mjtGeom.mjGEOM_BOX, size / 2
    elif shape.kind == "cylinder":
        geom.type, geom.size = mujoco.mjtGeom.mjGEOM_CYLINDER, (size[0], size[1] / 2, 0)
    else:
        geom.type, geom.size = mujoco.mjtGeom.mjGEOM_SPHERE, size
    return geom


def quaternion_of(rotation: Floats) -> Floats:
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, np.array(rotation, float).ravel())
    return quaternion
