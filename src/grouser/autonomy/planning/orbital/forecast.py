"""What is to be expected of following a plan: its times, the energy that it uses, and the charge on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouser.autonomy.planning.orbital.budget import ASLEEP, DRIVING, WORKING, PowerBudget
from grouser.autonomy.planning.orbital.terrain import Driving, OrbitalTerrain
from grouser.autonomy.planning.routes import resampled
from grouser.interface.guidance import Forecast, Stop
from grouser.support.arrays import Floats, record_type
from grouser.support.settings import Point

_PIECE, _MOST_PIECES = 120.0, 300  # s into which a wait or a stay is cut, unless that makes more than so many
_REPORTED = 200  # charges
_PIECES = record_type(end="f8", cell="i8", heading="f8", activity="i8", motors="f8")


class Departure(NamedTuple):
    time: float
    place: Point
    charge: float = 1.0
    temperatures: tuple[float, ...] | None = None  # K, of the thermal nodes; by default those at the run's start


@dataclass(frozen=True, eq=False)
class Timetable:
    times: Floats  # from the departure on
    used: Floats  # J up to each
    charges: Floats | None
    #: For each stop: when the rover arrives, when its wait ends, and when its stay does.
    stop_times: Floats

    def charge_at(self, time: float) -> float | None:
        return None if self.charges is None else float(np.interp(time, self.times, self.charges))

    def report(self, start: Point, stops: Sequence[Stop]) -> Forecast:
        kept = np.unique(np.linspace(0, len(self.times) - 1, _REPORTED).round().astype(int))
        charges = (
            () if self.charges is None else zip(self.times[kept].tolist(), self.charges[kept].tolist(), strict=True)
        )
        return Forecast(
            time=self.times[0],
            start=start,
            stops=tuple(stops),
            arrival=self.times[-1],
            waiting=float(np.sum(self.stop_times[:, 1] - self.stop_times[:, 0])),
            energy=self.used[-1],
            least_charge=None if self.charges is None else self.charges.min(),
            charges=tuple(charges),
        )


def timetable(
    terrain: OrbitalTerrain, driving: Driving, budget: PowerBudget | None, start: Departure, stops: Sequence[Stop]
) -> Timetable:
    """A wait ends at its time, however late the rover comes to it."""
    rows, stop_times = list[tuple[float, int, float, int, float]](), []
    now, here, heading = start.time, start.place, 0.0
    for stop in stops:
        if stop.place != here:
            line = resampled(np.array([here, stop.place]), terrain.map.cell / 2)
            length, climb, slope = terrain.along(line)
            ends = now + np.cumsum(length * driving.seconds(climb, slope))
            heading = math.atan2(stop.place[1] - here[1], stop.place[0] - here[0])
            pieces = zip(ends, terrain.cells((line[1:] + line[:-1]) / 2), length * driving.joules(climb), strict=True)
            rows += [(end, cell, heading, DRIVING, joules) for end, cell, joules in pieces]
            now, here = float(ends[-1]), stop.place
        stop_times.append(marks := (now, max(now, stop.until), max(now, stop.until) + stop.stay))
        cell, now = int(terrain.cells(here)), marks[2]
        heading = budget.best_heading(marks[0], now, cell, heading) if budget and now > marks[0] else heading
        for activity, begin, end in ((ASLEEP, *marks[:2]), (WORKING, *marks[1:])):
            ends = np.linspace(begin, end, min(math.ceil((end - begin) / _PIECE), _MOST_PIECES) + 1)[1:]
            rows += [(end, cell, heading, activity, 0.0) for end in ends]
    table = np.array(rows, _PIECES)
    times = np.append(start.time, table["end"])
    if not budget:
        return Timetable(times, np.cumsum([0.0, *table["motors"]]), None, np.array(stop_times))
    used, charges = budget.follow(times, table, start.charge, start.temperatures)
    return Timetable(times, used, charges, np.array(stop_times))
