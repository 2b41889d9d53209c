"""Sets runs side by side."""

import tomllib
from collections.abc import Sequence
from typing import Any

from grouser.records.history import History, Row


def compare_runs(history: History, names: Sequence[int | str]) -> dict[str, Any]:
    """The `runs`, each with its count of `decisions`, and the scenario keys that differ, each with its values."""
    runs: list[Row] = [history.run(name) for name in names]
    scenarios = [_dotted(tomllib.loads(run.pop("scenario"))) for run in runs]
    for run in runs:
        run["decisions"] = sum(not decision["undone"] for decision in history.decisions(run["id"]))
    values = {key: [scenario.get(key) for scenario in scenarios] for key in sorted(set().union(*scenarios))}
    return {"runs": runs, "differences": {key: row for key, row in values.items() if row.count(row[0]) < len(row)}}


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
