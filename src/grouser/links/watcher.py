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
    time: float
    lockstep: bool
    lag: float  # seconds that a paced simulator has lost against the wall clock, in all
    clients: int  # not counting watchers
    streams: dict[str, StreamStatus]
    pose: Floats  # the true X_WB
    velocity: Floats  # true, in the world
    joints: dict[str, float]  # true positions
    run_dir: str | None
    #: If it was asked for: the other `rovers`' poses, those of the `objects`, their new `shapes`, and the `clearings`.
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
    """Reads the ground truth, which a client cannot. It sends no commands, and has no effect on time or watchdogs."""

    def __init__(self, backend: SharedMemoryBackend) -> None:
        self._connection = backend.connection
        #: Its sensors can be read. A read waits until somebody else has moved time.
        self.rover = Rover(backend)

    def status(self, known_shapes: int | None = None) -> ServerStatus:
        """To get its `scene` too, say how many of the objects' shapes have come already."""
        fields = decode(self._connection.request("status", known_shapes=known_shapes))
        fields["streams"] = {name: StreamStatus(*row) for name, row in fields["streams"].items()}
        return ServerStatus(**fields)

    def calls(self, after: int = 0) -> list[Call]:
        """The calls whose number is above `after`, oldest first. The server keeps the last few of each kind."""
        return [Call(*row) for row in self._connection.request("calls", after=after)]

    def scenario(self) -> str:
        """The served scenario as TOML, with every default filled in."""
        return self._connection.request("scenario")

    def close(self) -> None:
        self.rover.close()


def watch(name: str = DEFAULT_NAME, *, timeout: float = 3.0, rover: str | None = None) -> Watcher:
    """Attach to `grouser serve --name NAME`, to read only."""
    return Watcher(SharedMemoryBackend(name, "watcher", finite(timeout, "watch: the timeout"), rover))
