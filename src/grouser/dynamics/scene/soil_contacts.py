"""Where a free body touches the soil: the undisturbed surface, lowered by the body's bed."""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.scene.model import BED_NODES, MARGIN, RIM_POINTS, SECTORS, Beds, Bodies, Probing
from grouser.support.arrays import Array, Floats, Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import (
    Vector,
    add,
    combine,
    cross,
    dot,
    length,
    rotate,
    rotation_matrix,
    store,
    subtract,
    unit,
    vector,
)
from grouser.world.terrain.obstacles import CYLINDER, SPHERE
from grouser.world.terrain.surface import Surface, surface_height

_STEEPEST = 1.75  # the ground's slope under a body, for passing over points that are well above it
_UNEVEN = 0.2  # cells by which the undisturbed ground may rise above its interpolation between a bed's nodes
_FEW_PROBES = 16  # so few are cheaper to measure against the ground itself than to sort out first
_LYING = 0.7  # the most upward part of a cylinder's axis, at which its side meets a bed's nodes
_OUTWARD = 1e-3  # of a point's distance from under the centre: it counts as so much deeper, which widens the support
_INNER = 0.4  # of a body's reach: where the inner part of a sector ends
_GROUNDS = (0.0, 0.0, 0.0)  # a placeholder for a contact's normal, which means that the ground's is to be used


class Body(NamedTuple):
    """One body's share of `Bodies`."""

    state: Record
    bed: Record
    piece: Record  # its first OBSTACLE
    pose: Floats
    lowerings: Array
    probes: Floats
    points: Floats


@kernel(inline="always")  # Numba cannot return a tuple that holds records
def body_at(bodies: Bodies, beds: Beds, index: int) -> Body:
    state, bed = bodies.states[index], beds.states[index]
    probes, points = bodies.probes[state.probes[0] : state.probes[1]], beds.points[bed.points[0] : bed.points[1]]
    piece = bodies.pieces[bodies.spans[index, 0]]
    return Body(state, bed, piece, bodies.poses[index], beds.lowerings[index], probes, points)


@kernel
def find_soil_contacts(body: Body, surface: Surface, probing: Probing) -> int:
    """Fill `probing.contacts`, and return their number."""
    height = surface_height(surface, body.pose[0], body.pose[1], 0.0)
    if body.pose[2] - height - body.bed.tallest > 3 * body.state.reach:
        return 0
    listed = _list_round_probes(body, surface, probing.contacts, height)
    listed = _list_probes(body, surface, probing, height, listed)
    if body.bed.moved:
        listed = _list_bed_contacts(body, surface, probing, listed)
    count = 0
    for place in probing.contacts[:listed]:
        point, normal, depth = vector(place.position), vector(place.normal), place.depth
        if normal == _GROUNDS:
            lowering, eastward, northward = _bed_at(body, point[0], point[1])
            height = surface_height(surface, point[0], point[1], 0.0)
            depth += height - lowering - point[2] - _sunk(body.state)
            if not depth > -MARGIN:
                continue
            normal = _ground_normal(surface, point[0], point[1], height)
            if eastward != 0.0 or northward != 0.0:
                normal = unit(combine(1.0, normal, normal[2], (eastward, northward, 0.0)))
            depth *= normal[2]
        count = _list(probing.contacts, count, point, normal, depth)
    return count


@kernel(forceinline=True)
def _list(contacts: Records, count: int, point: Vector, normal: Vector, depth: float) -> int:
    """With the ground's normal, the point is yet to be measured, and `depth` is added to what is found."""
    store(contacts[count].position, point)
    store(contacts[count].normal, normal)
    contacts[count].depth = depth
    return count + 1


@kernel(forceinline=True)
def _sunk(state: Record) -> float:
    """The soil bears a body once it has sunk so far."""
    return float(max(state.sinkage, state.embedded * state.burial))


@kernel(forceinline=True)
def _rotation(body: Body) -> tuple[float, ...]:
    return rotation_matrix((body.pose[3], body.pose[4], body.pose[5], body.pose[6]))


