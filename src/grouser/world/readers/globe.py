"""A file's coordinate system on its body: from its x and y to latitude and longitude, and to metres on the ground."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Floats
from grouser.world.planets import PLANETS, PlanetName

_SAME_BODY = 0.02  # relative difference of radii; maps of Mars use anything from its polar to its equatorial one


class Globe:
    """Degrees are east longitude and planetocentric latitude; on the Earth, geodetic latitude, as everyone gives it.

    `label_axis_ratio` is the polar over the equatorial radius, if a label says that its latitudes are planetographic
    although its projection is of a sphere. pyproj is imported only for files that have a coordinate system.
    """

    def __init__(self, crs: Any, label_axis_ratio: float = 1.0) -> None:
        from pyproj import Transformer

        self._geod = crs.get_geod()
        self.in_degrees = crs.is_geographic or not crs.is_projected
        degrees = _east_degrees(crs)
        as_stored = self.in_degrees and degrees == crs.geodetic_crs
        self._inverse = None if as_stored else Transformer.from_crs(crs, degrees, always_xy=True)
        on_earth = body_of_radius(self._geod.a) == "earth"
        self._axis_ratio = 1.0 if on_earth else self._geod.b / self._geod.a
        # PROJ's projections give planetographic latitudes. A GeoTIFF keeps only the name of a planetocentric system.
        names = [axis.name for axis in degrees.axis_info] + [crs.name] * as_stored
        own_ratio = label_axis_ratio if self._axis_ratio == 1 and not on_earth else self._axis_ratio
        self._file_axis_ratio = 1.0 if "ocentric" in " ".join(names).lower() else own_ratio

    @property
    def is_planetographic(self) -> bool:
        """Whether the file's own latitudes are planetographic. This class takes and gives planetocentric ones."""
        return bool(self._file_axis_ratio != 1)

    def to_degrees(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """Longitude and latitude."""
        longitude, latitude = self._inverse.transform(x, y) if self._inverse else (x, y)
        return longitude, planetocentric(latitude, self._file_axis_ratio)

    def to_map(self, longitude: ArrayLike, latitude: ArrayLike) -> tuple[Any, Any]:
        own = longitude, planetocentric(latitude, 1 / self._file_axis_ratio)
        return self._inverse.transform(*own, direction="INVERSE") if self._inverse else own

    def offset(self, start: tuple[float, float], end: tuple[float, float]) -> Floats:
        """Metres east and north along the geodesic from one latitude and longitude to another."""
        latitudes = planetocentric([start[0], end[0]], 1 / self._axis_ratio)
        azimuth, _, distance = self._geod.inv(start[1], latitudes[0], end[1], latitudes[1])
        return np.multiply(distance, (np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))))

    def places_around(self, origin: tuple[float, float], east: Floats, north: Floats) -> tuple[Floats, Floats]:
        """The latitudes and longitudes that lie at those offsets from `origin`."""
        start = np.full(east.shape, origin[1]), np.full(east.shape, planetocentric(origin[0], 1 / self._axis_ratio))
        longitude, latitude, _ = self._geod.fwd(*start, np.degrees(np.arctan2(east, north)), np.hypot(east, north))
        return planetocentric(latitude, self._axis_ratio), longitude


def planetocentric(latitude_deg: ArrayLike, axis_ratio: float) -> Any:
    """From a planetographic latitude: tan φ' = (b / a)² tan φ. The ratio a / b converts the other way."""
    if axis_ratio == 1:
        return latitude_deg
    latitude = np.radians(latitude_deg)
    with np.errstate(invalid="ignore"):  # PROJ gives infinity for a point that is off the globe
        return np.degrees(np.arctan2(axis_ratio**2 * np.sin(latitude), np.cos(latitude)))


def body_of_radius(radius: float) -> PlanetName | None:
    return next((body.name for body in PLANETS.values() if abs(radius / body.radius - 1) < _SAME_BODY), None)


def _east_degrees(crs: Any) -> Any:
    """A geographic CRS in degrees east. The file's own may count west, as on Mars, or in grads from Paris."""
    from pyproj.crs import GeographicCRS
    from pyproj.crs.datum import CustomDatum

    geodetic = crs.geodetic_crs
    axes = {(axis.direction, round(np.degrees(axis.unit_conversion_factor), 6)) for axis in geodetic.axis_info[:2]}
    if axes == {("east", 1), ("north", 1)} and not geodetic.prime_meridian.longitude:
        return geodetic
    return GeographicCRS(datum=CustomDatum(ellipsoid=crs.ellipsoid))
