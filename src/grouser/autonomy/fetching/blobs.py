"""Finds an item in a colour picture by its colour, and says where on the ground it stands."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from grouser.interface.lenses import pixel_rays
from grouser.interface.messages import Calibration, Item
from grouser.support.arrays import Array, Floats

_GAMMA = 2.2  # of a usual camera; the hue hardly depends on it
_NOISE_FLOOR = 12.0  # grey levels added to a pixel's sum, so that the noise of a dark one has no colour
_LEAST_VIVID = 0.4  # of the way from the ground's colour to the item's
_WIDEST_HUE = math.radians(22)
_LEAST_PIXELS = 8
_SKY_SHARE = 0.05
_LARGEST = 6.0  # times the area that the item would have at that place
_CHROMA = np.array([[1, -1, 0], [1 / math.sqrt(3), 1 / math.sqrt(3), -2 / math.sqrt(3)]], np.float32)


class Blob(NamedTuple):
    pixel: Floats
    area: int


def _chroma(colors: Array) -> Array:
    """Two numbers that light and shade leave alone: zero for grey, and about one for a pure colour."""
    plain = np.asarray(colors, np.float32)
    return plain @ _CHROMA.T / (plain.sum(axis=-1, keepdims=True) + np.float32(_NOISE_FLOOR))


def color_masks(image: Array, items: Sequence[Item], ignored: Array) -> dict[str, Array]:
    """For each item whose colour an RGB picture shows outside the `ignored` pixels, the mask of where."""
    sample = image[::16, ::16].reshape(-1, 3)
    ground = np.median(_chroma(sample[sample[:, 1] >= np.median(sample[:, 1])]), axis=0)
    red, green, blue = cv2.split(image)
    tinted = cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)) > 5
    rows, columns = np.nonzero(tinted & ~ignored)
    offsets, masks = _chroma(image[rows, columns]) - ground, {}
    for item in items:
        wanted = _chroma(255 * np.power(item.color, 1 / _GAMMA)) - ground
        length = max(float(np.linalg.norm(wanted)), 1e-3)
        along, across = offsets @ wanted / length, offsets @ (wanted[1], -wanted[0]) / length
        alike = (along > max(_LEAST_VIVID * length, 0.08)) & (np.abs(across) < math.tan(_WIDEST_HUE) * along)
        if alike.sum() >= _LEAST_PIXELS:
            masks[item.name] = np.zeros(ignored.shape, np.uint8)
            masks[item.name][rows[alike], columns[alike]] = 1
    return masks


def find_blobs(
    image: Array, items: Sequence[Item], ignored: Array, above_horizon: Array | None = None
) -> dict[str, Blob]:
    """For each item that the RGB picture shows, the largest patch of its colour outside the `ignored` pixels.

    If much of what is above the horizon has an item's colour, the patches that reach there are the sky.
    """
    blobs = {}
    for name, mask in color_masks(image, items, ignored).items():
        _, labels, stats, middles = cv2.connectedComponentsWithStats(mask)
        areas = stats[:, cv2.CC_STAT_AREA]
        if above_horizon is not None and above_horizon.any() and mask[above_horizon].mean() > _SKY_SHARE:
            areas[labels[above_horizon].astype(int)] = 0
        best = 1 + int(areas[1:].argmax())
        if areas[best] >= _LEAST_PIXELS:
            blobs[name] = Blob(middles[best], int(areas[best]))
    return blobs


def place_of(
    blob: Blob, item: Item, camera: Calibration, X_WC: Floats, ground: Callable[[Floats], Floats]
) -> Floats | None:
    """Where the blob's ray comes down to the item's middle height, or None if it is too large to be the item there.

    Shade and rocks can only make the item look smaller, so its size says how far off it is at the most.
    """
    ray = X_WC[:3, :3] @ pixel_rays(camera, *blob.pixel.reshape(2, 1))[0]
    ray /= np.linalg.norm(ray)
    width, rise = (item.size[0] + item.size[1]) * 2 / math.pi, abs(ray[2])
    outline = width * item.size[2] * math.sqrt(1 - rise**2) + item.size[0] * item.size[1] * rise
    by_size = camera.K[0, 0] * math.sqrt(outline / blob.area)
    points = X_WC[:3, 3] + np.outer(np.linspace(0.02, 1, 400) * math.sqrt(_LARGEST) * by_size, ray)
    under = points[:, 2] < ground(points[:, :2]) + 0.6 * item.size[2]
    reached = float(np.linalg.norm(points[under.argmax()] - X_WC[:3, 3])) if under.any() else math.inf
    if under.any() and reached > 2 * by_size:
        return None
    return X_WC[:3, 3] + min(reached, 1.25 * by_size) * ray


def into_yard(place: Floats, eye: Floats, yard: tuple[float, float, float, float]) -> Floats:
    """The last point in the yard on the way from the eye to a place, since a far detection errs mostly in range."""
    points = np.linspace(place, eye, 200)
    inside = np.all((points[:, :2] >= yard[:2]) & (points[:, :2] <= yard[2:]), axis=1)
    return points[inside.argmax()]
