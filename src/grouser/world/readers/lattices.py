"""Recognises points that lie on a regular grid, which can then be read without interpolation."""

from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.world.readers.stored import MAX_CELLS

_TOLERANCE = 0.06  # of a step, for coordinates that were rounded when they were written


class GridAxis(NamedTuple):
    """Evenly spaced lines along one axis, and the line that each point is on."""

    first: float
    step: float
    lines: int
    indices: Array


def find_lattice(points: Floats, least_filled: float) -> tuple[GridAxis, GridAxis] | None:
    """The grid's x and y axes, if the points occupy at least the fraction `least_filled` of its nodes."""
    across, along = _grid_axis(points[:, 0]), _grid_axis(points[:, 1])
    if not across or not along or (nodes := across.lines * along.lines) > min(len(points) / least_filled, MAX_CELLS):
        return None
    taken = np.zeros(nodes, bool)
    taken[along.indices * across.lines + across.indices] = True
    return (across, along) if taken.mean() >= least_filled else None


def _grid_axis(coordinates: Floats) -> GridAxis | None:
    distinct = np.unique(coordinates)
    if len(distinct) < 2:
        return None
    gaps, span = np.diff(distinct), distinct[-1] - distinct[0]
    gaps = gaps[gaps > min(1e-6 * span, gaps.max() / 2)]
    step = span / np.round(gaps / np.median(gaps)).sum()
    places = (coordinates - distinct[0]) / step
    indices = np.round(places).astype(np.int64)
    if np.abs(places - indices).max() > _TOLERANCE:
        return None
    return GridAxis(float(distinct[0]), float(step), int(indices.max()) + 1, indices)
