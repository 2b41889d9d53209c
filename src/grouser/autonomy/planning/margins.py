"""How much room a rover needs among rocks. One that is small beside the map's cells has rules of its own.

Such a rover meets a rock that matters every few of its lengths. It has to weave between them with narrow margins, and
its low camera leaves a patch unseen behind each. With a `Limits.scale` of 1, only `height_to_clear` has any effect.
"""

from typing import NamedTuple

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.coarse_map import CoarseLayers
from grouser.autonomy.mapping.local_map import LocalTerrain
from grouser.support.arrays import Array, Floats

# Assumed, unless they say otherwise.
BELLY_MARGIN = 0.15  # of a part's height, which sinkage and the map's errors may take
_MOST_LOST = 0.45  # the same, of the lowest part's
_WEAVING = 3.0  # on the share of the ground that is too near a rock
_IN_THE_WAY = 12.0  # on the coarse map: a rock that only the footprint can tell a way past, or hidden ground
_TOO_NEAR = 3.0  # half widths from its middle, within which its cameras do not show the ground
_SLIDE = 2.8  # reaches for each rad of turn and each of slope; measured on Leo in lunar regolith
_TIGHT_TURN = 2.0  # strides, for each turn with too little room
_ENCLOSED = 1.5  # half widths: the radius of the widest unseen patch that will probably stay unseen


def height_to_clear(relief: Array, limits: Limits) -> Array:
    """How high a part of the body must be. However low it is, it loses the sinkage and the map's least error."""
    lost = min(limits.sinkage + limits.cell / 5, _MOST_LOST * float(limits.body[0, 2]))
    return np.maximum(relief / (1 - BELLY_MARGIN), relief + lost)


def rock_share(limits: Limits) -> float:
    """The share of a rock's height that counts for the wheels, which may brush a rock that the body could not clear."""
    return max(limits.step / limits.climb, limits.scale)


def wheel_bump(terrain: LocalTerrain, limits: Limits) -> Array:
    """A hole counts in full, since it lowers the body."""
    return np.where(terrain.relief >= terrain.bump, np.float32(rock_share(limits)) * terrain.bump, terrain.bump)


def unseen_cost(bump: Array, known: Array, limits: Limits) -> Array:
    """What unknown ground costs besides, since the rover will have to weave there as it does on the known ground.

    `bump` is the largest within its half width.
    """
    share = float(np.mean(bump[known] > limits.step)) if known.any() else 0.0
    return ~known * np.float32(_WEAVING * (1 - limits.scale) * share)


def enclosed(grid: Grid, known: Array, limits: Limits) -> Array:
    """The unseen patches amid known ground: shadows, and what lies behind rocks."""
    radius = _ENCLOSED * limits.half_width
    return ~known & ~grid.spread(~grid.spread(known, radius), radius)


class BodyLayers(NamedTuple):
    """Those of `Costmaps`."""

    touching: Array
    nearby: Array
    striking: Array
    turning: Array


def body_layers(
    terrain: LocalTerrain, refused: Array, margin: float, limits: Limits, here: Floats | None
) -> BodyLayers:
    """`refused` is unseen and ruled out. So is what is unseen round `here`, since it is too near to be looked at."""
    grid, spacing = terrain.grid, 2.2 * limits.scale * terrain.grid.cell
    touching = height_to_clear(grid.spread(terrain.relief, spacing), limits)
    nearby = grid.spread(touching, 1.5 * margin) / (1 - BELLY_MARGIN)
    if limits.scale == 1:
        return BodyLayers(touching, nearby, *np.zeros((2, 0, 0), np.float32))
    striking, low = height_to_clear(terrain.relief, limits), np.float32(1.5 * limits.clearance)
    if here is not None:
        refused = refused | (~terrain.known & ~terrain.hidden & grid.discs([*here, _TOO_NEAR * limits.half_width]))
    touching = np.maximum(touching, low * refused)
    shunned = grid.spread(terrain.hidden | terrain.assumed | enclosed(grid, terrain.known, limits), spacing)
    nearby = np.maximum(np.maximum(nearby, touching), low * shunned)
    return BodyLayers(touching, nearby, striking, _turning_costs(terrain, striking > limits.body[0, 2], limits))


def _turning_costs(terrain: LocalTerrain, rocks: Array, limits: Limits) -> Array:
    """A rover that skids round on the spot slides downhill, so it needs the more room the steeper the ground is."""
    room = terrain.grid.cell * cv2.distanceTransform((~rocks).view(np.uint8), cv2.DIST_L2, 3) - limits.reach
    slide = _SLIDE * limits.reach * terrain.slope
    want = np.clip((slide + terrain.grid.cell - room) / (3 * terrain.grid.cell), 0, 2)
    return (_TIGHT_TURN * want + slide / terrain.grid.cell).astype(np.float32)


def coarse_rocks(overview: CoarseLayers, width: float, limits: Limits) -> tuple[Array, Array]:
    """The cells that rocks surely block for the rover's middle, and what the rocks and their shadows cost besides."""
    grid, tallest = overview.grid, max(limits.step, (1 - BELLY_MARGIN) * limits.clearance)
    walls = grid.spread(overview.bump, limits.scale * width) > tallest / rock_share(limits)
    if limits.scale == 1:
        return walls, np.zeros(grid.shape, np.float32)
    bump = grid.spread(overview.bump, width)
    shadows = 0.5 * grid.spread(enclosed(grid, overview.known, limits), width) + 2.0 * grid.spread(
        overview.hidden, width
    )
    rocks = 1.0 * (bump > limits.step) + 2.0 * (bump > limits.climb)
    return walls, _IN_THE_WAY * (rocks + shadows).astype(np.float32) / 2 + unseen_cost(bump, overview.known, limits)
