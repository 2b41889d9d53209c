"""The report's picture of a plan on the orbital map: its route, its waits, and its forecast of the charge."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from grouser.autonomy.planning.orbital.light import LightMap
from grouser.interface.guidance import Forecast
from grouser.interface.messages import Mission
from grouser.interface.orbital_map import OrbitalMap
from grouser.records.charts import Telemetry
from grouser.records.compass import label_map
from grouser.records.page import ReportImage, for_page

_HOUR = 3600.0
_PLAN, _LAST, _DRIVEN = "#dc2626", "#9333ea", "#0284c7"


def plan_picture(mission: Mission, plans: Sequence[Forecast], telemetry: Telemetry, north_deg: float) -> ReportImage:
    caption = "The pilot's first plan on its orbital map, with the hours into the run at which each wait ends."
    caption += " It planned again on the way; the last plan is dotted." * (len(plans) > 1)
    return ReportImage("Plan", caption, for_page(plan_figure(mission, plans, telemetry, north_deg)))


def plan_figure(mission: Mission, plans: Sequence[Forecast], telemetry: Telemetry, north_deg: float) -> Figure:
    assert mission.orbital_map
    has_charge = bool(plans[0].charges) and "charge" in telemetry
    figure = Figure((11, 4.8) if has_charge else (9, 7), layout="compressed")
    axes = figure.add_subplot(1, 1 + has_charge, 1, aspect="equal")
    label_map(axes, north_deg)
    _draw_map(figure, axes, mission.orbital_map, plans[0])
    axes.plot(telemetry["x"], telemetry["y"], color=_DRIVEN, linewidth=2.2, label="driven")
    styles = list(zip(plans, ("--", ":"), (_PLAN, _LAST), ("first plan", "last plan"), strict=False))
    for plan, line, color, label in styles:
        way = np.array([plan.start, *(stop.place for stop in plan.stops)])
        axes.plot(*way.T, line, color=color, linewidth=1.4, label=label)
        for stop in (stop for stop in plan.stops if stop.until > plan.time):
            axes.plot(*stop.place, "D", color=color, markeredgecolor="white", markersize=7, zorder=5)
            if plan is plans[0]:
                box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
                text = f"{stop.until / _HOUR:.3g} h"
                axes.annotate(text, stop.place, (7, 7), textcoords="offset points", fontsize=8, bbox=box, zorder=6)
    sites = np.transpose([stop.place for stop in plans[0].stops if stop.is_site])
    axes.plot(*sites, "o", color="white", markeredgecolor="black", markersize=10, zorder=4, label="site")
    wait = Line2D([], [], marker="D", linestyle="", color=_PLAN, markeredgecolor="white", label="wait")
    handles = [*axes.get_legend_handles_labels()[0], *[wait] * any(plan.waiting for plan in plans)]
    axes.legend(handles=handles, fontsize=8, loc="upper left", ncols=2)
    if has_charge:
        axes = figure.add_subplot(1, 2, 2, xlabel="time (h)", ylabel="charge (%)", ylim=(0, 102))
        axes.plot(telemetry["time"] / _HOUR, 100 * telemetry["charge"], color=_DRIVEN, linewidth=2.2, label="run")
        for plan, line, color, label in styles:
            axes.plot(*(np.array(plan.charges) * (1 / _HOUR, 100)).T, line, color=color, label=label)
        axes.axhline(100 * mission.reserve, color="grey", linewidth=0.8, label="reserve")
        axes.grid(alpha=0.25)
        axes.legend(fontsize=8)
    return figure


def _draw_map(figure: Figure, axes: Axes, orbital: OrbitalMap, plan: Forecast) -> None:
    heights, cell = orbital.heights, orbital.cell
    x, y = (start + cell * np.arange(count) for start, count in zip(orbital.origin, heights.shape[::-1], strict=True))
    if orbital.sky:
        light = LightMap(orbital).at(np.linspace(plan.time, plan.arrival, 24)[:, None], np.arange(heights.size))
        sunlit = 100 * light.sunlit.mean(axis=0).reshape(heights.shape)
        mesh = axes.pcolormesh(x, y, sunlit, cmap="cividis", vmin=0, vmax=100)
        label = "sunlit share of the plan's time (%)"
    else:
        mesh, label = axes.pcolormesh(x, y, heights, cmap="cividis"), "height (m)"
    figure.colorbar(mesh, ax=axes, label=label, shrink=0.7)
    if np.ptp(heights) > 0.01:
        axes.contour(x, y, heights, 10, colors="#9ca3af", linewidths=0.5, linestyles="solid")
