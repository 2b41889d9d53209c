"""`grouser runs`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from grouser.cli.common import JsonOption, print_json, print_table, printable
from grouser.cli.run import print_entities
from grouser.support.errors import GrouserError, InputError, unknown_name

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Look up past runs and what was decided in them.")

_NAMING = "A run's id, its folder, or `last`."
RunArgument = Annotated[str, typer.Argument(help=_NAMING)]
_SHOWN_EVENTS = 40
_NAMED_DIFFERENCES = 5


@app.command("list")
def list_runs(
    last: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="List only the newest N.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the runs, oldest first.

    `--json` prints a list with each run's `id`, `outcome`, `success`, `run_dir`, `name`, `rover`, `planet`, `seed`,
    `driver`, `started`, `sim_time`, `distance`, `energy`, `mean_slip`, `mean_sinkage`, `collisions` and
    `position_error`.
    """
    from grouser.records.history import History

    with History() as history:
        runs = history.runs(last)
    if as_json:
        print_json(runs)
    elif runs:
        header = ["Id", "Started (UTC)", "Scenario", "Driver", "Outcome", "Time", "Distance"]
        _print_table([_list_row(run) for run in runs], header)
    else:
        print(f"There are no runs in {history.path.parent} yet. grouser run and grouser console make them.")


