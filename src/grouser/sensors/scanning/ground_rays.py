"""Marches a sweep's rays over a clipmap, to the soil and the seeded rocks."""

import math
from typing import NamedTuple

import numpy as np

from grouser.sensors.rays import meet_solid
from grouser.sensors.scanning.clipmap import BLOCKS, CELLS, REACH, SLACK, TILE_CELLS, Clipmap, slot_of
from grouser.sensors.scanning.fans import Echoes
from grouser.sensors.scanning.moved_soil import MovedSoil, lowering_at
from grouser.support.arrays import Array, Floats, Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, clamp, combine, vector
from grouser.world.terrain.obstacles import is_listed
from grouser.world.terrain.surface import Surface, surface_height

_NUDGE = 1e-6  # m past a block's edge, at which the next is looked up
_RANGE_TOLERANCE = 0.005  # m. A hit that a block's error could move by more is corrected against the true ground.
_STEEPEST_MOVED = 2.0  # the slope of moved soil, up to which no step passes through it


class ScannedGround(NamedTuple):
    clipmap: Clipmap
    surface: Surface
    moved: MovedSoil
    planes: Floats
    displaced: Array  # as in `Obstacles`
    scan: int  # the number with which `mark_blocks` has marked the moved soil
    tallest_heap: float
    soil_albedo: float
    rock_albedo: float


class _Ray(NamedTuple):
    origin: Vector
    direction: Vector
    level_speed: float  # the length of the direction's x and y


@kernel
def scan_ground(ground: ScannedGround, fans: Records, elevations: Floats, first: int, echoes: Echoes) -> int:
    """Cast the fans from `first` on, about whose origin the clipmap lies. Returns the first that is too far from it."""
    for index in range(first, len(fans)):
        origin, ahead, up = vector(fans[index].origin), vector(fans[index].ahead), vector(fans[index].up)
        if math.hypot(origin[0] - fans[first].origin[0], origin[1] - fans[first].origin[1]) > SLACK:
            return index
        row = np.uint64(index)
        for channel in range(np.uint64(len(elevations))):
            x, y, z = combine(elevations[channel, 0], ahead, elevations[channel, 1], up)
            ray = _Ray(origin, (x, y, z), math.sqrt(x * x + y * y))
            distance, incidence, albedo = _cast(ground, ray, echoes.distance[row, channel])
            if distance < echoes.distance[row, channel]:
                echoes.distance[row, channel], echoes.incidence[row, channel] = distance, incidence
                echoes.albedo[row, channel] = albedo
    return len(fans)


