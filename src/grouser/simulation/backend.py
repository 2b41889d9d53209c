"""The backend of `sim.rover`: the rover in process, where waiting is what moves simulated time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from grouser.interface.messages import Briefing, Command
from grouser.sensors.distortions import Distortions
from grouser.sensors.motors import Motors
from grouser.sensors.timing import Source
from grouser.sensors.waiting import Wait
from grouser.simulation.timeline import Timeline
from grouser.support.errors import InputError, unknown_name


class Tap(Protocol):
    """Sees the traffic between a rover and its onboard software, to record it."""

    def sampled(self, stream: str, message: Any) -> None: ...

    def call(self, service: str, arguments: Mapping[str, Any], answer_to: Callable[..., Any]) -> Any: ...


class InProcess:
    def __init__(
        self,
        briefing: Briefing,
        timeline: Timeline,
        motors: Motors,
        streams: dict[str, Source],
        services: dict[str, Callable[..., Any]],
        distortions: Distortions,
    ) -> None:
        self.briefing, self.motors, self.streams = briefing, motors, streams
        self.services = services | {"newest": lambda stream: streams[stream].schedule.latest(self.now())}
        self.tap: Tap | None = None
        self._timeline, self._physics, self._distortions = timeline, timeline.physics, distortions

    def now(self) -> float:
        return self._physics.time

    def wait_until(self, time: float) -> None:
        """Time moves in whole steps, up to the first that is not before `time`."""
        self._timeline.wait(self._physics.steps_until(time))

    def command(self, commands: Sequence[Command]) -> None:
        self.motors.command(commands)

    def read(self, stream: str, after: int, most: int) -> list[Any]:
        schedule = self.streams[stream].schedule
        if schedule.latest(self.now()) <= after:
            wait = Wait(stream, schedule, after, self.now())
            self.wait_until(wait.until)
            while not wait.is_over(self.now()):
                self.wait_until(wait.until)
            after = wait.after
        return self._samples(stream, schedule.unread(self.now(), after, most) or [after + 1])

    def sample(self, stream: str, sequence: int) -> Any:
        return self._samples(stream, [sequence])[0]

    def _samples(self, stream: str, sequences: Sequence[int]) -> list[Any]:
        messages = self._distortions.samples(stream, sequences)
        if self.tap:
            for message in messages:
                self.tap.sampled(stream, message)
        return messages

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        if service not in self.services:
            raise InputError(unknown_name("service", service, self.services))
        if self.tap:
            return self.tap.call(service, arguments, self.services[service])
        return self.services[service](**arguments)

    def close(self) -> None:
        """The simulation owns the rover, so there is nothing to let go of."""
