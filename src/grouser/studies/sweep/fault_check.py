"""Refuses a study's faults that do not fit their rovers, before any run. The check needs a scene to be built."""

from typing import TYPE_CHECKING

from grouser.simulation.scenario import Scenario
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.simulation.scene import Scene

_MAX_SCENES = 6  # of different fleets. A fault of a further one is left to its run.


class FaultCheck:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._scenes: dict[str, Scene | None] = {}

    def check(self, scenario: Scenario) -> None:
        if scenario.faults and (scene := self._scene(scenario)):
            for index, fault in enumerate(scenario.faults):
                scene.faults.check(fault, f"{self._origin}: faults[{index}]")

    def _scene(self, scenario: Scenario) -> "Scene | None":
        from grouser.simulation.scene import Scene

        fleet = scenario.model_dump_json(include={"rover", "rovers", "sensors", "radio"})
        if fleet not in self._scenes and len(self._scenes) < _MAX_SCENES:
            try:
                self._scenes[fleet] = Scene(scenario.model_copy(update={"faults": ()}), None, None)
            except InputError:  # its run will say so
                self._scenes[fleet] = None
        return self._scenes.get(fleet)
