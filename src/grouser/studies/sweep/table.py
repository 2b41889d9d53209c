"""A sweep's one table of results, and the statistics of its columns."""

import csv
import json
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from grouser.records.figures import flat_figures
from grouser.simulation.faults.settings import FaultSettings
from grouser.simulation.scenario import FIRST_ROVER
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.store import ResultStore, RunResult
from grouser.studies.sweep.worker import FAULTS
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.files import atomic_paths, csv_encoding, escape_formula
from grouser.support.settings import fold_key, validate

_Z = 1.959964  # the normal distribution's 97.5 % point
_NOT_FIGURES = ("run", "id", "seed", "success", "version", "real_time_factor", "final_heading")
_FIRST_COLUMNS: tuple[str, ...] = ("sim_time", "real_time_factor")
_MAX_FAULTS = 10
_MAX_KINDS = 100  # of notes, and of failures
_NUMBER = re.compile(r"-?\d[\d.,]*(e[+-]?\d+)?")
_QUANTITY = re.compile(rf"(?<!\w)(?<!\w\[){_NUMBER.pattern}")  # not a part of a name, as in rover2 or keep_out[1]


def wilson(successes: int, runs: int) -> tuple[float, float]:
    """The 95 % score interval of a rate (Wilson 1927), which is also valid at 0 % and 100 %."""
    if not runs:
        return 0.0, 1.0
    middle = (successes + _Z**2 / 2) / (runs + _Z**2)
    half = _Z * math.sqrt(successes * (runs - successes) / runs + _Z**2 / 4) / (runs + _Z**2)
    return max(middle - half, 0.0) if successes else 0.0, min(middle + half, 1.0) if successes < runs else 1.0


def rate(successes: Array) -> dict[str, Any]:
    count, runs = int(successes.sum()), len(successes)
    return {"runs": runs, "successes": count, "rate": count / runs if runs else None, "interval": wilson(count, runs)}


def statistics(values: Floats) -> dict[str, Any] | None:
    """The mean with Student's 95 % interval, and three percentiles, of the values that are there."""
    values = values[np.isfinite(values)]
    if not (count := len(values)):
        return None
    mean = float(values.mean())
    half = float(stdtrit(count - 1, 0.975) * values.std(ddof=1)) / math.sqrt(count) if count > 1 else None
    interval = None if half is None else (mean - half, mean + half)
    percentiles = dict(zip(("p5", "median", "p95"), np.percentile(values, [5, 50, 95]).tolist(), strict=True))
    return {"count": count, "mean": mean, "interval": interval} | percentiles


