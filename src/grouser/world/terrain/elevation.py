"""An elevation grid as the ground uses it, whatever file it came from."""

from dataclasses import dataclass

from grouser.support.arrays import Array, Floats
from grouser.world.planets import PlanetName
from grouser.world.terrain.orthoimage import Orthoimage

#: Up to this angle from true north, y is called north. That takes in every UTM zone.
NORTH_UP_DEG = 3.0


@dataclass(frozen=True, eq=False)
class Elevation:
    """A site, whose centre is the world's origin, and heights in metres on a regular grid that covers it."""

    heights: Array  # [row, column], at the cells' centres, with no voids; row 0 is the southern edge
    cell_size: tuple[float, float]  # x, y
    size: tuple[float, float]  # of the site, edge to edge
    height_range: tuple[float, float]  # the lowest and highest that the file holds in the site
    middle: tuple[float, float] = (0.0, 0.0)  # where the grid's middle is; a site need not be made of whole cells
    planet: PlanetName | None = None  # if the file tells
    nodata_cells: int = 0  # how many of the site's cells were voids
    voids: Array | None = None  # which cells of `heights` were, if any
    location_deg: tuple[float, float] | None = None  # latitude and east longitude of the origin
    north_deg: float = 0.0  # the azimuth of true north at the origin, clockwise from y; not zero on a polar map
    #: 2 x 3, from the world's x and y to the file's own, unless the file has none or the site was reprojected.
    to_map: Floats | None = None
    crs: str | None = None  # of those
    file_format: str = ""
    file_cells: tuple[int, int] = (0, 0)  # columns and rows of the whole file
    thinning: int = 1  # in a survey of a large file, only one in so many rows and columns is kept
    orthoimage: Orthoimage | None = None
    notes: tuple[str, ...] = ()  # what the reader changed or assumed, for the user
