"""The one ground, which wheels, cameras and maps all read."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Floats, Records
from grouser.support.errors import InputError
from grouser.world.planets import PLANETS
from grouser.world.settings import WorldSettings
from grouser.world.soil import load_soil
from grouser.world.terrain.craters import CRATER, list_craters
from grouser.world.terrain.elevation import NORTH_UP_DEG, Elevation
from grouser.world.terrain.horizon import Horizon
from grouser.world.terrain.objects import GroundObjects
from grouser.world.terrain.obstacles import OBSTACLE, Obstacles, list_obstacles
from grouser.world.terrain.placing import place_objects
from grouser.world.terrain.rocks import rock_octaves
from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.ruts import Ruts
from grouser.world.terrain.settings import TerrainSettings
from grouser.world.terrain.surface import make_surface, surface_heights, with_horizon

if TYPE_CHECKING:
    from grouser.world.readers.sdf.world import GazeboWorld

Area = tuple[float, float, float, float]  # west, south, east, north
YARD_SOIL = "sandy-loam"  # of a Gazebo world on the Earth: the firmest, since such a world is made for rigid ground


class Ground:
    """The surface, what lies on it, what it is made of, and the ruts and heaps in it.

    The discs of `clearing` (x, y, radius) are kept free of seeded rocks. `ruts` has a lattice for each rover's
    wheels. A `survey` takes in the whole of a file that is too large to drive on, thinned, to look at.
    """

    def __init__(
        self,
        world: WorldSettings,
        terrain: TerrainSettings,
        seed: int,
        clearing: ArrayLike = (),
        ruts: Sequence[Ruts] = (),
        survey: bool = False,
    ) -> None:
        terrain = terrain.with_defaults()
        self.settings = terrain
        self.seed = seed
        self.elevation: Elevation | None = None
        #: What a Gazebo world gives, if the terrain is one.
        self.gazebo: GazeboWorld | None = None
        if terrain.from_sdf:
            from grouser.world.readers.sdf.world import read_world

            self.gazebo = read_world(terrain, world.planet)
            self.elevation = self.gazebo.elevation
        elif terrain.from_file:
            from grouser.world.readers import read_elevation

            self.elevation = read_elevation(terrain, world.planet, survey)
        self.planet = PLANETS[world.planet or (self.elevation and self.elevation.planet) or "moon"]
        self.planet = self.gazebo.planet if self.gazebo else self.planet
        if world.optical_depth and not self.planet.optical_depth:
            raise InputError("world.optical_depth: the Moon has no air; remove the key, or set world.planet")
        self.optical_depth = self.planet.optical_depth if world.optical_depth is None else world.optical_depth
        #: x and y, edge to edge about the origin; infinite where there is no edge.
        self.size = self.elevation.size if self.elevation else terrain.size or (math.inf, math.inf)
        #: The azimuth of true north at the origin, clockwise from y.
        self.north_deg = self.elevation.north_deg if self.elevation else 0.0
        #: The latitude and east longitude of the origin, if the scenario or the terrain gives them.
        self.location_deg = self.elevation.location_deg if self.elevation else None
        #: The height of z = 0 above the planet's reference surface.
        self.altitude = 0.0
        if self.gazebo:
            self.location_deg, self.altitude, self.north_deg = self.gazebo.location
        if world.latitude_deg is not None and world.longitude_deg is not None:
            self.location_deg = world.latitude_deg, world.longitude_deg
        self.surface = make_surface(terrain, seed, self.elevation)
        if self.gazebo and not self.elevation:
            self.surface.base["datum"] = self.gazebo.level
        #: What was assumed or changed in reading the files, for the user.
        self.notes = list(read.notes if (read := self.gazebo or self.elevation) else ())
        if self.elevation and not (self.gazebo or world.planet or self.elevation.planet):
            self.notes.append("The file names no planet, so the Moon is assumed; world.planet chooses another.")
        #: The wider map that gives the ground beyond the site, if there is one.
        self.horizon: Horizon | None = None
        if terrain.horizon:
            from grouser.world.readers.horizons import NearGround, read_horizon

            near = NearGround(self.planet, self.surface, self.elevation, self.size, self.location_deg, self.north_deg)
            self.horizon = read_horizon(terrain.horizon, near)
            self.surface = with_horizon(self.surface, self.horizon)
            self.location_deg, self.north_deg = self.horizon.location_deg, self.horizon.north_deg
            self.altitude = self.altitude if terrain.from_file else self.horizon.altitude
            self.notes += self.horizon.notes
        if abs(self.north_deg) > NORTH_UP_DEG:
            self.notes.insert(
                0,
                f"y is not north on this map: true north is {self.north_deg % 360:.1f}° clockwise from it. The Sun's "
                "and the wind's directions are from true north; positions, headings and ROS's map frame are along the "
                "map's x and y.",
            )
        self.objects = GroundObjects(rock_octaves(seed, terrain.rocks), np.reshape(clearing, (-1, 3)).astype(float))
        self.objects.add(place_objects(terrain.place, self.surface, self.size, self.notes))
        self.objects.add(self.gazebo.fixed if self.gazebo else ())
        #: How many of the objects are a part of the terrain. They come first, and never move.
        self.terrain_object_count = len(self.objects)
        self.orthoimage = read.orthoimage if read else None
        if terrain.image and (self.gazebo or not self.elevation):
            from grouser.world.readers.orthoimages import read_orthoimage

            sized = terrain.model_copy(update={"size": self.size}) if self.elevation else terrain
            self.orthoimage = read_orthoimage(sized, None, self.notes)
        self.soil = world.soil
        if self.gazebo and world.has_default_soil and self.planet.name == "earth":
            self.soil = load_soil(YARD_SOIL)
            self.notes.append(
                f"No soil is named, so the world's ground is {YARD_SOIL} (keys: world.soil, rover.contact)"
            )
        self.soil_patches = terrain.soft_patches.scattered(seed, clearing) if terrain.soft_patches else []
        self.soil_patches += [place for place in terrain.place if place.kind == "soil"]
        #: One lattice for each rover.
        self.ruts = list(ruts) or [Ruts()]

    @property
    def obstacles(self) -> Obstacles:
        return self.objects.obstacles

    def height(self, x: ArrayLike, y: ArrayLike, time: float = math.inf) -> Floats:
        """The height of the soil at each (x, y), as it had been moved by `time`. Rocks and objects stand on it."""
        east, north = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        return self.undisturbed_height(east, north) - RutView(self.ruts, time).depth(east, north)

    def undisturbed_height(self, x: ArrayLike, y: ArrayLike, finest: float = 0.0) -> Floats:
        """The height before any wheel passed, without the detail that is smaller than `finest`."""
        east, north = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        heights = np.empty(east.size)
        surface_heights(self.surface, east.flatten(), north.flatten(), float(finest), heights)
        return heights.reshape(east.shape)

    def obstacles_in(self, area: Area, smallest: float = 0.0) -> Records:
        """The OBSTACLE records that may reach into an area: all placed solids, and rocks at least `smallest` across."""
        west, south, east, north = map(float, area)
        box = (west, south, east, north)
        return _collect(OBSTACLE, lambda out: list_obstacles(self.surface, self.obstacles, box, float(smallest), out))

    def rocks_in(self, area: Area, size_class: int) -> Records:
        """The seeded rocks of one of `obstacles.rock_octaves` that may reach into an area, as they lay at first."""
        west, south, east, north = map(float, area)
        octave = self.obstacles.rock_octaves[size_class : size_class + 1]
        rocks = self.obstacles._replace(rock_octaves=octave, placed=self.obstacles.placed[:0])
        rocks = rocks._replace(displaced=rocks.displaced[:0])
        return _collect(OBSTACLE, lambda out: list_obstacles(self.surface, rocks, (west, south, east, north), 0.0, out))

    def craters_in(self, area: Area, smallest: float = 0.0) -> Records:
        """The CRATER records centred in an area, seeded and placed, that are at least `smallest` across."""
        west, south, east, north = map(float, area)
        box = (west, south, east, north)
        seeded = _collect(CRATER, lambda out: list_craters(self.surface.craters, box, float(smallest), out))
        placed = self.surface.placed_craters
        inside = (west <= placed["x"]) & (placed["x"] < east) & (south <= placed["y"]) & (placed["y"] < north)
        return np.concatenate([seeded, placed[inside & (placed["diameter"] >= smallest)]])


def _collect(kind: np.dtype, fill: Callable[[Records], int]) -> Records:
    """Call a kernel that lists records, again with more room if they did not fit."""
    found = np.zeros(1024, kind)
    count = fill(found)
    if count > len(found):
        found = np.zeros(count, kind)
        fill(found)
    return found[:count]
