"""What the groups of `Guidance`'s methods share."""

from abc import ABC, abstractmethod
from typing import Any

from grouser.interface.guidance import PilotMode
from grouser.operations.commands import Command
from grouser.operations.guided_rover import GuidedRover
from grouser.operations.session import GuidedSession
from grouser.operations.view import OperatorView
from grouser.rovers.description import RoverDescription
from grouser.support.errors import GrouserError


class GuidanceBase(ABC):
    #: These two are for Grouser's own console. They are not part of the public API.
    session: GuidedSession
    guided: GuidedRover
    operator: str

    @property
    def description(self) -> RoverDescription:
        return self.guided.entity.kind.description

    @property
    def time(self) -> float:
        """The simulated time."""
        return self.session.simulation.time

    @property
    def view(self) -> OperatorView:
        """All that has arrived by radio so far."""
        return self.guided.traffic.view

    @property
    def mode(self) -> PilotMode:
        """Internal: the mode that was last ordered."""
        return self.guided.traffic.mode

    @property
    def summary(self) -> dict[str, Any]:
        """The run's summary, once it is closed."""
        return self.session.run.summary

    @abstractmethod
    def set_mode(self, mode: str) -> None: ...

    def _open_session(self) -> GuidedSession:
        if self.summary:
            raise GrouserError("the guided run is closed; make a new Guidance")
        return self.session

    def _send(self, command: Command, kind: str, text: str, data: Any = None) -> None:
        """Send a command and log it. In a scene with several rovers, the rover's name is added to `data`."""
        self._open_session()
        self.guided.send(command, text)
        if len(self.session.scene.rovers) > 1 and data is not None:
            named = {"rover": self.guided.name}
            data = [one | named for one in data] if isinstance(data, list) else data | named
        self.guided.log(kind, text, data, self.operator)
