"""Proposes and scores the order of tasks."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.operations.leg_planner import Leg, LegPlanner
from grouser.operations.mobility import MobilityModel
from grouser.operations.ordering import best_order
from grouser.simulation.simulation import Simulation
from grouser.simulation.tasks import Task
from grouser.support.settings import Point
from grouser.world.soil import Soil

_INFEASIBLE = 1e12  # the cost of a leg that cannot be driven: more than any that can


@dataclass(frozen=True)
class TaskSchedule:
    tasks: tuple[Task, ...]
    legs: tuple[Leg, ...]  # the leg that leads to each task
    excess: float  # how much more it costs than the best order, as a fraction
    faults: tuple[str, ...]  # why it cannot be carried out

    @property
    def length(self) -> float:
        return math.fsum(leg.length for leg in self.legs)

    @property
    def energy(self) -> float:
        return math.fsum(leg.energy for leg in self.legs)

    @property
    def time(self) -> float:
        """The total time: driving, plus the tasks' durations."""
        return math.fsum(leg.time for leg in self.legs) + math.fsum(task.duration for task in self.tasks)


class Scheduler:
    """A leg costs its energy times (1 + its difficulty). It only reads the simulation, so any one thread may use it."""

    def __init__(self, simulation: Simulation) -> None:
        self._scenario, self._ground, self._rover = simulation.scenario, simulation.scene.ground, simulation.rover
        self._limits = Limits.of(self._rover.description, self._rover.gravity)
        self._mobility = functools.lru_cache(32)(self._measure_mobility)
        self._legs = functools.lru_cache(1)(self._planner)

    def schedule(self, start: Point, tasks: Sequence[Task], values: Mapping[str, float], propose: bool) -> TaskSchedule:
        """Plan the best order if `propose`, else the given one. `values` is `Simulation.adjustable`, for the soil."""
        if not tasks:
            return TaskSchedule((), (), 0.0, ())
        changes = {key.removeprefix("world.soil."): value for key, value in values.items() if ".soil." in key}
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
        return TaskSchedule(ordered, legs, 0.0 if faults else float(spent / max(least, 1e-9) - 1), faults)

    def _planner(self, start: Point, sites: frozenset[Point], soil: Soil) -> Callable[[Point | None, Point], Leg]:
        """A cached function that plans the leg between two sites. An origin of None means the start."""
        mission, points = self._rover.mission, [start, *sites]
        legs = LegPlanner(self._ground, self._limits, mission, points, lambda patch: self._mobility(patch or soil))
        return functools.cache(lambda origin, end: legs.between(origin or start, end))

    def _measure_mobility(self, soil: Soil) -> MobilityModel:
        speed = min(self._rover.mission.speed, self._limits.top_speed)
        return MobilityModel(self._scenario, self._ground.planet.name, soil, speed)


def precedence_faults(tasks: Sequence[Task]) -> list[str]:
    return [
        f"{task.name!r} must come after {earlier!r}."
        for index, task in enumerate(tasks)
        for earlier in task.after
        if earlier not in (done.name for done in tasks[:index])
    ]


def _cost(leg: Leg) -> float:
    return leg.energy * (1 + leg.difficulty) if leg.feasible else _INFEASIBLE
