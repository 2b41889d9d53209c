"""The scenario's `[serve]` table."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings


class ServeSettings(Settings):
    #: Seconds without a call after which a paced server takes a client for gone, and stops its motors.
    watchdog: Annotated[float, Field(ge=0.1, le=1e9)] = 2.0
    #: Seconds of the wall clock that a stack which `serve` has started may take to connect, or may hang.
    timeout: Annotated[float, Field(ge=0.1, le=1e9)] = 60.0
    #: Simulated seconds for which the rover stands at its goal, after which such a stack is stopped.
    finish_after: Annotated[float, Field(ge=0.1, le=1e9)] = 5.0
    #: Whether clients are on the ground, with the `[radio]` link between them and the rover. Else they are on board.
    over_radio: bool | None = None
