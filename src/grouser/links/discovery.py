"""How a client finds a served simulator by its name, and knows that it is alive.

Each user has a private folder. It holds these for each name:

    NAME.clock    locked for as long as its server lives; holds the simulated time and a heartbeat
    NAME.socket   where clients connect
    NAME.pipes/   one folder for each client's shared memory

The kernel drops the lock and closes the socket however a process ends, so a killed server's name is free again.
"""

import contextlib
import mmap
import os
import re
import shutil
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Self

from grouser.support.errors import GrouserError, InputError
from grouser.support.private import make_private

DEFAULT_NAME = "default"
SHARED_MEMORY = Path("/dev/shm")
_HEARTBEAT_PERIOD = 0.25  # s
_MAX_SOCKET_PATH = 103  # bytes, on macOS; Linux allows 107


def runtime_folder() -> Path:
    if sys.platform == "win32":
        raise GrouserError("serving a simulator needs Linux or macOS; on Windows, use WSL")
    folder = Path(os.environ.get("GROUSER_RUNTIME") or f"/tmp/grouser-{os.getuid()}").absolute()
    try:
        make_private(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used: {error.strerror}; set GROUSER_RUNTIME to another") from None
    return folder


class ServerAddress:
    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]{0,47}", name):
            raise InputError(f"{name!r:.60} cannot name a simulator; use up to 48 letters, digits, '_', '-' and '.'")
        self.name, self.folder = name, runtime_folder()
        self.clock, self.socket, self.pipes = (self.folder / f"{name}.{end}" for end in ("clock", "socket", "pipes"))
        if len(bytes(self.socket)) > _MAX_SOCKET_PATH:
            raise InputError(f"{self.socket}: is too long for a socket; shorten the name or GROUSER_RUNTIME")

    def connect(self) -> socket.socket | None:
        """A socket connected to the server, or None if none is listening."""
        connection = socket.socket(socket.AF_UNIX)
        connection.setblocking(False)
        try:
            connection.connect(str(self.socket))
        except OSError:
            connection.close()
            return None
        return connection


def served_names() -> list[str]:
    """The simulators that this user is serving."""
    names = []
    for path in sorted(runtime_folder().glob("*.socket")):
        if connection := ServerAddress(path.stem).connect():
            connection.close()
            names.append(path.stem)
    return names


def memory_prefix(pipe_folder: Path) -> str:
    return f"grouser-{pipe_folder.name}-"


def remove_pipe(pipe_folder: Path) -> None:
    """Free one connection's shared memory and folder, whatever state its two ends were left in."""
    for segment in SHARED_MEMORY.glob(f"{memory_prefix(pipe_folder)}*"):
        segment.unlink(missing_ok=True)
    shutil.rmtree(pipe_folder, ignore_errors=True)


class SharedClock:
    """The simulated time and a heartbeat counter: two aligned doubles in a mapped file, each accessed atomically."""

    SIZE = 16

    def __init__(self, descriptor: int, access: int) -> None:
        self._values = memoryview(mmap.mmap(descriptor, self.SIZE, access=access)).cast("d")

    @classmethod
    def of(cls, address: ServerAddress) -> Self:
        with address.clock.open("rb") as file:
            return cls(file.fileno(), mmap.ACCESS_READ)

    @property
    def time(self) -> float:
        return self._values[0]

    @time.setter
    def time(self, time: float) -> None:
        self._values[0] = time

    @property
    def heartbeat(self) -> float:
        """It changes several times a second unless the server's process is frozen."""
        return self._values[1]

    def beat(self) -> None:
        self._values[1] += 1


class Claim:
    """A server's exclusive lock on its name, and its listening socket. Clients can connect as soon as it exists."""

    def __init__(self, name: str) -> None:
        self.address = address = ServerAddress(name)
        # Try twice, because another server that is cleaning up briefly holds the lock of a stale name.
        lock = _lock(address.clock) or _lock(address.clock, after=0.3)
        if lock is None:
            raise InputError(f"the name {name!r} is in use by another simulator; stop that, or give --name another")
        self._lock = lock
        _clear(address)
        _clear_stale(address.folder)
        os.pwrite(lock, bytes(SharedClock.SIZE), 0)
        self.clock = SharedClock(lock, mmap.ACCESS_WRITE)
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(address.socket))
        self.listener.listen(128)
        self.listener.setblocking(False)
        self._released = threading.Event()
        threading.Thread(target=self._send_heartbeats, name="heartbeat", daemon=True).start()

    def _send_heartbeats(self) -> None:
        while not self._released.wait(_HEARTBEAT_PERIOD):
            self.clock.beat()

    def release(self) -> None:
        if not self._released.is_set():
            self._released.set()
            self.listener.close()
            _clear(self.address)
            self.address.clock.unlink(missing_ok=True)
            os.close(self._lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _lock(path: Path, after: float = 0.0) -> int | None:
    """The descriptor that holds the file's lock, or None if another has it."""
    import fcntl

    time.sleep(after)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), path.stat()):  # its last holder may have just removed it
            return descriptor
    os.close(descriptor)
    return None


def _clear(address: ServerAddress) -> None:
    address.socket.unlink(missing_ok=True)
    for pipe in address.pipes.glob("*"):
        remove_pipe(pipe)
    shutil.rmtree(address.pipes, ignore_errors=True)


def _clear_stale(folder: Path) -> None:
    """Free the memory of any simulator that was killed together with its clients."""
    for path in folder.glob("*.pipes"):
        address = ServerAddress(path.stem)
        if lock := _lock(address.clock):
            _clear(address)
            address.clock.unlink()
            os.close(lock)
