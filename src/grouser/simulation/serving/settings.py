"""The scenario's `[serve]` table."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings


class ServeSettings(Settings):
    """How `grouser serve` treats its clients, and a stack (the command after `--`) that it starts."""

    watchdog: Annotated[float, Field(ge=0.1, le=1e9)] = 2.0
    """Time in s without a call before a real-time server brakes the motors that a client commanded."""
    timeout: Annotated[float, Field(ge=0.1, le=1e9)] = 60.0
    """Wall-clock time in s that a stack may take to connect, or may hang, before it fails."""
    finish_after: Annotated[float, Field(ge=0.1, le=1e9)] = 5.0
    """Simulated time in s that the rover must stand at its goal before the stack is stopped."""
    over_radio: bool | None = None
    """Put clients on the ground, behind the `[radio]` link, instead of on board. Default: `false`."""
