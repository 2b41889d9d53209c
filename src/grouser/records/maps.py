"""The pilot's global map, put together from its charts, and written as GeoTIFF and PLY."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from grouser.interface.guidance import UNKNOWN, Chart
from grouser.support.arrays import Array
from grouser.world.ground import Ground

VERSION = 1
#: The colours of UNKNOWN, FREE, DOUBTFUL and BLOCKED.
COLORS = np.array([(60, 60, 70), (190, 188, 182), (245, 175, 40), (220, 45, 45)], np.uint8)
_LEGEND = "0 unknown, 1 free, 2 doubtful, 3 blocked"
_TILE = 128  # cells along a side
_MAX_DENSE_CELLS = 25_000_000  # in a larger GeoTIFF, the tiles in which nothing was seen are left out

Index = tuple[int, int]  # a row and a column


class Tile(NamedTuple):
    heights: Array  # NaN where the ground has not been seen
    marks: Array

    @classmethod
    def unseen(cls, shape: tuple[int, int] = (_TILE, _TILE)) -> Self:
        return cls(np.full(shape, np.nan, np.float32), np.full(shape, UNKNOWN, np.uint8))


@dataclass(frozen=True, eq=False)
class GlobalMap:
    """Only the tiles in which something was seen are held. Rows run toward −y, as an image's do."""

    corner: tuple[float, float]  # the least x and the greatest y
    cell: float
    shape: Index
    tiles: dict[Index, Tile]

    @classmethod
    def of(cls, charts: Sequence[Chart]) -> Self:
        """Merge charts into one map. Where they overlap, later ones replace earlier ones."""
        cell, shapes = charts[-1].hazards.cell, np.array([chart.hazards.cells.shape for chart in charts])
        columns, rows = np.round([np.divide(chart.hazards.origin, cell) for chart in charts]).astype(int).T
        firsts = np.column_stack([-rows - shapes[:, 0], columns])
        first, last = firsts.min(axis=0), (firsts + shapes).max(axis=0)
        whole = cls((float(cell * first[1]), float(-cell * first[0])), cell, tuple((last - first).tolist()), {})
        for chart, place in zip(charts, firsts - first, strict=True):
            whole._paste(Tile(chart.heights[::-1], chart.hazards.cells[::-1]), place)
        return whole

    def _paste(self, patch: Tile, place: Array) -> None:
        """Copy the known cells of `patch` into the tiles, with its first cell at the row and column `place`."""
        padding = list(zip(place % _TILE, -(place + patch.marks.shape) % _TILE, strict=True))
        heights = np.pad(patch.heights, padding, constant_values=np.nan)
        marks = np.pad(patch.marks, padding, constant_values=UNKNOWN)
        for row, column in itertools.product(*(range(0, count, _TILE) for count in marks.shape)):
            part = np.s_[row : row + _TILE, column : column + _TILE]
            seen, marked = np.isfinite(heights[part]), marks[part] != UNKNOWN
            if seen.any() or marked.any():
                key = int(place[0] + row) // _TILE, int(place[1] + column) // _TILE
                tile = self.tiles.setdefault(key, Tile.unseen())
                np.copyto(tile.heights, heights[part], where=seen)
                np.copyto(tile.marks, marks[part], where=marked)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The least and greatest x, and the least and greatest y."""
        (left, top), (rows, columns) = self.corner, self.shape
        return left, left + columns * self.cell, top - rows * self.cell, top

    def overview(self, pixels: int) -> tuple[Array, Array, float]:
        """Heights and marks with at most `pixels` along a side and row 0 at the least y, and the size of their cells.

        Each of those cells has the worst mark in it, so that no hazard is thinned away.
        """
        every = math.ceil(max(self.shape) / pixels)
        heights, marks = Tile.unseen((math.ceil(self.shape[0] / every), math.ceil(self.shape[1] / every)))
        for (tile_row, tile_column), tile in self.tiles.items():
            cells = rows, columns = np.nonzero(np.isfinite(tile.heights) | (tile.marks != UNKNOWN))
            coarse = (rows + _TILE * tile_row) // every, (columns + _TILE * tile_column) // every
            np.fmax.at(heights, coarse, tile.heights[cells])
            np.maximum.at(marks, coarse, tile.marks[cells])
        return heights[::-1], marks[::-1], every * self.cell

    def geotiff(self, ground: Ground) -> bytes:
        """Two bands, heights and marks, in the world's x and y. Only the planet and the site come from `ground`."""
        from rasterio.io import MemoryFile
        from rasterio.transform import Affine
        from rasterio.windows import Window

        (left, top), (rows, columns) = self.corner, self.shape
        layout = {"height": rows, "width": columns, "count": 2, "dtype": "float32", "nodata": np.nan}
        storage = {"compress": "deflate", "tiled": True, "blockxsize": _TILE, "blockysize": _TILE, "sparse_ok": True}
        place = {"crs": _site_crs(ground), "transform": Affine(self.cell, 0, left, 0, -self.cell, top)}
        everywhere = itertools.product(range(math.ceil(rows / _TILE)), range(math.ceil(columns / _TILE)))
        with MemoryFile() as memory:
            with memory.open(driver="GTiff", **layout, **storage, **place) as file:
                for key in everywhere if rows * columns <= _MAX_DENSE_CELLS else sorted(self.tiles):
                    window = Window(_TILE * key[1], _TILE * key[0], _TILE, _TILE).crop(rows, columns)
                    bands = np.array(self.tiles.get(key) or Tile.unseen(), np.float32)
                    file.write(bands[:, : window.height, : window.width], window=window)
                file.descriptions = ("elevation", f"drivability: {_LEGEND}")
                file.update_tags(grouser_map_version=VERSION)
            return bytes(memory.read())

    def ply_parts(self) -> Iterator[bytes]:
        """A vertex for each cell that has been seen, coloured by its mark, and triangles between neighbours."""
        keys = sorted(self.tiles, key=lambda key: (-key[0], key[1]))
        counts = [int(np.isfinite(self.tiles[key].heights).sum()) for key in keys]
        first_vertices = dict(zip(keys, itertools.accumulate(counts, initial=0), strict=False))
        header = [
            "ply",
            "format binary_little_endian 1.0",
            f"comment Grouser map, version {VERSION}: metres in the world's x, y and z (up); drivability {_LEGEND}",
            f"element vertex {sum(counts)}",
            *(f"property double {axis}" for axis in "xyz"),
            *(f"property uchar {name}" for name in ("red", "green", "blue", "drivability")),
            f"element face {sum(len(self._faces(key, first_vertices)) for key in keys)}",
            "property list uchar int vertex_indices",
            "end_header\n",
        ]
        yield "\n".join(header).encode()
        yield from (self._vertices(key).tobytes() for key in keys)
        yield from (self._faces(key, first_vertices).tobytes() for key in keys)

    def _vertices(self, key: Index) -> Array:
        """The PLY vertices of a tile, in rows of increasing y."""
        heights, marks = (layer[::-1] for layer in self.tiles[key])
        seen = rows, columns = np.nonzero(np.isfinite(heights))
        x = self.corner[0] + self.cell * (_TILE * key[1] + columns + 0.5)
        y = self.corner[1] - self.cell * (_TILE * (key[0] + 1) - rows - 0.5)
        vertices = np.zeros(len(rows), [("point", "<f8", 3), ("color", "u1", 3), ("mark", "u1")])
        vertices["point"], vertices["mark"] = np.column_stack([x, y, heights[seen]]), marks[seen]
        vertices["color"] = COLORS[marks[seen]]
        return vertices

    def _faces(self, key: Index, first_vertices: dict[Index, int]) -> Array:
        """The PLY faces of a tile, including those that join it to its neighbours toward +x and +y."""

        def numbered(up: int, right: int) -> Array:
            if (other := (key[0] - up, key[1] + right)) not in self.tiles:
                return np.full((_TILE, _TILE), -1)
            seen = np.isfinite(self.tiles[other].heights[::-1])
            return np.where(seen, first_vertices[other] + np.cumsum(seen).reshape(seen.shape) - 1, -1)

        index = np.block([[numbered(up, right) for right in (0, 1)] for up in (0, 1)])[: _TILE + 1, : _TILE + 1]
        triangles = grid_triangles(index)
        faces = np.zeros(len(triangles), [("count", "u1"), ("corners", "<i4", 3)])
        faces["count"], faces["corners"] = 3, triangles
        return faces


