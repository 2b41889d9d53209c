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
from grouser.autonomy.planning import margins
from grouser.autonomy.planning.lattice import FORBIDDEN, Costmaps, Layer
from grouser.autonomy.planning.slopes import (
    DOUBTFUL_COST,
    LAST_RESORT,
    WALL,
    SlopeRule,
    Slopes,
    extrapolated,
    slope_vectors,
)
from grouser.autonomy.world_model import CraterDetection, WorldModel
from grouser.interface.guidance import BLOCKED, DOUBTFUL, FREE, UNKNOWN
from grouser.support.arrays import Array, Floats

UNCERTAIN_COST = 20.0
_SOFT = 5.0  # level ground near a place where the wheels slipped: worth a way round, but not forbidden
_NARROW = 1.5  # a doubtful rock on the coarse map, which cannot tell whether the wheels would miss it
_UNSEEN = 1.05  # times the cost of the ground that has been seen
_TRACKING_ERROR = 2.0  # cells by which the rover may be off its route
_SNAG = 4.0  # a rock in the track of a jammed wheel, which cannot roll over it
_SNAGGING = 0.2, 0.6  # wheel radii: a rock that begins to catch a jammed wheel, and one that holds it. Assumed.


def crater_slope(depth: float, diameter: float, limits: Limits) -> float:
    """The tilt that a crater gives the rover, which spans a small one.

    The steepest wall of a parabolic bowl is 4 d / D. A worn rim takes off about a quarter.
    """
    return math.atan(depth / max(diameter / 3, limits.reach))


def allowed(grid: Grid, world: WorldModel, bold: bool) -> Array:
    """The cells in which uncertain obstacles may be crossed."""
    crossed = grid.discs(world.discs("cross"))
    return crossed | ~grid.discs(world.discs("go_round")) if bold else crossed


def _slopes_of(east: Array, north: Array, grid: Grid, free: Array, world: WorldModel, limits: Limits) -> Slopes:
    careful, soft = ~(free | grid.discs(world.discs("planned"))), grid.discs(world.discs("soft"))
    return Slopes(SlopeRule.of(limits, world.traction.share), east, north, careful, soft)


def _base_cost(bump: Array, known: Array, limits: Limits) -> Array:
    """The cost of roughness. Unknown ground costs as the known does, or routes would prefer it."""
    costs = 1 + 0.25 * np.minimum(bump / limits.sure_step, 1) ** 2
    return np.where(known, costs, np.float32(_UNSEEN * costs[known].mean() if known.any() else 1))


