"""The pictures of a run's report: tracks and objects on a shaded map, and telemetry against time."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import LightSource
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from grouser.records.compass import label_map
from grouser.records.required_places import RequiredPlace, draw_places
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.support.durations import time_unit
from grouser.world.ground import Area, Ground
from grouser.world.terrain.obstacles import obstacle_points

Telemetry = dict[str, Floats]
Route = Sequence[tuple[float, float]]

_TITLES = {"voltage": "Battery (V)", "in_sight": "A way of the link is open", "data_waiting": "Data on board (bits)"}
_MAP_PIXELS = 560
_NAMED_OBJECTS = 20  # more names would hide the map
_MOVED = 0.1  # m
_OBJECT_COLOR = "#fbbf24"
_TRACK_COLORS = (
    *("#38bdf8", "#f43f5e", "#4ade80", "#c084fc", "#fb923c", "#ffffff", "#2563eb", "#f9a8d4"),
    *("#0f766e", "#d9f99d", "#7e22ce", "#991b1b", "#a5f3fc", "#a16207", "#64748b", "#65a30d"),
)
_TINTS = {"moon": (1.0, 0.99, 0.97), "mars": (1.0, 0.8, 0.64), "earth": (1.0, 0.93, 0.78)}


class Footprint(NamedTuple):
    """An object seen from above, where it ended."""

    name: str
    owner: int  # its index among the ground's objects
    start: Sequence[float] | None  # None if it was added during the run
    end: Sequence[float]


def overview_map(
    tracks: Mapping[str, tuple[Telemetry, Route]],
    ground: Ground,
    objects: Sequence[Footprint],
    places: Sequence[RequiredPlace] = (),
) -> Figure:
    """Every rover's track and route in a colour of its own, and the objects."""
    paths = {name: np.column_stack([telemetry["x"], telemetry["y"]]) for name, (telemetry, _) in tracks.items()}
    routes = [point for _, route in tracks.values() for point in route]
    figure, axes = _ground_map([*paths.values(), *routes, *(one.end[:2] for one in objects)], ground, objects, places)
    lines = []
    for (name, path), color in zip(paths.items(), itertools.cycle(_TRACK_COLORS)):
        axes.plot(*path.T, color="black", linewidth=4, zorder=3)
        lines += axes.plot(*path.T, color=color, linewidth=2.4, zorder=3)
        for points, marker in ((tracks[name][1], "o"), (path[:1], "s"), (path[-1:], "X")):
            axes.plot(*np.reshape(points, (-1, 2)).T, marker, color=color, markeredgecolor="black", ms=8, zorder=5)
    figure.legend(lines, list(paths), loc="outside right upper", fontsize=9)
    return figure


def track_map(
    telemetry: Telemetry,
    ground: Ground,
    rover: RoverDescription,
    route: Route,
    objects: Sequence[Footprint] = (),
    around_objects: bool = True,
    places: Sequence[RequiredPlace] = (),
    oracle_route: Route = (),
) -> Figure:
    """The true ground round the track, which is coloured by the wheels' mean slip, or without wheels by speed."""
    track = np.column_stack([telemetry["x"], telemetry["y"]])
    ends = [one.end[:2] for one in objects if around_objects]
    figure, axes = _ground_map([track, *route, *oracle_route, *ends], ground, objects, places)
    if oracle_route:
        axes.plot(*np.transpose(oracle_route), "--", color="#f97316", linewidth=1.6, zorder=4, label="oracle's route")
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


def _ground_map(
    points: Sequence[ArrayLike], ground: Ground, objects: Sequence[Footprint], places: Sequence[RequiredPlace]
) -> tuple[Figure, Axes]:
    area = _surroundings(np.vstack([*points, *(point for place in places for point in place.outline)]), ground)
    figure = Figure((9, 1.0 + 7.2 * (area[3] - area[1]) / (area[2] - area[0])), layout="compressed")
    axes = figure.add_subplot()
    label_map(axes, ground.north_deg)
    proxies = [index for index, one in enumerate(ground.objects) if one.kind == "proxy"]
    shade_ground(axes, ground, area, hidden=[*proxies, *(one.owner for one in objects)])
    _draw_objects(axes, ground, objects)
    draw_places(axes, places)
    return figure, axes


def _draw_objects(axes: Axes, ground: Ground, objects: Sequence[Footprint]) -> None:
    outlines = []
    for name, owner, start, end in objects:
        pieces = ground.obstacles.placed[slice(*ground.objects.spans[owner])]
        plans = obstacle_points(ground.obstacles, pieces)[:, :, :2]
        outlines += [plan[ConvexHull(plan, qhull_options="QJ").vertices] for plan in plans]
        if start and math.dist(start[:2], end[:2]) > _MOVED:
            axes.plot(*np.transpose([start[:2], end[:2]]), ":", color=_OBJECT_COLOR, linewidth=1.5)
        if len(objects) <= _NAMED_OBJECTS:
            box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
            axes.annotate(name, (end[0], end[1]), (8, 10), textcoords="offset points", fontsize=8, bbox=box, zorder=6)
    axes.add_collection(PolyCollection(outlines, facecolor=_OBJECT_COLOR, edgecolor="#78350f", linewidth=0.6))


def shade_ground(axes: Axes, ground: Ground, area: Area, hidden: Sequence[int] = ()) -> None:
    """Relief lit from the upper left, contours, and the obstacles of a pixel or more, but for the `hidden` objects."""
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
    rocks = rocks[~np.isin(rocks["owner"], hidden)]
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


def time_plots(telemetry: Telemetry, rover: RoverDescription, device_columns: Sequence[str] = ()) -> Figure:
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
        *((_TITLES.get(column, column), {column: ""}, 1.0) for column in device_columns),
    ]
    panels = [panel for panel in panels if panel[1] and panel[1].keys() <= telemetry.keys()]
    rows, (unit, seconds) = math.ceil(len(panels) / 2), time_unit(telemetry["time"].max(initial=0.0))
    figure = Figure((11, 2.5 * rows))
    figure.subplots_adjust(0.06, 0.2 / rows, 0.99, 1 - 0.12 / rows, wspace=0.15, hspace=0.32)
    for index, (title, columns, scale) in enumerate(panels):
        axes = figure.add_subplot(rows, 2, index + 1, xlabel=f"time ({unit})" if index >= len(panels) - 2 else "")
        lines = [
            axes.plot(telemetry["time"] / seconds, scale * telemetry[column], linewidth=0.8)[0] for column in columns
        ]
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
