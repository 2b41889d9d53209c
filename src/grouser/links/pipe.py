"""One client's connection to a served simulator.

Commands, sensor messages and pictures go through iceoryx2's shared memory, in lanes that have one writer and one
reader. Beside them runs a Unix socket, the `Line`, which wakes the other end and tells at once when it has gone.
Nothing is shared between two clients, so one that is slow, frozen or killed cannot get in another's way.
"""

import ctypes
import json
import shutil
import socket
import struct
import time
import zlib
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grouser.interface.messages import Frame
from grouser.links.codec import to_json
from grouser.links.rendezvous import SHARED_MEMORY, memory_prefix
from grouser.support.errors import GrouserError, InputError

#: Of all that passes between a client and a server. The greeting that carries it never changes its form.
PROTOCOL = 1
#: Two ends can share memory only if this is the same on both, down to the patch number.
ICEORYX_VERSION = next((package.version for package in metadata.distributions(name="iceoryx2")), "unknown")
LARGEST_MESSAGE = 64 * 2**20  # bytes
_QUEUED_MESSAGES = 16
_QUEUED_FRAMES = 2
_LONGEST_NOTE = 2**16  # bytes
_SPARE_ROOM = 2**20  # bytes of shared memory, for iceoryx2's own bookkeeping
_FULL = f"{SHARED_MEMORY} is full; free some of it, or enlarge it (docker run --shm-size=1g)"
_SIGNS_OF_ANOTHER_VERSION = ("SystemInFlux", "ServiceInCorruptedState", "VersionMismatch")
_FRAME_HEADER = struct.Struct("<qqdd8s3i12x")  # number, sequence, time, when published, dtype, shape


def load_iceoryx() -> Any:
    try:
        import iceoryx2
    except ImportError as error:
        raise GrouserError(
            f"shared memory needs the iceoryx2 package ({error}). It has wheels for macOS, and for x86-64 Linux with "
            'glibc 2.34 or newer: pip install "iceoryx2>=0.10,<0.11"'
        ) from None
    iceoryx2.set_log_level_from_env_or(iceoryx2.LogLevel.Fatal)
    return iceoryx2


class PipeError(GrouserError):
    """The shared memory of one connection has failed."""


class _IceoryxErrors:
    """A context that makes them PipeErrors, since they have no base class of their own."""

    def __enter__(self) -> None:
        return

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, GrouserError):
            cause = f"{type(error).__name__}: {error}"
            if any(sign in cause for sign in _SIGNS_OF_ANOTHER_VERSION):
                hint = f"does the other end have another iceoryx2 than {ICEORYX_VERSION}? Install the same on both"
            else:
                hint = "is /dev/shm full, or `ulimit -n` too low?"
            raise PipeError(f"shared memory failed ({cause}); {hint}") from error


_iceoryx_errors = _IceoryxErrors()


