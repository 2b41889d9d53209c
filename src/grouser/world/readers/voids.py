"""Finds the values that stand for missing heights, and fills the holes smoothly.

Files often leave their no-data value untagged, so a lowest or highest value that stands far apart from all others is
taken as one. The gap must be over 100 units, so zeros round ground that is lower than that are not found.
"""

from collections.abc import Sequence

import numpy as np

from grouser.support.arrays import Array

_HUGE = 1e20  # float32's limits, ISIS's special pixels and netCDF's fill value lie beyond
_CUSTOMARY = (-(2**31), -9999999, -999999, -99999, *range(-32768, -32763), -9999.9, -9999, -999.9, -999)
_CUSTOMARY += (9999, 32767, 65535, 99999, 999999, 2**31 - 1)
_MIN_GAP = 100.0  # between a sentinel and the nearest real value
_MAX_SOLVED = 40_000  # voids that are filled by a direct solve; more are filled from a coarser grid
_SWEEPS = 8


def mark_sentinels(values: Array, given: Sequence[float] | None, notes: list[str], scale: float = 1.0) -> list[float]:
    """Put NaN in place of infinite and huge values, and of the `given` sentinels or else those found.

    Returns the sentinels. `scale` is the metres that a stored unit stands for.
    """
    values[(values > _HUGE) | (values < -_HUGE)] = np.nan
    sentinels = _find_sentinels(values, scale) if given is None else list(given)
    for sentinel in sentinels:
        with np.errstate(over="ignore"):
            values[values == values.dtype.type(sentinel)] = np.nan
    if sentinels and given is None:
        listed = " and ".join(f"{sentinel:g}" for sentinel in sentinels)
        notes.append(
            f"The stored value {listed} lies far from all others and is taken as void; terrain.nodata = [] keeps it."
        )
    return sentinels


def _find_sentinels(values: Array, scale: float) -> list[float]:
    """No-data values: extremes beyond a gap of 1/4 of the others' range if customary, or else 5 times it."""
    rest = values[np.isfinite(values)]
    found: list[float] = []
    customary = np.array(_CUSTOMARY, values.dtype)
    while rest.size and len(found) < 6:
        for extreme in (rest.min(), rest.max()):
            usual = extreme in customary
            others = rest[~np.isin(rest, customary)] if usual else rest[rest != extreme]
            if _stands_apart(float(extreme), others, usual, scale):
                found.append(float(extreme))
                rest = rest[rest != extreme]
                break
        else:
            break
    return found


def _stands_apart(value: float, others: Array, customary: bool, scale: float) -> bool:
    if not others.size:
        return customary and value < 0
    low, high = float(others.min()), float(others.max())
    gap = max(low - value, value - high)
    # Any other value may be the flat top of a block, so its gap is judged in metres.
    if gap * (1.0 if value == 0 or (customary and value < 0) else scale) <= _MIN_GAP:
        return False
    if customary and (value < 0 or high > low):
        return gap > (high - low) / 4
    # A few levels far apart are a floor and some blocks, not ground and its voids.
    return gap > 5 * (high - low) and len(np.unique(others[:: 1 + others.size // 10_000])) >= 8


def fill_voids(heights: Array) -> None:
    """Fill NaN cells by solving Laplace's equation: every filled cell is the mean of its neighbours."""
    voids = np.isnan(heights)
    if (count := np.count_nonzero(voids)) > _MAX_SOLVED and min(heights.shape) >= 4:
        _fill_from_coarser(heights, voids)
    elif count:
        _solve(heights, voids)


def _solve(heights: Array, voids: Array) -> None:
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    cells = np.flatnonzero(voids)
    rows, columns = np.divmod(cells, heights.shape[1])
    laplacian, known = 4 * sparse.eye_array(len(cells), format="csc"), np.zeros(len(cells))
    for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        # Past the edge, a cell's neighbour is the cell itself.
        beside = np.clip(rows + down, 0, heights.shape[0] - 1), np.clip(columns + right, 0, heights.shape[1] - 1)
        unknown = np.flatnonzero(voids[beside])
        others = np.searchsorted(cells, np.ravel_multi_index(beside, heights.shape)[unknown])
        laplacian -= sparse.csc_array((np.ones(len(unknown)), (unknown, others)), laplacian.shape)
        known += np.nan_to_num(heights[beside])
    heights[voids] = spsolve(laplacian, known)


def _fill_from_coarser(heights: Array, voids: Array) -> None:
    import cv2

    rows, columns = heights.shape
    datum = np.nanmin(heights)
    relative = np.where(voids, 0, heights - datum).astype(np.float32)
    half = (columns + 1) // 2, (rows + 1) // 2
    known = cv2.resize((~voids).astype(np.float32), half, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(relative, half, interpolation=cv2.INTER_AREA) / np.where(known > 0.01, known, np.nan)
    fill_voids(coarse)
    np.copyto(relative, cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_LINEAR), where=voids)
    for _ in range(_SWEEPS):
        np.copyto(relative, cv2.blur(relative, (3, 3), borderType=cv2.BORDER_REPLICATE), where=voids)
    np.add(relative, datum, out=heights, where=voids)
