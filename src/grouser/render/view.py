"""A pinhole camera at a pose. Kernels work in the world's axes with the eye as their origin, so float32 is enough."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.render.lanemath import transformed
from grouser.render.lanes import WIDTH, Lanes, Lanes3, floats, ramp
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import inlined, kernel
from grouser.support.vectors import Vector, unit, vector

#: `project` takes a point to (x z, y z, z), for pixel (x, y) at depth z; `rays` is its inverse. `sides` are the inward
#: unit normals of the frustum. A level of detail is drawn out to `reach` of its texels; `altitude` adds to distance.
VIEW = record_type(
    eye=("f8", 3),
    project=("f8", 9),
    rays=("f4", 9),
    sides=("f8", (4, 3)),
    width="i8",
    height="i8",
    focal="f8",
    pixel="f4",  # 1 / focal
    reach="f8",
    altitude="f8",
    least_inv_depth="f4",  # that any ground has
)
NEAR = 0.01  # m; nothing nearer is drawn
MIN_REACH, MAX_REACH = 192.0, 448.0


@dataclass(frozen=True)
class Pinhole:
    """Pixel centres are whole numbers."""

    width: int
    height: int
    focal: float  # in pixels
    center: tuple[float, float]
    near: float = NEAR  # the depth before which solids are not drawn

    def __post_init__(self) -> None:
        if self.width < WIDTH or self.height < 1:
            raise ValueError(f"a picture is at least {WIDTH} pixels wide and one high")

    @classmethod
    def from_fov(cls, width: int, height: int, fov: float) -> "Pinhole":
        """`fov` is horizontal, from edge to edge."""
        return cls(width, height, width / 2 / math.tan(fov / 2), ((width - 1) / 2, (height - 1) / 2))

    @property
    def K(self) -> Floats:
        return np.array([[self.focal, 0, self.center[0]], [0, self.focal, self.center[1]], [0, 0, 1]])

    @property
    def stride(self) -> int:
        """The length of a row in memory, rounded up to a multiple of the SIMD width."""
        return -(-self.width // WIDTH) * WIDTH


def make_view(pinhole: Pinhole, X_WC: Floats, altitude: float = 0.0, farthest: float = 1e5) -> Records:
    views, lens = np.empty(1, VIEW), tuple(map(float, (pinhole.focal, *pinhole.center)))
    size = int(pinhole.width), int(pinhole.height)
    _fill_view(views, np.array(X_WC, float, order="C"), size, lens, float(altitude), float(farthest))
    return views


@kernel
def _fill_view(
    views: Records, X_WC: Floats, size: tuple[int, int], lens: tuple[float, ...], altitude: float, farthest: float
) -> None:
    view, (width, height), (focal, column, row) = views[0], size, lens
    for axis in range(3):
        right, down, ahead, view.eye[axis] = X_WC[axis, 0], X_WC[axis, 1], X_WC[axis, 2], X_WC[axis, 3]
        x, y = focal * right + column * ahead, focal * down + row * ahead
        view.project[axis], view.project[3 + axis], view.project[6 + axis] = x, y, ahead
        for index, value in enumerate((right, down, focal * ahead - column * right - row * down)):
            view.rays[3 * axis + index] = value / focal
        for side, value in enumerate((x + ahead, width * ahead - x, y + ahead, height * ahead - y)):
            view.sides[side, axis] = value
    for side in range(4):
        view.sides[side, 0], view.sides[side, 1], view.sides[side, 2] = unit(vector(view.sides[side]))
    view.width, view.height, view.focal, view.pixel = width, height, focal, 1 / focal
    # A narrow lens sees few tiles, and so can afford finer ones.
    diagonal = 2 * math.atan(math.hypot(width, height) / 2 / focal)
    view.reach = max(MIN_REACH, min(MAX_REACH, 240 / math.sqrt(diagonal), focal / 4))
    view.altitude, view.least_inv_depth = altitude, 1 / farthest


def look_at(eye: Floats, target: Floats) -> Floats:
    """The pose X_WC of an upright optical frame at `eye` that looks at `target`."""
    x, y, z = (np.subtract(target, eye) / math.dist(target, eye)).tolist()
    level = math.hypot(x, y)
    a, b = (y / level, -x / level) if level > 1e-9 else (1.0, 0.0)  # to the right
    return np.array([[a, -z * b, x, eye[0]], [b, z * a, y, eye[1]], [0, x * b - y * a, z, eye[2]], [0, 0, 0, 1]])


@inlined
def pixel_rays(view: Record, x: int, y: int) -> Lanes3:
    """The points at depth 1 that are seen by the 16 pixels from (x, y) rightward."""
    return transformed(view.rays, (floats(ramp() + x), floats(y), floats(1.0)))


@inlined
def from_eye(view: Record, p_W: Vector) -> Vector:
    return p_W[0] - view.eye[0], p_W[1] - view.eye[1], p_W[2] - view.eye[2]


@inlined
def sees_capsule(view: Record, start: Vector, end: Vector, radius: float) -> bool:
    """Whether anything within `radius` of a segment may be in the picture."""
    for i in range(4):
        x, y, z = view.sides[i, 0], view.sides[i, 1], view.sides[i, 2]
        if max(x * start[0] + y * start[1] + z * start[2], x * end[0] + y * end[1] + z * end[2]) < -radius:
            return False
    return True


@inlined
def depth_of(inv_depth: Lanes) -> Lanes:
    """Depth from its inverse. The sky is very far, but finite, so that no NaN arises from it."""
    return 1.0 / (inv_depth + 1e-12)
