"""The scenario's `[physics]` table."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings

MAX_RIM_POINTS = 48


class PhysicsSettings(Settings):
    """The time step and the contact solver."""

    step: Annotated[float, Field(ge=1e-4, le=0.1)] = 0.005
    """Time step in s."""
    rim_points: Annotated[int, Field(ge=4, le=MAX_RIM_POINTS, multiple_of=2)] = 12
    """Number of quadrature points in each wheel's stress integral. It must be even."""
    rock_friction: Annotated[float, Field(ge=0.01, le=2)] = 0.8
    """Friction coefficient between rovers, rocks and objects without their own. Assumed, for cleated metal on basalt.
    """
    iterations: Annotated[int, Field(ge=1, le=1000)] = 20
    """Maximum iterations of the rigid contact solver."""
