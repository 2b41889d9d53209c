"""A <heightmap>, scaled and placed as Gazebo does.

Its first row is at +y, and its outermost samples are on the edges of its <size>. In a picture, black is at a height of
0 and the brightest pixel at the size's z. In a DEM, the lowest sample keeps its own elevation, and the highest is the
size's z above that.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.elements import text, values
from grouser.rovers.importing.sdf.links import Part
from grouser.rovers.importing.unread import Node
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.pictures import open_picture
from grouser.world.readers import read_elevation
from grouser.world.readers.formats import open_grid
from grouser.world.readers.stored import MAX_CELLS
from grouser.world.readers.terraces import smooth_terraces, terrace_step
from grouser.world.readers.voids import fill_voids, mark_sentinels
from grouser.world.terrain.settings import TerrainSettings

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


@dataclass(eq=False)
class HeightMap:
    """Its own frame H is at its middle, at its height of 0."""

    part: Part
    node: Node
    path: Path
    heights: Array  # in H, with the row at −y first
    cell: Floats
    size: Floats  # x and y
    levels: Floats  # the lowest and the highest of the heights, before any smoothing
    R_WH: Floats  # 2 x 2
    p_WH: Floats

    @property
    def bounds(self) -> Floats:
        """[low and high, x y and z]."""
        corners = (_CORNERS * self.size) @ self.R_WH.T
        return np.column_stack([(corners.min(axis=0), corners.max(axis=0)), self.levels]) + self.p_WH

    def local(self, x: Floats, y: Floats) -> Floats:
        """[x and y, row, column] in H, of the grid of the world's points that `x` and `y` span."""
        east, north = x[None, :] - self.p_WH[0], y[:, None] - self.p_WH[1]
        return np.stack([axis[0] * east + axis[1] * north for axis in self.R_WH.T])

    def heights_on(self, x: Floats, y: Floats) -> Floats:
        """The world's z [row, column] on that grid, and NaN off the map."""
        local, middle = self.local(x, y), (np.array(self.heights.shape[::-1]) - 1) / 2
        places = local / self.cell[:, None, None] + middle[:, None, None]
        heights = map_coordinates(self.heights, places[::-1], float, order=1, mode="nearest") + self.p_WH[2]
        return np.where((abs(local) <= (self.size / 2 + 1e-3 * self.cell)[:, None, None]).all(axis=0), heights, np.nan)


