"""Makes a rover's tools from the geoms of its MuJoCo model."""

import math
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull

from grouser.dynamics.earthmoving.model import MOST_EDGES, PAD, PADS, TOOL, Tools
from grouser.dynamics.hulls import corner_points
from grouser.dynamics.implicit import MAX_CHAIN
from grouser.dynamics.wheels import WRENCH
from grouser.support.arrays import Floats, Records, records
from grouser.support.mujoco_library import mujoco
from grouser.world.terrain.rut_window import MOST_OWNERS

_PLATE = 0.25  # a part whose thickness is under this share of its breadth is a plate


def make_tools(model: mujoco.MjModel, data: mujoco.MjData, parts: Records) -> Tools:
    """A tool for each part that is no wheel. One on too long a chain of joints is left to meet the ground rigidly."""
    rows: list[dict[str, Any]] = []
    planes, corners = [np.zeros((0, 4))], [np.zeros((0, 3))]
    for index, geom in enumerate(parts["geom"][: MOST_OWNERS - 1]):
        body = model.body(model.geom_bodyid[geom])
        dof = body.dofadr[0] + body.dofnum[0] - 1
        chain = model.M_colind[model.M_rowadr[dof] :][: model.M_rownnz[dof]]
        if parts["wheel"][index] >= 0 or len(chain) > MAX_CHAIN:
            continue
        hull = ConvexHull(corner_points(model, geom))
        faces = hull.equations[np.unique(hull.equations.round(6) + 0.0, axis=0, return_index=True)[1]]
        row = {"part": index, "geom": geom, "chain": np.resize(chain, MAX_CHAIN), "chain_length": len(chain)}
        for name, table, added in (("faces", planes, faces), ("corners", corners, hull.points[hull.vertices])):
            row[name] = sum(map(len, table)) + np.array([0, len(added)])
            table.append(added)
        rows.append(row | _proportions(hull) | {"carrier": len(rows), "box": (1, 1, 0, 0)})
    states = records(TOOL, rows)
    _find_buckets(states, corners[1:], model, data)
    return Tools(
        states,
        np.zeros((len(states), PADS), PAD),
        np.zeros((len(states), PADS + 1), WRENCH),
        np.concatenate(planes),
        np.concatenate(corners),
        np.zeros((max(map(len, planes)), 4)),
        np.zeros((MOST_EDGES, 3), np.int64),
    )


def _proportions(hull: ConvexHull) -> dict[str, Any]:
    """A plate can carry the heap that its top holds: on a rectangle a x b with a ≤ b, a² (3 b − a) / 12."""
    points, normals = hull.points[hull.vertices], hull.equations[:, :3]
    extents = np.ptp(points @ normals.T, axis=0)
    axis, thickness = normals[extents.argmin()], extents.min()
    flat = points - points.mean(axis=0)
    flat -= np.outer(flat @ axis, axis)
    breadth, length = np.sort(np.ptp(flat @ np.linalg.svd(flat)[2][:2].T, axis=0))
    capacity = breadth**2 * (3 * length - breadth) / 12 if thickness < _PLATE * breadth else 0.0
    figures = {"thickness": thickness, "thin_axis": axis, "breadth": breadth, "capacity": capacity}
    return figures | {"opening": axis, "load_center": points.mean(axis=0)}


def _find_buckets(states: Records, corners: list[Floats], model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Three or more plates of one link that touch are a bucket. It holds their convex hull, and it opens toward that
    hull's middle from the plates' own.
    """
    plates = np.flatnonzero(states["capacity"])
    if len(plates) < 3:
        return
    geoms = states["geom"][plates]
    rotations, origins = data.geom_xmat[geoms].reshape(-1, 3, 3), data.geom_xpos[geoms]
    placed = [corners[plate] @ R.T + origin for plate, R, origin in zip(plates, rotations, origins, strict=True)]
    margins = states["thickness"][plates, None]
    low, high = np.array([one.min(axis=0) for one in placed]) - margins, np.array([one.max(axis=0) for one in placed])
    meets = (low[:, None] <= high).all(axis=2) & (model.geom_bodyid[geoms][:, None] == model.geom_bodyid[geoms])
    groups = connected_components(meets & meets.T)[1]
    for members in (np.flatnonzero(groups == group) for group in np.flatnonzero(np.bincount(groups) >= 3)):
        hull, own = ConvexHull(np.vstack([placed[one] for one in members])), [ConvexHull(placed[i]) for i in members]
        middle = _centroid(hull)
        opening = middle - np.average([_centroid(one) for one in own], axis=0, weights=[one.area for one in own])
        room, first = hull.volume - sum(one.volume for one in own), members[0]
        if room > 0.5 * hull.volume and math.hypot(*opening) > 0.02 * hull.volume ** (1 / 3):
            states["carrier"][plates[members]] = plates[first]
            carrier = states[plates[first]]
            carrier["is_bucket"], carrier["capacity"] = True, room
            carrier["opening"] = opening @ rotations[first] / math.hypot(*opening)
            carrier["load_center"] = (middle - origins[first]) @ rotations[first]


def _centroid(hull: ConvexHull) -> Floats:
    apex = hull.points.mean(axis=0)
    faces = hull.points[hull.simplices] - apex
    return apex + np.average(faces.sum(axis=1) / 4, axis=0, weights=abs(np.linalg.det(faces)))
