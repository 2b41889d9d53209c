"""The `grouser` command: its subcommands, and how errors become exit statuses."""

import io
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from grouser import __version__
from grouser.cli import (
    bench,
    calibrate,
    console,
    dataset,
    inspect,
    new,
    pilot,
    render,
    rig,
    rig_guidance,
    run,
    runs,
    serve,
    sky,
    sweep,
    tumbleweed,
)
from grouser.cli.common import print_note
from grouser.cli.ros_options import fold_ros_args
from grouser.support.errors import GrouserError, InputError, InputWarning

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(new.new)
app.command()(run.run)
app.command()(pilot.pilot)
app.command()(console.console)
app.command()(serve.serve)
app.command()(inspect.inspect)
app.command()(render.render)
app.command()(sky.sky)
app.command()(sweep.sweep)
app.command()(dataset.dataset)
app.command()(bench.bench)
rig.app.command()(tumbleweed.drop)
calibrate.app.command()(tumbleweed.tumbleweed)
runs.app.command()(console.debrief)
app.add_typer(runs.app, name="runs")
rig.app.command()(rig_guidance.guidance)
app.add_typer(rig.app, name="rig")
app.add_typer(calibrate.app, name="calibrate")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"grouser {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A planetary rover simulator with soft soil and stereo cameras that needs no GPU."""


def main() -> None:
    """Exit with 0 when the job ran, 2 for bad input and 1 for a failure."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows is not UTF-8, and not every file's name is
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # Grouser's matrices are small, and OpenBLAS's idle threads would spin on the cores that the cameras need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.showwarning = partial(_show_warning, warnings.showwarning)
    try:
        app(fold_ros_args(sys.argv[1:]), prog_name="grouser")
    except GrouserError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        _fail(": ".join(map(str, filter(None, [error.filename, error.strerror or error]))), 1)
    except MemoryError:
        _fail("out of memory; take a smaller terrain or smaller cameras", 1)


def _show_warning(usual: Callable[..., None], message: Warning | str, *details: Any, **options: Any) -> None:
    if isinstance(message, InputWarning):
        print_note(str(message))
    else:
        usual(message, *details, **options)


def _fail(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # stdout is what failed, and Python would try it again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
