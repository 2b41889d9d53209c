"""The ground's heights on a grid. They equal `surface_height`'s, but each crater is drawn only once."""

import math

import numpy as np

from grouser.support.arrays import Floats, Record
from grouser.support.jit import inlined, kernel, subroutine
from grouser.world.terrain import noise
from grouser.world.terrain.craters import REACH, CraterShape, crater_height, crater_in_cell, craters_in_cell
from grouser.world.terrain.surface import Surface, base_height, surface_height

_noise_height = inlined(getattr(noise.noise_height, "py_func", noise.noise_height))  # so that its loop vectorises


@kernel
def grid_heights(surface: Surface, x: Floats, y: Floats, finest: float, out: Floats) -> None:
    """Write the height at (x[i], y[j]) to out[0, j, i]. `x` and `y` ascend, and out[1] is scratch."""
    base, heights, octave_sum = surface.base[0], out[0], out[1]
    is_in_site = max(-x[0], x[-1]) <= base.half_x and max(-y[0], y[-1]) <= base.half_y
    for j in range(len(y)):
        for i in range(len(x)):
            if is_in_site:
                heights[j, i] = base_height(base, surface.grid, x[i], y[j])
            else:
                heights[j, i] = surface_height(surface, x[i], y[j], finest)
    if not is_in_site:
        return
    for wave in surface.noise:
        for j in range(len(y) if wave.wavelength >= finest else 0):
            for i in range(len(x)):
                heights[j, i] += _noise_height(wave, x[i], y[j])
    for octave in surface.craters:
        if octave.diameter >= finest:
            _sum_octave(octave, x, y, octave_sum)
            for j in range(len(y)):
                for i in range(len(x)):
                    heights[j, i] += octave_sum[j, i]
    for placed in surface.placed_craters:
        _add_crater(CraterShape(placed.x, placed.y, placed.diameter, placed.depth, np.uint64(0)), x, y, heights)


@inlined
def _sum_octave(octave: Record, x: Floats, y: Floats, out: Floats) -> None:
    for j in range(len(y)):
        for i in range(len(x)):
            out[j, i] = 0.0
    for row in range(math.floor(y[0] / octave.cell - 0.5), math.floor(y[-1] / octave.cell - 0.5) + 2):
        for column in range(math.floor(x[0] / octave.cell - 0.5), math.floor(x[-1] / octave.cell - 0.5) + 2):
            for index in range(craters_in_cell(octave, column, row)):
                _add_crater(crater_in_cell(octave, column, row, index), x, y, out)


@subroutine
def _add_crater(crater: CraterShape, x: Floats, y: Floats, out: Floats) -> None:
    reach = REACH * crater.diameter / 2
    (west, east), (south, north) = _within(x, crater.x, reach), _within(y, crater.y, reach)
    for j in range(south, north):
        for i in range(west, east):
            out[j, i] += crater_height(crater, x[i], y[j])


@inlined
def _within(axis: Floats, middle: float, reach: float) -> tuple[int, int]:
    """The first place of an axis that is in reach, and the one after the last."""
    first = last = 0
    for i in range(len(axis)):
        first, last = first + (axis[i] - middle < -reach), last + (axis[i] - middle <= reach)
    return first, last
