"""The undisturbed ground and its seeded rocks round a sensor, in nested grids that are coarser the wider they are.

A level is a square of tiles that follows the sensor, a tile is a square of blocks, and a block is a square of cells.
Each knows its highest point, so that a ray passes over it in one step. What a tile holds depends only on its place.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import OBSTACLE, Obstacles, list_obstacles
from grouser.world.terrain.surface import Surface, surface_height

FINEST_CELL = 0.0625  # m: a quarter of the shortest wave of roughness
TILES, BLOCKS, CELLS = 16, 4, 8  # along the side of a level, a tile and a block
TILE_CELLS = BLOCKS * CELLS
REACH = 7 * TILE_CELLS  # cells from a ray's origin, out to which it uses a level
SLACK = 0.9  # m that an origin may be from the middle
_ROUNDING = 1e-5  # m, of a height that is kept as float32
_SMALLEST_ROCK = 0.25  # cells, beyond the first level: 1 to 2 mrad, which is less than a beam is wide

#: `top` takes in the rocks. Moved soil is in it while `moved_in` is the number of the present scan.
_LEVEL = record_type(cell="f8", density="f8", top="f8")
_TILE = record_type(column="i8", row="i8", filled="?", base="f8", top="f8", moved_in="i8")
#: A block's soil is under the plane `ceiling` + `east` x + `north` y, with x and y from the tile's corner. `slope`
#: bounds the soil's gradient against that plane.
_BLOCK = record_type(
    **dict.fromkeys(("ceiling", "east", "north", "slope", "rock_top", "heap"), "f8"),
    first_rock="u4",
    end_rock="u4",
    moved_in="i8",
)


class Clipmap(NamedTuple):
    """A tile's slot is its level, and its row and its column modulo TILES, as one number."""

    levels: Records
    tiles: Records  # [slot]
    blocks: Records  # [slot, row, column]
    heights: Array  # float32 [slot, row, column] above the tile's `base`, at the cells' corners
    rocks: Records  # OBSTACLE [slot, rock], block by block


def empty_clipmap(max_range: float, rocks_per_tile: int = 64) -> Clipmap:
    count = 1 + max(math.ceil(math.log2(max_range / (REACH * FINEST_CELL))), 0)
    levels, slots = np.zeros(count, _LEVEL), count * TILES**2
    levels["cell"] = FINEST_CELL * 2.0 ** np.arange(count)
    levels["density"] = 1 / levels["cell"]
    heights = np.zeros((slots, TILE_CELLS + 1, TILE_CELLS + 1), np.float32)
    blocks, rocks = np.zeros((slots, BLOCKS, BLOCKS), _BLOCK), np.zeros((slots, rocks_per_tile), OBSTACLE)
    return Clipmap(levels, np.zeros(slots, _TILE), blocks, heights, rocks)


def centered(clipmap: Clipmap, ground: Ground, x: float, y: float, max_range: float) -> Clipmap:
    """The clipmap about a point. It is a new one if a tile had no room for its rocks."""
    seeded = ground.obstacles._replace(placed=ground.obstacles.placed[:0], displaced=ground.obstacles.displaced[:0])
    while not follow_sensor(clipmap, ground.surface, seeded, x, y, max_range):
        clipmap = empty_clipmap(max_range, 4 * clipmap.rocks.shape[1])
    return clipmap


@kernel(forceinline=True)
def slot_of(level: int, column: int, row: int) -> np.uint64:
    return np.uint64((level * TILES + (row & (TILES - 1))) * TILES + (column & (TILES - 1)))


