"""The report's pictures of what the pilot saw and planned."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch
from numpy.typing import ArrayLike

from grouser.interface.guidance import Plan, Snapshot
from grouser.records.compass import label_map
from grouser.records.page import ReportImage, for_page

_CLASSES = {"unknown": "#e7e5e4", "free": "#a7d7b5", "doubtful": "#f59e0b", "blocked": "#b91c1c"}
_SNAPSHOTS = {
    "craters": ("Craters found", "The panorama with the most craters in it. Each is marked with its diameter."),
    "rocks": ("Rocks found", "Each is marked with its height: amber is doubtful, and red too tall to climb."),
    "obstacle": ("A request for help", "The doubtful obstacle is ringed."),
    "items": ("Items found", "The last picture with the most of the items in it."),
    "grasp": ("Before a grasp", "An object as the pilot saw it, outlined in the pose that it found."),
}


def pilot_pictures(
    first: Plan | None, last: Plan | None, track: ArrayLike, snapshots: Sequence[Snapshot], north_deg: float
) -> list[ReportImage]:
    """`track` is the estimated x and y."""
    images = []
    if first and last:
        caption = (
            "The ground as the pilot knew it at the end, with the routes that it planned at the start and the one it "
            "drove. On a long drive it forgets the earliest ground and craters; the global map keeps all the ground."
        )
        figure = perceived_map(first, last, track, north_deg)
        images.append(ReportImage("Perceived map and routes", caption, for_page(figure)))
    for snapshot in snapshots:
        title, caption = _SNAPSHOTS[snapshot.subject]
        images.append(
            ReportImage(title, f"{caption} Camera {snapshot.camera}, {snapshot.time:.0f} s.", snapshot.content)
        )
    return images


def perceived_map(first: Plan, last: Plan, track: ArrayLike, north_deg: float) -> Figure:
    figure = Figure((9, 7.5), layout="compressed")
    axes = figure.add_subplot(aspect="equal")
    label_map(axes, north_deg)
    axes.set_facecolor(_CLASSES["unknown"])
    if hazards := last.hazards:
        cells, (west, south) = hazards.cells, hazards.origin
        extent = (west, west + hazards.cell * cells.shape[1], south, south + hazards.cell * len(cells))
        colors = ListedColormap(list(_CLASSES.values()))
        axes.imshow(cells, colors, vmin=-0.5, vmax=3.5, origin="lower", extent=extent, interpolation="nearest")
    for index, crater in enumerate(last.craters):
        label = "" if index else "crater"
        axes.add_patch(Circle(crater.position, crater.diameter / 2, fill=False, color="#6d28d9", lw=0.8, label=label))
    for index, route in enumerate(first.candidates):
        chosen = index == first.chosen
        label = f"{'coarse route' if chosen else route.name}, {route.length:.1f} m"
        axes.plot(*np.transpose(route.points), "--" if chosen else ":", color="black", lw=1.0, label=label)
    axes.plot(*np.transpose(track), color="#1d4ed8", lw=2, label="driven route")
    patches = [Patch(facecolor=color, edgecolor="grey", label=name) for name, color in _CLASSES.items()]
    axes.legend(handles=[*axes.get_legend_handles_labels()[0], *patches], fontsize=8)
    return figure
