"""Plans a journey through sites on the orbital map, which ends as early as the battery and the Earth allow.

The search is A* over cell, time and charge. It counts driving, the panels' output, the loads and the heaters. The
result is cut down to a list of stops: corners, waits and sites.
"""

import contextlib
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.autonomy.consumption import Consumption
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.heap import Heap
from grouser.autonomy.planning.orbital import search
from grouser.autonomy.planning.orbital.budget import PowerBudget
from grouser.autonomy.planning.orbital.forecast import Departure, Timetable, timetable
from grouser.autonomy.planning.orbital.legs import Corridor, NoPlan, Site
from grouser.autonomy.planning.orbital.light import LightMap
from grouser.autonomy.planning.orbital.terrain import Driving, MoveGraph, OrbitalTerrain
from grouser.autonomy.planning.routes import as_path, simplified
from grouser.interface.guidance import Stop
from grouser.interface.messages import Mission
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats, Records, records
from grouser.support.settings import Point

_LABELS = 2_000_000  # nodes times steps of time, which bounds a search's work
_MOST_STEPS = 720
_WIDENING = 8.0  # of the time that a search spans, until it has a plan or reaches the deadline
_SLACK, _RETRIES = 0.01, 2  # of the battery: by how much a plan may miss the reserve, and not be searched again
#: Shares of the battery: the least gain that is worth another way, and what a wait costs, so that a plan has few.
_PRICES = {"margin": 0.003, "parking": 0.01}
_ROUTE_ERROR = 0.6  # cells by which a route may be changed, to make it a few corners


class _Visit(NamedTuple):
    cell: int
    until: float = 0.0
    site: Site | None = None
    is_corner: bool = False  # whether the route has to keep it


