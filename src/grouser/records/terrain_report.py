"""What `grouser inspect` reports about a terrain: its statistics, and a plot of its relief and slope."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from grouser.records.compass import label_map
from grouser.records.required_places import RequiredPlace, draw_places
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.files import write_new, write_whole
from grouser.world.ground import Area, Ground
from grouser.world.readers.companions import first_bytes
from grouser.world.readers.georeference import describe_place

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Routes = Mapping[str, Sequence[Sequence[float]]]
Places = Mapping[str, Sequence[float]]
Zones = Sequence[RequiredPlace]

_NAMED_OBJECTS = 20  # more names would hide the map
EDGELESS_VIEW = 100.0  # m across, of ground that has no edge
_PIXELS = 600
_MAKER = "grouser inspect"


def terrain_facts(ground: Ground) -> dict[str, Any]:
    """Statistics of the terrain. For a file they describe its own heights, without the detail that is added."""
    elevation, bounded = ground.elevation, math.isfinite(ground.size[0])
    if elevation:
        heights, cells = elevation.heights, elevation.cell_size
        low, high = elevation.height_range
    else:
        heights, cells = _sampled(ground)
        low, high = float(heights.min()), float(heights.max())
    every = 1 + len(heights) // _PIXELS
    rises = np.diff(heights[:-1:every]) / cells[0], (heights[1::every] - heights[:-1:every])[:, :-1] / cells[1]
    median, steep = np.degrees(np.arctan(np.percentile(np.hypot(*rises), (50, 95)))).tolist()
    location = ground.location_deg if ground.gazebo else elevation and elevation.location_deg
    latitude, longitude = location or (None, None)
    return {
        "format": elevation.file_format if elevation else "SDF" if ground.gazebo else ground.settings.source,
        "planet": ground.planet.name,
        "size": list(ground.size) if bounded else None,
        "cell_size": [side / elevation.thinning for side in elevation.cell_size] if elevation else None,
        "file_cells": list(elevation.file_cells) if elevation else None,
        "elevation_min": low,
        "elevation_max": high,
        "nodata_cells": elevation.nodata_cells if elevation else 0,
        "slope_median_deg": median,
        "slope_p95_deg": steep,
        "latitude_deg": latitude,
        "longitude_deg": longitude,
        "north_deg": ground.north_deg,
        "notes": ground.notes,
    }


def terrain_rows(facts: dict[str, Any]) -> list[list[str]]:
    """The facts as a table to read."""
    size = "{:,.7g} x {:,.7g} m".format(*facts["size"]) if facts["size"] else None
    rows = [["format", facts["format"]], ["planet", facts["planet"]]]
    rows.append(["size", size or f"no edge; the figures are of the middle {EDGELESS_VIEW:g} m"])
    if facts["cell_size"]:
        rows.append(
            ["cells", "{:.6g} x {:.6g} m; the file has {:,} x {:,}".format(*facts["cell_size"], *facts["file_cells"])]
        )
    if facts["latitude_deg"] is not None:
        rows.append(["centre", describe_place((facts["latitude_deg"], facts["longitude_deg"]))])
    rows.append(["elevation", f"{facts['elevation_min']:.3f} to {facts['elevation_max']:.3f} m"])
    rows.append(["slope", f"{facts['slope_median_deg']:.1f}° median; 95 % under {facts['slope_p95_deg']:.1f}°"])
    return [*rows, ["voids", f"{facts['nodata_cells']:,} cells"]]


def save_picture(ground: Ground, title: str, path: Path, routes: Routes, objects: Places, zones: Zones) -> None:
    """Plot the terrain, each rover's route, objects and keep-out zones. Only an earlier such plot is overwritten."""
    if path.suffix.lower() != ".png":
        raise InputError(f"--plot {path}: the picture is a PNG; end its name in .png")
    picture = _picture(ground, title, routes, objects, zones)
    if path.is_file() and (_MAKER.encode() in (head := first_bytes(path)) or not head):
        write_whole(path, picture)
    else:
        write_new(path, picture)


