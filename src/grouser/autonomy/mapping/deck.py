"""The deck and the ramps of a lander that the rover starts on, as planes with convex outlines.

A painted or metal surface has no texture, so stereo measures only its edges and the edges of shadows on it. Those that
lie in the plane under the wheels outline the deck. A plane that slopes down from the deck through other such edges is a
ramp. Wherever the cameras see through one of these planes to lower ground, it has a gap.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import cv2
import numpy as np

from grouser.autonomy.grid import Grid
from grouser.autonomy.limits import Limits
from grouser.autonomy.perception.motion import points_at, sampled, without
from grouser.autonomy.perception.stereo import StereoView
from grouser.rovers.kinematics import moved
from grouser.support.arrays import Array, Floats

PosedViews = Sequence[tuple[StereoView, Floats]]  # each with X_WC

_RANGE = 7.0  # m from the camera
_PLAIN, _LIT = 4, 40  # grey levels: the most that a plain surface varies by, and the least that a lit one has
_LEAST_AREA = 0.004  # of a picture, that a plain surface leaves unmatched
_VOXEL = 0.04  # m, to which edge points are thinned
_ON_PLANE = 0.035  # m
_EXPLAINED = 0.6  # the share of a surface's edge that must lie on the planes, for it to be a part of them
_LEAST_POINTS = 12
_RAMP_SLOPES = (math.tan(math.radians(4)), math.tan(math.radians(35)))
_MAX_RAMPS, _TRIALS, _MAX_EDGES = 2, 300, 300
_LEAST_GRAZE = 0.15  # m of the camera above a ramp's plane
_LEAST_LIFT = 0.08  # m of a deck above the ground
_FRINGE = 0.2  # m beyond an outline, over which stereo smears its edge


class Outline(NamedTuple):
    """The measured points on the edge of one plain surface in one view."""

    points: Floats
    lit: bool
    eye: Floats


class Facet(NamedTuple):
    plane: Floats  # z = plane · (x, y, 1)
    corners: Floats  # [corner, xy], anticlockwise

    def depth(self, places: Floats) -> Floats:
        """How far places [point, xy] are inside the outline; negative outside it."""
        sides = np.roll(self.corners, -1, axis=0) - self.corners
        inward = sides[:, ::-1] * (-1, 1) / np.hypot(*sides.T)[:, None]
        return (places @ inward.T - np.sum(self.corners * inward, axis=1)).min(axis=1)


@dataclass
class Deck:
    plane: Floats
    footprint: Floats  # [point, xy] round the wheels at the start
    outlines: list[Outline] = field(default_factory=list)
    facets: list[Facet] = field(default_factory=list)  # the deck, and then its ramps
    gaps: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    aboard: bool = True  # whether the rover has yet to leave

    @classmethod
    def under(cls, X_WB: Floats, views: PosedViews, limits: Limits) -> Self | None:
        """The deck that the rover stands on, or None if it stands on the ground."""
        corners = limits.wheel_radius * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
        pads = (limits.wheels + limits.turning_point)[:, None] + corners
        wheels = moved(X_WB, np.pad(pads.reshape(-1, 2), ((0, 0), (0, 1)), constant_values=-limits.height))
        deck = cls(_fit(wheels), wheels[:, :2])
        around = np.vstack([sampled(view, X_WC, 12, _RANGE)[1] for view, X_WC in views])
        if not len(around) or np.percentile(_above(deck.plane, around), 40) > -_LEAST_LIFT:
            return None
        outlines = [one for view, X_WC in views for one in _outlines(view, X_WC) if one.lit]
        return deck if len(_on_deck(deck.plane, outlines, [])) > 2 * _LEAST_POINTS else None

    def update(self, views: PosedViews, here: Floats, limits: Limits) -> None:
        """Take in a survey, and fit the facets again to all the edges that have been seen."""
        self.aboard = self.aboard and max((one.depth(here[None])[0] for one in self.facets), default=0) > -limits.reach
        if not self.aboard:
            return
        self.outlines = [*self.outlines, *(one for view, X_WC in views for one in _outlines(view, X_WC))][:_MAX_EDGES]
        top = np.vstack([self.footprint, _on_deck(self.plane, self.outlines, [])[:, :2]])
        rest, ramps = [one for one in self.outlines if one.lit], list[Facet]()
        for _ in range(_MAX_RAMPS):
            if (plane := self._find_ramp(rest, top, limits)) is None:
                break
            if ramp := self._outline_ramp(plane):
                ramps.append(ramp)
            rest = [one for one in rest if np.mean(_is_on(plane, one.points)) < _EXPLAINED / 4]
        top = np.vstack([self.footprint, _on_deck(self.plane, self.outlines, [one.plane for one in ramps])[:, :2]])
        for ramp in ramps:
            fall = self.plane - ramp.plane
            hinge = ramp.corners[_height(fall, ramp.corners) < 1e-3]
            top = np.vstack([top[_height(fall, top) < _ON_PLANE], self.footprint, hinge])
        self.facets = [Facet(self.plane, _hull(top)), *ramps]
        for view, X_WC in views:
            self._find_gaps(view, X_WC)

    def _find_ramp(self, outlines: Sequence[Outline], deck: Floats, limits: Limits) -> Floats | None:
        """A ramp's plane, by RANSAC with fixed draws. It must begin at the deck's edge, and be as wide as the rover.

        An edge with a false disparity spreads along the lines of sight, so a plane that is seen edge on is refused.
        """
        outlines = [one for one in outlines if np.mean(_above(self.plane, one.points) < -_ON_PLANE) > 0.2]
        if not outlines:
            return None
        points = np.vstack([one.points for one in outlines])
        eyes = np.repeat([one.eye for one in outlines], [len(one.points) for one in outlines], axis=0)
        best, most = None, 3 * _LEAST_POINTS
        for trio in points[np.random.default_rng(0).integers(len(points), size=(_TRIALS, 3))]:
            if (on := _is_on(_fit(trio), points)).sum() <= most:
                continue
            plane = _fit(points[on])
            slope = math.hypot(*(self.plane - plane)[:2])
            if not _RAMP_SLOPES[0] < slope < _RAMP_SLOPES[1] or np.median(_above(plane, eyes[on])) < _LEAST_GRAZE:
                continue
            origin, axes = self._hinge(plane)
            length, width = np.ptp(np.percentile((points[on, :2] - origin) @ axes.T, (10, 90), axis=0), axis=0)
            overlap = np.percentile((deck - origin) @ axes[0], 98)  # of the deck beyond the hinge
            if -2.0 < overlap < 0.4 and length > limits.half_width and width > 1.5 * limits.half_width:
                best, most = plane, int(on.sum())
        return best

    def _hinge(self, plane: Floats) -> tuple[Floats, Floats]:
        """A point on the line where a plane meets the deck's, and the directions down that plane and to its left."""
        fall = self.plane - plane
        axes = np.array([fall[:2], (-fall[1], fall[0])]) / np.hypot(*fall[:2])
        return -fall[2] * fall[:2] / (fall[:2] @ fall[:2]), axes

    def _outline_ramp(self, plane: Floats) -> Facet | None:
        """A rectangle from the hinge. Its width is taken from its upper part, since the soil crosses it at the foot.

        An edge with little contrast gets the disparity of the soil beyond it. If the rest of the outline shows that the
        surface lies in the plane, such a point is moved back along its ray to the plane.
        """
        kept = [np.zeros((0, 3))]
        for points, _, eye in self.outlines:
            on, level, above = _is_on(plane, points), _is_on(self.plane, points), _above(plane, points)
            if np.mean(on & ~level) < _EXPLAINED / 4 or np.mean(above > 3 * _ON_PLANE) > 0.2:
                continue
            kept.append(points[on & ~level])
            if on.sum() > _LEAST_POINTS and np.linalg.eigvalsh(np.cov(points[on, :2].T))[0] > (_FRINGE / 2) ** 2:
                back = _crossings(plane, eye, points[above < -_ON_PLANE])
                kept.append(back[_above(self.plane, back) < -_ON_PLANE])
        origin, axes = self._hinge(plane)
        down, across = axes @ (np.vstack(kept)[:, :2] - origin).T
        if len(down) < 3 * _LEAST_POINTS or (length := np.percentile(down, 97)) < _FRINGE:
            return None
        right, left = np.percentile(across[down <= max(0.7 * length, np.median(down))], (2, 98))
        return Facet(plane, origin + np.array([(0, right), (length, right), (length, left), (0, left)]) @ axes)

    def _find_gaps(self, view: StereoView, X_WC: Floats) -> None:
        """Only broad areas of matches count, since a thin band along an edge may be a mismatch."""
        broad = cv2.erode(np.isfinite(view.disparity).view(np.uint8), np.ones((17, 17), np.uint8))
        pixels, points = sampled(view, X_WC, 4, _RANGE)
        points, eye = points[broad[pixels[:, 1], pixels[:, 0]] > 0], X_WC[:3, 3]
        for facet in self.facets:
            places = _crossings(facet.plane, eye, points[_above(facet.plane, points) < -4 * _ON_PLANE])[:, :2]
            cells, counts = np.unique(np.round(places[facet.depth(places) > _FRINGE] / 0.1), axis=0, return_counts=True)
            self.gaps = np.unique(np.vstack([self.gaps, 0.1 * cells[counts >= 4]]), axis=0)

    def is_near(self, place: Floats) -> bool:
        return any(facet.depth(place[None])[0] > -2 * _RANGE for facet in self.facets)

    def masked(self, view: StereoView, X_WC: Floats) -> StereoView:
        """The view without its points on the facets, which would pass for rocks or for hills."""
        pixels, points = sampled(view, X_WC, 2, 2 * _RANGE)
        on = np.zeros(len(points), bool)
        for facet in self.facets:
            near = np.flatnonzero(np.abs(_above(facet.plane, points)) < 2.5 * _ON_PLANE)
            on[near[facet.depth(points[near, :2]) > -_FRINGE]] = True
        return without(view, pixels[on], 2)

    def surface(self, grid: Grid) -> tuple[Array, Array]:
        """The facets' height and slope in each cell. The height is infinite where there is no facet."""
        heights, slopes = np.full(grid.shape, np.inf), np.zeros(grid.shape, np.float32)
        x, y = grid.axes
        for facet in self.facets:
            inside = np.zeros(grid.shape, np.uint8)
            cv2.fillConvexPoly(inside, np.floor((facet.corners - grid.origin) / grid.cell).astype(np.int32), 1)
            level = facet.plane[0] * x + facet.plane[1] * y + facet.plane[2]
            lower = (inside > 0) & (level < heights)
            heights[lower], slopes[lower] = level[lower], math.atan(math.hypot(*facet.plane[:2]))
        heights[grid.discs(np.pad(self.gaps, ((0, 0), (0, 1)), constant_values=0.08))] = np.inf
        return heights, slopes


