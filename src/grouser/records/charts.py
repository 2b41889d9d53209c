"""The pictures of a run's report: its track on a shaded map, and its telemetry against time."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import LightSource
from matplotlib.figure import Figure

from grouser.records.compass import label_map
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.world.ground import Area, Ground

Telemetry = dict[str, Floats]

_MAP_PIXELS = 560
_TINTS = {"moon": (1.0, 0.99, 0.97), "mars": (1.0, 0.8, 0.64), "earth": (1.0, 0.93, 0.78)}


def track_map(
    telemetry: Telemetry, ground: Ground, rover: RoverDescription, route: Sequence[tuple[float, float]]
) -> Figure:
    """The true ground round the track, which is coloured by the wheels' mean slip, or without wheels by speed."""
    track = np.column_stack([telemetry["x"], telemetry["y"]])
    area = _surroundings(np.vstack([track, *route]), ground)
    figure = Figure((9, 1.0 + 7.2 * (area[3] - area[1]) / (area[2] - area[0])), layout="compressed")
    axes = figure.add_subplot()
    label_map(axes, ground.north_deg)
    shade_ground(axes, ground, area)
    if route:
        axes.plot(*np.transpose(route), "o", color="white", markeredgecolor="black", zorder=4, label="route")
    axes.plot(*track.T, color="black", linewidth=4)
    line = LineCollection(list(np.stack([track[:-1], track[1:]], axis=1)), cmap="viridis", linewidth=2.4, zorder=3)
    line.set_capstyle("round")
    if slips := [telemetry[name] for name in _columns([wheel.name for wheel in rover.wheels], "slip", telemetry)]:
        slip = np.mean(slips, axis=0)[1:]
        line.set(array=slip, clim=(0, max(0.2, float(np.percentile([0, *slip], 98)))))
        figure.colorbar(line, ax=axes, label="mean slip", shrink=0.6)
    else:
        line.set(array=telemetry["speed"][1:], clim=(0, None))
        figure.colorbar(line, ax=axes, label="speed (m/s)", shrink=0.6)
    axes.add_collection(line)
    for place, marker, color, label in ((track[0], "s", "#4ade80", "start"), (track[-1], "X", "#f43f5e", "end")):
        axes.plot(*place, marker, color=color, markeredgecolor="black", markersize=9, zorder=5, label=label)
    axes.legend(loc="upper left", fontsize=8)
    return figure


def shade_ground(axes: Axes, ground: Ground, area: Area) -> None:
    """Relief lit from the upper left, contours, and the rocks that are a pixel or more across."""
    west, south, east, north = area
    cell = max(east - west, north - south) / _MAP_PIXELS
    x, y = np.arange(west, east + cell, cell), np.arange(south, north + cell, cell)
    heights = ground.undisturbed_height(x, y[:, None], finest=2 * cell)
    light = LightSource(azdeg=315, altdeg=30)
    rise_north, rise_east = np.gradient(heights, cell)
    lit = (light.direction[2] - light.direction[0] * rise_east - light.direction[1] * rise_north) / np.sqrt(
        1 + rise_east**2 + rise_north**2
    )
    shade = np.clip(0.12 + 1.05 * lit, 0, 1)[..., None] * _TINTS[ground.planet.name]
    axes.imshow(shade, origin="lower", extent=(x[0], x[-1], y[0], y[-1]))
    if np.ptp(heights) > 0.01 * (east - west):
        contours = axes.contour(x, y, heights, 8, colors="white", linewidths=0.4, alpha=0.5, linestyles="solid")
        axes.clabel(contours, fontsize=7, fmt="%g m")
    rocks = ground.obstacles_in(area, smallest=1.5 * cell)
    across, places = rocks["diameter"], rocks["position"][:, :2]
    if len(rocks):
        discs = EllipseCollection(across, across, 0, units="xy", offsets=places, offset_transform=axes.transData)
        axes.add_collection(discs).set(facecolor="#3b3430", linewidth=0)
    axes.set(xlim=(west, east), ylim=(south, north))


def _surroundings(points: Floats, ground: Ground) -> Area:
    """The area to plot: the points with a margin, with an aspect ratio from 1 to 2, clipped to the map."""
    middle, span = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0)
    half = span / 2 + max(4.0, 0.1 * span.max())
    half = np.maximum(half, (half[1], half[0] / 2))
    edge = np.divide(ground.size, 2)
    middle = np.clip(middle, -edge, edge)
    (west, south), (east, north) = np.maximum(middle - half, -edge), np.minimum(middle + half, edge)
    return west, south, east, north


def time_plots(telemetry: Telemetry, rover: RoverDescription) -> Figure:
    wheels = [wheel.name for wheel in rover.wheels]
    suspension = [name for name, joint in rover.joints.items() if joint.role == "suspension"]
    panels = [
        ("Slip", _columns(wheels, "slip", telemetry), 1.0),
        ("Sinkage (mm)", _columns(wheels, "sinkage", telemetry), 1e3),
        ("Wheel load (N)", _columns(wheels, "load", telemetry), 1.0),
        ("Wheel torque (N m)", _columns(wheels, "torque", telemetry), 1.0),
        ("Suspension (degrees)", _columns(suspension, "angle", telemetry), math.degrees(1)),
        ("Attitude (degrees)", {"roll": "roll", "pitch": "pitch"} if wheels else {}, math.degrees(1)),
        ("Wind speed (m/s)", {"wind_speed": ""}, 1.0),
        ("Wind from (degrees)", {"wind_from_deg": ""}, 1.0),
        ("Spin (rad/s)", {"spin": ""}, 1.0),
        ("Greatest leg force (N)", {"leg_force": ""}, 1.0),
        ("Speed (m/s)", {"speed": ""}, 1.0),
        ("Power (W)", {"power": ""}, 1.0),
    ]
    panels = [panel for panel in panels if panel[1] and panel[1].keys() <= telemetry.keys()]
    rows = math.ceil(len(panels) / 2)
    figure = Figure((11, 2.5 * rows))
    figure.subplots_adjust(0.06, 0.2 / rows, 0.99, 1 - 0.12 / rows, wspace=0.15, hspace=0.32)
    for index, (title, columns, scale) in enumerate(panels):
        axes = figure.add_subplot(rows, 2, index + 1, xlabel="time (s)" if index >= len(panels) - 2 else "")
        lines = [axes.plot(telemetry["time"], scale * telemetry[column], linewidth=0.8)[0] for column in columns]
        axes.set_title(title, loc="left", fontsize=10)
        axes.grid(alpha=0.25)
        axes.tick_params(labelsize=8)
        if len(columns) > 1:
            axes.margins(y=0.25)
            axes.legend(lines, list(columns.values()), fontsize=6.5, ncols=3, loc="upper right", framealpha=0.6)
    return figure


def _columns(parts: list[str], quantity: str, telemetry: Telemetry) -> dict[str, str]:
    """The telemetry columns of `quantity` for these parts, each mapped to its part's name as a label."""
    return {f"{part}_{quantity}": part for part in parts if f"{part}_{quantity}" in telemetry}
