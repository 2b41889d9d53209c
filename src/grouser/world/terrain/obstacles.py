"""Everything rigid that lies on the ground, as convex solids: seeded rocks, and what a scenario places."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.jit import kernel
from grouser.world.terrain.hashing import cell_key, child_key, fraction, poisson
from grouser.world.terrain.rocks import ROCK_REACH, lay_rock, rock_diameter
from grouser.world.terrain.surface import Surface

#: The convex hull of position + matrix · shapes[shape]. All of it is within `reach` of `position`. `owner` is the
#: index of the placed object that it is a part of, or −1 for a seeded rock.
OBSTACLE = record_type(
    position=("f8", 3), matrix=("f8", 9), diameter="f8", reach="f8", shape="i8", owner="i8", key="u8"
)
MAX_VERTICES = 32  # of one convex solid


class Obstacles(NamedTuple):
    rock_octaves: Records
    placed: Records  # OBSTACLE
    shapes: Floats  # [shape, MAX_VERTICES, xyz]: the rock shapes, then the placed ones, padded by repeating points
    clearing: Floats  # x, y and radius of the disc, where the rover starts, that seeded rocks keep out of


@dataclass(frozen=True, eq=False)
class PlacedObject:
    """A rock, box or mesh of the scenario, in world coordinates."""

    name: str
    kind: str
    pieces: tuple[Floats, ...]  # the points of each convex solid that it collides as
    color: tuple[float, float, float] | None = None
    mesh: tuple[Floats, Array] | None = None  # vertices and triangles to draw; without them, the pieces are drawn


@kernel
def list_obstacles(
    surface: Surface, obstacles: Obstacles, area: tuple[float, float, float, float], smallest: float, out: Records
) -> int:
    """Count the obstacles that may reach into `area` (west, south, east, north), and write as many as fit into `out`.

    The placed ones come first, then seeded rocks of at least `smallest` across, the largest size class first.
    """
    count = 0
    for placed in obstacles.placed:
        if _reaches(area, placed.position[0], placed.position[1], placed.reach):
            if count < len(out):
                out[count] = placed
            count += 1
    west, south, east, north = area
    clearing = obstacles.clearing
    for octave in obstacles.rock_octaves:
        if 2 * octave.diameter <= smallest:
            break
        margin, cell = 2 * ROCK_REACH * octave.diameter, octave.cell
        for row in range(math.floor((south - margin) / cell), math.floor((north + margin) / cell) + 1):
            for column in range(math.floor((west - margin) / cell), math.floor((east + margin) / cell) + 1):
                home = cell_key(octave.salt, column, row)
                for index in range(poisson(home, octave.mean_count, octave.chance_of_none)):
                    key = child_key(home, index)
                    x, y = (column + fraction(key, 0)) * cell, (row + fraction(key, 1)) * cell
                    diameter = rock_diameter(octave, key)
                    reach = ROCK_REACH * diameter
                    if diameter == 0.0 or diameter < smallest or not _reaches(area, x, y, reach):
                        continue
                    if clearing[2] > 0.0 and math.hypot(x - clearing[0], y - clearing[1]) < clearing[2] + reach:
                        continue
                    if count < len(out):
                        lay_rock(surface, x, y, diameter, key, out[count])
                    count += 1
    return count


@kernel
def _reaches(area: tuple[float, float, float, float], x: float, y: float, reach: float) -> bool:
    return area[0] - reach <= x <= area[2] + reach and area[1] - reach <= y <= area[3] + reach


def obstacle_points(obstacles: Obstacles, found: Records) -> Floats:
    """The world positions [obstacle, point, xyz] whose convex hulls the obstacles are."""
    matrices = found["matrix"].reshape(-1, 3, 3)
    return found["position"][:, None] + np.einsum("oij,opj->opi", matrices, obstacles.shapes[found["shape"]])
