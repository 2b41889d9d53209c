"""The range of depth in small tiles of a band, by which a shadow skips the pixels that it cannot fall on."""

from typing import NamedTuple

import numpy as np

from grouser.render.lanes import WIDTH, bits, extremes, first_lane, floats, load, maximum, minimum, ramp
from grouser.render.raster import Band, Box
from grouser.support.arrays import Array, Record
from grouser.support.jit import inlined, kernel, monomorphic
from grouser.support.vectors import Vector

TILE_ROWS = 4  # and WIDTH columns
Planes = tuple[Vector, Vector, Vector]


class DepthTiles(NamedTuple):
    depths: Array  # float32 [nearest or farthest, row, column], with WIDTH more columns
    found: Array  # int32 [tile, x and y]


def make_depth_tiles(rows: int, stride: int) -> DepthTiles:
    shape = -(-rows // TILE_ROWS), stride // WIDTH + WIDTH
    return DepthTiles(np.zeros((2, *shape), np.float32), np.zeros((shape[0] * shape[1], 2), np.int32))


@monomorphic
@kernel
def measure_tiles(band: Band, tiles: DepthTiles) -> None:
    stride, rows = band.inv_depth.shape[1], band.bottom + 1 - band.top
    for top in range(0, rows, TILE_ROWS):
        for x in range(0, stride, WIDTH):
            least = most = load(band.inv_depth, top * stride + x)
            for row in range(top + 1, min(top + TILE_ROWS, rows)):
                inv_depth = load(band.inv_depth, row * stride + x)
                least, most = minimum(least, inv_depth), maximum(most, inv_depth)
            tiles.depths[0, top // TILE_ROWS, x // WIDTH] = 1.0 / (extremes(most)[1] + 1e-9)
            tiles.depths[1, top // TILE_ROWS, x // WIDTH] = 1.0 / (extremes(least)[0] + 1e-9)


@inlined
def ray_planes(view: Record, axes: Array) -> Planes:
    """For each of three axes, the (a, b, c) for which the ray of pixel (x, y) goes a x + b y + c along it."""
    return _ray_plane(view, axes, 0), _ray_plane(view, axes, 3), _ray_plane(view, axes, 6)


@inlined
def _ray_plane(view: Record, axes: Array, at: int) -> Vector:
    x, y, z, rays = axes[at], axes[at + 1], axes[at + 2], view.rays
    return (
        x * rays[0] + y * rays[3] + z * rays[6],
        x * rays[1] + y * rays[4] + z * rays[7],
        x * rays[2] + y * rays[5] + z * rays[8],
    )


@inlined
def find_tiles(band: Band, tiles: DepthTiles, planes: Planes, box: tuple[Vector, Vector], window: Box) -> int:
    """List the tiles of a window that may see into a box, whose corners are from the eye along the planes' axes."""
    count, (_, rows, columns), last = 0, tiles.depths.shape, window[1] >> 4
    for row in range((max(window[2], band.top) - band.top) >> 2, ((min(window[3], band.bottom) - band.top) >> 2) + 1):
        y = band.top + row * TILE_ROWS
        for start in range(window[0] >> 4, last + 1, WIDTH):
            near, far = load(tiles.depths, row * columns + start), load(tiles.depths, (rows + row) * columns + start)
            x, seen = floats((ramp() + start) << 4), (ramp() <= last - start) & (near < 1e8)
            for axis in range(3):
                a, b, c = planes[axis]
                middle, half = 7.5 * a + (y + 1.5) * b + c, 7.5 * abs(a) + 1.5 * abs(b)
                low, high = x * a + (middle - half), x * a + (middle + half)
                seen &= (minimum(low * near, low * far) < box[1][axis]) & (
                    maximum(high * near, high * far) > box[0][axis]
                )
            wanted = bits(seen)
            while wanted:
                tiles.found[count, 0], tiles.found[count, 1] = (start + first_lane(wanted)) * WIDTH, y
                count, wanted = count + 1, wanted & (wanted - 1)
    return count
