"""A camera's lens: the pinhole pictures that have to be rendered, and how they are bent into the camera's own."""

import functools
import math
from typing import NamedTuple

import numpy as np

from grouser.render.lanes import WIDTH
from grouser.render.view import Pinhole
from grouser.rovers.cameras import WIDEST_FISHEYE_DEG, CameraSettings
from grouser.sensors.camera import calibrate
from grouser.support.arrays import Array, Floats

_MOST_OVERSCAN = 2.5  # times the camera's pixels
#: The poses, in the camera's frame, of a cube's faces: ahead, right, left, below and above.
_CUBE = [
    np.transpose(axes)
    for axes in (
        ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
        ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
        ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
        ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
        ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    )
]


class Face(NamedTuple):
    """One pinhole picture. Without a `source` it is the camera's own."""

    pinhole: Pinhole
    X_CF: Floats
    source: Array | None = None  # [column or row, row, column]: where each of the camera's pixels is in it
    used: Array | None = None  # which of them are, if not all
    stretch: Array | None = None  # their distance along the ray, over their depth in it


class Lens:
    """OpenCV's two models. A fisheye is drawn on the faces of a cube, and is black beyond its 190°."""

    def __init__(self, camera: CameraSettings) -> None:
        self._calibration = calibrate(camera)
        self.own = Pinhole(camera.width, camera.height, camera.focal, camera.center, camera.near)
        self.faces = [Face(self.own, np.eye(4))]
        if camera.projection == "fisheye" or any(camera.distortion):
            columns = np.minimum(np.arange(self.own.stride), camera.width - 1)
            rays = self._rays(columns, np.arange(camera.height)).astype(np.float32)
            self.faces = self._cube(rays) if camera.projection == "fisheye" else [self._face(rays, np.eye(3), None)]

    def _rays(self, columns: Array, rows: Array) -> Array:
        from grouser.interface.lenses import pixel_rays

        return pixel_rays(self._calibration, *np.meshgrid(columns, rows))

    @functools.cached_property
    def coarse_rays(self) -> Array:
        """[row, column, xyz]: the unit rays of a picture that `cv2.resize` brings to the size of a rendering."""
        places = [
            (np.arange(count) + 0.5) * side / count - 0.5
            for side in (self.own.stride, self.own.height)
            for count in [max(side // 4, 4)]
        ]
        rays = self._rays(places[0], places[1])
        return (rays / np.linalg.norm(rays, axis=2, keepdims=True)).astype(np.float32)

    @property
    def half_angle(self) -> float:
        """From the axis to the farthest corner, or a little more."""
        own = self.own
        if self.faces[0].source is None:
            sides = max(own.center[0], own.width - own.center[0]), max(own.center[1], own.height - own.center[1])
            return math.atan(math.hypot(*sides) / own.focal)
        return min(math.acos(float(self.coarse_rays[..., 2].min())), math.radians(WIDEST_FISHEYE_DEG) / 2)

    def _cube(self, rays: Array) -> list[Face]:
        nearest = np.argmax(rays @ np.array([R_CF[:, 2] for R_CF in _CUBE], np.float32).T, axis=2)
        nearest[rays[..., 2] < math.cos(math.radians(WIDEST_FISHEYE_DEG) / 2)] = -1
        return [
            self._face(rays, R_CF, nearest == index) for index, R_CF in enumerate(_CUBE) if (nearest == index).any()
        ]

    def _face(self, rays: Array, R_CF: Array, used: Array | None) -> Face:
        """A pinhole picture that is just wide enough to hold the rays."""
        own, turned = self.own, rays @ R_CF.astype(np.float32)
        stretch = 1 / np.maximum(turned[..., 2], 0.01)
        places = turned[..., :2] * stretch[..., None]
        held = places.reshape(-1, 2) if used is None else places[used]
        low, span = held.min(axis=0), np.ptp(held, axis=0) + 1e-6
        focal = min(own.focal, math.sqrt(_MOST_OVERSCAN * own.width * own.height / span.prod()))
        width, height = (max(math.ceil(focal * extent) + 3, WIDTH) for extent in span)
        center = 1 - focal * float(low[0]), 1 - focal * float(low[1])
        pinhole, X_CF = Pinhole(width, height, focal, center, own.near), np.eye(4)
        X_CF[:3, :3] = R_CF
        source = np.moveaxis(focal * places + pinhole.center, -1, 0).astype(np.float32, order="C")
        return Face(pinhole, X_CF, source, used, None if used is None else stretch)


def bend(face: Face, planes: Array, onto: Array | None, smooth: bool = False, empty: float = 0.0) -> Array:
    """The camera's view of a face's [plane, row, column], laid over that of the faces before it.

    Light is interpolated; depth and labels are not.
    """
    if face.source is None:
        return planes
    import cv2

    way = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    bent = np.empty((len(planes), *face.source.shape[1:]), planes.dtype)
    for plane, target in zip(planes, bent, strict=True):
        cv2.remap(plane, face.source[0], face.source[1], way, dst=target)
    return bent if face.used is None else np.where(face.used, bent, bent.dtype.type(empty) if onto is None else onto)
