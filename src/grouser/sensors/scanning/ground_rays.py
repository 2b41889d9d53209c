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

_NUDGE = 1e-6  # m past a block's edge, at which the next is looked up
_TO_TILE = BLOCKS.bit_length() - 1  # a shift, which is quicker than Python's division
_NO_NAN = {"nnan", "nsz", "contract"}  # lets min and max be single instructions
_STEEPEST_MOVED = 2.0  # the slope of moved soil, up to which no step passes through it


class ScannedGround(NamedTuple):
    clipmap: Clipmap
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


class _Patch(NamedTuple):
    """A tile, and a ray's origin against its corner: in cells, and in metres above its base."""

    slot: np.uint64
    column: float
    row: float
    height: float
    density: float  # cells in a metre


@kernel(fastmath=_NO_NAN)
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


@kernel(forceinline=True, fastmath=_NO_NAN)
def _cast(ground: ScannedGround, ray: _Ray, nearest: float) -> tuple[float, float, float]:
    """The distance, the incidence and the albedo of what a ray meets before `nearest`."""
    clipmap, (x, y, z), (dx, dy, dz) = ground.clipmap, ray.origin, ray.direction
    per_x, per_y, per_z = 1 / max(abs(dx), 1e-12), 1 / max(abs(dy), 1e-12), 1 / dz
    eastward, northward, reach = dx >= 0.0, dy >= 0.0, REACH / max(ray.level_speed, 1e-12)
    incidence = albedo = near = 0.0
    for number in range(len(clipmap.levels)):
        level = clipmap.levels[number]
        end, top = reach * level.cell, level.top + ground.tallest_heap
        size, density = CELLS * level.cell, level.density / CELLS
        if z + near * dz > top:
            near = min((top - z) * per_z, end) if dz < 0.0 else end
        while near < min(end, nearest):
            column, row = math.floor((x + near * dx) * density), math.floor((y + near * dy) * density)
            tile_column, tile_row = column >> _TO_TILE, row >> _TO_TILE
            slot = slot_of(number, tile_column, tile_row)
            tile, west, south = clipmap.tiles[slot], tile_column * BLOCKS * size - x, tile_row * BLOCKS * size - y
            height, tile_top = z + near * dz, tile.top + (ground.tallest_heap if tile.moved_in == ground.scan else 0.0)
            if height > tile_top + _NUDGE:
                far = min(abs(west + eastward * BLOCKS * size) * per_x, abs(south + northward * BLOCKS * size) * per_y)
                if dz < 0.0:
                    far = min(far, (tile_top - z) * per_z)
                near = end if dz >= 0.0 and height > top else max(far, near) + _NUDGE
                continue
            block = clipmap.blocks[slot, np.uint64(row & (BLOCKS - 1)), np.uint64(column & (BLOCKS - 1))]
            far = min(abs((column + eastward) * size - x) * per_x, abs((row + northward) * size - y) * per_y)
            if min(height, z + far * dz) <= block.rock_top:
                for index in range(np.uint64(block.first_rock), np.uint64(block.end_rock)):
                    rock = clipmap.rocks[slot, index]
                    distance, cos = meet_solid(rock, ground.planes, ray.origin, ray.direction)
                    if distance < nearest and not is_listed(ground.displaced, rock.key):
                        nearest, incidence, albedo = distance, cos, ground.rock_albedo
            # The ray's height above the block's ceiling is `above` − `descent` times the distance.
            heap = block.heap if block.moved_in == ground.scan else 0.0
            above = z - block.ceiling - heap + block.east * west + block.north * south
            descent = block.east * dx + block.north * dy - dz
            if above <= max(descent * near, descent * far):
                start = max(near, above / descent) if descent > 0.0 else near
                patch = _Patch(slot, -west * level.density, -south * level.density, z - tile.base, level.density)
                span = start, min(far, nearest)
                distance, cos = _meet_soil(ground, ray, patch, block, level.cell, descent, span)
                if distance < nearest:
                    return distance, cos, ground.soil_albedo
            near = max(far, near) + _NUDGE
        if near >= nearest:
            break
    return nearest, incidence, albedo


