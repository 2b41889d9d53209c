"""Where the Sun, the Earth and the stars stand: at two fixed angles, or as seen from a site at a time."""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.planets import PLANETS, PlanetName
from grouser.world.settings import SunAngles, WorldSettings

_J2000 = 2451545.0  # Julian date
_DAY = 86400.0
_AU = 149_597_870_700.0  # m
_MARS = 4  # its number in ERFA
SOLAR_CONSTANT = 1360.8  # W/m² at 1 au (Kopp and Lean 2011)
_SUN_RADIUS = 695_700_000.0  # m, the IAU's nominal one
_MEAN_ORBIT = {"moon": 1.0, "earth": 1.0, "mars": 1.523679}  # au
_MOON_ORBIT = 384_400_000.0  # m
_SPIN_DEG = {"moon": 13.17635815, "earth": 360.9856123, "mars": 350.89198226}  # a day, against the stars
_TABLE_STEP = 10_800.0  # s between the rows of a track's table, in which the Moon goes 1.6° round the Earth

# The Moon's physical librations in the IAU model (Archinal et al. 2011), down to 0.01°. Each row is an angle E at
# J2000 and its change a day, then its terms in the pole's right ascension (sin E), the pole's declination (cos E)
# and the prime meridian (sin E), all in degrees.
_LIBRATIONS = np.array(
    [
        [125.045, -0.0529921, -3.8787, 1.5419, 3.5610],
        [250.089, -0.1059842, -0.1204, 0.0239, 0.1208],
        [260.008, 13.0120009, 0.0700, -0.0278, -0.0642],
        [176.625, 13.3407154, -0.0172, 0.0068, 0.0158],
        [357.529, 0.9856003, 0.0, 0.0, 0.0252],
    ]
)


class Sky(NamedTuple):
    sun: Floats  # unit vectors in the world
    earth: Floats | None  # seen only from the Moon
    R_WJ: Floats  # from the celestial frame


class Track(NamedTuple):
    """The Sun and the Earth at each of some times. Radii are angles, and the Earth is None from the Earth itself."""

    sun: Floats  # [time, xyz]: unit vectors in the world
    sun_radius: Floats
    irradiance: Floats  # W/m² above the air
    earth: Floats | None
    earth_radius: Floats  # zero without an Earth
    earth_distance: Floats | None  # m


def _track(sun: Floats, earth: Floats | None) -> Track:
    """From the vectors to the two, in metres."""
    distance = np.sqrt((sun * sun).sum(axis=1))
    light = sun / distance[:, None], _SUN_RADIUS / distance, SOLAR_CONSTANT * (_AU / distance) ** 2
    if earth is None:
        return Track(*light, None, np.zeros(len(sun)), None)
    distance = np.sqrt((earth * earth).sum(axis=1))
    return Track(*light, earth / distance[:, None], PLANETS["earth"].radius / distance, distance)


class Sun(ABC):
    """The Sun as seen from the terrain, `time` seconds into a run."""

    @abstractmethod
    def sky(self, time: float) -> Sky: ...

    @abstractmethod
    def track(self, times: ArrayLike) -> Track:
        """At many times, or at one, which gives arrays of one row. It is within 0.002° of `sky`."""

    def direction(self, time: float) -> Floats:
        """The unit vector toward the Sun, in the world."""
        return self.sky(time).sun

    def angles(self, time: float) -> tuple[float, float]:
        """The azimuth, clockwise from the world's y, and the elevation."""
        x, y, z = self.direction(time)
        return math.atan2(x, y) % math.tau, math.atan2(z, math.hypot(x, y))


@dataclass(frozen=True)
class FixedSun(Sun):
    """The stars stand as at the celestial north pole."""

    azimuth: float  # clockwise from the world's y
    elevation: float
    earth: tuple[float, float] | None = None  # the same two angles
    planet: PlanetName = "moon"

    def track(self, times: ArrayLike) -> Track:
        """The Sun and the Earth are at their mean distances."""
        sky, each = self.sky(0.0), np.ones((np.size(times), 1))
        earth = None if sky.earth is None else each * sky.earth * _MOON_ORBIT
        return _track(each * sky.sun * (_AU * _MEAN_ORBIT[self.planet]), earth)

    def sky(self, time: float) -> Sky:
        return Sky(_toward(self.azimuth, self.elevation), _toward(*self.earth) if self.earth else None, np.eye(3))

    def angles(self, time: float) -> tuple[float, float]:
        return self.azimuth % math.tau, self.elevation


def _toward(azimuth: float, elevation: float) -> Floats:
    level = math.cos(elevation)
    return np.array([level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)])


