"""What a run keeps of its pilot's localisation: trajectories, the global map, and their pictures for the report."""

from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LightSource
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Rectangle

from grouser.interface.guidance import FREE, UNKNOWN, Chart
from grouser.interface.messages import Deploy, Fetch, Item
from grouser.records.compass import label_map
from grouser.records.folder import RunFolder
from grouser.records.maps import COLORS, GlobalMap
from grouser.records.page import ReportImage, for_page
from grouser.records.trajectories import Trajectory
from grouser.support.files import atomic_paths, write_whole
from grouser.world.ground import Ground

_MAP_PIXELS = 1200
_STYLES = {"truth": ("black", "-"), "estimate": ("#0284c7", "--"), "corrected": ("#16a34a", ":")}


def write_localisation(
    folder: RunFolder,
    rover: str | None,
    track: Sequence[Sequence[float]],
    charts: Sequence[Chart],
    ground: Ground,
    task: Fetch | Deploy | None = None,
    items: Mapping[str, Sequence[float]] | None = None,
) -> list[ReportImage]:
    """Write a piloted run's trajectories and map, and return their plots.

    `rover` is as for `RunFolder.file_of`, and `items` has the positions of the items.
    """
    if not track:
        return []
    estimate, truth = Trajectory.pair(track)
    paths = {"truth": truth, "estimate": estimate}
    if charts and charts[-1].revisions:
        paths["corrected"] = estimate.revised(charts[-1].revisions)
    for name, path in paths.items():
        write_whole(folder.file_of(rover, f"{name}.tum"), path.tum())
    caption = "The estimate is what the pilot believed at each moment."
    caption += " The corrected one has had every loop that it closed." * ("corrected" in paths)
    pictures = [ReportImage("Estimated against true pose", caption, for_page(_errors(paths, ground.north_deg)))]
    if charts:
        global_map = GlobalMap.of(charts)
        raster, cloud = folder.file_of(rover, "map.tif"), folder.file_of(rover, "map.ply")
        write_whole(raster, global_map.geotiff(ground))
        with atomic_paths([cloud], replace=True) as (partial,), partial.open("wb") as file:
            file.writelines(global_map.ply_parts())
        with matplotlib.rc_context({"text.parse_math": False}):  # items' names are users' text
            picture = for_page(_map(global_map, list(paths.values())[-1], task, items or {}, ground.north_deg))
        caption = f"As the pilot's cameras measured it: {raster.name} and {cloud.name}."
        pictures.append(ReportImage("Global map", caption, picture))
    return pictures


def _errors(paths: dict[str, Trajectory], north_deg: float) -> Figure:
    figure, truth = Figure((10.5, 4.4), layout="constrained"), paths["truth"]
    panels = figure.subplot_mosaic("ab;ac")
    driven = np.append(0, np.cumsum(np.linalg.norm(np.diff(truth.positions, axis=0), axis=1)))
    for name, path in paths.items():
        color, dashes = _STYLES[name]
        panels["a"].plot(*path.positions[:, :2].T, dashes, color=color, label=name)
        if path is not truth:
            panels["b"].plot(driven, np.linalg.norm(path.positions - truth.positions, axis=1), color=color)
            panels["c"].plot(driven, np.degrees((path.attitudes * truth.attitudes.inv()).magnitude()), color=color)
    panels["a"].set(aspect="equal", adjustable="datalim")
    label_map(panels["a"], north_deg)
    panels["a"].legend()
    panels["b"].set(ylabel="position error (m)", ylim=(0, None))
    panels["c"].set(xlabel="distance driven (m)", ylabel="attitude error (°)", ylim=(0, None))
    for panel in panels.values():
        panel.grid(alpha=0.3)
    return figure


def _map(
    global_map: GlobalMap,
    path: Trajectory,
    task: Fetch | Deploy | None,
    items: Mapping[str, Sequence[float]],
    north_deg: float,
) -> Figure:
    figure = Figure((9, 7), layout="compressed")
    axes = figure.add_subplot(facecolor=COLORS[UNKNOWN] / 255)
    label_map(axes, north_deg)
    heights, marks, cell = global_map.overview(_MAP_PIXELS)
    slopes = np.nan_to_num(np.gradient(heights, cell))
    light = LightSource(azdeg=315, altdeg=35).direction
    shade = np.clip(1 - (light[0] * slopes[1] + light[1] * slopes[0]) / light[2], 0.4, 1.3)
    colors = COLORS[marks] / 255 * np.where(marks == FREE, shade, 1)[..., None]
    west, _, _, north = global_map.extent
    extent = (west, west + cell * marks.shape[1], north - cell * len(marks), north)
    axes.imshow(np.clip(colors, 0, 1), origin="lower", extent=extent, interpolation="nearest")
    axes.plot(*path.positions[:, :2].T, color="#0284c7", linewidth=2)
    if isinstance(task, Fetch):
        _draw_yard(axes, task, items)
    elif task:
        axes.add_patch(Circle(task.store, task.store_radius, fill=False, color="white", linestyle="--"))
        _draw_items(axes, task.items, task.sites)
    names = enumerate(("free", "doubtful", "cannot be driven"), FREE)
    keys = [Patch(color=COLORS[mark] / 255, label=name) for mark, name in (*names, (UNKNOWN, "not seen"))]
    figure.legend(handles=keys, loc="outside upper center", ncols=4, fontsize=9, frameon=False)
    return figure


def _draw_yard(axes: Axes, fetch: Fetch, items: Mapping[str, Sequence[float]]) -> None:
    west, south, east, north = fetch.yard
    axes.add_patch(Rectangle((west, south), east - west, north - south, fill=False, color="white", linestyle="--"))
    axes.add_patch(Circle(fetch.base, fetch.base_radius, fill=False, color="#16a34a", linewidth=2))
    _draw_items(axes, fetch.items, [items[item.name] for item in fetch.items])


def _draw_items(axes: Axes, items: Sequence[Item], places: Sequence[Sequence[float]]) -> None:
    for item, (x, y, *_) in zip(items, places, strict=True):
        axes.plot(x, y, "D", color=np.power(item.color, 1 / 2.2), markeredgecolor="black")
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
        axes.annotate(item.name, (x, y), (7, 7), textcoords="offset points", bbox=box)
