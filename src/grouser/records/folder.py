"""A run's folder: where it goes, and the files that it holds."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grouser.support.errors import InputError
from grouser.support.files import user_path, write_new, write_whole, writing

VERSION = 1


def runs_root() -> Path:
    return user_path(os.environ.get("GROUSER_RUNS") or "runs").absolute()


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def scenario(self) -> Path:
        return self.path / "scenario.toml"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def telemetry(self) -> Path:
        return self.path / "telemetry.csv"

    def file_of(self, rover: str | None, name: str) -> Path:
        """A file that each rover has, such as map-scout.tif for "map.tif". The first rover's is asked for with None."""
        return self.path / (name.replace(".", f"-{rover}.", 1) if rover else name)

    def telemetry_of(self, rover: str | None) -> Path:
        return self.file_of(rover, self.telemetry.name)

    @property
    def commands(self) -> Path:
        return self.path / "commands.jsonl"

    @property
    def recording(self) -> Path:
        return self.path / "recording.mcap"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def stack_log(self) -> Path:
        return self.path / "stack.log"

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_whole(self.summary, json.dumps(summary, indent=2, allow_nan=False) + "\n")


def create_run_folder(
    out: Path | None, name: str, scenario: str, announce: Callable[[RunFolder], None] = lambda _: None
) -> RunFolder:
    """Claim `out`, or a new folder under `runs_root`, by writing the resolved scenario into it.

    `announce` is told of the folder before it is made, and told again if another run took that name first.
    """
    where = out or runs_root()
    if os.path.isfile(where):
        raise InputError(f"{where}: is a file, not a folder, and is left as it is; give --out a new folder")
    with writing(where, "give --out or GROUSER_RUNS another"):
        folder = _given_folder(out, announce) if out else _new_folder(name, announce)
    write_new(folder.scenario, scenario)
    return folder


def slugify(name: str) -> str:
    """A slug of `name` that is valid in a folder's name on any system. It may be empty."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:40].strip("-")


def _given_folder(out: Path, announce: Callable[[RunFolder], None]) -> RunFolder:
    folder = RunFolder(user_path(out).absolute())
    files = (folder.scenario, folder.summary, folder.telemetry, folder.commands, folder.report, folder.recording)
    if any(map(os.path.lexists, files)):
        raise InputError(f"{out}: already holds a run's files, and is left as it is; give --out a new folder")
    announce(folder)
    folder.path.mkdir(parents=True, exist_ok=True)
    return folder


def _new_folder(name: str, announce: Callable[[RunFolder], None]) -> RunFolder:
    root = runs_root()
    root.mkdir(parents=True, exist_ok=True)
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slugify(name) or 'run'}"
    attempts = itertools.count(2)
    folder = RunFolder(root / stem)
    while True:
        if not os.path.lexists(folder.path):
            announce(folder)
            with contextlib.suppress(FileExistsError):
                folder.path.mkdir()
                return folder
        folder = RunFolder(root / f"{stem}-{next(attempts)}")
