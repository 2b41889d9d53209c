"""Options and output that the commands share."""

import json
import os
import signal
import stat
import sys
import tomllib
from collections.abc import Callable
from typing import Annotated, Any

import typer

from grouser.support.errors import InputError

ScenarioArgument = Annotated[str, typer.Argument(help="A scenario's TOML file, or the name of a bundled one.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a scenario key. The value is read as TOML, or else as text. May be repeated.",
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON value on stdout, and everything else on stderr.")
]


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    """Dotted keys and their values from `--set`. A value is TOML if it can be read as that, and otherwise text."""
    overrides = {}
    for assignment in assignments or []:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set drive.speed=0.1")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            overrides[key.strip()] = text.strip()
    return overrides


def given(**options: Any) -> dict[str, Any]:
    """The options whose value is not None."""
    return {name: value for name, value in options.items() if value is not None}


def note_unused(context: typer.Context, *names: str, when: str) -> None:
    """Print a note for each of these options that is on the command line, even if it has its default value."""
    for name in names:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            print_note(f"--{name.replace('_', '-')} is not used {when}")


def on_stop(handler: Callable[..., object] = signal.default_int_handler) -> None:
    """Handle SIGINT, SIGTERM and a closed terminal alike.

    That holds in a shell's background job too, which starts with SIGINT ignored. Under nohup, SIGHUP stays ignored.
    """

    def hang_up(*arguments: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell and the terminal each send one
        for descriptor in (1, 2):
            if stat.S_ISCHR(os.fstat(descriptor).st_mode):  # writing to the closed terminal would raise
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        handler(*arguments)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, hang_up)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def printable(text: str) -> str:
    """Users' text, with its control characters replaced by spaces."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def print_table(rows: list[list[str]], header: list[str] | None = None, to_stderr: bool = False) -> None:
    """Print rows of plain text in columns."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*header or [], box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    console = Console(stderr=to_stderr, markup=False, emoji=False, highlight=False)
    if console.is_terminal:
        return console.print(table)
    console.width = 400
    with console.capture() as captured:  # a long cell would pad every line of a log with spaces
        console.print(table)
    console.file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())