def _picture(ground: Ground, title: str, routes: Routes, objects: Places, zones: Zones) -> bytes:
    """A PNG of the surface that the wheels meet, with added detail and placed objects."""
    from matplotlib.colors import LightSource, Normalize
    from matplotlib.figure import Figure

    from grouser.support.fonts import figure_file

    west, south, east, north = _view(ground)
    heights, (cell_x, cell_y) = _sampled(ground)
    per_metre, unit = (1e-3, "km") if east - west > 20_000 else (1.0, "m")
    extent = (per_metre * west, per_metre * east, per_metre * south, per_metre * north)
    rise_north, rise_east = np.gradient(heights, cell_y, cell_x)
    gradient = np.hypot(rise_east, rise_north)
    slope = np.degrees(np.arctan(gradient))
    # Gentle ground is shaded as if it were steeper, so that its relief shows.
    exaggeration = max(1.0, 0.3 / max(float(np.percentile(gradient, 90)), 1e-3))
    lit = LightSource(315, 35).hillshade(heights[::-1], exaggeration, cell_x, cell_y)[::-1]
    figure = Figure((13, 1.3 + 4.9 * min(max((north - south) / (east - west), 0.4), 1.5)), layout="compressed")
    figure.suptitle(title, parse_math=False)
    relief, slopes = figure.subplots(1, 2, sharex=True, sharey=True)
    image = relief.imshow(heights, "cividis", origin="lower", extent=extent)
    relief.imshow(lit, "gray", origin="lower", extent=extent, alpha=0.5)
    figure.colorbar(image, ax=relief, label="elevation (m)").ax.ticklabel_format(useOffset=False)
    steepest = max(1.0, float(np.percentile(slope, 99.5)))
    image = slopes.imshow(slope, "magma", Normalize(0, steepest), origin="lower", extent=extent)
    figure.colorbar(image, ax=slopes, label="slope (degrees)", extend="max")
    _mark_voids_and_obstacles(relief, ground, per_metre)
    if routes:
        _mark_entities(slopes, routes, objects, per_metre)
    scaled = [
        zone._replace(corners=tuple(per_metre * corner for corner in zone.corners), radius=per_metre * zone.radius)
        for zone in zones
    ]
    for axes in (relief, slopes):
        draw_places(axes, scaled)
        label_map(axes, ground.north_deg, unit)
    relief.set(title="Relief", xlim=extent[:2], ylim=extent[2:])
    slopes.set(title="Slope", ylabel="")
    return figure_file(figure, "png", dpi=110, metadata={"Software": _MAKER})


def _view(ground: Ground) -> Area:
    east, north = (side / 2 if math.isfinite(side) else EDGELESS_VIEW / 2 for side in ground.size)
    return -east, -north, east, north


def _sampled(ground: Ground) -> tuple[Floats, tuple[float, float]]:
    """Heights [y, x] over the view, and their spacing."""
    sides = 2 * np.array(_view(ground)[2:])
    counts = np.maximum(np.round(_PIXELS * sides / sides.max()), 2)
    x, y = ((np.arange(count) + 0.5) * side / count - side / 2 for count, side in zip(counts, sides, strict=True))
    cell_x, cell_y = (sides / counts).tolist()
    return ground.undisturbed_height(x, y[:, None], finest=2 * cell_x), (cell_x, cell_y)


def _mark_entities(axes: "Axes", routes: Routes, objects: Places, per_metre: float) -> None:
    starts, handles = {name: route[0] for name, route in routes.items()}, {}
    for route in routes.values():
        if len(route) > 1:
            (handles["route"],) = axes.plot(*per_metre * np.transpose(route), "o--", color="white", mec="black")
    for label, places, marker, color in (("start", starts, "s", "#4ade80"), ("object", objects, "D", "#38bdf8")):
        if places:
            points = per_metre * np.array([place[:2] for place in places.values()])
            (handles[label],) = axes.plot(*points.T, marker, color=color, markeredgecolor="black", zorder=7)
    named = {**(starts if len(starts) > 1 else {}), **(objects if len(objects) <= _NAMED_OBJECTS else {})}
    for name, (x, y, *_) in named.items():
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        offset, side = ((-7, -3), "right") if name in starts else ((7, -3), "left")
        point = per_metre * x, per_metre * y
        axes.annotate(name, point, offset, textcoords="offset points", ha=side, fontsize=8, bbox=box)
    axes.legend(list(handles.values()), list(handles), loc="upper left", fontsize=8, facecolor="0.7")


def _mark_voids_and_obstacles(axes: "Axes", ground: Ground, per_metre: float) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch
    from scipy.spatial import ConvexHull

    from grouser.world.terrain.obstacles import obstacle_points

    legend, elevation = [], ground.elevation
    if elevation and elevation.voids is not None:
        half = np.multiply(elevation.voids.shape[::-1], elevation.cell_size) / 2
        (west, south), (east, north) = per_metre * (elevation.middle - half), per_metre * (elevation.middle + half)
        every = 1 + max(elevation.voids.shape) // (2 * _PIXELS)
        voids = np.ma.masked_equal(elevation.voids[::every, ::every], False)
        axes.imshow(voids, ListedColormap(["#e11d48"]), origin="lower", extent=(west, east, south, north), alpha=0.4)
        legend.append(Patch(color="#e11d48", alpha=0.4, label="voids, filled"))
    view = _view(ground)
    found = ground.obstacles_in(view, smallest=4 * max(view[2:]) / _PIXELS)
    if len(found):
        plans = per_metre * obstacle_points(ground.obstacles, found)[:, :, :2]
        outlines = [plan[ConvexHull(plan, qhull_options="QJ").vertices] for plan in plans]
        axes.add_collection(PolyCollection(outlines, facecolor="#2b1d16", edgecolor="white", linewidth=0.3))
        legend.append(Patch(color="#2b1d16", label="rocks and objects"))
    if legend:
        axes.legend(handles=legend, loc="upper left", fontsize=8)
