"""`grouser.open_recording`: plays a recording back as a rover, whose sensors return the recorded samples."""

import contextlib
import hashlib
import json
import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from grouser.interface.backend import RunEnded
from grouser.interface.messages import Command, Frame
from grouser.interface.rover import Rover
from grouser.links.codec import read_briefing, to_json
from grouser.links.ros.cameras import pixels_of
from grouser.links.ros.motion import imu_reading, joint_reading
from grouser.links.ros.names import Names
from grouser.links.ros.readings import exact_reading
from grouser.links.ros.tokens import ros_token
from grouser.links.ros.types import deserialize
from grouser.records.folder import RunFolder
from grouser.records.recording import CALLS, METADATA, OUTAGES, VERSION
from grouser.records.recording_reader import RecordingReader
from grouser.sensors.timing import Schedule
from grouser.sensors.waiting import Wait
from grouser.support.errors import GrouserError, InputError, unknown_name
from grouser.support.files import user_path

_ROUNDING = 1e-7  # s
#: By the class of a stream's messages: makes one from its ROS messages, its time and its sequence number.
_DECODERS: dict[str, Callable[..., Any]] = {
    "ImuReading": imu_reading,
    "JointReading": joint_reading,
    "Reading": exact_reading,
    "Frame": lambda image, time, sequence: Frame(pixels_of(image), time, sequence),
}
#: What a pilot hears on the recording of a run that had none: its reports go nowhere, and there is no operator.
_WITHOUT_A_PILOT = {"publish": None, "orders": {"present": False, "orders": []}}


def open_recording(path: str | os.PathLike[str], *, rover: str | None = None) -> Rover:
    """Return the `Rover` of an MCAP file that Grouser wrote, or of a run folder that has one.

    `rover` names one of several. Waiting advances its clock, and raises `RunEnded` past the end. Commands are checked,
    but move nothing.
    """
    file = user_path(path)
    reader = RecordingReader(RunFolder(file).recording if file.is_dir() else file)
    try:
        return Rover(Playback(reader, rover))
    except BaseException:
        reader.close()
        raise


