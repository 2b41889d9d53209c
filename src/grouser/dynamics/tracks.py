"""Presses a wheel's track into the ground behind it."""

import math

from grouser.dynamics.patches import PatchGeometry, Rim
from grouser.support.arrays import Record, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import Vector
from grouser.world.terrain.ruts import RutWindow, rut_to_change

#: The stretch of track that a wheel pressed last: from `nearest` to `nearest + length` behind its contact at (x, y).
#: It is `fresh` until the other rovers' windows have it too.
TRACK = record_type(
    fresh="?",
    **dict.fromkeys(("x", "y", "ahead_x", "ahead_y", "nearest", "length", "half_width"), "f8"),
    **dict.fromkeys(("depth", "preload", "mark", "phase", "wavenumber"), "f8"),
)


@kernel
def press_track(
    window: RutWindow,
    wheel: Record,
    track: Record,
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

    track.fresh, track.x, track.y = True, point[0], point[1]
    track.ahead_x, track.ahead_y = lean * rim.forward[0], lean * rim.forward[1]
    track.nearest, track.length = geometry.span + 1.5 * cell, min(moved, wheel.radius) + 0.25 * cell
    track.half_width, track.depth, track.preload = rim.width / 2, rut[0], rut[1]
    track.mark, track.phase, track.wavenumber = mark, wheel.mark_phase, wavenumber
    stamp_track(window, track)


@kernel
def stamp_track(window: RutWindow, track: Record) -> None:
    """Press a stretch of track into as much of a window as it covers. That may be another rover's."""
    cell, ahead_x, ahead_y, nearest, length = window.cell, track.ahead_x, track.ahead_y, track.nearest, track.length
    x, y = track.x - (nearest + length / 2) * ahead_x, track.y - (nearest + length / 2) * ahead_y
    reach_x = abs(ahead_x) * length / 2 + abs(ahead_y) * (track.half_width + cell)
    reach_y = abs(ahead_y) * length / 2 + abs(ahead_x) * (track.half_width + cell)
    west, south, size = window.corner[0], window.corner[1], len(window.ruts)
    columns = range(max(math.ceil((x - reach_x) / cell), west), min(math.floor((x + reach_x) / cell) + 1, west + size))
    rows = range(max(math.ceil((y - reach_y) / cell), south), min(math.floor((y + reach_y) / cell) + 1, south + size))
    for row in rows:
        for column in columns:
            east, north = column * cell - track.x, row * cell - track.y
            behind, aside = -(east * ahead_x + north * ahead_y), abs(north * ahead_x - east * ahead_y)
            # A node stands for the cell round it, and takes the share of the rut that covers that cell.
            cover = min((track.half_width - aside) / cell + 1.0, 1.0)
            if nearest <= behind <= nearest + length and cover > 0.0:
                node = rut_to_change(window, column, row)
                node.depth = max(node.depth, cover * track.depth)
                node.preload = max((1 - cover) * node.preload, cover * track.preload)
                if cover > 0.5:
                    node.mark, node.phase = track.mark * cover, track.phase - track.wavenumber * behind
                    node.wave_x, node.wave_y = track.wavenumber * ahead_x, track.wavenumber * ahead_y