@app.command()
def show(
    run: RunArgument = "last",
    everything: Annotated[bool, typer.Option("--all", help="Show every event.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a run's results, its decisions and its last 40 events.

    `--json` prints the keys of `runs list`, with `summary`, `scenario`, `decisions` and `events`.
    """
    from grouser.records.history import History
    from grouser.records.summary import run_rows

    with History() as history:
        found = history.run(run)
        decisions, events = history.decisions(found["id"]), history.events(found["id"])
    if as_json:
        print_json(found | {"decisions": decisions, "events": events})
        return
    facts = [[key.title(), found[key]] for key in ("id", "name", "started", "rover", "planet", "seed", "driver")]
    figures = run_rows(found["summary"] | {"outcome": found["outcome"]})
    _print_table([*facts, *map(list, figures), ["Folder", found["run_dir"]]])
    print_entities(found["summary"])
    if decisions:
        print("\nDecisions")
        rows = [
            [_time(one), *(one[key] for key in ("question", "choice", "operator", "outcome", "note"))]
            for one in decisions
        ]
        _print_table(rows, ["Time", "Question", "Choice", "By", "Outcome", "Note"])
    if shown := events if everything else events[-_SHOWN_EVENTS:]:
        print("\nEvents" if shown == events else f"\nThe last {len(shown)} of {len(events)} events (--all shows all)")
        _print_table(
            [[_time(one), one["kind"], one["operator"], one["text"]] for one in shown], ["Time", "Kind", "By", ""]
        )


@app.command()
def compare(runs: Annotated[list[str], typer.Argument(help=_NAMING)], as_json: JsonOption = False) -> None:
    """Compare two or more runs: their results, and the scenario keys that differ.

    Keys that were changed during a run count too. `--json` prints `runs` and `differences`.
    """
    if len(runs) < 2:
        raise InputError("runs compare: give two or more runs, as in grouser runs compare 1 2")
    from grouser.records.comparison import compare_runs, comparison_rows
    from grouser.records.history import History

    with History() as history:
        comparison = compare_runs(history, runs)
    if as_json:
        print_json(comparison)
        return
    rows = comparison_rows(comparison)
    _print_table(rows, ["", *(f"Run {run['id']}" for run in comparison["runs"])])


@app.command()
def replay(run: RunArgument = "last", as_json: JsonOption = False) -> None:
    """Simulate a run again from its logged inputs, and check that every rover and object goes the same way.

    It exits with 1 if any differs. `--json` prints `identical`, the largest `deviation` in m, `sim_time`, the first
    rover's `distance`, `energy` and `final_position`, and `rovers` and `objects` by name, each with its own `identical`
    and `deviation`.
    """
    from grouser.records.history import History

    with History() as history:
        found = history.run(run)
    if found["outcome"] == "running":
        raise InputError(f"run {found['id']} is still going on; replay it once it has ended")
    from grouser.simulation.repeat import repeat_run

    result = repeat_run(Path(found["run_dir"]))
    if as_json:
        print_json({key: found[key] for key in ("id", "outcome", "run_dir")} | result)
    if not result["identical"]:
        raise GrouserError(
            f"the replay parts from run {found['id']}{_differences(result)}. A run repeats on its own "
            "machine and version of Grouser, with its terrain and rover files unchanged and no plug-in"
        )
    if not as_json:
        rovers = result["rovers"]
        lengths = ", ".join(f"{name} {one['distance']:,.2f} m" for name, one in rovers.items())
        tracks = f"tracks: {lengths}" if len(rovers) > 1 else f"track: {result['distance']:,.2f} m"
        objects = " Every object ends in the same place." if result["objects"] else ""
        print(f"Run {found['id']} takes the same {tracks} in {result['sim_time']:,.1f} s.{objects}")


def _differences(result: dict[str, Any]) -> str:
    entities = result["rovers"] | result["objects"]
    if len(entities) == 1:
        return f" by up to {result['deviation']:.3g} m"
    gaps = {name: one["deviation"] for name, one in entities.items() if not one["identical"]}
    texts = [f"{name!r} is in only one" if gap is None else f"{name!r} by {gap:.3g} m" for name, gap in gaps.items()]
    return f": {', '.join(texts[:_NAMED_DIFFERENCES])}" + ", and others" * (len(texts) > _NAMED_DIFFERENCES)


@app.command()
def export(
    runs: Annotated[list[str] | None, typer.Argument(help=f"{_NAMING}  [default: all runs]")] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export only `runs`, `rovers`, `events` or `decisions`.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="A new `.csv` or `.json` file, or a folder for a CSV of each table.  [default: stdout]"
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write runs, their rovers' results, their events and their decisions as CSV or JSON.

    One CSV holds one table: by default `runs`, or the `events` of the runs that are named. Text that a spreadsheet
    would take for a formula gets a leading `'`. `--json` prints each table as a list of rows.
    """
    from grouser.records.export import COLUMNS, table_csv, table_rows
    from grouser.records.history import History

    if table is not None and table.lower() not in COLUMNS:
        raise InputError(f"--table: {unknown_name('table', table, COLUMNS)}")
    tables = [table.lower()] if table else list(COLUMNS)
    single = tables[0] if table or not runs else "events"
    with History() as history:
        chosen = [history.run(name) for name in runs] if runs else history.runs()
        content = {name: table_rows(history, name, chosen) for name in tables}
        if out and out.suffix.lower() == ".json":
            _write_files({out: json.dumps(content, indent=2) + "\n"})
        elif out:
            files = {out: single} if out.suffix.lower() == ".csv" else {out / f"{name}.csv": name for name in tables}
            _write_files({file: "\ufeff" + table_csv(history, name, chosen) for file, name in files.items()})
        elif not as_json:
            sys.stdout.buffer.write(table_csv(history, single, chosen).encode())
    if as_json:
        print_json(content)


def _write_files(files: dict[Path, str]) -> None:
    from grouser.support.files import write_files

    write_files(files)
    for file in files:
        print(f"Wrote {file}", file=sys.stderr)


def _list_row(run: dict[str, Any]) -> list[Any]:
    from grouser.records.summary import outcome_text

    figures = [
        run[key] is not None and f"{run[key]:,.1f} {unit}" for key, unit in (("sim_time", "s"), ("distance", "m"))
    ]
    started = run["started"][:16].replace("T", " ")
    return [run["id"], started, run["name"], run["driver"], outcome_text(run), *(figure or None for figure in figures)]


def _time(row: dict[str, Any]) -> str:
    return f"{row['time']:.1f} s" + (", undone" if row["undone"] else "")


def _print_table(rows: list[list[Any]], header: list[str] | None = None) -> None:
    """Print a table, with control characters in users' text replaced by spaces."""
    cells = [["-" if value is None else str(value) for value in row] for row in rows]
    print_table([list(map(printable, row)) for row in cells], header)
