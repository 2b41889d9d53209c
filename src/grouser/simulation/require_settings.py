"""The scenario's `[require]` table: what a run must do to be a success."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from grouser.records.figures import Bounds
from grouser.support.errors import unknown_name
from grouser.support.settings import Point, Settings, fold_key
from grouser.world.geodesy import Place
from grouser.world.terrain.settings import Latitude, Longitude

Length = Annotated[float, Field(ge=0.01, le=1e6)]
_PLACE_KEYS = "position = [x, y], latitude_deg and longitude_deg, or object = NAME"


class FigureBounds(Bounds):
    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("needs a min, a max or both, as in { max = 0 }")
        if self.min > self.max:
            raise ValueError(f"no run can meet it, since min is above max; swap {self.min:g} and {self.max:g}")
        return self

    @model_serializer
    def _given(self) -> dict[str, float]:
        return {end: getattr(self, end) for end in sorted(self.model_fields_set)}


class Located(Settings):
    """A place in a requirement: give `position`, or a latitude and longitude, or `object`."""

    position: Point | None = None
    """`[x, y]` in m."""
    latitude_deg: Latitude | None = None
    """Latitude, negative in the south."""
    longitude_deg: Longitude | None = None
    """Longitude, negative in the west."""
    object: str | None = None
    """The name of an object or a rover. The place is its origin, and moves with it."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.latitude_deg is None) != (self.longitude_deg is None):
            raise ValueError("give both latitude_deg and longitude_deg, or neither")
        if sum(one is not None for one in (self.position, self.latitude_deg, self.object)) > 1:
            raise ValueError(f"has more than one place; keep one of {_PLACE_KEYS}")
        return self

    @property
    def has_place(self) -> bool:
        return (self.position, self.latitude_deg, self.object) != (None, None, None)


class RequiredWaypoint(Located):
    """A place to visit: a table, or just `[x, y]` or an object's name."""

    tolerance: Length | None = None
    """Distance in m within which it counts as visited. Default: `drive.tolerance`."""
    hold: Annotated[float, Field(ge=0, le=1e9)] = 0.0
    """Time in s that the rover must stay there without a break, at under 1 cm/s."""

    @model_validator(mode="wrap")
    @classmethod
    def _from_place(cls, table: Any, check: Any) -> Any:
        """A bare [x, y] or an object's name stands for a table."""
        key = "object" if isinstance(table, str) else "position" if isinstance(table, list | tuple) else None
        waypoint = check({key: table} if key else table)
        if not waypoint.has_place:
            raise ValueError(f"needs a place; add {_PLACE_KEYS}")
        return waypoint


class KeepOut(Located):
    """A zone that the rover must never enter: a circle around a place, or a polygon."""

    radius: Length | None = None
    """The circle's radius, or a margin around the polygon, in m. Include the rover's own size."""
    polygon: Annotated[tuple[Place, ...], Field(min_length=3, max_length=500)] | None = None
    """Corners, each `[x, y]` in m or a latitude and longitude."""

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.has_place == bool(self.polygon) or not (self.polygon or self.radius):
            raise ValueError(f"needs either polygon = [[x, y], ...], or a radius with {_PLACE_KEYS}")
        return self


class _WithFigures(Settings):
    """Any key beside the fields is a figure of the summary, with its bounds."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, FigureBounds] = Field(init=False)

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        spelled = {}
        for typed, value in table.items():
            key = fold_key(str(typed)) if fold_key(str(typed)) in cls.model_fields else str(typed)
            if key in spelled:
                raise ValueError(f"the key {key!r} is given twice, in different spellings; keep one")
            if key not in cls.model_fields and not isinstance(value, Mapping | FigureBounds):
                unknown = unknown_name("key", typed, cls.model_fields)
                if isinstance(value, int | float) and "did you mean" not in unknown:
                    raise ValueError(f"{key}: needs bounds, such as {key} = {{ max = {value!r:.20} }}")
                raise ValueError(
                    f"{unknown} (any other key is a figure with bounds, such as collisions = {{ max = 0 }})"
                )
            spelled[key] = value
        return spelled

    @model_serializer(mode="wrap")
    def _without_empty(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value not in ((), [], {})}

    @property
    def figures(self) -> dict[str, FigureBounds]:
        return self.__pydantic_extra__


class ObjectRequirements(_WithFigures, Located):
    """Where an object must end. Any other key bounds one of its results, such as `final_position_x`."""

    model_config = ConfigDict(extra="allow")
    tolerance: Length | None = None
    """Largest final distance in m from the place. Give it together with a place."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.has_place != bool(self.tolerance):
            raise ValueError(f"needs both a tolerance and the place where the object ends: {_PLACE_KEYS}")
        return self


class RoverRequirements(_WithFigures):
    waypoints: Annotated[tuple[RequiredWaypoint, ...], Field(max_length=1000)] = ()
    """Places to visit, in order."""
    keep_out: Annotated[tuple[KeepOut, ...], Field(max_length=200)] = ()
    """Zones never to enter."""


class RequireSettings(RoverRequirements):
    """What every rover must do for the run to be a success. Any other key bounds a result in the run's summary, such as
    `collisions = { max = 0 }`; `time` means `sim_time`. Distances are horizontal, from the rover's true centre of mass.
    Rovers are not told the requirements.
    """

    rovers: dict[str, RoverRequirements] = Field(default_factory=dict)
    """`waypoints`, `keep_out` and result bounds for single rovers, by name."""
    objects: dict[str, ObjectRequirements] = Field(default_factory=dict)
    """Requirements on objects, by name."""
