"""A run's folder: where it goes, and the files that it holds."""

import itertools
import json
import os
import re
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

    @property
    def commands(self) -> Path:
        return self.path / "commands.jsonl"

    @property
    def recording(self) -> Path:
        return self.path / "recording.mcap"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_whole(self.summary, json.dumps(summary, indent=2, allow_nan=False) + "\n")


def create_run_folder(out: Path | None, name: str, scenario: str) -> RunFolder:
    """Claim `out`, or a new folder under `runs_root`, by writing the resolved scenario into it."""
    where = out or runs_root()
    if os.path.isfile(where):
        raise InputError(f"{where}: is a file, not a folder, and is left as it is; give --out a new folder")
    with writing(where, "give --out or GROUSER_RUNS another"):
        folder = RunFolder(user_path(out).absolute() if out else _new_folder(name))
        folder.path.mkdir(parents=True, exist_ok=True)
    files = (folder.scenario, folder.summary, folder.telemetry, folder.commands, folder.report, folder.recording)
    if any(map(os.path.lexists, files)):
        raise InputError(f"{where}: already holds a run's files, and is left as it is; give --out a new folder")
    write_new(folder.scenario, scenario)
    return folder


def folder_word(name: str) -> str:
    """What can stand for a name in a folder's name on any system. It may be empty."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:40].strip("-")


def _new_folder(name: str) -> Path:
    root = runs_root()
    root.mkdir(parents=True, exist_ok=True)
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{folder_word(name) or 'run'}"
    attempts = itertools.count(2)
    path = root / stem
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            path = root / f"{stem}-{next(attempts)}"
        else:
            return path
