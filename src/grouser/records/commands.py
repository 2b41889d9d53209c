"""The log of everything that was done to a simulation, from which its run can be repeated exactly.

It is JSON Lines. The first line gives the format's version. Each other has the `step` before which it took effect,
its `action`, and that action's `data`.
"""

import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from grouser.support.errors import InputError
from grouser.support.files import append_whole, writing

VERSION = 1
_HEADER = json.dumps({"format": "grouser-commands", "version": VERSION}).encode() + b"\n"


class Entry(NamedTuple):
    step: int
    action: str
    data: Any


class CommandLog:
    """The log is held in memory until it grows large or is given a file by `move_to`."""

    def __init__(self) -> None:
        self._closer: Any = None
        self._switch_to(tempfile.SpooledTemporaryFile(2**20), _HEADER)  # noqa: SIM115

    def _switch_to(self, file: IO[bytes], content: bytes) -> None:
        append_whole(file, content)
        if self._closer:
            self._closer()
        self._file, self._closer = file, weakref.finalize(self, file.close)

    def move_to(self, path: Path | None) -> None:
        """Copy the log to a new file and append there from now on. With None, detach it from its present file."""
        with writing(path or "the command log"):
            file = path.open("xb+", buffering=0) if path else tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115
        self._switch_to(file, self.save())

    def append(self, entry: Entry) -> None:
        append_whole(self._file, json.dumps(entry._asdict(), separators=(",", ":"), allow_nan=False).encode() + b"\n")

    def save(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def restore(self, saved: bytes) -> None:
        """Going back only shortens the file, so that a kill at that moment loses no earlier entry."""
        kept = len(saved) if self.save().startswith(saved) else 0
        self._file.seek(kept)
        self._file.truncate()
        append_whole(self._file, saved[kept:])

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(**json.loads(line)) for line in self.save().splitlines()[1:])


def read_commands(path: Path) -> Iterator[Entry]:
    """The entries of a stored log. A last line that a kill cut short is left out."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise InputError(f"{path}: is no file that can be read; give the commands.jsonl of a run folder")
    with path.open("rb") as file:
        header = _parsed(file.readline(1000))
        if not isinstance(header, dict) or header.get("format") != "grouser-commands":
            raise InputError(f"{path}: is not a command log; give the commands.jsonl of a run folder")
        if header.get("version") != VERSION:
            raise InputError(f"{path}: was written by a newer Grouser; upgrade to replay it")
        for number, line in enumerate(file, 2):
            entry = _parsed(line)
            if isinstance(entry, dict) and entry.keys() == set(Entry._fields) and isinstance(entry["step"], int):
                yield Entry(**entry)
            elif line.endswith(b"\n") and line.strip():
                raise InputError(f"{path}: line {number} is damaged; it needs a step, an action and data")


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
