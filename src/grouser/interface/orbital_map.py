"""What mission control knows of a site from orbit, and can tell a rover before it starts."""

from dataclasses import dataclass

from grouser.support.arrays import Array, Floats


@dataclass(frozen=True)
class SiteClimate:
    albedo: float  # of the ground
    night: float  # K, of the ground without sunlight
    sky: float  # K
    convection: float  # W/m²/K, between a rover and the air


@dataclass(frozen=True, eq=False)
class Skylines:
    """There is one for every `stride` of the map's rows and columns."""

    stride: int
    azimuths: Floats  # clockwise from the world's y, and rising: only those that are needed
    elevations: Array  # [row, column, azimuth]


@dataclass(frozen=True, eq=False)
class SkyForecast:
    """The Sun and the Earth from now on, and the skylines that may hide them. Angles are in radians."""

    times: Floats
    sun: Floats  # [time, xyz] unit vectors in the world
    sun_radius: float
    irradiance: Floats  # W/m² above the air
    optical_depth: float
    climate: SiteClimate
    ground_skylines: Skylines  # toward the Sun, from the ground
    panel_skylines: Skylines  # and from the height of the rover's panels
    earth: Floats | None = None  # None if nothing depends on it
    antenna_skylines: Skylines | None = None  # toward the Earth, and raised by the radio's mask
    radio_needs_earth: bool = False  # whether the rover's radio is on only with the Earth in sight


@dataclass(frozen=True, eq=False)
class OrbitalMap:
    """`rover.mission.orbital_map`: a coarse elevation map, without rocks or objects."""

    origin: tuple[float, float]
    """The centre of the south-west cell."""
    cell: float
    """The side of a cell."""
    heights: Array
    """The heights [row, column], with row 0 in the south."""
    deadline: float  # the time by which a plan has to end
    sky: SkyForecast | None = None
    """The tracks of the Sun and the Earth, and the skylines from the ground, the panels and the antenna.

    It is `None` if the rover needs neither.
    """

    def covers(self, place: tuple[float, float]) -> bool:
        """Internal: a place may be up to a cell beyond the outermost cells' middles."""
        cells = zip(place, self.origin, self.heights.shape[::-1], strict=True)
        return all(-1 <= (at - first) / self.cell <= count for at, first, count in cells)
