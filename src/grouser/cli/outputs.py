"""The tables, CSV files and plots that the rigs and the calibrations write."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grouser.cli.common import print_table
from grouser.support.errors import InputError
from grouser.support.files import check_new, write_new

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from grouser.studies.result_table import ResultTable

CsvOption = Annotated[Path | None, typer.Option("--csv", help="Write the table to this new CSV file.")]
PlotOption = Annotated[Path | None, typer.Option("--plot", help="Draw the result in this new PNG, SVG or PDF file.")]

PLOT_FORMATS = (".png", ".svg", ".pdf")


def check_outputs(files: Iterable[Path | None], plot: Path | None) -> None:
    """Refuse, before any work is done, outputs that could not be written or that would replace a file."""
    if plot and plot.suffix.lower() not in PLOT_FORMATS:
        raise InputError(f"{plot}: a plot's name must end in {', '.join(PLOT_FORMATS)}")
    paths = [path for path in (*files, plot) if path]
    for path in paths:
        check_new(path)
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"{paths[-1]}: is named for two outputs; give each its own name")


def show_table(table: "ResultTable", csv: Path | None, plot: Path | None, as_json: bool, every: int = 1) -> None:
    """Print a rig's table (one row in `every`), on stderr if stdout is for JSON, and write the files asked for."""
    typer.echo(table.title, err=as_json)
    print_table(table.cells()[::every], table.header, to_stderr=as_json)
    if csv:
        write_new(csv, table.csv())
    if plot:
        write_plot(plot, table.figure())


def write_plot(path: Path, figure: "Figure") -> None:
    from grouser.studies.result_table import figure_bytes

    write_new(path, figure_bytes(figure, path))
