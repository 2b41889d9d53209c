"""The few things that a simulator, a recording or real hardware must do to stand behind a `Rover`."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from grouser.interface.messages import Briefing, Command


class RunEnded(BaseException):
    """Raised by a wait once the run or the recording is over.

    Like `KeyboardInterrupt`, it is not caught by `except Exception`.
    """


class Backend(Protocol):
    """The protocol that you implement to put a `Rover` over hardware."""

    briefing: Briefing
    """What the rover knows at the start."""

    def now(self) -> float:
        """Return the rover's clock time."""

    def wait_until(self, time: float) -> None:
        """Return when the clock has reached `time`."""

    def command(self, commands: Sequence[Command]) -> None:
        """Send the checked `(motor, mode, setpoint)` commands at once. The mode is `torque`, `speed` or `position`."""

    def read(self, stream: str, after: int, most: int) -> Sequence[Any]:
        """Return the newest `most` messages whose `sequence` is above `after`, oldest first, and wait if there is none.

        The stream `imu` gives `ImuReading`, `joints` gives `JointReading`, and `camera/NAME` gives `Frame`.
        """

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        """Answer the services that your code uses, in JSON values and without waiting.

        They are `sun`; `newest` (a `stream`'s last sequence number, for `ready`); the pilot's `publish` and `orders`;
        `pick` and `place`; and an arm's `follow`, `stop_arm` and `arm`.
        """

    def close(self) -> None:
        """Leave the rover in a safe state."""
