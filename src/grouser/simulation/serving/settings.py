"""The scenario's `[serve]` table."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings


class ServeSettings(Settings):
    #: Seconds without a call after which a paced server takes a client for gone, and stops its motors.
    watchdog: Annotated[float, Field(ge=0.1, le=1e9)] = 2.0
