"""Turns a stereo view into a patch: the ground as it would look from straight above, with its heights.

Seen from above, a piece of ground looks alike from any distance and heading, and through any of the rover's cameras.
That is what lets one matcher serve for long strides, turns on the spot and loops.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from grouser.autonomy.grid import blurred, filled
from grouser.autonomy.perception.stereo import StereoView
from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel

SIDE = 256  # texels
POST = 4  # texels between heights
BLANK = 128  # the texture where there is none
_POSTS = SIDE // POST
_LONGEST_PIXEL = 5.0  # texels of ground under one pixel, beyond which the picture is only streaks
_LEAST_DISPARITY = 2.5  # px
_STEEPEST = 0.8  # rise over run; the face of a rock has no one look from above
_SHADOW = 0.45  # of the lit ground's brightness
_GRAIN = 0.4  # grey levels, below which contrast is taken for noise
_LEAST_POSTS = 60
_SAMPLE, _LEAST_SAMPLES = 8, 30  # px between those that find how far the ground reaches


@dataclass(frozen=True, eq=False)
class Patch:
    """Its frame P has its origin at the chassis, and the world's axes as they were believed to lie.

    Arrays are [north, east].
    """

    texel: float  # m
    corner: Floats  # x and y of the first texel's middle
    texture: Array  # uint8, with the same contrast everywhere
    heights: Array  # at the posts
    usable: Array  # at the posts
    eye: Floats
    focal_baseline: float  # focal length times baseline
    R_PB: Floats

    def points(self, texels: Array) -> Floats:
        """The ground [point, xyz] at texels [point, east and north]."""
        heights = map_coordinates(self.heights, (texels.T[::-1] + 0.5) / POST - 0.5, order=1, mode="nearest")
        return np.column_stack([self.corner + self.texel * texels, heights])

    @property
    def middle(self) -> Floats:
        """The centroid of the usable ground."""
        north, east = np.nonzero(self.usable)
        return self.points(POST * np.array([[east.mean(), north.mean()]]))[0]


def patch_of(view: StereoView, X_PC: Floats, R_PB: Floats, texel: float) -> Patch | None:
    """None if the view shows too little ground."""
    focal, eye = float(view.K[0, 0]), X_PC[:3, 3].copy()
    focal_baseline = focal * view.baseline
    rays = focal_baseline * X_PC[:3, :3] @ np.linalg.inv(view.K)  # rays @ pixel / disparity is a point, from the eye
    rows, columns = np.nonzero(view.disparity[::_SAMPLE, ::_SAMPLE] > _LEAST_DISPARITY)
    if len(rows) < _LEAST_SAMPLES:
        return None
    rows, columns = _SAMPLE * rows, _SAMPLE * columns
    x, y, z = rays @ np.stack([columns, rows, np.ones(len(rows))]) / view.disparity[rows, columns]
    ranges = np.hypot(x, y)
    sharp = math.sqrt(_LONGEST_PIXEL * texel * focal * max(-float(np.median(z)), 0.1))
    reach = min(sharp, focal_baseline / _LEAST_DISPARITY, float(np.percentile(ranges, 2)) + 0.9 * SIDE * texel)
    if (near := ranges < reach).sum() < _LEAST_SAMPLES:
        return None
    corner = eye[:2] + [(along[near].min() + along[near].max() - SIDE * texel) / 2 for along in (x, y)]
    heights, usable = _heights(view.disparity, rays, eye - (*corner - texel / 2, 0), POST * texel, reach)
    surface = cv2.resize(heights, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)
    projection = view.K @ np.linalg.inv(X_PC)[:3] @ _texels_to_metres(corner, texel)
    brightness = np.zeros_like(surface)
    _drape(cv2.integral(view.left, sdepth=cv2.CV_64F), view.own, projection, surface, usable, brightness)
    texture, usable = _detail(brightness)
    if np.count_nonzero(usable) < _LEAST_POSTS:
        return None
    for array in (texture, heights, usable):
        array.flags.writeable = False
    return Patch(texel, corner, texture, heights, usable, eye, focal_baseline, R_PB.copy())


def _texels_to_metres(corner: Floats, texel: float) -> Floats:
    X = np.diag([texel, texel, 1.0, 1.0])
    X[:2, 3] = corner
    return X


@kernel
def _gather(disparity: Array, rays: Array, eye: Array, spacing: float, count: Array, total: Array) -> None:
    """Add each matched pixel's height to its post."""
    for v in range(disparity.shape[0]):
        for u in range(0, disparity.shape[1], 2):  # neighbours come from the same block of the matcher
            if disparity[v, u] > _LEAST_DISPARITY / 2:
                east = ((rays[0, 0] * u + rays[0, 1] * v + rays[0, 2]) / disparity[v, u] + eye[0]) / spacing
                north = ((rays[1, 0] * u + rays[1, 1] * v + rays[1, 2]) / disparity[v, u] + eye[1]) / spacing
                if 0 <= east < _POSTS and 0 <= north < _POSTS:
                    count[int(north), int(east)] += 1
                    total[int(north), int(east)] += (rays[2, 0] * u + rays[2, 1] * v + rays[2, 2]) / disparity[v, u]


