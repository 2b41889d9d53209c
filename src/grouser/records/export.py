"""The database's tables as CSV, for spreadsheets."""

import csv
import functools
import io
import json
from collections.abc import Callable, Sequence
from typing import Any

from grouser.records.history import FIGURES, History, Row
from grouser.records.summary import rovers_of
from grouser.support.files import escape_formula

_ROVER_FIGURES = tuple(key for key in FIGURES if key != "sim_time")
_FINAL_POSITION = ("final_position_x", "final_position_y", "final_position_z")
COLUMNS = {
    "runs": ("id", "name", "started", "rover", "planet", "seed", "driver", "outcome", *FIGURES, "run_dir"),
    "rovers": ("run", "name", "outcome", "success", "reason", *_ROVER_FIGURES, *_FINAL_POSITION),
    "events": ("run", "time", "kind", "operator", "text", "data", "undone"),
    "decisions": (
        *("run", "time", "kind", "subject", "question", "measurements", "choice", "detail"),
        *("operator", "note", "outcome", "aftermath", "undone"),
    ),
}


def table_rows(history: History, table: str, runs: Sequence[Row]) -> list[Row]:
    readers: dict[str, Callable[[int], list[Row]]] = {"events": history.events, "decisions": history.decisions}
    read = (readers | {"rovers": functools.partial(_rover_rows, history)}).get(table)
    rows = [row for run in runs for row in read(run["id"])] if read else runs
    return [{column: row[column] for column in COLUMNS[table]} for row in rows]


def _rover_rows(history: History, run: int) -> list[Row]:
    return [
        dict.fromkeys(COLUMNS["rovers"])
        | results
        | dict(zip(_FINAL_POSITION, results.get("final_position") or (), strict=False))
        | {"run": run, "name": name}
        for name, results in rovers_of(history.run(run)["summary"]).items()
    ]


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
