"""Where a stored grid lies: on which body, at what latitude and longitude, and how large its cells are there."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.planets import PLANETS, PlanetName
from grouser.world.readers.globe import Globe, body_of_radius
from grouser.world.readers.stored import StoredGrid
from grouser.world.terrain.settings import TerrainSettings
from grouser.world.terrain.units import METRES, unit_named

# PROJ's latitudes near a pole are good to about a decimetre. The error falls as the distance from the pole grows.
_AT_POLE_DEG = 1e-7
_SHORTEST_BASE = 50.0  # m over which a projection's scale is measured
_LARGEST_DEGREE_CELL = 0.01  # a smaller cell with no unit, far from the origin, is more likely degrees than metres


@dataclass(frozen=True, eq=False)
class Georeference:
    """Maps pixels to the file's coordinates. A pixel is (column, row), from the first cell's outer corner."""

    shape: tuple[int, int]  # rows, columns
    transform: Floats  # 2 x 3, from pixels to the file's x and y
    nominal_steps: Floats | None  # 2 x 2: metres along x and y (rows) for a column and a row; None in degrees
    globe: Globe | None = None
    trust_steps: bool = False  # the user gave them, so the projection's own scale is not looked at
    planet: PlanetName | None = None
    radius: float | None = None  # of the body, as the file has it
    length_unit: str | None = None  # of x and y
    height_unit: str | None = None  # of a vertical axis in the coordinate system
    is_placed: bool = True  # whether the file has an x and a y of its own

    def to_map(self, pixels: ArrayLike) -> Floats:
        return np.asarray(pixels) @ self.transform[:, :2].T + self.transform[:, 2]

    def from_map(self, points: ArrayLike) -> Floats:
        return (np.asarray(points) - self.transform[:, 2]) @ np.linalg.inv(self.transform[:, :2]).T

    def location(self, pixel: ArrayLike) -> tuple[float, float] | None:
        """Latitude and east longitude, in [−180, 180). A pole gets the longitude whose north is along the map's y."""
        if self.globe:
            x, y = self.to_map(pixel)
            longitude, latitude = self.globe.to_degrees(x, y)
            if not self.globe.in_degrees and abs(abs(latitude) - 90) < _AT_POLE_DEG:
                longitude = self.globe.to_degrees(x, y - math.copysign(_SHORTEST_BASE, latitude))[0]
            if math.isfinite(longitude) and abs(latitude) <= 90.001:  # a rounded scale can overshoot the pole
                return float(np.clip(latitude, -90, 90)), float((longitude + 180) % 360 - 180)
        return None

    def from_degrees(self, latitude: ArrayLike, longitude: ArrayLike) -> Floats:
        assert self.globe
        x, y = self.globe.to_map(longitude, latitude)
        if self.globe.in_degrees:  # unwrap the longitude to within 180° of the file's middle
            middle = self.to_map(np.divide(self.shape[::-1], 2))[0]
            x = (np.asarray(x) - middle + 180) % 360 - 180 + middle
        with np.errstate(invalid="ignore"):
            return self.from_map(np.stack([x, y], axis=-1))

    def true_steps(self, pixel: Floats) -> Floats | None:
        """Metres east and north on the ground (rows) for one column and one row at a place, by central differences."""
        here, nominal = self.location(pixel), self.nominal_steps
        if not (self.globe and here):
            return None
        steps = []
        for axis, way in enumerate(np.eye(2)):
            base = 0.01 if nominal is None else max(0.01, _SHORTEST_BASE / math.hypot(*nominal[:, axis]))  # in cells
            ends = {side: self.location(pixel + side * way) for side in (base, -base)}
            slopes = [self.globe.offset(here, end) / side for side, end in ends.items() if end]
            if not slopes:
                return None
            steps.append(np.mean(slopes, axis=0))
        return np.transpose(steps)

    @property
    def wraps(self) -> bool:
        """Whether the grid goes all round the globe, so that its last column adjoins its first."""
        rows, columns = self.shape
        first, last = self.location((0.5, rows / 2)), self.location((columns - 0.5, rows / 2))
        middle = self.location((columns / 2, rows / 2))
        if not (first and last and middle) or abs(first[0] - middle[0]) > 1e-6:
            return False
        return abs((first[1] - last[1]) % 360 * columns / 360 - 1) < 0.1


