"""An item's pose from pictures: by its markers, or by the outline of its colour and its known size."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from grouser.autonomy.fetching.blobs import color_masks
from grouser.autonomy.localisation.poses import inverse, rotation
from grouser.interface.lenses import pixel_rays
from grouser.interface.messages import Calibration, Item
from grouser.rovers.description import Vec3
from grouser.rovers.kinematics import moved
from grouser.rovers.solids import rigid, rotation_from_rpy, vec3
from grouser.support.arrays import Array, Floats
from grouser.support.spheres import sphere_directions

_DIRECTIONS = np.array([(math.cos(turn), math.sin(turn)) for turn in np.linspace(0, math.tau, 32, endpoint=False)])
_LEAST_AREA = 150  # px, of an outline
_GREYEST = 0.6  # a colour's weakest channel over its strongest, above which it cannot be told from the ground
_UPRIGHT = 0.8  # the cosine from the vertical, above which a marker is the one on top
_AMBIGUOUS = 2.0  # times the better one's error, within which either of a square's two poses may be true
_WINDOWS = (0.1, 0.07, 0.14, 0.2)  # focal lengths
_GRAZING = 0.4  # the cosine from a marker's normal, below which its corners are too sharp to be measured
_SCATTER = 0.002  # m: an outline's errors beyond this count for less, as when something hides a corner
_LEVELLING = 0.02  # m that an item's tilt of a radian counts as
#: A top marker's corners, in the order of OpenCV's detector and in the item's frame, for a marker of unit size.
_CORNERS = np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)]) / 2


class Lying(NamedTuple):
    """An item as it lies: the pose of its middle with z upward, and the size of the box that holds it."""

    pose: Floats
    size: Vec3
    is_round: bool = False  # seen from above

    def moved(self, X: Floats) -> "Lying":
        return self._replace(pose=X @ self.pose)


class Sighting(NamedTuple):
    """Points are x / z and y / z in the camera's frame."""

    X_WC: Floats
    points: Floats  # a marker's four corners, or the convex hull of an outline
    hidden: Array  # for each: whether it is in doubt, as where the picture's edge or the rover cuts an outline
    on_side: bool = False  # the marker is on an upright face

    @property
    def cut(self) -> float:
        """The share of directions in which the outline may be cut."""
        return float(self.hidden[(self.points @ _DIRECTIONS.T).argmax(axis=0)].mean())


class Estimate(NamedTuple):
    lying: Lying
    error: float  # m RMS, by which the pictures differ from the item at that pose


def _on_plane(lens: Calibration, pixels: Array) -> Floats:
    rays = pixel_rays(lens, *np.transpose(pixels).astype(float))
    return rays[:, :2] / rays[:, 2:]


@functools.cache
def _detector(dictionary: str) -> cv2.aruco.ArucoDetector:
    options = cv2.aruco.DetectorParameters()
    options.cornerRefinementMethod, options.minMarkerPerimeterRate = cv2.aruco.CORNER_REFINE_SUBPIX, 0.02
    options.minDistanceToBorder, options.errorCorrectionRate = 1, 1.0
    codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{dictionary.upper()}"))
    return cv2.aruco.ArucoDetector(codes, options)


def marker_corners(
    image: Array, lens: Calibration, items: Sequence[Item], windows: Sequence[int]
) -> Iterator[tuple[Item, Floats]]:
    """Each of the items' markers that a picture shows, on whichever face, and perhaps several times.

    A shadow's edge across a marker spoils its bits. So the picture is tried again for each of `windows`, divided by the
    white of the paper within so many pixels.
    """
    by_code = {(item.marker.dictionary, item.marker.id): item for item in items if item.marker}
    grey = image if image.ndim == 2 else image[..., 1].copy()
    for window, dictionary in itertools.product((0, *windows), sorted({dictionary for dictionary, _ in by_code})):
        paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((window, window), np.uint8)) if window else None
        even = grey if paper is None else cv2.divide(grey, paper, scale=255)
        corners, numbers, _ = _detector(dictionary).detectMarkers(even)
        for pixels, number in zip(corners, np.ravel(numbers).tolist() if corners else (), strict=True):
            if item := by_code.get((dictionary, int(number))):
                yield item, _on_plane(lens, pixels.reshape(4, 2))


