"""One rover as a server offers it to clients."""

from collections.abc import Callable

from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.serving.feeds import Feeds
from grouser.simulation.serving.traffic import TrafficMonitor
from grouser.simulation.serving.watchdog import MotorWatchdog


class ServedRover:
    """Without `on_skip`, its cameras never skip a frame."""

    def __init__(self, entity: RoverEntity, on_skip: Callable[[], None] | None) -> None:
        self.entity, self.backend = entity, entity.backend
        self.schedules = {stream: source.schedule for stream, source in entity.backend.streams.items()}
        #: The camera of each stream of frames.
        self.cameras = {
            name: one.device for name, one in self.backend.briefing.streams.items() if one.message == "Frame"
        }
        self.watchdog, self.traffic = MotorWatchdog(self.backend, entity.stop_own_driver), TrafficMonitor()
        self.feeds = Feeds(self.backend.sample, on_skip)