def _outlines(view: StereoView, X_WC: Floats) -> list[Outline]:
    """An edge that runs along the picture's rows is left out, since it has no disparity of its own."""
    smooth, square = cv2.blur(view.left, (3, 3)), np.ones((5, 5), np.uint8)
    plain = (cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, square) <= _PLAIN) & ~view.own
    count, labels = cv2.connectedComponents(cv2.morphologyEx(plain.view(np.uint8), cv2.MORPH_OPEN, square), None, 4)
    blank = np.bincount(labels[np.isnan(view.disparity)], minlength=count)
    across, down = (np.abs(cv2.Sobel(smooth, cv2.CV_32F, *order, ksize=5)) for order in ((1, 0), (0, 1)))
    usable = (across > 0.2 * down) & (across > 300) & (view.disparity > view.K[0, 0] * view.baseline / _RANGE)
    outlines = []
    for label in 1 + np.flatnonzero(blank[1:] > _LEAST_AREA * labels.size):
        inside = labels == label
        rim = (cv2.dilate(inside.view(np.uint8), np.ones((7, 7), np.uint8)) > 0) & ~inside & usable
        points = points_at(view, X_WC, np.argwhere(rim)[:, ::-1])
        points = points[np.unique(np.round(points / _VOXEL), axis=0, return_index=True)[1]]
        if len(points) >= _LEAST_POINTS:
            outlines.append(Outline(points, bool(smooth[inside].mean() > _LIT), X_WC[:3, 3]))
    return outlines