class SweepTable:
    """Rows are read from the store one at a time. Only the columns of numbers that the report uses are held."""

    def __init__(self, plan: SweepPlan, store: ResultStore) -> None:
        self.plan, self._store = plan, store
        self.outcomes: Counter[str] = Counter()
        #: Each named rover's own outcomes. The lone rover of a `[rover]` table has none, and no columns of its own.
        self.rover_outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        #: In how many runs each part of a pilot was swapped, as "planner = mine.py:plan".
        self.parts: Counter[str] = Counter()
        self.faults: list[tuple[int, str]] = []
        #: For each kind of note, the runs that have one, and the first such run with its note.
        self.notes: dict[str, dict[str, Any]] = {}
        #: For each kind of failure, the runs that have it, and the first such run with its outcome and its reason.
        self.failures: dict[tuple[str, str], dict[str, Any]] = {}
        self._is_ascii = "".join(plan.varied).isascii()
        has_aim = (
            plan.first.fetch
            or plan.first.deploy
            or any(member.drive.has_destination for member in plan.first.fleet.values())
        )
        self._wanted = plan.study.success or (("reached",) if has_aim else ("completed",))
        self.header = dict.fromkeys(("run", "seed", *plan.varied, "outcome", "success"))
        columns: dict[str, array[float]] = {"run": array("d"), "success": array("d")}
        for count, result in enumerate(store.results(plan.runs)):
            self._count_notes(result)
            row = self._row(result)
            self.header |= dict.fromkeys(row)
            self._is_ascii &= "".join(map(str, (*row, *row.values()))).isascii()
            self.outcomes[row["outcome"]] += 1
            for name, results in _named_rovers(result.summary).items():
                self.rover_outcomes[name][results["outcome"]] += 1
            swapped = (results.get("parts", {}) for results in result.summary.get("rovers", {}).values())
            self.parts.update(dict.fromkeys((f"{role} = {name}" for one in swapped for role, name in one.items()), 1))
            if not row["success"]:
                self._count_failure(row)
            if row["outcome"] in FAULTS and len(self.faults) < _MAX_FAULTS:
                self.faults.append((row["run"], row["error"]))
            for key, value in row.items():
                if isinstance(value, int | float) and key not in columns:
                    columns[key] = array("d", [math.nan]) * count
            for key, column in columns.items():
                column.append(value if isinstance(value := row.get(key), int | float) else math.nan)
        self.numbers = {key: np.frombuffer(column) for key, column in columns.items()}
        self.successes = self.numbers["success"] > 0

    def _count_notes(self, result: RunResult) -> None:
        """Notes are of one kind if they differ only in their numbers."""
        kinds = {_NUMBER.sub("#", note): note for note in result.summary.get("notes", ())}
        for kind, note in kinds.items():
            if kind in self.notes or len(self.notes) < _MAX_KINDS:
                self.notes.setdefault(kind, {"runs": 0, "first_run": result.run, "note": note})["runs"] += 1

    def _count_failure(self, row: dict[str, Any]) -> None:
        """Failures are of one kind if they have the same outcome, and their reasons differ only in their quantities."""
        outcome, reason = row["outcome"], self._why_failed(row)
        if (kind := (outcome, _QUANTITY.sub("#", reason))) in self.failures or len(self.failures) < _MAX_KINDS:
            first = {"runs": 0, "first_run": row["run"], "outcome": outcome, "reason": reason}
            self.failures.setdefault(kind, first)["runs"] += 1

    def _why_failed(self, row: dict[str, Any]) -> str:
        if row["outcome"] in FAULTS:
            return str(row["error"])
        reasons = [row["reason"]] if row.get("reason") else []
        if not reasons and row["outcome"] not in self._wanted:
            reasons.append(f"a success needs the outcome {' or '.join(self._wanted)}")
        for key, bounds in self.plan.study.require.items():
            if not bounds.admits(value := row.get(key)):
                found = "missing" if value is None else label(value)
                reasons.append(f"{key} is {found}, and must be {' and '.join(reversed(bounds.terms))}")
        return "; ".join(reasons)

    def check_requirements(self) -> None:
        for key in self.plan.study.require:
            if key not in self.header and self.outcomes.keys() - set(FAULTS):
                hint = "The runs are kept: correct it, and run the sweep again"
                raise InputError(f"{self.plan.path}: require: {unknown_name('column', key, self.numbers)} ({hint})")

    @property
    def criterion(self) -> str:
        """What a success is, in words."""
        terms = [f"the outcome is {' or '.join(self._wanted)}"]
        terms += ["the scenario's [require] is met"] * ("requirements_missed" in self.header)
        terms += [f"{key} {term}" for key, bounds in self.plan.study.require.items() for term in bounds.terms]
        return " and ".join(terms)

    @property
    def figures(self) -> list[str]:
        """The summaries' columns of numbers, without those that are always zero."""
        last_parts = {key: key.rpartition(".")[2] for key in self.numbers if key not in self.plan.varied}
        keys = [key for key, part in last_parts.items() if part not in _NOT_FIGURES and "_position_" not in part]
        if self.rover_outcomes:  # the first rover's figures are there twice
            first = self.prefix_of(next(iter(self.rover_outcomes)))
            keys = [key for key in keys if first + key not in self.numbers]
        return [key for key in keys if np.nan_to_num(self.numbers[key]).any()]

    @property
    def varying(self) -> list[str]:
        """The figures that are not the same in every run."""
        return [key for key in self.figures if np.nanmin(self.numbers[key]) < np.nanmax(self.numbers[key])]

    def prefix_of(self, rover: str) -> str:
        """What the names of a rover's columns begin with."""
        return f"rovers.{rover}." if self.rover_outcomes else ""

    def successes_of(self, rover: str) -> Array:
        """Whether a named rover did its own part, in each run that has its results."""
        column = self.numbers[f"{self.prefix_of(rover)}success"]
        return column[np.isfinite(column)] > 0

    def places(self, key: str) -> Array:
        """For each run, the index of its value in the list of the grid key `key`."""
        sizes = [len(axis) for axis in self.plan.study.grid.values()]
        points = self.numbers["run"].astype(np.int64) % self.plan.study.points
        return np.unravel_index(points, sizes)[list(self.plan.study.grid).index(key)]

    def rows(self) -> Iterator[dict[str, Any]]:
        return map(self._row, self._store.results(self.plan.runs))

    def _row(self, result: RunResult) -> dict[str, Any]:
        row = {"run": result.run} | _columns(result.summary) | result.keys
        met = all(bounds.admits(row.get(key)) for key, bounds in self.plan.study.require.items())
        return row | {"success": row["outcome"] in self._wanted and met and not row.get("requirements_missed")}

    def write_csv(self, path: Path) -> None:
        encoding = csv_encoding(self._is_ascii)
        with atomic_paths([path], replace=True) as (partial,), partial.open("w", encoding=encoding, newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(map(escape_formula, self.header))
            writer.writerows([_cell(row.get(key)) for key in self.header] for row in self.rows())


def _named_rovers(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    rovers = summary.get("rovers", {})
    return {} if list(rovers) == [FIRST_ROVER] else dict(rovers)


def _columns(summary: dict[str, Any]) -> dict[str, Any]:
    """The run's own keys, and then those of each rover and object under dotted names."""
    entities = {"rovers": _named_rovers(summary), "objects": summary.get("objects", {})}
    columns = {key: summary[key] for key in _FIRST_COLUMNS if key in summary}
    left_out = [*entities, *["render"] * (summary.get("render") == {"backend": "cpu"})]  # the default adds no column
    columns.update(flat_figures({key: value for key, value in summary.items() if key not in left_out}))
    for group, members in entities.items():
        for name, results in members.items():
            columns.update(flat_figures(results, f"{group}.{name}."))
    return columns


def label(value: Any) -> str:
    """A key's value as a study would write it."""
    if isinstance(value, str):
        return value
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, default=str, ensure_ascii=False)


def short_label(key: str, value: Any) -> str:
    """As `label`, but faults are put in words."""
    if fold_key(key).rstrip("]0123456789").rstrip(".[") != "faults":
        return label(value)
    tables = value if isinstance(value, list) else [value]
    return " + ".join(validate(FaultSettings, table, key).title for table in tables) or "none"


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, int | float) else escape_formula(label(value))
