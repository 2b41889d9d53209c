"""The scenario's `[physics]` table."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings

MAX_RIM_POINTS = 48


class PhysicsSettings(Settings):
    step: Annotated[float, Field(ge=1e-4, le=0.1)] = 0.005
    rim_points: Annotated[int, Field(ge=4, le=MAX_RIM_POINTS, multiple_of=2)] = 12  # in each wheel's stress integral
    rock_friction: Annotated[float, Field(ge=0.01, le=2)] = 0.8  # assumed, for a cleated metal wheel on basalt
    iterations: Annotated[int, Field(ge=1, le=1000)] = 20  # the most that the constraint solver may take
