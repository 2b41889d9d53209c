"""Where a scene's rovers, objects and moved soil are, and what the objects look like, for an operator or a watcher."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grouser.render.meshes import hull, simplified
from grouser.rovers.kinds import rover_radius
from grouser.simulation.scene import Scene
from grouser.simulation.soil_patch import SoilPatch, sample_soil
from grouser.support.arrays import Floats
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import PlacedObject

_MAX_FACES = 20_000  # of one object
_SHAPES_AT_ONCE = 40
SOIL_RATE = 3.0  # samples of the moved soil a second, for a view that runs at the wall clock's pace
_SOIL_REACH = 4.0  # in the viewer's radii


class RoverPose(NamedTuple):
    position: list[float]
    orientation: list[float]  # the quaternion (w, x, y, z) of R_WB
    heading: float
    joints: dict[str, float]


@dataclass(frozen=True, eq=False)
class ScenePoses:
    rovers: dict[str, RoverPose] = field(default_factory=dict)
    #: A row for each object that is present: the number of its shape, its position and its quaternion.
    objects: Floats = field(default_factory=lambda: np.zeros((0, 8)))
    soil: SoilPatch | None = None  # round the viewer, if it is sampled and any has been moved


def terrain_objects(ground: Ground) -> list[PlacedObject]:
    """The objects of `[[terrain.place]]` and of a Gazebo world. They come first in the list, and never move."""
    return list(ground.objects)[: ground.terrain_object_count]


class PoseSampler:
    """Shapes are numbered as they are first met. A number keeps its meaning when a saved state is restored."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._first = scene, scene.ground.terrain_object_count
        self._numbers: dict[PlacedObject, int] = {}
        self._newest: PlacedObject | None = None
        self._indices, self._shapes, self._rows = np.zeros(0, int), np.zeros(0), np.zeros((0, 8))
        #: How many times a simulated second the moved soil is sampled. 0 leaves it out.
        self.soil_rate = 0.0
        self._soil: dict[str, tuple[float, int, SoilPatch | None]] = {}  # each viewer's, after its time and revision

    def sample(self, viewer: str) -> ScenePoses:
        """Every rover but `viewer`, every object that is not a part of the terrain, and the soil round `viewer`."""
        truths = {name: rover.truth for name, rover in self._scene.rovers.items() if name != viewer}
        rovers = {
            name: RoverPose(truth.position.tolist(), truth.orientation.tolist(), truth.heading, truth.joints)
            for name, truth in truths.items()
        }
        return ScenePoses(rovers, self._object_rows(), self._soil_round(viewer) if self.soil_rate else None)

    def _soil_round(self, viewer: str) -> SoilPatch | None:
        rover, now = self._scene.rovers[viewer], self._scene.physics.time
        ruts, (then, revision, patch) = rover.kind.ruts, self._soil.get(viewer, (-math.inf, 0, None))
        if revision != ruts.revision or not then <= now < then + 1 / self.soil_rate:
            (x, y, _), reach = rover.truth.position.tolist(), _SOIL_REACH * rover_radius(rover.kind.description)
            patch = sample_soil(self._scene.ground, ruts, x, y, reach) if math.isfinite(x + y) else None
            self._soil[viewer] = now, ruts.revision, patch
        return patch

    def _object_rows(self) -> Floats:
        """While nothing moves, all samples share one array."""
        objects = self._scene.ground.objects
        if (newest := objects[-1] if len(objects) else None) is not self._newest:
            shown = {index: one for index, one in enumerate(objects) if index >= self._first and one.kind != "proxy"}
            self._newest, self._indices = newest, np.array(list(shown), int)
            self._shapes = np.array([self._numbers.setdefault(one, len(self._numbers)) for one in shown.values()])
        rows = np.column_stack([self._shapes, objects.poses[self._indices]])
        if not np.array_equal(rows := rows[np.isfinite(rows[:, 1])], self._rows):
            self._rows = rows
        return self._rows

    def number(self, placed: PlacedObject) -> int | None:
        """The number of an object's shape, once it has been in a sample."""
        return self._numbers.get(placed)

    def shapes(self, first: int) -> list[dict[str, Any]]:
        """Some of the shapes from that number on. Points are measured from a shape's `center`, in its own frame."""
        return [_shape(placed) for placed in list(self._numbers)[first : first + _SHAPES_AT_ONCE]]


def _shape(placed: PlacedObject) -> dict[str, Any]:
    center, is_rock = np.vstack(placed.pieces).mean(axis=0), placed.kind == "loose rock"
    meshes = [simplified(*placed.mesh, _MAX_FACES)] if placed.mesh else [(one, hull(one)[0]) for one in placed.pieces]
    return {
        "name": "" if is_rock else placed.name,
        "color": placed.color,
        "rock_key": int(placed.fields["key"]) if is_rock else None,  # of the seeded rock that it was
        "center": center,
        "pieces": [points - center for points in placed.pieces],
        "meshes": [(points - center, faces) for points, faces in meshes],
    }
