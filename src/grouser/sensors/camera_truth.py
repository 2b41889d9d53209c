"""The truth of one frame, and the craters in it."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.interface.lenses import pixel_rays
from grouser.interface.messages import Calibration
from grouser.render.labels import CRATER, FIRST_CRATER, HASHES, Label
from grouser.render.renderer import PixelTruth
from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel
from grouser.world.terrain.craters import crater_in_cell, craters_in_cell
from grouser.world.terrain.surface import Surface

_LEAST_CRATER = 4.0  # pixels across, below which a crater is plain soil


@dataclass(frozen=True, eq=False)
class FrameTruth:
    """The result of `sim.cameras.truth()`. Arrays are indexed [row, column]."""

    time: float
    pose: Floats
    """The optical frame's pose in the world."""
    depth: Array
    """The true depth, which is infinite for the sky."""
    normals: Array
    """The surface's unit normals in the world, without its grain; zero for the sky."""
    labels: Array
    """The labels of `Cameras.labels`."""
    classes: Array
    """The labels, with 6 for soil, ruts and heaps inside the rim of a crater at least four pixels wide."""
    instances: Array
    """A number for each rover, object, rock and crater, the same in every frame; 0 elsewhere.

    Among nested craters, the smallest counts.
    """
    names: dict[int, str]
    """The names of rovers and objects, by instance number."""


def frame_truth(
    lens: Calibration,
    time: float,
    X_WC: Floats,
    depth: Array,
    seen: PixelTruth,
    surface: Surface,
    names: dict[int, str],
) -> FrameTruth:
    rows, columns = np.nonzero(np.isin(seen.labels, (Label.SOIL, Label.RUT, Label.HEAP)))
    classes, instances, craters = seen.labels.copy(), seen.instances, np.zeros(len(rows), np.int32)
    if len(rows):
        distances = depth[rows, columns].astype(float)
        x, y = X_WC[:2, 3:] + X_WC[:2, :3] @ pixel_rays(lens, columns, rows).T * distances
        _find_craters(surface, x, y, distances * (_LEAST_CRATER / lens.K[0, 0]), craters)
    classes[rows[craters > 0], columns[craters > 0]], instances[rows, columns] = CRATER, craters
    return FrameTruth(time, X_WC, depth, seen.normals, seen.labels, classes, instances, names)


@kernel
def _find_craters(surface: Surface, x: Floats, y: Floats, least: Floats, out: Array) -> None:
    """The instance of the smallest crater, of at least `least` across, whose rim is round each point."""
    for i in range(len(out)):
        smallest = math.inf
        for index, placed in enumerate(surface.placed_craters):
            if 2 * math.hypot(x[i] - placed.x, y[i] - placed.y) < placed.diameter < smallest:
                smallest, out[i] = placed.diameter, FIRST_CRATER + index
        for octave in surface.craters:
            if 2 * octave.diameter < least[i]:
                break
            low = (x[i] - octave.diameter) / octave.cell, (y[i] - octave.diameter) / octave.cell
            high = (x[i] + octave.diameter) / octave.cell, (y[i] + octave.diameter) / octave.cell
            for row in range(math.floor(low[1]), math.floor(high[1]) + 1):
                for column in range(math.floor(low[0]), math.floor(high[0]) + 1):
                    for index in range(craters_in_cell(octave, column, row)):
                        crater = crater_in_cell(octave, column, row, index)
                        inside = 4 * ((x[i] - crater.x) ** 2 + (y[i] - crater.y) ** 2) < crater.diameter**2
                        if inside and crater.depth > 0.0 and least[i] <= crater.diameter < smallest:
                            smallest = crater.diameter
                            out[i] = FIRST_CRATER + np.int64(crater.outline % np.uint64(HASHES))
