"""The pilot's global map, put together from its charts, and written as GeoTIFF and PLY."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from grouser.interface.guidance import UNKNOWN, Chart
from grouser.support.arrays import Array, Floats
from grouser.world.ground import Ground

VERSION = 1
#: Of UNKNOWN, FREE, DOUBTFUL and BLOCKED.
COLORS = np.array([(60, 60, 70), (190, 188, 182), (245, 175, 40), (220, 45, 45)], np.uint8)
_LEGEND = "0 unknown, 1 free, 2 doubtful, 3 blocked"
_MOST_CELLS = 25_000_000


@dataclass(frozen=True, eq=False)
class GlobalMap:
    """Arrays are [row, column], with row 0 in the south."""

    origin: Floats  # the south-west corner
    cell: float
    heights: Array  # NaN where the ground has not been seen
    marks: Array

    @classmethod
    def of(cls, charts: Sequence[Chart]) -> Self:
        """Later charts lie over earlier ones. The earliest are left out of a map that would be too large."""
        cell, layers = charts[-1].hazards.cell, [(chart.heights, chart.hazards.cells) for chart in charts]
        lows = np.round([np.divide(chart.hazards.origin, cell)[::-1] for chart in charts]).astype(int)
        highs = lows + [marks.shape for _, marks in layers]
        low, high = lows.min(axis=0), highs.max(axis=0)
        if np.prod(high - low) > _MOST_CELLS and len(charts) > 1:
            return cls.of(charts[1:])
        heights, marks = np.full(high - low, np.nan, np.float32), np.zeros(high - low, np.uint8)
        for (south, west), (north, east), (new_heights, new_marks) in zip(lows - low, highs - low, layers, strict=True):
            np.copyto(heights[south:north, west:east], new_heights, where=np.isfinite(new_heights))
            np.copyto(marks[south:north, west:east], new_marks, where=new_marks != UNKNOWN)
        return cls(cell * low[::-1], cell, heights, marks)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """West, east, south and north."""
        (west, south), (rows, columns) = self.origin.tolist(), self.marks.shape
        return west, west + columns * self.cell, south, south + rows * self.cell

    def geotiff(self, ground: Ground) -> bytes:
        """Two bands, heights and marks, in the world's x and y. Only the planet and the site come from `ground`."""
        from rasterio.io import MemoryFile
        from rasterio.transform import Affine

        west, _, _, north = self.extent
        layout = {"height": self.marks.shape[0], "width": self.marks.shape[1], "count": 2, "dtype": "float32"}
        place = {"crs": _site_crs(ground), "transform": Affine(self.cell, 0, west, 0, -self.cell, north)}
        with MemoryFile() as memory:
            with memory.open(driver="GTiff", nodata=np.nan, compress="deflate", **layout, **place) as file:
                file.write(np.array([self.heights[::-1], self.marks[::-1]], np.float32))
                file.descriptions = ("elevation", f"drivability: {_LEGEND}")
                file.update_tags(grouser_map_version=VERSION)
            return bytes(memory.read())

    def ply(self) -> bytes:
        """A vertex for each cell that has been seen, coloured by its mark, and triangles between neighbours."""
        seen = np.isfinite(self.heights)
        rows, columns = np.nonzero(seen)
        vertices = np.zeros(len(rows), [("point", "<f8", 3), ("color", "u1", 3), ("mark", "u1")])
        places = self.origin + self.cell * (np.column_stack([columns, rows]) + 0.5)
        vertices["point"], vertices["mark"] = np.column_stack([places, self.heights[seen]]), self.marks[seen]
        vertices["color"] = COLORS[self.marks[seen]]
        index = np.where(seen, np.cumsum(seen).reshape(seen.shape) - 1, -1)
        squares = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1).reshape(-1, 4)
        triangles = np.vstack([squares[:, [0, 1, 2]], squares[:, [0, 2, 3]]])
        triangles = triangles[(triangles >= 0).all(axis=1)]
        faces = np.zeros(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
        faces["count"], faces["corners"] = 3, triangles
        header = [
            "ply",
            "format binary_little_endian 1.0",
            f"comment Grouser map, version {VERSION}: metres, x east, y north, z up; drivability {_LEGEND}",
            f"element vertex {len(vertices)}",
            *(f"property double {axis}" for axis in "xyz"),
            *(f"property uchar {name}" for name in ("red", "green", "blue", "drivability")),
            f"element face {len(faces)}",
            "property list uchar int vertex_indices",
            "end_header\n",
        ]
        return "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()


def _site_crs(ground: Ground) -> str:
    """A plane that touches the planet at the world's origin, turned as the world's axes are.

    Ground that has no place on its planet gets a local system in metres.
    """
    elevation = ground.elevation
    if not elevation or not elevation.location_deg:
        return 'LOCAL_CS["Grouser world",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
    latitude, longitude = elevation.location_deg
    body = "+datum=WGS84" if ground.planet.name == "earth" else f"+R={ground.planet.radius}"
    turn = f"+alpha=45 +gamma={45 + elevation.north_deg}"
    if abs(latitude) > 89.999:
        return f"+proj=stere +lat_0={latitude} +lon_0={longitude} {body} +units=m"
    return f"+proj=omerc +lat_0={latitude} +lonc={longitude} {turn} {body} +units=m"
