"""What every format's reader returns: a grid as its file stores it, before it is placed, scaled or repaired."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.world.planets import PlanetName

MAX_CELLS = 20_000_000  # that are held in memory at once
MESH_SUFFIXES = (".obj", ".stl", ".ply", ".glb")


@dataclass
class StoredGrid:
    format: str
    shape: tuple[int, int]  # rows, columns
    #: A new float array of the stored values in some rows and columns, with NaN where the file marks a void.
    read: Callable[[slice, slice], Array]
    #: The 2 x 3 map from (column, row, 1), counted from the first cell's outer corner, to the file's x and y.
    #: Without one, the first row is the northern edge and the cells' size has to be given.
    transform: Floats | None = None
    crs: str | None = None  # as WKT or a PROJ string
    axis_ratio: float = 1.0  # polar over equatorial radius, if a label says that the latitudes are planetographic
    unit: str | None = None  # of x and y, where no CRS gives it: a key of METRES, or "deg"
    scale: float = 1.0  # a height is stored value x scale + offset, in `height_unit`
    offset: float = 0.0
    height_unit: str | None = None
    levels: int | None = None  # the top grey level, if the values are those and not lengths
    planet: PlanetName | None = None
    from_points: bool = False  # then `terrain.cell_size` has chosen the grid, and is not a correction to it
    notes: list[str] = field(default_factory=list)


def as_floats(values: Array) -> Array:
    """A copy in the narrowest float type that holds the values exactly."""
    return np.array(values, np.result_type(values.dtype, np.float32).newbyteorder("="))


def in_memory_grid(format: str, values: Array, transform: Floats | None = None) -> StoredGrid:
    """A grid that is already in memory."""
    return StoredGrid(format, values.shape, lambda rows, columns: as_floats(values[rows, columns]), transform)


def grid_transform(first_x: float, first_y: float, step_x: float, step_y: float) -> Floats:
    """The transform of an unrotated grid, from the centre of its first cell and the steps to the next ones."""
    return np.array([[step_x, 0.0, first_x - step_x / 2], [0.0, step_y, first_y - step_y / 2]])
