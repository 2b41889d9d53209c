"""Forecasts what the motors will use on a route, with the pilot's turns and stops, from the operator's map."""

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

# Fitted to 27 drives by the pilot, with four rovers on level, sloping and rocky ground.
_SPOT_TURN = 0.7  # of the cost of turning while driving
_WANDERING = 0.07  # rad that it turns in a metre of a straight route
_STEERING_ON_ROCKS = 2.1  # times the cost of rough ground to a rover that drives straight
_SUPERVISED_STOP = 0.9  # of a stop's cost
_CORNER_ERROR = 0.3  # m within which a route counts as straight


class EnergyForecaster:
    """For one rover on one soil. Its first use simulates for a second or two, and any one thread may make it."""

    def __init__(self, scenario: Scenario, ground: Ground, limits: Limits, speed: float, soil: Soil) -> None:
        """`scenario` has that rover alone, and `ground` is what the operator knows of the terrain."""
        self.ground, self.limits, self._seed, self._soil = ground, limits, scenario.seed, soil
        self._model = functools.cache(lambda soil: MobilityModel(scenario, ground.planet.name, soil, speed))
        self.is_measured = False

    @functools.cached_property
    def manoeuvres(self) -> Manoeuvres:
        return self._model(self._soil).manoeuvres(self.ground.settings, self.limits, self._seed)

    def measure(self) -> None:
        """Do now what the first forecast would wait for."""
        self.is_measured = bool(self.manoeuvres)

    def mobility(self, x: Floats, y: Floats, slope: Floats) -> Mobility:
        """On the soil of each place. The arrays are broadcast to the slopes' shape."""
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
        """For a rover that already faces along the route."""
        line, length = resampled(corners, self.limits.reach), float(distances(corners)[-1])
        x, y = line.T
        heights = self.ground.undisturbed_height(x, y, finest=self.limits.reach)
        climb = np.arctan(np.gradient(heights) / max(length / (len(line) - 1), 1e-9))
        turning, _, roughness = self.manoeuvres
        turns = float(np.abs(np.diff(np.unwrap(_headings(corners)))).sum()) + _WANDERING * length
        driving = float(self.mobility(x, y, climb).energy.mean()) + _STEERING_ON_ROCKS * roughness
        return length * driving + turning * turns

    def setting_off(self, corners: Sequence[Point], heading: float) -> tuple[float, float]:
        """The energy of the turn toward a route and of the stop at its end, and the heading there."""
        headings = _headings(np.array(corners))
        if not len(headings):
            return 0.0, heading
        turn = abs(math.remainder(headings[0] - heading, math.tau))
        return _SPOT_TURN * self.manoeuvres.turning * turn + self.manoeuvres.stopping, float(headings[-1])

    def route(self, corners: Sequence[Point], heading: float, is_supervised: bool) -> float:
        """From a rover that has looked round and planned."""
        stops = max(float(distances(np.array(corners))[-1]) / SEGMENT - 1, 0.0) * is_supervised
        pauses = _SUPERVISED_STOP * stops * self.manoeuvres.stopping
        return self.along(np.array(corners)) + self.setting_off(corners, heading)[0] + pauses


def _headings(corners: Floats) -> Floats:
    strides = np.diff(simplified(corners, _CORNER_ERROR), axis=0)
    strides = strides[np.hypot(*strides.T) > _CORNER_ERROR]
    return np.arctan2(strides[:, 1], strides[:, 0])
