"""The scenario's `[[terrain.place]]` tables: single rocks, craters, boxes, meshes and patches of another soil."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from grouser.support.settings import Coordinate, FileName, Point, Settings
from grouser.world.soil import SoilChoice
from grouser.world.terrain.units import LengthUnit, UpAxis

Length = Annotated[float, Field(gt=0, le=10_000)]
Albedo = Annotated[float, Field(ge=0, le=1)]

# For each kind: the keys that it needs, and the further ones that it may have.
_KEYS = {
    "rock": ({"diameter"}, {"height"}),
    "crater": ({"diameter"}, {"depth"}),
    "box": ({"size"}, {"color", "lift"}),
    "mesh": ({"file"}, {"color", "lift", "scale", "units", "up", "anchor"}),
    "soil": ({"soil"}, {"diameter", "size"}),
}
_COMMON_KEYS = {"kind", "name", "position", "heading_deg"}


class PlacedSettings(Settings):
    kind: Literal["rock", "crater", "box", "mesh", "soil"]
    name: str | None = None
    position: Point
    heading_deg: float = 0.0
    diameter: Length | None = None
    height: Length | None = None  # of a rock; half its diameter by default
    depth: Length | None = None  # of a crater, rim to floor; 0.15 of its diameter by default
    size: tuple[Length, ...] | None = None  # a box's length, width and height; a patch's length and width
    lift: Coordinate | None = None  # of a box's or mesh's base above the ground at its centre
    color: tuple[Albedo, Albedo, Albedo] | None = None
    soil: SoilChoice | None = None
    file: FileName | None = None  # a mesh: OBJ, STL, PLY or GLB
    units: LengthUnit | None = None
    scale: Length | None = None
    up: UpAxis | None = None
    # What of a mesh goes to `position`: the middle of its base, on the ground; or its own origin, at a height of 0.
    anchor: Literal["base", "origin"] | None = None

    @model_validator(mode="after")
    def _fit_kind(self) -> Self:
        needed, optional = _KEYS[self.kind]
        given = {key for key, value in self if value is not None}
        if missing := needed - given:
            raise ValueError(f"a {self.kind} needs {', '.join(sorted(missing))}")
        if extra := given - needed - optional - _COMMON_KEYS:
            takes = ", ".join(sorted(needed | optional))
            raise ValueError(f"a {self.kind} takes no {', '.join(sorted(extra))}; it takes {takes}")
        if self.kind == "soil" and (self.diameter is None) == (self.size is None):
            raise ValueError("a soil patch needs either diameter (a disc) or size (a rectangle)")
        if self.size is not None and len(self.size) != (count := 3 if self.kind == "box" else 2):
            raise ValueError(f"the size of a {self.kind} is {count} lengths")
        return self
