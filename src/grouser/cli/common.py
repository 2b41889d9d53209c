"""Options and output that the commands share."""

import json
import signal
import sys
import tomllib
from collections.abc import Callable
from typing import Annotated, Any

import typer

from grouser.support.errors import InputError

ScenarioArgument = Annotated[str, typer.Argument(help="A scenario's TOML file, or the name of a bundled one.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key. May be repeated.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Put one JSON value on stdout, and all else on stderr.")]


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


def on_stop(handler: Callable[..., object] = signal.default_int_handler) -> None:
    """Handle SIGINT and SIGTERM alike, even in a shell's background job, which starts with SIGINT ignored."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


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
    if not console.is_terminal:
        console.width = 400
    console.print(table)
