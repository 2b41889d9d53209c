"""The user's stack as a process: its start, its output, its exit status and its end."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from grouser.support.errors import InputError
from grouser.support.files import writing

_KEEPER = Path(__file__).with_name("stack_keeper.py")
_LONGEST_OUTPUT = 100 * 2**20  # bytes
_TAIL = 2000  # bytes


def check_command(command: Sequence[str]) -> None:
    program = command[0]
    if shutil.which(program):
        return
    if os.path.isfile(program):
        path = program if os.sep in program else f"./{program}"
        fix = f"write it as {path}" if os.access(program, os.X_OK) else "make it executable, or name its interpreter"
        raise InputError(f"-- {program}: is a file, and no command; {fix}")
    fix = "give its words apart, or use sh -c" if " " in program else "check its name, and PATH"
    raise InputError(f"-- {program:.200}: there is no such command; {fix}")


class StackProcess:
    """All its output goes into `log`, and to stderr. Whatever it starts ends with `stop`, or with this process."""

    def __init__(self, command: Sequence[str], log: Path) -> None:
        with writing(log):
            self._log = log.open("wb", buffering=0)
        self._status: int | None = None
        self._tail = b""
        self._statuses, for_keeper = os.pipe()
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", _KEEPER, str(for_keeper), *command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[for_keeper],
            start_new_session=True,  # so that it outlives a signal to this process's whole group
            env={"PYTHONUNBUFFERED": "1", **os.environ},  # or a stack that is killed would lose its last lines
        )
        os.close(for_keeper)
        self._copier = threading.Thread(target=self._copy_output, name="stack output", daemon=True)
        self._copier.start()

    def status(self, timeout: float = 0.0) -> int | None:
        """The command's exit status, which is minus the signal that killed it, or None while it runs."""
        if self._status is None and select.select([self._statuses], [], [], timeout)[0]:
            self._status = int(os.read(self._statuses, 16) or -signal.SIGTERM)  # without one, the keeper was stopped
        return self._status

    @property
    def last_line(self) -> str:
        """The last line of its output so far."""
        return self._tail.decode(errors="replace").strip().rpartition("\n")[2]

    def stop(self) -> None:
        """Returns when no process is left. Ctrl-C does not cut that short, as it takes only seconds."""
        assert self._keeper.stdin
        self._keeper.stdin.close()
        while self._keeper.returncode is None:
            with contextlib.suppress(KeyboardInterrupt):
                self._keeper.wait()
                self._copier.join(2.0)
        os.close(self._statuses)

    def _copy_output(self) -> None:
        assert self._keeper.stdout
        size = 0
        with self._log, self._keeper.stdout as output:
            while chunk := output.read(65536):
                self._tail = (self._tail + chunk)[-_TAIL:]
                if size <= _LONGEST_OUTPUT:
                    size += len(chunk)
                    chunk += b"\n[Grouser keeps no more of the stack's output.]\n" * (size > _LONGEST_OUTPUT)
                    for descriptor in (self._log.fileno(), 2):
                        with contextlib.suppress(OSError):  # a full disk or a closed terminal must not block the stack
                            os.write(descriptor, chunk)
