"""Sets runs side by side."""

import tomllib
from collections.abc import Sequence
from typing import Any

from grouser.records.conduct import changes_during
from grouser.records.history import History, Row
from grouser.records.summary import object_table, rovers_of, run_rows, summary_rows

_COMPARED_OBJECTS = 20


def compare_runs(history: History, names: Sequence[int | str]) -> dict[str, Any]:
    """The `runs`, each with its count of `decisions`, and the scenario keys that differ, each with its values.

    A key that was changed while a run went on is listed again, with " (during the run)" after it.
    """
    runs: list[Row] = [history.run(name) for name in names]
    scenarios = [_dotted(tomllib.loads(run.pop("scenario"))) for run in runs]
    for run, scenario in zip(runs, scenarios, strict=True):
        run["decisions"] = sum(not decision["undone"] for decision in history.decisions(run["id"]))
        changes = changes_during(history.events(run["id"]), list(rovers_of(run["summary"])) or ["rover"])
        scenario |= {f"{key} (during the run)": text for key, text in changes.items()}
    values = {key: [scenario.get(key) for scenario in scenarios] for key in sorted(set().union(*scenarios))}
    return {"runs": runs, "differences": {key: row for key, row in values.items() if row.count(row[0]) < len(row)}}


def comparison_rows(comparison: dict[str, Any]) -> list[list[Any]]:
    """A label, and then a cell for each run. If any run has several rovers, each rover's figures bear its name."""
    runs = comparison["runs"]
    by_rover = any(len(rovers_of(run["summary"])) > 1 for run in runs)
    columns = [_column(run, by_rover) for run in runs]
    labels = sorted(dict.fromkeys(label for column in columns for label in column), key=lambda label: ": " in label)
    rows = [[label, *(column.get(label) for column in columns)] for label in labels]
    return rows + [[key, *values] for key, values in comparison["differences"].items()]


def _column(run: Row, by_rover: bool) -> dict[str, Any]:
    summary = run["summary"] | {"outcome": run["outcome"]}
    column = {"Driver": run["driver"], **dict(run_rows(summary, by_rover)), "Decisions": run["decisions"]}
    for name, results in rovers_of(summary).items() if by_rover else ():
        column |= {f"{name}: {label}": text for label, text in summary_rows(results)}
    (_, label), objects = object_table(summary)
    return column | {f"{name}: {label}": text for name, text in objects[:_COMPARED_OBJECTS]}


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
