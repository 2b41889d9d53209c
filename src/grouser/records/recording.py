"""Writes an MCAP file in the ROS 2 profile, such that it is a valid file at every moment.

After a kill or on a full disk, the file is as the last flush left it. It lacks only its summary section, which
`mcap recover` adds for the tools that need one.
"""

import heapq
import itertools
import json
import math
import struct
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from grouser import __version__
from grouser.links.ros.types import STORE, nanoseconds, serialize
from grouser.support.files import write_new, writing

VERSION = 2  # of a recording with several rovers. That of one rover has the form of version 1.
METADATA = "grouser"  # the record that holds what a replay needs
CALLS = "/calls/"  # with a service's name, the topic of its calls
OUTAGES = "/outages"  # each stream's recent gaps, whenever they change; only where there are any
#: A Data End record, a Footer that points to no summary, and the magic.
_ENDING = struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP0_MAGIC
_LATCHED = (
    "- history: 1\n  depth: 1\n  reliability: 1\n  durability: 1\n  deadline: {sec: 0, nsec: 0}\n"
    "  lifespan: {sec: 0, nsec: 0}\n  liveliness: 0\n  liveliness_lease_duration: {sec: 0, nsec: 0}\n"
    "  avoid_ros_namespace_conventions: false"
)


class _WholeFile:
    """Gathers what is written, and at each flush puts it in the file, followed by an ending.

    The new ending goes down first and the old one is overwritten last. So wherever a kill falls, a reader that starts
    from the back finds an ending, and one that starts from the front reads whole records up to one.
    """

    def __init__(self, path: Path) -> None:
        write_new(path, b"")
        self._file = path.open("r+b", buffering=0)
        self._stored = 0
        self._gathered = bytearray()

    def write(self, data: bytes) -> None:
        self._gathered += data

    def tell(self) -> int:
        return self._stored + len(self._gathered)

    def flush(self) -> None:
        if self._gathered:
            self._store(_ENDING)

    def finish(self) -> None:
        """What has been gathered since the last flush is the true ending, with the index."""
        self._store(b"")

    def _store(self, ending: bytes) -> None:
        try:
            self._put(len(self._gathered), ending)
            self._put(len(_ENDING), memoryview(self._gathered)[len(_ENDING) :])
        except OSError:
            self._file.truncate(self._stored + len(_ENDING))
            raise
        self._put(0, self._gathered[: len(_ENDING)])
        self._stored, self._gathered = self.tell(), bytearray()

    def _put(self, offset: int, data: Any) -> None:
        self._file.seek(self._stored + offset)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]

    def close(self) -> None:
        self._file.close()


class RecordingWriter:
    """`topics` gives each topic's type, and `facts` and `rovers` hold what a replay needs beyond the messages.

    Messages wait until they are released, and are then written in the order of their times. Readers of a file that
    has no summary rely on that order.
    """

    def __init__(
        self,
        path: Path,
        topics: dict[str, str],
        facts: dict[str, Any],
        rovers: dict[str, dict[str, Any]],
        compression: str,
    ) -> None:
        self.path = path
        self._file = _WholeFile(path)
        #: False once Ctrl-C or a full disk has cut a write short. The file then stays as the last flush left it.
        self._sound = True
        self._waiting: list[tuple[int, int, int, memoryview, int]] = []  # a heap: time, number, channel, data, sequence
        self._numbers = itertools.count()
        self._writer = Writer(cast(IO[bytes], self._file), compression=CompressionType[compression.upper()])
        self._writer.start("ros2", f"grouser {__version__}")
        (name, first), *others = rovers.items()
        facts = facts | first | {"version": VERSION if others else 1, "rover": name, "other_rovers": dict(others)}
        self._writer.add_metadata(METADATA, {key: json.dumps(value) for key, value in facts.items()})
        self._schemas, self._channels = dict[str, int](), dict[str, int]()
        for topic, kind in topics.items():
            self.add_topic(topic, kind)

    def add_topic(self, topic: str, kind: str) -> None:
        if kind not in self._schemas:
            self._schemas[kind] = self._register(kind)
        if topic not in self._channels:
            details = {"offered_qos_profiles": _LATCHED if topic.endswith(("/tf_static", "/robot_description")) else ""}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", self._schemas[kind], details)

    def _register(self, kind: str) -> int:
        return self._writer.register_schema(kind, "ros2msg", STORE.generate_msgdef(kind, ros_version=2)[0].encode())

    def wants(self, topic: str) -> bool:
        return topic in self._channels

    def publish(self, topic: str, message: Any, time: float, sequence: int = 0) -> None:
        entry = nanoseconds(time), next(self._numbers), self._channels[topic], serialize(message), sequence % 2**32
        heapq.heappush(self._waiting, entry)

    def release(self, until: float) -> None:
        while self._waiting and self._waiting[0][0] <= until * 1e9:
            time, _, channel, data, sequence = heapq.heappop(self._waiting)
            self._write(self._writer.add_message, channel, time, data, time, sequence)

    def _write(self, action: Callable[..., None], *arguments: Any) -> None:
        if self._sound:
            self._sound = False
            with writing(self.path):
                action(*arguments)
            self._sound = True

    def flush(self) -> None:
        self._write(self._writer.flush)

    def close(self) -> None:
        try:
            self.release(math.inf)
            self.flush()
            self._write(self._writer.finish)
            self._write(self._file.finish)
        finally:
            self._file.close()
