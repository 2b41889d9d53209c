"""Lists what a view sees: patches of ground, facets of solids, and the shadows that fall into it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from grouser.render import casters, shadows, terrain
from grouser.render.relief_shadows import ReliefShadowMaps, ReliefShadows
from grouser.render.scenery import Scenery
from grouser.render.stopwatch import Stopwatch
from grouser.render.tiles import make_tiles, turn_to_sun
from grouser.render.tracks import TrackCache, Tracks
from grouser.render.view import Pinhole, make_view
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.support.pictures import Texture
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts
from grouser.world.terrain.surface import surface_heights

_ROVER_RANGE = 4000.0  # in a rover's radii: how far off it is drawn
_FARTHEST = 1e5, 8e5  # m beyond the last tile, without a horizon map and with one

_ZENITH = np.array([0, 0, 1.0])  # a Sun that casts the shortest shadows
_Chosen = list[tuple[casters.Casters, Array]]
#: Arrays of SOLIDs, each with the indices of those that may be in view.
SolidGroups = list[tuple[Records, Array]]
#: A renderer's own listing of their facets in a view. It sets each solid's `facets`, and returns their number.
FacetLister = Callable[[Records, SolidGroups], int]


class Listing(NamedTuple):
    views: Records
    tracks: Tracks
    patches: Records
    facets: int
    shadows: int  # how many of the lister's
    relief_shadows: ReliefShadows | None  # if the view is lit


class Lister:
    """Owns the caches and the lists, which the next view overwrites."""

    def __init__(
        self,
        ground: Ground,
        rovers: Sequence[RoverDescription],
        ruts: Ruts | None,
        textures: Sequence[Texture],
        stopwatch: Stopwatch,
    ) -> None:
        self._ground, self._stopwatch = ground, stopwatch
        self.scenery = Scenery(ground, rovers, textures)
        self.tiles, self.patches = make_tiles(), terrain.make_patches()
        self.tracks = TrackCache(sorted(ground.ruts, key=lambda layer: layer is not ruts))
        self.relief_shadows = ReliefShadowMaps(ground.surface, self.tracks)
        self.shadows = shadows.make_shadows(8000)
        self._frames = self._suns = 0
        self._sun = np.zeros(3)

    def set_scene(self, sun: Floats, azimuth: float, X_WL: Sequence[Floats], poses: Floats | None, time: float) -> None:
        """The terrain's horizons are traced toward `azimuth`."""
        if not np.array_equal(sun, self._sun):
            self._sun, self._suns = sun, self._suns + 1
        turn_to_sun(self.tiles, azimuth)
        self.tracks.set_time(time)
        self.scenery.pose_objects(self._ground.objects.poses.copy() if poses is None else poses)
        for rover, links in zip(self.scenery.rovers, X_WL, strict=True):
            rover.set_pose(links)
            shade = casters.terrain_shade(self._ground.surface, links[0, :3, 3].copy(), sun)
            rover.parts["shade_height"], rover.parts["shade_distance"] = shade

    def view(self, pinhole: Pinhole, X_WC: Floats) -> Records:
        place = np.array(X_WC[:3, 3], float)
        surface_heights(self._ground.surface, place[:1], place[1:2], 0.0, place[2:])
        altitude = abs(X_WC[2, 3] - place[2])
        return make_view(pinhole, X_WC, altitude, _FARTHEST[self._ground.horizon is not None])

    def list_view(self, views: Records, lit: bool, list_facets: FacetLister) -> Listing:
        eye, scenery = views[0]["eye"], self.scenery
        self._frames += 1
        with self._stopwatch("tiles"):
            tracks = self.tracks.around(eye)
            count = terrain.choose_patches(views, self.tiles, self._ground.surface, tracks, self._frames, self.patches)
        with self._stopwatch("solids"):
            fields = [(field, self._choose(views, field, lit)) for field in scenery.around(eye)]
            rovers = [
                (one.parts, np.arange(len(one.parts))) for one in scenery.rovers if one.is_within(eye, _ROVER_RANGE)
            ]
            facets = list_facets(views, rovers + [(field.solids, chosen) for field, chosen in fields])
            shadow_count = self._list_shadows(views, fields) if lit else 0
            relief = self.relief_shadows.seen_from(views, tracks, self._sun) if lit else None
        return Listing(views, tracks, self.patches.meshes[:count], facets, shadow_count, relief)

    def _choose(self, views: Records, field: casters.Casters, lit: bool) -> Array:
        chosen = np.empty(len(field.solids), np.int64)
        chosen = chosen[: casters.choose_solids(views, field, self._sun if lit else _ZENITH, chosen)]
        if lit:
            casters.light_solids(
                self._ground.surface, field, chosen, self._sun, self._suns, np.empty(field.shapes.shape[1:])
            )
        return chosen

    def _list_shadows(self, views: Records, fields: _Chosen) -> int:
        count = 0
        for field, chosen in fields:
            count = shadows.list_shadows(views, field, chosen, self._sun, self.shadows, count)
        if count <= len(self.shadows.prisms):
            return count
        self.shadows = shadows.make_shadows(2 * count)
        return self._list_shadows(views, fields)
