"""The tables that only a Tumbleweed has. A key that is left out is None, and is derived from the size and the mass."""

from typing import Annotated, Literal

from pydantic import Field

from grouser.support.settings import Positive, Settings, Triple

MAX_LEGS = 200

LegLayout = Literal["truncated-icosahedron", "dodecahedron", "icosahedron", "spiral"]
Rate = Annotated[float, Field(ge=-200, le=200)]


class LegDesign(Settings):
    """A Tumbleweed's legs. R is half its diameter and M its mass. All defaults are assumed."""

    layout: LegLayout | None = None
    """One leg per face of a `truncated-icosahedron` (32), `icosahedron` (20) or `dodecahedron` (12), or an even
    `spiral`. Default: `"truncated-icosahedron"`.
    """
    count: Annotated[int, Field(ge=6, le=MAX_LEGS)] | None = None
    """Number of legs in a `spiral`, which this key implies. Default: 32."""
    directions: Annotated[tuple[Triple, ...], Field(min_length=4, max_length=MAX_LEGS)] | None = None
    """Your own `[x, y, z]` direction for each leg, instead of `layout`. The chassis frame is then rotated to the
    resting attitude.
    """
    stiffness: Annotated[float, Field(gt=0, le=1e8)] | None = None
    """Spring stiffness K in N/m. Default: 600 M / R."""
    softening: Annotated[float, Field(ge=0, le=100)] | None = None
    """The factor s in the spring force K x / (1 + s x / R) at compression x. Default: 0."""
    damping: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """Damping in N s/m. Default: 0.3 √(K M)."""
    friction: Annotated[float, Field(ge=0, le=100)] | None = None
    """Friction coefficient of the tips; in s/m for the viscous law. Default: 0.6."""
    friction_law: Literal["coulomb", "viscous"] | None = None
    """`coulomb` friction can stick. `viscous`, from Raiszadeh and Calhoun, cannot hold the rover still. Default:
    `"coulomb"`.
    """
    tip_mass: Annotated[float, Field(ge=0)] | None = None
    """Mass of each tip in kg. Above 0, a much slower reference model replaces the massless legs. Default: 0."""
    retraction: Annotated[float, Field(ge=0, le=0.5)] | None = None
    """Inward motor travel as a fraction of R. Default: 0.5."""
    extension: Annotated[float, Field(ge=0, le=0.5)] | None = None
    """Outward motor travel as a fraction of R. Default: 0.1."""
    max_speed: Annotated[float, Field(gt=0, le=100)] | None = None
    """Motor speed limit in m/s. Default: 0.2 R per second."""
    max_force: Annotated[float, Field(gt=0, le=1e8)] | None = None
    """Motor force limit in N. Default: twice the rover's weight on Earth."""


class TumbleweedDesign(Settings):
    """Its keys in a rover's file."""

    diameter: Annotated[float, Field(ge=0.1, le=50)] | None = None
    """Tumbleweed only: tip-to-tip diameter in m. Default: 6."""
    core_diameter: Annotated[float, Field(ge=0.01)] | None = None
    """Tumbleweed only: diameter in m of the rigid core, whose ground strikes count as collisions. Default: 0.15 ×
    `diameter`.
    """
    inertia: Positive | None = None
    """Tumbleweed only: moment of inertia about every axis in kg m². Default: mass × radius² / 4."""
    drag_coefficient: Annotated[float, Field(ge=0, le=5)] | None = None
    """Tumbleweed only: drag coefficient, on a circle whose radius is the RMS leg length. Default: 0.85."""
    legs: LegDesign | None = None
    """Tumbleweed only: the sprung legs."""


class Launch(Settings):
    """The initial state of a Tumbleweed that is dropped or thrown."""

    height: Annotated[float, Field(ge=0, le=1e4)] = 0.0
    """Height of the lowest tip above the ground in m."""
    velocity: tuple[Rate, Rate, Rate] = (0.0, 0.0, 0.0)
    """Velocity in the world frame in m/s."""
    angular_velocity: tuple[Rate, Rate, Rate] = (0.0, 0.0, 0.0)
    """Angular velocity in the world frame in rad/s."""
    roll_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0
    """Roll from the resting attitude."""
    pitch_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0
    """Pitch from the resting attitude."""


class TumbleweedStart(Settings):
    """Its keys in a scenario's `[rover]` table."""

    launch: Launch | None = None
    """Scenario only: drop or throw a Tumbleweed. Default: at rest."""
