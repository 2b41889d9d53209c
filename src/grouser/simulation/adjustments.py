"""The scenario's keys that can be changed while it runs."""

from collections.abc import Mapping
from typing import Any

from grouser.dynamics.engine import Engine
from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.tumbleweed.engine import TumbleweedEngine
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.support.errors import InputError, unknown_name
from grouser.world.soil import FIGURE_NAMES


class Adjustments:
    def __init__(self, scenario: Scenario, engine: Dynamics) -> None:
        self._engine = engine
        #: By dotted key.
        self.values = self._values(scenario)

    def checked(self, changes: Mapping[str, Any]) -> dict[str, float]:
        """The figures that differ once `changes` are made. "world.soil" takes a whole soil, as in a scenario."""
        for key in changes:
            if key not in self.values and not (key == "world.soil" and self._engine.rover.wheels):
                raise InputError(f"adjust: {unknown_name('key', key, self.values)}")
        kept = {key: value for key, value in self.values.items() if "world.soil" not in changes or "soil" not in key}
        wanted = self._values(load_scenario(None, kept | dict(changes)))
        return {key: value for key, value in wanted.items() if value != self.values[key]}

    def apply(self, changes: Mapping[str, float]) -> None:
        scenario = load_scenario(None, self.values | dict(changes))
        if isinstance(self._engine, TumbleweedEngine):
            self._engine.set_wind(scenario.wind.speed, scenario.wind.from_deg)
        elif isinstance(self._engine, Engine):
            self._engine.set_soil(scenario.world.soil)
            self._engine.set_physics(scenario.physics.step, scenario.physics.iterations)
        self.values.update(changes)

    def _values(self, scenario: Scenario) -> dict[str, float]:
        if self._engine.rover.tumbleweed:
            return (
                {}
                if scenario.wind.file
                else {"wind.speed": scenario.wind.speed, "wind.from_deg": scenario.wind.from_deg}
            )
        soil = {f"world.soil.{name}": getattr(scenario.world.soil, name) for name in (*FIGURE_NAMES, "density")}
        return soil | {"physics.step": scenario.physics.step, "physics.iterations": scenario.physics.iterations}
