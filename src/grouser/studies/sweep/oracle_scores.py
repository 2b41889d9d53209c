"""A sweep's scores against the oracle: over all its runs, and at each point of its grid."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grouser.records.summary import PrintedTable
from grouser.studies.sweep.table import SweepTable, rate, short_label, statistics


class _Run(NamedTuple):
    outcome: str
    reachable: bool | None  # None if it gave no summary, or had no oracle
    path_ratio: float | None


def oracle_scores(table: SweepTable, most_points: int) -> list[dict[str, Any]]:
    """For each rover that has an oracle, all its runs and then each point of the grid. A grid's seeds are pooled."""
    rovers: list[str | None] = [*table.rover_outcomes] or [None]
    prefixes = {name: table.prefix_of(name or "") for name in rovers}
    prefixes = {name: prefix for name, prefix in prefixes.items() if f"{prefix}oracle_reachable" in table.numbers}
    if not prefixes:
        return []
    grid = table.plan.study.grid_without_seed
    grid = grid if np.prod([len(axis) for axis in grid.values()]) <= most_points else {}
    places = [table.places(key).tolist() for key in grid]
    groups = defaultdict[tuple[str | None, tuple[int, ...]], list[_Run]](list)
    for index, row in enumerate(table.rows()):
        for (name, prefix), point in itertools.product(prefixes.items(), {(), tuple(axis[index] for axis in places)}):
            outcome = row.get(f"{prefix}outcome", row["outcome"])
            groups[name, point].append(
                _Run(outcome, row.get(f"{prefix}oracle_reachable"), row.get(f"{prefix}path_ratio"))
            )
    return [
        {"rover": name, "keys": {key: grid[key][place] for key, place in zip(grid, point, strict=False)}}
        | _score(groups[name, point])
        for name, point in sorted(groups, key=lambda group: (rovers.index(group[0]), group[1]))
    ]


def _score(runs: Sequence[_Run]) -> dict[str, Any]:
    def outcomes(reachable: bool | None) -> dict[str, int]:
        return dict(Counter(run.outcome for run in runs if run.reachable is reachable).most_common())

    return {
        "runs": len(runs),
        "reached": rate(np.array([run.outcome == "reached" for run in runs if run.reachable])),
        "reachable": outcomes(True),
        "unreachable": outcomes(False),
        "unjudged": outcomes(None),
        "tips": sum(run.outcome == "tipped" for run in runs),
        "traps": sum(run.outcome == "stuck" for run in runs),
        "path_ratio": statistics(np.array([run.path_ratio for run in runs], float)),
    }


def oracle_table(scores: Sequence[dict[str, Any]], most_rows: int | None = None) -> PrintedTable:
    """With over `most_rows`, the points of the grid are left out."""
    shown = [one for one in scores if not (one["keys"] and most_rows and len(scores) > most_rows)]
    header = ["runs", "reached of reachable", "the others", "unreachable", "tips", "traps", "path ratio", "no verdict"]
    rows = [
        [
            _title(one),
            "{successes:,} of {runs:,}".format(**one["reached"]),
            _outcomes_text({name: count for name, count in one["reachable"].items() if name != "reached"}),
            _outcomes_text(one["unreachable"]),
            f"{one['tips']:,}",
            f"{one['traps']:,}",
            f"{one['path_ratio']['mean']:.3f}" if one["path_ratio"] else "-",
            _outcomes_text(one["unjudged"]),
        ]
        for one in shown
    ]
    columns = len(header) - (not any(one["unjudged"] for one in shown))
    return PrintedTable(header[:columns], [row[:columns] for row in rows])


def _title(score: dict[str, Any]) -> str:
    keys = ", ".join(f"{key} = {short_label(key, value)}" for key, value in score["keys"].items()) or "all"
    return f"{score['rover']}: {keys}" if score["rover"] else keys


def _outcomes_text(outcomes: dict[str, int]) -> str:
    words = {"stopped": "stopped safely"}
    return ", ".join(f"{count:,} {words.get(name, name)}" for name, count in outcomes.items()) or "-"
