"""The scenario's keys that can be changed while it runs."""

from collections.abc import Mapping
from typing import Any

from grouser.dynamics.engine import Engine
from grouser.dynamics.protocol import Dynamics
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.support.errors import InputError, unknown_name
from grouser.world.soil import FIGURE_NAMES


class Adjustments:
    def __init__(self, scenario: Scenario, engine: Dynamics) -> None:
        self._engine = engine
        #: By dotted key.
        self.values = _values(scenario)

    def checked(self, changes: Mapping[str, Any]) -> dict[str, float]:
        """The figures that differ once `changes` are made. "world.soil" takes a whole soil, as in a scenario."""
        for key in changes:
            if key not in self.values and key != "world.soil":
                raise InputError(f"adjust: {unknown_name('key', key, self.values)}")
        kept = {key: value for key, value in self.values.items() if "world.soil" not in changes or "soil" not in key}
        wanted = _values(load_scenario(None, kept | dict(changes)))
        return {key: value for key, value in wanted.items() if value != self.values[key]}

    def apply(self, changes: Mapping[str, float]) -> None:
        scenario = load_scenario(None, self.values | dict(changes))
        assert isinstance(self._engine, Engine)
        self._engine.set_soil(scenario.world.soil)
        self._engine.set_physics(scenario.physics.step, scenario.physics.iterations)
        self.values.update(changes)


def _values(scenario: Scenario) -> dict[str, float]:
    soil = {f"world.soil.{name}": getattr(scenario.world.soil, name) for name in (*FIGURE_NAMES, "density")}
    return soil | {"physics.step": scenario.physics.step, "physics.iterations": scenario.physics.iterations}
