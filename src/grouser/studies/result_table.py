"""A study's result as rows of numbers, and the table, CSV file and plot that are made from them."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grouser.support.files import csv_encoding

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Column:
    key: str
    unit: str = ""
    decimals: int = 3

    @property
    def label(self) -> str:
        return self.key.removesuffix("_deg").replace("_", " ") + (f" [{self.unit}]" if self.unit else "")

    def text(self, value: Any) -> str:
        if isinstance(value, float):
            return f"{value:z.{self.decimals}f}"
        return {True: "yes", False: "no", None: "-"}[value] if value is None or isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class ResultTable:
    """`plotted` columns are drawn against `abscissa`, with one line for each value of `series`."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[dict[str, Any]]
    abscissa: str
    plotted: Sequence[str]
    series: str | None = None
    csv_only: Sequence[Column] = ()

    @property
    def header(self) -> list[str]:
        return [column.label for column in self.columns]

    def cells(self) -> list[list[str]]:
        return [[column.text(row[column.key]) for column in self.columns] for row in self.rows]

    def csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        columns = (*self.columns, *self.csv_only)
        writer.writerow(column.label for column in columns)
        for row in self.rows:
            values = (row[column.key] for column in columns)
            writer.writerow(f"{value:z.6g}" if isinstance(value, float) else value for value in values)
        return text.getvalue().encode(csv_encoding(text.getvalue().isascii()))

    def figure(self) -> "Figure":
        labels = {column.key: column.label for column in self.columns}
        figure, panels = panel_figure(self.title, len(self.plotted))
        for panel, key in zip(panels, self.plotted, strict=True):
            for name in dict.fromkeys(row.get(self.series or "") for row in self.rows):
                rows = (row for row in self.rows if row.get(self.series or "") == name and row[key] is not None)
                points = sorted((row[self.abscissa], row[key]) for row in rows)
                panel.plot([x for x, _ in points], [y for _, y in points], "o-", markersize=4, label=name)
            panel.set(xlabel=labels[self.abscissa], ylabel=labels[key])
        if self.series:
            panels[0].legend()
        return figure


def panel_figure(title: str, count: int) -> tuple["Figure", list[Any]]:
    """A figure with `count` gridded panels side by side."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(max(3.7 * count, 6), 3.6), dpi=110, layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=11, wrap=True)
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.grid(alpha=0.3)
    return figure, panels


def figure_bytes(figure: "Figure", path: Path) -> bytes:
    """A figure in the format that `path` is named for."""
    from grouser.support.fonts import figure_file

    return figure_file(figure, path.suffix[1:].lower())
