"""Takes the steps out of a map whose heights were rounded coarsely."""

import numpy as np

from grouser.support.arrays import Array

_SAMPLED_LINES = 200
_MIN_LEVELS = 4  # fewer are a floor with blocks on it
_MIN_SHARE = 0.15  # of all changes of height, those that are one step up from a level tread
_RADII = (1, 2, 4, 8, 16, 32, 64)  # cells
_STRIP_CELLS = 3_000_000  # that are smoothed at once, to bound the memory
_SLACK = 0.58  # steps by which a blur may stray from the stored height and still be trusted


def terrace_step(heights: Array) -> float | None:
    """The height of the steps, if slopes show as level treads between risers that are all of one height."""
    rows, columns = (heights[:: 1 + len(heights) // _SAMPLED_LINES] for heights in (heights, heights.T))
    levels = np.unique(rows[np.isfinite(rows)]).astype(float)
    if len(levels) < _MIN_LEVELS:
        return None
    step = float(np.median(np.diff(levels)))
    changes = single = beside_tread = 0
    for lines in (rows, columns):
        rises = np.abs(np.diff(lines)) / step
        tread, riser = rises == 0, np.abs(rises - 1) < 0.05
        changes += (rises > 0).sum()
        single += riser.sum()
        beside_tread += (riser[:, 1:-1] & (tread[:, 2:] | tread[:, :-2])).sum()
    rounded = np.diff(levels).min() > 0.9 * step and single > 0.4 * changes
    return step if rounded and beside_tread > _MIN_SHARE * changes else None


def smooth_terraces(heights: Array, step: float) -> None:
    """Blur each place as widely as the rounding allows. No height moves by over half a step, so cliffs stay."""
    stored = ((heights - heights.min()) / step).astype(np.float32, copy=False)
    rows, halo = max(_STRIP_CELLS // heights.shape[1], 1000), 4 * _RADII[-1]
    radii = [radius for radius in _RADII if 2 * radius < min(heights.shape)]
    for top in range(0, len(heights), rows):
        first = max(top - halo, 0)
        heights[top : top + rows] += step * _unrounding(stored[first : top + rows + halo], radii)[top - first :][:rows]


def _unrounding(stored: Array, radii: list[int]) -> Array:
    """The correction to add to heights that were rounded to whole steps, in units of a step."""
    import cv2

    def blur(grid: Array, radius: int) -> Array:
        # An odd reflection keeps a slope straight up to the edge. Two box filters come near a Gaussian.
        box, margin = (2 * radius + 1,) * 2, 2 * radius
        padded = np.pad(grid, margin, mode="reflect", reflect_type="odd")
        return cv2.blur(cv2.blur(padded, box, padded), box, padded)[margin:-margin, margin:-margin]

    change = np.clip(
        cv2.GaussianBlur(np.pad(stored, 1, "reflect", reflect_type="odd"), (3, 3), 0.6)[1:-1, 1:-1] - stored, -0.5, 0.5
    )
    for radius in radii:
        wider = blur(stored, radius) - stored
        box = (2 * radius + 1,) * 2
        strays = cv2.dilate((np.abs(wider) > _SLACK).astype(np.uint8), np.ones(box, np.uint8))
        if strays.all():
            break
        change += (wider - change) * cv2.blur((1 - strays).astype(np.float32), box)
    return np.clip(change, -0.5, 0.5)
