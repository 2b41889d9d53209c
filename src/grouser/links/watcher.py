"""`grouser.watch`: read-only access to a served simulator."""

from dataclasses import dataclass
from typing import Any

from grouser.interface.rover import Rover, finite
from grouser.links.client import SharedMemoryBackend
from grouser.links.codec import decode
from grouser.links.discovery import DEFAULT_NAME
from grouser.support.arrays import Floats
from grouser.support.closing import Closing


@dataclass(frozen=True)
class StreamStatus:
    rate: float  # triggers per simulated second
    delivered: float  # distinct messages recently delivered to clients or ROS, per second of wall time


@dataclass(frozen=True, eq=False)
class ServerStatus:
    """The result of `watcher.status()`."""

    time: float
    """The simulated time."""
    lockstep: bool
    lag: float
    """The seconds that a real-time server has lost against the wall clock."""
    clients: int
    """The number of clients, without watchers."""
    streams: dict[str, StreamStatus]
    """By stream, such as `camera/left`: its trigger `rate`, and the messages `delivered` per wall-clock second."""
    pose: Floats
    """The chassis's true pose in the world."""
    velocity: Floats  # true, in the world
    joints: dict[str, float]  # true positions
    run_dir: str | None
    #: If it was asked for: the other `rovers`' poses, those of the `objects`, their new `shapes`, the `clearings`, and
    #: the moved `soil`.
    scene: dict[str, Any] | None = None


@dataclass(frozen=True)
class Call:
    """A service that a client has called, such as a pilot's report."""

    number: int
    time: float
    service: str
    arguments: dict[str, Any]
    answer: Any


class Watcher(Closing):
    """The result of `watch`.

    It sees the ground truth, but cannot command, feeds no watchdog, and neither advances nor holds time.
    """

    def __init__(self, backend: SharedMemoryBackend) -> None:
        self._connection = backend.connection
        self.rover = Rover(backend)
        """A `Rover` whose sensors can be read."""

    def status(self, known_shapes: int | None = None) -> ServerStatus:
        """Return the simulator's status. `known_shapes` is for Grouser's console only."""
        fields = decode(self._connection.request("status", known_shapes=known_shapes))
        fields["streams"] = {name: StreamStatus(*row) for name, row in fields["streams"].items()}
        return ServerStatus(**fields)

    def calls(self, after: int = 0) -> list[Call]:
        """Return the clients' latest service calls, such as a pilot's reports, whose `number` is above `after`."""
        return [Call(*row) for row in self._connection.request("calls", after=after)]

    def scenario(self) -> str:
        """Internal: the served scenario as TOML, with every default filled in."""
        return self._connection.request("scenario")

    def close(self) -> None:
        """Disconnect, as the end of a `with` block does."""
        self.rover.close()


def watch(name: str = DEFAULT_NAME, *, timeout: float = 3.0, rover: str | None = None) -> Watcher:
    """Return a `Watcher` of a served simulator. The arguments are those of `connect`."""
    return Watcher(SharedMemoryBackend(name, "watcher", finite(timeout, "watch: the timeout"), rover))
