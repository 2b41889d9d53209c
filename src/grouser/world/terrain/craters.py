"""Craters: a Poisson field with N(≥ D) = density / D², each a bowl and a rim worn by age."""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.world.terrain.hashing import cell_key, child_key, fraction, octaves_between, poisson, salt_for
from grouser.world.terrain.settings import CraterSettings

#: One size class, [diameter, 2 diameter), of which those in [smallest, largest) are kept.
CRATER_OCTAVE = record_type(
    salt="u8", diameter="f8", smallest="f8", largest="f8", cell="f8", mean_count="f8", chance_of_none="f8"
)
CRATER = record_type(x="f8", y="f8", diameter="f8", depth="f8")

REACH = 2.0  # radii from the centre, where the ejecta end
FRESH_DEPTH_RATIO = 0.2
RIM_TO_DEPTH = 0.2  # assumed: a fresh rim is 0.04 D high, and wears down with the depth
_OUT_OF_ROUND = 0.035


class CraterShape(NamedTuple):
    x: float
    y: float
    diameter: float  # rim to rim
    depth: float  # rim to floor
    outline: np.uint64  # a key that sets how its rim departs from a circle; 0 is round


def crater_octaves(seed: int, settings: CraterSettings | None) -> Records:
    rows = []
    if settings and settings.density:
        for exponent in octaves_between(settings.min_diameter, settings.max_diameter):
            diameter = 2.0**exponent
            cell = 2 * REACH * diameter  # so that only the four nearest cells can reach a point
            mean = 0.75 * settings.density * (cell / diameter) ** 2
            row = {"salt": salt_for(seed, 2, exponent), "diameter": diameter, "cell": cell, "mean_count": mean}
            limits = {"smallest": settings.min_diameter, "largest": settings.max_diameter}
            rows.append(row | limits | {"chance_of_none": math.exp(-mean)})
    return records(CRATER_OCTAVE, rows)


@kernel
def craters_in_cell(octave: Record, column: int, row: int) -> int:
    return poisson(cell_key(octave.salt, column, row), octave.mean_count, octave.chance_of_none)


@kernel
def crater_in_cell(octave: Record, column: int, row: int, index: int) -> CraterShape:
    """One crater of a cell. Its depth is zero if its size is outside the limits."""
    key = child_key(cell_key(octave.salt, column, row), index)
    diameter = octave.diameter / math.sqrt(1.0 - 0.75 * fraction(key, 2))
    shape_key = child_key(key, 0)
    depth = diameter * _depth_ratio(fraction(shape_key, 0)) if octave.smallest <= diameter < octave.largest else 0.0
    x, y = (column + fraction(key, 0)) * octave.cell, (row + fraction(key, 1)) * octave.cell
    return CraterShape(x, y, diameter, depth, child_key(shape_key, 0))


@kernel
def _depth_ratio(youth: float) -> float:
    """Depth over diameter at a quantile of the age classes in NASA SLS-SPEC-159. The oldest, 0.02, is assumed."""
    if youth < 0.5:
        return 0.02 + 0.05 * youth / 0.5
    if youth < 0.8:
        return 0.07 + 0.03 * (youth - 0.5) / 0.3
    if youth < 0.97:
        return 0.10 + 0.05 * (youth - 0.8) / 0.17
    return 0.12 + 0.08 * (youth - 0.97) / 0.03


@kernel
def crater_height(crater: CraterShape, x: float, y: float) -> float:
    """What a crater adds to the ground, at ρ radii from its centre.

    The bowl is rim − depth (1 − ρ²) and the ejecta are rim (2 − ρ)³. The surface is the lower of the two, and their
    crease is rounded the more, the shallower and so the older the crater is.
    """
    east, north = 2 * (x - crater.x) / crater.diameter, 2 * (y - crater.y) / crater.diameter
    squared = east * east + north * north
    if squared >= REACH * REACH or crater.depth == 0.0:
        return 0.0
    rho = math.sqrt(squared)
    if crater.outline != 0 and rho > 0.0:
        rho *= 1 + (REACH - rho) * _wobble(crater.outline, east / rho, north / rho)
    age = max(0.0, 1.0 - crater.depth / (FRESH_DEPTH_RATIO * crater.diameter))
    rounding = (0.15 + 1.6 * age * age) * crater.depth
    crest = RIM_TO_DEPTH * crater.depth + 0.2 * rounding  # rounding takes about this much off again
    bowl = crest - (crater.depth + 0.2 * rounding) * (1 - rho * rho)
    ejecta = crest * (REACH - rho) ** 3
    overlap = max(0.0, rounding - abs(bowl - ejecta))
    return min(bowl, ejecta) - overlap * overlap / (4 * rounding)


@kernel
def _wobble(key: np.uint64, cos: float, sin: float) -> float:
    """Random second, third and fifth harmonics of the bearing."""
    cos2, sin2 = cos * cos - sin * sin, 2 * sin * cos
    cos3, sin3 = cos2 * cos - sin2 * sin, sin2 * cos + cos2 * sin
    sin5 = sin3 * cos2 + cos3 * sin2
    a, b, c = 2 * fraction(key, 0) - 1, 2 * fraction(key, 1) - 1, 2 * fraction(key, 2) - 1
    return _OUT_OF_ROUND * (a * cos2 + b * sin2 + 0.6 * (c * cos3 + a * b * sin3) + 0.4 * b * c * sin5)


@kernel
def octave_height(octave: Record, x: float, y: float) -> float:
    """What the craters of one size class add to the ground."""
    west, south = math.floor(x / octave.cell - 0.5), math.floor(y / octave.cell - 0.5)
    height = 0.0
    for row in range(south, south + 2):
        for column in range(west, west + 2):
            for index in range(craters_in_cell(octave, column, row)):
                height += crater_height(crater_in_cell(octave, column, row, index), x, y)
    return height


@kernel
def list_craters(octaves: Records, area: tuple[float, float, float, float], smallest: float, out: Records) -> int:
    """Count the craters centred in `area` (west, south, east, north), and write as many as fit into `out`."""
    west, south, east, north = area
    count = 0
    for octave in octaves:
        if 2 * octave.diameter <= smallest:
            break
        for row in range(math.floor(south / octave.cell), math.floor(north / octave.cell) + 1):
            for column in range(math.floor(west / octave.cell), math.floor(east / octave.cell) + 1):
                for index in range(craters_in_cell(octave, column, row)):
                    crater = crater_in_cell(octave, column, row, index)
                    inside = west <= crater.x < east and south <= crater.y < north
                    if inside and crater.depth > 0.0 and crater.diameter >= smallest:
                        if count < len(out):
                            found = out[count]
                            found.x, found.y, found.diameter, found.depth = crater[:4]
                        count += 1
    return count
