"""Cheapest ways across a grid of costs, by fast marching (Sethian 1996), which favours no direction of the grid."""

import math

import numpy as np

from grouser.autonomy.planning.heap import Heap, pop, push
from grouser.autonomy.planning.slopes import NO_SLOPES, Slopes, slope_cost
from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel


def cost_to_go(costs: Array, cell: float, ends: Floats, slopes: Slopes = NO_SLOPES) -> Floats:
    """What it costs to reach an end from each cell.

    `costs` are for each metre, and `slopes` add to them by the direction of travel. `ends` is what it costs to finish
    in each cell: infinite in all but the goal's.
    """
    steps, to_go = (np.pad(layer, 1, constant_values=np.inf) for layer in (cell * costs.astype(float), ends))
    along_axes, done = np.empty((4, *slopes.east.shape)), np.isinf(steps).ravel()
    _price_axes(slopes, along_axes)
    _march(steps.ravel(), steps.shape[1], to_go.ravel(), done, Heap.empty(5 * costs.size), slopes, along_axes, cell)
    return np.ascontiguousarray(to_go[1:-1, 1:-1])


def way_down(to_go: Floats, row: int, column: int) -> Floats:
    """Points [point, row and column] from a cell to an end. They are not confined to the cells' middles."""
    way = np.empty((to_go.size + 1, 2))
    way[0] = row + 1, column + 1
    return way[: _descend(np.pad(to_go, 1, constant_values=np.inf), way)] - 1


@kernel
def _offer(a: float, b: float, step: float) -> float:
    """The upwind solution from the cheaper neighbour along each axis."""
    return (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2 if abs(a - b) < step else min(a, b) + step


@kernel(forceinline=True)
def _climbing(slopes: Slopes, row: int, column: int, east: float, north: float) -> float:
    """What a cell's slope adds to a metre in a direction, which need not be a unit vector."""
    x, y, length = slopes.east[row, column], slopes.north[row, column], math.sqrt(east**2 + north**2)
    pitch, roll = (x * east + y * north) / length, (y * east - x * north) / length
    return slope_cost(slopes.rule, pitch, roll, slopes.careful[row, column], slopes.soft[row, column])


@kernel
def _price_axes(slopes: Slopes, along_axes: Floats) -> None:
    """Fill [west, east, south and north; row; column] with `_climbing`. Whole rows at a time, it vectorises."""
    for axis, (east, north) in enumerate(((-1.0, 0.0), (1.0, 0.0), (0.0, -1.0), (0.0, 1.0))):
        for row in range(along_axes.shape[1]):
            for column in range(along_axes.shape[2]):
                along_axes[axis, row, column] = _climbing(slopes, row, column, east, north)


@kernel(forceinline=True)
def _sloping_offer(
    to_go: Floats, cell: int, columns: int, step: float, slopes: Slopes, along_axes: Floats, size: float
) -> float:
    """The best of three ways out of a cell: along each axis, and between the two."""
    row, column = cell // columns - 1, cell % columns - 1
    east = 1.0 if to_go[cell + 1] < to_go[cell - 1] else -1.0
    north = 1.0 if to_go[cell + columns] < to_go[cell - columns] else -1.0
    a, b = to_go[cell + int(east)], to_go[cell + int(north) * columns]
    over = step + size * along_axes[int(east > 0), row, column] if a < np.inf else np.inf
    up = step + size * along_axes[2 + int(north > 0), row, column] if b < np.inf else np.inf
    best = min(a + over, b + up)
    guess = _offer(a, b, min(over, up))
    if guess > max(a, b):
        between = step + size * _climbing(slopes, row, column, east * (guess - a), north * (guess - b))
        if abs(a - b) < between:
            best = min(best, _offer(a, b, between))
    return best


@kernel
def _march(
    steps: Floats, columns: int, to_go: Floats, done: Array, heap: Heap, slopes: Slopes, along_axes: Floats, size: float
) -> None:
    for cell in range(len(to_go)):
        if to_go[cell] < np.inf:
            push(heap, to_go[cell], cell)
    while heap.size[0]:
        _, cell = pop(heap)
        if done[cell]:
            continue
        done[cell] = True
        for other in (cell - 1, cell + 1, cell - columns, cell + columns):
            if not done[other]:
                if slopes.east.size:
                    offer = _sloping_offer(to_go, other, columns, steps[other], slopes, along_axes, size)
                else:
                    a, b = min(to_go[other - 1], to_go[other + 1]), min(to_go[other - columns], to_go[other + columns])
                    offer = _offer(a, b, steps[other])
                if offer < to_go[other] - 1e-9:
                    to_go[other] = offer
                    push(heap, offer, other)


@kernel
def _fall(before: float, here: float, after: float) -> float:
    """How steeply the cost falls toward the lower neighbour: positive toward `after`."""
    if min(before, after) >= here:
        return 0.0
    return here - after if after < before else before - here


@kernel
def _descend(to_go: Floats, way: Floats) -> int:
    """Cross one cell after another down the gradient. Each is cheaper than the last, so it ends."""
    y, x, count = way[0, 0], way[0, 1], 1
    row, column = int(y), int(x)
    while to_go[row, column] < np.inf:
        north = _fall(to_go[row - 1, column], to_go[row, column], to_go[row + 1, column])
        east = _fall(to_go[row, column - 1], to_go[row, column], to_go[row, column + 1])
        if north == 0 and east == 0:
            break
        up = (row + math.copysign(0.5, north) - y) / north if north else np.inf
        over = (column + math.copysign(0.5, east) - x) / east if east else np.inf
        y, x = y + north * min(up, over), x + east * min(up, over)
        if up < over:
            row += 1 if north > 0 else -1
        else:
            column += 1 if east > 0 else -1
        way[count, 0], way[count, 1], count = y, x, count + 1
    return count
