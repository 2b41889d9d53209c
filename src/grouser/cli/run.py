"""`grouser run`."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from grouser.cli.common import (
    JsonOption,
    ScenarioArgument,
    SetOption,
    on_stop,
    parse_overrides,
    print_json,
    print_note,
    print_table,
    printable,
)
from grouser.records.outcomes import OUTCOMES
from grouser.support.errors import GrouserError, InputError, unknown_name

OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The run's folder, which must not hold a run yet.  [default: a new one in ./runs or GROUSER_RUNS]",
    ),
]
ExpectOption = Annotated[
    str | None,
    typer.Option(
        metavar="OUTCOME", help="Exit with 1 on any other outcome, or if a requirement of `[require]` is missed."
    ),
]
RecordOption = Annotated[
    bool, typer.Option("--record", help="Record the sensors and commands in the run's `recording.mcap`.")
]
_PRINTED_OBJECTS, _PRINTED_FAULTS = 8, 20


def run(
    scenario: ScenarioArgument,
    out: OutOption = None,
    record: RecordOption = False,
    overrides: SetOption = None,
    expect: ExpectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a scenario, and keep its results in a folder.

    `--json` prints the run's summary, as in its `summary.json`.
    """
    check_outcome_name(expect)
    from grouser.simulation.scenario import load_scenario

    loaded = load_scenario(scenario, parse_overrides(overrides) | ({"record.enabled": True} if record else {}))

    from grouser.simulation.run import Run, drive_to_the_end
    from grouser.simulation.simulation import Simulation
    from grouser.simulation.warm_up import compile_renderer_alongside

    compile_renderer_alongside(any(one.drive.mode == "autonomous" for one in loaded.fleet.values()))
    on_stop()
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():  # a controller may print
        job = Run(Simulation(loaded).scene, out)
        with _progress_bar(loaded.duration) as job.on_progress:
            summary = drive_to_the_end(job)
    print_summary(summary, as_json)
    hold_to(expect, summary)


def check_outcome_name(expect: str | None) -> None:
    if expect is not None and expect.lower() not in OUTCOMES:
        raise InputError(f"--expect: {unknown_name('outcome', expect, OUTCOMES)}")


def hold_to(expect: str | None, summary: dict[str, Any]) -> None:
    """With `--expect`, another outcome or a missed requirement is a failure."""
    from grouser.records.summary import missed_requirements

    if expect is None:
        return
    if summary["outcome"] != expect.lower():
        reason = f": {summary['reason']}" if summary.get("reason") else ""
        raise GrouserError(f"the outcome is {summary['outcome']}, and {expect} was expected{reason}")
    if missed := missed_requirements(summary):
        raise GrouserError(f"the outcome is {summary['outcome']}, but {missed}")


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    from grouser.records.summary import run_rows

    for note in summary["notes"]:
        print_note(note)
    if as_json:
        print_json(summary)
    else:
        print_table([list(row) for row in run_rows(summary)])
        print_entities(summary)
        print(f"Report: {Path(summary['run_dir']) / 'report.html'}")


def print_entities(summary: dict[str, Any]) -> None:
    """The tables of a run's rovers, objects, faults and requirements. A lone rover has none."""
    from grouser.records.summary import fault_table, object_table, requirement_table, rover_table

    entities = rover_table(summary), object_table(summary, _PRINTED_OBJECTS)
    for header, rows in (*entities, fault_table(summary, _PRINTED_FAULTS), requirement_table(summary)):
        if rows:
            print()
            print_table([list(map(printable, row)) for row in rows], header)


@contextlib.contextmanager
def _progress_bar(duration: float) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = ("Driving", BarColumn(), "{task.completed:,.0f} of {task.total:,.0f} s", TimeElapsedColumn())
    hidden, shared = not console.is_terminal, sys.stdout.isatty()
    with Progress(*columns, console=console, transient=True, disable=hidden, redirect_stdout=shared) as progress:
        task = progress.add_task("", total=duration)
        yield lambda time: progress.update(task, completed=time)
