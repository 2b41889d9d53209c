"""Cheapest ways across a grid of costs, by fast marching (Sethian 1996), which favours no direction."""

import math

import numpy as np

from grouser.autonomy.planning.heap import Heap, pop, push
from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel


def cost_to_go(costs: Array, cell: float, ends: Floats) -> Floats:
    """What it costs to reach an end from each cell.

    `costs` are for each metre. `ends` is what it costs to finish in each cell: infinite in all but the goal's.
    """
    steps, to_go = (np.pad(layer, 1, constant_values=np.inf) for layer in (cell * costs.astype(float), ends))
    _march(steps.ravel(), steps.shape[1], to_go.ravel(), np.isinf(steps).ravel(), Heap.empty(5 * costs.size))
    return np.ascontiguousarray(to_go[1:-1, 1:-1])


def way_down(to_go: Floats, row: int, column: int) -> Floats:
    """Points [point, row and column] from a cell to an end. They are not confined to the cells' middles."""
    way = np.empty((to_go.size + 1, 2))
    way[0] = row + 1, column + 1
    return way[: _descend(np.pad(to_go, 1, constant_values=np.inf), way)] - 1


@kernel
def _march(steps: Floats, columns: int, to_go: Floats, done: Array, heap: Heap) -> None:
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
                a, b = min(to_go[other - 1], to_go[other + 1]), min(to_go[other - columns], to_go[other + columns])
                step = steps[other]
                offer = (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2 if abs(a - b) < step else min(a, b) + step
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