@dataclass(frozen=True)
class MovingSun(Sun):
    """Directions are geometric. The Sun's parallax and aberration, both under 0.01°, are left out."""

    planet: PlanetName
    start: datetime  # UTC
    latitude: float
    longitude: float
    north: float = 0.0  # the azimuth of true north on the map's grid

    def sky(self, time: float) -> Sky:
        from erfa import rx, rz

        R_PJ, sun, earth = _ephemeris(self.planet, self.start, time)
        R_WJ = rz(self.north, rx(math.pi / 2 - self.latitude, rz(math.pi / 2 + self.longitude, R_PJ)))
        if earth is not None:
            earth = R_WJ @ earth * _AU - (0, 0, PLANETS[self.planet].radius)
            earth /= np.linalg.norm(earth)
        return Sky(R_WJ @ sun / np.linalg.norm(sun), earth, R_WJ)

    def track(self, times: ArrayLike) -> Track:
        """Interpolates a table of the ephemeris from which the planet's spin is taken out, and puts that back."""
        seconds = np.asarray(times, float).reshape(-1)
        rows = np.floor(seconds / _TABLE_STEP)
        needed, which = (rows, slice(None)) if len(rows) < 2 else np.unique(rows, return_inverse=True)
        table = np.reshape([_table_span(self.planet, self.start, row) for row in needed.tolist()], (-1, 2, 2, 3))[which]
        ways = table[:, 0] + (seconds / _TABLE_STEP - rows)[:, None, None] * table[:, 1]
        angle = (seconds * (math.radians(_SPIN_DEG[self.planet]) / _DAY))[:, None, None]
        cos, sin, (x_W, y_W, z_W) = np.cos(angle), np.sin(angle), self._planet_axes
        x, y, z = ways[..., :1], ways[..., 1:2], ways[..., 2:]
        ways = (cos * x + sin * y) * x_W + (cos * y - sin * x) * y_W + z * z_W
        earth = None if self.planet == "earth" else ways[:, 1] - (0, 0, PLANETS[self.planet].radius)
        return _track(ways[:, 0], earth)

    @functools.cached_property
    def _planet_axes(self) -> Floats:
        from erfa import rx, rz

        return rz(self.north, rx(math.pi / 2 - self.latitude, rz(math.pi / 2 + self.longitude, np.eye(3)))).T


@functools.lru_cache(maxsize=4096)
def _table_span(planet: PlanetName, start: datetime, row: float) -> Floats:
    first = _table_row(planet, start, row)
    return np.array([first, _table_row(planet, start, row + 1) - first])


@functools.lru_cache(maxsize=4)
def _table_row(planet: PlanetName, start: datetime, row: float) -> Floats:
    """The vectors to the Sun and to the Earth in metres, in the planet's frame less its mean spin since `start`."""
    from erfa import rz
    from erfa import ufunc as erfa

    time = row * _TABLE_STEP
    R_PJ, sun, earth = _ephemeris(planet, start, time)
    if earth is None:
        earth = sun + erfa.epv00(_J2000, _dates(start, time)[1])[0]["p"]
    return _AU * np.array([sun, earth]) @ rz(-math.radians(_SPIN_DEG[planet]) * time / _DAY, R_PJ).T


_DEFAULT = SunAngles()  # checking one takes milliseconds


def make_sun(world: WorldSettings, ground: Ground) -> Sun:
    """The Sun of `world.time` if that is given, and otherwise of `world.sun` or else of a Gazebo world's light."""
    if world.earth and (world.time or ground.planet.name != "moon"):
        raise InputError("world.earth: is for the Moon under a fixed Sun, as world.time places the Earth; remove it")
    if world.time is None:
        angles = (world.sun or _DEFAULT).drawn(ground.seed, 21), (world.earth or _DEFAULT).drawn(ground.seed, 22)
        sun, earth = ((math.radians(azimuth + ground.north_deg), math.radians(up)) for azimuth, up in angles)
        if not world.sun and ground.gazebo and ground.gazebo.sun is not None:
            x, y, z = ground.gazebo.sun
            sun = math.atan2(x, y), math.atan2(z, math.hypot(x, y))
        return FixedSun(*sun, earth if world.earth else None, ground.planet.name)
    if not ground.location_deg:
        raise InputError(
            "world.time needs a site, and the terrain does not give one; add world.latitude_deg and "
            "world.longitude_deg, or give world.sun instead"
        )
    return MovingSun(ground.planet.name, world.time, *map(math.radians, (*ground.location_deg, ground.north_deg)))


def _dates(start: datetime, time: float) -> tuple[float, float]:
    """Days from J2000 in universal time and in terrestrial time."""
    from erfa import ufunc as erfa  # these return a status for years without leap-second data, and do not warn

    universal = (start.timestamp() + time) / _DAY + 2440587.5 - _J2000
    leap_seconds = erfa.dat(start.year, start.month, start.day, 0.0)[0]
    return universal, universal + (32.184 + leap_seconds) / _DAY


def _ephemeris(planet: PlanetName, start: datetime, time: float) -> tuple[Floats, Floats, Floats | None]:
    """The rotation from the celestial frame to the planet's; and in the first, the Sun and the Moon's Earth in au."""
    from erfa import ufunc as erfa

    universal, days = _dates(start, time)
    centuries = days / 36525
    if planet == "mars":
        pole = 317.68143 - 0.1061 * centuries, 52.88650 - 0.0609 * centuries
        return _turned(*pole, 176.630 + _SPIN_DEG["mars"] * days), -erfa.plan94(_J2000, days, _MARS)[0]["p"], None
    earth = erfa.epv00(_J2000, days)[0]["p"]
    if planet == "earth":
        return erfa.c2t00b(_J2000, days, _J2000, universal, 0.0, 0.0), -earth, None
    angles = np.radians(_LIBRATIONS[:, 0] + _LIBRATIONS[:, 1] * days)
    right_ascension = 269.9949 + 0.0031 * centuries + _LIBRATIONS[:, 2] @ np.sin(angles)
    declination = 66.5392 + 0.0130 * centuries + _LIBRATIONS[:, 3] @ np.cos(angles)
    meridian = 38.3213 + _SPIN_DEG["moon"] * days + _LIBRATIONS[:, 4] @ np.sin(angles)
    moon = erfa.moon98(_J2000, days)["p"]
    return _turned(right_ascension, declination, meridian), -(earth + moon), -moon


def _turned(right_ascension_deg: float, declination_deg: float, meridian_deg: float) -> Floats:
    """The rotation from the celestial frame to a planet's, from its pole and prime meridian."""
    from erfa import rx, rz

    to_node = rz(math.radians(90 + right_ascension_deg), np.eye(3))
    return rz(math.radians(meridian_deg), rx(math.radians(90 - declination_deg), to_node))
