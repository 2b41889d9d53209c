"""What a sweep leaves for people: `results.csv`, `summary.json` and `report.html`."""

import itertools
import json
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np

from grouser import __version__
from grouser.records.page import ReportImage, for_page, html_page, picture_section, table_section
from grouser.records.summary import PrintedTable
from grouser.rovers.load import load_rover
from grouser.studies.sweep import charts
from grouser.studies.sweep.oracle_scores import oracle_scores, oracle_table
from grouser.studies.sweep.pairs import comparisons
from grouser.studies.sweep.plan import SweepPlan
from grouser.studies.sweep.store import VERSION, ResultStore
from grouser.studies.sweep.table import SweepTable, rate, short_label, statistics, wilson
from grouser.studies.sweep.windows import CAPTION, StartDates, window_table
from grouser.studies.tumbleweed.sweep_chart import wind_pictures
from grouser.support.files import write_whole

MAX_POINTS = 200  # of a grid whose points are listed one by one
_PAIRED = (
    "A win is a seed on which only this value succeeds, and p is McNemar's exact test of wins against losses. A "
    "difference is this value's figure less the other's, in SI units, as a mean over the seeds on which both succeed."
)
_KIND_PICTURES = {"tumbleweed": wind_pictures}


def write_results(plan: SweepPlan, store: ResultStore, folder: Path) -> dict[str, Any]:
    table = SweepTable(plan, store)
    table.check_requirements()
    table.write_csv(folder / "results.csv")
    dates = StartDates.of(table)
    summary = {
        "name": plan.study.name,
        "runs": plan.runs,
        "finished": len(table.successes),
        "outcomes": dict(table.outcomes.most_common()),
        "criterion": table.criterion,
        "success": rate(table.successes),
        "rovers": {
            name: {"outcomes": dict(outcomes.most_common()), "success": rate(table.successes_of(name))}
            for name, outcomes in table.rover_outcomes.items()
        },
        **({"oracle": scores} if (scores := oracle_scores(table, MAX_POINTS)) else {}),
        "figures": {key: statistics(table.numbers[key]) for key in table.figures},
        "points": list(_points(table)),
        "comparisons": list(comparisons(table, MAX_POINTS)),
        **({"parts": dict(table.parts)} if table.parts else {}),
        **({"windows": dates.summary()} if dates else {}),
        "failures": sorted(table.failures.values(), key=lambda failure: -failure["runs"]),
        "faults": [{"run": run, "error": error} for run, error in table.faults],
        "notes": sorted(table.notes.values(), key=lambda note: -note["runs"]),
        "sweep_dir": str(folder),
        "table": str(folder / "results.csv"),
        "report": str(folder / "report.html"),
        "version": VERSION,
        "grouser": __version__,
    }
    write_whole(folder / "summary.json", json.dumps(summary, indent=2, default=str) + "\n")
    with matplotlib.rc_context({"text.parse_math": False}):  # keys and values are users' text
        write_whole(folder / "report.html", _page(table, summary, dates))
    return summary


def _points(table: SweepTable) -> Iterator[dict[str, Any]]:
    """Each point of the grid, with its rate and its means. A grid's seeds are pooled."""
    grid = table.plan.study.grid_without_seed
    sizes = [len(axis) for axis in grid.values()]
    if not grid or np.prod(sizes) > MAX_POINTS:
        return
    points, figures = np.ravel_multi_index([table.places(key) for key in grid], sizes), table.figures
    for point, places in enumerate(np.ndindex(*sizes)):
        members = points == point
        keys = {key: axis[place] for (key, axis), place in zip(grid.items(), places, strict=True)}
        stats = {key: statistics(table.numbers[key][members]) for key in figures}
        yield {"keys": keys, "success": rate(table.successes[members]), "figures": stats}


def rate_text(success: dict[str, Any]) -> str:
    if not success["runs"]:
        return "-"
    return "{:.1%} ({:.1%} to {:.1%})".format(success["rate"], *success["interval"])


def outcomes_text(outcomes: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())


def rover_rates(summary: dict[str, Any]) -> PrintedTable:
    rows = [
        [name, outcomes_text(one["outcomes"]), rate_text(one["success"])] for name, one in summary["rovers"].items()
    ]
    return PrintedTable(["rover", "outcomes", "its own success"], rows)


def failure_table(summary: dict[str, Any]) -> PrintedTable:
    rows = [[f"{one['runs']:,}", one["outcome"], str(one["first_run"]), one["reason"]] for one in summary["failures"]]
    return PrintedTable(["runs that failed", "outcome", "the first", "why it failed"], rows)


def parts_text(summary: dict[str, Any]) -> str:
    return ", ".join(f"{part} ({runs:,} runs)" for part, runs in summary.get("parts", {}).items())


