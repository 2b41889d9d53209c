"""The fine elevation map round the rover, and the traversability that is derived from it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from grouser.autonomy.grid import Grid, filled
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.deck import Deck
from grouser.autonomy.mapping.scan import BLOCK, Scan
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.planning.slopes import extrapolated, slope_vectors
from grouser.rovers.kinematics import moved
from grouser.support.arrays import Array, Floats

REACH = 170  # cells from the rover to the map's edge
_FADING = 0.7  # of a cell's weight each time that it is seen again, since old observations drift
_ASSUMED = 1e-3  # the weight of ground that is only assumed, which any observation outweighs
_DRIFT = 4  # cells by which two scans may disagree about where a rock is
_BRINK, _CLIFF = 0.08, 0.25  # m inside and outside a deck's outline that count as its edge
_EXPOSED = 0.45  # m from that edge, within which wheels are better not put
_DROP_SHARE = 0.5  # of the tallest rock: the deepest drop that a wheel may take from a ramp
_GROUND, _RELIEF, _WEIGHT, _OCCLUDED = range(4)


@dataclass
class LocalMap:
    """A rolling map that stays centred on the rover. Heights are measured from `datum`."""

    grid: Grid
    datum: float
    layers: Array = field(default_factory=lambda: np.zeros((4, 0, 0), np.float32))
    deck: Deck | None = None  # of the lander that the rover started on

    @property
    def aboard(self) -> bool:
        """Whether the rover is on a lander."""
        return bool(self.deck and self.deck.aboard)

    def centre_on(self, place: Floats) -> None:
        grid = Grid.around(place[:2], REACH * self.grid.cell, self.grid.cell, BLOCK)
        if grid != self.grid:
            self.grid, self.layers = grid, grid.copied(self.layers, self.grid)

    def clear(self) -> None:
        self.layers = np.zeros_like(self.layers)

    def add(self, scan: Scan, step: float = math.inf) -> None:
        """The old ground is first raised or lowered to meet the new, so that a drift in height leaves no seam.

        Where something taller than `step` has come or gone, the old observations are dropped instead of averaged.
        """
        here, there = self.grid.overlap(scan.grid)
        ground, relief, weight, _ = self.layers[:, here[0], here[1]]
        new_ground, new_weight = scan.ground[there] - np.float32(self.datum), scan.weight[there]
        if np.any(weight[new_weight > 0] > 0):
            weight[_changes(ground + relief, weight > 0, new_ground + scan.relief[there], new_weight > 0, step)] = 0
        shared = np.minimum(weight, new_weight)
        if shared.sum() > 0:
            self.layers[_GROUND] += np.sum(shared * (new_ground - ground)) / shared.sum()
        weight[:] = np.where(new_weight > 0, _FADING * weight + new_weight, weight)
        share = new_weight / np.maximum(weight, _ASSUMED)
        ground += share * (new_ground - ground)
        relief += share * (scan.relief[there] - relief)

    def assume(self, discs: Floats, X_WB: Floats, height: float) -> None:
        """Take the unseen ground in some discs to be smooth, and in the plane that the rover stands on."""
        rows, columns = np.nonzero(self.grid.discs(discs) & (self.layers[_WEIGHT] == 0))
        self.layers[_GROUND, rows, columns] = plane_under(X_WB, height, self.grid.middle(rows, columns)) - self.datum
        self.layers[_RELIEF, rows, columns], self.layers[_WEIGHT, rows, columns] = 0.0, _ASSUMED

    def mark_occluded(self, view: StereoView, X_WB: Floats, height: float, reach: float) -> None:
        """Mark the unseen cells that lay in a view at close range: they are in shadow, or occluded."""
        X_WC = X_WB @ view.X_BC
        rows, columns = np.nonzero(self.grid.discs([*X_WC[:2, 3], reach]) & (self.layers[_WEIGHT] == 0))
        places = self.grid.middle(rows, columns)
        points = moved(np.linalg.inv(X_WC), np.column_stack([places, plane_under(X_WB, height, places)]))
        pixels = points @ view.K[:2].T / np.maximum(points[:, 2:], 1e-6)
        size = np.array(view.own.shape[::-1])
        inside = (points[:, 2] > 0) & np.all((pixels > (0.2, 0.1) * size) & (pixels < 0.88 * size), axis=1)
        beside = np.ones((size[1] // 20, size[0] // 3), np.uint8)  # the right camera has the rover elsewhere
        inside[inside] = ~cv2.dilate(view.own.view(np.uint8), beside).view(bool)[
            pixels[inside, 1].astype(int), pixels[inside, 0].astype(int)
        ]
        self.layers[_OCCLUDED, rows[inside], columns[inside]] = 1

    def clear_deck(self, view: StereoView, X_WC: Floats, nearest: float) -> None:
        """Forget what stood on the deck within a view, from a distance outward. Call it before the view is added.

        A plain deck is never measured, so nothing else would show that a place on it is empty again.
        """
        if not self.deck:
            return
        covered = self.grid.spread(np.isfinite(self.deck.surface(self.grid)[0]), _CLIFF)
        rows, columns = np.nonzero(covered & (self.layers[_WEIGHT] > 0))
        places = self.grid.middle(rows, columns)
        heights = self.layers[_GROUND, rows, columns] + self.layers[_RELIEF, rows, columns] + self.datum
        x, y, z = moved(np.linalg.inv(X_WC), np.column_stack([places, heights])).T
        u, v = np.round(view.K[:2] @ [x, y, z] / np.maximum(z, 1e-6)).astype(int)
        shown = (z > nearest) & (u >= 0) & (u < view.own.shape[1]) & (v >= 0) & (v < len(view.own))
        shown[shown] = ~view.own[v[shown], u[shown]]
        self.layers[_WEIGHT, rows[shown], columns[shown]] = 0

    def tallest(self, disc: Floats) -> tuple[Floats, float]:
        """The place and the height of the most relief in a disc. The height is NaN if little of it has been seen."""
        grid = Grid.around(disc[:2], disc[2], self.grid.cell)
        layers, inside = grid.copied(self.layers, self.grid), grid.discs(disc)
        seen = inside & (layers[_WEIGHT] > 0)
        relief = np.where(seen, layers[_RELIEF], -np.inf)
        place, height = grid.middle(*np.unravel_index(relief.argmax(), grid.shape)), float(relief.max())
        return place, height if seen.sum() > 0.1 * inside.sum() else math.nan

    def measured(self, grid: Grid) -> tuple[Array, Array]:
        """The heights of the ground with its relief on a grid, and the cells in which they are not just assumed."""
        layers = grid.copied(self.layers, self.grid)
        return layers[_GROUND] + layers[_RELIEF].astype(float) + self.datum, layers[_WEIGHT] > _ASSUMED * 2

    def mark_hidden(self, disc: Floats) -> None:
        self.layers[_OCCLUDED][self.grid.discs(disc)] = 1

    def move(self, X: Floats) -> None:
        """Follow a correction of the rover's pose."""
        self.grid, self.layers = self.grid.carried(self.layers, X)
        self.datum += float(X[2, :2] @ self.grid.middle(self.grid.rows // 2, self.grid.columns // 2) + X[2, 3])

    def terrain(self, place: Floats, reach: float, limits: Limits) -> "LocalTerrain":
        grid = Grid.around(place[:2], min(reach, REACH * self.grid.cell), self.grid.cell, BLOCK)
        return LocalTerrain(grid, grid.copied(self.layers, self.grid), self.datum, limits, self.deck)


def _changes(old: Array, old_seen: Array, new: Array, new_seen: Array, step: float) -> Array:
    """The cells in which an old surface is out of date, since something has left them or has come into them.

    A change counts only if the lower of the two surfaces is well seen all round the cell. So the dark side of a rock,
    or a rock that two scans place a little apart, is none.
    """
    both, window = old_seen & new_seen, np.ones((2 * _DRIFT + 1,) * 2, np.uint8)
    new = new - np.median((new - old)[both][::7])

    def stands_over(high: Array, high_seen: Array, low: Array, low_seen: Array) -> Array:
        ceiling = cv2.dilate(np.where(low_seen, low, np.float32(-1e9)), window)
        return high_seen & (high > ceiling + step) & (cv2.blur(low_seen.astype(np.float32), window.shape) > 0.6)

    gone, come = stands_over(old, old_seen, new, new_seen), stands_over(new, new_seen, old, old_seen)
    around = cv2.dilate((gone | come).view(np.uint8), window) > 0  # the smooth ground was bent by the thing as well
    return gone | (around & new_seen)


def _swell(relief: Array, limits: Limits) -> Array:
    """The low relief that is too broad for a rock, such as a small crater's rim. To a small rover it is ground."""
    width = 2 * round(limits.half_width / 2 / limits.cell) - 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    broad = cv2.morphologyEx(cv2.blur(relief, (2, 2)), cv2.MORPH_OPEN, disc)
    return cv2.blur(np.clip(broad, 0, np.float32(limits.clearance)), (3, 3))


def plane_under(X_WB: Floats, height: float, places: Floats) -> Floats:
    """The heights, at places [..., xy], of the plane that lies `height` below the chassis."""
    up = X_WB[:3, 2]
    return X_WB[2, 3] - (height + (places - X_WB[:2, 3]) @ up[:2]) / max(up[2], 0.1)


class LocalTerrain:
    """A part of the local map, with the heights of obstacles and the slopes that matter to one rover."""

    def __init__(self, grid: Grid, layers: Array, datum: float, limits: Limits, deck: Deck | None = None) -> None:
        self.grid, self._datum, self._limits = grid, datum, limits
        seen = layers[_WEIGHT] > 0
        top, slope = deck.surface(grid) if deck else np.full((2, 1, 1), np.inf)
        seen &= np.isinf(top)
        #: Seen, or in a gap that is too narrow for a wheel to drop into.
        self.known = ~grid.spread(~grid.spread(seen, 1.2 * limits.wheel_radius), 1.2 * limits.wheel_radius)
        #: Still unknown after a view from near by.
        self.hidden = ~self.known & (layers[_OCCLUDED] > 0)
        #: Taken for granted at the start.
        self.assumed = seen & (layers[_WEIGHT] < 2 * _ASSUMED)
        self.ground = filled(layers[_GROUND], seen)
        sighted = np.where(seen, layers[_RELIEF], np.float32(0))
        if limits.scale < 1:
            swell = _swell(sighted, limits)
            self.ground, sighted = self.ground + swell, sighted - swell
        self.relief = np.where(seen, sighted, 0.8 * grid.spread(sighted, 2 * grid.cell))  # a rock's far side
        #: The height of a rock or a step, or the depth of a hole.
        self.bump = np.maximum(self.relief, -cv2.blur(sighted, (3, 3)))
        #: Near the edge of the deck that the rover is on.
        self.exposed = np.zeros(grid.shape, bool)
        if deck and np.isfinite(top).any():
            self._lay_deck((top - datum).astype(np.float32), slope, layers, deck.aboard)

    def _lay_deck(self, top: Array, slope: Array, layers: Array, aboard: bool) -> None:
        """To a rover aboard, a deck is the ground and its edge is a hole. Once it has left, the deck is an obstacle."""
        grid, covered = self.grid, np.isfinite(top)
        standing = np.where(covered & (layers[_WEIGHT] > 0), layers[_GROUND] + layers[_RELIEF] - top, 0)
        standing = np.where(standing > self._limits.sure_step / 2, standing, np.float32(0))
        self.known, self.hidden = self.known | covered, self.hidden & ~covered
        if not aboard:
            self.relief = np.where(covered, np.maximum(top - self.ground, 0) + standing, self.relief)
            self.bump = np.where(covered, self.relief, self.bump)
            return
        rim = grid.spread(covered, _CLIFF) & ~covered
        drop = np.where(rim, (filled(np.where(covered, top, 0), covered) - self.ground) / _DROP_SHARE, np.float32(0))
        foot = rim & (np.abs(drop) < self._limits.step)  # where a ramp meets the ground
        self.known, self.hidden = self.known | foot, self.hidden & ~foot
        self.exposed = grid.spread(drop > self._limits.step, _EXPOSED)
        self.slope = np.where(covered, slope, self.slope)
        self.ground, self.relief = np.where(covered, top, self.ground), np.where(covered, standing, self.relief)
        self.bump = np.maximum(np.where(covered, standing, self.bump), grid.spread(drop, _BRINK))

    @cached_property
    def _coarse_slopes(self) -> tuple[Array, Array]:
        """The vectors of planning/slopes.py on a coarser grid, and the cells in which they are measured."""
        coarse = self.grid.coarser(BLOCK)
        size = (coarse.columns, coarse.rows)
        ground = cv2.resize(self.ground, size, interpolation=cv2.INTER_AREA)
        inside = cv2.resize(self.known.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.5
        sound = cv2.erode(inside.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return slope_vectors(coarse, ground, sound, 0.6 * self._limits.half_width), sound

    @cached_property
    def slope(self) -> Array:
        """The slope over a length like the rover's, and zero where too little is known."""
        return cv2.resize(np.hypot(*self._coarse_slopes[0]), self.grid.shape[::-1], interpolation=cv2.INTER_LINEAR)

    @cached_property
    def uphill(self) -> list[Array]:
        """The slope's parts toward the east and the north, with a guess for unseen ground."""
        guessed = extrapolated(*self._coarse_slopes, self._limits)
        return [cv2.resize(layer, self.grid.shape[::-1], interpolation=cv2.INTER_LINEAR) for layer in guessed]

    @cached_property
    def _surface(self) -> Array:
        return self.ground + cv2.blur(self.relief, (2, 2))

    def levels(self, x: Floats, y: Floats) -> Floats:
        """The heights of the smooth ground, without the relief."""
        return self.ground[self.grid.index(np.stack([x, y], axis=-1))].astype(float) + self._datum

    def heights(self, x: Floats, y: Floats) -> Floats:
        """The heights of the ground with its relief, as the settling solver asks for them."""
        cell, (west, south) = self.grid.cell, self.grid.origin
        at = [(y - south) / cell, (x - west) / cell]  # the even blur has moved the surface by half a cell
        return map_coordinates(self._surface, at, float, order=1, mode="nearest") + self._datum