def find_georef(
    grid: StoredGrid, settings: TerrainSettings, planet: PlanetName | None, notes: list[str]
) -> Georeference:
    """`planet` is the scenario's, which gives the radius for a grid in degrees that names no body."""
    given = None if grid.from_points else settings.cell_size
    if grid.transform is None:
        assert given
        transform = np.array([[given[0], 0, 0], [0, -given[1], given[1] * grid.shape[0]]])
        length_unit: str | None = None if settings.units == "deg" else settings.units
        return Georeference(
            grid.shape, transform, transform[:, :2], planet=grid.planet, length_unit=length_unit, is_placed=False
        )
    transform = grid.transform
    if not np.isfinite(transform).all() or np.linalg.det(transform[:, :2]) == 0:
        raise InputError("its georeferencing gives the cells no size; export it again")
    crs = _parse(grid.crs, notes)
    unit: str | None = settings.units or grid.unit
    if unit == "deg" and not (crs and crs.is_geographic):
        crs = _sphere(grid.planet or planet)
    elif not crs and not unit and not given:
        _check_not_degrees(grid.shape, transform)
        if not grid.from_points:
            notes.append("The file has no coordinate system, so metres are assumed; terrain.units chooses another.")
    globe = _globe(crs, grid, unit, notes) if crs and crs.ellipsoid else None
    steps = None
    if not (globe and globe.in_degrees):
        linear = crs is not None and not crs.is_geographic
        unit = unit or (unit_named(crs.axis_info[0].unit_name) if linear else None)
        steps = transform[:, :2] * (METRES[unit] if unit else crs.axis_info[0].unit_conversion_factor if linear else 1)
    if given:
        if steps is None or not np.allclose(np.linalg.norm(steps, axis=0), given, rtol=1e-3):
            notes.append("terrain.cell_size replaces the file's own size of a cell.")
        steps = transform[:, :2] / np.linalg.norm(transform[:, :2], axis=0) * given
    radius = crs.ellipsoid.semi_major_metre if crs and crs.ellipsoid else None
    body = body_of_radius(radius) if radius else None
    if radius and not body:
        notes.append(f"The file's body, of radius {radius / 1000:,.0f} km, is not the Moon, Mars or the Earth.")
    elif radius and grid.planet and body != grid.planet:
        notes.append(
            f"The label's target is {grid.planet}, but its radius, {radius / 1000:,.0f} km, is that of {body}; the "
            "target sets the gravity, and the radius the latitude and longitude. world.planet chooses another."
        )
    if globe and globe.is_planetographic:
        notes.append(
            "The file's projection or label makes its latitudes planetographic. They are converted to planetocentric, "
            "as terrain.center_deg and latitude_deg always are; terrain.center_map takes the file's own figures."
        )
    vertical = next((axis.unit_name for axis in crs.axis_info if axis.direction == "up"), "") if crs else ""
    length_unit = None if unit == "deg" else unit
    return Georeference(
        grid.shape, transform, steps, globe, bool(given), grid.planet or body, radius, length_unit, unit_named(vertical)
    )


def describe_place(place: tuple[float, float] | None) -> str:
    """A latitude and longitude in words."""
    if place is None:
        return "a point off the globe"
    latitude, longitude = place[0], (place[1] + 180) % 360 - 180
    return f"{abs(latitude):.5f}° {'NS'[latitude < 0]}, {abs(longitude):.5f}° {'EW'[longitude < 0]}"


def _parse(text: str | None, notes: list[str]) -> Any:
    if not text:
        return None
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        crs = CRS(text)
    except CRSError:
        notes.append("The file's coordinate system cannot be read, and is ignored.")
        return None
    return crs.source_crs if crs.is_bound else crs


def _sphere(planet: PlanetName | None) -> Any:
    if not planet:
        raise InputError('is in degrees and names no body; set world.planet to "moon", "mars" or "earth"')
    return _parse("EPSG:4326" if planet == "earth" else f"+proj=longlat +R={PLANETS[planet].radius}", [])


def _corners(shape: tuple[int, int], transform: Floats) -> Floats:
    """The x (first row) and y of the first and last cells' centres."""
    return transform @ [[0.5, shape[1] - 0.5], [0.5, shape[0] - 0.5], [1, 1]]


def _fits_degrees(corners: Floats) -> bool:
    return bool(np.abs(corners[0]).max() <= 361 and np.abs(corners[1]).max() <= 90.001)


def _check_not_degrees(shape: tuple[int, int], transform: Floats) -> None:
    corners, cell = _corners(shape, transform), np.abs(transform[:, :2]).max()
    if (
        _fits_degrees(corners)
        and cell < _LARGEST_DEGREE_CELL
        and np.abs(corners).max() > 3 * np.ptp(corners, axis=1).max()
    ):
        raise InputError(
            f'has cells of {cell:.3g} and no unit: likely degrees. Set terrain.units = "deg" and world.planet, '
            'or terrain.units = "m"'
        )


def _globe(crs: Any, grid: StoredGrid, unit: str | None, notes: list[str]) -> Globe | None:
    """The file's `Globe`, or None if its CRS cannot be right, as when a tool invented one for a local grid."""
    from pyproj.exceptions import ProjError

    assert grid.transform is not None
    corners = _corners(grid.shape, grid.transform)
    try:
        globe = Globe(crs, grid.axis_ratio)
    except ProjError:
        notes.append("The file's projection is unknown, so its latitude and longitude are too.")
        return None
    if globe.in_degrees and unit in METRES:
        return None
    if globe.in_degrees and not _fits_degrees(corners):
        raise InputError(
            'is tagged as degrees, but its coordinates lie off the globe; set terrain.units = "m" or the like'
        )
    if crs.utm_zone and corners[0].min() <= 0 and np.abs(corners).max() < 1e5:
        notes.append(f"The grid lies outside its tag, {crs.name[:60]}, so it is taken as local, with no location.")
        return None
    return globe
