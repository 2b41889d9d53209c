"""The transport between one client and a served simulator.

Commands, sensor messages and pictures go through iceoryx2's shared memory, in channels that have one writer and one
reader. A Unix socket beside them, the `ControlSocket`, wakes the other end and shows at once when it has disconnected.
Clients share nothing, so one that is slow, frozen or killed cannot disturb another.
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
from grouser.links.discovery import SHARED_MEMORY, memory_prefix
from grouser.support.errors import GrouserError, InputError

#: The version of the client-server protocol. The handshake that carries it never changes its form.
PROTOCOL = 1
#: Two ends can share memory only if this is the same on both, down to the patch number.
ICEORYX_VERSION = next((package.version for package in metadata.distributions(name="iceoryx2")), "unknown")
MAX_MESSAGE_SIZE = 64 * 2**20  # bytes
_QUEUED_MESSAGES = 16
_QUEUED_FRAMES = 2
_MAX_LINE_LENGTH = 2**16  # bytes
_SPARE_MEMORY = 2**20  # bytes of shared memory, for iceoryx2's own bookkeeping
_FULL = f"{SHARED_MEMORY} is full; free some of it, or enlarge it (docker run --shm-size=1g)"
_VERSION_MISMATCH_ERRORS = ("SystemInFlux", "ServiceInCorruptedState", "VersionMismatch")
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
    """A context manager that converts iceoryx2's exceptions, which have no common base class, to PipeError."""

    def __enter__(self) -> None:
        return

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, GrouserError):
            cause = f"{type(error).__name__}: {error}"
            if any(sign in cause for sign in _VERSION_MISMATCH_ERRORS):
                hint = f"does the other end have another iceoryx2 than {ICEORYX_VERSION}? Install the same on both"
            else:
                hint = "is /dev/shm full, or `ulimit -n` too low?"
            raise PipeError(f"shared memory failed ({cause}); {hint}") from error


_iceoryx_errors = _IceoryxErrors()