@kernel(forceinline=True)
def _cast(ground: ScannedGround, ray: _Ray, nearest: float) -> tuple[float, float, float]:
    """The distance, the incidence and the albedo of what a ray meets before `nearest`."""
    clipmap, (x, y, z), (dx, dy, dz) = ground.clipmap, ray.origin, ray.direction
    per_x, per_y, eastward, northward = 1 / max(abs(dx), 1e-12), 1 / max(abs(dy), 1e-12), dx >= 0.0, dy >= 0.0
    incidence = albedo = near = 0.0
    for number in range(len(clipmap.levels)):
        level = clipmap.levels[number]
        end, size = REACH * level.cell / max(ray.level_speed, 1e-12), CELLS * level.cell
        top, density = level.top + ground.tallest_heap, 1 / size
        if z + near * dz > top:
            near = min((top - z) / dz, end) if dz < 0.0 else end
        while near < min(end, nearest):
            column, row = math.floor((x + near * dx) * density), math.floor((y + near * dy) * density)
            slot = slot_of(number, column // BLOCKS, row // BLOCKS)
            tile, height = clipmap.tiles[slot], z + near * dz
            edges = (column // BLOCKS + eastward) * BLOCKS * size, (row // BLOCKS + northward) * BLOCKS * size
            far = min(abs(edges[0] - x) * per_x, abs(edges[1] - y) * per_y)
            if min(height, z + far * dz) > tile.top + (ground.tallest_heap if tile.moved_in == ground.scan else 0.0):
                near = end if dz >= 0.0 and height > top else max(far, near) + _NUDGE
                continue
            block = clipmap.blocks[slot, np.uint64(row % BLOCKS), np.uint64(column % BLOCKS)]
            far = min(abs((column + eastward) * size - x) * per_x, abs((row + northward) * size - y) * per_y)
            lowest, heap = min(height, z + far * dz), block.heap if block.moved_in == ground.scan else 0.0
            if lowest <= block.top + heap:
                for index in range(np.uint64(block.first_rock), np.uint64(block.end_rock)):
                    rock = clipmap.rocks[slot, index]
                    distance, cos = meet_solid(rock, ground.planes, ray.origin, ray.direction)
                    if distance < nearest and not is_listed(ground.displaced, rock.key):
                        nearest, incidence, albedo = distance, cos, ground.rock_albedo
                if lowest <= block.soil_top + heap:
                    start = max(near, (block.soil_top + heap - z) / dz) if dz < 0.0 else near
                    distance, cos = _meet_soil(ground, ray, slot, block, level.cell, start, min(far, nearest))
                    if distance < nearest:
                        return distance, cos, ground.soil_albedo
            near = max(far, near) + _NUDGE
    return nearest, incidence, albedo


@kernel(forceinline=True)
def _meet_soil(
    ground: ScannedGround, ray: _Ray, slot: np.uint64, block: Record, cell: float, near: float, end: float
) -> tuple[float, float]:
    """The distance and the incidence at which a ray meets one block's soil between `near` and `end`, or infinity."""
    is_moved, closing = block.moved_in == ground.scan, block.slope * ray.level_speed - ray.direction[2]
    shortest = cell
    if is_moved:
        closing, shortest = closing + _STEEPEST_MOVED * ray.level_speed, cell / CELLS
    if near >= end:
        return math.inf, 0.0
    far, above = near, 0.0
    gap, east, north = _clearance(ground, ray, slot, cell, is_moved, far)
    while gap > 0.0:
        if far >= end or closing <= 0.0:
            return math.inf, 0.0
        near, above, far = far, gap, min(far + max(gap / closing, shortest), end)
        gap, east, north = _clearance(ground, ray, slot, cell, is_moved, far)
    distance, below = far, gap
    for _ in range(6 if far > near else 0):  # the method of false position
        distance = near + (far - near) * above / (above - below)
        gap, east, north = _clearance(ground, ray, slot, cell, is_moved, distance)
        if abs(gap) < 2e-5:
            break
        near, above, far, below = (distance, gap, far, below) if gap > 0.0 else (near, above, distance, gap)
    descent = east * ray.direction[0] + north * ray.direction[1] - ray.direction[2]
    if block.error > _RANGE_TOLERANCE * descent > 0.0:
        x, y, z = combine(1.0, ray.origin, distance, ray.direction)
        gap = z - surface_height(ground.surface, x, y, 0.0) + (lowering_at(ground.moved, x, y)[0] if is_moved else 0.0)
        distance += clamp(gap / descent, -cell, cell)
    return distance, abs(descent) / math.sqrt(1 + east * east + north * north)


@kernel(forceinline=True)
def _clearance(
    ground: ScannedGround, ray: _Ray, slot: np.uint64, cell: float, is_moved: bool, distance: float
) -> tuple[float, float, float]:
    """The height of a point of a ray above a tile's soil, and that soil's gradient."""
    tile, heights, density = ground.clipmap.tiles[slot], ground.clipmap.heights, 1 / cell
    x, y, z = combine(1.0, ray.origin, distance, ray.direction)
    u, v = x * density - tile.column * TILE_CELLS, y * density - tile.row * TILE_CELLS
    column, row = min(max(int(u), 0), TILE_CELLS - 1), min(max(int(v), 0), TILE_CELLS - 1)
    u, v, i, j, one = u - column, v - row, np.uint64(column), np.uint64(row), np.uint64(1)
    a, b = np.float64(heights[slot, j, i]), np.float64(heights[slot, j, i + one])
    c, d = np.float64(heights[slot, j + one, i]), np.float64(heights[slot, j + one, i + one])
    twist = a - b - c + d
    gap = z - tile.base - (a + u * (b - a) + v * (c - a + u * twist))
    east, north = density * (b - a + v * twist), density * (c - a + u * twist)
    if is_moved:
        depth, deeper_east, deeper_north = lowering_at(ground.moved, x, y)
        return gap + depth, east - deeper_east, north - deeper_north
    return gap, east, north
