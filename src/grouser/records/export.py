"""The database's tables as CSV, for spreadsheets."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from grouser.records.history import FIGURES, History, Row
from grouser.support.files import escape_formula

COLUMNS = {
    "runs": ("id", "name", "started", "rover", "planet", "seed", "driver", "outcome", *FIGURES, "run_dir"),
    "events": ("run", "time", "kind", "operator", "text", "data", "undone"),
    "decisions": (
        *("run", "time", "kind", "subject", "question", "measurements", "choice", "detail"),
        *("operator", "note", "outcome", "aftermath", "undone"),
    ),
}


def table_rows(history: History, table: str, runs: Sequence[Row]) -> list[Row]:
    read = {"events": history.events, "decisions": history.decisions}.get(table)
    rows = [row for run in runs for row in read(run["id"])] if read else runs
    return [{column: row[column] for column in COLUMNS[table]} for row in rows]


def table_csv(history: History, table: str, runs: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS[table])
    writer.writerows([_cell(value) for value in row.values()] for row in table_rows(history, table, runs))
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    return escape_formula(value) if isinstance(value, str) else value
