"""An environment's arguments, checked, and how an episode is made of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from grouser.gym.episode import Episode, Rules
from grouser.gym.height_scan import checked_points
from grouser.gym.randomizing import MASS_FACTOR, Randomizer
from grouser.gym.reuse import AssembledSimulation, ReusingAssembler
from grouser.interface.rover import finite
from grouser.simulation.scenario import Scenario, load_scenario, scenario_tables
from grouser.simulation.simulation import Simulation
from grouser.support.errors import InputError, unknown_name


class Task:
    def __init__(
        self,
        scenario: Scenario | str | os.PathLike[str] | Mapping[str, Any] | None = None,
        overrides: Mapping[str, Any] | None = None,
        period: float = 0.2,
        actions: str = "drive",
        cameras: Sequence[str] = (),
        truth: bool = True,
        reward: Callable[[Simulation], float] | None = None,
        height_scan: ArrayLike | bool | None = None,
        randomize: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        if actions not in ("drive", "motors"):
            raise InputError(unknown_name("actions", actions, ("drive", "motors")))
        if finite(period, "period") <= 0:
            raise InputError(f"period must be above 0 seconds, not {period}")
        if not (reward is None or callable(reward)):
            raise InputError(f"reward must be a function of the Simulation, not {reward!r}")
        given = load_scenario(scenario_tables(scenario) if isinstance(scenario, Scenario) else scenario, overrides)
        self._tables = scenario_tables(given)
        self.scenario = load_scenario(self._tables)
        names = [cameras] if isinstance(cameras, str) else list(cameras or ())
        self.rules = Rules(period, actions, names, truth, reward, checked_points(height_scan))
        self._randomizer = Randomizer(randomize, self.scenario)
        self._randomizer.check_overrides(overrides or {})

    def start(
        self, seed: int, overrides: Mapping[str, Any] | None = None, assembler: ReusingAssembler | None = None
    ) -> Episode:
        """`overrides` are for this episode alone. The `assembler` must have served only episodes without any."""
        if overrides or seed >= 2**63:
            scenario = load_scenario(self._tables, {"seed": seed, **(overrides or {})})
            assembler = assembler and ReusingAssembler()
        else:
            scenario = self.scenario.model_copy(update={"seed": seed})
        drawn = self._randomizer.draw(scenario.seed, overrides or {})
        scenario = self._randomizer.apply(scenario, drawn)
        scenario = scenario.with_drive(scenario.drive.handed_over("external"))
        if assembler or MASS_FACTOR in drawn:
            assembler = assembler or ReusingAssembler()
            assembler.mass_factor = drawn.get(MASS_FACTOR)
            simulation: Simulation = AssembledSimulation(scenario, assembler)
        else:
            simulation = Simulation(scenario)
        self._randomizer.check_effect(simulation.scene.first.kind.description)
        return Episode(simulation, self.rules, drawn)
