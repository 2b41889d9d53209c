"""The local route: hybrid A* (Dolgov et al. 2008) over arcs and turns on the spot, with the rover's true footprint.

Each wheel has its own track, so a low rock can pass between them. The search ends at a horizon, beyond which the
coarse route's cost takes over. Poses are those of the turning point.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.autonomy.planning.heap import Heap, pop, push
from grouser.autonomy.planning.slopes import LAST_RESORT, Slopes, severity, slope_cost
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel

STRIDE = 6  # cells that one move drives
TURN = math.radians(15)
FORBIDDEN = 1000.0  # a cost that is paid only to get out of a place where the rover already is
_STRIKE = 10.0  # times that, so that the way out of a margin does not lead over the rock itself
_BIN = 3  # cells along a square within which poses of one heading count as the same
_HEADINGS = 24
_MAX_NODES = 150_000
_EPSILON = 1.15  # weighted A*: a route may cost this many times the best, and is found far sooner
#: Strides ahead, turns to the left, and what the move costs in strides.
_MOVES = np.array(
    [(1, 0, 1), (1, 0.5, 1.02), (1, -0.5, 1.02), (1, 1, 1.1), (1, -1, 1.1), (0, 1, 0.8), (0, -1, 0.8), (-1, 0, 3)]
)
_AGAINST_DRAG = 2.5  # on the cost of such a move; assumed
_DIGGING = 25.0  # strides, for a turn on the spot in soft ground, which digs the wheels in; assumed
_FALLING_SHORT = 10.0  # for ending outside the tolerance
_GEAR_CHANGE = 1.5  # strides, for stopping to turn the wheels
_NODE = record_type(x="f8", y="f8", heading="f8", cost="f8", pose_cost="f8", parent="i8", ahead="f8", ends="b1")


class Layer(NamedTuple):
    values: Array
    west: float
    south: float
    cell: float


class Costmaps(NamedTuple):
    """The costmaps by which a pose of the rover is judged. The layers share one grid."""

    wheel_costs: Layer
    touching: Array  # the height that a point of the body has to clear
    nearby: Array  # the same, with the margin that the pilot would like
    tallest: Array  # within the rover's reach, which saves looking under each point
    wheels: Floats
    body: Floats  # x, y and height, the lowest first
    margin_cost: float
    snags: Array  # what a wheel that does not turn pays besides
    dragged: Floats  # [wheel, xy] of those
    slopes: Slopes
    #: For a small rover, and otherwise empty: `touching` with no margin at all, and the strides that a turn costs more.
    striking: Array
    turning: Array


class SearchTarget(NamedTuple):
    to_go: Layer  # for the chassis
    chassis: tuple[float, float]  # from the turning point
    goal: tuple[float, float]
    tolerance: float
    last_resort: float  # a wider tolerance, for a goal that is itself blocked
    miss_cost: float  # for each metre short of the goal
    horizon: float


def search(costs: Costmaps, target: SearchTarget, start: Floats) -> Floats:
    """Poses [pose, x y and heading] from `start`. Where there is no way to the horizon, they go as far as there is.

    A rover that drags a wheel shuns reversing, turns on the spot, and sharp turns away from that wheel's side.
    """
    moves = _MOVES.copy()
    if len(costs.dragged):
        moves[moves[:, 0] <= 0, 2] *= _AGAINST_DRAG
        moves[np.sign(costs.dragged[:, 1].sum()) * moves[:, 1] <= -1, 2] *= _AGAINST_DRAG
    nodes = np.empty(_MAX_NODES, _NODE)
    nodes[0] = (*start, 0.0, pose_cost(costs, *start.tolist()), -1, 1.0, False)
    bins = 2 * math.ceil(target.horizon / (_BIN * costs.wheel_costs.cell) + STRIDE)
    best = np.full((bins, bins, _HEADINGS), np.inf, np.float32)
    way = [_explore(costs, target, moves, nodes, best, Heap.empty(_MAX_NODES))]
    while way[-1] > 0:
        way.append(nodes["parent"][way[-1]])
    kept = nodes[way[::-1]]
    kept = kept[~kept["ends"]]
    return np.column_stack([kept["x"], kept["y"], kept["heading"]])


@kernel
def _index(layer: Layer, x: float, y: float) -> tuple[int, int]:
    rows, columns = layer.values.shape
    row, column = int((y - layer.south) / layer.cell), int((x - layer.west) / layer.cell)
    return min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)


@kernel
def pose_cost(costs: Costmaps, x: float, y: float, heading: float) -> float:
    """The cost of a metre at this pose. Each wheel or point of the body that is in collision adds FORBIDDEN."""
    cos, sin, layer = math.cos(heading), math.sin(heading), costs.wheel_costs
    worst = total = 0.0
    for wheel in costs.wheels:
        cost = layer.values[_index(layer, x + cos * wheel[0] - sin * wheel[1], y + sin * wheel[0] + cos * wheel[1])]
        if cost >= FORBIDDEN:
            total += cost
        else:
            worst = max(worst, cost)
    for wheel in costs.dragged:
        at = _index(layer, x + cos * wheel[0] - sin * wheel[1], y + sin * wheel[0] + cos * wheel[1])
        total += costs.snags[at]
    tallest = costs.tallest[_index(layer, x, y)]
    for point in costs.body:
        if point[2] > tallest:
            break
        at = _index(layer, x + cos * point[0] - sin * point[1], y + sin * point[0] + cos * point[1])
        if costs.touching[at] > point[2]:
            total += FORBIDDEN * (_STRIKE if len(costs.striking) and costs.striking[at] > point[2] else 1.0)
        elif costs.nearby[at] > point[2]:
            worst = max(worst, costs.margin_cost)
    return total + worst


@kernel
def _incline(costs: Costmaps, x: float, y: float, heading: float) -> tuple[float, float]:
    """The pitch and the roll at a pose, from the mean slope under the wheels."""
    cos, sin, layer = math.cos(heading), math.sin(heading), costs.wheel_costs
    east = north = 0.0
    for wheel in costs.wheels:
        at = _index(layer, x + cos * wheel[0] - sin * wheel[1], y + sin * wheel[0] + cos * wheel[1])
        east, north = east + costs.slopes.east[at], north + costs.slopes.north[at]
    return (cos * east + sin * north) / len(costs.wheels), (cos * north - sin * east) / len(costs.wheels)


@kernel
def _chassis(target: SearchTarget, node: Record) -> tuple[float, float]:
    cos, sin, (ahead, left) = math.cos(node.heading), math.sin(node.heading), target.chassis
    return node.x + cos * ahead - sin * left, node.y + sin * ahead + cos * left


@kernel
def _to_go(target: SearchTarget, node: Record) -> float:
    x, y = _chassis(target, node)
    layer = target.to_go
    row, column = _index(layer, x - 0.5 * layer.cell, y - 0.5 * layer.cell)
    up = min(max((y - layer.south) / layer.cell - 0.5 - row, 0.0), 1.0)
    over = min(max((x - layer.west) / layer.cell - 0.5 - column, 0.0), 1.0)
    north, east = _index(layer, x + 0.5 * layer.cell, y + 0.5 * layer.cell)
    lower = (1 - over) * layer.values[row, column] + over * layer.values[row, east]
    upper = (1 - over) * layer.values[north, column] + over * layer.values[north, east]
    return _EPSILON * ((1 - up) * lower + up * upper)


@kernel
def _try_move(costs: Costmaps, node: Record, move: Floats, new: Record) -> bool:
    """Fill in where a move ends and what it costs. It may not go further into what is forbidden.

    A slope that is too steep can still be left, by a turn on the spot and then downhill.
    """
    stride = STRIDE * costs.wheel_costs.cell
    new.x, new.y, new.heading, new.pose_cost = node.x, node.y, node.heading, node.pose_cost
    new.cost = node.cost + _GEAR_CHANGE * stride * (move[0] != node.ahead)
    new.ahead, new.ends = move[0], False
    if len(costs.turning) and not move[0]:
        new.cost += stride * costs.turning[_index(costs.wheel_costs, node.x, node.y)]
    for _ in range(2):
        new.x += 0.5 * move[0] * stride * math.cos(new.heading + 0.25 * move[1] * TURN)
        new.y += 0.5 * move[0] * stride * math.sin(new.heading + 0.25 * move[1] * TURN)
        new.heading += 0.5 * move[1] * TURN
        cost = pose_cost(costs, new.x, new.y, new.heading)
        if cost // FORBIDDEN > new.pose_cost // FORBIDDEN:
            return False
        new.pose_cost = cost
        new.cost += 0.5 * stride * move[2] * cost
    slopes, (pitch, roll) = costs.slopes, _incline(costs, new.x, new.y, new.heading)
    pitch, roll = (move[0] * pitch, roll) if move[0] else (0.0, math.hypot(pitch, roll))
    if move[0] and pitch > -abs(roll) and severity(slopes.rule, pitch, roll) > LAST_RESORT:
        return False
    at = _index(costs.wheel_costs, new.x, new.y)
    new.cost += stride * min(move[2], 1.0) * slope_cost(slopes.rule, pitch, roll, slopes.careful[at], slopes.soft[at])
    new.cost += stride * _DIGGING * (slopes.soft[at] and not move[0])
    return True


@kernel
def _explore(costs: Costmaps, target: SearchTarget, moves: Floats, nodes: Records, best: Array, heap: Heap) -> int:
    """Run the search, and return the index of the node at which the route ends."""
    start, size, middle = nodes[0], _BIN * costs.wheel_costs.cell, len(best) / 2
    count, farthest, least = 1, 0, np.inf
    push(heap, 0.0, count - 1)
    while heap.size[0] and count + len(moves) + 1 < len(nodes):
        _, index = pop(heap)
        node = nodes[index]
        if node.ends or math.hypot(node.x - start.x, node.y - start.y) > target.horizon:
            return index
        if _to_go(target, node) + 0.5 * node.cost < least:
            farthest, least = index, _to_go(target, node) + 0.5 * node.cost
        x, y = _chassis(target, node)
        miss = math.hypot(x - target.goal[0], y - target.goal[1])
        if miss < target.last_resort:
            end = nodes[count]
            end.parent, end.ends = index, True
            push(heap, node.cost + target.miss_cost * miss + _FALLING_SHORT * (miss >= target.tolerance), count)
            count += 1
        for move in range(len(moves)):
            new = nodes[count]
            if _try_move(costs, node, moves[move], new):
                turns = math.floor((new.heading - start.heading) / TURN + 0.25) % _HEADINGS
                at = int((new.y - start.y) / size + middle), int((new.x - start.x) / size + middle), turns
                if new.cost < best[at] - 1e-3:
                    best[at], new.parent = new.cost, index
                    push(heap, new.cost + _to_go(target, new), count)
                    count += 1
    return farthest