@kernel
def _ground_normal(surface: Surface, x: float, y: float, height: float) -> Vector:
    east, north = surface_height(surface, x + 0.01, y, 0.0), surface_height(surface, x, y + 0.01, 0.0)
    return unit((height - east, height - north, 0.01))


@kernel(forceinline=True)
def node_height(surface: Surface, known: Records, cell: float, column: int, row: int) -> float:
    """The undisturbed height of a bed's node. The latest ones are kept in `known`."""
    node = known[np.uint64((column + 181 * row) & (len(known) - 1))]
    x, y = column * cell, row * cell
    if not (node.x == x and node.y == y):
        node.x, node.y, node.height = x, y, surface_height(surface, x, y, 0.0)
    return float(node.height)


@kernel(forceinline=True)
def _bed_at(body: Body, x: float, y: float) -> Vector:
    """The lowering of a body's bed at a point under the body, and its gradient."""
    if not body.bed.moved:
        return 0.0, 0.0, 0.0
    cell, nodes = body.bed.cell, body.lowerings
    column, row = math.floor(x / cell), math.floor(y / cell)
    u, v = x / cell - column, y / cell - row
    west, east, south, north = column % BED_NODES, (column + 1) % BED_NODES, row % BED_NODES, (row + 1) % BED_NODES
    along_south, along_north = nodes[south, east] - nodes[south, west], nodes[north, east] - nodes[north, west]
    at_south, at_north = nodes[south, west] + u * along_south, nodes[north, west] + u * along_north
    eastward = along_south + v * (along_north - along_south)
    return at_south + v * (at_north - at_south), eastward / cell, (at_north - at_south) / cell


@kernel
def _rough_depth(body: Body, surface: Surface, known: Records, point: Vector) -> float:
    """How far a point is below the soil that bears it, with the undisturbed surface interpolated between nodes."""
    (x, y, z), cell, height = point, body.bed.cell, 0.0
    u, v = x / cell, y / cell
    if not abs(u) + abs(v) < 1e15:
        return -math.inf
    for corner in range(4):
        column, row = math.floor(u) + (corner & 1), math.floor(v) + (corner >> 1)
        height += (1 - abs(u - column)) * (1 - abs(v - row)) * node_height(surface, known, cell, column, row)
    return height - _bed_at(body, x, y)[0] - z - _sunk(body.state)


@kernel(forceinline=True)
def _list_round_probes(body: Body, surface: Surface, contacts: Records, height: float) -> int:
    """A sphere and a cylinder are probed where they reach lowest, so that they roll smoothly."""
    piece, center, count = body.piece, vector(body.pose), 0
    if piece.kind != SPHERE and piece.kind != CYLINDER:
        return 0
    radius, up = piece.size[0] + piece.skin, _ground_normal(surface, center[0], center[1], height)
    if piece.kind == SPHERE:
        return _list(contacts, 0, combine(1.0, center, -radius, up), _GROUNDS, 0.0)
    R = _rotation(body)
    axis = (R[2], R[5], R[8])
    down = combine(dot(up, axis), axis, -1.0, up)
    down = unit(down) if length(down) > 0.3 else (R[0], R[3], R[6])  # standing, it has points of its own
    for end in (-1.0, 1.0):
        middle = combine(1.0, center, end * (piece.size[1] + piece.skin), axis)
        for point in range(RIM_POINTS):
            angle = 2 * math.pi * point / RIM_POINTS
            rim = combine(radius * math.cos(angle), down, radius * math.sin(angle), cross(axis, down))
            count = _list(contacts, count, add(middle, rim), _GROUNDS, 0.0)
    return count


@kernel(forceinline=True)
def _list_probes(body: Body, surface: Surface, probing: Probing, height: float, count: int) -> int:
    """Those of the body's own probes that may touch. `height` is the undisturbed one under its centre."""
    center, R, near = vector(body.pose), _rotation(body), -MARGIN - _UNEVEN * body.bed.cell
    for probe in body.probes:
        offset = rotate(R, vector(probe))
        point = add(center, offset)
        if point[2] - height - body.bed.tallest < _STEEPEST * math.sqrt(offset[0] ** 2 + offset[1] ** 2) + MARGIN and (
            len(body.probes) <= _FEW_PROBES or _rough_depth(body, surface, probing.heights, point) > near
        ):
            count = _list(probing.contacts, count, point, _GROUNDS, 0.0)
    return count


