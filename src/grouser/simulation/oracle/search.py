"""The oracle's kernels: whether a straight way is safe and how long it is, and A* over a grid of such ways."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.jit import inlined, kernel, subroutine

#: To 32 neighbours, as columns and rows. No direction is over 9.3° from one of them.
MOVES = np.array([(i, j) for i in range(-3, 4) for j in range(-3, 4) if math.gcd(i, j) == 1])
GRACE = 1.0  # m round the start, in which the rover may lean as much as the ground that it starts on
_CHORD = 0.98  # of the half width: a straight move between two nodes at that distance from a corner cuts it a little
_SHORTCUT = 48  # the most nodes that one straight way replaces
_ROUNDING = 1e-6


class Rules(NamedTuple):
    """A rover's limits. Slopes are tangents."""

    wheels: Floats  # [wheel, xy] from their middle
    half_width: float
    climb: float
    tilt: float
    cos_roll: float


class TrueMap(NamedTuple):
    """Node (row, column) is at (west + column * cell, south + row * cell)."""

    west: float
    south: float
    cell: float
    border: int  # nodes along each side that only wheels may reach
    half_size: tuple[float, float]  # of the terrain
    heights: Array
    traction: Array  # the tangent of the steepest climb that the soil bears
    edges: Floats  # [edge, (x0, y0, x1, y1)] of what is too tall to climb
    first_wall: int  # the edges before it are of rocks, which `heights` lacks
    nearest: Array  # the nearest edge to each node, or −1 if none is near
    start: tuple[float, float]
    start_clearance: float
    start_slope: float  # the steepest gradient under the rover there


class Leg(NamedTuple):
    """A search for the disc about (x, y). It goes on until ways are `slack` longer than the first that it found."""

    x: float
    y: float
    radius: float
    slack: float
    backward: bool  # from the end of each way to its beginning


@kernel
def mark_nearest(grid: TrueMap, within: float, distances: Array) -> None:
    """Fill `grid.nearest`. `distances` starts at `within`."""
    rows, columns = distances.shape
    for index in range(len(grid.edges)):
        edge = grid.edges[index]
        west, east = min(edge[0], edge[2]) - within - grid.west, max(edge[0], edge[2]) + within - grid.west
        south, north = min(edge[1], edge[3]) - within - grid.south, max(edge[1], edge[3]) + within - grid.south
        for row in range(max(math.ceil(south / grid.cell), 0), min(math.floor(north / grid.cell) + 1, rows)):
            for column in range(max(math.ceil(west / grid.cell), 0), min(math.floor(east / grid.cell) + 1, columns)):
                dx, dy = _from_edge(grid.edges, index, grid.west + column * grid.cell, grid.south + row * grid.cell)
                distance = math.sqrt(dx * dx + dy * dy)
                if distance < distances[row, column]:
                    distances[row, column], grid.nearest[row, column] = distance, index


@inlined
def _from_edge(edges: Floats, index: int, x: float, y: float) -> tuple[float, float]:
    """The vector to (x, y) from the edge's nearest point."""
    x, y = x - edges[index, 0], y - edges[index, 1]
    dx, dy = edges[index, 2] - edges[index, 0], edges[index, 3] - edges[index, 1]
    share = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
    return x - share * dx, y - share * dy


@inlined
def _clearance_wanted(grid: TrueMap, rules: Rules, x: float, y: float) -> float:
    """A rover that starts too near an obstacle may leave, if it goes no nearer."""
    return min(rules.half_width, grid.start_clearance) if _is_near_start(grid, x, y) else rules.half_width


@inlined
def _is_near_start(grid: TrueMap, x: float, y: float) -> bool:
    return (x - grid.start[0]) ** 2 + (y - grid.start[1]) ** 2 <= GRACE**2


