"""The plots of `grouser sky`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grouser.records.compass import label_map
from grouser.studies.sky.almanac import SOLAR_DAY_HOURS, Almanac, Body
from grouser.support.arrays import Array, Floats
from grouser.support.fonts import figure_file

_SUN, _EARTH, _GROUND = "#e59400", "#2563eb", "#8b8f98"
_MOST_POINTS = 20_000  # of a track
_MOST_DAYS = 40  # that a timeline shows one by one


def sky_plot(almanac: Almanac, title: str) -> bytes:
    """A PNG of the tracks against the skyline, and of the heights above it and the shares in view over time."""
    figure = Figure((10, 6.4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    sky, clearance, shares = figure.subplots(3, height_ratios=(3, 1.6, 1))
    bodies = [("Sun", almanac.sun, _SUN), *([("Earth", almanac.earth, _EARTH)] if almanac.earth else [])]
    _draw_tracks(sky, almanac, bodies)
    unit, seconds = ("days", 86_400) if almanac.times[-1] > 10 * 86_400 else ("hours", 3600)
    times, marker = almanac.times / seconds, "o" if len(almanac.times) < 2 else None
    day = 3600 * SOLAR_DAY_HOURS[almanac.ground.planet.name]
    is_daily = almanac.times[-1] > _MOST_DAYS * day > 2 * _MOST_DAYS * almanac.step
    days = np.flatnonzero(np.diff(almanac.times // day, prepend=-1))  # where each begins; the last is not whole
    for name, body, color in bodies:
        above, at, share = body.elevation - body.skyline, times, body.share
        if is_daily:
            at, share = times[days[:-1]], np.add.reduceat(share, days)[:-1] / np.diff(days)
            low, high = (ends.reduceat(above, days)[:-1] for ends in (np.minimum, np.maximum))
            clearance.fill_between(at, low, high, color=color, alpha=0.3)
        else:
            clearance.plot(times, above, color=color, linewidth=1.2, marker=marker)
        shares.plot(at, share, color=color, linewidth=1.2, marker=marker)
        shares.fill_between(at, share, color=color, alpha=0.35 if name == "Sun" else 0.12, linewidth=0)
    clearance.axhline(0, color=_GROUND, linewidth=1)
    clearance.set(ylabel="above the skyline (°)")
    clearance.sharex(shares)
    clearance.tick_params(labelbottom=False)
    since = f" from {almanac.start:%Y-%m-%d %H:%M} UTC" if almanac.start else ""
    shares.set(xlabel=unit + since, ylabel="daily share" if is_daily else "disc in view", ylim=(-0.05, 1.05))
    shares.margins(x=0)
    clearance.margins(x=0)
    return figure_file(figure, "png", dpi=110)


def _draw_tracks(axes: Axes, almanac: Almanac, bodies: list[tuple[str, Body, str]]) -> None:
    """What the ground hides is drawn faintly over it."""
    azimuths = np.linspace(0, 360, 1441)
    skyline = almanac.skyline(azimuths)
    highest = max(skyline.max(), *(body.elevation.max() for _, body, _ in bodies))
    lowest = min(skyline.min(), *(body.elevation.min() for _, body, _ in bodies))
    span = max(highest - skyline.min(), 2.0)
    bottom = max(lowest, skyline.min() - 0.6 * span) - 0.08 * span
    axes.fill_between(azimuths, bottom, skyline, color=_GROUND, alpha=0.55, linewidth=0, label="Terrain")
    every = 1 + len(almanac.times) // _MOST_POINTS
    for name, body, color in bodies:
        points, is_up = np.array([body.azimuth, body.elevation])[:, ::every], body.is_up[::every]
        size = 7 if len(is_up) < 50 or not np.ptp(points, axis=1).any() else 2.5 if len(is_up) < 2000 else 1
        axes.plot(*points[:, is_up], "o", color=color, markersize=size, markeredgewidth=0)
        axes.plot(*points[:, ~is_up], "o", color=color, markersize=size, markeredgewidth=0, alpha=0.25)
        axes.plot([], [], "o", color=color, label=name)
    axes.set(xlim=(0, 360), ylim=(bottom, highest + 0.1 * span), ylabel="elevation (°)")
    axes.set_xticks(range(0, 361, 45), ["north", "45°", "east", "135°", "south", "225°", "west", "315°", "north"])
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderpad=0, fontsize=9)


def map_plot(
    values: Array, extent: Floats, labels: tuple[str, str], colors: str, north_deg: float, place: Floats
) -> bytes:
    """A PNG of a map whose row 0 is in the south. `labels` are its title and its unit, and `place` gets a mark."""
    per_metre, unit = (1e-3, "km") if extent[1] - extent[0] > 20_000 else (1.0, "m")
    west, east, south, north = per_metre * extent
    figure = Figure((7.5, 1.0 + 5.6 * min(max((north - south) / (east - west), 0.4), 1.5)), layout="compressed")
    axes = figure.subplots()
    image = axes.imshow(values, colors, origin="lower", extent=(west, east, south, north))
    image.set_clim(0, max(float(values.max()), 1.0))
    figure.colorbar(image, ax=axes, label=labels[1])
    axes.plot(*per_metre * place[:2], "s", color="white", markeredgecolor="black", scalex=False, scaley=False)
    axes.set_title(labels[0], parse_math=False)
    label_map(axes, north_deg, unit)
    return figure_file(figure, "png", dpi=110)
