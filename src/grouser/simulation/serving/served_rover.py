"""One rover as a server offers it to clients."""

from collections.abc import Callable, Hashable
from typing import Any

from grouser.interface.guidance import Report
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.simulation.serving.feeds import Feeds
from grouser.simulation.serving.radio_gate import Job, RadioGate
from grouser.simulation.serving.traffic import TrafficMonitor
from grouser.simulation.serving.watchdog import MotorWatchdog


class ServedRover:
    """Without `on_skip`, its cameras never skip a frame."""

    def __init__(
        self, scene: Scene, entity: RoverEntity, on_skip: Callable[[], None] | None, report: Callable[[str], None]
    ) -> None:
        self.entity, self.backend = entity, entity.backend
        #: The camera of each stream of frames.
        self.cameras = {
            name: one.device for name, one in self.backend.briefing.streams.items() if one.message == "Frame"
        }
        self.watchdog, self.traffic = MotorWatchdog(self.backend, entity.stop_own_driver), TrafficMonitor()
        self.feeds = Feeds(self.backend.sample, on_skip)
        #: The link between the rover and its clients, unless they are on board.
        self.gate = (
            RadioGate(entity, scene.housekeeping, self.watchdog, report) if scene.scenario.serve.over_radio else None
        )
        #: The streams' schedules on board, and as clients meet them.
        self.own_schedules = {stream: source.schedule for stream, source in entity.backend.streams.items()}
        self.schedules = self.gate.schedules if self.gate else self.own_schedules
        self._remote = None if self.gate else entity.remote_station
        if self._remote:
            self._remote.listeners[:] = [self._show_report]
        elif entity.remote_station:
            entity.remote_station.disconnect()

    def send_up(self, job: Job, size: int = 16, key: Hashable = None) -> object:
        """Run a client's job on board and return its result, or None if it has to cross the radio link first."""
        if not self.gate:
            return job()
        self.gate.up(job, size, key)
        return None

    def send_down(self, job: Job) -> None:
        if self.gate:
            self.gate.down(job)
        else:
            job()

    def note_call(self, service: str, arguments: dict[str, Any], answer: Any) -> None:
        """Log a call for watchers. They are on the ground, so reports from on board reach them by radio instead."""
        if not (self._remote and service == "publish"):
            self.traffic.called(self.backend.now(), service, arguments, answer)

    def _show_report(self, report: Report) -> None:
        arguments = {"kind": type(report).__name__, "report": report.as_json()}
        self.traffic.called(self.backend.now(), "publish", arguments, None)
