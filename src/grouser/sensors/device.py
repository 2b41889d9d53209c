"""What a device declares. Transports, recordings and saved states iterate over these declarations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grouser.sensors.timing import Source
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError

#: Carries out one of the rover's actions with its data, and writes it into the command log.
Act = Callable[[str, Any], None]


class DeviceError(GrouserError):
    """The code of a user's device has failed."""


class DeviceBase:
    """Anything that a rover carries. A subclass fills in the declarations that it needs."""

    def __init__(self) -> None:
        #: The messages that it makes, by the stream's name.
        self.streams: dict[str, Source] = {}
        #: What onboard software can call. Arguments and answers are JSON values.
        self.services: dict[str, Callable[..., Any]] = {}
        #: Whatever changes the simulation. Each is reached only through `Act`, so that a replay repeats it.
        self.actions: dict[str, Callable[[Any], None]] = {}
        #: JSON values that are saved and restored with the simulation.
        self.state: dict[str, Any] = {}
        #: Its columns of telemetry, each with the field that it holds.
        self.columns: dict[str, str] = {}

    def row(self, time: float) -> list[float]:
        """The values of its columns at a recent time."""
        return []

    def rows(self, times: Floats) -> ArrayLike:
        """[time, column], for some recent times in order.

        The last time is often that of an update, where the values change, so its row is always computed on its own.
        """
        if len(times) > 2 and self.is_steady(times[0], times[-2]):
            return np.repeat([self.row(times[0]), self.row(times[-1])], [len(times) - 1, 1], axis=0)
        return [self.row(time) for time in times.tolist()]

    def is_steady(self, start: float, end: float) -> bool:
        """Whether its row is known to be the same all through a recent span."""
        return False

    def resume(self) -> None:
        """Called after `state` has been restored."""
