"""An elevation grid as the ground uses it, whatever file it came from."""

from dataclasses import dataclass

from grouser.support.arrays import Array
from grouser.world.planets import PlanetName


@dataclass(frozen=True, eq=False)
class Elevation:
    """Heights in metres at the centres of a regular grid whose middle is the world's origin, with no voids."""

    heights: Array  # [row, column]; row 0 is the southern edge and column 0 the western
    cell_size: tuple[float, float]  # x, y
    planet: PlanetName | None = None
    nodata_cells: int = 0  # how many were voids, and have been filled
    location_deg: tuple[float, float] | None = None  # latitude and east longitude of the middle
    north_deg: float = 0.0  # the azimuth of true north at the middle, clockwise from y; not zero on a polar map
    notes: tuple[str, ...] = ()  # what the reader changed or assumed, for the user

    @property
    def size(self) -> tuple[float, float]:
        """x and y, edge to edge."""
        rows, columns = self.heights.shape
        return columns * self.cell_size[0], rows * self.cell_size[1]