@kernel
def follow_sensor(clipmap: Clipmap, surface: Surface, seeded: Obstacles, x: float, y: float, max_range: float) -> bool:
    """Fill the tiles that rays from near (x, y) can cross. Returns False if one has too many rocks."""
    for number in range(len(clipmap.levels)):
        level = clipmap.levels[number]
        size, reach = TILE_CELLS * level.cell, min(REACH * level.cell, max_range) + SLACK + 1e-3
        west, south, level.top = round(x / size) - TILES // 2, round(y / size) - TILES // 2, -math.inf
        for row in range(south, south + TILES):
            for column in range(west, west + TILES):
                east, north = abs(x - (column + 0.5) * size) - size / 2, abs(y - (row + 0.5) * size) - size / 2
                if math.hypot(max(east, 0.0), max(north, 0.0)) > reach:
                    continue
                slot = slot_of(number, column, row)
                tile = clipmap.tiles[slot]
                if not (tile.filled and tile.column == column and tile.row == row):
                    tile.column, tile.row, tile.filled, tile.top = column, row, True, -math.inf
                    _fill_heights(tile, clipmap.heights[slot], surface, level.cell)
                    _bound_blocks(tile, clipmap.blocks[slot], clipmap.heights[slot], level.cell)
                    if not _list_rocks(tile, clipmap.blocks[slot], clipmap.rocks[slot], surface, seeded, level.cell):
                        tile.filled = False
                        return False
                level.top = max(level.top, tile.top)
    return True


@kernel
def _fill_heights(tile: Record, heights: Array, surface: Surface, cell: float) -> None:
    for row in range(TILE_CELLS + 1):
        for column in range(TILE_CELLS + 1):
            x, y = (tile.column * TILE_CELLS + column) * cell, (tile.row * TILE_CELLS + row) * cell
            height = surface_height(surface, x, y, 0.0)
            if row == 0 and column == 0:
                tile.base = height
            heights[row, column] = height - tile.base


@kernel
def _bound_blocks(tile: Record, blocks: Records, heights: Array, cell: float) -> None:
    for north in range(BLOCKS):
        for east in range(BLOCKS):
            i0, j0, i1, j1 = east * CELLS, north * CELLS, (east + 1) * CELLS, (north + 1) * CELLS
            rise_x = (heights[j0, i1] - heights[j0, i0] + heights[j1, i1] - heights[j1, i0]) / (2.0 * CELLS)
            rise_y = (heights[j1, i0] - heights[j0, i0] + heights[j1, i1] - heights[j0, i1]) / (2.0 * CELLS)
            ceiling, across, along = -math.inf, 0.0, 0.0
            for j in range(j0, j1 + 1):
                for i in range(i0, i1 + 1):
                    tile.top = max(tile.top, tile.base + heights[j, i] + _ROUNDING)
                    ceiling = max(ceiling, heights[j, i] - rise_x * i - rise_y * j)
                    if i > i0:
                        across = max(across, abs(heights[j, i] - heights[j, i - 1] - rise_x))
                    if j > j0:
                        along = max(along, abs(heights[j, i] - heights[j - 1, i] - rise_y))
            block = blocks[north, east]
            block.ceiling, block.east, block.north = tile.base + ceiling + _ROUNDING, rise_x / cell, rise_y / cell
            block.slope = math.hypot(across, along) / cell


@kernel
def _list_rocks(
    tile: Record, blocks: Records, rocks: Records, surface: Surface, seeded: Obstacles, cell: float
) -> bool:
    count, size, smallest = 0, CELLS * cell, _SMALLEST_ROCK * cell if cell > FINEST_CELL else 0.0
    for north in range(BLOCKS):
        for east in range(BLOCKS):
            block, x, y = blocks[north, east], (tile.column * BLOCKS + east) * size, (tile.row * BLOCKS + north) * size
            block.first_rock = count
            count += list_obstacles(surface, seeded, (x, y, x + size, y + size), smallest, rocks[count:])
            if count > len(rocks):
                return False
            block.end_rock, block.rock_top = count, -math.inf
            for rock in rocks[block.first_rock : count]:
                M = rock.matrix
                for point in seeded.shapes[rock.shape]:
                    height = rock.position[2] + M[6] * point[0] + M[7] * point[1] + M[8] * point[2]
                    block.rock_top = max(block.rock_top, height)
            tile.top = max(tile.top, block.rock_top)
    return True