@inlined
def _is_clear(grid: TrueMap, rules: Rules, x: float, y: float) -> bool:
    if abs(x) > grid.half_size[0] or abs(y) > grid.half_size[1]:
        return False
    column, row = int((x - grid.west) / grid.cell), int((y - grid.south) / grid.cell)
    for corner in range(4):
        index = grid.nearest[row + corner // 2, column + corner % 2]
        if index >= 0:
            dx, dy = _from_edge(grid.edges, index, x, y)
            if dx * dx + dy * dy < (_CHORD * _clearance_wanted(grid, rules, x, y)) ** 2:
                return False
    return True


@inlined
def _place(grid: TrueMap, rules: Rules, row: int, column: int) -> tuple[float, float]:
    """A node that is a little too near an obstacle moves clear of it, so that a gap narrower than a cell has nodes."""
    x, y = grid.west + column * grid.cell, grid.south + row * grid.cell
    if grid.nearest[row, column] >= 0:
        dx, dy = _from_edge(grid.edges, grid.nearest[row, column], x, y)
        distance = math.sqrt(dx * dx + dy * dy)
        lacking = _clearance_wanted(grid, rules, x, y) - distance
        if _ROUNDING < lacking < grid.cell and distance > 0.0:
            return x + lacking * dx / distance, y + lacking * dy / distance
    return x, y


@inlined
def _bilinear(grid: TrueMap, layer: Array, x: float, y: float) -> float:
    u, v = (x - grid.west) / grid.cell, (y - grid.south) / grid.cell
    column, row = int(u), int(v)
    u, v = u - column, v - row
    below = (1.0 - u) * layer[row, column] + u * layer[row, column + 1]
    return float((1.0 - v) * below + v * ((1.0 - u) * layer[row + 1, column] + u * layer[row + 1, column + 1]))


@inlined
def _wheel_offset(grid: TrueMap, x: float, y: float, east: float, north: float) -> tuple[float, float]:
    """Where the ground is felt for a wheel that is at (east, north) from (x, y).

    The grid blurs a wall by a cell, so a wheel beside one, or beyond it, feels the ground on the rover's side.
    """
    index = grid.nearest[int((y + north - grid.south) / grid.cell + 0.5), int((x + east - grid.west) / grid.cell + 0.5)]
    if index >= grid.first_wall:
        dx, dy = _from_edge(grid.edges, index, x + east, y + north)
        if dx * dx + dy * dy < 2.0 * grid.cell**2 or dx * (east - dx) + dy * (north - dy) > 0.0:
            return 0.4 * (east - dx), 0.4 * (north - dy)
    return east, north


@inlined
def _stance(grid: TrueMap, rules: Rules, x: float, y: float, cos: float, sin: float) -> tuple[float, float, float]:
    """The gradient of the least-squares plane under the wheels, east and north; and their mean traction."""
    sx = sy = sz = sxx = sxy = syy = sxz = syz = traction = 0.0
    count = len(rules.wheels)
    for wheel in range(count):
        ahead, left = rules.wheels[wheel, 0], rules.wheels[wheel, 1]
        east, north = _wheel_offset(grid, x, y, cos * ahead - sin * left, sin * ahead + cos * left)
        z = _bilinear(grid, grid.heights, x + east, y + north)
        traction += _bilinear(grid, grid.traction, x + east, y + north)
        sx, sy, sz, sxz, syz = sx + east, sy + north, sz + z, sxz + east * z, syz + north * z
        sxx, sxy, syy = sxx + east * east, sxy + east * north, syy + north * north
    sxx, sxy, syy = sxx - sx * sx / count, sxy - sx * sy / count, syy - sy * sy / count
    sxz, syz, determinant = sxz - sx * sz / count, syz - sy * sz / count, sxx * syy - sxy * sxy + 1e-30
    return (syy * sxz - sxy * syz) / determinant, (sxx * syz - sxy * sxz) / determinant, traction / count


@kernel
def ground_per_metre(rules: Rules, steepest: float, rise: float, climb: float) -> float:
    """The distance on a plane for each metre on the map; infinite if there is no safe way in that direction.

    The plane's gradient is `steepest`, of which `rise` is along the way. As cos(tilt) = cos(pitch) cos(roll), the roll
    is within its limit where |rise| is at least `least`. A way that climbs or rolls too much is made as a zigzag
    between the nearest headings that do not (Rowe and Ross 1990).
    """
    if not steepest <= rules.tilt + _ROUNDING:
        return math.inf
    least = math.sqrt(max(rules.cos_roll**2 * (1.0 + steepest**2) - 1.0, 0.0))
    if rise > climb + _ROUNDING:
        return rise / climb * math.sqrt(1.0 + climb**2) if climb >= least and climb > 0.0 else math.inf
    if abs(rise) >= least:
        return math.sqrt(1.0 + rise**2)
    if climb < least:
        return math.inf
    return math.sqrt((steepest**2 - rise**2) / (steepest**2 - least**2) * (1.0 + least**2))


@subroutine
def _way_length(grid: TrueMap, rules: Rules, start: tuple[float, float], end: tuple[float, float]) -> float:
    """Along the ground; infinite if the way is not safe. It is checked at least once for each cell."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    span = math.sqrt(dx * dx + dy * dy)
    if not _is_clear(grid, rules, end[0], end[1]):
        return math.inf
    pieces, length = math.ceil(span / grid.cell - _ROUNDING), 0.0
    for piece in range(pieces):
        x, y = start[0] + dx * (piece + 0.5) / pieces, start[1] + dy * (piece + 0.5) / pieces
        if not _is_clear(grid, rules, x, y):
            return math.inf
        east, north, traction = _stance(grid, rules, x, y, dx / span, dy / span)
        steepest, rise = math.sqrt(east * east + north * north), (east * dx + north * dy) / span
        stretch = ground_per_metre(rules, steepest, rise, min(rules.climb, traction))
        if stretch == math.inf:
            if not (_is_near_start(grid, x, y) and steepest <= max(rules.tilt, 1.01 * grid.start_slope)):
                return math.inf
            stretch = math.sqrt(1.0 + rise**2)
        length += stretch * span / pieces
    return length


@kernel(allocates=True)
def search(grid: TrueMap, rules: Rules, leg: Leg, lengths: Floats, parents: Array) -> tuple[Array, bool]:
    """A* from the nodes that have finite `lengths`. Nodes are flat indices.

    Returns those that it reached in the leg's disc, and whether a better way might lie beyond the grid's border.
    """
    rows, columns = grid.heights.shape
    closed, arrivals, shortest, is_open = np.zeros(rows * columns, np.bool_), [0][:0], math.inf, False
    heap = [(0.0, 0)][:0]
    for source in np.flatnonzero(lengths < math.inf):
        node = int(source)
        heap.append((lengths[node] + _to_go(leg, _place(grid, rules, node // columns, node % columns)), node))
    heapq.heapify(heap)
    while heap:
        estimate, node = heapq.heappop(heap)
        if estimate > shortest + leg.slack:
            break
        if closed[node]:
            continue
        closed[node], row, column = True, node // columns, node % columns
        if min(row, column, rows - 1 - row, columns - 1 - column) < grid.border:
            is_open = True
            continue
        here = _place(grid, rules, row, column)
        if _to_go(leg, here) == 0.0:
            arrivals.append(node)
            shortest = min(shortest, estimate)
        for move in range(len(MOVES)):
            other = node + MOVES[move, 1] * columns + MOVES[move, 0]
            if closed[other]:
                continue
            there = _place(grid, rules, row + MOVES[move, 1], column + MOVES[move, 0])
            if lengths[node] + math.sqrt((there[0] - here[0]) ** 2 + (there[1] - here[1]) ** 2) >= lengths[other]:
                continue
            start, end = (there, here) if leg.backward else (here, there)
            length = lengths[node] + _way_length(grid, rules, start, end)
            if length < lengths[other]:
                lengths[other], parents[other] = length, node
                heapq.heappush(heap, (length + _to_go(leg, there), other))
    return np.array(arrivals), is_open


@inlined
def _to_go(leg: Leg, place: tuple[float, float]) -> float:
    return max(math.sqrt((place[0] - leg.x) ** 2 + (place[1] - leg.y) ** 2) - leg.radius, 0.0)


@kernel
def straighten(grid: TrueMap, rules: Rules, nodes: Array, places: Floats, lengths: Floats, parents: Array) -> None:
    """The shortest chain of straight ways between the nodes of a route. It fills the last three arrays."""
    columns = grid.heights.shape[1]
    for index in range(len(nodes)):
        end = _place(grid, rules, nodes[index] // columns, nodes[index] % columns)
        places[index, 0], places[index, 1], lengths[index] = end[0], end[1], math.inf if index else 0.0
        for before in range(max(index - _SHORTCUT, 0), index):
            length = lengths[before] + _way_length(grid, rules, (places[before, 0], places[before, 1]), end)
            if length < lengths[index] - _ROUNDING:
                lengths[index], parents[index] = length, before
