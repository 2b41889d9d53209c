"""The scenario's keys that can be changed while it runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from grouser.dynamics.scene.physics import Physics
from grouser.simulation.kind import RoverKind
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.support.errors import InputError, unknown_name


class Adjustments:
    def __init__(self, scenario: Scenario, kinds: Sequence[RoverKind], physics: Physics) -> None:
        self._kinds, self._physics = kinds, physics
        #: By dotted key.
        self.values = self._values(scenario)

    def checked(self, changes: Mapping[str, Any]) -> dict[str, float]:
        """The figures that differ once `changes` are made. "world.soil" takes a whole soil, as in a scenario."""
        for key in changes:
            if key not in self.values and not (key == "world.soil" and "world.soil.n" in self.values):
                raise InputError(f"adjust: {unknown_name('key', key, self.values)}")
        kept = {key: value for key, value in self.values.items() if "world.soil" not in changes or "soil" not in key}
        wanted = self._values(load_scenario(None, kept | dict(changes)))
        return {key: value for key, value in wanted.items() if value != self.values.get(key, value)}

    def apply(self, changes: Mapping[str, float]) -> None:
        scenario = load_scenario(None, self.values | dict(changes))
        for kind in self._kinds:
            kind.adjust(scenario)
        if any(key.startswith("world.soil") for key in changes):
            self._physics.set_soil(scenario.world.soil)
        if "physics.step" in self.values:
            self._physics.set_step(scenario.physics.step, scenario.physics.iterations)
        self.values.update(changes)

    def _values(self, scenario: Scenario) -> dict[str, float]:
        values = {key: value for kind in self._kinds for key, value in kind.adjustable(scenario).items()}
        if all(kind.has_adjustable_step for kind in self._kinds):
            values |= {"physics.step": scenario.physics.step, "physics.iterations": scenario.physics.iterations}
        return values
