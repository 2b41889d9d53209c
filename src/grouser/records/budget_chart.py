"""The report's timeline of light, link, charge and temperature, with the least margin of each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grouser.records.charts import Telemetry
from grouser.rovers.power.figures import PowerSystem
from grouser.rovers.power.nodes import ZERO_CELSIUS, temperature_field
from grouser.support.arrays import Floats
from grouser.support.durations import duration_text, time_unit

#: The columns that the timeline shows, beside the temperatures. They need no plot of their own.
SHOWN = ("sunlit", "awake", "charge", "generated", "load", "link")
CAPTION = "Grey bands are times asleep or off, dashed lines are limits, and a triangle marks the least margin."
_SUN, _LINK, _CHARGE, _LOAD, _FAULT = "#f59e0b", "#2563eb", "#15803d", "#57534e", "#dc2626"
_NAMED_FAULTS = 8


def is_shown(column: str, power: PowerSystem | None) -> bool:
    return column == "link" or bool(power and (column in SHOWN or column.endswith("_temperature_c")))


def budget_chart(telemetry: Telemetry, power: PowerSystem | None, results: Mapping[str, Any]) -> Figure | None:
    """`results` is the rover's part of the summary, whose margins are exact however the rows were thinned."""
    has_link = "link_share" in results and "link" in telemetry
    if not (power or has_link) or not len(telemetry["time"]):
        return None
    unit, length = time_unit(telemetry["time"][-1])
    times = telemetry["time"] / length
    heights = [1] * bool(power) + [1] * has_link + [2, 2] * bool(power) + [2.6] * bool(power and power.nodes)
    figure = Figure((11, tall := 0.9 + 0.85 * sum(heights)))
    figure.subplots_adjust(0.05, 0.5 / tall, 0.87, 1 - 0.3 / tall, hspace=0.3)
    panels = list(figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0])
    free = iter(panels)
    if power:
        darkness = f"Sunlight: the longest darkness is {duration_text(results['longest_darkness'])}"
        _share(next(free), times, telemetry["sunlit"], _SUN, darkness)
    if has_link:
        outage = f"Link: the longest outage is {duration_text(results['longest_outage'])}"
        _share(next(free), times, telemetry["link"], _LINK, outage)
    if power:
        _charge(next(free), times, telemetry["charge"], power, results["least_charge"])
        _power(next(free), times, telemetry)
    if power and power.nodes:
        _temperatures(next(free), times, telemetry, power, results.get("least_thermal_margin"))
    for axes in panels:
        if power:
            shade = {"step": "post", "color": "#78716c", "alpha": 0.16, "linewidth": 0, "zorder": 0}
            axes.fill_between(times, 0, 1 - telemetry["awake"], transform=axes.get_xaxis_transform(), **shade)
        for fault in results.get("faults", ()):
            axes.axvline(fault["time"] / length, color=_FAULT, linewidth=0.9)
        axes.grid(alpha=0.25)
        axes.tick_params(labelsize=8)
        axes.margins(x=0)
    for index, fault in enumerate(results.get("faults", ())[:_NAMED_FAULTS]):
        place, text = (fault["time"] / length, 0.04 + 0.11 * index), f" {fault['kind']}: {fault['target']}"
        panels[-1].text(
            *place, text, color=_FAULT, fontsize=8, transform=panels[-1].get_xaxis_transform(), clip_on=True
        )
    panels[-1].set_xlabel(f"time ({unit})")
    return figure


def _share(axes: Axes, times: Floats, shares: Floats, color: str, title: str) -> None:
    axes.fill_between(times, shares, step="post", color=color, linewidth=0, alpha=0.8)
    axes.set(ylim=(0, 1), yticks=(0, 1))
    axes.set_title(title, loc="left", fontsize=10)


def _charge(axes: Axes, times: Floats, charge: Floats, power: PowerSystem, least: float) -> None:
    floor = power.battery.min_charge
    axes.plot(times, 100 * charge, color=_CHARGE)
    axes.axhline(100 * floor, color=_CHARGE, linestyle="--", linewidth=0.9)
    axes.plot(times[charge.argmin()], 100 * least, "^", color="black", clip_on=False)
    spare = max(least - floor, 0.0) * power.battery.capacity / 3600
    axes.set_title(f"Charge (%): the least is {least:.1%}, with {spare:,.1f} Wh to spare", loc="left", fontsize=10)
    axes.set_ylim(-3, 103)


def _power(axes: Axes, times: Floats, telemetry: Telemetry) -> None:
    axes.plot(times, telemetry["generated"], color=_SUN, label="from the panels")
    axes.plot(times, telemetry["load"], color=_LOAD, linewidth=0.9, drawstyle="steps-post", label="all loads")
    axes.set_title("Power (W)", loc="left", fontsize=10)
    axes.set_ylim(bottom=0)
    axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))


def _temperatures(axes: Axes, times: Floats, telemetry: Telemetry, power: PowerSystem, least: float | None) -> None:
    lines, tightest = {}, []
    for name, node in power.nodes.items():
        celsius = telemetry[temperature_field(name)]
        (lines[name],) = axes.plot(times, celsius)
        for limit, sign in zip(np.subtract(node.limits or (), ZERO_CELSIUS), (1, -1), strict=False):
            axes.axhline(limit, color=lines[name].get_color(), linestyle="--", linewidth=0.8)
            at = int((sign * celsius).argmin())
            tightest.append((sign * (celsius[at] - limit), name, times[at], celsius[at]))
    (lines["ground"],) = axes.plot(times, telemetry["ground_temperature_c"], color="#a8a29e", linewidth=0.9)
    title = "Temperature (°C)"
    if tightest and least is not None:
        _, name, *place = min(tightest)
        axes.plot(*place, "^", color="black", clip_on=False)
        title += f": the least margin is {least:.1f} K, of {name}"
    axes.set_title(title, loc="left", fontsize=10)
    axes.legend(lines.values(), lines, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
