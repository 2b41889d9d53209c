"""The tables that only a Tumbleweed has. A key that is left out is None, and is derived from the size and the mass."""

from typing import Annotated, Literal

from pydantic import Field

from grouser.support.settings import Positive, Settings, Triple

MAX_LEGS = 200

LegLayout = Literal["truncated-icosahedron", "dodecahedron", "icosahedron", "spiral"]
Rate = Annotated[float, Field(ge=-200, le=200)]


class LegDesign(Settings):
    """`[legs]`: figures for all the legs."""

    layout: LegLayout | None = None  # one leg on each face of that solid, or `count` of them spread evenly
    count: Annotated[int, Field(ge=6, le=MAX_LEGS)] | None = None
    directions: Annotated[tuple[Triple, ...], Field(min_length=4, max_length=MAX_LEGS)] | None = None
    stiffness: Annotated[float, Field(gt=0, le=1e8)] | None = None
    softening: Annotated[float, Field(ge=0, le=100)] | None = None  # s in K x / (1 + s x / L0)
    damping: Annotated[float, Field(ge=0, le=1e6)] | None = None
    friction: Annotated[float, Field(ge=0, le=100)] | None = None  # in s/m if it is viscous
    friction_law: Literal["coulomb", "viscous"] | None = None
    tip_mass: Annotated[float, Field(ge=0)] | None = None  # above 0, the tips are point masses
    retraction: Annotated[float, Field(ge=0, le=0.5)] | None = None  # the motors' travel, as shares of the radius
    extension: Annotated[float, Field(ge=0, le=0.5)] | None = None
    max_speed: Annotated[float, Field(gt=0, le=100)] | None = None
    max_force: Annotated[float, Field(gt=0, le=1e8)] | None = None


class TumbleweedDesign(Settings):
    """Its keys in a rover's file."""

    diameter: Annotated[float, Field(ge=0.1, le=50)] | None = None  # tip to tip
    core_diameter: Annotated[float, Field(ge=0.01)] | None = None
    inertia: Positive | None = None
    drag_coefficient: Annotated[float, Field(ge=0, le=5)] | None = None
    legs: LegDesign | None = None


class Launch(Settings):
    """A scenario's `[rover.launch]`: the Tumbleweed is dropped or thrown, and does not start at rest."""

    height: Annotated[float, Field(ge=0, le=1e4)] = 0.0  # of its lowest tip over the ground
    velocity: tuple[Rate, Rate, Rate] = (0.0, 0.0, 0.0)  # in the world
    angular_velocity: tuple[Rate, Rate, Rate] = (0.0, 0.0, 0.0)  # in the world
    roll_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0  # from the way that it stands on level ground
    pitch_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0


class TumbleweedStart(Settings):
    """Its keys in a scenario's `[rover]` table."""

    launch: Launch | None = None
