"""The scenario's `[objects.NAME]` tables."""

import cmath
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from grouser.rovers.importing import existing_model
from grouser.rovers.markers import ObjectMarker
from grouser.sensors.timing import generator
from grouser.support.settings import Albedo, Coordinate, Settings, Triple
from grouser.world.terrain.units import LengthUnit, UpAxis

MAX_OBJECTS = 1000  # in a scene at one time
Side = Annotated[float, Field(ge=0.005, le=1000)]
Angle = Annotated[float, Field(ge=-1e4, le=1e4)]
Speed = Annotated[float, Field(ge=-100, le=100)]
Distance = Annotated[float, Field(ge=0, le=1e5)]


class Placement(Settings):
    """Where an object is put."""

    position: Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
    """`[x, y]` in m lowers it onto whatever is there. `[x, y, z]` places a shape's centre or a model's origin."""
    heading_deg: Angle = 0.0
    """Heading, anticlockwise from x."""
    pitch_deg: Angle = 0.0
    """Nose-down pitch. Without z, it is relative to the supporting surface."""
    roll_deg: Angle = 0.0
    """Roll, left side up. Without z, it is relative to the supporting surface."""
    velocity: tuple[Speed, Speed, Speed] = (0.0, 0.0, 0.0)
    """Initial velocity in the world frame in m/s. It needs `mass`."""


class Port(Settings):
    """Where a docking gripper latches, in the object's own frame."""

    position: Triple | None = None
    """Position in m. Default: the middle of the face that `direction` points out of."""
    direction: Triple = (0.0, 0.0, 1.0)
    """Direction pointing out of the object."""

    @model_validator(mode="after")
    def _has_direction(self) -> Self:
        if not any(self.direction):
            raise ValueError("direction: is zero; give the one that points out of the object, such as [0, 0, 1]")
        return self


class ObjectSettings(Placement):
    """A rigid object. It needs either `shape` and `size`, or `model`."""

    shape: Literal["box", "cylinder", "sphere"] | None = None
    """A primitive shape. A cylinder's axis is z."""
    size: tuple[Side, ...] | None = None
    """A box's `[length, width, height]` or a cylinder's `[diameter, height]` in m. One number sets all dimensions, as
    for a sphere.
    """
    model: Annotated[str, AfterValidator(existing_model)] | None = None
    """A mesh, URDF, xacro, MJCF or SDF file, or a Gazebo model's folder. Its joints are frozen at zero."""
    units: LengthUnit | None = None
    """Unit of the model's coordinates. Default: `"m"`."""
    scale: Annotated[float, Field(ge=1e-4, le=1e3)] | None = None
    """Further scale factor of the model. Default: 1."""
    up: UpAxis | None = None
    """Up axis of the model. Default: `"z"`; `"y"` for GLB."""
    mass: Annotated[float, Field(ge=1e-3, le=1e6)] | None = None
    """Mass in kg. Without it, the object is fixed."""
    friction: Annotated[float, Field(ge=0.01, le=2)] | None = None
    """Friction coefficient. Between two objects the lower applies, and on soil at most tan φ. Default: that of what it
    touches.
    """
    color: tuple[Albedo, Albedo, Albedo] | None = None
    """Colour. Default: the model's, else grey."""
    marker: ObjectMarker | None = None
    """Fiducial markers."""
    port: Port | None = None
    """A docking port, which needs `mass`. `true` puts one in the middle of the top."""
    scatter: tuple[Distance, Distance] | None = None
    """Move it from `position` in a random direction, by `[min, max]` or just `max` m."""

    @field_validator("size", mode="before")
    @classmethod
    def _listed(cls, size: Any) -> Any:
        return (size,) if isinstance(size, int | float) else size

    @field_validator("port", mode="before")
    @classmethod
    def _default_port(cls, port: Any) -> Any:
        if not isinstance(port, bool | Mapping | Port | None):
            table = "{ position = [0, 0, 0.05], direction = [0, 0, 1] }"
            raise ValueError(f"must be true, for the middle of its top, or a table such as {table}; not {port!r:.60}")
        return {} if port is True else None if port is False else port

    @field_validator("scatter", mode="before")
    @classmethod
    def _ring(cls, scatter: Any) -> Any:
        return (0, scatter) if isinstance(scatter, int | float) else scatter

    def scattered(self, seed: int, name: str) -> Self:
        """The object where the seed puts it: anywhere in the ring round `position`, with equal likelihood."""
        if not self.scatter:
            return self
        random, (x, y, *z) = generator(seed, f"scatter/{name}"), self.position
        distance = math.sqrt(random.uniform(min(self.scatter) ** 2, max(self.scatter) ** 2))
        offset = cmath.rect(distance, random.uniform(0, math.tau))
        return self.model_copy(update={"position": (x + offset.real, y + offset.imag, *z), "scatter": None})

    @model_validator(mode="after")
    def _fit_shape(self) -> Self:
        if self.model and (self.shape or self.size):
            raise ValueError("has both a model and a shape or size; keep one, and resize a model with scale")
        if not self.model and (given := [key for key in ("units", "scale", "up") if getattr(self, key)]):
            raise ValueError(f"{given[0]} is for a model file; remove it")
        if not (self.model or (self.shape and self.size)):
            raise ValueError('needs a shape and a size, such as shape = "box" and size = [0.3, 0.2, 0.2]; or a model')
        if not self.mass and any(self.velocity):
            raise ValueError("velocity is for an object that moves; give it a mass")
        if not self.mass and self.port:
            raise ValueError("port is for an object that moves; give it a mass")
        if self.shape and len(size := self.extent) != 3:
            raise ValueError(f"size: give a {self.shape} its {_SIZES[self.shape]}")
        if self.shape in ("cylinder", "sphere") and len(set(size[: 2 + (self.shape == "sphere")])) > 1:
            raise ValueError(f"size: a {self.shape} is round; give its {_SIZES[self.shape]}")
        return self

    @property
    def extent(self) -> tuple[float, ...]:
        """The size along x, y and z. One number is the same along all three."""
        size = self.size or ()
        return size * 3 if len(size) == 1 else (size[0], *size) if len(size) == 2 and self.shape == "cylinder" else size


_SIZES = {"box": "[length, width, height]", "cylinder": "[diameter, height]", "sphere": "diameter"}
