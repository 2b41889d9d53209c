"""Two planners for the bundled pilot: grouser run moon-traverse --set drive.planner=examples/planners/mine.py:a_star"""

import heapq
import math

MOVES = [(north, east, math.hypot(north, east)) for north in (-1, 0, 1) for east in (-1, 0, 1) if north or east]


def straight(map, pose, goal):
    """Leaves every obstacle to the pilot's local search."""
    return [goal]


def a_star(map, pose, goal):
    """Weighted A* over the eight neighbours of a cell, with the pilot's own costs."""
    start, end, (rows, columns) = map.index(pose), map.index(goal), map.shape
    costs, weight = map.costs.tolist(), 1.05 * float(map.costs[~map.known].min(initial=2.0))
    spent, parents, done, frontier = {start: 0.0}, {}, set(), [(0.0, start)]
    while end not in done:
        _, here = heapq.heappop(frontier)
        if here in done:
            continue
        done.add(here)
        for north, east, length in MOVES:
            row, column = there = here[0] + north, here[1] + east
            if 0 <= row < rows and 0 <= column < columns and there not in done:
                cost = spent[here] + length * costs[row][column]
                if cost < spent.get(there, math.inf):
                    spent[there], parents[there] = cost, here
                    heapq.heappush(frontier, (cost + weight * math.dist(there, end), there))
    cells = [end]
    while cells[-1] != start:
        cells.append(parents[cells[-1]])
    return [map.place(cell) for cell in reversed(cells)]
