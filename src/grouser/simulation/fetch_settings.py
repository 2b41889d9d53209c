"""The scenario's `[fetch]` table: objects that lie somewhere in a yard, and are to be brought to a base."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from grouser.interface.messages import Fetch, Item
from grouser.support.settings import Albedo, Point, Settings

Side = Annotated[float, Field(ge=0.02, le=2)]

_LONGEST_SIDE = 200.0  # m, of a yard


class ItemSettings(Settings):
    """One item to fetch."""

    name: Annotated[str, Field(min_length=1, max_length=80)]
    """A unique name."""
    color: tuple[Albedo, Albedo, Albedo]
    """Colour. The bundled autonomy needs a strong hue, unlike the ground's and other items'."""
    shape: Literal["box", "cylinder"] = "box"
    """Shape."""
    size: tuple[Side, Side, Side] = (0.12, 0.12, 0.15)
    """`[x, y, height]` in m."""
    mass: Annotated[float, Field(ge=1e-3, le=1e4)] | None = None
    """Mass in kg, used only if the rover has a gripper. Default: 400 kg/m³ of `size`."""
    position: Point | None = None
    """`[x, y]` in m, inside the yard. Random places are rock-free, under 10° steep, 3 m outside the base and 2 m apart;
    closer in yards under 10 m wide. Default: random.
    """


_BATTERY = ItemSettings(name="battery", color=(0.8, 0.62, 0.03), size=(0.2, 0.1, 0.12))
_SAMPLE = ItemSettings(name="sample", color=(0.03, 0.15, 0.75), shape="cylinder", size=(0.11, 0.11, 0.16))


class FetchSettings(Settings):
    """A mission for the first rover: search a yard for items at unknown places, and bring them to a base."""

    yard: tuple[Point, Point] = ((-10.0, -7.0), (10.0, 7.0))
    """Two opposite corners of the search area in m. Each side is 3 to 200 m."""
    base: Point | None = None
    """`[x, y]` in m to deliver to. Default: the rover's start."""
    base_radius: Annotated[float, Field(ge=0.2, le=100)] = 1.0
    """Radius of the base in m."""
    reach: Annotated[float, Field(ge=0.1, le=20)] = 1.2
    """A rover without a gripper gets an idealised arm. This is its assumed reach in m, from the chassis's centre of
    mass to an item's centre.
    """
    items: Annotated[tuple[ItemSettings, ...], Field(min_length=1, max_length=10)] = (_BATTERY, _SAMPLE)
    """The items. Default: a yellow battery and a blue sample."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        west, south, east, north = self.bounds
        if not (3 <= east - west <= _LONGEST_SIDE and 3 <= north - south <= _LONGEST_SIDE):
            raise ValueError(f"yard: give two opposite corners, so that each side is 3 to {_LONGEST_SIDE:g} m long")
        names = [item.name for item in self.items]
        for item in self.items:
            if names.count(item.name) > 1:
                raise ValueError(f"items: two are named {item.name!r}; rename one")
            if item.position and not (west <= item.position[0] <= east and south <= item.position[1] <= north):
                raise ValueError(f"items: {item.name!r} lies outside the yard; move it, or widen fetch.yard")
        return self

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        (west, east), (south, north) = map(sorted, zip(*self.yard, strict=True))
        return west, south, east, north

    def briefing(self, start: Point) -> Fetch:
        """What the rover is told, which leaves out where the items are."""
        items = tuple(Item(item.name, item.color, item.size, item.shape) for item in self.items)
        return Fetch(items, self.bounds, self.base or start, self.base_radius, self.reach)