class Playback:
    def __init__(self, reader: RecordingReader, rover: str | None) -> None:
        self._reader = reader
        if not (facts := reader.metadata.get(METADATA)):
            raise InputError(f"{reader.path}: has no description of a rover; only Grouser's own recordings replay")
        with self._reading():
            if int(facts["version"]) > VERSION:
                raise InputError(f"{reader.path}: was written by a newer Grouser; upgrade to replay it")
            first = {key: json.loads(text) for key, text in facts.items()}
            rovers = {first.get("rover", "rover"): first} | first.get("other_rovers", {})
            if rover is not None and rover not in rovers:
                raise InputError(f"{reader.path}: {unknown_name('rover', rover, rovers)}")
            own = rovers.get(rover, first)
            self.briefing = read_briefing(own["briefing"], str(reader.path))
            self._names = Names(self.briefing, own.get("prefix", ""), recording=True)
            self._schedules = {name: Schedule(*row) for name, row in own["schedules"].items()}
            self._start, self._step = float(facts["start"]), float(facts["step"])
            if not (0 < self._step < math.inf and 0 <= self._start < math.inf):
                raise ValueError("its clock does not run forward")
            self._services = {name: _RecordedService(reader, self._names.prefix, name) for name in own["services"]}
            self._topics = {name: self._names.recorded(info) for name, info in self.briefing.streams.items()}
            self._sequences = {stream: self._sequences_of(stream) for stream in self._topics}
            self._read_outages()
        self._end = float(reader.times("/clock").max(initial=self._start))
        self._steps = 0

    def _read_outages(self) -> None:
        topic, ends = self._names.prefix + OUTAGES, dict[tuple[str, float], float]()
        for index in range(len(self._reader.times(topic))):
            gaps = json.loads(deserialize(self._reader.data(topic, index), "std_msgs/msg/String").data)
            ends |= {(stream, float(start)): float(end) for stream, own in gaps.items() for start, end in own}
        for (stream, start), end in sorted(ends.items()):
            self._schedules[stream].gaps.append((start, end))

    def _sequences_of(self, stream: str) -> Any:
        # A file may have been cut off between two topics of one message.
        schedule, times = self._schedules[stream], min(map(self._reader.times, self._topics[stream]), key=len)
        return np.rint((times - schedule.delay) * schedule.rate).astype(np.int64)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except GrouserError:
            raise
        except (SerdeError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise InputError(f"{self._reader.path}: is damaged ({error!r:.100}); record it again") from None

    def now(self) -> float:
        return self._start + self._steps * self._step

    def wait_until(self, time: float) -> None:
        """Time moves in the simulator's own steps, so that a controller meets the same instants as it did there."""
        last = math.floor((self._end - self._start) / self._step + 1e-6)
        steps = math.ceil((min(time, self._end + self._step) - self._start) / self._step - 1e-6)
        self._steps = max(self._steps, min(steps, last))
        if steps > last:
            raise RunEnded(f"{self._reader.path} ends at {self._end:g} s")

    def command(self, commands: Sequence[Command]) -> None:
        """What was recorded cannot be changed."""

    def read(self, stream: str, after: int, most: int) -> Sequence[Any]:
        sequences, schedule = self._sequences[stream], self._schedules[stream]
        if schedule.gaps and schedule.latest(self.now()) <= after:
            wait = Wait(stream, schedule, after, self.now())
            self.wait_until(wait.until)
            while not wait.is_over(self.now()):
                self.wait_until(wait.until)
            after = wait.after
        if not len(sequences):
            raise InputError(f"{self._reader.path}: has no message of {stream}; see record.cameras in its scenario")
        first = int(np.searchsorted(sequences, after, "right"))
        self.wait_until(schedule.ready(int(sequences[first])) if first < len(sequences) else math.inf)
        stop = max(self._count(stream), first + 1)
        kept = int(np.searchsorted(sequences, next(iter(schedule.unread(self.now(), after, most)), math.inf)))
        return [self._message(stream, index) for index in range(min(kept, stop - 1), stop)]

    def _count(self, stream: str) -> int:
        """The number of the stream's messages that could be read by now."""
        return int(np.searchsorted(self._sequences[stream], self._schedules[stream].newest(self.now()), "right"))

    def _message(self, stream: str, index: int) -> Any:
        sequence = int(self._sequences[stream][index])
        time = self._schedules[stream].trigger(sequence)
        with self._reading():
            parts = [
                deserialize(self._reader.data(one, index), self._names.topics[one]) for one in self._topics[stream]
            ]
            return _DECODERS[self.briefing.streams[stream].message](*parts, time, sequence)

    def call(self, service: str, arguments: Mapping[str, Any]) -> Any:
        if service == "newest":
            count, schedule = self._count(arguments["stream"]), self._schedules[arguments["stream"]]
            count *= schedule.latest(self.now()) >= 0
            return int(self._sequences[arguments["stream"]][count - 1]) if count else -1
        if service not in self._services:
            raise InputError(unknown_name("service", service, self._services))
        with self._reading():
            outcome = self._services[service].recall(arguments, self.now())
        if "error" in outcome:
            raise InputError(outcome["error"])
        return json.loads(outcome["answer"])

    def close(self) -> None:
        self._reader.close()


@dataclass
class _Answers:
    """A service's recorded answers to one set of arguments."""

    due: deque[tuple[float, dict[str, str]]] = field(default_factory=deque)
    last: dict[str, str] | None = None


class _RecordedService:
    """Gives the answers that were given to the same arguments, in their order and never ahead of their time.

    A caller that comes at the recorded instants gets each. One that comes more often gets the last again, and one that
    comes less often still gets every change. Arguments that were never used get the service's latest answer.
    """

    def __init__(self, reader: RecordingReader, prefix: str, name: str) -> None:
        self._reader, self._name, self._topic = reader, name, prefix + CALLS + ros_token(name)
        self._times = reader.times(self._topic)
        self._loaded = 0
        self._answers: dict[bytes, _Answers] = {}

    def recall(self, arguments: Mapping[str, Any], now: float) -> dict[str, str]:
        if not len(self._times):
            if self._name in _WITHOUT_A_PILOT:
                return {"answer": to_json(_WITHOUT_A_PILOT[self._name])}
            raise InputError(f"{self._reader.path}: has no answer from {self._name!r}, which nobody called")
        count = int(np.searchsorted(self._times, now + _ROUNDING))
        if self._name == "sun":
            return self._call(max(count - 1, 0))[1]
        for index in range(self._loaded, count):
            key, outcome = self._call(index)
            self._answers.setdefault(key, _Answers()).due.append((self._times[index], outcome))
        self._loaded = count
        if not (answers := self._answers.get(_digest(arguments))):
            return self._call(max(count - 1, 0))[1]
        while answers.due:
            before, (time, answers.last) = answers.last, answers.due.popleft()
            if answers.last != before or time > now - _ROUNDING:
                break
        assert answers.last
        return answers.last

    def _call(self, index: int) -> tuple[bytes, dict[str, str]]:
        call = json.loads(deserialize(self._reader.data(self._topic, index), "std_msgs/msg/String").data)
        outcome = {"error": call["error"]} if "error" in call else {"answer": to_json(call["answer"])}
        return _digest(call["arguments"]), outcome


def _digest(arguments: Mapping[str, Any]) -> bytes:
    return hashlib.sha256(to_json(dict(sorted(arguments.items()))).encode()).digest()
