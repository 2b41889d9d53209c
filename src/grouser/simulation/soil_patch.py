"""The moved soil round a rover, packed for an operator's or a watcher's 3D view."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.world.ground import Ground
from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.rut_window import TILE
from grouser.world.terrain.ruts import Ruts

UNIT = 0.0005  # m, of a packed depth
_MOST_NODES = 384  # along a side


class SoilPatch(NamedTuple):
    """A square of `nodes` x `nodes` depths, `cell` apart, row by row from the south-west."""

    west: float
    south: float
    cell: float
    nodes: int
    packed: Array  # uint8: the depths as little-endian int16 of `UNIT`, compressed by zlib

    def depths(self) -> Floats:
        """[row, column]: how far the ground is lowered. It is negative on a heap."""
        return UNIT * np.frombuffer(zlib.decompress(self.packed.tobytes()), "<i2").reshape(self.nodes, self.nodes)


def sample_soil(ground: Ground, own: Ruts, x: float, y: float, reach: float) -> SoilPatch | None:
    """What all the rovers have done within about `reach` of (x, y), on the lattice `own`. None if that is nothing."""
    view, half = RutView(sorted(ground.ruts, key=lambda layer: layer is not own)), math.ceil(reach / own.tile_size)
    stride = min(2 ** max(math.ceil(math.log2(2 * half * TILE / _MOST_NODES)), 0), TILE)
    side, (west, south) = TILE // stride, (round(at / own.tile_size) - half for at in (x, y))
    depths = np.zeros((2 * half, side, 2 * half, side), "<i2")
    for column, row in view.tiles_near(x, y, (half + 1) * own.tile_size):
        if 0 <= column - west < 2 * half and 0 <= row - south < 2 * half:
            nodes = view.tile((column, row))["depth"][::stride, ::stride]
            depths[row - south, :, column - west] = np.rint(nodes / UNIT).clip(-32767, 32767)
    if not depths.any():
        return None
    packed = np.frombuffer(zlib.compress(depths.tobytes(), 1), np.uint8)
    return SoilPatch(west * own.tile_size, south * own.tile_size, stride * own.cell, 2 * half * side, packed)
