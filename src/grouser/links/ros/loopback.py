"""Ties a DDS library's sockets to the loopback interface. They listen on every one, whatever they announce."""

import os
import socket
from pathlib import Path

SEALED = "for this machine only"
UNSEALED = "announced to this machine only; a firewall must close their UDP ports to others"


def open_sockets() -> set[int]:
    """The descriptors of this process's sockets, on Linux."""
    return {int(path.name) for path in Path("/proc/self/fd").glob("*") if path.is_socket()}


def seal(descriptors: set[int]) -> bool:
    """Bind these sockets to the loopback interface. Returns whether that succeeded."""
    try:
        for descriptor in descriptors:
            with socket.socket(fileno=os.dup(descriptor)) as borrowed:
                if borrowed.family in (socket.AF_INET, socket.AF_INET6):
                    borrowed.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except OSError:
        return False
    return bool(descriptors)
