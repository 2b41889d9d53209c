"""Latitude and longitude against the world's x and y.

The world is flat. It is laid on the planet as an azimuthal equidistant map about its origin: on WGS 84 for the Earth,
and on a sphere for the others.
"""

import functools
import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import TypeAdapter, WrapValidator

from grouser.support.errors import InputError
from grouser.support.settings import Point, Settings
from grouser.world.ground import Ground
from grouser.world.planets import Planet
from grouser.world.terrain.settings import Latitude, Longitude

_FARTHEST = 100_000.0  # m from the origin


class GeodeticPoint(Settings):
    """An alternative to `[x, y]` in routes and polygons, within 100 km of the origin. The origin's own latitude and
    longitude must be known.
    """

    latitude_deg: Latitude
    """Latitude, negative in the south."""
    longitude_deg: Longitude
    """Longitude, negative in the west."""


_POINT: TypeAdapter[Point] = TypeAdapter(Point, config={"allow_inf_nan": False})


def _either(value: Any, _: Any) -> Any:
    """Checks only the form that was written, so that a message is about that one."""
    is_table = isinstance(value, Mapping | GeodeticPoint) and not any(str(key).isdecimal() for key in dict(value))
    return GeodeticPoint.model_validate(value) if is_table else _POINT.validate_python(value)


#: [x, y], or { latitude_deg = ..., longitude_deg = ... }.
Place = Annotated[Point | GeodeticPoint, WrapValidator(_either)]


def locate(place: Point | GeodeticPoint, ground: Ground, key: str) -> Point:
    """The x and y of a place. `key` says where it is written, for messages."""
    if not isinstance(place, GeodeticPoint):
        return place
    if not ground.location_deg:
        raise InputError(
            f"{key}: is a latitude and a longitude, and the terrain has none; give those of its origin as "
            "world.latitude_deg and world.longitude_deg"
        )
    latitude, longitude = ground.location_deg
    azimuth, _, distance = _figure(ground.planet).inv(longitude, latitude, place.longitude_deg, place.latitude_deg)
    if distance > _FARTHEST:
        raise InputError(
            f"{key}: is {distance / 1000:,.0f} km from the origin, which is at latitude {latitude:.6f} and longitude "
            f"{longitude:.6f}; the limit is {_FARTHEST / 1000:g} km, so check the signs: south and west are negative"
        )
    bearing = math.radians(azimuth + ground.north_deg)
    return distance * math.sin(bearing), distance * math.cos(bearing)


def geodetic(x: float, y: float, ground: Ground) -> tuple[float, float]:
    """The latitude and the longitude of a point, in degrees. Ground that has no location lies about (0, 0)."""
    latitude, longitude = ground.location_deg or (0.0, 0.0)
    azimuth = math.degrees(math.atan2(x, y)) - ground.north_deg
    longitude, latitude, _ = _figure(ground.planet).fwd(longitude, latitude, azimuth, math.hypot(x, y))
    return latitude, longitude


@functools.cache
def _figure(planet: Planet) -> Any:
    from pyproj import Geod

    return Geod(ellps="WGS84") if planet.name == "earth" else Geod(a=planet.radius, f=0.0)
