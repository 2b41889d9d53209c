"""Proposes and scores the order of tasks."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.operations.legs import Leg, Legs
from grouser.operations.ordering import best_order
from grouser.operations.trials import Trials
from grouser.simulation.simulation import Simulation
from grouser.simulation.tasks import Task
from grouser.support.settings import Point
from grouser.world.soil import Soil

_INFEASIBLE = 1e12  # the cost of a leg that cannot be driven: more than any that can


@dataclass(frozen=True)
class Schedule:
    tasks: tuple[Task, ...]
    legs: tuple[Leg, ...]  # the one to each task
    excess: float  # the share by which it costs more than the best order
    faults: tuple[str, ...]  # why it cannot be carried out

    @property
    def length(self) -> float:
        return math.fsum(leg.length for leg in self.legs)

    @property
    def energy(self) -> float:
        return math.fsum(leg.energy for leg in self.legs)

    @property
    def time(self) -> float:
        """Of driving, and at the sites."""
        return math.fsum(leg.time for leg in self.legs) + math.fsum(task.duration for task in self.tasks)


class Scheduler:
    """A leg costs its energy times (1 + its difficulty). It only reads the simulation, so any one thread may use it."""

    def __init__(self, simulation: Simulation) -> None:
        self._scenario, self._ground, self._rover = simulation.scenario, simulation._ground, simulation.rover
        self._limits = Limits.of(self._rover.description, self._rover.gravity)
        self._trials = functools.lru_cache(32)(self._run_trials)
        self._legs = functools.lru_cache(1)(self._survey)

    def schedule(self, start: Point, tasks: Sequence[Task], figures: Mapping[str, float], propose: bool) -> Schedule:
        """In the given order, or the best. `figures` are the soil's, as `Simulation.adjustable` has them."""
        if not tasks:
            return Schedule((), (), 0.0, ())
        changes = {key.removeprefix("world.soil."): value for key, value in figures.items() if ".soil." in key}
        soil = self._scenario.world.soil.model_copy(update=changes)
        leg = self._legs((round(start[0], 1), round(start[1], 1)), frozenset(task.position for task in tasks), soil)
        sites, names = [task.position for task in tasks], [task.name for task in tasks]
        costs = np.array([[_cost(leg(origin, site)) for site in sites] for origin in (None, *sites)])
        best = best_order(costs[0], costs[1:], [[names.index(name) for name in task.after] for task in tasks])
        order = best if propose else list(range(len(tasks)))
        spent, least = (costs[[0, *(index + 1 for index in one[:-1])], one].sum() for one in (order, best))
        ordered = tuple(tasks[index] for index in order)
        legs = tuple(map(leg, [None, *(task.position for task in ordered)], [task.position for task in ordered]))
        cut_off = [f"{task.name!r} cannot be reached." for task, one in zip(ordered, legs, strict=True) if one.reason]
        faults = (*precedence_faults(ordered), *cut_off)
        return Schedule(ordered, legs, 0.0 if faults else float(spent / max(least, 1e-9) - 1), faults)

    def _survey(self, start: Point, sites: frozenset[Point], soil: Soil) -> Callable[[Point | None, Point], Leg]:
        """The leg between two sites; from None, it is the one from the start."""
        mission = self._rover.mission
        legs = Legs(self._ground, self._limits, mission, [start, *sites], lambda patch: self._trials(patch or soil))
        return functools.cache(lambda origin, end: legs.between(origin or start, end))

    def _run_trials(self, soil: Soil) -> Trials:
        speed = min(self._rover.mission.speed, self._limits.top_speed)
        return Trials(self._scenario, self._ground.planet.name, soil, speed)


def precedence_faults(tasks: Sequence[Task]) -> list[str]:
    return [
        f"{task.name!r} must come after {earlier!r}."
        for index, task in enumerate(tasks)
        for earlier in task.after
        if earlier not in (done.name for done in tasks[:index])
    ]


def _cost(leg: Leg) -> float:
    return leg.energy * (1 + leg.difficulty) if leg.feasible else _INFEASIBLE