class HeightMapReader:
    """A file is read once, though a visual and a collision both name it."""

    def __init__(self, settings: TerrainSettings, notes: Notes) -> None:
        self._settings, self._notes = settings, notes
        self._read: dict[tuple[object, ...], tuple[Array, Floats, Floats, Floats]] = {}

    def read(self, part: Part) -> HeightMap | None:
        """None for a visual whose file is missing."""
        node = part.element.find("geometry", "heightmap")
        assert node
        node.skip_children("sampling", "use_terrain_paging", *("texture", "blend") * part.collides)
        if not ((path := Path(uri := text(node, "uri"))).is_absolute() and path.is_file()):
            if part.collides:
                raise InputError(
                    f"{part.name}: the height map {uri[:200]!r} is not found; put its model beside the world, or on "
                    "GZ_SIM_RESOURCE_PATH"
                )
            self._notes.add("Height maps that are only drawn, and are not found, are left out", path.name)
            node.skip()
            return None
        try:
            size = tuple(values(node, "size", (1, 1, 1))) if text(node, "size") else None
            if (path, size) not in self._read:
                self._read[path, size] = self._load(path, size)
            return HeightMap(part, node, path, *self._read[path, size], *self._pose(part, node))
        except InputError as error:
            raise InputError(f"{part.name}: {path.name}: {str(error).removeprefix(f'{path}: ')}") from None

    def _pose(self, part: Part, node: Node) -> tuple[Floats, Floats]:
        """gz-sim moves a collision only by its pose and a visual only by <pos>, so a world may give a shift twice."""
        offset, R_WS, p_WS = values(node, "pos", (0, 0, 0)), part.pose[:3, :3], part.pose[:3, 3]
        yaw = math.atan2(R_WS[1, 0], R_WS[0, 0])
        R_WH = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
        p_WH = p_WS if np.allclose(p_WS, offset, atol=1e-3) else p_WS + np.append(R_WH @ offset[:2], offset[2])
        if R_WS[2, 2] < 1 - 1e-8:
            self._notes.add("The roll and pitch of a height map are left out", part.link)
        if part.collides and (offset[:2].any() or not np.allclose(part.pose, np.eye(4), atol=1e-6)):
            self._notes.add(
                "Gazebo's versions differ in which of a height map's <pose> and <pos> they obey. Both are used here, "
                "or one if they are equal, so check where the middle is",
                "{} at [{:g}, {:g}, {:g}]".format(part.link, *p_WH.round(3) + 0.0),
            )
        return R_WH, p_WH

    def _load(self, path: Path, size: tuple[float, ...] | None) -> tuple[Array, Floats, Floats, Floats]:
        """The heights, the size of a cell and of the whole, and the lowest and highest height."""
        if size and (min(size[:2]) <= 0 or size[2] < 0):
            raise InputError("the <size> of its <heightmap> must be three lengths above 0")
        if path.suffix.lower() in _PICTURES:
            if not size:
                raise InputError("its <heightmap> has no <size>; give its width, length and height in metres")
            heights = _grey_levels(path)
            heights *= size[2] / max(heights.max(), 1)
            cell = np.divide(size[:2], np.subtract(heights.shape[::-1], 1))
        else:
            heights, size = self._dem(path, size)
            # Gazebo stretches a DEM to 2ⁿ + 1 samples, and the outermost of those are on the edges.
            intervals = 2 ** math.ceil(math.log2(len(heights) - 1))
            cell = np.divide(size[:2], len(heights)) * (intervals + 1) / intervals
        levels = np.array([heights.min(), heights.max()])
        if self._settings.smooth_terraces and (step := terrace_step(heights)):
            smooth_terraces(heights, step)
            self._notes.add(
                f"Terraces of {step:.3g} m are smoothed, by no more than half that (key: terrain.smooth_terraces)",
                path.name,
            )
        return heights[::-1], cell, np.array(size[:2]), levels

    def _dem(self, path: Path, size: tuple[float, ...] | None) -> tuple[Array, tuple[float, ...]]:
        """Square, as Gazebo pads it. Without a <size> it has its own, as in Gazebo Classic."""
        settings, found = TerrainSettings.model_construct(source=str(path)), list[str]()
        with open_grid(settings) as grid:
            if min(grid.shape) < 2 or max(grid.shape) ** 2 > MAX_CELLS:
                raise InputError(_wrong_count(grid.shape))
            heights = grid.read(slice(0, grid.shape[0]), slice(0, grid.shape[1])).astype(float)
        mark_sentinels(heights, None, found)
        if (voids := np.isnan(heights)).all():
            raise InputError("has no heights, only voids; export it again")
        if voids.any():
            self._notes.add("Voids in height maps are filled from the ground round them", path.name)
            fill_voids(heights)
        low, relief = heights.min(), np.ptp(heights)
        size = size or (*read_elevation(settings, None, survey=True).size, relief)
        if grid.crs:
            self._notes.add("A height map's own place on its planet is not used, as in gz-sim", path.name)
        if heights.shape[0] != heights.shape[1]:
            self._notes.add("DEMs are padded to a square at their lowest height, as in Gazebo", path.name)
            heights = np.pad(heights, [(0, max(heights.shape) - count) for count in heights.shape], constant_values=low)
        return low + (heights - low) * (size[2] / relief if relief else 1), size


def _grey_levels(path: Path) -> Floats:
    """Gazebo reads the red of a colour picture."""
    try:
        shape = open_picture(data := path.read_bytes()).size[::-1]
    except ValueError as error:
        raise InputError(f"is {error}; export the picture again, with up to 4097 x 4097 pixels") from None
    if min(shape) < 2 or math.prod(shape) > MAX_CELLS:
        raise InputError(_wrong_count(shape))
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)  # Pillow loses 16 bits
    if pixels is None:
        raise InputError("is damaged; export it again as a PNG")
    return pixels[..., 2].astype(float)


def _wrong_count(shape: tuple[int, ...]) -> str:
    return f"has {shape[1]:,} x {shape[0]:,} samples; give a height map from 2 to 4,097 each way"
