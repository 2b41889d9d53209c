"""The way from each of some sites to each other, and how hard it is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.coarse import cost_to_go, way_down
from grouser.autonomy.planning.routes import as_path, distances, resampled, simplified
from grouser.interface.messages import Mission
from grouser.operations.survey import Survey
from grouser.operations.trials import Going, Trials
from grouser.support.arrays import Array, Floats
from grouser.support.settings import Point
from grouser.world.ground import Ground
from grouser.world.soil import Soil

_MOST_CELLS = 400  # along a side of the survey
_MARGIN = 12  # the rover's reaches round the sites, in which a way may go round
_HOPELESS_SLIP = 0.8
# All assumed. Each makes a leg as hard as can be: a slip, a sinkage in wheel radii, and a length over the direct one.
_HARDEST_SLIP, _HARDEST_SINKAGE, _HARDEST_DETOUR = 0.6, 0.5, 1.5
_DOUBT_COST, _SLIP_COST = 3.0, 4.0  # in metres of good ground, for each metre


@dataclass(frozen=True)
class Leg:
    """If it is not `feasible`, `reason` says why, and the figures are zero."""

    points: tuple[Point, ...]
    reason: str = ""
    length: float = 0.0
    time: float = 0.0  # of driving, without the pilot's stops
    energy: float = 0.0
    obstacles: int = 0  # the hazards on the straight line
    worst_slip: float = 0.0
    worst_sinkage: float = 0.0
    difficulty: float = 0.0  # from 0 to 1: the worst of the detour, the slip and the sinkage

    @property
    def feasible(self) -> bool:
        return not self.reason

    @property
    def grade(self) -> str:
        return ("easy", "moderate", "hard")[min(int(3 * self.difficulty), 2)] if self.feasible else "infeasible"


class Legs:
    """`trials` tells how the rover does on a soil."""

    def __init__(
        self,
        ground: Ground,
        limits: Limits,
        mission: Mission,
        sites: Sequence[Point],
        trials: Callable[[Soil | None], Trials],
    ) -> None:
        self._limits, self._mission = limits, mission
        low, high = np.min(sites, axis=0), np.max(sites, axis=0)
        margin = max(_MARGIN * limits.reach, 0.2 * (high - low).max())
        cell = max(limits.half_width / 3, ((high - low).max() + 2 * margin) / _MOST_CELLS)
        x, y = (np.arange(low[axis] - margin, high[axis] + margin, cell) for axis in (0, 1))
        self._survey = survey = Survey(ground, limits, x, y)
        self._soils, self._soil_of_cell = _soil_map(ground, survey, trials)
        slip = self._going(self._soil_of_cell, survey.slope).slip
        self._walls = survey.widened(survey.blocked | (slip > _HOPELESS_SLIP)) | survey.outside
        doubtful = survey.widened(survey.doubtful)
        self._costs = np.where(self._walls, np.inf, 1 + _SLIP_COST * slip.clip(0) + _DOUBT_COST * doubtful)
        self._hazards = cv2.connectedComponents((self._walls | doubtful).view(np.uint8))[1]
        self._fields: dict[Point, Floats] = {}

    def between(self, start: Point, end: Point) -> Leg:
        survey, straight = self._survey, np.array([start, end])
        if (self._walls | ~self._near(end)).all():
            return Leg((start, end), "The site lies off the map, or on ground that is too steep, rocky or soft.")
        if end not in self._fields:
            ends = np.where(self._near(end) & ~self._walls, self._gaps(end), np.inf)
            self._fields[end] = cost_to_go(self._costs, survey.cell, ends)
        exits = np.where(self._near(start), self._fields[end] + 2 * _DOUBT_COST * self._gaps(start), np.inf)
        if np.isinf(exits).all():
            return Leg((start, end), "There is no way there that is not too steep, rocky or soft.")
        cells = way_down(self._fields[end], *map(int, np.unravel_index(exits.argmin(), exits.shape)))
        line = np.vstack([start, (survey.x[0], survey.y[0]) + survey.cell * cells[:, ::-1], end])
        crossed = np.unique(self._hazards[survey.index(resampled(straight, survey.cell / 2))])
        return self._assess(simplified(line, survey.cell / 2), math.dist(start, end), int(np.count_nonzero(crossed)))

    def _assess(self, corners: Floats, direct: float, obstacles: int) -> Leg:
        survey, limits = self._survey, self._limits
        line, length = resampled(corners, max(survey.cell, limits.reach)), float(distances(corners)[-1])
        at, stride = survey.index(line), max(length / (len(line) - 1), 1e-9)
        climb = np.arctan(np.gradient(survey.heights[at]) / stride).clip(-survey.slope[at], survey.slope[at])
        going = self._going(self._soil_of_cell[at], climb)
        speed = (
            min(self._mission.speed, limits.top_speed) * limits.pace(survey.slope[at]) * (1 - going.slip.clip(0, 0.9))
        )
        slip, sinkage = float(going.slip.max()), float(going.sinkage.max())
        detour = (length - direct) / max(direct, _MARGIN * limits.reach) / (_HARDEST_DETOUR - 1)
        hardest = max(detour, slip / _HARDEST_SLIP, sinkage / (_HARDEST_SINKAGE * limits.wheel_radius))
        costs = length * float(np.mean(1 / speed)), length * float(going.energy.mean())
        return Leg(as_path(corners), "", length, *costs, obstacles, slip, sinkage, min(hardest, 1.0))

    def _going(self, soils: Array, slope: Floats) -> Going:
        figures = np.zeros((len(Going._fields), *slope.shape))
        for index in np.unique(soils):
            figures[:, soils == index] = self._soils[index].at(slope[soils == index])
        return Going(*figures)

    def _gaps(self, site: Point) -> Floats:
        return np.hypot(self._survey.x - site[0], self._survey.y[:, None] - site[1])

    def _near(self, site: Point) -> Array:
        return self._gaps(site) <= max(self._mission.tolerance, self._survey.cell)


def _soil_map(ground: Ground, survey: Survey, trials: Callable[[Soil | None], Trials]) -> tuple[list[Trials], Array]:
    """The trials on the general soil and on each patch's, and for each cell the index of those that apply."""
    soils, indices = [trials(None)], np.zeros(survey.slope.shape, int)
    for patch in ground.soil_patches:
        offsets = survey.x - patch.position[0] + 1j * (survey.y[:, None] - patch.position[1])
        local = offsets * np.exp(-1j * math.radians(patch.heading_deg))
        if patch.size:
            inside = (abs(local.real) <= patch.size[0] / 2) & (abs(local.imag) <= patch.size[1] / 2)
        else:
            inside = abs(local) <= (patch.diameter or 0.0) / 2
        if inside.any():
            indices[inside] = len(soils)
            soils.append(trials(patch.soil))
    return soils, indices