def _heights(disparity: Array, rays: Floats, eye: Floats, spacing: float, reach: float) -> tuple[Array, Array]:
    """The mean height at each post, and whether the ground there was seen and is gentle.

    The eye's place is measured from the patch's edges.
    """
    count, total = np.zeros((2, _POSTS, _POSTS))
    _gather(disparity, rays, eye, spacing, count, total)
    seen, posts = count > 0, spacing * (np.arange(_POSTS) + 0.5)
    heights = filled((total / np.maximum(count, 1) + eye[2]).astype(np.float32), seen)
    seen &= np.hypot(posts - eye[0], posts[:, None] - eye[1]) < reach
    heights = cv2.GaussianBlur(heights, (3, 3), 0.7)
    seen = cv2.morphologyEx(seen.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0
    return heights, seen & (np.hypot(*np.gradient(heights, spacing)) < _STEEPEST)


@kernel
def _summed(table: Array, u: float, v: float) -> float:
    """The sum of the picture above and to the left of a place in it."""
    column, row = int(u), int(v)
    right, down = u - column, v - row
    upper = table[row, column] + right * (table[row, column + 1] - table[row, column])
    lower = table[row + 1, column] + right * (table[row + 1, column + 1] - table[row + 1, column])
    return upper + down * (lower - upper)


@kernel
def _drape(table: Array, own: Array, projection: Array, surface: Array, usable: Array, brightness: Array) -> None:
    """Give each texel that the picture shows its mean over the texel's footprint, from its summed-area table."""
    ux, uy, uz, u0 = projection[0]
    vx, vy, vz, v0 = projection[1]
    wx, wy, wz, w0 = projection[2]
    for y in range(SIDE):
        for x in range(SIDE):
            z = surface[y, x]
            depth = wx * x + wy * y + wz * z + w0
            if not usable[y // POST, x // POST] or depth < 1e-3:
                continue
            u, v = (ux * x + uy * y + uz * z + u0) / depth, (vx * x + vy * y + vz * z + v0) / depth
            across = max(0.6 * math.sqrt((ux - u * wx) ** 2 + (uy - u * wy) ** 2) / depth, 0.5)
            down = max(0.6 * math.sqrt((vx - v * wx) ** 2 + (vy - v * wy) ** 2) / depth, 0.5)
            left, right, top, bottom = u + 0.5 - across, u + 0.5 + across, v + 0.5 - down, v + 0.5 + down
            if min(left, top) < 0 or right >= own.shape[1] or bottom >= own.shape[0] or own[round(v), round(u)]:
                continue
            total = _summed(table, right, bottom) - _summed(table, left, bottom)
            total -= _summed(table, right, top) - _summed(table, left, top)
            brightness[y, x] = total / (4 * across * down)


def _detail(brightness: Array) -> tuple[Array, Array]:
    """The fine detail, raised to one contrast so that ground washed out by the Sun counts as much as any.

    Broad shadows are left out with their edges, since the rover's own moves along with it.
    """
    shown = brightness > 0
    lit = float(np.percentile(np.append(brightness[shown][::17], 1.0), 80))
    dark = cv2.morphologyEx((brightness < _SHADOW * lit).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    weight = (shown & (cv2.dilate(dark, np.ones((5, 5), np.uint8)) == 0)).astype(np.float32)
    support = np.maximum(blurred(weight, 2.0), 1e-3)
    detail = weight * (brightness - blurred(weight * brightness, 2.0) / support)
    contrast = blurred(np.abs(detail), 2.0) / support + _GRAIN
    texture = np.clip(BLANK + 0.5 + 40 * detail / contrast, 0, 255).astype(np.uint8)
    return texture, cv2.resize(weight, (_POSTS, _POSTS), interpolation=cv2.INTER_AREA) > 0.6