def grid_triangles(index: Array) -> Array:
    """Two triangles for each cell of a grid of vertex numbers, but for those that touch a missing vertex (−1)."""
    squares = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1).reshape(-1, 4)
    triangles = np.vstack([squares[:, [0, 1, 2]], squares[:, [0, 2, 3]]])
    whole: Array = triangles[(triangles >= 0).all(axis=1)]
    return whole


def _site_crs(ground: Ground) -> str:
    """A CRS on the plane tangent to the planet at the world's origin, with the world's x and y as its axes.

    Ground that has no place on its planet gets a local system in metres.
    """
    elevation = ground.elevation
    if not elevation or not elevation.location_deg:
        return 'LOCAL_CS["Grouser world",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
    latitude, longitude = elevation.location_deg
    body = "+datum=WGS84" if ground.planet.name == "earth" else f"+R={ground.planet.radius}"
    if abs(latitude) > 89.999:  # the oblique Mercator projection is singular at a pole
        from pyproj import Proj

        side = math.copysign(1, latitude)
        meridian = math.remainder(longitude + side * elevation.north_deg, 360)  # the one that runs along y
        polar = f"+proj=stere +lat_0={90 * side} +lon_0={meridian} {body} +units=m"
        x, y = Proj(polar)(longitude, latitude)
        return f"{polar} +x_0={-x} +y_0={-y}"
    turn = f"+alpha=45 +gamma={45 + elevation.north_deg}"
    return f"+proj=omerc +lat_0={latitude} +lonc={longitude} {turn} {body} +units=m"
