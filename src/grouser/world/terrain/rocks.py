"""Rocks: a Poisson field by Golombek and Rapp's law, each rock one of a few convex shapes, turned and stretched.

The law gives the share of the ground under rocks of diameter D or more as k exp(−q D), with q = 1.79 + 0.152 / k.
So there are (4 k q / π) exp(−q D) / D² rocks per m² and metre of diameter. A rock stands about D / 2 high.
"""

import functools
import math

import numpy as np

from grouser.support.arrays import Floats, Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.spheres import sphere_directions
from grouser.support.vectors import combine, cross, dot, unit
from grouser.world.terrain.hashing import child_key, fraction, octaves_between, salt_for
from grouser.world.terrain.settings import RockSettings
from grouser.world.terrain.surface import Surface, surface_height

#: One size class, [diameter, 2 diameter). `decay` is q, and those in [smallest, largest) are kept.
ROCK_OCTAVE = record_type(
    salt="u8", diameter="f8", smallest="f8", largest="f8", decay="f8", cell="f8", mean_count="f8", chance_of_none="f8"
)

ROCK_SHAPES = 32
ROCK_VERTICES = 32
ROCK_REACH = 0.85  # diameters from a rock's origin that its farthest point can be


def _decay(coverage: float) -> float:
    return 1.79 + 0.152 / coverage


def share_under_rocks(settings: RockSettings | None, diameter: float) -> float:
    """The share of the ground that rocks of this diameter or more cover."""
    if not settings or not settings.coverage or diameter >= settings.max_diameter:
        return 0.0
    return settings.coverage * math.exp(-_decay(settings.coverage) * max(diameter, settings.min_diameter))


def rock_octaves(seed: int, settings: RockSettings | None) -> Records:
    rows = []
    if settings and settings.coverage:
        decay = _decay(settings.coverage)
        for exponent in octaves_between(settings.min_diameter, settings.max_diameter):
            diameter = 2.0**exponent
            # Rocks are drawn by the 1 / D² law at the class's smallest size, then thinned by the exponential.
            density = 4 * settings.coverage * decay / math.pi * math.exp(-decay * diameter) / (2 * diameter)
            if density < 1e-10:
                continue
            cell = min(1 / math.sqrt(density), 64.0)
            mean = density * cell**2
            row = {"salt": salt_for(seed, 3, exponent), "diameter": diameter, "decay": decay, "cell": cell}
            limits = {"smallest": settings.min_diameter, "largest": settings.max_diameter}
            rows.append(row | limits | {"mean_count": mean, "chance_of_none": math.exp(-mean)})
    return records(ROCK_OCTAVE, rows)


@kernel
def rock_diameter(octave: Record, key: np.uint64) -> float:
    """The diameter of the rock with that key, or 0 if the size law or the limits drop it."""
    diameter = octave.diameter / (1.0 - 0.5 * fraction(key, 2))
    kept = fraction(child_key(key, 0), 0) < math.exp(-octave.decay * (diameter - octave.diameter))
    return diameter if kept and octave.smallest <= diameter < octave.largest else 0.0


@kernel
def lay_rock(surface: Surface, x: float, y: float, diameter: float, key: np.uint64, rock: Record) -> None:
    """Fill the obstacle record of a rock that lies on the slope at (x, y)."""
    half = 0.5 * diameter
    east, west = surface_height(surface, x + half, y, 0.0), surface_height(surface, x - half, y, 0.0)
    north, south = surface_height(surface, x, y + half, 0.0), surface_height(surface, x, y - half, 0.0)
    up = unit((west - east, south - north, diameter))
    shape_key = child_key(key, 1)
    heading = 2 * math.pi * fraction(shape_key, 0)
    level = (math.cos(heading), math.sin(heading), 0.0)
    along = unit(combine(1.0, level, -dot(level, up), up))
    across = cross(up, along)
    tallness = 0.8 + 0.4 * fraction(shape_key, 1)
    for i in range(3):
        rock.matrix[3 * i] = diameter * along[i]
        rock.matrix[3 * i + 1] = diameter * across[i]
        rock.matrix[3 * i + 2] = diameter * tallness * up[i]
    rock.position[0], rock.position[1], rock.position[2] = x, y, 0.25 * (east + west + north + south)
    rock.diameter = diameter
    rock.reach = ROCK_REACH * diameter
    rock.shape = int(fraction(shape_key, 2) * ROCK_SHAPES)
    rock.owner = -1
    rock.key = key
    rock.kind = rock.mobility = 0
    rock.skin = rock.friction = 0.0


@functools.cache
def rock_shapes() -> Floats:
    """Points [shape, point, xyz] whose convex hulls are rocks of mean width 1, from z = −0.3 (buried) to 0.5."""
    count = ROCK_SHAPES * 256
    draws = (np.random.SeedSequence(1969).generate_state(count, np.uint32) / 2.0**31 - 1).reshape(ROCK_SHAPES, -1)
    return np.array([_rock_shape(row) for row in draws])


def _rock_shape(draws: Floats) -> Floats:
    """A lumpy ball with fracture planes cut from it, from numbers in [−1, 1)."""
    points = sphere_directions(ROCK_VERTICES)
    points += 0.22 * draws[: points.size].reshape(-1, 3)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    for *direction, depth in draws[128:160].reshape(-1, 4):
        normal = np.array(direction) / np.linalg.norm(direction)
        points -= 0.9 * np.outer(np.maximum(points @ normal - (0.62 + 0.14 * depth), 0), normal)
    points[:, 0] *= 1.2 + 0.15 * draws[160]
    points[:, 0] += 0.25 * draws[161] * points[:, 2]
    bearings = np.linspace(0, math.pi, 16, endpoint=False)
    mean_width = np.ptp(points[:, :2] @ [np.cos(bearings), np.sin(bearings)], axis=0).mean()
    low, high = points.min(axis=0), points.max(axis=0)
    points[:, :2] = (points[:, :2] - (low + high)[:2] / 2) / mean_width
    points[:, 2] = -0.3 + 0.8 * (points[:, 2] - low[2]) / (high[2] - low[2])
    return points
