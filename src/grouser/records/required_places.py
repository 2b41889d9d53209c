"""The places of a scenario's `[require]` table, on a report's map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.path import Path

_MET, _MISSED = "#15803d", "#dc2626"
_LABELLED = 40  # more labels would hide the map


class RequiredPlace(NamedTuple):
    kind: str  # waypoint, keep_out, or an object's end
    label: str
    corners: tuple[complex, ...]  # x + iy: a circle's centre, or a polygon
    radius: float
    rover: str | None
    met: bool

    @property
    def outline(self) -> list[tuple[float, float]]:
        """Points that a map must take in to show it. A zone that is far off or wide must not shrink the track."""
        x, y, radius = self.corners[0].real, self.corners[0].imag, self.radius
        return [] if self.kind == "keep_out" else [(x - radius, y - radius), (x + radius, y + radius)]


def draw_places(axes: "Axes", places: Sequence[RequiredPlace]) -> None:
    """A place that several rovers share is red if any of them missed it."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Circle, PathPatch, Polygon

    shared = {place[:4]: place for place in sorted(places, key=lambda place: not place.met)}
    for kind, label, corners, radius, _, met in shared.values():
        color, points = _MET if met else _MISSED, [(corner.real, corner.imag) for corner in corners]
        patch = Polygon(points) if len(points) > 1 else Circle(points[0], radius)
        patch.set(facecolor=to_rgba(color, 0.15), edgecolor=color, linewidth=1.6, zorder=2)
        patch.set(hatch="///" if kind == "keep_out" else "", linestyle="--" if kind == "end" else "-")
        axes.add_artist(patch)
        if len(points) > 1 and radius:
            axes.add_artist(PathPatch(_margin(corners, radius), facecolor=to_rgba(color, 0.25), linewidth=0, zorder=2))
        if len(shared) <= _LABELLED:
            x, y = min(points, key=lambda point: point[1])
            box = {"facecolor": color, "linewidth": 0, "pad": 1.5}
            below = (x, y - radius)
            axes.annotate(label, below, ha="center", va="top", color="white", fontsize=7, bbox=box, zorder=6)


def _margin(corners: Sequence[complex], width: float) -> "Path":
    """All that is within `width` of a polygon's edges: a strip with round ends for each."""
    from matplotlib.path import Path

    half_circle, strips = 1j * width * np.exp(1j * np.linspace(0, np.pi, 17)), []
    for start, end in zip(corners, [*corners[1:], corners[0]], strict=True):
        cap = half_circle * np.exp(1j * np.angle(end - start))
        outline = np.concatenate([start + cap, end - cap, start + cap[:1]])
        strips.append(Path(np.column_stack([outline.real, outline.imag]), closed=True))
    return Path.make_compound_path(*strips)