def footprint_costs(
    terrain: LocalTerrain,
    world: WorldModel,
    limits: Limits,
    bold: bool,
    dragged: Sequence[int] = (),
    here: Floats | None = None,
) -> Costmaps:
    """`dragged` has the indices of the wheels that are jammed, and `here` is where a plan starts."""
    grid, free = terrain.grid, allowed(terrain.grid, world, bold)
    tyre, margin = max(limits.wheel_width / 2, 0.6 * limits.wheel_radius), _TRACKING_ERROR * limits.scale * grid.cell
    bump = margins.wheel_bump(terrain, limits)
    under, beside = grid.spread(bump, tyre), grid.spread(bump, tyre + margin)
    hidden, slope = grid.spread(terrain.hidden, margin), terrain.slope
    penalty = UNCERTAIN_COST * ((under > limits.sure_step) | hidden)
    penalty = np.where(free, 0, np.maximum(penalty, 0.25 * UNCERTAIN_COST * (beside > limits.sure_step)))
    danger = UNCERTAIN_COST * (beside > limits.step) + 2 * DOUBTFUL_COST * (slope > limits.slope)
    costs = _base_cost(under, terrain.known, limits) + penalty + danger + DOUBTFUL_COST * terrain.exposed
    costs = costs + _SOFT * grid.discs(world.discs("soft"))
    refused = terrain.hidden & grid.discs(world.discs("go_round")) & ~free
    refused |= grid.discs(world.discs("ban"))
    costs[(under > limits.step) | (slope > LAST_RESORT * limits.descent) | refused] = FORBIDDEN
    if limits.scale < 1:
        costs += margins.unseen_cost(grid.spread(terrain.bump, limits.half_width), terrain.known, limits)
    touching, nearby, striking, turning = margins.body_layers(terrain, refused & terrain.hidden, margin, limits, here)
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
        UNCERTAIN_COST * limits.scale**2,
        snags,
        limits.wheels[list(dragged)],
        _slopes_of(terrain.uphill[0], terrain.uphill[1], grid, free, world, limits),
        striking,
        turning,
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
        rocks, weaving = margins.coarse_rocks(overview, width, limits)
        self.walls = rocks | grid.spread(banned | (self.slope > LAST_RESORT * limits.descent), width / 2)
        tight = grid.spread(self.walls, 1.5 * grid.cell)
        self._uphill = _uphill(overview, world, limits)
        self._base = _base_cost(self.bump, overview.known, limits) + 0.5 * tight + WALL * self.walls
        self._base += weaving + _SOFT * grid.spread(grid.discs(world.discs("soft")), width)
        self._base += WALL * grid.discs(world.discs("dead_end"))
        if world.local.deck and world.local.aboard:  # whatever blocks the ramp, the way does not lead over an edge
            self._base += 10 * WALL * (self.walls & np.isinf(world.local.deck.surface(grid)[0]))

    def costs(self, bold: bool) -> Array:
        limits, free = self._limits, allowed(self.overview.grid, self._world, bold)
        rocky = self.bump > np.where(free, limits.step, limits.sure_step)
        return self._base + _NARROW * rocky + DOUBTFUL_COST * (self.hidden & ~free)

    def slopes(self, bold: bool) -> Slopes:
        grid, (east, north) = self.overview.grid, self._uphill
        return _slopes_of(east, north, grid, allowed(grid, self._world, bold), self._world, self._limits)

    def blocks(self, line: Floats) -> Array:
        """Whether a line [point, xy] is blocked at each point, in the direction in which it runs."""
        at, limits = self.overview.grid.index(line), self._limits
        (east, north), (x, y) = self._uphill[:, at[0], at[1]], np.gradient(line, axis=0).T
        is_downhill = -(east * x + north * y) > abs(north * x - east * y)
        return self.walls[at] | (
            np.hypot(east, north) > LAST_RESORT * np.where(is_downhill, limits.descent, limits.slope)
        )


def _uphill(overview: CoarseLayers, world: WorldModel, limits: Limits) -> Array:
    """Slope vectors. The unseen part of a detected crater is taken to be a bowl with straight walls."""
    grid, known = overview.grid, overview.known
    sound = ~grid.spread(~known, 1.5 * grid.cell)
    measured = slope_vectors(grid, overview.ground, sound, limits.half_width)
    guessed, (x, y) = extrapolated(measured, sound, limits), grid.axes
    for crater in world.craters:
        steepest = _wall_slope(crater, limits)
        if steepest > limits.sure_slope / 2 and (inside := grid.discs(crater.disc) & ~known).any():
            rows, columns = np.nonzero(inside)
            outward = np.arctan2(y[rows, 0] - crater.disc[1], x[0, columns] - crater.disc[0])
            guessed[:, rows, columns] = steepest * np.array([np.cos(outward), np.sin(outward)])
    return guessed


def _wall_slope(crater: CraterDetection, limits: Limits) -> float:
    return min(crater_slope(crater.depth, 2 * crater.disc[2], limits), 0.99 * limits.slope)


def _slopes(overview: CoarseLayers, world: WorldModel, limits: Limits) -> Array:
    """Slopes as measured where the ground is known, and elsewhere from detected craters, kept below the limit."""
    slope = overview.slope.copy()
    for crater in world.craters:
        slope[overview.grid.discs(crater.disc) & ~overview.known] = _wall_slope(crater, limits)
    return slope


def hazards(overview: CoarseLayers, world: WorldModel, limits: Limits) -> Array:
    """The cells of a HazardMap."""
    bump, slope = overview.bump, _slopes(overview, world, limits)
    blocked = (bump > limits.step) | (slope > limits.slope) | overview.grid.discs(world.discs("ban"))
    doubtful = (bump > limits.sure_step) | (slope > limits.sure_slope) | overview.grid.discs(world.discs("soft"))
    return np.select([blocked, doubtful, overview.known], [BLOCKED, DOUBTFUL, FREE], UNKNOWN)
