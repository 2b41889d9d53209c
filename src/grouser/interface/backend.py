"""The few things that a simulator, a recording or real hardware must do to stand behind a `Rover`."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from grouser.interface.messages import Briefing, Command


class RunEnded(BaseException):
    """Raised in onboard software that waits when the run is over. Like KeyboardInterrupt, it is no `Exception`, so
    that a controller's own error handling does not keep a finished run alive.
    """


class Backend(Protocol):
    briefing: Briefing

    def now(self) -> float:
        """The rover's clock."""

    def wait_until(self, time: float) -> None:
        """Return when the clock has reached `time`."""

    def command(self, commands: Sequence[Command]) -> None:
        """Hand all the commands to their motors at once. They have been checked."""

    def read(self, stream: str, after: int, most: int) -> Sequence[Any]:
        """The newest messages of a stream whose sequence is above `after`: oldest first, and at most `most`.

        Waits if there is none. The briefing lists the streams: "imu", "joints", "camera/NAME" and others.
        """

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        """Ask for something that is no stream, and do not wait. The arguments and the answer are JSON values.

        The services are "sun", "newest" (the sequence of a `stream`'s last message), "publish" and "orders"; for
        a mission with items to fetch, "pick" and "place"; and for a rover with arms, "follow", "stop_arm" and "arm".
        """

    def close(self) -> None:
        """Let go of the rover."""
