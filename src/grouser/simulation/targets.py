"""The places that `[require]` names, and how far a stretch of a rover's true path is from each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouser.sensors.scene_view import SceneView
from grouser.simulation.map_edges import check_on_map
from grouser.simulation.names import match_name
from grouser.simulation.require_settings import KeepOut, Located
from grouser.simulation.scene_objects import SceneObjects
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.planar import crosses_itself, polygon_distances, segment_distances
from grouser.world.geodesy import GeodeticPoint, Place, locate
from grouser.world.ground import Ground


class Stretch(NamedTuple):
    """A rover's positions at successive steps, as x + iy."""

    times: Floats
    path: Array


class Target(NamedTuple):
    """A fixed point or polygon, or else the object or rover of that name, wherever it is at the time."""

    label: str
    corners: tuple[complex, ...] = ()


def fixed_target(table: Located, ground: Ground, key: str) -> Target:
    """The point or polygon of a table that names no object."""

    def located(place: Place, key: str) -> complex:
        x, y = locate(place, ground, key)
        if not isinstance(table, KeepOut):  # a zone may reach beyond the map
            check_on_map(ground, x, y, key)
        return complex(x, y)

    if isinstance(table, KeepOut) and table.polygon:
        corners = [located(place, f"{key}.polygon[{index}]") for index, place in enumerate(table.polygon)]
        if crosses_itself(np.array(corners)):
            raise InputError(f"{key}.polygon: its edges cross each other; list the corners in order round it")
        return Target("the polygon", tuple(corners))
    point = located(table.position or GeodeticPoint(**table.model_dump(include={"latitude_deg", "longitude_deg"})), key)
    label = f"[{point.real:g}, {point.imag:g}]" if table.position else f"{table.latitude_deg}°, {table.longitude_deg}°"
    return Target(label, (point,))


class Places:
    def __init__(self, ground: Ground, objects: SceneObjects, view: Callable[[float | None], SceneView]) -> None:
        self._ground, self._objects, self._view = ground, objects, view

    def find(self, table: Located, key: str) -> Target:
        if table.object is not None:
            names = [*self._objects.named, *self._view(None).rovers]
            return Target(match_name(table.object, names, "object", f"{key}.object"))
        return fixed_target(table, self._ground, key)

    def find_object(self, name: str, key: str) -> Target:
        return Target(match_name(name, self._objects.named, "object", key))

    def point(self, target: Target, time: float | None = None) -> complex:
        """Where it is now, or was at a recent time. An object that has been removed is at infinity."""
        if target.corners:
            return target.corners[0]
        view = self._view(time)
        is_there = target.label in view.objects or target.label in view.rovers
        return complex(*view.pose(target.label)[:2, 3]) if is_there else complex(np.inf)

    def distances(self, target: Target, stretch: Stretch) -> Floats:
        """The least distance within each step. It is negative inside a polygon."""
        times, path = stretch
        if len(target.corners) > 1:
            return polygon_distances(path, np.array(target.corners))
        if target.corners or self._has_stood_still(target.label, times[0]):
            return segment_distances(path[:-1], path[1:], self.point(target))
        return abs(path[1:] - np.array([self.point(target, time) for time in times[1:]]))

    def _has_stood_still(self, name: str, since: float) -> bool:
        named = self._objects.named
        return name in named and named[name][0] not in self._ground.objects.log.since(since)["index"]
