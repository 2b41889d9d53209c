"""The truth of an object, and of all a scene's entities by name."""

from collections.abc import Iterator, Mapping

import numpy as np

from grouser.dynamics.scene.body_set import BodySet, as_matrix, as_pose
from grouser.interface.rover import UnknownName
from grouser.simulation.scene import Scene
from grouser.simulation.truth import Truth
from grouser.support.arrays import Array, Floats
from grouser.support.errors import unknown_name


class ObjectTruth:
    """`sim.entities[NAME]` for an object. Its frame is at a shape's centre, or is its model file's own."""

    def __init__(self, scene: Scene, name: str) -> None:
        self._objects, self._name = scene.objects, name
        self._bodies: BodySet = scene.physics.bodies

    def _body(self) -> tuple[Floats, Array, Floats]:
        """X_WB, X_BO, and the body's velocity."""
        index, solid = self._objects.known(self._name, "entities")
        return (
            as_matrix(self._bodies.objects.poses[index]),
            np.linalg.inv(solid.X_OB),
            self._bodies.states[index]["velocity"].copy(),
        )

    @property
    def pose(self) -> Floats:
        """The pose in the world."""
        X_WB, X_BO, _ = self._body()
        return X_WB @ X_BO

    @property
    def position(self) -> Floats:
        """The position in the world."""
        return self.pose[:3, 3]

    @property
    def orientation(self) -> Floats:
        """The quaternion in the world."""
        return as_pose(self.pose)[3:]

    @property
    def velocity(self) -> Floats:
        """The origin's velocity in the world."""
        X_WB, X_BO, velocity = self._body()
        return velocity[:3] + X_WB[:3, :3] @ np.cross(velocity[3:], X_BO[:3, 3])

    @property
    def angular_velocity(self) -> Floats:
        """The angular velocity in the object's frame."""
        _, X_BO, velocity = self._body()
        return velocity[3:] @ X_BO[:3, :3]


class Entities(Mapping[str, Truth | ObjectTruth]):
    """`sim.entities`: the rovers, and then the objects that are in the scene now."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def __getitem__(self, name: str) -> Truth | ObjectTruth:
        if name in self._scene.rovers:
            return self._scene.rovers[name].truth
        if name not in self._scene.objects.named:
            raise UnknownName(unknown_name("entity", name, self))
        return ObjectTruth(self._scene, name)

    def __iter__(self) -> Iterator[str]:
        return iter([*self._scene.rovers, *self._scene.objects.named])

    def __len__(self) -> int:
        return len(self._scene.rovers) + len(self._scene.objects.named)