class Line:
    """Lines of JSON on a socket, for the greeting, warnings and the farewell. An empty line is a bell."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket, self.open = connection, True
        self._unfinished = b""

    def ring(self) -> bool:
        """Whether the other end is still there."""
        return self._send(b"\n")

    def say(self, **note: Any) -> None:
        self._send(to_json(note).encode() + b"\n")

    def _send(self, data: bytes) -> bool:
        try:
            self.socket.send(data)
        except BlockingIOError:
            return True  # it has bells enough to wake it
        except OSError:
            return False
        return True

    def listen(self) -> list[dict[str, Any]]:
        """The notes that have come, without waiting. Once the other end has gone or talks nonsense, `open` is false."""
        try:
            data = self.socket.recv(_LONGEST_NOTE)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        self.open = bool(data) and len(self._unfinished) < _LONGEST_NOTE
        try:
            return [dict(json.loads(line)) for line in lines if line]
        except (ValueError, TypeError):
            self.open = False
            return []


class Parcel(NamedTuple):
    """A frame that still lies in shared memory, where it stays unchanged until it is released."""

    number: int  # counts the frames sent down its lane
    sequence: int
    time: float
    published: float  # by `time.monotonic`, which all processes share
    pixels: Any
    sample: Any

    def unpack(self) -> Frame:
        return Frame(self.pixels.copy(), self.time, self.sequence)

    def release(self) -> None:
        self.sample.delete()


class Pipe:
    """One end of the lanes in `folder`. A lane's reader must exist before anything is sent down it."""

    def __init__(self, folder: Path, *, serving: bool) -> None:
        self._iox = iox = load_iceoryx()
        self._ports: dict[str, Any] = {}
        self._used: dict[int, int] = {}  # the most bytes that have been written at each address
        if not _has_room(0):
            raise PipeError(_FULL)
        with _iceoryx_errors:
            config = iox.config.default()
            config.global_cfg.root_path = iox.Path.new(str(folder))
            config.global_cfg.prefix = iox.FileName.new(memory_prefix(folder))
            # `remove_pipe` clears up after the dead.
            config.global_cfg.node.cleanup_dead_nodes_on_creation = False
            config.global_cfg.node.cleanup_dead_nodes_on_destruction = False
            builder = iox.NodeBuilder.new().config(config).signal_handling_mode(iox.SignalHandlingMode.Disabled)
            self._node = builder.create(iox.ServiceType.Ipc)
            outward, inward = ("answers", "requests") if serving else ("requests", "answers")
            self._ports["in"] = self._lane(inward, _QUEUED_MESSAGES, False).subscriber_builder().create()
            self._ports["out"] = self._writer(self._lane(outward, _QUEUED_MESSAGES, False), 4096)

    def _lane(self, name: str, length: int, overflow: bool) -> Any:
        builder = self._node.service_builder(self._iox.ServiceName.new(name))
        lane = builder.publish_subscribe(self._iox.Slice[ctypes.c_uint8]).max_publishers(1).max_subscribers(1)
        lane = lane.subscriber_max_buffer_size(length).subscriber_max_borrowed_samples(_QUEUED_FRAMES + 1)
        return lane.enable_safe_overflow(overflow).open_or_create()

    def _frame_lane(self, stream: str) -> Any:
        return self._lane(f"frames-{zlib.crc32(stream.encode()):08x}", _QUEUED_FRAMES, True)

    def _writer(self, lane: Any, size: int) -> Any:
        builder = lane.publisher_builder().max_loaned_samples(1).initial_max_slice_len(size)
        builder = builder.allocation_strategy(self._iox.AllocationStrategy.PowerOfTwo)
        return builder.backpressure_strategy(self._iox.BackpressureStrategy.DiscardData).create()

    def _loan(self, port: str, size: int) -> Any:
        """iceoryx2 only reserves a lane's memory, so the room must be there when a part of it is first written."""
        sample = self._ports[port].loan_slice_uninit(size)
        if self._used.get(sample.payload_ptr, 0) < size:
            if not _has_room(size):
                sample.delete()
                raise PipeError(_FULL)
            self._used[sample.payload_ptr] = size
        return sample

    def send(self, message: Any) -> bool:
        """Never waits. Returns false if the lane is full."""
        data = to_json(message).encode()
        if len(data) > LARGEST_MESSAGE:
            raise InputError(f"a message of {len(data) >> 20} MB is over the limit of {LARGEST_MESSAGE >> 20} MB")
        with _iceoryx_errors:
            sample = self._loan("out", len(data))
            ctypes.memmove(sample.payload_ptr, data, len(data))
            return bool(sample.assume_init().send())

    def receive(self) -> Any:
        """The next message, or None."""
        with _iceoryx_errors:
            if (sample := self._ports["in"].receive()) is None:
                return None
            data = ctypes.string_at(sample.payload_ptr, sample.header.number_of_elements)
            sample.delete()
            return json.loads(data.decode())

    def send_frame(self, stream: str, number: int, frame: Frame) -> None:
        """Never waits: it pushes out the oldest frame that the reader has not taken."""
        image = np.ascontiguousarray(frame.image)
        size, shape = _FRAME_HEADER.size + image.nbytes, (*image.shape, 0)[:3]
        with _iceoryx_errors:
            if stream not in self._ports:
                self._ports[stream] = self._writer(self._frame_lane(stream), size)
            sample = self._loan(stream, size)
            ctypes.memmove(sample.payload_ptr + _FRAME_HEADER.size, image.ctypes.data, image.nbytes)
            fields = number, frame.sequence, frame.time, time.monotonic(), image.dtype.str.encode(), *shape
            ctypes.memmove(sample.payload_ptr, _FRAME_HEADER.pack(*fields), _FRAME_HEADER.size)
            sample.assume_init().send()

    def receive_frame(self, stream: str) -> Parcel | None:
        """The first call opens the lane. A reader may hold two parcels of a lane while it takes a third."""
        with _iceoryx_errors:
            if stream not in self._ports:
                self._ports[stream] = self._frame_lane(stream).subscriber_builder().create()
            if (sample := self._ports[stream].receive()) is None:
                return None
        memory = sample.payload().as_memory_view()
        number, sequence, trigger, published, dtype, *shape = _FRAME_HEADER.unpack_from(memory)
        pixels = np.frombuffer(memory, dtype.rstrip(b"\0").decode(), offset=_FRAME_HEADER.size)
        return Parcel(number, sequence, trigger, published, pixels.reshape(shape if shape[2] else shape[:2]), sample)

    def close(self) -> None:
        while self._ports:
            self._ports.popitem()[1].delete()
        self._node = None


def _has_room(size: int) -> bool:
    """Writing to shared memory that cannot be backed would end the process with a bus error."""
    return not SHARED_MEMORY.is_dir() or shutil.disk_usage(SHARED_MEMORY).free >= size + _SPARE_ROOM
