"""What a pilot with a battery, lamps or an orbital map does besides driving: it reads its power, lights its lamps,
and takes up its work again after it has been off.
"""

import math
from dataclasses import dataclass
from typing import cast

from grouser.autonomy.lamps import LampSwitch
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.safety import StreamMonitor
from grouser.interface.messages import Reading
from grouser.interface.rover import Rover
from grouser.rovers.power.nodes import ZERO_CELSIUS, temperature_field

GAP = 3.0  # s between two cycles, beyond which the pilot was not running
_SETTLING = 3.0  # s for which it then stands, for new readings and the gyro's bias
_STALE = 10.0  # s, of a reading of the power


@dataclass
class UpkeepState:
    sensed_at: float | None = None
    settled_at: float = 0.0
    power: Reading | None = None


class Upkeep:
    def __init__(
        self, rover: Rover, cameras: CameraRig, slam: Slam, navigator: Navigator, monitor: StreamMonitor
    ) -> None:
        self._rover, self._localiser, self._navigator, self._monitor = rover, slam, navigator, monitor
        self.lamps = LampSwitch(rover, cameras)
        self.state = UpkeepState()

    def read_power(self) -> Reading | None:
        """The newest reading, if it is recent."""
        rover, state = self._rover, self.state
        if rover.description.power and "power" in rover.devices and rover.devices["power"].ready():
            state.power = cast(Reading, rover.devices["power"].read())
        return state.power if state.power and rover.time - state.power.time < _STALE else None

    def _generated(self) -> float:
        """The panels' power, or ∞ if that is not known."""
        power, reading = self._rover.description.power, self.read_power()
        return reading.generated if reading and power and power.panels else math.inf

    def temperatures(self, reading: Reading) -> tuple[float, ...]:
        nodes = power.nodes if (power := self._rover.description.power) else ()
        return tuple(reading.fields[temperature_field(name)] + ZERO_CELSIUS for name in nodes)

    def bridge_gap(self) -> None:
        """Call this before the sensors are read."""
        state, now = self.state, self._rover.time
        if state.sensed_at is not None and now - state.sensed_at > GAP:
            self._localiser.odometry.resume(now - state.sensed_at)
            self._monitor.missed.clear()
            self._navigator.start_over()
            self.lamps.state.judged, self.lamps.state.dark_since, state.settled_at = False, None, now + _SETTLING
        state.sensed_at = now

    def is_ready(self, has_task: bool) -> bool:
        """Whether the pilot may go on in this cycle. It may not just after a gap, or while the lamps are judged."""
        activity, state = self._navigator.activity, self.state
        if self._rover.time < state.settled_at:
            return False
        if activity in ("driving", "backing"):
            self.lamps.drive(self._generated())
        elif activity == "looking" or (has_task and activity != "stopped"):
            return self.lamps.is_ready(self._generated())
        elif activity in ("arrived", "stopped"):
            self.lamps.rest()
        return True
