"""A Tumbleweed's picture in a sweep's report."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from grouser.records.page import ReportImage, for_page
from grouser.rovers.description import RoverDescription
from grouser.rovers.tumbleweed.figures import Tumbleweed
from grouser.studies.sweep.charts import BAD, GOOD, INK, MAX_DOTS
from grouser.studies.sweep.table import SweepTable


def wind_pictures(table: SweepTable, rover: RoverDescription, key: str, prefix: str) -> Iterator[ReportImage]:
    """`key` is that of the rover's table in the scenario, and `prefix` begins the names of its columns."""
    assert rover.tumbleweed
    if f"{prefix}starting_wind" in table.figures:
        title = "The wind that starts " + (prefix.removeprefix("rovers.").removesuffix(".") or "it")
        caption = (
            "It goes as the root of the mass over the diameter. Slopes, rocks and gusts move runs across the line."
        )
        yield ReportImage(title, caption, for_page(_starting_winds(table, rover.tumbleweed, key, prefix)))


def _starting_winds(table: SweepTable, design: Tumbleweed, key: str, prefix: str) -> Figure:
    """The moment balance over size and mass, and beside it which of the runs did start."""
    numbers, stride = table.numbers, -(-len(table.successes) // MAX_DOTS)
    rows = np.flatnonzero(np.isfinite(numbers[f"{prefix}starting_wind"]))[::stride]
    diameter, mass = (
        numbers[column][rows] if column in numbers else np.full(len(rows), fixed)
        for column, fixed in ((f"{key}.diameter", 2 * design.radius), (f"{key}.mass", design.mass))
    )
    needed, blown, moved = (numbers[prefix + name][rows] for name in ("starting_wind", "mean_wind", "displacement"))
    figure = Figure((11, 4.6), layout="constrained")
    left = figure.add_subplot(
        1, 2, 1, xlabel="diameter (m)", ylabel="mass (kg)", title="Wind that tips it on level ground"
    )
    across, heavy = (np.linspace(0.6 * values.min(), 1.3 * values.max(), 60) for values in (diameter, mass))
    winds = np.median(needed * diameter / np.sqrt(mass)) * np.sqrt(heavy[:, None]) / across
    left.clabel(left.contour(across, heavy, winds, 12, colors=GOOD, linewidths=0.9), fmt="%g m/s", fontsize=8)
    left.plot(diameter, mass, "o", color=INK, ms=3)
    right = figure.add_subplot(1, 2, 2, xlabel="that wind (m/s)", ylabel="the run's mean wind (m/s)", title="The runs")
    rolled = moved > diameter
    right.plot(needed[rolled], blown[rolled], "o", color=GOOD, ms=4, alpha=0.6, label="went over one diameter")
    right.plot(needed[~rolled], blown[~rolled], "x", color=BAD, ms=4, alpha=0.6, label="stayed")
    right.axline((needed[0], needed[0]), slope=1, color=INK, linewidth=0.8)
    right.grid(alpha=0.25)
    right.legend(fontsize=8)
    return figure
