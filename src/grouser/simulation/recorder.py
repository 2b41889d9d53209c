"""Records a simulation: its sensors, its commands, the services that it answered and its true pose."""

import contextlib
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from grouser.interface.backend import camera_stream
from grouser.interface.messages import Command
from grouser.links.codec import to_json, write_briefing
from grouser.links.ros.motion import command_message
from grouser.links.ros.names import Names, ros_token
from grouser.links.ros.types import message
from grouser.records.recording import CALLS, RecordingWriter
from grouser.simulation.record_settings import RecordSettings
from grouser.simulation.topics import Topics
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.simulation.simulation import Simulation

_CATCH_UP_PERIOD = 0.05  # simulated seconds
_FLUSH_PERIOD = 0.4
_SORTING_TIME = 0.3  # that a message waits for earlier ones; a camera's frame is taken up to a period late
_SUN_PERIOD = 1.0


class Recorder:
    """Records from its creation until it is closed. It changes nothing in the run."""

    def __init__(self, simulation: "Simulation", path: Path, settings: RecordSettings) -> None:
        self._simulation, self._backend, self._settings = simulation, simulation._backend, settings
        if self._backend.recorder:
            raise InputError(f"{path}: the simulation is being recorded to {self._backend.recorder.path}; close that")
        self._cameras = {camera_stream(camera): camera for camera in settings.choose(simulation.rover.cameras)}
        self._names = Names(self._backend.briefing)
        self.path: Path = path
        self._begin(path)

    def _begin(self, path: Path) -> None:
        simulation = self._simulation
        services = [name for name in simulation._services if name != "newest"]
        topics = self._names.topics | {"/joint_commands": "sensor_msgs/msg/JointState"}
        topics |= {CALLS + ros_token(name): "std_msgs/msg/String" for name in services}
        facts = {
            "briefing": write_briefing(self._backend.briefing),
            "schedules": {name: [one.schedule.rate, one.schedule.delay] for name, one in simulation._sources.items()},
            "services": services,
            "start": simulation.time,
            "step": simulation._engine.step,
            "scenario": simulation.scenario.to_toml(),
        }
        self._writer = RecordingWriter(path, topics, facts, self._settings.compression)
        self._topics = Topics(simulation, self._names, self._writer)
        self._kept: dict[str, deque[int]] = {stream: deque(maxlen=500) for stream in self._cameras}
        self._passed = {name: simulation._sources[name].schedule.newest(simulation.time) for name in self._cameras}
        self._flushed_at = self._sun_at = -math.inf
        self._backend.recorder = self
        simulation._tasks.append((_CATCH_UP_PERIOD, self._catch_up))
        self._catch_up()

    def sampled(self, stream: str, reading: Any) -> None:
        if stream in self._cameras and reading.sequence not in self._kept[stream]:
            self._kept[stream].append(reading.sequence)
            ready = self._simulation._sources[stream].schedule.ready(reading.sequence)
            self._topics.image(self._cameras[stream], reading, ready)
            self._topics.camera_info(self._cameras[stream], reading.time, ready)

    def commanded(self, commands: Sequence[Command]) -> None:
        now = self._simulation.time
        self._writer.publish("/joint_commands", command_message(now, commands), now)

    def call(self, service: str, arguments: Mapping[str, Any], answer_to: Callable[..., Any]) -> Any:
        try:
            answer = answer_to(**arguments)
        except InputError as error:
            self._called(service, arguments, error=str(error))
            raise
        self._called(service, arguments, answer=answer)
        return answer

    def _called(self, service: str, arguments: Mapping[str, Any], **outcome: Any) -> None:
        if self._writer.wants(topic := CALLS + ros_token(service)):
            text = to_json({"arguments": arguments, **outcome})
            self._writer.publish(topic, message("std_msgs/String", text), self._simulation.time)

    def _catch_up(self, last: bool = False) -> None:
        now = self._simulation.time
        self._topics.catch_up()
        if now >= self._sun_at + _SUN_PERIOD:
            self._sun_at = now
            self._backend.call("sun", {})
        for stream in self._cameras if self._settings.camera_rate else ():
            self._take_pictures(stream, last)
        self._writer.release(now - _SORTING_TIME)
        if now >= self._flushed_at + _FLUSH_PERIOD:
            self._flushed_at = now
            self._writer.flush()

    def _take_pictures(self, stream: str, last: bool) -> None:
        """The newest trigger is left for later, so that a frame that somebody reads is recorded as it was read."""
        schedule = self._simulation._sources[stream].schedule
        stride = max(round(min(schedule.rate / self._settings.camera_rate, 1e12)), 1)
        stop = schedule.newest(self._simulation.time) + last
        for sequence in range(max(self._passed[stream], 0), stop):
            if sequence % stride == 0 and sequence not in self._kept[stream]:
                self._backend.sample(stream, sequence)
        self._passed[stream] = stop

    @contextlib.contextmanager
    def across_a_jump(self) -> Iterator[None]:
        """A file's time runs one way, so after a state is restored the recording goes on in NAME-2.mcap."""
        self.close()
        try:
            yield
        finally:
            parts = (self.path.with_stem(f"{self.path.stem}-{number}") for number in itertools.count(2))
            self._begin(next(part for part in parts if not part.exists()))

    def close(self) -> None:
        if self._backend.recorder is not self:
            return
        try:
            if self._simulation.outcome != "diverged":
                self._catch_up(last=True)
        finally:
            self._backend.recorder = None
            self._simulation._tasks.remove((_CATCH_UP_PERIOD, self._catch_up))
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
