"""Records a scene: each rover's sensors, its commands, the services that it answered and its true pose."""

import contextlib
import itertools
import json
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from grouser.interface.messages import Command
from grouser.links.codec import to_json, write_briefing
from grouser.links.ros.motion import command_message
from grouser.links.ros.names import Names, namespaces
from grouser.links.ros.tokens import ros_token
from grouser.links.ros.types import message
from grouser.records.recording import CALLS, OUTAGES, RecordingWriter
from grouser.sensors.timing import KEPT_SECONDS
from grouser.simulation.record_settings import RecordSettings
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.simulation.timeline import PeriodicTask
from grouser.simulation.topics import Topics, names_of, publish_clock
from grouser.support.closing import Closing
from grouser.support.errors import InputError

_CATCH_UP_PERIOD = 0.05  # simulated seconds
_FLUSH_PERIOD = 0.4
_SORTING_TIME = 0.3  # that a message waits for earlier ones; a camera's frame is taken up to a period late
_SUN_PERIOD = 1.0


class Recorder(Closing):
    """Records from its creation until it is closed. It changes nothing in the run."""

    def __init__(self, scene: Scene, path: Path, settings: RecordSettings) -> None:
        if scene.recording:
            raise InputError(f"{path}: the simulation is being recorded to {scene.recording.path}; close that")
        self._scene, self._settings, self.path = scene, settings, path
        self._cameras = settings.choose({camera for rover in scene.rovers.values() for camera in rover.onboard.cameras})
        self._task = PeriodicTask(_CATCH_UP_PERIOD, self._catch_up, lambda: not scene.is_asleep)
        self._begin(path)

    def _begin(self, path: Path) -> None:
        scene, prefixes = self._scene, namespaces(self._scene.rovers)
        self._taps = {
            name: _RoverTap(
                rover,
                names_of(rover, prefixes[name], scene.scenario.ros, True),
                self._cameras,
                self._settings.camera_rate,
            )
            for name, rover in scene.rovers.items()
        }
        topics = {topic: kind for tap in self._taps.values() for topic, kind in tap.topics.items()}
        facts = {"start": scene.physics.time, "step": scene.physics.step, "scenario": scene.scenario.to_toml()}
        rovers = {name: tap.facts for name, tap in self._taps.items()}
        self._writer = RecordingWriter(path, topics, facts, rovers, self._settings.compression)
        for tap in self._taps.values():
            tap.attach(self._writer)
        self._flushed_at = -math.inf
        scene.recording = self
        scene.timeline.tasks.append(self._task)
        self._catch_up()

    def _catch_up(self, last: bool = False) -> None:
        now = self._scene.physics.time
        publish_clock(self._writer, now)
        for tap in self._taps.values():
            tap.catch_up(last)
        self._writer.release(now - _SORTING_TIME)
        if now >= self._flushed_at + _FLUSH_PERIOD:
            self._flushed_at = now
            self._writer.flush()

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
        scene = self._scene
        if scene.recording is not self:
            return
        try:
            if not scene.physics.diverged:
                self._catch_up(last=True)
        finally:
            scene.recording = None
            for rover in scene.rovers.values():
                rover.backend.tap = rover.backend.motors.on_commands = None
            scene.timeline.tasks.remove(self._task)
            self._writer.close()


class _RoverTap:
    """One rover's part of a recording."""

    def __init__(self, rover: RoverEntity, names: Names, cameras: Sequence[str], camera_rate: float) -> None:
        self._rover, self._backend, self._camera_rate = rover, rover.backend, camera_rate
        briefing, streams = rover.backend.briefing, rover.backend.streams
        self._names, prefix = names, names.prefix
        declared = briefing.streams.items()
        self._cameras = {name: one.device for name, one in declared if one.message == "Frame" and one.device in cameras}
        self._kept: dict[str, deque[int]] = {stream: deque(maxlen=500) for stream in self._cameras}
        self._passed = {stream: streams[stream].schedule.newest(rover.engine.time) for stream in self._cameras}
        self._sun_at, self._gaps = -math.inf, dict[str, list[tuple[float, float]]]()
        services = [name for name in rover.backend.services if name != "newest"]
        self.topics = self._names.topics | {f"{prefix}/joint_commands": "sensor_msgs/msg/JointState"}
        self.topics |= {prefix + CALLS + ros_token(name): "std_msgs/msg/String" for name in services}
        #: What a replay needs beyond the messages.
        self.facts = {
            "briefing": write_briefing(briefing),
            "schedules": {name: [one.schedule.rate, one.schedule.delay] for name, one in streams.items()},
            "services": services,
            "prefix": prefix,
        }

    def attach(self, writer: RecordingWriter) -> None:
        self._writer, self._topics = writer, Topics(self._rover, self._names, writer)
        self._backend.tap, self._backend.motors.on_commands = self, self._commanded

    def sampled(self, stream: str, message: Any) -> None:
        if stream in self._cameras and message.sequence not in self._kept[stream]:
            self._kept[stream].append(message.sequence)
            ready = self._backend.streams[stream].schedule.ready(message.sequence)
            self._topics.image(self._cameras[stream], message, ready)
            self._topics.camera_info(self._cameras[stream], message.time, ready)

    def _commanded(self, commands: Sequence[Command]) -> None:
        now = self._backend.now()
        self._writer.publish(f"{self._names.prefix}/joint_commands", command_message(now, commands), now)

    def call(self, service: str, arguments: Mapping[str, Any], answer_to: Callable[..., Any]) -> Any:
        try:
            answer = answer_to(**arguments)
        except InputError as error:
            self._called(service, arguments, error=str(error))
            raise
        self._called(service, arguments, answer=answer)
        return answer

    def _called(self, service: str, arguments: Mapping[str, Any], **outcome: Any) -> None:
        if self._writer.wants(topic := self._names.prefix + CALLS + ros_token(service)):
            text = to_json({"arguments": arguments, **outcome})
            self._writer.publish(topic, message("std_msgs/String", text), self._backend.now())

    def catch_up(self, last: bool) -> None:
        self._topics.catch_up()
        if self._backend.now() >= self._sun_at + _SUN_PERIOD:
            self._sun_at = self._backend.now()
            self._backend.call("sun", {})
        for stream in self._cameras if self._camera_rate else ():
            self._take_pictures(stream, last)
        self._note_outages()

    def _note_outages(self) -> None:
        """Record the streams' gaps, by which a replay tells a dead camera from one that nobody read."""
        streams = self._backend.streams
        gaps = {name: list(one.schedule.gaps) for name, one in streams.items() if one.schedule.gaps}
        if gaps != self._gaps:
            self._gaps, topic = gaps, self._names.prefix + OUTAGES
            self._writer.add_topic(topic, "std_msgs/msg/String")
            self._writer.publish(topic, message("std_msgs/String", json.dumps(gaps)), self._backend.now())

    def _take_pictures(self, stream: str, last: bool) -> None:
        """The newest trigger is left for later, since somebody may yet read it, which saves rendering it twice."""
        schedule = self._backend.streams[stream].schedule
        stride = max(round(min(schedule.rate / self._camera_rate, 1e12)), 1)
        stop = schedule.newest(self._backend.now()) + last
        oldest = stop - math.ceil(KEPT_SECONDS * schedule.rate) - 2  # any before it fell into a sleep
        for sequence in range(max(self._passed[stream], oldest, 0), stop):
            if sequence % stride == 0 and sequence not in self._kept[stream] and not schedule.is_lost(sequence):
                self._backend.sample(stream, sequence)
        self._passed[stream] = stop
