"""What the terrain hides: the skyline from a place, how much of a disc stands above it, and lines of sight."""

import math

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Array, Floats
from grouser.world.ground import Ground
from grouser.world.terrain.sightlines import NEAREST, find_crests

_STEEPEST = math.pi / 2 - 1e-9
_GRAZING = 1e-9  # a tangent, by which a line along a plane still clears it


def disc_share(above: ArrayLike, radius: ArrayLike) -> Floats:
    """The share of a disc that shows over a level edge, when its centre is the angle `above` that edge.

    It is the circular segment: ½ + (t √(1 − t²) + asin t) / π for t = above / radius.
    """
    t = np.minimum(np.maximum(np.divide(above, np.maximum(radius, 1e-12)), -1.0), 1.0)
    return 0.5 + (t * np.sqrt(1.0 - t * t) + np.arcsin(t)) / math.pi


def angles_of(directions: Floats) -> tuple[Floats, Floats]:
    """The azimuths, clockwise from the world's y, and the elevations of vectors [..., xyz]."""
    x, y, z = directions[..., 0], directions[..., 1], directions[..., 2]
    return np.arctan2(x, y), np.arctan2(z, np.hypot(x, y))


class Skyline:
    """The skyline of the undisturbed terrain, without its rocks and objects.

    With a horizon map the planet curves, and the ground counts out to that map's reach. Without one it is flat and
    counts to 8 km, as in the cameras' shadows. Points and directions are [n, xyz] in the world, or one for all, and a
    point under the ground is raised onto it. The results have one value a ray, and no axis if there is one of each.
    """

    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self.reach = float(ground.surface.base[0]["reach"])

    def elevation(self, points: ArrayLike, azimuths: ArrayLike, within: ArrayLike | None = None) -> Floats:
        """Of the skyline above the world's level, at azimuths clockwise from the world's y.

        With `within`, only the ground up to that distance counts.
        """
        length = self.reach if within is None else within
        return np.arctan(self._trace(points, azimuths, length, -math.inf, math.inf)[..., 0])

    def visible(self, points: ArrayLike, directions: ArrayLike, radius: ArrayLike) -> Floats:
        """The share of a distant disc that is above the skyline, which is taken as level across it."""
        azimuth, elevation = angles_of(np.asarray(directions, float))
        margin = np.add(radius, 1e-6)
        low, high = np.maximum(elevation - margin, -_STEEPEST), np.minimum(elevation + margin, _STEEPEST)
        tangents = self._trace(points, azimuth, self.reach, np.tan(low), np.tan(high))[..., 0]
        return disc_share(elevation - np.arctan(tangents), radius)

    def in_sight(self, a: ArrayLike, b: ArrayLike) -> bool:
        """Whether the straight line between two points clears the ground, however long it is."""
        ends = np.array([a, b], float)
        east, north = ends[1, :2] - ends[0, :2]
        if (length := math.hypot(east, north)) < 2 * NEAREST:
            return True
        ends[:, 2] = np.maximum(ends[:, 2], self.ground.undisturbed_height(ends[:, 0], ends[:, 1]))
        azimuth, rises = math.atan2(east, north), (ends[::-1, 2] - ends[:, 2]) / length + _GRAZING
        # Each end looks as far as the middle, since the steps grow with the distance.
        return bool((self._trace(ends, [azimuth, azimuth + math.pi], 0.5 * length, rises, rises)[:, 0] < rises).all())

    def is_mapped(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Whether each place is on the site or on the horizon map. The ground elsewhere is invented."""
        ground = self.ground
        site = ground.horizon.site if ground.horizon else ground.size
        on_site = (np.abs(x) <= site[0] / 2) & (np.abs(y) <= site[1] / 2)
        return on_site | ground.horizon.covers(x, y) if ground.horizon else on_site

    def _trace(
        self, points: ArrayLike, azimuths: ArrayLike, length: ArrayLike, low: ArrayLike, high: ArrayLike
    ) -> Floats:
        """[..., tangent and distance], exact between the tangents `low` and `high`."""
        starts = np.asarray(points, float)
        shape = np.broadcast(starts[..., 0], azimuths, low).shape
        rays, found = np.empty((*shape, 7)), np.empty((*shape, 2))
        rays[..., :3], rays[..., 3], rays[..., 4], rays[..., 5], rays[..., 6] = starts, azimuths, length, low, high
        find_crests(self.ground.surface, rays.reshape(-1, 7), found.reshape(-1, 2))
        return found
