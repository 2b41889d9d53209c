"""A program that runs a user's command, and in the end stops every process that has come of it.

    python -P stack_keeper.py STATUS_DESCRIPTOR COMMAND...

It writes the command's exit status to the descriptor. It stops the processes when the command ends or its own stdin
closes, which the kernel sees to however Grouser ends. It is run as a file, and imports nothing of Grouser's.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
import time

import psutil

#: Each signal, with the seconds that the processes then have. ROS's launch files shut down on the first.
_ESCALATION = ((signal.SIGINT, 4.0), (signal.SIGTERM, 2.0))
_LONGEST_KILLING = 10.0  # s. A process of another user, or one that is stuck in a driver, outlives SIGKILL.
_PERIOD = 0.05  # s
_PR_SET_CHILD_SUBREAPER = 36
_ADOPTS = sys.platform == "linux"
NOT_STARTED = 127


class Descendants:
    """On Linux, orphans become this process's children. Elsewhere they are known only if they were seen in time."""

    def __init__(self) -> None:
        self._seen: set[psutil.Process] = set()
        #: The exit status of each child that has ended: negative for a signal.
        self.statuses: dict[int, int] = {}
        if _ADOPTS:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self.statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def find(self) -> set[psutil.Process]:
        """psutil tells a process from a later one with the same id."""
        self._seen = {one for one in self._seen if one.is_running()} | {*psutil.Process().children(recursive=True)}
        return self._seen

    def send(self, number: int) -> None:
        for process in self.find():
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)

    def wait(self, seconds: float) -> bool:
        """Whether all have ended by then."""
        deadline = time.monotonic() + seconds
        while self.reap() or self.find():
            if time.monotonic() > deadline:
                return False
            time.sleep(_PERIOD)
        return True

    def stop(self) -> None:
        for number, patience in _ESCALATION:
            self.send(number)
            if self.wait(patience):
                return
        deadline = time.monotonic() + _LONGEST_KILLING
        while time.monotonic() < deadline:  # again and again, since one may fork between a look and its signal
            self.send(signal.SIGKILL)
            if self.wait(_PERIOD):
                return
        print(f"These processes could not be stopped: {sorted(one.pid for one in self.find())}", file=sys.stderr)


def keep(status_descriptor: int, command: list[str]) -> None:
    descendants, asked_to_stop = Descendants(), list[object]()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *caught: asked_to_stop.append(caught))
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        print(f"{command[0]}: cannot be run: {error.strerror}", file=sys.stderr)
        os.write(status_descriptor, str(NOT_STARTED).encode())
        return
    try:
        while not (asked_to_stop or select.select([sys.stdin], [], [], _PERIOD)[0]):
            descendants.reap()
            if child.pid in descendants.statuses:
                os.write(status_descriptor, str(descendants.statuses[child.pid]).encode())
                break
            if not _ADOPTS:
                descendants.find()
    finally:
        descendants.stop()


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