def _on_deck(plane: Floats, outlines: Sequence[Outline], ramps: Sequence[Floats]) -> Floats:
    """The points on the deck's plane, of those outlines that lie mostly on it or on the ramps' planes."""
    kept = [np.zeros((0, 3))]
    for points, *_ in outlines:
        if np.mean(np.any([_is_on(one, points) for one in (plane, *ramps)], axis=0)) > _EXPLAINED:
            kept.append(points[_is_on(plane, points)])
    return np.vstack(kept)


def _is_on(plane: Floats, points: Floats) -> Array:
    return np.abs(_above(plane, points)) < _ON_PLANE


def _crossings(plane: Floats, eye: Floats, points: Floats) -> Floats:
    """Where the rays from an eye to points below a plane pass through it."""
    lift = _above(plane, eye)
    return eye + (points - eye) * (lift / (lift - _above(plane, points)))[:, None]


def _fit(points: Floats) -> Floats:
    middle = points.mean(axis=0)
    rise = np.linalg.lstsq(points[:, :2] - middle[:2], points[:, 2] - middle[2])[0]
    return np.array([*rise, middle[2] - rise @ middle[:2]])


def _height(plane: Floats, places: Floats) -> Floats:
    return places[..., :2] @ plane[:2] + plane[2]


def _above(plane: Floats, points: Floats) -> Floats:
    return points[..., 2] - _height(plane, points)


def _hull(places: Floats) -> Floats:
    return places[cv2.convexHull((places - places[0]).astype(np.float32), returnPoints=False).ravel()]
