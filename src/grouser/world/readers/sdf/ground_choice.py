"""Finds which of a world's fixed shapes are the ground, which becomes soil.

Height maps and planes always are. Without a height map, so is a wide mesh that is mostly one gentle surface; and
without a plane either, so is a wide box.
"""

from dataclasses import dataclass, field

import numpy as np

from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.links import Part
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name
from grouser.world.readers.sdf.height_maps import HeightMap
from grouser.world.readers.sdf.sheets import Sheet

Patch = HeightMap | Sheet

# All assumed.
_NARROWEST = 4.0  # m across, of a mesh or a box that may be ground
_LANDSCAPE = 30.0  # m across, from which a mesh may be as tall as it likes; a smaller, tall one is a boulder
_TALLEST = 0.35  # of a smaller one's width
_LEAST_COVER = 0.5  # of its bounding rectangle
_LEAST_GENTLE = 0.6  # of its top: the share that is under 45°
_MOST_WALLS = 0.25  # the area of upright faces inside its rim, over the area that it covers
_LEAST_TILE = 0.1  # of the largest piece's area
_STEP = 0.5  # m above the ground under it, from which a surface is a roof, a deck or a table
_PROBES = 100  # along each side


@dataclass
class GroundChoice:
    patches: list[Patch] = field(default_factory=list)
    planes: list[Sheet] = field(default_factory=list)  # level, and so endless

    @property
    def level(self) -> float | None:
        return max((float(plane.bounds[1, 2]) for plane in self.planes), default=None)

    @property
    def pieces(self) -> list[Patch]:
        return [*self.patches, *self.planes]

    def heights_on(self, x: Floats, y: Floats) -> Floats:
        """The highest of its pieces [row, column] on the even grid that `x` and `y` span, and NaN under none."""
        heights = np.full((len(y), len(x)), np.nan if self.level is None else self.level)
        for patch in self.patches:
            columns, rows = (window(line, *patch.bounds[:, axis]) for axis, line in enumerate((x, y)))
            heights[rows, columns] = np.fmax(heights[rows, columns], patch.heights_on(x[columns], y[rows]))
        return heights


def window(line: Floats, low: float, high: float) -> slice:
    """At least two of some rising coordinates, which cover all of them that are from `low` to `high`."""
    first, last = np.searchsorted(line, (low, high)).tolist()
    return slice(min(max(first - 1, 0), len(line) - 2), max(last + 1, 2))


def choose_ground(
    parts: list[Part], maps: list[HeightMap], named: tuple[str, ...] | None, notes: Notes
) -> GroundChoice:
    """`named` holds the models, links or collisions that the user says are the ground, in place of a search."""
    sheets = [Sheet(part) for part in parts if part.shapes]
    if named:
        known = [name for part in parts for name in _names(part)]
        if unknown := next((name for name in named if name not in known), None):
            raise InputError(f"terrain.ground: {unknown_name('fixed model, link or collision', unknown, set(known))}")
    for collides in (True, False):
        choice = _choose(
            [sheet for sheet in sheets if sheet.part.collides == collides],
            [one for one in maps if one.part.collides == collides],
            named,
        )
        if choice.pieces:
            if not collides:
                notes.add("Nothing that collides is ground, so what is drawn is taken as it")
            return choice
    return GroundChoice()


def _names(part: Part) -> list[str]:
    """Its full name, and that of each link and model that holds it."""
    steps = part.name.split("::")
    return ["::".join(steps[: count + 1]) for count in range(len(steps))]


def _choose(sheets: list[Sheet], maps: list[HeightMap], named: tuple[str, ...] | None) -> GroundChoice:
    choice = GroundChoice([*maps])
    for sheet in sheets:
        if sheet.part.kind == "plane" and (rise := _upward(sheet)) > 0.5:
            (choice.planes if rise > 1 - 1e-9 else choice.patches).append(sheet)
    others = [sheet for sheet in sheets if sheet.part.kind != "plane" and sheet.size.all()]
    if named is not None:
        choice.patches += [sheet for sheet in others if set(_names(sheet.part)).intersection(named)]
    elif not maps:
        kinds = ("mesh",) if choice.pieces else ("mesh", "box")
        others = [sheet for sheet in others if sheet.part.kind in kinds and sheet.size.min() >= _NARROWEST]
        # Of a floor and a roof of one size, the floor comes first.
        for sheet in sorted(others, key=lambda sheet: (-round(np.log(sheet.size.prod())), sheet.bounds[1, 2])):
            largest = max((patch.size.prod() for patch in choice.patches), default=0.0)
            if sheet.size.prod() >= _LEAST_TILE * largest and _is_ground(sheet, choice):
                choice.patches.append(sheet)
    return choice


def _upward(plane: Sheet) -> float:
    a, b, c = plane.mesh.vertices[plane.mesh.faces[0]]
    return float((normal := np.cross(b - a, c - a))[2] / max(np.linalg.norm(normal), 1e-30))


def _is_ground(sheet: Sheet, below: GroundChoice) -> bool:
    (low, high), cell = sheet.bounds, sheet.size / _PROBES
    x, y = ((np.arange(_PROBES) + 0.5) * cell[axis] + low[axis] for axis in (0, 1))
    top = sheet.heights_on(x, y)
    covered = np.isfinite(top)
    if covered.mean() < _LEAST_COVER:
        return False
    slopes, width = np.hypot(*np.gradient(top, cell[1], cell[0])), sheet.size.min()
    if np.count_nonzero(slopes < 1) < _LEAST_GENTLE * np.count_nonzero(np.isfinite(slopes)):
        return False
    if width < _LANDSCAPE and np.ptp(top[covered]) > _TALLEST * width:
        return False
    if np.count_nonzero(top - below.heights_on(x, y) > _STEP) > 0.95 * covered.sum() and (
        width < _LANDSCAPE or np.ptp(top[covered]) < _STEP
    ):
        return False
    corners = sheet.mesh.vertices[sheet.mesh.faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    middles, sizes = corners.mean(axis=1)[:, :2], np.linalg.norm(areas, axis=1)
    inside = ((middles > low[:2] + 3 * cell) & (middles < high[:2] - 3 * cell)).all(axis=1)
    walls = sizes[inside & (abs(areas[:, 2]) < 0.05 * sizes)].sum()
    return bool(walls <= _MOST_WALLS * covered.mean() * sheet.size.prod())
