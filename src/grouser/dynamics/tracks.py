"""Presses a wheel's track into the ground behind it."""

import math

from grouser.dynamics.patches import PatchGeometry, Rim
from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector
from grouser.world.terrain.ruts import RutWindow, rut_at


@kernel
def press_track(
    window: RutWindow,
    wheel: Record,
    rim: Rim,
    geometry: PatchGeometry,
    point: Vector,
    lean: float,
    rut: tuple[float, float],
) -> None:
    """Lower the nodes that the wheel has passed since the last press to `rut`: a depth and a preload.

    They lie just behind the ground that the contact patch samples, so that a wheel never sinks into its own new
    track. The grousers' marks are as far apart as the wheel travels while it turns from one grouser to the next.
    """
    cell = window.cell
    moved = math.hypot(point[0] - wheel.pressed_at[0], point[1] - wheel.pressed_at[1])
    if moved < cell or abs(lean) < 1.0:
        return
    wavenumber = 0.0
    if wheel.grouser_count:
        # At high slip the marks run into each other, and are given up before they are too fine to draw.
        wavenumber = min(wheel.grouser_count * abs(wheel.turned) / moved, 3 * wheel.grouser_count / wheel.radius)
    crispness = min(1.0, 1.5 - 0.5 * wavenumber * wheel.radius / max(wheel.grouser_count, 1))
    mark = 0.5 * min(wheel.grouser_height, 0.15 * wheel.radius) * crispness if wavenumber else 0.0
    wheel.mark_phase = (wheel.mark_phase + wavenumber * moved) % (2 * math.pi)
    wheel.pressed_at[0], wheel.pressed_at[1], wheel.turned = point[0], point[1], 0.0

    ahead_x, ahead_y = lean * rim.forward[0], lean * rim.forward[1]
    nearest = geometry.span + 1.5 * cell
    length = min(moved, wheel.radius) + 0.25 * cell
    half_width = rim.width / 2
    x, y = point[0] - (nearest + length / 2) * ahead_x, point[1] - (nearest + length / 2) * ahead_y
    reach_x = abs(ahead_x) * length / 2 + abs(ahead_y) * (half_width + cell)
    reach_y = abs(ahead_y) * length / 2 + abs(ahead_x) * (half_width + cell)
    for row in range(math.ceil((y - reach_y) / cell), math.floor((y + reach_y) / cell) + 1):
        for column in range(math.ceil((x - reach_x) / cell), math.floor((x + reach_x) / cell) + 1):
            east, north = column * cell - point[0], row * cell - point[1]
            behind, aside = -(east * ahead_x + north * ahead_y), abs(north * ahead_x - east * ahead_y)
            # A node stands for the cell round it, and takes the share of the rut that covers that cell.
            cover = min((half_width - aside) / cell + 1.0, 1.0)
            if nearest <= behind <= nearest + length and cover > 0.0:
                node = rut_at(window, column, row)
                node.depth = max(node.depth, cover * rut[0])
                node.preload = max((1 - cover) * node.preload, cover * rut[1])
                if cover > 0.5:
                    node.mark, node.phase = mark * cover, wheel.mark_phase - wavenumber * behind
                    node.wave_x, node.wave_y = wavenumber * ahead_x, wavenumber * ahead_y
