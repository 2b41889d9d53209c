"""Reads the database: runs, their events and decisions, and the past decisions most similar to a new request."""

import contextlib
import json
import math
import os
import sqlite3
import tomllib
from collections.abc import Mapping
from datetime import UTC, datetime
from os.path import abspath
from pathlib import Path
from typing import Any

from grouser.records.database import RunLock, connect, connect_to_read, database_errors, database_path
from grouser.records.folder import RunFolder
from grouser.records.journal import insert_run
from grouser.support.closing import Closing
from grouser.support.errors import GrouserError, InputError

Row = dict[str, Any]

#: The figures of a run's summary that are listed with it.
FIGURES = ("sim_time", "distance", "energy", "mean_slip", "mean_sinkage", "collisions", "position_error")
_DECISIONS = """
    SELECT d.id, run, time, kind, subject, question, measurements, choice, detail, operator, note, d.outcome, aftermath,
        undone, picture IS NOT NULL AS has_picture, rover, planet
    FROM decisions d JOIN runs ON runs.id = run"""
#: What reading a folder can raise if its files are not those of a run.
_NOT_A_RUN = (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError)
_MAX_COMPARED = 5000  # of the newest cases
_OTHER_ROVER, _OTHER_PLANET = 0.7, 0.85  # assumed: factors on the likeness of a case from another rover or planet


