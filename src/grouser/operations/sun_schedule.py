"""Times a schedule's legs by the Sun and the Earth, on the orbital map."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.autonomy.consumption import Consumption
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.orbital.forecast import Departure
from grouser.autonomy.planning.orbital.legs import NoPlan, Site
from grouser.autonomy.planning.orbital.planner import OrbitalPlanner
from grouser.interface.guidance import Stop
from grouser.interface.messages import Mission
from grouser.rovers.description import RoverDescription
from grouser.simulation.orbital_survey import OrbitalSurvey
from grouser.simulation.tasks import Task
from grouser.support.settings import Point

_HOUR = 3600.0  # s; a new orbital map is made for each hour of the run


class LegTiming(NamedTuple):
    """A leg with the task at its end. Times are the run's."""

    stops: tuple[Stop, ...]
    departure: float  # after any wait where the leg begins
    arrival: float  # when the task begins
    wait: float  # s in all
    total_energy: float  # for all loads; without a battery, for the motors
    charge: float | None  # when the task ends
    least_charge: float | None


class SunScheduler:
    def __init__(self, survey: OrbitalSurvey, rover: RoverDescription, limits: Limits, mission: Mission) -> None:
        self._survey, self._rover, self._limits, self._mission = survey, rover, limits, mission
        self._planner = functools.lru_cache(1)(self._make_planner)

    def _make_planner(self, places: frozenset[Point], since: float) -> OrbitalPlanner:
        mission = dataclasses.replace(self._mission, orbital_map=self._survey.map_of(list(places), since))
        return OrbitalPlanner(self._rover, self._limits, mission)

    def timings(self, start: Departure, tasks: Sequence[Task]) -> list[LegTiming]:
        """Time the tasks in the given order. Raises NoPlan if no feasible timing is found."""
        places = frozenset([(round(start.place[0], 1), round(start.place[1], 1)), *(task.position for task in tasks)])
        planner, reserve = self._planner(places, start.time // _HOUR * _HOUR), self._mission.reserve
        sites = [Site(repr(task.name), task.position, task.duration) for task in tasks]
        stops = planner.plan(start, sites, Consumption(), reserve)
        table = planner.forecast(start, stops, Consumption())
        if not planner.chooses_time and table.charges is not None and (least := table.charges.min()) < reserve:
            raise NoPlan(f"without a wait the charge falls to {max(least, 0):.0%}, and the reserve is {reserve:.0%}")
        timings, first, begin = list[LegTiming](), 0, start.time
        for last in (index + 1 for index, stop in enumerate(stops) if stop.is_site):
            times, origin = table.stop_times[first:last], stops[first - 1].place if first else start.place
            end, during = float(times[-1, 2]), (begin <= table.times) & (table.times <= times[-1, 2])
            timing = LegTiming(
                stops=stops[first:last],
                departure=float(times[0, 1]) if stops[first].place == origin else begin,
                arrival=float(times[-1, 1]),
                wait=float(np.sum(times[:, 1] - times[:, 0])),
                total_energy=float(np.ptp(table.used[during])),
                charge=table.charge_at(end),
                least_charge=None if table.charges is None else float(table.charges[during].min()),
            )
            timings, first, begin = [*timings, timing], last, end
        return timings