@kernel(forceinline=True)
def _list_bed_contacts(body: Body, surface: Surface, probing: Probing, count: int) -> int:
    """A heap or a rut's edge can lie between a body's probes. So its faces are probed more finely, and its round side
    meets the bed's nodes. The deepest place in each sector becomes a contact.
    """
    center, R, kind, sectors = vector(body.pose), _rotation(body), body.piece.kind, probing.sectors
    for best in sectors:
        best.score = best.depth = -math.inf
    for offset in body.points:
        point = add(center, rotate(R, vector(offset)))
        _consider(body, sectors, point, _GROUNDS, _rough_depth(body, surface, probing.heights, point))
    if kind == SPHERE or (kind == CYLINDER and abs(R[8]) < _LYING):
        _meet_nodes(body, surface, probing, (R[2], R[5], R[8]) if kind == CYLINDER else (0.0, 0.0, 0.0))
    deepest = 0.0
    for best in sectors:
        deepest = max(deepest, best.depth)
    body.bed.allowance = min(body.bed.allowance, deepest)
    for best in sectors:
        depth, point, normal = best.depth - body.bed.allowance, vector(best.position), vector(best.normal)
        if depth > -MARGIN:
            if normal == _GROUNDS:
                normal = _bed_normal(body, surface, probing.heights, point)
                depth *= normal[2]
            count = _list(probing.contacts, count, point, normal, depth)
    return count


@kernel(forceinline=True)
def _bed_normal(body: Body, surface: Surface, known: Records, point: Vector) -> Vector:
    """Of the surface that `_rough_depth` measures against."""
    spacing, depths = 0.01 * body.bed.cell, (0.0, 0.0, 0.0)
    for shift in ((spacing, 0.0, 0.0), (0.0, spacing, 0.0), (0.0, 0.0, 0.0)):
        depths = depths[1], depths[2], _rough_depth(body, surface, known, add(point, shift))
    return unit((depths[2] - depths[0], depths[2] - depths[1], spacing))


@kernel(forceinline=True)
def _meet_nodes(body: Body, surface: Surface, probing: Probing, axis: Vector) -> None:
    """Measure the bed's nodes against a cylinder's side, or with a zero `axis` against a sphere."""
    bed, center, piece = body.bed, vector(body.pose), body.piece
    radius, half_length, reach = piece.size[0] + piece.skin, piece.size[1] + piece.skin, body.state.reach + MARGIN
    for row in range(bed.corner[1], bed.corner[1] + bed.nodes):
        for column in range(bed.corner[0], bed.corner[0] + bed.nodes):
            x, y = column * bed.cell, row * bed.cell
            if (x - center[0]) ** 2 + (y - center[1]) ** 2 > reach * reach:
                continue
            lowering = body.lowerings[row % BED_NODES, column % BED_NODES] + _sunk(body.state)
            point = x, y, node_height(surface, probing.heights, bed.cell, column, row) - lowering
            along = dot(subtract(center, point), axis)
            inward = combine(1.0, subtract(center, point), -along, axis)
            if abs(along) < half_length and inward[2] > 0.0 and length(inward) < radius + MARGIN:
                _consider(body, probing.sectors, point, unit(inward), radius - length(inward))


@kernel(forceinline=True)
def _consider(body: Body, sectors: Records, point: Vector, normal: Vector, depth: float) -> None:
    """Each sector has an inner part and an outer one."""
    if depth > -MARGIN:
        east, north = point[0] - body.pose[0], point[1] - body.pose[1]
        away = math.sqrt(east * east + north * north)
        sector = 4 * (east > 0.0) + 2 * (north > 0.0) + (abs(east) > abs(north))
        best = sectors[sector + SECTORS * (away > _INNER * body.state.reach)]
        if depth + _OUTWARD * away > best.score:
            best.score, best.depth = depth + _OUTWARD * away, depth
            store(best.position, point)
            store(best.normal, normal)
