"""The world at one instant, as a sensor that was triggered then sees it."""

import functools
import math
import weakref
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.scene.body_set import as_matrix
from grouser.rovers.description import RoverDescription
from grouser.sensors.rays import RoverSolids, cast_at_rocks, cast_at_solids, rover_solids
from grouser.sensors.soil_rays import cast_at_soil
from grouser.support.arrays import Array, Floats, Records
from grouser.support.errors import InputError, unknown_name
from grouser.world.ground import Ground
from grouser.world.skyline import Skyline
from grouser.world.sun import Sky, Sun
from grouser.world.terrain.obstacles import OBSTACLE, Obstacles
from grouser.world.terrain.rut_view import RutView

MAX_RAYS, MAX_RANGE = 1_000_000, 10_000.0  # in one call, and m
_ROVER_SOLIDS: "weakref.WeakKeyDictionary[RoverDescription, RoverSolids]" = weakref.WeakKeyDictionary()


class Light(NamedTuple):
    name: str
    direction: Floats  # the unit vector toward it, in the world; for a lamp, as seen from its beam's axis
    # For a lamp.
    position: Floats | None = None
    candela: Floats | None = None  # red, green and blue
    half_angle: float = 0.0
    softness: float = 0.0


class RayHits(NamedTuple):
    """For each ray. One that meets nothing has an infinite distance and the label of the sky."""

    distance: Floats
    label: Array  # uint8, as a camera's labels: sky, soil, rock, rover or object
    name: Array  # of the rover or object, or ""


