"""An estimate of what a rover's heaters take, from its thermal nodes and the light that is foretold."""

from collections.abc import Mapping

import numpy as np
from scipy.constants import Stefan_Boltzmann

from grouser.autonomy.planning.orbital.light import Light
from grouser.interface.orbital_map import SiteClimate
from grouser.rovers.power.figures import PowerSystem
from grouser.support.arrays import Floats

_FOR_EVER = 1e7  # s, in which any node comes to its steady temperature
_SWEEPS = 8  # over the thermostats; and Newton's steps to a steady state


class HeatModel:
    """The ground is level and stores no heat, the rover may face any way, and the motors' heat is left out.

    Arrays are [..., node], in kelvins and watts.
    """

    def __init__(self, power: PowerSystem, climate: SiteClimate) -> None:
        self._nodes, self._climate, names = list(power.nodes.values()), climate, list(power.nodes)
        figures = ("start", "heat_capacity", "heater", "thermostat", "area", "emissivity", "absorptivity")
        self.start, self._capacity, self._heater, self._thermostat, area, emissivity, absorptivity = (
            np.array([getattr(node, figure) for node in self._nodes], float) for figure in figures
        )
        self._radiating, self._absorbing = Stefan_Boltzmann * emissivity * area, absorptivity * area
        self._convecting = climate.convection * area
        self._upward = np.array([node.normal[2] if node.normal else 0.0 for node in self._nodes])
        self._all_round = np.array([node.normal is None for node in self._nodes], bool)
        links = np.zeros((len(names), len(names)))
        for index, node in enumerate(self._nodes):
            for other, conductance in node.conductances.items():
                links[index, names.index(other)] = links[names.index(other), index] = conductance
        self._conduction = np.diag(links.sum(axis=1)) - links

    def dissipated(self, loads: Mapping[str, float]) -> Floats:
        return np.array([sum(loads.get(part, 0.0) for part in node.holds) for node in self._nodes])

    def absorbed(self, light: Light) -> Floats:
        """From the Sun, the sky, the ground and the air."""
        climate, upward = self._climate, self._upward
        up, beam, diffuse = light.sun[..., 2:].clip(0), light.beam[..., None], light.diffuse[..., None]
        level = beam * light.ground_lit[..., None] * up + diffuse
        ground = np.maximum((1 - climate.albedo) * level / Stefan_Boltzmann + climate.sky**4, climate.night**4)  # K⁴
        facing = np.maximum(up * upward, 0) + np.sqrt((1 - up**2) * (1 - upward**2)) / np.pi
        direct, below = beam * light.sunlit[..., None] * np.where(self._all_round, 0.25, facing), (1 - upward) / 2
        solar = direct + diffuse * (1 - below) + climate.albedo * level * below
        infrared, air = climate.sky**4 * (1 - below) + ground * below, (ground**0.25 + climate.night) / 2
        return np.asarray(self._absorbing * solar + self._radiating * infrared + self._convecting * air)

    def step(self, temperatures: Floats, gained: Floats, seconds: float) -> tuple[Floats, Floats]:
        """The temperatures after a step of linearly implicit Euler, and the heaters' power in all during it."""
        storing, cubed = self._capacity / seconds, self._radiating * temperatures**3
        diagonal = (storing + 4 * cubed + self._convecting)[..., None] * np.eye(len(storing))
        response = np.linalg.inv(self._conduction + diagonal)
        after = (response @ ((storing + 3 * cubed) * temperatures + gained)[..., None])[..., 0]
        heating, heated = np.zeros_like(after), np.flatnonzero(self._heater).tolist()
        for node in heated * (_SWEEPS if len(heated) > 1 else 1):
            wanted = heating[..., node] + (self._thermostat[node] - after[..., node]) / response[..., node, node]
            change = np.clip(wanted, 0, self._heater[node]) - heating[..., node]
            heating[..., node] += change
            after += response[..., node] * change[..., None]
        return after, heating.sum(axis=-1)

    def steady_heating(self, gained: Floats) -> Floats:
        temperatures, heating = np.broadcast_to(self.start, gained.shape), np.zeros(gained.shape[:-1])
        for _ in range(_SWEEPS if self._heater.any() else 0):
            temperatures, heating = self.step(temperatures, gained, _FOR_EVER)
        return heating
