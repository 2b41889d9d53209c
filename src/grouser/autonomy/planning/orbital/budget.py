"""What a rover's panels are expected to give, and its loads to take, at places and times on the orbital map."""

import math

import numpy as np

from grouser.autonomy.planning.orbital.heat import HeatModel
from grouser.autonomy.planning.orbital.light import Light, LightMap
from grouser.autonomy.planning.orbital.terrain import MOVES, OrbitalTerrain
from grouser.rovers.description import RoverDescription, devices_of_kind
from grouser.rovers.power.sunlight import panel_rating
from grouser.support.arrays import Array, Floats, Records

ASLEEP, WORKING, DRIVING = range(3)
_HEADINGS = np.arange(24) * math.tau / 24
_WORTH_TURNING = 1.03  # times the light that the panels would have
_DAY = 86_400.0  # s for which a rover that stands is taken to keep its heading
_DIM = 0.03  # of the light above the air; on ground that gets less, the lamps are expected to be on
_UP = np.array([0.0, 0.0, 1.0])


class PowerBudget:
    """Panels are taken as they stand with every joint at zero, and as free of the shadows of the rover and of rocks."""

    def __init__(self, rover: RoverDescription, terrain: OrbitalTerrain, light: LightMap) -> None:
        assert rover.power
        self.power, self._light, self._normals = rover.power, light, terrain.normals.reshape(-1, 3)
        power, lamps = rover.power, devices_of_kind(rover, "lamp")
        self._heat = HeatModel(power, light.sky.climate)
        awake = {part: watts for part, watts in power.loads.items() if part not in lamps} | {"avionics": power.idle}
        groups = [{"avionics": power.asleep}, awake, {"radio": power.radio}, {one: power.loads[one] for one in lamps}]
        self._watts = [sum(group.values()) for group in groups]
        self._dissipated = [self._heat.dissipated(group) for group in groups]

    def _from_beam(self, light: Light, up: Floats, heading: Floats) -> Floats:
        """Watts in full sunlight, for a rover that stands square to `up`."""
        sun, cos, sin = light.sun, np.cos(heading), np.sin(heading)
        (x, y, z), (up_x, up_y, up_z) = np.moveaxis(sun, -1, 0), np.moveaxis(up, -1, 0)
        lean, above = cos * up_x + sin * up_y, x * up_x + y * up_y + z * up_z
        length = np.sqrt(1 - lean * lean)
        ahead = (cos * x + sin * y - lean * above) / length
        left = (up_z * (cos * y - sin * x) + z * (sin * up_x - cos * up_y)) / length
        watts = np.zeros(ahead.shape)
        for panel in self.power.panels:
            normal = panel.axis or panel.normal
            cosine = normal[0] * ahead + normal[1] * left + normal[2] * above
            if panel.axis:
                tilt = float(np.dot(panel.normal, panel.axis))
                cosine = tilt * cosine + np.sqrt((1 - tilt**2) * np.maximum(1 - cosine**2, 0))
            watts += panel_rating(panel, light.time) * light.beam * np.maximum(cosine, 0)
        return watts

    def _from_sky(self, light: Light) -> Floats:
        shares = (panel_rating(panel, light.time) * (1 + panel.normal[2]) / 2 for panel in self.power.panels)
        return np.asarray(light.diffuse * sum(shares))

    def _generated(self, light: Light, cells: Array, heading: Floats) -> Floats:
        return light.sunlit * self._from_beam(light, self._normals[cells], heading) + self._from_sky(light)

    def _switches(self, light: Light, activity: Array | int) -> list[Array]:
        """Whether each group of loads is on: those of sleep, those of waking, the radio and the lamps."""
        sky, awake = self._light.sky, np.asarray(activity != ASLEEP)
        is_dim = light.beam * light.ground_lit * light.sun[..., 2] + light.diffuse < _DIM * sky.irradiance[0]
        return [~awake, awake, awake & (light.earth | (not sky.radio_needs_earth)), (activity == DRIVING) & is_dim]

    def _loads(self, light: Light, activity: Array | int) -> Floats:
        """Without the heaters and the motors."""
        return np.asarray(
            sum(on * watts for on, watts in zip(self._switches(light, activity), self._watts, strict=True))
        )

    def _gained(self, light: Light, activity: Array | int) -> Floats:
        groups = zip(self._switches(light, activity), self._dissipated, strict=True)
        return np.asarray(self._heat.absorbed(light) + sum(on[..., None] * watts for on, watts in groups))

    def best_heading(self, begin: float, end: float, cell: int, present: float) -> float:
        """For the most light on a rover that stands for a time. It is `present` unless a turn is worth while."""
        headings, cells = np.append(_HEADINGS, present), np.array(cell)
        light = self._light.at(np.linspace(begin, end, 49)[:, None], cells)
        gains = self._generated(light, cells, headings).sum(axis=0)
        return float(headings[gains.argmax()]) if gains.max() > _WORTH_TURNING * gains[-1] + 1e-6 else present

    def tables(self, times: Floats, cells: Array) -> list[Floats]:
        """The watts of the search's `Tables`, for evenly spaced times [step, 1]. Heaters are at their steady state."""
        light = self._light.at(times, cells)
        totals = np.cumsum(np.pad(self._from_beam(light, _UP, _HEADINGS), ((1, 0), (0, 0))), axis=0)
        first, last = (np.searchsorted(times[:, 0], times[:, 0] + side * _DAY / 2) for side in (-1, 1))
        standing = self._generated(light, cells, _HEADINGS[(totals[last] - totals[first]).argmax(axis=1), None])
        shares = np.array([0.0, 1.0])
        extremes = light._replace(sunlit=shares, ground_lit=shares, earth=np.zeros(2, bool))
        spare = []
        for activity, generated in ((ASLEEP, standing), (WORKING, standing), (DRIVING, self._from_sky(light))):
            dark, lit = self._heat.steady_heating(self._gained(extremes, activity)).T[..., None]
            spare.append(generated - self._loads(light, activity) - dark - light.sunlit * (lit - dark))
        return [*spare, light.sunlit, self._from_beam(light, _UP, np.arctan2(MOVES[:, 1], MOVES[:, 0]))]

    def follow(
        self, times: Floats, pieces: Records, charge: float, temperatures: tuple[float, ...] | None
    ) -> tuple[Floats, Floats]:
        """The energy used and the charge at each of the times that bound some pieces of a plan.

        The charge goes on below zero, which shows by how much a plan does not close.
        """
        battery, spans = self.power.battery, np.maximum(np.diff(times), 1e-6)
        light = self._light.at(times[1:] - spans / 2, pieces["cell"])
        loads = self._loads(light, pieces["activity"]) + pieces["motors"] / spans
        nodes = self._heat.start if temperatures is None else np.array(temperatures)
        for index, gained in enumerate(self._gained(light, pieces["activity"]) if len(nodes) else ()):
            nodes, heating = self._heat.step(nodes, gained, spans[index])
            loads[index] += heating
        surplus = self._generated(light, pieces["cell"], pieces["heading"]) - loads
        stored = np.where(surplus > 0, battery.efficiency * surplus.clip(None, battery.max_charging), surplus)
        unbounded = charge + np.cumsum([0.0, *stored * spans]) / battery.capacity
        return np.cumsum([0.0, *loads * spans]), unbounded - np.maximum.accumulate(np.maximum(unbounded - 1, 0))
