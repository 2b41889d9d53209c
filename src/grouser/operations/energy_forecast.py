"""Forecasts what the motors will use on a route, with the pilot's turns and stops, from the operator's map.

`mobility.py` measures what slopes, turns, stops and rough ground cost this rover. The fitted weights below combine
those costs with the route's length, climb and corners. The forecast leaves out the battery's other loads, and cannot
know of detours round rocks that have not been seen yet.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.routes import distances, resampled, simplified
from grouser.autonomy.planning.segment import SEGMENT
from grouser.operations.mobility import Manoeuvres, Mobility, MobilityModel
from grouser.simulation.scenario import Scenario
from grouser.support.arrays import Array, Floats
from grouser.support.settings import Point
from grouser.world.ground import Ground
from grouser.world.soil import Soil
from grouser.world.terrain.rocks import share_under_rocks

# Fitted to 82 drives by the pilot, with four rovers on level, sloping and rocky ground.
_TURN_TO_ROUTE, _TURN_TO_LEG = 0.3, 1.2  # factors on the cost of the first turn, onto a route and onto a leg
_ROUGHNESS = 0.6  # of the cost of rough ground to a rover that avoids nothing
_DODGING = 13.5  # m of steering per metre is this times √(share of the ground under rocks that must be avoided)
_LINING_UP = 12.5  # m of steering, to get onto a route and to the goal at its end
_SUPERVISED_STOP = 0.6  # of a stop's cost
_CORNER_ERROR = 0.5  # m within which a route counts as straight


class EnergyForecaster:
    """For one rover on one soil. The first use simulates for a second or two, and may be in a worker thread."""

    def __init__(self, scenario: Scenario, ground: Ground, limits: Limits, speed: float, soil: Soil) -> None:
        """`scenario` has that rover alone, and `ground` is what the operator knows of the terrain."""
        self.ground, self.limits, self._seed, self._soil = ground, limits, scenario.seed, soil
        self._model = functools.cache(lambda soil: MobilityModel(scenario, ground.planet.name, soil, speed))
        self.is_measured = False

    @functools.cached_property
    def manoeuvres(self) -> Manoeuvres:
        return self._model(self._soil).manoeuvres(self.ground.settings, self.limits, self._seed)

    def measure(self) -> None:
        """Run the measuring drives now, so that the first forecast does not wait for them."""
        self.is_measured = bool(self.manoeuvres)

    def mobility(self, x: Floats, y: Floats, slope: Floats) -> Mobility:
        """Slip, sinkage and energy on the soil at each place. The arrays are broadcast to the slopes' shape."""
        figures = np.array(self._model(self._soil).at(slope))
        for patch in self.ground.soil_patches:
            offsets = x + 1j * y - complex(*patch.position[:2])
            local = offsets * np.exp(-1j * math.radians(patch.heading_deg))
            inside: Array = abs(local) <= (patch.diameter or 0.0) / 2
            if patch.size:
                inside = (abs(local.real) <= patch.size[0] / 2) & (abs(local.imag) <= patch.size[1] / 2)
            if inside.any():
                figures[:, inside] = self._model(patch.soil or self._soil).at(slope[inside])
        return Mobility(*figures)

    def along(self, corners: Floats) -> float:
        """The energy of driving a route, for a rover that already faces along it."""
        line, length = resampled(corners, self.limits.reach), float(distances(corners)[-1])
        x, y = line.T
        heights = self.ground.undisturbed_height(x, y, finest=self.limits.reach)
        climb = np.arctan(np.gradient(heights) / max(length / (len(line) - 1), 1e-9))
        costs, rocks = self.manoeuvres, self.ground.settings.rocks
        dodging = _DODGING * math.sqrt(share_under_rocks(rocks, 2 * self.limits.sure_step)) * costs.steering
        driving = float(self.mobility(x, y, climb).energy.mean()) + _ROUGHNESS * costs.roughness + dodging
        return length * driving + costs.turning * float(np.abs(np.diff(np.unwrap(_headings(corners)))).sum())

    def setting_off(self, corners: Sequence[Point], heading: float, share: float = _TURN_TO_LEG) -> tuple[float, float]:
        """The energy of getting onto a schedule's leg and of arriving at its end, and the heading there."""
        headings = _headings(np.array(corners))
        if not len(headings):
            return 0.0, heading
        turn = abs(math.remainder(headings[0] - heading, math.tau))
        return share * self.manoeuvres.turning * turn + _LINING_UP * self.manoeuvres.steering, float(headings[-1])

    def route(self, corners: Sequence[Point], heading: float, is_supervised: bool) -> float:
        """The energy of a pilot's route, from the moment that it has been planned."""
        stops = max(float(distances(np.array(corners))[-1]) / SEGMENT - 1, 0.0) * is_supervised
        pauses = _SUPERVISED_STOP * stops * self.manoeuvres.stopping
        return self.along(np.array(corners)) + self.setting_off(corners, heading, _TURN_TO_ROUTE)[0] + pauses


def _headings(corners: Floats) -> Floats:
    strides = np.diff(simplified(corners, _CORNER_ERROR), axis=0)
    strides = strides[np.hypot(*strides.T) > _CORNER_ERROR]
    return np.arctan2(strides[:, 1], strides[:, 0])
