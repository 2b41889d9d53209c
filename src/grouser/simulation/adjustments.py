"""The scenario's keys that can be changed while it runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from grouser.dynamics.scene.physics import Physics
from grouser.simulation.kind import RoverKind
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.support.errors import InputError, unknown_name
from grouser.world.soil import Soil

_SOIL = "world.soil"
_NOT_ADJUSTABLE = {"gravity", "repose_angle_deg", "soft"}  # the keys of a soil that change only with the whole soil


class Adjustments:
    def __init__(self, scenario: Scenario, kinds: Sequence[RoverKind], physics: Physics) -> None:
        self._kinds, self._physics, self._first_soil = kinds, physics, scenario.world.soil
        #: By dotted key.
        self.values = self._values(scenario)
        #: The other keys of a soil that has replaced the scenario's.
        self.replaced_soil: dict[str, Any] = {}

    @property
    def soil(self) -> Soil:
        """The soil as it is now."""
        return self._scenario(self.values, self.replaced_soil).world.soil

    def checked(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The figures that differ once `changes` are made. "world.soil" takes a whole soil, as in a scenario."""
        for key in changes:
            if key not in self.values and not (key == _SOIL and f"{_SOIL}.n" in self.values):
                raise InputError(f"adjust: {unknown_name('key', key, self.values)}")
        kept = {key: value for key, value in self.values.items() if _SOIL not in changes or _SOIL not in key}
        wanted = load_scenario(None, kept | dict(changes))
        changed: dict[str, Any] = {
            key: value for key, value in self._values(wanted).items() if value != self.values.get(key, value)
        }
        if _SOIL in changes and _other_keys(wanted.world.soil) != _other_keys(self.soil):
            changed[_SOIL] = _other_keys(wanted.world.soil)
        return changed

    def apply(self, changes: Mapping[str, Any]) -> None:
        values = self.values | {key: value for key, value in changes.items() if key != _SOIL}
        replaced = dict(changes.get(_SOIL, self.replaced_soil))
        scenario = self._scenario(values, replaced)
        for kind in self._kinds:
            kind.adjust(scenario)
        if any(key.startswith(_SOIL) for key in changes):
            self._physics.set_soil(scenario.world.soil)
        if "physics.step" in self.values:
            self._physics.set_step(scenario.physics.step, scenario.physics.iterations)
        self.values.update(values)
        self.replaced_soil.update(replaced)

    def _scenario(self, values: Mapping[str, float], replaced: Mapping[str, Any]) -> Scenario:
        return load_scenario({"world": {"soil": self._first_soil.model_dump() | dict(replaced)}}, values)

    def _values(self, scenario: Scenario) -> dict[str, float]:
        values = {key: value for kind in self._kinds for key, value in kind.adjustable(scenario).items()}
        if all(kind.has_adjustable_step for kind in self._kinds):
            values |= {"physics.step": scenario.physics.step, "physics.iterations": scenario.physics.iterations}
        return values


def _other_keys(soil: Soil) -> dict[str, Any]:
    return soil.model_dump(mode="json", include=_NOT_ADJUSTABLE)