def comparison_table(summary: dict[str, Any]) -> PrintedTable:
    pairs = summary["comparisons"]
    figures = [key for key in pairs[0]["differences"] if any(one["differences"][key] for one in pairs)] if pairs else []
    rows = [
        [
            f"{one['key']} = {short_label(one['key'], one['value'])}"
            + "".join(f", with {key} = {short_label(key, value)}" for key, value in one["with"].items()),
            short_label(one["key"], one["against"]),
            *(f"{one[count]:,}" for count in ("wins", "losses", "ties")),
            f"{one['p_value']:.2g}",
            f"{one['both_succeed']:,}",
            *(_difference_text(one["differences"][key]) for key in figures),
        ]
        for one in pairs
    ]
    header = ["seed by seed", "against", "wins", "losses", "ties", "p", "both succeed"]
    return PrintedTable([*header, *(f"{key} difference" for key in figures)], rows)


def _difference_text(figure: dict[str, Any] | None) -> str:
    return "+" * bool(figure and figure["mean"] > 0) + mean_text(figure)


def mean_text(figure: dict[str, Any] | None) -> str:
    if not figure:
        return "-"
    return _number(figure["mean"]) + (
        f" ± {_number(figure['interval'][1] - figure['mean'], 2)}" if figure["interval"] else ""
    )


def _number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _page(table: SweepTable, summary: dict[str, Any], dates: StartDates | None) -> str:
    finished, figures, points = summary["finished"], summary["figures"], summary["points"]
    outcomes = [
        (
            name,
            f"{count:,}",
            rate_text({"runs": finished, "rate": count / finished, "interval": wilson(count, finished)}),
        )
        for name, count in summary["outcomes"].items()
    ]
    stats = [
        (key, mean_text(one), *(_number(one[part]) for part in ("p5", "median", "p95")), f"{one['count']:,}")
        for key, one in figures.items()
    ]
    columns = (*(points[0]["keys"] if points else ()), "runs", "success", *figures)
    by_point = [
        (
            *itertools.starmap(short_label, one["keys"].items()),
            str(one["success"]["runs"]),
            rate_text(one["success"]),
            *map(mean_text, one["figures"].values()),
        )
        for one in points
    ]
    faults = [(str(run), error) for run, error in table.faults]
    notes = [(f"{note['runs']:,}", str(note["first_run"]), note["note"]) for note in summary["notes"]]
    parts = f"<p>Swapped parts: {escape(parts_text(summary))}.</p>" if "parts" in summary else ""
    paired = table_section("Paired comparisons", *comparison_table(summary))
    body = f"""<h1>{escape(summary["name"])}</h1>
<p>A run succeeds when {escape(table.criterion)}. Every interval is for 95 % confidence. Grouser {__version__}.</p>
<dl><div><dt>Runs finished</dt><dd>{finished:,} of {summary["runs"]:,}</dd></div>
<div><dt>Success</dt><dd>{rate_text(summary["success"])}</dd></div></dl>
{parts}{paired}{f"<p>{_PAIRED}</p>" if paired else ""}
{_date_sections(dates, summary) if dates else ""}
{table_section("Outcomes", ("outcome", "runs", "share"), outcomes)}
{table_section("Why runs failed", *failure_table(summary))}
{table_section("Against the oracle", *oracle_table(summary.get("oracle", ())))}
{table_section("Rovers", *rover_rates(summary))}
{table_section("First runs that gave no summary", ("run", "error"), faults)}
{table_section("Notes", ("runs with such a note", "the first", "its note"), notes)}
{table_section("Figures, in SI units", ("figure", "mean", "5 %", "median", "95 %", "runs"), stats)}
{"".join(map(picture_section, _pictures(table)))}
{table_section("Each point of the grid", columns, by_point)}
<h2>Study</h2>
<pre>{escape(table.plan.text)}</pre>
<details><summary>The scenario of run 0</summary><pre>{escape(table.plan.first.to_toml())}</pre></details>"""
    return html_page(summary["name"], body)


def _date_sections(dates: StartDates, summary: dict[str, Any]) -> str:
    page = table_section("Launch windows", *window_table(summary["windows"], MAX_POINTS))
    if summary["finished"]:
        page += picture_section(ReportImage("Start dates", CAPTION, for_page(dates.chart())))
    return page


def _pictures(table: SweepTable) -> Iterator[ReportImage]:
    if "final_position_x" not in table.numbers:
        return
    if by := charts.groupings(table):
        caption = "Means over all the other keys. A key with many values is cut into bins of equal counts."
        yield ReportImage("What each key does", caption, for_page(charts.effects(table, by)))
    yield ReportImage("Where the runs end", "A large sweep is thinned for this map.", for_page(charts.end_map(table)))
    for name, member in table.plan.first.fleet.items():
        if (rover := load_rover(member.rover)).kind in _KIND_PICTURES:
            yield from _KIND_PICTURES[rover.kind](table, rover, member.key, table.prefix_of(name))
    if table.varying:
        yield ReportImage("Distributions", "Over all the runs.", for_page(charts.histograms(table)))
