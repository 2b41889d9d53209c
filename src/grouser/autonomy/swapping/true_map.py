"""Fills the local map with the true ground that a simulation hands over, in place of stereo's scans."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.mapping.scan import BLOCK, Scan
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.world_model import WorldModel
from grouser.interface.messages import JointReading
from grouser.support.arrays import Array, Floats

_SMOOTHING = 2.0 * BLOCK  # cells over which the ground is smoothed, as in a scan. What is finer is relief.
_AT_A_STOP, _ON_THE_MOVE = 15, 50  # cells driven between two maps, when no pictures are taken
_WEIGHT = 1e4  # 1 / m², as of a height that is good to 1 cm


class TrueMap(NamedTuple):
    #: From a grid and the X_WB that the pilot believes in: the heights of the soil, and of whatever is topmost.
    heights: Callable[[Grid, Floats], tuple[Floats, Floats]]
    is_enough: bool  # whether nothing moves, and the rover stands on no deck: only pictures show those


class TrueMapPerception(Perception):
    """It takes its pictures as usual, for the localiser, for far craters, and for things that move."""

    true_map: TrueMap

    def _map(self, views: list[tuple[StereoView, Floats]], world: WorldModel) -> None:
        local, X_WB = world.local, self._localiser.pose
        local.centre_on(X_WB[:2, 3])
        soil, top = self.true_map.heights(local.grid, X_WB)
        ground = _smoothed(soil)
        seen = ~local.grid.discs(world.moving.discs(self._rover.time))
        local.clear()
        local.add(Scan(local.grid, *(one.astype(np.float32) for one in (ground, top - ground, _WEIGHT * seen))))
        world.lift_zones(self._limits.sure_step)


class BlindPerception(TrueMapPerception):
    """With the true pose and a true map that is enough, it takes no pictures."""

    def begin_survey(self, azimuth: float, world: WorldModel) -> None:
        self._refresh(world, _AT_A_STOP)

    def survey(self, joints: JointReading, world: WorldModel) -> bool:
        return True

    def begin_look_at(self, place: Floats) -> bool:
        return False

    def begin_drive(self, sideways: bool, straight: bool, world: WorldModel) -> None:
        """The mast has no work."""

    def begin_cruise(self, toward: Floats | None) -> None:
        """The mast has no work."""

    def may_drive(self, joints: JointReading) -> bool:
        return True

    def watch(self, joints: JointReading, world: WorldModel) -> bool:
        return self._refresh(world, _ON_THE_MOVE)

    def _refresh(self, world: WorldModel, spacing: int) -> bool:
        grid = world.local.grid
        moved = math.dist(grid.middle(grid.rows / 2, grid.columns / 2), self._localiser.pose[:2, 3])
        if is_due := not grid.rows or moved > spacing * grid.cell:
            self._map([], world)
        return is_due

    def ride_along(self, joints: JointReading, world: WorldModel) -> None:
        self.watch(joints, world)

    @property
    def can_look_back(self) -> bool:
        return True


def _smoothed(heights: Floats) -> Array:
    """A Gaussian mean that leaves a plane as it is, up to the edges."""
    margin = math.ceil(4 * _SMOOTHING)
    padded = np.pad(heights, margin, "reflect", reflect_type="odd")
    return cv2.GaussianBlur(padded, (0, 0), _SMOOTHING)[margin:-margin, margin:-margin]
