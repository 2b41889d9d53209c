"""Casts rays against the soil as the rovers have moved it: the ground of `Ground.height`.

Only the tiles that rays pass over are read. The kernel marks those that it lacks, and their rays wait for them.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, vector
from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.rut_window import TILE
from grouser.world.terrain.surface import Surface, surface_height

_STEEPEST = 1.5  # the undisturbed ground's slope, up to which no step along a ray passes through it
_SHORTEST_STEP, _STEP_SHARE = 0.01, 0.003  # over undisturbed ground: m, and of the distance so far
_SHORTEST_MOVED_STEP = 0.2  # cells
_NUDGE = 1e-6  # m past a tile's edge, at which the next tile is looked up
_READ_AHEAD = 12  # further stretches whose tiles are asked for, when a ray has to wait
_MOST_COLUMNS = 1000  # of tiles that are searched for; for a wider area it is quicker to list them all
_KEY_ROW = 2**32  # a tile's key is its row times this, plus its column

#: `page` is −1 until its depths are read, which is `wanted` once a ray has passed over it. `tallest` and `steepest`
#: bound the height and the slope that it adds to the ground.
_MOVED_TILE = record_type(page="i8", wanted="?", tallest="f8", steepest="f8")
#: Its tiles are those from `first` to `end`, and lie in the box from `low` to `high`.
_LATTICE = record_type(cell="f8", first="i8", end="i8", low=("f8", 2), high=("f8", 2))


class _MovedSoil(NamedTuple):
    lattices: Records  # _LATTICE
    keys: Array  # of the tiles, rising within each lattice
    tiles: Records  # _MOVED_TILE
    pages: Array  # float32 [page, row, column]: `RutView.patch`
    under: Array  # scratch [lattice]: the tile that a ray is over, or −1


def cast_at_soil(surface: Surface, ruts: RutView, origins: Floats, directions: Floats, distances: Floats) -> None:
    """Shorten each of `distances` to where its ray meets the soil."""
    if not len(distances):
        return
    ends = np.vstack([origins, origins + distances[:, None] * directions])[:, :2]
    places, soil = _list_tiles(ruts, ends.min(axis=0), ends.max(axis=0))
    travelled, pages = np.zeros(len(distances)), list[Array]()
    while True:
        _cast(surface, soil, origins, directions, distances, travelled)
        if (travelled >= distances).all():
            return
        for index in np.flatnonzero(soil.tiles["wanted"]).tolist():
            layer, tile = places[index]
            pages.append(depths := ruts.patch(layer, tile))
            steepest = math.hypot(*(abs(np.diff(depths, axis=axis)).max() for axis in (0, 1)))
            soil.tiles[index] = len(pages) - 1, False, max(-depths.min(), 0), steepest / ruts.layers[layer].cell
        soil = soil._replace(pages=np.array(pages))


def _list_tiles(ruts: RutView, low: Floats, high: Floats) -> tuple[list[tuple[int, tuple[int, int]]], _MovedSoil]:
    """The lattice and the tile of each patch that may have moved soil in a box. None is read yet."""
    places, lattices = list[tuple[int, tuple[int, int]]](), []
    x, y = ((low + high) / 2).tolist()
    for index, layer in enumerate(ruts.layers):
        reach = float((high - low).max()) / 2 + layer.cell
        few = 2 * reach < _MOST_COLUMNS * layer.tile_size
        moved = layer.tiles_near(x, y, reach) if few else layer.all_tiles()
        # A tile's first row and column are also in the patches to its south and west.
        if tiles := sorted({(row - j, column - i) for column, row in moved for i in (0, 1) for j in (0, 1)}):
            corners = np.array(tiles)[:, ::-1]
            box = corners.min(axis=0) * layer.tile_size, (corners.max(axis=0) + 1) * layer.tile_size
            lattices.append((layer.cell, len(places), len(places) + len(tiles), *box))
            places += [(index, (column, row)) for row, column in tiles]
    keys = np.array([row * _KEY_ROW + column for _, (column, row) in places], np.int64)
    unread, pages = np.zeros(len(places), _MOVED_TILE), np.zeros((0, TILE + 1, TILE + 1), np.float32)
    unread["page"] = -1
    return places, _MovedSoil(np.array(lattices, _LATTICE), keys, unread, pages, np.zeros(len(lattices), np.int64))


@kernel
def _cast(
    surface: Surface, soil: _MovedSoil, origins: Floats, directions: Floats, distances: Floats, travelled: Floats
) -> None:
    """Carry each ray on, stretch by stretch, until it has `travelled` its distance or is over a tile that is unread."""
    for ray in range(len(distances)):
        origin, direction = vector(origins[ray]), vector(directions[ray])
        while travelled[ray] < distances[ray]:
            far = min(_find_tiles(soil, origin, direction, travelled[ray]), distances[ray])
            if _want_unread(soil):
                for _ in range(_READ_AHEAD):
                    if far < distances[ray]:
                        far = _find_tiles(soil, origin, direction, far)
                        _want_unread(soil)
                break
            distances[ray] = min(distances[ray], _march(surface, soil, origin, direction, travelled[ray], far))
            travelled[ray] = far


@kernel(forceinline=True)
def _want_unread(soil: _MovedSoil) -> bool:
    """Mark the tiles `under` a ray that have not been read. Returns whether there are any."""
    found = False
    for index in soil.under:
        if index >= 0 and soil.tiles[index].page < 0:
            soil.tiles[index].wanted = found = True
    return found


@kernel
def _find_tiles(soil: _MovedSoil, origin: Vector, direction: Vector, near: float) -> float:
    """Fill in `under` for the stretch of a ray that begins at `near`. Returns where that stretch ends."""
    far, point = math.inf, combine(1.0, origin, near + _NUDGE, direction)
    for number in range(len(soil.lattices)):
        lattice, soil.under[number] = soil.lattices[number], -1
        enter, leave = _crossing(
            origin, direction, (lattice.low[0], lattice.low[1]), (lattice.high[0], lattice.high[1])
        )
        if not enter <= near + _NUDGE < leave:
            far = min(far, enter) if near < enter < leave else far
            continue
        size = TILE * lattice.cell
        column, row = math.floor(point[0] / size), math.floor(point[1] / size)
        corners = (column * size, row * size), ((column + 1) * size, (row + 1) * size)
        far, key = min(far, _crossing(origin, direction, corners[0], corners[1])[1]), row * _KEY_ROW + column
        first, end = lattice.first, lattice.end
        while end - first > 1:
            middle = (first + end) // 2
            first, end = (middle, end) if soil.keys[middle] <= key else (first, middle)
        if soil.keys[first] == key:
            soil.under[number] = first
    return max(far, near + _NUDGE)


@kernel(forceinline=True)
def _crossing(
    origin: Vector, direction: Vector, low: tuple[float, float], high: tuple[float, float]
) -> tuple[float, float]:
    """Where a ray comes over a rectangle of the ground, and where it leaves it."""
    enter, leave = -math.inf, math.inf
    for axis in range(2):
        if abs(direction[axis]) > 1e-9:
            a, b = (low[axis] - origin[axis]) / direction[axis], (high[axis] - origin[axis]) / direction[axis]
            enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
        elif not low[axis] - _NUDGE <= origin[axis] <= high[axis] + _NUDGE:
            return math.inf, -math.inf
    return enter, leave


@kernel
def _march(surface: Surface, soil: _MovedSoil, origin: Vector, direction: Vector, near: float, end: float) -> float:
    """Where a ray first meets the soil in one stretch, or infinity."""
    tallest, steepest, shortest = 0.0, _STEEPEST, math.inf
    for lattice, index in enumerate(soil.under):
        if index >= 0:
            tallest, steepest = tallest + soil.tiles[index].tallest, steepest + soil.tiles[index].steepest
            shortest = min(shortest, _SHORTEST_MOVED_STEP * soil.lattices[lattice].cell)
    level, far = math.hypot(direction[0], direction[1]), near
    closing, closing_on_moved = max(_STEEPEST * level - direction[2], 0.05), max(steepest * level - direction[2], 0.05)
    clearance, lowering = _clearance(surface, soil, origin, direction, far)
    while clearance > 0.0:
        if far >= end:
            return math.inf
        safe = max((clearance - lowering - tallest) / closing, clearance / closing_on_moved)
        near, far = far, min(far + max(safe, min(shortest, _SHORTEST_STEP + _STEP_SHARE * far)), end)
        clearance, lowering = _clearance(surface, soil, origin, direction, far)
    while far - near > 1e-6:
        middle = (near + far) / 2
        near, far = (middle, far) if _clearance(surface, soil, origin, direction, middle)[0] > 0.0 else (near, middle)
    return far


@kernel(forceinline=True)
def _clearance(
    surface: Surface, soil: _MovedSoil, origin: Vector, direction: Vector, distance: float
) -> tuple[float, float]:
    """The height of a point of a ray above the soil, and how far that soil has been lowered."""
    (x, y, z), lowering = combine(1.0, origin, distance, direction), 0.0
    for lattice, index in enumerate(soil.under):
        if index >= 0:
            tile_row, cell = (soil.keys[index] + _KEY_ROW // 2) // _KEY_ROW, soil.lattices[lattice].cell
            u, v = x / cell - (soil.keys[index] - tile_row * _KEY_ROW) * TILE, y / cell - tile_row * TILE
            column, row, page = min(max(int(u), 0), TILE - 1), min(max(int(v), 0), TILE - 1), soil.tiles[index].page
            for north in range(2):
                for east in range(2):
                    weight = (1 - abs(u - column - east)) * (1 - abs(v - row - north))
                    lowering += weight * soil.pages[page, row + north, column + east]
    return z - surface_height(surface, x, y, 0.0) + lowering, lowering
