"""What every kind of shadow needs: the Sun's width and axes, and a shadow's bounds in the world and in a picture."""

import math

import numpy as np

from grouser.render.raster import Box
from grouser.render.view import NEAR
from grouser.support.arrays import Array, Floats, Record
from grouser.support.jit import inlined
from grouser.support.vectors import Vector, clamp, cross, dot, rotate, unit, vector

SUN_WIDTH = 0.0093  # rad, from the Earth and the Moon
CLEAR = 4.0  # penumbra widths: far from any shadow


def sun_axes(sun: Floats) -> Array:
    """The three axes of a shadow, as nine float32."""
    across = np.array([-sun[1], sun[0] + 1e-9, 0.0]) / math.hypot(sun[1], sun[0] + 1e-9)
    return np.array([across, np.cross(sun, across), sun], np.float32).ravel()


@inlined
def cross_axes(sun: Vector) -> tuple[Vector, Vector]:
    """The first two of `sun_axes`, for kernels: level across the Sun's rays, and up across them."""
    across = unit((-sun[1], sun[0] + 1e-9, 0.0))
    return across, cross(sun, across)


@inlined
def longest_shadow(sun: Floats) -> float:
    """The longest shadow, in bounding radii: enough for ground that falls away at half the Sun's elevation."""
    return 1.0 + 4.0 / max(sun[2], 0.02)


@inlined
def capsule_box(view: Record, start: Vector, end: Vector, radius: float) -> Box:
    """The first and last column, and the first and last row, that a capsule can cover. Its ends are from the eye."""
    left, right, top, bottom = math.inf, -math.inf, math.inf, -math.inf
    middle_x, middle_y = (
        dot(vector(view.project), vector(view.project[6:])),
        dot(vector(view.project[3:]), vector(view.project[6:])),
    )
    for point in (start, end):
        x, y, depth = rotate(view.project, point)
        if depth < radius + NEAR:
            return 0, view.width - 1, 0, view.height - 1
        x, y = x / depth, y / depth
        across = radius / (depth - radius) * math.sqrt(view.focal**2 + (x - middle_x) ** 2) + 0.5
        down = radius / (depth - radius) * math.sqrt(view.focal**2 + (y - middle_y) ** 2) + 0.5
        left, right = min(left, x - across), max(right, x + across)
        top, bottom = min(top, y - down), max(bottom, y + down)
    left, right = clamp(left + 1, 0, view.width), clamp(right, 0, view.width - 1)
    return int(left), int(right), int(clamp(top + 1, 0, view.height)), int(clamp(bottom, 0, view.height - 1))
