"""Holds the free bodies of the ground's objects, and changes them between steps."""

import math
from collections.abc import Sequence

import numpy as np

from grouser.dynamics.scene.bed_set import BedSet
from grouser.dynamics.scene.model import BODY, MEMBER, Bodies
from grouser.dynamics.scene.rigid_objects import RigidObject, rest_in_soil
from grouser.dynamics.soils import soil_areas, soil_at
from grouser.support.arrays import Array, Floats, Record, records
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco
from grouser.world.ground import Ground
from grouser.world.terrain.objects import ABSENT
from grouser.world.terrain.obstacles import ASLEEP, AWAKE, FIXED


def as_pose(X: Floats) -> Floats:
    """A position and a quaternion."""
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, X[:3, :3].ravel())
    return np.concatenate([X[:3, 3], quaternion])


def as_matrix(pose: Floats) -> Floats:
    X, rotation = np.eye(4), np.zeros(9)
    mujoco.mju_quat2Mat(rotation, pose[3:])
    X[:3, :3], X[:3, 3] = rotation.reshape(3, 3), pose[:3]
    return X


class BodySet:
    """Body k is object k of the ground. Those that were there before it are fixed."""

    def __init__(self, ground: Ground) -> None:
        self.ground, self.objects = ground, ground.objects
        self.states = np.zeros(len(self.objects), BODY)
        self.soils = soil_areas(ground.soil, ground.soil_patches, ground.planet.gravity)
        self._probes, self._ports = np.zeros((0, 3)), np.zeros((len(self.states), 6))
        self.beds = BedSet(ground, len(self.states))
        #: Counts the times that arrays have been replaced.
        self.revision = 0

    def views(self, rovers: int) -> Bodies:
        objects, count = self.objects, len(self.states)
        scratch = np.zeros(count, np.int64), np.zeros(rovers + count, MEMBER)
        shapes = objects.spans, objects.pieces, self._probes, self._ports
        return Bodies(self.states, objects.poses, *shapes, objects.log.buffer, *scratch)

    def soil_under(self, position: Sequence[float] | Floats) -> Record:
        return soil_at(self.soils, float(position[0]), float(position[1]))

    def add(self, solid: RigidObject) -> int:
        """It is absent until it is given a pose. Returns its index."""
        self.objects.add([solid.placed], ABSENT)
        reach = max(solid.placed.fields.get("reach", 0.0), np.linalg.norm(np.vstack(solid.placed.pieces), axis=1).max())
        row = {
            "mass": solid.mass,
            "inertia": solid.inertia,
            "reach": reach,
            "friction": solid.placed.fields.get("friction", 0),
        }
        row |= {"probes": (len(self._probes), len(self._probes) + len(solid.probes))} | solid.body
        self.states = np.concatenate([self.states, records(BODY, [row])])
        self._probes = np.concatenate([self._probes, solid.probes])
        self._ports = np.vstack([self._ports, solid.port])
        self.beds.add(solid, reach)
        self.revision += 1
        index = len(self.states) - 1
        self.set_mobility(index, AWAKE if solid.mass else FIXED)
        return index

    def truncate(self, count: int) -> None:
        self.objects.truncate(count)
        self.states, self._ports = self.states[:count], self._ports[:count]
        self.beds.truncate(count)
        self._probes = self._probes[: self.states["probes"].max(initial=0)]
        self.revision += 1

    def set_mobility(self, index: int, mobility: int) -> None:
        self.states[index]["mobility"], self.states[index]["still_time"] = mobility, 0.0
        self.objects.obstacles.placed["mobility"][slice(*self.objects.spans[index])] = mobility

    def fit_soil(self, index: int, solid: RigidObject, X_WB: Floats) -> float:
        """Work out how a body bears on the soil at a pose. Returns its sinkage."""
        body = self.states[index]
        if solid.mass:
            soil = self.soil_under(X_WB[:2, 3])
            body["sinkage"], body["rolling_arm"] = rest_in_soil(solid, X_WB[2, :3], soil, self.ground.planet.gravity)
        if body["embedded"]:
            x, y, z = (solid.probes @ X_WB[:3, :3].T + X_WB[:3, 3]).T
            body["burial"] = max((self.height_under(index, x, y) - z).max(), 0.0)
        return float(body["sinkage"])

    def height_under(self, index: int, x: Floats, y: Floats) -> Floats:
        """The soil's height at some points, as a body that is put there meets it."""
        lowering = self.beds.lowering(index, x, y) if self.states[index]["mass"] else self.beds.soil.lowering(x, y)
        return self.ground.undisturbed_height(x, y) - lowering

    def put(self, index: int, X_WB: Floats | None, time: float | None, velocity: Sequence[float] = (0, 0, 0)) -> None:
        """Set a body's pose, or with None remove it. What may have rested on it wakes."""
        objects, body = self.objects, self.states[index]
        if math.isfinite(objects.poses[index, 0]):
            near = (
                np.linalg.norm(objects.poses[:, :3] - objects.poses[index, :3], axis=1)
                < self.states["reach"] + body["reach"] + 0.01
            )
            self.wake(near)
        objects.set_pose(index, ABSENT if X_WB is None else as_pose(X_WB), time)
        body["velocity"], body["acceleration"] = (*velocity, 0, 0, 0), 0.0
        self.beds.forget(index)
        if body["mass"]:
            self.set_mobility(index, AWAKE)

    def wake(self, chosen: Array) -> None:
        for index in np.flatnonzero(chosen & (self.states["mobility"] == ASLEEP)).tolist():
            self.set_mobility(index, AWAKE)

    def save(self) -> dict[str, Array]:
        return {
            "states": self.states.copy(),
            "poses": self.objects.poses.copy(),
            "soils": self.soils.copy(),
            "log": self.objects.log.since(-math.inf),
        } | self.beds.save()

    def restore(self, saved: dict[str, Array]) -> None:
        """The same objects must have been added as when it was saved."""
        if (saved["states"].dtype, saved["states"].shape) != (BODY, self.states.shape):
            raise InputError(
                "the state has other objects, or is of another version of Grouser; replay its commands instead"
            )
        for index, (pose, mobility) in enumerate(
            zip(saved["poses"], saved["states"]["mobility"].tolist(), strict=True)
        ):
            self.objects.set_pose(index, pose)
            self.set_mobility(index, mobility)
        self.states[:] = saved["states"]
        if "soils" in saved and saved["soils"].dtype == self.soils.dtype:  # older states have none, or other fields
            self.soils[:] = saved["soils"]
        self.beds.restore(saved)
        if "beds" not in saved:  # of a version in which bodies felt no moved soil
            self.wake(np.ones(len(self.states), bool))
        self.objects.log.restore(saved["log"])