def marker_poses(corners: Floats, size: float, X_WC: Floats) -> list[Floats]:
    """A square's pose, and its mirror image if that fits nearly as well. Its z points out, and its x up its picture."""
    _, turns, shifts, errors = cv2.solvePnPGeneric(size * _CORNERS, corners, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
    poses = [
        rigid(rotation(np.ravel(turn).astype(float)), np.ravel(at)) for turn, at in zip(turns, shifts, strict=True)
    ]
    return [X_WC @ X_CM for X_CM, error in zip(poses, errors, strict=True) if error < _AMBIGUOUS * min(errors) + 1e-4]


def sight(image: Array, lens: Calibration, X_WC: Floats, own: Array, item: Item, up: Floats) -> Sighting | None:
    """What a picture shows of an item. `own` is the mask of the rover's body.

    The marker on top is preferred. One on a side does not tell which side, so it serves only for a square item.
    """
    if item.marker:
        sides, windows = [], [round(lens.K[0, 0] * one) for one in _WINDOWS]
        for _, corners in marker_corners(image, lens, [item], windows):
            poses = marker_poses(corners, item.marker.size, X_WC)
            if any(X_WM[:3, 2] @ up > _UPRIGHT for X_WM in poses):
                return Sighting(X_WC, corners, np.zeros(4, bool))
            if len(poses) == 1 and poses[0][:3, 0] @ up > _UPRIGHT and item.size[0] == item.size[1]:
                ray = X_WC[:3, 3] - poses[0][:3, 3]
                is_grazing = poses[0][:3, 2] @ ray < _GRAZING * np.linalg.norm(ray)
                sides.append(Sighting(X_WC, corners, np.full(4, is_grazing), on_side=True))
        return max(sides, key=lambda one: cv2.contourArea(one.points.astype(np.float32)), default=None)
    if image.ndim == 2 or (mask := color_masks(image, [item], np.zeros_like(own)).get(item.name)) is None:
        return None
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    outline = max(
        cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea, default=None
    )
    if outline is None or cv2.contourArea(outline) < _LEAST_AREA:
        return None
    pixels, edge = cv2.convexHull(outline)[:, 0].astype(int), np.pad(own[2:-2, 2:-2], 2, constant_values=True)
    return Sighting(X_WC, _on_plane(lens, pixels), edge[pixels[:, 1], pixels[:, 0]])


def is_recognisable(item: Item) -> bool:
    return bool(item.marker) or min(item.color) < _GREYEST * max(item.color)


def estimate(sightings: Sequence[Sighting], item: Item, up: Floats) -> Estimate:
    """The pose that fits all the sightings best. An item without a marker may lie on any of its faces."""
    if item.marker:
        return _by_marker(sightings, item, up)
    middle, level = _rough_middle(sightings, item), np.linalg.svd(up[None])[2]
    R = np.column_stack([level[1], np.cross(up, level[1]), up])
    fits = []
    for size, points, is_round in _ways_to_lie(item):
        for heading in (0.0,) if is_round else np.linspace(0, math.pi, 4, endpoint=False):
            errors = functools.partial(_outline_errors, sightings, points)
            X_WO, error = _fit(errors, rigid(R @ rotation(np.array([0, 0, heading])), middle), up)
            fits.append(Estimate(Lying(X_WO, size, is_round), error))
    return min(fits, key=lambda fit: fit.error)


def _by_marker(sightings: Sequence[Sighting], item: Item, up: Floats) -> Estimate:
    assert item.marker
    top, best = rigid(np.eye(3), (0, 0, item.size[2] / 2)), min(sightings[::-1], key=lambda one: one.on_side)
    side = rigid(((0, 0, 1), (0, -1, 0), (1, 0, 0)), (item.size[0] / 2, 0, 0))
    sides = [rigid(rotation_from_rpy(0, 0, quarter * math.pi / 2), 0.0) @ side for quarter in range(4)]
    guesses = [
        X_WM @ inverse(side if best.on_side else top) for X_WM in marker_poses(best.points, item.marker.size, best.X_WC)
    ]
    guess, square = max(guesses, key=lambda X_WO: X_WO[:3, 2] @ up), item.marker.size * _CORNERS

    def misses(one: Sighting, X_WO: Floats, X_OM: Floats) -> Floats:
        points, depth = _projected(one, X_WO @ X_OM, square)
        return depth * (points - one.points).ravel()

    faces = [
        min(sides, key=lambda X_OM: abs(misses(one, guess, X_OM)).sum()) if one.on_side else top for one in sightings
    ]

    def errors(X_WO: Floats) -> Floats:
        return np.concatenate([misses(one, X_WO, X_OM) for one, X_OM in zip(sightings, faces, strict=True)])

    X_WO, error = _fit(errors, guess, up, 0.1 * _LEVELLING)
    return Estimate(Lying(X_WO, item.size), error)


def _projected(sighting: Sighting, X_WO: Floats, points: Floats) -> tuple[Floats, float]:
    """An item's points as the camera would see them, and the item's depth."""
    R_WC, p_WC = sighting.X_WC[:3, :3], sighting.X_WC[:3, 3]
    seen = (moved(X_WO, points) - p_WC) @ R_WC
    return seen[:, :2] / np.maximum(seen[:, 2:], 0.01), max(float((X_WO[:3, 3] - p_WC) @ R_WC[:, 2]), 0.05)


def _outline_errors(sightings: Sequence[Sighting], points: Floats, X_WO: Floats) -> Floats:
    """How much farther the item would reach in each direction than its outline does. A hidden one may reach farther."""
    errors = []
    for one in sightings:
        (expected, depth), reaches = _projected(one, X_WO, points), one.points @ _DIRECTIONS.T
        excess = depth * ((expected @ _DIRECTIONS.T).max(axis=0) - reaches.max(axis=0))
        errors.append(np.where(one.hidden[reaches.argmax(axis=0)], np.minimum(excess, 0.0), excess))
    return np.concatenate(errors)


def _fit(
    errors: Callable[[Floats], Floats], guess: Floats, up: Floats, levelling: float = _LEVELLING
) -> tuple[Floats, float]:
    def pose(change: Floats) -> Floats:
        return rigid(rotation(change[3:]) @ guess[:3, :3], guess[:3, 3] + change[:3])

    def weighed(change: Floats) -> Floats:
        X_WO = pose(change)
        return np.append(errors(X_WO), levelling * (X_WO[:3, 2] - up))

    scales = np.repeat([0.1, 1.0], 3)
    best = least_squares(weighed, np.zeros(6), loss="soft_l1", f_scale=_SCATTER, x_scale=scales, ftol=1e-3, max_nfev=25)
    return pose(best.x), math.sqrt(2 * best.cost / len(best.fun))


def _rough_middle(sightings: Sequence[Sighting], item: Item) -> Floats:
    """From the largest outline's area. A convex solid's mean outline is a quarter of its surface."""
    areas = [cv2.contourArea(one.points.astype(np.float32)) * (1 - one.cut) for one in sightings]
    best, (a, b, c) = sightings[int(np.argmax(areas))], item.size
    depth = math.sqrt((a * b + b * c + c * a) / 2 / max(cv2.contourArea(best.points.astype(np.float32)), 1e-6))
    return moved(best.X_WC, depth * np.append((best.points.min(axis=0) + best.points.max(axis=0)) / 2, 1.0))


def _ways_to_lie(item: Item) -> list[tuple[Vec3, Floats, bool]]:
    """Each as a size, points whose convex hull is the item, and whether it is round from above."""
    half = np.divide(item.size, 2)
    if item.shape == "sphere":
        return [(item.size, half * sphere_directions(200), True)]
    if item.shape == "cylinder":
        points = half * [(*direction, end) for direction in _DIRECTIONS for end in (-1, 1)]
        return [(item.size, points, True), (vec3(item.size[::-1]), points[:, ::-1], False)]
    sizes = {vec3((*sorted(np.delete(item.size, axis))[::-1], item.size[axis])): None for axis in (2, 1, 0)}
    return [(size, np.multiply(size, list(itertools.product((-0.5, 0.5), repeat=3))), False) for size in sizes]
