"""The shortest safe route over one true map, through waypoints to a goal."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.simulation.oracle.search import Leg, Rules, TrueMap, search, straighten
from grouser.support.arrays import Array, Floats
from grouser.support.settings import Point


class Route(NamedTuple):
    points: Floats  # [point, xy]; a zigzag on a slope is drawn as its mean line
    length: float  # along the ground, with its zigzags, to where it comes within the tolerance of the goal


class _Tree(NamedTuple):
    """What is kept of one leg's search."""

    nodes: Array  # sorted
    parents: Array  # of those nodes
    arrivals: Array
    lengths: Floats  # of the ways to the arrivals, from the start


def shortest_route(
    grid: TrueMap, rules: Rules, targets: Sequence[Point], tolerance: float
) -> tuple[Route | None, bool]:
    """The route, if there is one; and whether a wider map might give a better answer."""
    # The nodes that are just inside this disc lie about the rim of the true one, and there is always one.
    radius, is_open = max(tolerance + grid.cell / 2, grid.cell), False
    start = _nodes_within(grid, grid.start, grid.cell / 4)
    trees = [_Tree(start[:0], start[:0], start, np.zeros(1))]
    for index, target in enumerate(targets):
        # A waypoint may be passed anywhere in its disc, so its search goes on across that.
        leg = Leg(*target, radius, 3 * radius, False)
        if index == len(targets) - 1:
            leg = leg._replace(radius=max(tolerance, grid.cell), slack=0.0)
        tree, left = _grow(grid, rules, leg, trees[-1].arrivals, trees[-1].lengths)
        if index and not len(tree.arrivals):  # the way on may be from a part of the last disc that is harder to reach
            whole = Leg(*targets[index - 1], radius, math.inf, False)
            trees[-1], left = _grow(grid, rules, whole, trees[-2].arrivals, trees[-2].lengths)
            tree, also_left = _grow(grid, rules, leg, trees[-1].arrivals, trees[-1].lengths)
            left |= also_left
        is_open |= left
        if not len(tree.arrivals):
            return None, is_open and _can_be_entered(grid, rules, leg)
        trees.append(tree)
    return _route(grid, rules, trees[1:], targets[-1], tolerance), is_open


def _nodes_within(grid: TrueMap, centre: Point, radius: float) -> Array:
    rows, columns = grid.heights.shape
    east, north = grid.west + grid.cell * np.arange(columns), grid.south + grid.cell * np.arange(rows)
    return np.flatnonzero((east - centre[0]) ** 2 <= radius**2 - (north[:, None] - centre[1]) ** 2)


def _grow(grid: TrueMap, rules: Rules, leg: Leg, sources: Array, so_far: Floats) -> tuple[_Tree, bool]:
    lengths, parents = np.full(grid.heights.size, math.inf), np.full(grid.heights.size, -1, np.int32)
    lengths[sources] = so_far
    arrivals, is_open = search(grid, rules, leg, lengths, parents)
    nodes = np.flatnonzero(parents >= 0)
    return _Tree(nodes, parents[nodes], arrivals, lengths[arrivals]), is_open


def _can_be_entered(grid: TrueMap, rules: Rules, leg: Leg) -> bool:
    """Whether a way leads to the leg's disc from the grid's border, or from the start."""
    inside = _nodes_within(grid, (leg.x, leg.y), leg.radius + grid.cell)
    tree, is_open = _grow(grid, rules, Leg(*grid.start, grid.cell / 4, 0.0, True), inside, np.zeros(len(inside)))
    return is_open or len(tree.arrivals) > 0


def _route(grid: TrueMap, rules: Rules, trees: list[_Tree], goal: Point, tolerance: float) -> Route:
    node, legs, length = int(trees[-1].arrivals[trees[-1].lengths.argmin()]), list[Floats](), 0.0
    for tree in reversed(trees):
        nodes = [node]
        while (at := np.searchsorted(tree.nodes, node)) < len(tree.nodes) and tree.nodes[at] == node:
            nodes.append(node := int(tree.parents[at]))
        places, lengths, parents = np.zeros((len(nodes), 2)), np.zeros(len(nodes)), np.zeros(len(nodes), np.int64)
        straighten(grid, rules, np.array(nodes[::-1]), places, lengths, parents)
        kept = [len(nodes) - 1]
        while kept[-1]:
            kept.append(parents[kept[-1]])
        legs.insert(0, places[kept[-2::-1]])
        length += float(lengths[-1])
    points = np.vstack([grid.start, *legs])
    # The last node is up to a cell from the rim of the goal's disc.
    gap = math.dist(points[-1], goal)
    if gap > tolerance or (len(legs[-1]) and gap > 0):
        rim = goal + (points[-1] - goal) * tolerance / gap
        points = np.vstack([points if gap > tolerance else points[:-1], rim])
        length += gap - tolerance
    return Route(points, max(length, 0.0))