class OrbitalPlanner:
    """`mission` has the map, and the terms that a plan keeps to."""

    def __init__(self, rover: RoverDescription, limits: Limits, mission: Mission) -> None:
        orbital = mission.orbital_map
        assert orbital
        self._limits, self._mission, self._deadline = limits, mission, orbital.deadline
        self.terrain = OrbitalTerrain(orbital, limits)
        self._light = LightMap(orbital) if orbital.sky else None
        self.budget = PowerBudget(rover, self.terrain, self._light) if rover.power and self._light else None

    @property
    def chooses_time(self) -> bool:
        return self._mission.wait_for_sun and self._light is not None

    def may_drive(self, time: float, place: Point) -> bool:
        if not (self._mission.earth_in_sight and self._light):
            return True
        return bool(self._light.is_in_sight_of_earth(np.array(time), self.terrain.cells(place)))

    def plan(self, start: Departure, sites: Sequence[Site], spent: Consumption, reserve: float) -> tuple[Stop, ...]:
        """Raises NoPlan, which says why there is none."""
        if not self.terrain.map.covers(start.place):
            raise NoPlan("the rover is off the orbital map")
        driving, here = Driving(self._limits, self._mission, spent), int(self.terrain.cells(start.place))
        corridor = Corridor(self.terrain, MoveGraph(self.terrain, driving, here), start.place, sites)
        if not self.chooses_time:
            visits = [_Visit(here)]
            for way, site in zip(corridor.quickest, sites, strict=True):
                visits += [*map(_Visit, way[1:]), _Visit(way[-1], site=site)]
            return self._stops(start, visits)
        stops, floor = self._stops(start, self._search(corridor, start, sites, reserve)), reserve
        # The search knows only cells and steps of time, so the exact route may need a little more.
        with contextlib.suppress(NoPlan):
            for _ in range(_RETRIES if start.charge >= reserve else 0):
                charges = self.forecast(start, stops, spent).charges
                if charges is None or (shortfall := reserve - float(charges.min())) < _SLACK:
                    break
                floor += shortfall
                stops = self._stops(start, self._search(corridor, start, sites, floor))
        return stops

    def forecast(self, start: Departure, stops: Sequence[Stop], spent: Consumption) -> Timetable:
        return timetable(self.terrain, Driving(self._limits, self._mission, spent), self.budget, start, stops)

    def _search(self, corridor: Corridor, start: Departure, sites: Sequence[Site], reserve: float) -> list[_Visit]:
        left, needs_earth = self._deadline - start.time, self._mission.earth_in_sight
        if corridor.seconds > left:
            raise NoPlan(f"the journey takes {corridor.seconds:,.0f} s, and the run has {max(left, 0):,.0f} s left")
        span = max(corridor.seconds, 1.0)
        while True:
            span = left if 1.5 * _WIDENING * span > left else _WIDENING * span
            path, legs_done = self._labels(corridor, start, span, reserve, needs_earth)
            if len(path):
                return self._visits(corridor, path, sites)
            if span == left:
                break
        where = f"as far as {sites[legs_done].name}, within the run's duration"
        if needs_earth and (not self.budget or len(self._labels(corridor, start, span, reserve, False)[0])):
            raise NoPlan(f"no way and no time keeps the Earth in sight {where}")
        raise NoPlan(f"no way and no time keeps the charge above the reserve of {reserve:.0%} {where}")

    def _labels(
        self, corridor: Corridor, start: Departure, span: float, reserve: float, needs_earth: bool
    ) -> tuple[Records, int]:
        """The earliest plan's labels, if there is one within `span`; and how many legs any plan completes."""
        nodes, cells = corridor.nodes, corridor.cells
        count = len(nodes.spot)
        steps = max(min(_LABELS // count, _MOST_STEPS, int(span / corridor.move_seconds)), 1)
        times = start.time + span / steps * np.arange(steps + 1)[:, None]
        may_drive = np.ones((steps, len(cells)), bool)
        if needs_earth and self._light:
            seen = self._light.is_in_sight_of_earth(times, cells)
            may_drive = seen[1:] & seen[:-1]
        terms = {"start": start.time, "step": span / steps, "end": start.time + span}
        if budget := self.budget:
            battery, watts = budget.power.battery, budget.tables((times[1:] + times[:-1]) / 2, cells)
            shares = {"energy": start.charge, "reserve": max(reserve, battery.min_charge), "empty": battery.min_charge}
            terms |= {key: share * battery.capacity for key, share in (shares | _PRICES).items()}
            terms |= {"capacity": battery.capacity, "efficiency": battery.efficiency}
            terms["max_charging"] = math.inf if battery.max_charging is None else battery.max_charging
        else:
            nodes = nodes._replace(joules=0 * nodes.joules)
            watts = [*[np.zeros(may_drive.shape)] * 4, np.zeros((steps, nodes.joules.shape[1]))]
        asleep, working, driving, sunlit, beam = (np.ascontiguousarray(one, np.float32) for one in watts)
        tables = search.Tables(asleep, working, driving, sunlit, beam, np.ascontiguousarray(may_drive))
        record, room = records(search.TERMS, [terms])[0], 3 * count * (steps + 20)
        while True:
            labels, latest = np.empty(room, search.LABEL), np.full(count, -1)
            last = search.search(record, nodes, tables, corridor.first, labels, latest, Heap.empty(room))
            if last != search.NO_ROOM:
                break
            record["margin"], room = 3 * record["margin"], room + room // 4
        path = []
        while last >= 0:
            path.append(last)
            last = labels["parent"][last]
        return labels[path[::-1]], corridor.leg_of(int(np.flatnonzero(latest >= 0)[-1]))

    def _visits(self, corridor: Corridor, path: Records, sites: Sequence[Site]) -> list[_Visit]:
        """Where the way enters or leaves the light is a corner, or straightening it would cut through the shadow."""
        visits, ahead = list[_Visit](), iter(sites)
        cells = corridor.cells[corridor.nodes.spot.take(path["node"], mode="clip")]
        lit = self._light.at(path["time"], cells).sunlit > 0.5 if self.budget and self._light else cells < 0
        edges = lit & ~(np.append(lit[1:], True) & np.append(True, lit[:-1]))
        for label, cell, is_edge in zip(path, cells.tolist(), edges.tolist(), strict=True):
            if label["kind"] == search.DRIVE:
                visits.append(_Visit(cell, is_corner=is_edge))
            elif label["kind"] == search.STAY:
                visits.append(_Visit(visits[-1].cell, site=next(ahead)))
            elif visits[-1].site:
                visits.append(_Visit(visits[-1].cell, float(label["time"])))
            else:
                visits[-1] = visits[-1]._replace(until=float(label["time"]))
        return visits

    def _stops(self, start: Departure, visits: list[_Visit]) -> tuple[Stop, ...]:
        """The start and the sites stand for their cells, and each drive is cut down to its corners."""
        places: Floats = self.terrain.places(np.array([visit.cell for visit in visits]))
        done = 0
        for _, group in itertools.groupby(visit.cell for visit in visits):
            first, done = done, done + len(list(group))
            exact = (
                start.place if first == 0 else next((one.site.place for one in visits[first:done] if one.site), None)
            )
            for index in range(first, done):
                exact = site.place if (site := visits[index].site) else exact
                places[index] = places[index] if exact is None else exact
        stops, begun, error = list[Stop](), 0, _ROUTE_ERROR * self.terrain.map.cell
        for index, (_, until, site, is_corner) in enumerate(visits):
            if not (until or site or (is_corner and index)):
                continue
            corners = simplified(places[begun : index + 1], error)[1:-1] if index > begun + 1 else places[:0]
            place, begun = (float(places[index, 0]), float(places[index, 1])), index
            stops += [Stop(place=corner) for corner in as_path(corners)]
            if site and stops and stops[-1].place == place and not stops[-1].is_site:
                until = stops.pop().until
            stops.append(Stop(place=place, until=until, stay=site.stay if site else 0.0, is_site=site is not None))
        return tuple(stops)
