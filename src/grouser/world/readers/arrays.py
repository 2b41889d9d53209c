"""NumPy's NPY files and the RAW height maps of game engines, mapped so that only a window is read."""

import math
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError

import numpy as np

from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.world.readers.points import MAX_POINTS, grid_from_points, holds_points
from grouser.world.readers.stored import StoredGrid, as_floats
from grouser.world.terrain.settings import TerrainSettings


def read_npy(path: Path, settings: TerrainSettings) -> StoredGrid:
    """A 2-D array of heights whose first row is the northern edge, or an N x 3 array of points."""

    def mapped() -> Array:
        return np.load(path, mmap_mode="r", allow_pickle=False).squeeze()

    try:
        array = mapped()
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"is damaged or cut short, or is not an array of numbers ({error}); save it again") from None
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise InputError(f"holds {array.dtype} of shape {array.shape}; save a 2-D array of heights, or N x 3 points")
    if array.shape[1] == 3 and len(array) > MAX_POINTS:
        raise InputError(f"is too large: the limit is {MAX_POINTS:,} points; thin or crop it")
    if array.shape[1] == 3 and holds_points(array, settings):
        return grid_from_points("NPY points", np.array(array, float), settings)
    grid = _mapped_grid("NPY", mapped)
    if array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        grid.levels = int(np.iinfo(array.dtype).max)
    return grid


def read_raw(path: Path) -> StoredGrid:
    """A square of 8- or 16-bit levels with no header, as Unity exports: the first row is the southern edge."""
    size = path.stat().st_size
    depth = next((depth for depth in (2, 1) if depth * math.isqrt(size // depth) ** 2 == size), None)
    if not depth:
        raise InputError(f"has {size:,} bytes, which make no square of 8- or 16-bit levels; it may be cut short")
    side = math.isqrt(size // depth)

    def mapped(order: str) -> Array:
        return np.memmap(path, f"{order}u{depth}", "r", shape=(side, side))[::-1]

    # In the wrong byte order, neighbouring cells differ wildly.
    order = min("<>", key=lambda order: np.abs(np.diff(mapped(order)[:: 1 + side // 64].astype(float))).sum())
    grid = _mapped_grid("RAW", lambda: mapped(order))
    grid.levels = 256**depth - 1
    grid.notes.append(f"Read as {side} x {side} levels of {8 * depth} bits, southern row first, as Unity exports them.")
    return grid


def _mapped_grid(format: str, mapped: Callable[[], Array]) -> StoredGrid:
    """The file is mapped anew for each read, so that its pages do not stay with the process."""
    return StoredGrid(format, mapped().shape, lambda rows, columns: as_floats(mapped()[rows, columns]))
