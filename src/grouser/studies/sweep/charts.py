"""The pictures of a sweep's report."""

import textwrap
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grouser.studies.sweep.dates import is_date_key
from grouser.studies.sweep.table import SweepTable, rate, short_label, statistics
from grouser.support.arrays import Array
from grouser.support.settings import fold_key

MAX_DOTS = 5000
_MAX_GROUPS = 24
_MAX_KEYS = 6
_MAX_FIGURES = 4
_BINS = 8
_PREFERRED = ("position_error", "displacement", "distance", "mean_slip", "energy")
GOOD, BAD, INK = "#0f766e", "#e11d48", "#1c1917"


class Grouping(NamedTuple):
    """The runs by the value of one key: each run's group, and where each group stands on the axis."""

    key: str
    groups: Array
    places: Array
    labels: list[str] | None  # for values that are not numbers


def groupings(table: SweepTable) -> list[Grouping]:
    found = []
    for key in table.plan.varied:
        if is_date_key(key) and key in table.plan.study.grid:  # it has a chart of its own
            continue
        numbers, axis = table.numbers.get(key), table.plan.study.grid.get(key)
        if numbers is not None and np.isfinite(numbers).all():
            places, groups = np.unique(numbers, return_inverse=True)
            if len(places) > (_MAX_GROUPS if axis else _BINS):  # bins of equal counts
                groups = np.argsort(np.argsort(numbers, kind="stable")) * _BINS // len(numbers)
                places = np.bincount(groups, numbers) / np.bincount(groups)
            found.append(Grouping(key, groups, places, None))
        else:
            names, groups = np.unique([short_label(key, row[key]) for row in table.rows()], return_inverse=True)
            if len(names) <= _MAX_GROUPS:
                found.append(Grouping(key, groups, np.arange(len(names)), list(map(_tick, names))))
    return [grouping for grouping in found if len(grouping.places) > 1 and fold_key(grouping.key) != "seed"][:_MAX_KEYS]


def _tick(name: str) -> str:
    """Words are wrapped, and of a path the end is kept."""
    is_prose = " " in name and "/" not in name and name[0] not in "[{"
    return "\n".join(textwrap.wrap(name, 32, max_lines=3, placeholder=" ...")) if is_prose else name[-24:]


def effects(table: SweepTable, by: list[Grouping]) -> Figure:
    """A column for each varied key. The first row is the rate of success, and each other is one figure's mean."""
    figures = sorted(table.varying, key=_rank)[:_MAX_FIGURES]
    figure = Figure((max(3.4 * len(by), 6), 2.1 * (1 + len(figures)) + 0.5), layout="constrained")
    panels = figure.subplots(1 + len(figures), len(by), sharex="col", sharey="row", squeeze=False)
    for column, grouping in zip(panels.T, by, strict=True):
        members = [grouping.groups == group for group in range(len(grouping.places))]
        rates = [rate(table.successes[member]) for member in members]
        _means(column[0], grouping, [(100 * one["rate"], *np.multiply(100, one["interval"])) for one in rates])
        for axes, key in zip(column[1:], figures, strict=True):
            stats = [statistics(table.numbers[key][member]) or {"mean": np.nan, "interval": None} for member in members]
            _means(axes, grouping, [(one["mean"], *(one["interval"] or [one["mean"]] * 2)) for one in stats])
        column[-1].set_xlabel(grouping.key)
        if grouping.labels:
            is_wrapped = any("\n" in name for name in grouping.labels)
            slant = {"rotation": 90, "fontsize": 8} if is_wrapped else {"rotation": 20, "ha": "right"}
            column[-1].set_xticks(grouping.places, grouping.labels, **slant)
            column[-1].set_xlim(-0.5, len(grouping.labels) - 0.5)
    for axes, name in zip(panels[:, 0], ["success (%)", *figures], strict=True):
        axes.set_ylabel(name.removeprefix("rovers."))
    panels[0, 0].set_ylim(-4, 104)
    return figure


def _rank(key: str) -> int:
    metric = key.rpartition(".")[2]
    return (*_PREFERRED, metric).index(metric)


def _means(axes: Axes, grouping: Grouping, rows: list[tuple[float, ...]]) -> None:
    mean, low, high = np.transpose(rows)
    style = "o" if grouping.labels else "o-"
    axes.errorbar(grouping.places, mean, np.abs([mean - low, high - mean]), fmt=style, color=GOOD, capsize=3, ms=4)
    axes.grid(alpha=0.25)


def histograms(table: SweepTable) -> Figure:
    keys = table.varying if len(table.varying) <= 12 else sorted(table.varying, key=_rank)[:12]
    rows = -(-len(keys) // 4)
    figure = Figure((11, 2.3 * rows), layout="constrained")
    for index, key in enumerate(keys):
        values = table.numbers[key][np.isfinite(table.numbers[key])]
        axes = figure.add_subplot(rows, 4, index + 1, xlabel=key, ylabel="" if index % 4 else "runs")
        margin = 1e-6 * abs(values).max()
        axes.hist(values, 30, range=(values.min() - margin, values.max() + margin), color=GOOD)
        axes.tick_params(labelsize=8)
        axes.locator_params(axis="x", nbins=4)
    return figure


def end_map(table: SweepTable) -> Figure:
    """Where each rover began and ended. Several rovers are told apart by their names, at their mean ends."""
    stride = -(-len(table.successes) // MAX_DOTS)
    good, fleet = table.successes[::stride], table.plan.first.fleet
    figure = Figure((9, 6.5), layout="constrained")
    axes, handles = figure.add_subplot(xlabel="x (m)", ylabel="y (m)"), {}
    for rover in table.rover_outcomes or fleet:
        prefix = table.prefix_of(rover)
        x, y, x0, y0 = (
            table.numbers[f"{prefix}{end}_position_{axis}"][::stride] for end in ("final", "start") for axis in "xy"
        )
        for chosen, color, marker, name in ((good, GOOD, "o", "success"), (~good, BAD, "x", "no success")):
            if chosen.any():
                (handles[name],) = axes.plot(x[chosen], y[chosen], marker, color=color, ms=4, alpha=0.6)
        (handles["start"],) = axes.plot(x0, y0, "s", color="white", markeredgecolor=INK)
        drive = fleet[rover].drive if rover in fleet else None
        if drive and drive.is_located and (goal := drive.destination):
            (handles["goal"],) = axes.plot(*goal, "*", color="gold", markeredgecolor=INK, ms=14)
        if prefix and np.isfinite(x).any():
            axes.annotate(rover, (np.nanmean(x), np.nanmean(y)), (8, 8), textcoords="offset points")
    axes.set_aspect("equal", adjustable="datalim")
    axes.grid(alpha=0.25)
    axes.legend(list(handles.values()), list(handles), fontsize=8)
    return figure