class SceneView:
    """Read-only: whatever it gives is a copy. Without a `time` it is the present, with the commands given just now.

    `frames` gives the pose of an object's body in the object's own frame.
    """

    def __init__(
        self,
        ground: Ground,
        sun: Sun,
        rovers: Mapping[str, Dynamics],
        frames: Callable[[int], Floats | None],
        lamps: Callable[["SceneView"], list[Light]],
        now: float,
        time: float | None,
    ) -> None:
        self._ground, self._sun, self._rovers, self._frames = ground, sun, rovers, frames
        self._lamps, self._link_poses = lamps, dict[str, Floats]()
        self.time = now if time is None else time
        #: Changes that were complete at this time are in it.
        self.cutoff = math.inf if time is None else time

    @property
    def sun(self) -> Floats:
        """The unit vector toward the Sun."""
        return self.sky.sun.copy()

    def is_sun_up(self, point: ArrayLike) -> bool:
        """Whether the Sun's centre is above the skyline from a point, or without a horizon map above the level."""
        if not self._ground.horizon:
            return bool(self.sky.sun[2] > 0)
        return bool(Skyline(self._ground).visible(point, self.sky.sun, 0.0) > 0.5)

    @functools.cached_property
    def sky(self) -> Sky:
        return self._sun.sky(self.time)

    @property
    def lights(self) -> list[Light]:
        """The Sun, the Earth if it is in the sky, and the lamps that are on."""
        earth = [] if self.sky.earth is None else [Light("earth", self.sky.earth.copy())]
        return [Light("sun", self.sun), *earth, *self.lamps]

    @property
    def lamps(self) -> list[Light]:
        return self._lamps(self)

    @functools.cached_property
    def body_poses(self) -> Floats:
        """[object, position and quaternion] of all the ground's objects. One that is absent is at infinity."""
        return self._ground.objects.poses_at(self.cutoff)

    @property
    def rovers(self) -> list[str]:
        return list(self._rovers)

    @functools.cached_property
    def _objects(self) -> dict[str, int]:
        present = np.flatnonzero(np.isfinite(self.body_poses[:, 0])).tolist()
        return {self._ground.objects[index].name: index for index in present if self._frames(index) is not None}

    @property
    def objects(self) -> list[str]:
        return list(self._objects)

    def pose(self, name: str) -> Floats:
        """The 4 x 4 pose in the world of a rover's chassis or of an object."""
        if name in self._rovers:
            return self.link_poses(name)[0]
        if name not in self._objects:
            raise InputError(unknown_name("entity", name, [*self._rovers, *self._objects]))
        X_OB = self._frames(self._objects[name])
        assert X_OB is not None
        return as_matrix(self.body_poses[self._objects[name]]) @ np.linalg.inv(X_OB)

    def link_poses(self, rover: str) -> Floats:
        """X_WL [link, 4, 4], in the order of a rover's links."""
        if rover not in self._link_poses:
            history = self._rovers[rover].history
            self._link_poses[rover] = history.link_poses(history.at(self.time))
        return self._link_poses[rover].copy()

    def height(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Of the soil, with its ruts, pits and heaps."""
        return self._ground.height(x, y, self.cutoff)[()]

    def cast_rays(self, origins: ArrayLike, directions: ArrayLike, max_range: float) -> RayHits:
        """What each ray meets first. `origins` and `directions` are [ray, xyz] in the world, or one for all."""
        from grouser.render.labels import Label

        starts, ways = _rays(origins, directions, max_range)
        ground, count = self._ground, len(ways)
        distances = np.full(count, float(max_range))
        labels, names = np.zeros(count, np.uint8), np.full(count, "", object)
        cast_at_soil(ground.surface, RutView(ground.ruts, self.cutoff), starts, ways, distances)
        labels[distances < max_range] = Label.SOIL

        obstacles, planes, before = self.obstacles, ground.objects.planes(), distances.copy()
        if len(obstacles.rock_octaves):
            seeded = obstacles._replace(placed=obstacles.placed[:0])
            cast_at_rocks(ground.surface, seeded, planes, starts, ways, distances, np.zeros(2048, OBSTACLE))
            labels[distances < before] = Label.ROCK
        hit = np.empty(count, np.int64)
        cast_at_solids(obstacles.placed, planes, starts, ways, distances, hit)
        for piece in np.unique(hit[hit >= 0]):
            thing = ground.objects[obstacles.placed[piece]["owner"]]
            labels[hit == piece] = Label.ROCK if "rock" in thing.kind else Label.OBJECT
            names[hit == piece] = "" if thing.kind == "loose rock" else thing.name
        for name in self._rovers:
            cast_at_solids(*self.rover_solids(name), starts, ways, distances, hit)
            labels[hit >= 0], names[hit >= 0] = Label.ROVER, name
        return RayHits(np.where(labels > 0, distances, np.inf), labels, names)

    @functools.cached_property
    def obstacles(self) -> Obstacles:
        return self._ground.objects.obstacles_at(self.body_poses)

    def rover_solids(self, name: str) -> tuple[Records, Floats]:
        """A rover's parts as OBSTACLE records at their poses, and the planes that those index."""
        local, planes = solids_of(self._rovers[name].rover)
        solids, X_WL = local.copy(), self.link_poses(name)[local["owner"]]
        solids["position"] = np.einsum("sij,sj->si", X_WL[:, :3, :3], local["position"]) + X_WL[:, :3, 3]
        solids["matrix"] = (X_WL[:, :3, :3] @ local["matrix"].reshape(-1, 3, 3)).reshape(-1, 9)
        return solids, planes


def solids_of(rover: RoverDescription) -> RoverSolids:
    if rover not in _ROVER_SOLIDS:
        _ROVER_SOLIDS[rover] = rover_solids(rover)
    return _ROVER_SOLIDS[rover]


def _rays(origins: ArrayLike, directions: ArrayLike, max_range: float) -> tuple[Floats, Floats]:
    """As many origins as unit directions."""
    try:
        starts, ways = np.broadcast_arrays(np.atleast_2d(np.asarray(origins, float)), np.asarray(directions, float))
    except ValueError as error:
        raise InputError(
            f"cast_rays: origins and directions must each be [ray, xyz], or one (x, y, z): {error}"
        ) from None
    if starts.shape[1:] != (3,) or len(starts) > MAX_RAYS or not 0 < max_range <= MAX_RANGE:
        raise InputError(
            f"cast_rays: takes up to {MAX_RAYS:,} rays as [ray, xyz], and a range of up to {MAX_RANGE:,g} m"
        )
    lengths = np.linalg.norm(ways, axis=1, keepdims=True)
    if not ((np.abs(starts) < 1e8).all() and np.isfinite(lengths).all() and lengths.all()):
        raise InputError("cast_rays: every origin and direction must be finite, and no direction zero")
    return np.array(starts, order="C"), np.array(ways / lengths, order="C")
