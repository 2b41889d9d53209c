"""Lines on the ground, and what the pilot expects of driving along one."""

import cv2
import numpy as np

from grouser.autonomy.consumption import Consumption
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.costs import CoarseCosts
from grouser.interface.guidance import Path, Route
from grouser.support.arrays import Floats

# Assumed chances of trouble in a metre of ground that is unseen, doubtful and blocked.
_UNSEEN_RISK, _DOUBTFUL_RISK, _BLOCKED_RISK = 0.001, 0.04, 2.0


def distances(points: Floats) -> Floats:
    """Along a line [point, xy...], from its start to each point."""
    return np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T))])


def resampled(points: Floats, spacing: float) -> Floats:
    along = distances(points)
    even = np.linspace(0, along[-1], min(int(along[-1] / spacing) + 2, 5000))
    return np.column_stack([np.interp(even, along, points[:, 0]), np.interp(even, along, points[:, 1])])


def simplified(points: Floats, error: float) -> Floats:
    """With as few corners as keep it within `error` of the line (Douglas and Peucker 1973)."""
    local = (points[:, :2] - points[0, :2]).astype(np.float32)
    corners = cv2.approxPolyDP(local, error, closed=False)[:, 0] + points[0, :2]
    return np.vstack([points[:1, :2], corners[1:-1], points[-1:, :2]])


def separation(one: Floats, other: Floats) -> float:
    """How far the first line strays from the second."""
    ours, theirs = (resampled(line, max(distances(line)[-1] / 150, 0.2)) for line in (one, other))
    return float(np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=1).max())


def as_path(points: Floats) -> Path:
    return tuple((x, y) for x, y in np.round(points[:, :2], 3).tolist())


def assess(
    name: str,
    points: Floats,
    coarse: CoarseCosts,
    limits: Limits,
    speed: float,
    spent: Consumption,
    traction: float = 1.0,
) -> Route:
    """`traction` is the learned `Traction.share`. Time and energy are scaled by what was `spent`, which includes it."""
    overview = coarse.overview
    line = resampled(points, overview.grid.cell)
    length, at = float(distances(points)[-1]), overview.grid.index(line)
    stride, known, slope = length / len(line), overview.known[at], coarse.slope[at]
    rise = np.gradient(overview.ground[at]) / max(stride, 1e-6)
    climb = np.clip(np.arctan(np.where(known, rise, 0)), -slope, slope)
    # A crater that is known only by its looks is gone down for half of the way, and up for the other half.
    climb = np.where(known, climb, 0.6 * slope * (-1) ** np.arange(len(line)))
    slip = limits.slip(climb)
    doubtful = (coarse.bump[at] > limits.sure_step) | coarse.steep[at] | coarse.hidden[at]
    hazard = _UNSEEN_RISK * ~known + _DOUBTFUL_RISK * doubtful + _BLOCKED_RISK * coarse.blocks(line)
    return Route(
        name=name,
        points=as_path(points),
        length=length,
        time=spent.time / spent.plain_time * stride * np.sum(1 / (speed * limits.pace(slope) * (1 - slip))),
        energy=spent.energy / spent.plain_energy * stride * limits.energy(climb).sum(),
        slip=limits.slip(climb / traction).mean(),
        risk=-np.expm1(-stride * hazard.sum()),
    )
