"""What a metre of ground costs, in metres of smooth and level ground.

A cautious plan has a high cost for uncertain obstacles, and so crosses one only if there is no way round. A bold plan
ignores them, and shows what an operator could save by allowing it.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.coarse_map import CoarseLayers
from grouser.autonomy.mapping.local_map import LocalTerrain
from grouser.autonomy.planning.lattice import FORBIDDEN, Costmaps, Layer
from grouser.autonomy.world_model import WorldModel
from grouser.interface.guidance import BLOCKED, DOUBTFUL, FREE, UNKNOWN
from grouser.support.arrays import Array

UNCERTAIN_COST = 20.0
WALL = 60.0  # what is blocked, on the coarse map: finite, so that a route can leave a place that is misjudged
_STEEP = 3.0  # a doubtful slope is wide, so less is paid for each metre of it
_SOFT = 15.0  # ground near a place where the wheels dug in: worth a long way round, but not forbidden
_NARROW = 1.5  # a doubtful rock on the coarse map, which cannot tell whether the wheels would miss it
_UNSEEN = 1.05  # times the cost of the ground that has been seen
_TRACKING_ERROR = 2.0  # cells by which the rover may be off its route
_SNAG = 4.0  # a rock in the track of a jammed wheel, which cannot roll over it
_SNAGGING = 0.2, 0.6  # wheel radii: a rock that begins to catch a jammed wheel, and one that holds it. Assumed.
_BELLY_MARGIN = 0.15  # of a part's height, which sinkage and the map's errors may take


def crater_slope(depth: float, diameter: float, limits: Limits) -> float:
    """The tilt that a crater gives the rover, which spans a small one.

    The steepest wall of a parabolic bowl is 4 d / D. A worn rim takes off about a quarter.
    """
    return math.atan(depth / max(diameter / 3, limits.reach))


def allowed(grid: Grid, world: WorldModel, bold: bool) -> Array:
    """The cells in which uncertain obstacles may be crossed."""
    crossed = grid.discs(world.discs("cross"))
    return crossed | ~grid.discs(world.discs("go_round")) if bold else crossed


def _base_cost(bump: Array, slope: Array, known: Array, limits: Limits) -> Array:
    """The cost of roughness and slope. Unknown ground costs as the known does, or routes would prefer it."""
    costs = 1 + 0.25 * np.minimum(bump / limits.sure_step, 1) ** 2 + 1.2 * np.minimum(slope / limits.slope, 1) ** 2
    return np.where(known, costs, np.float32(_UNSEEN * costs[known].mean() if known.any() else 1))


def footprint_costs(
    terrain: LocalTerrain, world: WorldModel, limits: Limits, bold: bool, dragged: Sequence[int] = ()
) -> Costmaps:
    """`dragged` has the indices of the wheels that are jammed."""
    grid, free = terrain.grid, allowed(terrain.grid, world, bold)
    tyre, margin = max(limits.wheel_width / 2, 0.6 * limits.wheel_radius), _TRACKING_ERROR * grid.cell
    under, beside = grid.spread(terrain.bump, tyre), grid.spread(terrain.bump, tyre + margin)
    hidden, slope = grid.spread(terrain.hidden, margin), terrain.slope
    steep = (slope > limits.sure_slope) & ~grid.discs(world.discs("planned"))
    penalty = UNCERTAIN_COST * ((under > limits.sure_step) | hidden) + _STEEP * steep
    penalty = np.where(free, 0, np.maximum(penalty, 0.25 * UNCERTAIN_COST * (beside > limits.sure_step)))
    danger = UNCERTAIN_COST * ((beside > limits.step) | (slope > 0.9 * limits.slope))
    costs = _base_cost(under, slope, terrain.known, limits) + penalty + danger + _STEEP * terrain.exposed
    costs = costs + _SOFT * grid.discs(world.discs("soft"))
    refused = terrain.hidden & grid.discs(world.discs("go_round")) & ~free
    costs[(under > limits.step) | (slope > limits.slope) | refused | grid.discs(world.discs("ban"))] = FORBIDDEN
    touching = grid.spread(terrain.relief, 2.2 * grid.cell) / (1 - _BELLY_MARGIN)
    nearby = grid.spread(touching, 1.5 * margin) / (1 - _BELLY_MARGIN)
    tallest = cv2.dilate(nearby, np.ones(2 * [2 * math.ceil(limits.reach / grid.cell) + 1], np.uint8))
    layer = Layer(costs.astype(np.float32), *grid.origin, grid.cell)
    snags = np.zeros((0, 0), np.float32)
    if dragged:
        heights = under / limits.wheel_radius
        snags = np.interp(heights, _SNAGGING, (0, _SNAG)).astype(np.float32)
    return Costmaps(
        layer,
        touching,
        nearby,
        tallest,
        limits.wheels,
        limits.body,
        UNCERTAIN_COST,
        snags,
        limits.wheels[list(dragged)],
    )


class CoarseCosts:
    """The costmap of the coarse planner, which treats the rover as a disc of its own width."""

    def __init__(self, overview: CoarseLayers, world: WorldModel, limits: Limits) -> None:
        grid = overview.grid
        self.overview, self._world, self._limits = overview, world, limits
        self.slope = _slopes(overview, world, limits)
        banned = grid.discs(world.discs("ban"))
        width = max(limits.half_width - grid.cell / 2, grid.cell)
        self.bump = grid.spread(overview.bump, width)
        self.steep = grid.spread(self.slope > limits.sure_slope, width)
        self.hidden = grid.spread(overview.hidden, width / 2)
        self.walls = (self.bump > max(limits.step, (1 - _BELLY_MARGIN) * limits.clearance)) | grid.spread(
            banned | (self.slope > limits.slope), width / 2
        )
        tight = grid.spread(self.walls, 1.5 * grid.cell)
        self._base = _base_cost(self.bump, self.slope, overview.known, limits) + 0.5 * tight + WALL * self.walls
        self._base += _SOFT * grid.spread(grid.discs(world.discs("soft")), width)
        if world.local.deck and world.local.aboard:  # whatever blocks the ramp, the way does not lead over an edge
            self._base += 10 * WALL * (self.walls & np.isinf(world.local.deck.surface(grid)[0]))

    def costs(self, bold: bool) -> Array:
        limits, free = self._limits, allowed(self.overview.grid, self._world, bold)
        rocky = self.bump > np.where(free, limits.step, limits.sure_step)
        steep = self.steep & ~self.overview.grid.discs(self._world.discs("planned"))
        return self._base + _NARROW * rocky + _STEEP * ((steep | self.hidden) & ~free)


def _slopes(overview: CoarseLayers, world: WorldModel, limits: Limits) -> Array:
    """Slopes as measured where the ground is known, and elsewhere from detected craters, kept below the limit."""
    slope = overview.slope.copy()
    for crater in world.craters:
        steepest = min(crater_slope(crater.depth, 2 * crater.disc[2], limits), 0.99 * limits.slope)
        slope[overview.grid.discs(crater.disc) & ~overview.known] = steepest
    return slope


def hazards(overview: CoarseLayers, world: WorldModel, limits: Limits) -> Array:
    """The cells of a HazardMap."""
    bump, slope = overview.bump, _slopes(overview, world, limits)
    blocked = (bump > limits.step) | (slope > limits.slope) | overview.grid.discs(world.discs("ban"))
    doubtful = (bump > limits.sure_step) | (slope > limits.sure_slope) | overview.grid.discs(world.discs("soft"))
    return np.select([blocked, doubtful, overview.known], [BLOCKED, DOUBTFUL, FREE], UNKNOWN)
