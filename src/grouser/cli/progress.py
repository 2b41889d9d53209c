"""Shows how far a pool of workers has come: a bar on a terminal, and elsewhere a line now and then."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_LINE_PERIOD = 10.0  # s


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[tuple[int, int, int]], None]]:
    """Yields a function that takes how many are finished, their total, and the number of workers."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, printed = bar.add_task("Checking", total=None), -_LINE_PERIOD

        def show(state: tuple[int, int, int]) -> None:
            nonlocal printed
            finished, total, workers = state
            doing = f"Workers: {workers}" if workers else "Waiting for a worker"
            bar.update(task, description=doing, completed=finished, total=total)
            if not console.is_terminal and time.monotonic() - printed > _LINE_PERIOD:
                printed = time.monotonic()
                print(f"{finished:,} of {total:,} {unit}. {doing}", file=sys.stderr)

        yield show
