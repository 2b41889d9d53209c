"""A pinhole camera at a pose. Kernels work in the world's axes with the eye as their origin, so float32 is enough."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.render.lanemath import transformed
from grouser.render.lanes import WIDTH, Lanes, Lanes3, floats, ramp
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import inlined
from grouser.support.vectors import Vector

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
    project = pinhole.K @ X_WC[:3, :3].T
    x, y, z = project
    sides = np.array([x + z, pinhole.width * z - x, y + z, pinhole.height * z - y])
    sides /= np.sqrt((sides**2).sum(axis=1, keepdims=True))
    # A narrow lens sees few tiles, and so can afford finer ones.
    diagonal = 2 * math.atan(math.hypot(pinhole.width, pinhole.height) / 2 / pinhole.focal)
    reach = max(MIN_REACH, min(MAX_REACH, 240 / math.sqrt(diagonal), pinhole.focal / 4))
    rays = np.linalg.inv(project).ravel()
    size = pinhole.width, pinhole.height
    return np.array(
        [
            (
                X_WC[:3, 3],
                project.ravel(),
                rays,
                sides,
                *size,
                pinhole.focal,
                1 / pinhole.focal,
                reach,
                altitude,
                1 / farthest,
            )
        ],
        VIEW,
    )


def look_at(eye: Floats, target: Floats) -> Floats:
    """The pose X_WC of an upright optical frame at `eye` that looks at `target`."""
    forward = np.subtract(target, eye) / math.dist(target, eye)
    level = math.hypot(forward[0], forward[1])
    right = np.array([forward[1], -forward[0], 0.0]) / level if level > 1e-9 else np.array([1.0, 0.0, 0.0])
    X_WC = np.eye(4)
    X_WC[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return X_WC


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
