"""The objects on one ground: their shapes, where they are, and where they recently were."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from grouser.support.arrays import Floats, Records, record_type, records
from grouser.support.undo_log import UndoLog
from grouser.world.terrain.obstacles import MAX_VERTICES, OBSTACLE, Obstacles, PlacedObject, hull_planes, pose_pieces
from grouser.world.terrain.rocks import ROCK_SHAPES, rock_shapes

#: A pose is a position and a quaternion (w, x, y, z).
ORIGIN, ABSENT = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0), (math.inf, math.inf, math.inf, 1.0, 0.0, 0.0, 0.0)
POSE_CHANGE = record_type(start="f8", end="f8", index="i8", before=("f8", 7), after=("f8", 7))
_NO_PLANES = np.zeros((ROCK_SHAPES, 2 * MAX_VERTICES - 4, 4))
_JUST_AFTER = 1e-7  # s. A sample that is triggered at the very instant of a command does not show that command.


class GroundObjects:
    """A list that only grows, so that an index stays good. An object that has been removed is ABSENT."""

    def __init__(self, rock_octaves: Records, clearings: Floats) -> None:
        self._objects: list[PlacedObject] = []
        #: The pieces of all the objects, each in its object's frame; and where each object's pieces begin and end.
        self.pieces, self.spans = np.zeros(0, OBSTACLE), np.zeros((0, 2), np.int64)
        self.poses = np.zeros((0, 7))
        #: Its `placed` are the pieces at their poses.
        self.obstacles = Obstacles(
            rock_octaves, self.pieces.copy(), rock_shapes().copy(), clearings, np.zeros(0, np.uint64)
        )
        self.log = UndoLog(POSE_CHANGE)
        #: Counts the changes that Python makes.
        self.revision = 0
        self._planes = _NO_PLANES[:0]

    def __len__(self) -> int:
        return len(self._objects)

    def __iter__(self) -> Iterator[PlacedObject]:
        return iter(list(self._objects))

    def __getitem__(self, index: int) -> PlacedObject:
        return self._objects[index]

    def add(self, objects: Sequence[PlacedObject], pose: Sequence[float] = ORIGIN) -> None:
        """Kernels that hold the old arrays have to be given the new ones."""
        rows: list[dict[str, Any]] = []
        shapes, spans, first = list[Floats](), [], len(self.pieces)
        for owner, placed in enumerate(objects, len(self)):
            spans.append((first + len(rows), first + len(rows) + len(placed.pieces)))
            for points in placed.pieces:
                center = placed.fields.get("position", (points.min(axis=0) + points.max(axis=0)) / 2)
                row = {
                    "position": center,
                    "matrix": np.eye(3).ravel(),
                    "diameter": np.ptp(points[:, :2], axis=0).mean(),
                }
                row |= {"reach": np.linalg.norm(points - center, axis=1).max(), "key": first + len(rows) + 1}
                rows.append(
                    row | {"shape": len(self.obstacles.shapes) + len(shapes)} | placed.fields | {"owner": owner}
                )
                shapes += [] if "shape" in placed.fields else [np.resize(points - center, (MAX_VERTICES, 3))]
        self._objects += objects
        self.pieces = np.concatenate([self.pieces, new := records(OBSTACLE, rows)])
        self.spans = np.concatenate([self.spans, np.array(spans, np.int64).reshape(-1, 2)])
        self.poses = np.concatenate([self.poses, np.tile(pose, (len(objects), 1))])
        new["position"] += pose[:3]
        self.obstacles = self.obstacles._replace(
            placed=np.concatenate([self.obstacles.placed, new]),
            shapes=np.concatenate([self.obstacles.shapes, shapes]) if shapes else self.obstacles.shapes,
            displaced=self._displaced(np.ones(len(self), bool)),
        )

    def truncate(self, count: int) -> None:
        """Forget all but the first objects, on the way back to a saved state."""
        del self._objects[count:]
        self.spans, self.poses = self.spans[:count], self.poses[:count]
        self.pieces = self.pieces[: self.spans[:, 1].max(initial=0)]
        shapes = self.obstacles.shapes[: self.pieces["shape"].max(initial=ROCK_SHAPES - 1) + 1]
        placed, displaced = self.obstacles.placed[: len(self.pieces)], self._displaced(np.ones(count, bool))
        self.obstacles = self.obstacles._replace(placed=placed, shapes=shapes, displaced=displaced)
        self._planes = self._planes[: len(shapes)]

    def _displaced(self, present: Any) -> Any:
        """An object that has one of the rocks' shapes was a seeded rock."""
        return np.sort(self.pieces["key"][(self.pieces["shape"] < ROCK_SHAPES) & present[self.pieces["owner"]]])

    def set_pose(self, index: int, pose: Sequence[float] | Floats, time: float | None = None) -> None:
        """With a `time`, the change is logged, so that sensors which were triggered until then do not show it."""
        if time is not None:
            change = {"start": time, "end": time + _JUST_AFTER, "index": index}
            self.log.drain(records(POSE_CHANGE, [change | {"before": self.poses[index], "after": self.poses[index]}]))
        self.poses[index], self.revision = pose, self.revision + 1
        span = slice(*self.spans[index])
        pose_pieces(self.pieces[span], self.poses[index], self.obstacles.placed[span])

    def poses_at(self, time: float) -> Floats:
        """[object, 7], interpolated between steps."""
        poses, changes = self.poses.copy(), self.log.since(time)
        indices, firsts = np.unique(changes["index"], return_index=True)
        for index, change in zip(indices, changes[firsts], strict=True):
            poses[index], share = change["before"], (time - change["start"]) / (change["end"] - change["start"])
            if share > 1e-6 and math.isfinite(poses[index, 0]):
                poses[index] += share * (change["after"] - change["before"])
                poses[index, 3:] /= np.linalg.norm(poses[index, 3:])
        return poses

    def obstacles_at(self, poses: Floats) -> Obstacles:
        """The obstacles with the objects at other poses."""
        placed = self.obstacles.placed.copy()
        for index in np.flatnonzero((poses != self.poses).any(axis=1)):
            span = slice(*self.spans[index])
            pose_pieces(self.pieces[span], poses[index], placed[span])
        return self.obstacles._replace(placed=placed, displaced=self._displaced(np.isfinite(poses[:, 0])))

    def planes(self) -> Floats:
        """[shape, face, (a, b)]: inside an obstacle's shape, a·p + b ≤ 0."""
        known, shapes = len(self._planes), self.obstacles.shapes
        if known < len(shapes):
            new = [*(_rock_planes() if len(self.obstacles.rock_octaves) else _NO_PLANES)[known:]]
            new += map(hull_planes, shapes[max(known, ROCK_SHAPES) :])
            self._planes = np.concatenate([self._planes, new])
        return self._planes


@functools.cache
def _rock_planes() -> Floats:
    return np.array([hull_planes(points) for points in rock_shapes()])