@kernel(forceinline=True, fastmath=_NO_NAN)
def _meet_soil(
    ground: ScannedGround,
    ray: _Ray,
    patch: _Patch,
    block: Record,
    cell: float,
    descent: float,
    span: tuple[float, float],
) -> tuple[float, float]:
    """The distance and the incidence at which a ray meets one block's soil within a span of it, or infinity."""
    (near, end), is_moved, shortest = span, block.moved_in == ground.scan, cell
    closing = block.slope * ray.level_speed + descent
    if is_moved:
        closing, shortest = closing + _STEEPEST_MOVED * ray.level_speed, cell / CELLS
    if near >= end:
        return math.inf, 0.0
    far, above, pace = near, 0.0, 1 / closing
    gap, east, north = _clearance(ground, ray, patch, is_moved, far)
    while gap > 0.0:
        if far >= end or closing <= 0.0:
            return math.inf, 0.0
        near, above, far = far, gap, min(far + max(gap * pace, shortest), end)
        gap, east, north = _clearance(ground, ray, patch, is_moved, far)
    distance = near + (far - near) * above / (above - gap) if far > near else far
    # One step of Newton's method takes it to the surface that also has the curvature between the cells' corners.
    gap, east, north = _clearance(ground, ray, patch, is_moved, distance)
    descent = east * ray.direction[0] + north * ray.direction[1] - ray.direction[2]
    if descent > 0.0:
        distance += clamp((gap - _bulge(ground, ray, patch, distance)) / descent, -shortest, shortest)
    return distance, abs(descent) / math.sqrt(1 + east * east + north * north)


@kernel(forceinline=True, fastmath=_NO_NAN)
def _cell_under(ray: _Ray, patch: _Patch, distance: float) -> tuple[int, int, float, float]:
    """The column and the row of the cell under a point of a ray, and how far across it the point is."""
    u = patch.column + distance * ray.direction[0] * patch.density
    v = patch.row + distance * ray.direction[1] * patch.density
    column, row = min(int(u), TILE_CELLS - 1), min(int(v), TILE_CELLS - 1)
    return column, row, u - column, v - row


@kernel(forceinline=True, fastmath=_NO_NAN)
def _height(ground: ScannedGround, patch: _Patch, column: int, row: int) -> float:
    return np.float64(ground.clipmap.heights[patch.slot, np.uint64(row), np.uint64(column)])


@kernel(forceinline=True, fastmath=_NO_NAN)
def _clearance(
    ground: ScannedGround, ray: _Ray, patch: _Patch, is_moved: bool, distance: float
) -> tuple[float, float, float]:
    """The height of a point of a ray above a tile's soil, and that soil's gradient."""
    i, j, u, v = _cell_under(ray, patch, distance)
    a, b = _height(ground, patch, i, j), _height(ground, patch, i + 1, j)
    c, d = _height(ground, patch, i, j + 1), _height(ground, patch, i + 1, j + 1)
    twist = a - b - c + d
    gap = patch.height + distance * ray.direction[2] - (a + u * (b - a) + v * (c - a + u * twist))
    east, north = patch.density * (b - a + v * twist), patch.density * (c - a + u * twist)
    if is_moved:
        x, y, _ = combine(1.0, ray.origin, distance, ray.direction)
        depth, deeper_east, deeper_north = lowering_at(ground.moved, x, y)
        return gap + depth, east - deeper_east, north - deeper_north
    return gap, east, north


@kernel(forceinline=True, fastmath=_NO_NAN)
def _bulge(ground: ScannedGround, ray: _Ray, patch: _Patch, distance: float) -> float:
    """How far a parabola through the nearest corners is above the straight line between them, along x plus along y."""
    i, j, u, v = _cell_under(ray, patch, distance)
    i, j = min(max(i + (u > 0.5), 1), TILE_CELLS - 1), min(max(j + (v > 0.5), 1), TILE_CELLS - 1)
    middle = 2 * _height(ground, patch, i, j)
    across = middle - _height(ground, patch, i - 1, j) - _height(ground, patch, i + 1, j)
    along = middle - _height(ground, patch, i, j - 1) - _height(ground, patch, i, j + 1)
    return 0.5 * (u * (1 - u) * across + v * (1 - v) * along)
