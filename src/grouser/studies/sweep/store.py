"""`results.sqlite`: each finished run, committed as it arrives."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from grouser.support.errors import GrouserError, InputError

VERSION = 1
_SCHEMA = """
CREATE TABLE study (digest TEXT NOT NULL);
CREATE TABLE runs (run INTEGER PRIMARY KEY, outcome TEXT NOT NULL, keys TEXT NOT NULL, summary TEXT NOT NULL);
"""


class RunResult(NamedTuple):
    run: int
    keys: dict[str, Any]  # the seed, and the values of the varied keys
    summary: dict[str, Any]


class ResultStore:
    """It holds the file's lock for as long as it is open, which keeps a second sweep out of the folder."""

    def __init__(self, folder: Path, digest: str) -> None:
        path = folder / "results.sqlite"
        if not path.exists() and any((folder / name).exists() for name in ("results.csv", "report.html")):
            raise InputError(
                f"{folder}: holds results that are not a sweep's, and is left as it is; give another --out"
            )
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{folder}: cannot be written ({error}); give another --out") from None
        try:
            fault = self._open(digest)
        except sqlite3.Error as error:
            busy = error.sqlite_errorname == "SQLITE_BUSY"
            fault = "is in use by a sweep that is running" if busy else f"has a damaged {path.name} ({error})"
        if fault:
            self.close()
            raise InputError(f"{folder}: {fault}, and is left as it is; give another --out")

    def _open(self, digest: str) -> str | None:
        database = self._database
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -512")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            return "was written by a newer Grouser"
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT")
        if version == 0:
            database.executescript(f"BEGIN; {_SCHEMA} PRAGMA user_version = {VERSION}; COMMIT")
        if not database.execute("SELECT 1 FROM runs LIMIT 1").fetchone():
            database.execute("DELETE FROM study")
            database.execute("INSERT INTO study VALUES (?)", (digest,))
        if database.execute("SELECT digest FROM study").fetchone() != (digest,):
            return "holds the results of another study, scenario, input file or version of Grouser"
        return None

    def __contains__(self, run: int) -> bool:
        return bool(self._database.execute("SELECT 1 FROM runs WHERE run = ?", (run,)).fetchone())

    def count(self, below: int) -> int:
        return int(self._database.execute("SELECT count(*) FROM runs WHERE run < ?", (below,)).fetchone()[0])

    def add(self, result: RunResult) -> None:
        texts = (json.dumps(part, default=str) for part in (result.keys, result.summary))
        try:
            self._database.execute(
                "INSERT INTO runs VALUES (?, ?, ?, ?)", (result.run, result.summary["outcome"], *texts)
            )
        except sqlite3.OperationalError as error:
            raise GrouserError(f"run {result.run} cannot be stored ({error}); free some space, and run again") from None

    def forget(self, outcomes: Sequence[str]) -> None:
        self._database.executemany("DELETE FROM runs WHERE outcome = ?", [(outcome,) for outcome in outcomes])

    def results(self, below: int) -> Iterator[RunResult]:
        rows = self._database.execute("SELECT run, keys, summary FROM runs WHERE run < ? ORDER BY run", (below,))
        return (RunResult(run, json.loads(keys), json.loads(summary)) for run, keys, summary in rows)

    def close(self) -> None:
        self._database.close()
