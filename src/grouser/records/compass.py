"""Labels the axes of a map plot. They are east and north, except on a rotated map such as a polar one."""

import math
from typing import TYPE_CHECKING, Any

from grouser.world.terrain.elevation import NORTH_UP_DEG

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def label_map(axes: "Axes", north_deg: float, unit: str = "m") -> None:
    """`north_deg` is the direction of north, clockwise from y. If y is not north, a north arrow is drawn."""
    if abs(north_deg) <= NORTH_UP_DEG:
        axes.set(xlabel=f"x, east ({unit})", ylabel=f"y, north ({unit})")
        return
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    box = {"boxstyle": "rarrow", "facecolor": "white", "edgecolor": "black", "linewidth": 0.8}
    angle = 90 - north_deg
    if math.cos(math.radians(angle)) < 0:  # so that the word is not upside down
        box["boxstyle"], angle = "larrow", angle + 180
    place: dict[str, Any] = {
        "xycoords": "axes fraction",
        "xytext": (-28, 28),
        "textcoords": "offset points",
        "zorder": 10,
    }
    axes.annotate("north", (1, 0), rotation=angle, ha="center", va="center", fontsize=8, bbox=box, **place)
