"""ArUco and AprilTag markers, as textured plates."""

import functools
import math
import re
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from grouser.rovers.description import Shape
from grouser.rovers.solids import rotation_from_rpy, vec3
from grouser.support.arrays import Floats
from grouser.support.errors import unknown_name
from grouser.support.pictures import Texture
from grouser.support.settings import Settings, Triple

#: OpenCV's dictionaries, with the number of markers in each.
_COUNTS = {f"{bits}x{bits}_{count}": count for bits in range(4, 8) for count in (50, 100, 250, 1000)} | {
    "aruco_original": 1024,
    "apriltag_16h5": 30,
    "apriltag_25h9": 35,
    "apriltag_36h10": 2320,
    "apriltag_36h11": 587,
}
_PAPER, _TONER = 0.4, 0.08  # albedos, as of a dusty matt print; assumed
_CELL = 32  # texels
STANDOFF = 0.0005  # m, by which a plate is clear of the face behind it


class MarkerSettings(Settings):
    """An ArUco or AprilTag fiducial marker."""

    dictionary: str = "4x4_50"
    """An OpenCV dictionary: `4x4_50` to `7x7_1000`, `aruco_original`, `apriltag_16h5`, `apriltag_25h9`,
    `apriltag_36h10` or `apriltag_36h11`.
    """
    id: Annotated[int, Field(ge=0)] = 0
    """The marker's number in the dictionary."""
    size: Annotated[float, Field(ge=0.005, le=100)]
    """Side of the black square in m. A one-cell white margin is added where there is room."""

    @field_validator("dictionary", mode="before")
    @classmethod
    def _known(cls, name: Any) -> str:
        plain = re.sub(r"^(tag)?(?=\d+h)", "apriltag_", re.sub(r"[- ]", "_", str(name).lower()).removeprefix("dict_"))
        if plain not in _COUNTS:
            raise ValueError(unknown_name("dictionary", name, _COUNTS))
        return plain

    @model_validator(mode="after")
    def _in_dictionary(self) -> Self:
        if self.id >= (count := _COUNTS[self.dictionary]):
            raise ValueError(
                f"id: {self.dictionary} has the markers 0 to {count - 1}; choose one, or a larger dictionary"
            )
        return self


class ObjectMarker(MarkerSettings):
    """A marker on each vertical face of the object's bounding box."""

    top: bool | None = None
    """Put one on the top too, upright along the object's x. Default: `false`."""


class MountedMarker(MarkerSettings):
    """A marker on the rover. It faces forward unless rotated."""

    link: str = ""
    """Parent link. Default: `"chassis"`."""
    position: Triple = (0.0, 0.0, 0.0)
    """Position of its centre in m from the link's origin."""
    pitch_deg: float = 0.0
    """Angle below the horizontal."""
    yaw_deg: float = 0.0
    """Angle to the left."""
    roll_deg: float = 0.0
    """Clockwise roll, seen from behind."""

    @property
    def rotation(self) -> Floats:
        return rotation_from_rpy(*np.radians([self.roll_deg, self.pitch_deg, self.yaw_deg]))


@functools.cache
def _texture(dictionary: str, number: int) -> tuple[Texture, int]:
    """A marker's texture with a white margin of one cell, and the number of cells across its black square."""
    from cv2 import aruco

    codes = aruco.getPredefinedDictionary(getattr(aruco, f"DICT_{dictionary.upper()}"))
    cells = np.pad(aruco.generateImageMarker(codes, number, codes.markerSize + 2) > 0, 1, constant_values=True)
    albedo = np.kron(np.where(cells, _PAPER, _TONER), np.ones((_CELL, _CELL)))
    return Texture.of(np.dstack([albedo] * 3), repeats=False), codes.markerSize + 2


def plate(
    marker: MarkerSettings, position: Floats, rotation: Floats, room: tuple[float, float] = (math.inf, math.inf)
) -> Shape:
    """A marker that faces along the x of `rotation`, upright along its z. Its margin is cut to its `room`."""
    texture, cells = _texture(marker.dictionary, marker.id)
    whole = marker.size * (cells + 2) / cells
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.minimum(room, whole * 0.9999) / 2
    vertices = np.column_stack([np.full(4, STANDOFF), corners]) @ rotation.T + position
    faces = np.array([(0, 1, 2), (0, 2, 3)])
    uv = (0.5 + corners / whole)[faces].astype(np.float32)
    return Shape(
        "mesh", vertices=vertices, faces=faces, color=vec3(texture.mean), collides=False, texture=texture, uv=uv
    )


def upright_plates(marker: MarkerSettings, low: Floats, high: Floats) -> tuple[Shape, ...]:
    """One in the middle of each upright face of a box, where there is room for it."""
    plates = []
    for quarter in range(4):
        rotation, size = rotation_from_rpy(0, 0, quarter * math.pi / 2).round(), high - low
        depth, width, height = abs(size @ rotation).tolist()
        if marker.size <= min(width, height) + 1e-9:
            plates.append(plate(marker, (low + high) / 2 + rotation[:, 0] * depth / 2, rotation, (width, height)))
    return tuple(plates)


def top_plate(marker: MarkerSettings, low: Floats, high: Floats) -> Shape:
    rotation = np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0]], float)
    return plate(marker, np.array([*(low + high)[:2] / 2, high[2]]), rotation, (high[1] - low[1], high[0] - low[0]))