class History(Closing):
    """The database of runs, by default `runs.sqlite` in the runs folder. Rows are dicts of its tables' columns."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path).absolute() if path else database_path()
        self._connection = connect_to_read(self.path) if self.path.exists() else None

    def runs(self, most: int | None = None) -> list[Row]:
        """Return all runs, or the newest `most`, oldest first.

        A killed run's outcome is `interrupted`, and a live one's `running`.
        """
        with contextlib.suppress(GrouserError):  # a database that cannot be written can still be listed
            self._import_folders()
        query = "SELECT id, name, folder, rover, planet, seed, driver, started, outcome, summary FROM runs"
        return [self._run(row) for row in reversed(self._select(f"{query} ORDER BY id DESC LIMIT ?", most or -1))]

    def run(self, name: int | str) -> Row:
        """Return one run with its `summary` and `scenario`, by its id, its folder or `"last"`."""
        wanted = str(name).strip()
        is_id = wanted.isascii() and wanted.isdecimal() and len(wanted) < 19
        found = self._select("SELECT * FROM runs WHERE id = ?", int(wanted)) if is_id else []
        if not found:
            runs = self.runs()
            last, folders = wanted.lower() == "last", {abspath(wanted), abspath(self.path.parent / wanted)}
            ids = [run["id"] for run in runs if last or abspath(run["run_dir"]) in folders]
            if not ids:
                hint = f"give an id from {runs[0]['id']} to {runs[-1]['id']}, a run's folder, or last" if runs else ""
                raise InputError(f"{self.path}: has no run {wanted!r:.80}; {hint or 'grouser run makes one'}")
            found = self._select("SELECT * FROM runs WHERE id = ?", ids[-1])
        return self._run(found[0]) | {"summary": json.loads(found[0]["summary"])}

    def events(self, run: int) -> list[Row]:
        """Return the events of the run with this id, in order."""
        rows = self._select("SELECT * FROM events WHERE run = ? ORDER BY id", run)
        return [{**row, "data": json.loads(row["data"]), "undone": bool(row["undone"])} for row in map(dict, rows)]

    def decisions(self, run: int) -> list[Row]:
        """Return the decisions of the run with this id. An `outcome` that never became known is `None`."""
        return [_decision(row) for row in self._select(f"{_DECISIONS} WHERE run = ? ORDER BY d.id", run)]

    def picture(self, decision: int) -> bytes | None:
        """Return the JPEG of the decision with this id, or `None`."""
        rows = self._select("SELECT picture FROM decisions WHERE id = ?", decision)
        return rows[0][0] if rows else None

    def similar(
        self, kind: str, subject: str, measurements: Mapping[str, float], rover: str, planet: str, most: int = 3
    ) -> list[Row]:
        """Return the concluded decisions most like a request, best first, each with a `likeness` of up to 1."""
        alike = "kind = ? AND (subject = ? OR kind = 'grasp')"  # a grasp's subject is only its object's name
        query = f"{_DECISIONS} WHERE {alike} AND d.outcome IS NOT NULL ORDER BY d.id DESC LIMIT ?"
        cases = [_decision(row) for row in self._select(query, kind, subject, _MAX_COMPARED)]
        for case in cases:
            setting = 1 if case["rover"] == rover else _OTHER_ROVER
            setting *= 1 if case["planet"] == planet else _OTHER_PLANET
            case["likeness"] = setting * likeness(measurements, case["measurements"])
        return sorted(cases, key=lambda case: -case["likeness"])[:most]

    def close(self) -> None:
        """Close the database, as the end of a `with` block does."""
        if self._connection:
            self._connection.close()

    def _select(self, query: str, *values: Any) -> list[sqlite3.Row]:
        if not self._connection and self.path.exists():
            self._connection = connect_to_read(self.path)
        with database_errors(self.path):
            return self._connection.execute(query, values).fetchall() if self._connection else []

    def _run(self, row: sqlite3.Row) -> Row:
        run = dict(row)
        summary = json.loads(run.pop("summary"))
        if run["outcome"] is None and RunLock(self.path, run["id"]).held:
            run["outcome"] = "running"
        elif run["outcome"] is None:  # unless it ended a moment ago
            ((outcome, text),) = self._select("SELECT outcome, summary FROM runs WHERE id = ?", run["id"])
            run["outcome"], summary = outcome or "interrupted", json.loads(text)
        run["run_dir"] = str(self.path.parent / run.pop("folder"))
        return run | {key: summary.get(key) for key in ("success", *FIGURES)}

    def _import_folders(self) -> None:
        """Import the run folders beside the database that it lacks, because it was lost or they were copied here."""
        found = {file.parent.name for file in self.path.parent.glob("*/scenario.toml")}
        if not found - {row[0] for row in self._select("SELECT folder FROM runs")}:
            return
        self._connection = connection = self._connection or connect(self.path)
        with database_errors(self.path), connection:
            connection.execute("BEGIN IMMEDIATE")
            for name in sorted(found - {row[0] for row in self._select("SELECT folder FROM runs")}):
                with contextlib.suppress(*_NOT_A_RUN):
                    self._import_folder(connection, RunFolder(self.path.parent / name))

    def _import_folder(self, connection: sqlite3.Connection, folder: RunFolder) -> None:
        summary = json.loads(folder.summary.read_bytes()) if folder.summary.exists() else {}
        scenario = tomllib.loads(folder.scenario.read_text(encoding="utf-8"))
        rovers = [scenario["rover"] | {"drive": scenario["drive"]}] if "rover" in scenario else []
        rovers += scenario.get("rovers", {}).values()
        facts = {
            "rover": ", ".join(Path(rover["model"]).stem for rover in rovers),
            "planet": scenario["world"].get("planet", "moon"),
            "driver": summary.get("driver", rovers[0]["drive"]["mode"]),
        }
        outcome = str(summary["outcome"]) if summary else "interrupted"
        started = datetime.fromtimestamp(folder.scenario.stat().st_mtime, UTC)
        run = insert_run(connection, self.path, folder, facts, started)
        connection.execute("UPDATE runs SET outcome = ?, summary = ? WHERE id = ?", (outcome, json.dumps(summary), run))


def likeness(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    """1 − the RMS of |a − b| / max(|a|, |b|) over the measurements, which needs no units. A missing one counts as 1."""
    gaps = [
        min(abs(one[key] - other[key]) / max(abs(one[key]), abs(other[key]), 1e-9), 1.0)
        if key in one and key in other
        else 1.0
        for key in one.keys() | other.keys()
    ]
    return 1 - math.sqrt(math.fsum(gap * gap for gap in gaps) / len(gaps)) if gaps else 1.0


def _decision(row: sqlite3.Row) -> Row:
    decision = dict(row)
    decision |= {key: json.loads(row[key]) for key in ("measurements", "detail", "aftermath")}
    return decision | {key: bool(row[key]) for key in ("undone", "has_picture")}
