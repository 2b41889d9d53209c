"""Writes one run into the database as it goes."""

import contextlib
import json
import sqlite3
import tomllib
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grouser.records.database import RunLock, connect, database_errors, database_path
from grouser.records.folder import RunFolder
from grouser.support.errors import GrouserError

RECENT_EVENTS = 100


@dataclass(frozen=True)
class Decision:
    """A question that the rover asked, or a choice that it offered, with the answer."""

    time: float
    kind: str
    subject: str  # what it is about, such as "crater"; only cases of one kind and subject are compared
    question: str
    measurements: Mapping[str, float]
    choice: str
    detail: Mapping[str, Any] = field(default_factory=dict)
    operator: str = ""
    note: str = ""
    picture: bytes | None = None


class Journal:
    """Writes a run's events and decisions. A database failure does not end the run: it only sets `fault`.

    The exception is `decide`, which raises. Nothing is stored before `begin` is called.
    """

    def __init__(self) -> None:
        self.run: int | None = None
        self.fault = ""
        #: The newest events, oldest first.
        self.recent: deque[dict[str, Any]] = deque(maxlen=RECENT_EVENTS)
        self._path = database_path()
        self._connection: sqlite3.Connection | None = None
        self._run_lock: RunLock | None = None

    def begin(self, folder: RunFolder, facts: Mapping[str, str], scenario: str | None = None) -> None:
        """Insert the run, or update its folder if it has begun already. `facts` has its rover, planet and driver.

        Given the `scenario` text, it can be called before the folder exists, so a kill leaves no unlisted folder.
        """
        if self._connection:
            self._run_sql("UPDATE runs SET folder = ? WHERE id = ?", (_stored_path(self._path, folder), self.run))
            return
        try:
            self._connection = connection = connect(self._path)
            with database_errors(self._path), connection:  # one transaction, so the row appears with its lock held
                connection.execute("BEGIN IMMEDIATE")
                run = insert_run(connection, self._path, folder, facts, datetime.now(UTC), scenario)
                self._run_lock = RunLock(self._path, run)
                self._run_lock.acquire()
            self.run = run
        except GrouserError as error:
            self.fault = f"the run is in its folder, but not in the database: {error}"
            self.close()

    def cancel(self) -> None:
        """Delete the row of a run whose files could not be created."""
        self._run_sql("DELETE FROM runs WHERE id = ?", (self.run,))
        self.run = None

    def log(self, time: float, kind: str, text: str, data: Any = None, operator: str = "") -> dict[str, Any]:
        self._run_sql(
            "INSERT INTO events (run, time, kind, operator, text, data) VALUES (?, ?, ?, ?, ?, ?)",
            (self.run, time, kind, operator, text, json.dumps(data)),
        )
        self.recent.append({"time": time, "kind": kind, "operator": operator, "text": text, "data": data})
        return self.recent[-1]

    def amend(self, text: str, data: Any) -> None:
        """Rewrite the newest event, for a command that goes on while a key is held."""
        statement = "UPDATE events SET text = ?, data = ? WHERE id = (SELECT max(id) FROM events WHERE run = ?)"
        self._run_sql(statement, (text, json.dumps(data), self.run))
        self.recent[-1] |= {"text": text, "data": data}

    def decide(self, decision: Decision) -> int | None:
        """Store a decision and return its id. It is on the disk when this returns."""
        if not self._connection:
            return None
        row = {key: json.dumps(value) if isinstance(value, Mapping) else value for key, value in vars(decision).items()}
        with database_errors(self._path):
            self._connection.execute("PRAGMA synchronous = FULL")
            try:
                statement = f"INSERT INTO decisions (run, {', '.join(row)}) VALUES (?{', ?' * len(row)})"
                return self._connection.execute(statement, _storable((self.run, *row.values()))).lastrowid
            finally:
                self._connection.execute("PRAGMA synchronous = NORMAL")

    def conclude(self, decision: int | None, outcome: str, aftermath: Mapping[str, float]) -> None:
        statement = "UPDATE decisions SET outcome = ?, aftermath = ? WHERE id = ?"
        self._run_sql(statement, (outcome, json.dumps(aftermath), decision))

    def mark(self) -> dict[str, int]:
        """The newest event and decision ids, which can later be passed to `undo`."""
        tables = "events", "decisions"
        newest = {table: self._run_sql(f"SELECT coalesce(max(id), 0) FROM {table}", ()) for table in tables}
        return {table: rows[0][0] for table, rows in newest.items() if rows}

    def undo(self, mark: Mapping[str, int]) -> None:
        """Flag what came after the mark as undone. It is not deleted, since a bad choice is worth remembering."""
        for table, last in mark.items():
            self._run_sql(f"UPDATE {table} SET undone = 1 WHERE run = ? AND id > ?", (self.run, last))

    def end(self, summary: Mapping[str, Any]) -> None:
        statement = "UPDATE runs SET outcome = ?, summary = ? WHERE id = ?"
        self._run_sql(statement, (summary["outcome"], json.dumps(summary), self.run))

    def close(self) -> None:
        if self._run_lock:
            self._run_lock.release()
        if self._connection:
            self._connection.close()
        self._connection = self._run_lock = None

    @contextlib.contextmanager
    def tolerant(self) -> Iterator[None]:
        """A context in which a database failure sets `fault` instead of raising."""
        try:
            with database_errors(self._path):
                yield
        except GrouserError as error:
            self.fault = f"the database lacks a part of this run: {error}"

    def _run_sql(self, statement: str, values: tuple[Any, ...]) -> list[Any]:
        with self.tolerant():
            if self._connection:
                return self._connection.execute(statement, _storable(values)).fetchall()
        return []


def insert_run(
    connection: sqlite3.Connection,
    database: Path,
    folder: RunFolder,
    facts: Mapping[str, str],
    started: datetime,
    scenario: str | None = None,
) -> int:
    scenario = scenario or folder.scenario.read_text(encoding="utf-8")
    table, place = tomllib.loads(scenario), _stored_path(database, folder)
    values = (table["name"], place, facts["rover"], facts["planet"], table["seed"], facts["driver"])
    cursor = connection.execute(
        "INSERT INTO runs (name, folder, rover, planet, seed, driver, started, scenario) VALUES (?,?,?,?,?,?,?,?)",
        _storable((*values, started.isoformat(timespec="seconds"), scenario)),
    )
    return int(cursor.lastrowid or 0)


def _stored_path(database: Path, folder: RunFolder) -> str:
    below = folder.path.is_relative_to(database.parent)
    return folder.path.relative_to(database.parent).as_posix() if below else str(folder.path)


def _storable(values: tuple[Any, ...]) -> list[Any]:
    """Replace lone surrogates, which can come from a browser or a file name and which UTF-8 cannot encode."""
    return [value.encode(errors="replace").decode() if isinstance(value, str) else value for value in values]
