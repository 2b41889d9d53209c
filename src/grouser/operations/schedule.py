"""Proposes and scores the order of tasks.

The best order has the least sum of energy × (1 + difficulty) among those that keep every task's `after`. Legs are
planned on the operator's map, which the pilot does not get: it drives each leg by its own sensors. With a battery and
an orbital map, the legs are also timed by the Sun, and the pilot keeps to their routes and waits.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.orbital.forecast import Departure
from grouser.autonomy.planning.orbital.legs import NoPlan
from grouser.operations.commands import Agenda
from grouser.operations.energy_forecast import EnergyForecaster
from grouser.operations.leg_planner import Leg, LegPlanner
from grouser.operations.ordering import best_order
from grouser.operations.sun_schedule import SunScheduler
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.tasks import Task
from grouser.support.errors import InputError
from grouser.support.settings import Point

_INFEASIBLE = 1e12  # the cost of a leg that cannot be driven: more than any that can


@dataclass(frozen=True)
class TaskSchedule:
    """The result of `propose_schedule` or `score_schedule`."""

    tasks: tuple[Task, ...]
    """The tasks in order, each with `name`, `position`, `duration` and `after`."""
    legs: tuple[Leg, ...]
    """The leg to each task."""
    excess: float
    """The fraction by which it costs more than the best order."""
    faults: tuple[str, ...]
    """The reasons why it cannot be carried out."""

    @property
    def length(self) -> float:
        """The total length."""
        return math.fsum(leg.length for leg in self.legs)

    @property
    def energy(self) -> float:
        """The motors' total energy, including the pilot's turns and stops."""
        return math.fsum(leg.energy for leg in self.legs)

    @property
    def time(self) -> float:
        """The driving time without turns and stops, plus the tasks' durations."""
        return math.fsum(leg.time for leg in self.legs) + math.fsum(task.duration for task in self.tasks)

    @property
    def wait(self) -> float:
        """Internal: the time that it waits for the Sun or the Earth, beyond `time`."""
        return math.fsum(leg.wait for leg in self.legs)


class Scheduler:
    """A leg costs the energy of driving it times (1 + its difficulty). Use it from one thread at a time."""

    def __init__(self, rover: RoverEntity) -> None:
        description, self._mission, survey = rover.kind.description, rover.onboard.mission, rover.survey
        self._legs = functools.lru_cache(1)(self._planner)
        limits, orbital = Limits.of(description, rover.onboard.gravity), self._mission.orbital_map
        self._sun = (
            SunScheduler(survey, description, limits, self._mission) if survey and orbital and orbital.sky else None
        )

    def schedule(
        self, departure: Departure, heading: float, tasks: Sequence[Task], forecaster: EnergyForecaster, propose: bool
    ) -> TaskSchedule:
        """Plan the best order if `propose`, else the given one."""
        if not tasks:
            return TaskSchedule((), (), 0.0, ())
        start = round(departure.place[0], 1), round(departure.place[1], 1)
        leg = self._legs(start, frozenset(task.position for task in tasks), forecaster)
        sites, names = [task.position for task in tasks], [task.name for task in tasks]
        costs = np.array([[_cost(leg(origin, site)) for site in sites] for origin in (None, *sites)])
        best = best_order(costs[0], costs[1:], [[names.index(name) for name in task.after] for task in tasks])
        order = best if propose else list(range(len(tasks)))
        spent, least = (costs[[0, *(index + 1 for index in one[:-1])], one].sum() for one in (order, best))
        ordered = tuple(tasks[index] for index in order)
        legs = tuple(map(leg, [None, *(task.position for task in ordered)], [task.position for task in ordered]))
        cut_off = [f"{task.name!r} cannot be reached." for task, one in zip(ordered, legs, strict=True) if one.reason]
        faults = (*precedence_faults(ordered), *cut_off)
        try:
            legs = self._timed(departure, ordered, forecaster) if self._sun and not faults else legs
        except NoPlan as failure:
            faults = (f"The schedule does not close: {failure}.",)
        legs = tuple(_with_turns_and_stops(legs, heading, forecaster))
        return TaskSchedule(ordered, legs, 0.0 if faults else float(spent / max(least, 1e-9) - 1), faults)

    def agenda(self, departure: Departure, tasks: tuple[Task, ...]) -> Agenda:
        """The command that has the rover carry out the tasks in this order."""
        if not (self._sun and tasks):
            return Agenda(tasks)
        try:
            stops = tuple(timing.stops for timing in self._sun.timings(departure, tasks))
        except NoPlan as failure:
            raise InputError(f"carry_out: the schedule does not close: {failure}; change its tasks") from None
        return Agenda(tuple(task.model_copy(update={"duration": 0.0}) for task in tasks), stops)

    def _timed(self, departure: Departure, tasks: Sequence[Task], forecaster: EnergyForecaster) -> tuple[Leg, ...]:
        """The legs with the routes and waits that the Sun-aware planner chooses."""
        assert self._sun
        timings, origins = self._sun.timings(departure, tasks), [departure.place, *(task.position for task in tasks)]
        ways = [[origin, *(stop.place for stop in one.stops)] for origin, one in zip(origins, timings, strict=False)]
        planner, legs = LegPlanner(forecaster, self._mission, [place for way in ways for place in way]), []
        for way, timing in zip(ways, timings, strict=True):
            figures = timing._asdict()
            waits = tuple((stop.place, stop.until) for stop in figures.pop("stops") if stop.until)
            legs.append(replace(planner.along(np.array(way)), waits=waits, **figures))
        return tuple(legs)

    def _planner(
        self, start: Point, sites: frozenset[Point], forecaster: EnergyForecaster
    ) -> Callable[[Point | None, Point], Leg]:
        """A cached function that plans the leg between two sites. An origin of None means the start."""
        legs = LegPlanner(forecaster, self._mission, [start, *sites])
        return functools.cache(lambda origin, end: legs.between(origin or start, end))


def _with_turns_and_stops(legs: Sequence[Leg], heading: float, forecaster: EnergyForecaster) -> Iterator[Leg]:
    """Each leg begins with a turn from the heading at which the last one ended."""
    for leg in legs:
        if leg.feasible:
            energy, heading = forecaster.setting_off(leg.points, heading)
            leg = replace(leg, energy=leg.energy + energy)
        yield leg


def precedence_faults(tasks: Sequence[Task]) -> list[str]:
    return [
        f"{task.name!r} must come after {earlier!r}."
        for index, task in enumerate(tasks)
        for earlier in task.after
        if earlier not in (done.name for done in tasks[:index])
    ]


def _cost(leg: Leg) -> float:
    return leg.energy * (1 + leg.difficulty) if leg.feasible else _INFEASIBLE
