"""A sweep over start dates: its launch windows, and the chart of success and the margins against the date."""

import itertools
import math
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates as mdates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grouser.records.summary import PrintedTable
from grouser.studies.sweep.charts import GOOD
from grouser.studies.sweep.dates import as_moment, date_text, is_date_key
from grouser.studies.sweep.table import SweepTable, short_label
from grouser.support.arrays import Array, Floats

MAX_SERIES = 8  # combinations of the grid's other keys that get windows of their own; more are pooled
CAPTION = "Bands are launch windows, in which every run succeeds. A margin is that of the worst run of its date."
#: By figure: its label, the factor to that unit, and whether less is worse.
_MARGINS = {
    "least_charge": ("Least charge (%)", 100.0, True),
    "least_thermal_margin": ("Least thermal\nmargin (K)", 1.0, True),
    "longest_darkness": ("Longest\ndarkness (h)", 1 / 3600, False),
    "longest_outage": ("Longest time\nwithout link (h)", 1 / 3600, False),
    "sim_time": ("Duration (h)", 1 / 3600, False),
}
_COLORS = (GOOD, "#c2410c", "#2563eb", "#a21caf", "#a16207", "#57534e", "#0891b2", "#be123c")
_MAX_MARKERS = 120


class Series(NamedTuple):
    """The runs that share the values of the grid's other keys."""

    keys: dict[str, Any]
    members: Array
    runs: Array  # by date
    successes: Array

    @property
    def windows(self) -> list[tuple[int, int]]:
        """The first and the last index of each stretch of dates at which every finished run succeeds."""
        is_open = (self.runs > 0) & (self.successes == self.runs)
        edges = np.flatnonzero(np.diff([False, *is_open, False])).reshape(-1, 2)
        return [(first, after - 1) for first, after in edges.tolist()]


class StartDates:
    """`key` is the grid's key of the dates. They are put in order, and a date that is given twice is one."""

    def __init__(self, table: SweepTable, key: str) -> None:
        self._table, grid = table, table.plan.study.grid_without_seed
        moments = [as_moment(value) for value in grid[key]]
        self.dates: list[datetime] = sorted(set(moments))
        order = {moment: index for index, moment in enumerate(self.dates)}
        self._places = np.array([order[moment] for moment in moments])[table.places(key)]
        others = {name: axis for name, axis in grid.items() if name != key and len(axis) > 1}
        others = others if math.prod(map(len, others.values())) <= MAX_SERIES else {}
        self.series = []
        for places in itertools.product(*(range(len(axis)) for axis in others.values())):
            chosen = dict(zip(others, places, strict=True))
            members = np.ones(len(self._places), bool)
            for name, place in chosen.items():
                members &= table.places(name) == place
            counts = [
                np.bincount(self._places[one], minlength=len(order)) for one in (members, members & table.successes)
            ]
            self.series.append(Series({name: others[name][place] for name, place in chosen.items()}, members, *counts))

    @classmethod
    def of(cls, table: SweepTable) -> "StartDates | None":
        key = next(filter(is_date_key, table.plan.study.grid), None)
        return cls(table, key) if key else None

    def summary(self) -> list[dict[str, Any]]:
        return [
            {"keys": one.keys, "first": date_text(self.dates[a]), "last": date_text(self.dates[b]), "dates": b - a + 1}
            for one in self.series
            for a, b in one.windows
        ]

    def chart(self) -> Figure:
        numbers = self._table.numbers
        margins = [key for key in _MARGINS if key in numbers and (key != "sim_time" or key in self._table.varying)]
        figure = Figure((11, 0.9 + 1.7 * (1 + len(margins))), layout="constrained")
        panels = figure.subplots(1 + len(margins), sharex=True, squeeze=False)[:, 0]
        days = mdates.date2num(self.dates)
        for index, (one, color) in enumerate(zip(self.series, _COLORS, strict=False)):
            style = {"color": color, "marker": "o" if len(days) <= _MAX_MARKERS else "", "ms": 3.5, "lw": 1.2}
            name = ", ".join(f"{key} = {short_label(key, value)}" for key, value in one.keys.items())
            panels[0].plot(days, 100 * one.successes / np.where(one.runs, one.runs, np.nan), label=name, **style)
            for axes, key in zip(panels[1:], margins, strict=True):
                axes.plot(days, self._worst(key, one), **style)
            for axes in panels if len(self.series) == 1 else panels[:1]:
                self._shade(axes, days, one, index, color)
        for axes, label in zip(panels, ["Success (%)", *(_MARGINS[key][0] for key in margins)], strict=True):
            axes.set_ylabel(label)
            axes.grid(alpha=0.25)
        panels[0].set_ylim(-6, 106)
        if len(self.series) > 1:
            figure.legend(loc="outside upper center", ncols=min(len(self.series), 3), fontsize=9, frameon=False)
        locator = mdates.AutoDateLocator()
        panels[-1].xaxis.set_major_locator(locator)
        panels[-1].xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator))
        panels[-1].set_xlabel("Start (UTC)")
        return figure

    def _worst(self, key: str, series: Series) -> Floats:
        _, factor, less_is_worse = _MARGINS[key]
        worst = np.full(len(self.dates), np.nan)
        values = factor * self._table.numbers[key][series.members]
        (np.fmin if less_is_worse else np.fmax).at(worst, self._places[series.members], values)
        return worst

    def _shade(self, axes: Axes, days: Floats, series: Series, index: int, color: str) -> None:
        """Each series has a strip of the panel's height. A band reaches half way to the next dates."""
        edges, count = np.r_[days[0], (days[1:] + days[:-1]) / 2, days[-1]], len(self.series)
        for first, last in series.windows:
            strip = 1 - (index + 1) / count, 1 - index / count
            axes.axvspan(edges[first], edges[last + 1], *strip, color=color, alpha=0.16, lw=0)


def window_table(windows: list[dict[str, Any]], most: int) -> PrintedTable:
    """Those beyond the first `most` are only counted."""
    keys = list(windows[0]["keys"]) if windows else []
    rows = [
        [one["first"], one["last"], f"{one['dates']:,}", *(short_label(key, one["keys"][key]) for key in keys)]
        for one in windows[:most]
    ]
    if len(windows) > most:
        rows.append([f"and {len(windows) - most:,} more", "in summary.json", *[""] * (1 + len(keys))])
    none = [["none", "no date at which every run succeeds", "0"]]
    return PrintedTable(["launch window from", "to", "dates", *keys], rows or none)
