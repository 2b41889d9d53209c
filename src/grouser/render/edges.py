"""Smooths the stair steps of outlines, after Reshetov's morphological antialiasing (2009).

An outline is where depth jumps. Along each straight run of it, the true edge is taken to slope between the steps at
the run's two ends, and the pixels on either side are blended by how much of them it cuts off.
"""

import numpy as np

from grouser.render.lanes import WIDTH, Lanes, bits, first_lane, greater, inlined, lesser, load, magnitude, ramp
from grouser.support.arrays import Array
from grouser.support.jit import kernel

_BELOW, _RIGHT = 0, 1


@kernel
def smooth_edges(depth: Array, width: int, radiance: Array, edges: Array) -> None:
    """`edges` is int32 scratch [below or right, row, span]: a bit for each pixel with a jump on that side."""
    height, stride = depth.shape
    edges[:] = 0
    for y in range(2, height - 2):
        for x in range(0, stride, WIDTH):
            inside = ramp() + x < width - 2
            edges[_BELOW, y, x // WIDTH] = bits(_jumps(depth, y * stride + x, stride) & (ramp() + x < width))
            edges[_RIGHT, y, x // WIDTH] = bits(_jumps(depth, y * stride + x, 1) & inside & (ramp() + x > 0))
    for side in range(2):
        for y in range(2, height - 2):
            for span in range(stride // WIDTH):
                found = np.int64(edges[side, y, span])
                while found:
                    _smooth_run(edges[side], radiance, span * WIDTH + first_lane(found), y, 1 - side, side)
                    found &= found - 1


@inlined
def _jumps(depth: Array, at: int, step: int) -> Lanes:
    """Inverse depth is linear over a plane, so a jump is a step that is far larger than those on either side."""
    here, there = load(depth, at), load(depth, at + step)
    if not bits(greater(here, there) > 1.01 * lesser(here, there)):
        return here < here
    before, near, far, after = 1.0 / load(depth, at - step), 1.0 / here, 1.0 / there, 1.0 / load(depth, at + 2 * step)
    around = lesser(magnitude(near - before), magnitude(after - far))
    return magnitude(far - near) > 3.0 * around + 0.01 * greater(near, far)


@inlined
def _has(edges: Array, x: int, y: int) -> int:
    inside = 0 <= x < WIDTH * edges.shape[1]
    return edges[np.uint64(y), np.uint64(x >> 4)] >> (x & (WIDTH - 1)) & 1 if inside else 0


@inlined
def _smooth_run(edges: Array, radiance: Array, x: int, y: int, dx: int, dy: int) -> None:
    """Blend across the run that starts at (x, y) and goes along (dx, dy), if one starts there."""
    if _has(edges, x - dx, y - dy):
        return
    count = 1
    while _has(edges, x + count * dx, y + count * dy):
        count += 1
    start = 0.5 * (_has(edges, x - dx + dy, y - dy + dx) - _has(edges, x - dx - dy, y - dy - dx))
    last_x, last_y = x + count * dx, y + count * dy
    end = 0.5 * (_has(edges, last_x + dy, last_y + dx) - _has(edges, last_x - dy, last_y - dx))
    for i in range(count if start or end else 0):
        along = (i + 0.5) / count
        shift = start * max(1 - 2 * along, 0.0) + end * max(2 * along - 1, 0.0)
        column, row = np.uint64(x + i * dx), np.uint64(y + i * dy)
        next_column, next_row = column + np.uint64(dy), row + np.uint64(dx)
        for plane in radiance:
            difference = plane[row, column] - plane[next_row, next_column]
            plane[next_row, next_column] += max(shift, 0.0) * difference
            plane[row, column] += min(shift, 0.0) * difference
