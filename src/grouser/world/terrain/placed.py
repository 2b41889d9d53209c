"""The scenario's `[[terrain.place]]` tables: single rocks, craters, boxes, meshes and patches of another soil."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from grouser.support.settings import Color, Coordinate, FileName, Point, Settings
from grouser.world.soil import SoilChoice
from grouser.world.terrain.units import LengthUnit, UpAxis

Length = Annotated[float, Field(gt=0, le=10_000)]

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
    """One fixed feature of the terrain."""

    kind: Literal["rock", "crater", "box", "mesh", "soil"]
    """A `rock` or `crater` needs `diameter`, a `box` needs `size`, and a `mesh` needs `file`. A `soil` patch needs
    `soil`, and `diameter` or `size`.
    """
    name: str | None = None
    """The name used in contact reports and for radio relays. Default: kind and index, such as `rock-0`."""
    position: Point
    """`[x, y]` in m."""
    heading_deg: float = 0.0
    """Rotation, anticlockwise from x."""
    diameter: Length | None = None
    """Diameter in m of a rock, a crater or a round soil patch."""
    height: Length | None = None
    """A rock's height in m. Default: half its diameter."""
    depth: Length | None = None
    """A crater's depth in m, from rim to floor. Default: 0.15 × `diameter`."""
    size: tuple[Length, ...] | None = None
    """A box's `[length, width, height]`, or a rectangular soil patch's `[length, width]`, in m."""
    lift: Coordinate | None = None
    """Height in m of a box's or mesh's base above the ground. Default: 0."""
    color: Color | None = None
    """Colour of a box or mesh. It replaces a mesh's own materials."""
    soil: SoilChoice | None = None
    """A soil patch's soil: a name, TOML file or table."""
    file: FileName | None = None
    """A mesh's OBJ, STL, PLY or GLB file. It collides as convex pieces, so need not be watertight."""
    units: LengthUnit | None = None
    """Unit of a mesh's coordinates. Default: `"m"`."""
    scale: Length | None = None
    """Further scale factor of a mesh. Default: 1."""
    up: UpAxis | None = None
    """Up axis of a mesh. Default: `"z"`; `"y"` for GLB."""
    anchor: Literal["base", "origin"] | None = None
    """`base` stands the middle of a mesh's base on the ground at `position`. `origin` keeps the mesh's own coordinates,
    shifted by `position` and `lift`. Default: `"base"`.
    """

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
