"""Cross-checks what a label states in two ways: the map's location, and the size of its cells."""

import math
from dataclasses import replace

import numpy as np

from grouser.support.arrays import Floats
from grouser.world.readers.georeference import Georeference, describe_place
from grouser.world.readers.globe import Globe, planetocentric
from grouser.world.readers.labels import LatLonBounds, PdsLabel
from grouser.world.readers.stored import StoredGrid

_SAME_SCALE = 0.02  # a map's radius may be anything from the body's polar to its equatorial one
_SAME_PLACE_CELLS = 1.6  # missions count the offsets from 0 or from 1, and to a pixel's corner or to its centre
_SAME_PLACE_DEG = 0.001  # bounds are rounded
_SAME_PLACE_SHARE = 0.002  # of a projection offset: MAP_SCALE may be rounded to three figures
_FLATTENING_DEG = 0.35  # the most by which the two kinds of latitude differ on Mars


def cross_check(grid: StoredGrid, label: PdsLabel) -> None:
    """Correct the location of `grid`, which comes from the projection offsets, if the label's bounds disagree."""
    georef = _georeference(grid, label) if label.bounds or label.per_degree > 0 else None
    if georef is None:
        return
    assert georef.radius
    cell = float(np.linalg.norm(georef.transform[:, 1]))
    by_resolution = math.radians(georef.radius) / label.per_degree if label.per_degree > 0 else cell
    if not label.has_scale:
        north_up = np.array([[1.0], [-np.sign(georef.transform[1, 1])]])
        grid.transform = georef.transform * north_up * (by_resolution / cell)
        georef = replace(georef, transform=grid.transform)
    elif abs(by_resolution / cell - 1) > _SAME_SCALE:
        used = "the second is used, as the bounds agree with it" if label.degrees else "the first is used"
        grid.notes.append(
            f"The label gives a cell's size twice: {cell:.6g} m as its scale, and {by_resolution:.6g} m by its "
            f"{label.per_degree:.6g} pixels per degree; {used}. terrain.cell_size chooses another."
        )
        if label.degrees:
            return  # its place is taken from the bounds too
    if label.bounds:
        _check_place(grid, georef, label, label.bounds)


def _georeference(grid: StoredGrid, label: PdsLabel) -> Georeference | None:
    """The grid's georeference, or None unless it has a known projection."""
    from pyproj import CRS
    from pyproj.exceptions import ProjError

    if grid.transform is None or not grid.crs or not abs(np.linalg.det(grid.transform[:, :2])) > 0:
        return None
    try:
        crs = CRS(grid.crs)
        if not (crs.is_projected and crs.ellipsoid):
            return None
        globe = Globe(crs, label.axis_ratio)
    except ProjError:
        return None
    return Georeference(grid.shape, grid.transform, None, globe, radius=crs.ellipsoid.semi_major_metre)


def _check_place(grid: StoredGrid, georef: Georeference, label: PdsLabel, bounds: LatLonBounds) -> None:
    assert georef.radius
    middle, cell = np.divide(georef.shape[::-1], 2), np.abs(georef.transform[:, :2]).max()
    slack = _SAME_PLACE_CELLS + math.radians(_SAME_PLACE_DEG) * georef.radius / cell  # in cells
    if (true_middle := _middle_by_bounds(georef, label, bounds, slack)) is not None:
        rounding = _SAME_PLACE_SHARE * np.abs(georef.to_map(middle)) / cell if label.degrees else 0.0
        if (np.abs(true_middle - middle) <= slack + rounding).all():
            return
        corrected, used = [_moved(georef, georef.to_map(true_middle - middle))], "the bounds are used"
    else:
        slack_deg = math.degrees(slack * cell / georef.radius)
        if _encloses(bounds, georef.location(middle), slack_deg, label.is_oblate):
            return
        flipped = (_moved(georef, georef.transform[:, 2] * signs) for signs in ((-1, 1), (1, -1), (-1, -1)))
        fits = [[one] * _encloses(bounds, one.location(middle), slack_deg, label.is_oblate) for one in flipped]
        corrected = fits[0] + fits[1] or fits[2]  # one wrong sign is likelier than two
        used = "an offset has the wrong sign, and is reversed"
    if len(corrected) == 1:
        grid.transform = corrected[0].transform
    else:
        used = "the offsets are used. If that is wrong, give world.latitude_deg and world.longitude_deg"
    grid.notes.append(
        f"The label gives its place twice: its projection offsets put the middle at "
        f"{describe_place(georef.location(middle))}, but its bounds are {describe_place((bounds.south, bounds.west))} "
        f"to {describe_place((bounds.north, bounds.east))}; {used}."
    )


def _middle_by_bounds(georef: Georeference, label: PdsLabel, bounds: LatLonBounds, slack: float) -> Floats | None:
    """The pixel at which the bounds' middle lies, if the map is cylindrical and the bounds are as large as it is.

    The middle is the same whether the bounds are of the grid's edges or of its outer pixels' centres.
    """
    if not label.is_cylindrical:
        return None
    latitudes = planetocentric([bounds.south, bounds.north], label.axis_ratio)
    south, north = georef.from_degrees(latitudes, np.full(2, bounds.west + bounds.width / 2))
    per_degree = np.abs(np.diff(georef.from_degrees([0, 0], [0.3, 0.301])[:, 0]))[0] / 0.001
    sizes = bounds.width * per_degree, abs(north[1] - south[1])
    if not np.allclose(sizes, georef.shape[::-1], rtol=_SAME_PLACE_SHARE, atol=slack):
        return None
    middle, turn = (south + north) / 2, 360 * per_degree
    middle[0] -= turn * round((middle[0] - georef.shape[1] / 2) / turn)  # the turn of the globe that the grid is on
    return np.array(middle)


def _moved(georef: Georeference, corner: Floats) -> Georeference:
    return replace(georef, transform=np.column_stack([georef.transform[:, :2], corner]))


def _encloses(bounds: LatLonBounds, place: tuple[float, float] | None, slack_deg: float, is_oblate: bool) -> bool:
    """Whether `place` is within the bounds. A cropped map may keep the original's, so only this can be tested."""
    if place is None:
        return False
    latitude, longitude = place
    along, across = slack_deg + _FLATTENING_DEG * is_oblate, slack_deg / max(math.cos(math.radians(latitude)), 1e-9)
    within_longitudes = (longitude - bounds.west + across) % 360 <= bounds.width + 2 * across
    return bounds.south - along <= latitude <= bounds.north + along and within_longitudes
