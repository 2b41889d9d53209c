"""Chooses the part of a file to read, and how its cells lie in the world.

A projection's own metres are kept unless it stretches the ground by over 2 %; then true distances are used. A grid that
is rotated, or whose scale varies by over 2 % across the site, is resampled along the world's axes.
"""

import math
from dataclasses import dataclass

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.readers.georeference import Georeference
from grouser.world.readers.stored import MAX_CELLS
from grouser.world.terrain.settings import TerrainSettings

DEFAULT_SIDE = 2000  # cells of the site that is taken from a file too large to hold, unless terrain.size is given
MARGIN = 2  # cells round the site, for interpolation up to its edge
_TOLERATED_STRETCH = 0.02  # of a projection against the ground; UTM and polar maps stay within it


@dataclass(frozen=True, eq=False)
class Site:
    """A rectangle of ground about the world's origin. Pairs are (x, y) or (column, row)."""

    center: Floats  # in the file's pixels
    size: Floats  # metres
    steps: Floats  # 2 x 2: metres along the world's x and y (rows) for one column and one row
    north_deg: float
    curved: bool  # the file's scale changes too much across the site for `steps` to serve

    @property
    def cell_size(self) -> Floats:
        return np.linalg.norm(self.steps, axis=0)

    @property
    def cell_count(self) -> float:
        return float((self.size / self.cell_size).prod())

    @property
    def aligned(self) -> bool:
        """Whether the file's cells can be used as they are."""
        return not self.curved and _is_upright(self.steps)

    def span(self, axis: int) -> slice:
        """The columns (axis 0) or rows whose centres are in an aligned site; at least one."""
        half = self.size[axis] / self.cell_size[axis] / 2
        first, stop = (math.floor(self.center[axis] + side * half + 0.5) for side in (-1, 1))
        return slice(first, stop) if stop > first else slice(int(self.center[axis]), int(self.center[axis]) + 1)


def choose_site(georef: Georeference, settings: TerrainSettings, whole: bool, notes: list[str]) -> Site:
    """The site that the settings ask for. With `whole`, one of no given size is not cut down to fit in memory."""
    cells = np.array(georef.shape[::-1], float)
    center = _center(georef, settings)
    steps, north_deg, stretched = _steps(georef, center, notes)
    room = 2 * np.minimum(center, cells - center)  # cells
    if georef.wraps:
        room[0] = cells[0]
    size = np.array(settings.size) if settings.size else np.abs(steps) @ room
    if not settings.size and room.prod() > MAX_CELLS and not whole:
        size = np.abs(steps) @ np.minimum(room, DEFAULT_SIDE)
        notes.append(
            f"The file has {georef.shape[1]:,} x {georef.shape[0]:,} cells, so only {size[0]:,.0f} x {size[1]:,.0f} m "
            "are read; choose the site with terrain.center and terrain.size."
        )
    rows = size[1] / np.linalg.norm(steps[:, 1])
    varies = georef.globe is not None and not georef.trust_steps and _scale_varies(georef, center, rows / 2)
    curved = stretched and (varies or not _is_upright(steps))
    if varies and not settings.size:
        notes.append("The cells have their true size only near the centre; choose a site with terrain.size.")
    site = Site(center, size, steps, north_deg, bool(settings.size) and curved)
    largest = room * site.cell_size
    if site.aligned and (size > largest + site.cell_size * 0.999).any():
        raise InputError(
            f"terrain.size: {size[0]:g} x {size[1]:g} m reaches past the file's edge; at most "
            f"{largest[0]:.6g} x {largest[1]:.6g} m fit about that centre"
        )
    return site


def _is_upright(steps: Floats) -> bool:
    return bool(abs(steps[0, 1]) <= 1e-6 * abs(steps[1, 1]) and abs(steps[1, 0]) <= 1e-6 * abs(steps[0, 0]))


def _center(georef: Georeference, settings: TerrainSettings) -> Floats:
    cells = np.array(georef.shape[::-1], float)
    if settings.center_deg:
        if not georef.globe:
            raise InputError(
                "terrain.center_deg: the file has no latitude and longitude; give terrain.center in metres"
            )
        key, center = "center_deg", georef.from_degrees(*settings.center_deg)
    elif settings.center_map:
        key, center = "center_map", georef.from_map(settings.center_map)
    else:
        offset = settings.center or (0.0, 0.0)
        key, center = "center", cells / 2 + np.linalg.solve(_steps(georef, cells / 2, [])[0], offset)
    if georef.wraps:
        center[0] %= cells[0]
    if ((center >= 0) & (center <= cells)).all():
        return center
    raise InputError(f"terrain.{key}: {list(getattr(settings, key))} is off the file. {describe_extent(georef)}")


def describe_extent(georef: Georeference) -> str:
    """The valid range of each of the three settings that choose a centre, in words."""
    cells = np.array(georef.shape[::-1], float)
    half = np.abs(_steps(georef, cells / 2, [])[0]) @ cells / 2
    (west, south), (east, north) = np.sort(georef.to_map(np.outer((0, 1), cells)), axis=0)
    text = (
        f"terrain.center is metres from its middle, within ±{half[0]:.7g} and ±{half[1]:.7g}; terrain.center_map is "
        f"its own x and y, {west:.9g} to {east:.9g} and {south:.9g} to {north:.9g}"
    )
    if middle := georef.location(cells / 2):
        text += f"; terrain.center_deg is latitude and longitude, [{middle[0]:.5f}, {middle[1]:.5f}] at its middle"
    return text


def _steps(georef: Georeference, pixel: Floats, notes: list[str]) -> tuple[Floats, float, bool]:
    """`Site.steps` at a pixel, the azimuth of north there, and whether the steps were measured on the globe."""
    nominal = georef.nominal_steps
    # On a grid in degrees, a column has no width at the pole itself.
    true = georef.true_steps(np.clip(pixel, 0.25, np.subtract(georef.shape[::-1], 0.25)))
    if true is None or np.linalg.det(true) == 0:
        if nominal is None:
            raise InputError("its latitudes lie off the globe; check terrain.units")
        return nominal, 0.0, False
    if nominal is None:
        return _squared(true), 0.0, True
    to_map = nominal @ np.linalg.inv(true)  # from east and north
    stretches = np.linalg.svd(to_map, compute_uv=False)
    north_deg = math.degrees(math.atan2(*to_map[:, 1]))
    if georef.trust_steps or np.abs(stretches - 1).max() <= _TOLERATED_STRETCH:
        return nominal, north_deg, False
    worst = max(stretches, key=lambda stretch: abs(stretch - 1))
    notes.append(f"The projection stretches the ground here by a factor of {worst:.3g}; true distances are used.")
    if np.ptp(stretches) < 1e-3 * worst:  # a conformal map keeps its axes
        return nominal / stretches.mean(), north_deg, False
    return _squared(true), 0.0, True


def _squared(steps: Floats) -> Floats:
    """Zero the small skew terms that come from measuring along a parallel."""
    return np.where(np.abs(steps) < 0.002 * np.linalg.norm(steps, axis=0), 0.0, steps)


def _scale_varies(georef: Georeference, center: Floats, rows: float) -> bool:
    """Whether a column's width differs much between the site's middle and its edges, `rows` to either side."""
    steps = [georef.true_steps(np.add(center, (0, side * rows))) for side in (0, -1, 1)]
    widths = np.array([math.nan if step is None else np.linalg.norm(step[:, 0]) for step in steps])
    return not np.abs(widths - widths[0]).max() <= _TOLERATED_STRETCH * widths[0]
