"""`grouser sweep`."""

import itertools
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from grouser.cli.common import JsonOption, SetOption, on_stop, parse_overrides, print_note, print_table, printable
from grouser.cli.progress import progress_bar
from grouser.support.errors import GrouserError

_MAX_PRINTED = 30  # points of the grid
_MAX_NOTES, _MAX_FAILURES = 10, 10  # kinds of each
_MAX_ROVERS = 4  # whose distances are printed for each point
_COMPARED = ("sim_time", "distance", "energy", "least_charge")  # printed for each point; the report has them all


def sweep(
    study: Annotated[Path, typer.Argument(help="A study's TOML file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The sweep's folder.  [default: one in runs/sweeps, named for the study]"),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(help="The number of local single-threaded processes, up to 1,024.  [default: one per core]"),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this running Dask cluster instead of local processes.")
    ] = None,
    overrides: SetOption = None,
    retry: Annotated[bool, typer.Option("--retry", help="Repeat the `failed`, `invalid` and `crashed` runs.")] = False,
    show: Annotated[
        int | None, typer.Option(metavar="RUN", help="Only print the scenario of the run with this number.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a scenario over grids and distributions of its keys. The same command resumes.

    `--set` adds to the study's `[set]`. `--json` prints `runs`, `finished`, `resumed`, `outcomes`, `success` (`rate`
    and `interval`), `rovers`, `figures`, `points`, `comparisons`, `failures` (why runs failed), `faults` (runs that
    gave no summary), `notes`, `table`, `report` and `sweep_dir`; and where they apply, `parts`, `oracle` and `windows`.
    """
    from grouser.simulation.scenario import scenario_tables
    from grouser.studies.sweep.plan import SweepPlan
    from grouser.studies.sweep.sweep import run_sweep

    changes = parse_overrides(overrides)
    if show is not None:
        scenario = SweepPlan(study, changes).scenario(show)
        print(json.dumps(scenario_tables(scenario), indent=2) if as_json else scenario.to_toml())
        return
    on_stop()
    with progress_bar("runs") as on_progress:
        summary = run_sweep(
            study, out, overrides=changes, workers=workers, scheduler=scheduler, retry=retry, on_progress=on_progress
        )
    if summary["resumed"]:
        print_note(f"{summary['resumed']:,} runs were already in {summary['sweep_dir']}, and were not repeated")
    for note in summary["notes"][:_MAX_NOTES]:
        print_note(
            f"in {note['runs']:,} of {summary['finished']:,} runs, as in run {note['first_run']}: {note['note']}"
        )
    if len(summary["notes"]) > _MAX_NOTES:
        print_note(f"the report has {len(summary['notes']) - _MAX_NOTES} more kinds of note")
    if as_json:
        print(json.dumps(summary, indent=2, allow_nan=False, default=str))  # a grid's tables may hold dates
    else:
        _print_summary(summary)
    _print_failures(summary, as_json)
    if not as_json:
        print(f"Table: {summary['table']}\nReport: {summary['report']}")
    if summary["finished"] < summary["runs"]:
        raise GrouserError(f"interrupted at {summary['finished']:,} of {summary['runs']:,} runs; run again to resume")


def _print_summary(summary: dict[str, Any]) -> None:
    from grouser.studies.sweep.oracle_scores import oracle_table
    from grouser.studies.sweep.report import (
        comparison_table,
        mean_text,
        outcomes_text,
        parts_text,
        rate_text,
        rover_rates,
    )
    from grouser.studies.sweep.table import short_label
    from grouser.studies.sweep.windows import window_table

    outcomes = outcomes_text(summary["outcomes"])
    rows = [["Runs", outcomes], ["Success", f"{rate_text(summary['success'])}: {summary['criterion']}"]]
    rows += [["Swapped parts", parts_text(summary)]] * ("parts" in summary)
    rows += [["Means over all runs", "± gives their 95 % confidence intervals"]] * bool(summary["figures"])
    print_table(rows + [[key, mean_text(figure)] for key, figure in summary["figures"].items()])
    if (rovers := rover_rates(summary)).rows:
        print()
        print_table(rovers.rows, rovers.header)
    if 0 < len(points := summary["points"]) <= _MAX_PRINTED:
        print()
        distances = [f"rovers.{name}.distance" for name in list(summary["rovers"])[:_MAX_ROVERS]]
        figures = [key for key in (*_COMPARED, *distances) if key in summary["figures"]]
        rows = [
            [
                *itertools.starmap(short_label, one["keys"].items()),
                str(one["success"]["runs"]),
                rate_text(one["success"]),
            ]
            + [mean_text(one["figures"][key]) for key in figures]
            for one in points
        ]
        print_table(rows, [*points[0]["keys"], "runs", "success (95 % interval)", *figures])
    if 0 < len((paired := comparison_table(summary)).rows) <= _MAX_PRINTED:
        print()
        print_table(paired.rows, paired.header)
    if "oracle" in summary:
        print()
        header, rows = oracle_table(summary["oracle"], _MAX_PRINTED)
        print_table(rows, header)
    if "windows" in summary:
        print()
        header, rows = window_table(summary["windows"], _MAX_PRINTED)
        print_table(rows, header)


def _print_failures(summary: dict[str, Any], to_stderr: bool) -> None:
    from grouser.studies.sweep.report import failure_table

    header, rows = failure_table(summary)
    if rows:
        typer.echo(err=to_stderr)
        print_table([list(map(printable, row)) for row in rows[:_MAX_FAILURES]], header, to_stderr)
    if len(rows) > _MAX_FAILURES:
        typer.echo(f"The report has {len(rows) - _MAX_FAILURES} more kinds of failure.", err=to_stderr)