class ControlSocket:
    """JSON lines on a socket, for the handshake, warnings and disconnection. An empty line only wakes the reader."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket, self.open = connection, True
        self._partial_line = b""

    def notify(self) -> bool:
        """Wake the other end. Returns whether it is still connected."""
        return self._send(b"\n")

    def send(self, **message: Any) -> None:
        self._send(to_json(message).encode() + b"\n")

    def _send(self, data: bytes) -> bool:
        try:
            self.socket.send(data)
        except BlockingIOError:
            return True  # its buffer is full of unread notifications, so it will wake
        except OSError:
            return False
        return True

    def receive(self) -> list[dict[str, Any]]:
        """The messages that have arrived; never blocks. A closed socket or a malformed line sets `open` to false."""
        try:
            data = self.socket.recv(_MAX_LINE_LENGTH)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        *lines, self._partial_line = (self._partial_line + data).split(b"\n")
        self.open = bool(data) and len(self._partial_line) < _MAX_LINE_LENGTH
        try:
            return [dict(json.loads(line)) for line in lines if line]
        except (ValueError, TypeError):
            self.open = False
            return []


class FrameSample(NamedTuple):
    """A frame that is still in shared memory, where it stays unchanged until it is released."""

    number: int  # counts the frames sent on its channel
    sequence: int
    time: float
    published: float  # by `time.monotonic`, which all processes share
    pixels: Any
    handle: Any

    def copy_frame(self) -> Frame:
        return Frame(self.pixels.copy(), self.time, self.sequence)

    def release(self) -> None:
        self.handle.delete()


class Pipe:
    """One end of the shared-memory channels in `folder`. A channel needs its reader before anything is sent on it."""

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
            # `remove_pipe` cleans up after processes that have died.
            config.global_cfg.node.cleanup_dead_nodes_on_creation = False
            config.global_cfg.node.cleanup_dead_nodes_on_destruction = False
            builder = iox.NodeBuilder.new().config(config).signal_handling_mode(iox.SignalHandlingMode.Disabled)
            self._node = builder.create(iox.ServiceType.Ipc)
            outward, inward = ("answers", "requests") if serving else ("requests", "answers")
            self._ports["in"] = self._channel(inward, _QUEUED_MESSAGES, False).subscriber_builder().create()
            self._ports["out"] = self._publisher(self._channel(outward, _QUEUED_MESSAGES, False), 4096)

    def _channel(self, name: str, length: int, overflow: bool) -> Any:
        builder = self._node.service_builder(self._iox.ServiceName.new(name))
        channel = builder.publish_subscribe(self._iox.Slice[ctypes.c_uint8]).max_publishers(1).max_subscribers(1)
        channel = channel.subscriber_max_buffer_size(length).subscriber_max_borrowed_samples(_QUEUED_FRAMES + 1)
        return channel.enable_safe_overflow(overflow).open_or_create()

    def _frame_channel(self, stream: str) -> Any:
        return self._channel(f"frames-{zlib.crc32(stream.encode()):08x}", _QUEUED_FRAMES, True)

    def _publisher(self, channel: Any, size: int) -> Any:
        builder = channel.publisher_builder().max_loaned_samples(1).initial_max_slice_len(size)
        builder = builder.allocation_strategy(self._iox.AllocationStrategy.PowerOfTwo)
        return builder.backpressure_strategy(self._iox.BackpressureStrategy.DiscardData).create()

    def _loan(self, port: str, size: int) -> Any:
        """Borrow a buffer. iceoryx2 only reserves memory, so check for free space before a part is first written."""
        sample = self._ports[port].loan_slice_uninit(size)
        if self._used.get(sample.payload_ptr, 0) < size:
            if not _has_room(size):
                sample.delete()
                raise PipeError(_FULL)
            self._used[sample.payload_ptr] = size
        return sample

    def send(self, message: Any) -> bool:
        """Send without blocking. Returns false if the channel is full."""
        data = to_json(message).encode()
        if len(data) > MAX_MESSAGE_SIZE:
            raise InputError(f"a message of {len(data) >> 20} MB is over the limit of {MAX_MESSAGE_SIZE >> 20} MB")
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
        """Send without blocking. If the queue is full, the oldest unread frame is dropped."""
        image = np.ascontiguousarray(frame.image)
        size, shape = _FRAME_HEADER.size + image.nbytes, (*image.shape, 0)[:3]
        with _iceoryx_errors:
            if stream not in self._ports:
                self._ports[stream] = self._publisher(self._frame_channel(stream), size)
            sample = self._loan(stream, size)
            ctypes.memmove(sample.payload_ptr + _FRAME_HEADER.size, image.ctypes.data, image.nbytes)
            fields = number, frame.sequence, frame.time, time.monotonic(), image.dtype.str.encode(), *shape
            ctypes.memmove(sample.payload_ptr, _FRAME_HEADER.pack(*fields), _FRAME_HEADER.size)
            sample.assume_init().send()

    def receive_frame(self, stream: str) -> FrameSample | None:
        """The next frame or None. The first call opens the channel. A reader may hold two while it takes a third."""
        with _iceoryx_errors:
            if stream not in self._ports:
                self._ports[stream] = self._frame_channel(stream).subscriber_builder().create()
            if (sample := self._ports[stream].receive()) is None:
                return None
        memory = sample.payload().as_memory_view()
        number, sequence, trigger, published, dtype, *shape = _FRAME_HEADER.unpack_from(memory)
        pixels = np.frombuffer(memory, dtype.rstrip(b"\0").decode(), offset=_FRAME_HEADER.size)
        image = pixels.reshape(shape if shape[2] else shape[:2])
        return FrameSample(number, sequence, trigger, published, image, sample)

    def close(self) -> None:
        while self._ports:
            self._ports.popitem()[1].delete()
        self._node = None


def _has_room(size: int) -> bool:
    """Writing to shared memory that cannot be backed would end the process with a bus error."""
    return not SHARED_MEMORY.is_dir() or shutil.disk_usage(SHARED_MEMORY).free >= size + _SPARE_MEMORY
