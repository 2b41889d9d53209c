"""What an arm's planner is told about the world, in the chassis frame, and how it refuses a move."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grouser.rovers.description import Vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError


class Unreachable(InputError):
    """An `InputError` raised before an arm moves.

    It names the reason: too far, a joint limit, a collision or no clear path.
    """


class Box(NamedTuple):
    """A box in an arm's `Surroundings`."""

    pose: Floats
    """The pose of its centre."""
    size: Vec3
    """Its three side lengths."""


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What an arm's moves avoid, in the chassis frame, besides the rover and the plane under its wheels."""

    ground: Floats | None = None
    """N x 3 points on the ground and on whatever stands on it. Everything below a point is solid."""
    boxes: tuple[Box, ...] = ()
    """Further obstacles."""
    load: Box | None = None
    """What the gripper holds, in the tool's frame."""

    def __post_init__(self) -> None:
        if self.ground is not None:
            ground = _floats(self.ground)
            if ground.size and (ground.ndim < 2 or ground.shape[-1] != 3):
                raise InputError(f"Surroundings: ground must be rows of x, y and z, not {self.ground!r:.60}")
            object.__setattr__(self, "ground", ground.reshape(-1, 3))
        if isinstance(self.boxes, Box) or not isinstance(self.boxes, Iterable):
            raise InputError("Surroundings: boxes must be a list of grouser.Box")
        object.__setattr__(self, "boxes", tuple(_checked(box, f"box {i + 1}") for i, box in enumerate(self.boxes)))
        if self.load is not None:
            object.__setattr__(self, "load", _checked(self.load, "load"))


def is_pose(X: Floats) -> bool:
    """Whether it is 4 x 4 and finite, with a rotation in its upper left."""
    if X.shape != (4, 4) or not (abs(X) < 1e9).all():
        return False
    return np.allclose(X[:3, :3].T @ X[:3, :3], np.eye(3), atol=1e-3) and bool(np.linalg.det(X[:3, :3]) > 0)


def _floats(value: Any) -> Floats:
    try:
        return np.asarray(value, float)
    except (TypeError, ValueError):
        return np.array(np.nan)


def _checked(box: Any, what: str) -> Box:
    if not isinstance(box, Box):
        raise InputError(f"Surroundings: {what} must be a grouser.Box(pose, size), not {box!r:.60}")
    pose, size = _floats(box.pose), _floats(box.size)
    if not is_pose(pose):
        raise InputError(f"Surroundings: the pose of {what} must be 4 x 4, with a rotation and a position")
    if size.shape != (3,) or not ((size >= 0) & (size < 1e6)).all():
        raise InputError(f"Surroundings: the size of {what} must be three lengths, not {box.size!r:.60}")
    return Box(pose, tuple(size.tolist()))
