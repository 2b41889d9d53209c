"""Takes the rover through its places by a plan on the orbital map: from corner to corner, with waits and stays.

Before a wait or a stay the rover turns its panels to the Sun. It hibernates through a wait, and wakes at intervals to
check its charge. It plans again if the charge or the time is far from the forecast, or if it has lost the Earth. If no
plan keeps the battery's reserve, it tries half the reserve and then none, and failing that keeps its last plan.
"""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grouser.autonomy.follower import PathFollower, Tracking
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import tilt_of
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.operator_link import OperatorLink
from grouser.autonomy.planning.costs import footprint_costs
from grouser.autonomy.planning.lattice import FORBIDDEN, pose_cost
from grouser.autonomy.planning.orbital.forecast import Departure, Timetable
from grouser.autonomy.planning.orbital.legs import NoPlan, Site
from grouser.autonomy.planning.orbital.planner import OrbitalPlanner
from grouser.autonomy.planning.orbital.terrain import OrbitalTerrain
from grouser.autonomy.planning.planner import turning_pose
from grouser.autonomy.planning.routes import resampled
from grouser.autonomy.safety import BLOCKED, SafeStop
from grouser.autonomy.upkeep import GAP, Upkeep
from grouser.interface.guidance import Order, Stop
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats
from grouser.support.settings import Point

CHECK_PERIOD = 60.0  # s between the cycles of a pilot that stands awake for long
PASSING = 1.5  # the tolerance of a route's corner, in rover radii; the pilot moves on at half of it
_LONGEST_SLEEP = 6 * 3600.0  # s, after which it wakes to compare its charge with the plan's
_CHARGE_ERROR = 0.05  # of the battery, beyond which it plans again
_LATE, _LATE_SHARE = 300.0, 0.3  # it plans again when it is late by so many seconds plus this share of the drive
_LANE = 4.0  # rover radii to each side of a route, in which its slopes are accepted
_MOST_ZONES = 100  # discs that mark such a lane
_TURN_STEP = math.radians(15)
_SETTLING = 1.5  # s after the wheels have stopped, before a wait or a stay begins


@dataclass
class ItineraryState:
    is_on: bool = True  # not while the rover keeps to an operator's own route
    is_given: bool = False  # whether the stops are an operator's, which the pilot does not change
    stops: list[Stop] = field(default_factory=list)  # still to come
    step: Literal["driving", "parking", "waiting", "staying", "done"] = "done"
    timetable: Timetable | None = None  # its last stops are those above
    track: Tracking | None = None  # of a turn toward the Sun
    stayed: float = 0.0  # s at the next site, since the last plan
    since: float = 0.0  # when the wheels stopped, or the last cycle of a wait or a stay


class Itinerary:
    def __init__(
        self,
        rover: Rover,
        limits: Limits,
        slam: Localiser,
        navigator: Navigator,
        link: OperatorLink,
        upkeep: Upkeep,
        period: float,
    ) -> None:
        self._rover, self._limits, self._localiser = rover, limits, slam
        self._navigator, self._link, self._upkeep = navigator, link, upkeep
        self._follower, mission = PathFollower(rover, limits, period, navigator.drives), rover.mission
        self._planner = OrbitalPlanner(rover.description, limits, mission) if mission.orbital_map else None
        if navigator.parts.planner and self._planner and not self._planner.chooses_time:
            self._planner = None  # the user's planner has the orbital map, and there are no waits to choose
        self.state = ItineraryState()

    @property
    def _here(self) -> Point:
        x, y = self._localiser.pose[:2, 3].tolist()
        return x, y

    @property
    def is_dozing(self) -> bool:
        """Whether a cycle in each `CHECK_PERIOD` is enough."""
        state = self.state
        if self._navigator.activity != "waiting" or not state.stops:
            return False
        stop = state.stops[0]
        end = stop.until if state.step == "waiting" else state.since + stop.stay - state.stayed
        is_asleep = state.step == "waiting" and self._rover.description.power
        return not is_asleep and self._rover.time < end - CHECK_PERIOD

    def obey(self, order: Order) -> bool:
        """Returns whether the order ends the present plan."""
        is_own_route = bool(order.route or order.pick)
        if is_new := is_own_route or bool(order.goal or order.cancel) or order.waypoints is not None:
            self.state = ItineraryState(not is_own_route, bool(order.stops), list(order.stops or ()))
        return is_new

    def update(self, places: list[Point], changed: bool, joints: JointReading) -> list[Point]:
        """One cycle. Returns the places that are left, of which the last always stays."""
        state, navigator = self.state, self._navigator
        if changed:
            self._begin(places)
        elif navigator.activity == "stopped":
            return places
        elif state.step == "parking":
            self._park(joints)
        elif state.step == "driving":
            if navigator.activity == "looking" and not navigator.state.surveyed and self._is_off_plan():
                self._plan_again(places)
            elif self._drive(joints):
                self._arrive()
        return self._places(places)

    def stand(self, places: list[Point]) -> list[Point]:
        """One cycle of a wait or a stay, which needs none of the sensors for driving."""
        state, now = self.state, self._rover.time
        passed = now - state.since
        if state.step == "waiting" and self._rover.description.power and not self._upkeep.read_power():
            state.since = now if passed > 2 * GAP else state.since  # it has just woken, and waits a little for one
            if now - state.since < GAP:
                return places
        if state.step == "staying" and passed < CHECK_PERIOD + GAP:  # or else the rover has been off
            state.stayed += passed
        if self._is_off_plan():
            self._plan_again(places)
        else:
            self._go_on()
        return self._places(places)

    def _places(self, places: list[Point]) -> list[Point]:
        return places[-max(sum(stop.is_site for stop in self.state.stops), 1) :]

    def _sites(self, places: list[Point]) -> list[Site]:
        """The mission's waypoints keep their stays and their numbers, for as long as the route is the mission's."""
        mission = self._rover.mission
        route = [*mission.waypoints, mission.goal]
        first = len(route) - len(places) if route[-len(places) :] == places else None
        stays = [*(() if first is None else mission.stays[first:]), *[0.0] * len(places)]
        names = [*(f"waypoint {(first or 0) + index}" for index in range(1, len(places))), "the goal"]
        return list(map(Site, names, places, stays))

    def _departure(self) -> Departure:
        now, timetable, power = self._rover.time, self.state.timetable, self._rover.description.power
        if reading := self._upkeep.read_power():
            return Departure(now, self._here, reading.charge, self._upkeep.temperatures(reading))
        expected = timetable.charge_at(now) if timetable else power.battery.charge if power else None
        return Departure(now, self._here, 1.0 if expected is None else expected)

    def _begin(self, places: list[Point]) -> None:
        """Plan the stops and set off. If a place is off the orbital map, the pilot drives as it does without one."""
        state, planner = self.state, self._planner
        self._rover.stop()
        if planner and not all(map(planner.terrain.map.covers, (self._here, *places))):
            planner = None
        if not (state.is_given and state.stops):
            sites, spent, state.stayed = self._sites(places), self._navigator.state.world.spent, 0.0
            state.stops = [Stop(place=site.place, stay=site.stay, is_site=True) for site in sites]
            try:
                if planner:
                    state.stops = list(planner.plan(self._departure(), sites, spent, self._rover.mission.reserve))
            except NoPlan as failure:
                state.step, state.stops = "done", []
                raise SafeStop(f"there is no plan: {failure}") from None
        state.timetable = None
        if planner:
            self._update_forecast()
        self._set_off()

    def _plan_again(self, places: list[Point]) -> None:
        """Plan with less and less reserve until a plan is found. If none is, the last plan stays."""
        state, mission, start = self.state, self._rover.mission, self._departure()
        assert self._planner
        first, is_there = state.stops[0], state.step != "driving"
        state.stops[0], state.stayed = first.model_copy(update={"stay": max(first.stay - state.stayed, 0.0)}), 0.0
        stays = (stop.stay for stop in state.stops if stop.is_site)
        sites = [site._replace(stay=stay) for site, stay in zip(self._sites(places), stays, strict=True)]
        start = start._replace(place=first.place) if is_there and first.is_site else start
        for reserve in dict.fromkeys((mission.reserve, mission.reserve / 2, 0.0) if self._planner.budget else (0.0,)):
            with contextlib.suppress(NoPlan):
                state.stops = list(self._planner.plan(start, sites, self._navigator.state.world.spent, reserve))
                break
        self._update_forecast()
        if not is_there or state.stops[0].place != first.place:
            self._set_off()
        elif state.step == "staying" and state.stops[0].until <= start.time:
            self._go_on()
        else:
            self._arrive()

    def _update_forecast(self) -> None:
        state, start = self.state, self._departure()
        assert self._planner
        state.timetable = self._planner.forecast(start, state.stops, self._navigator.state.world.spent)
        self._rover.operator.publish(state.timetable.report(start.place, state.stops))

    def _is_off_plan(self) -> bool:
        """Whether the charge or the time is so far from the plan's that another is due."""
        state, planner, timetable, now = self.state, self._planner, self.state.timetable, self._rover.time
        if state.is_given or not (planner and planner.chooses_time and timetable):
            return False
        if now < timetable.times[0] + CHECK_PERIOD:
            return False
        index = len(timetable.stop_times) - len(state.stops)
        left, due = timetable.stop_times[index - 1, 2] if index else timetable.times[0], timetable.stop_times[index, 0]
        if state.step == "driving":
            is_late = now > max(due + _LATE + _LATE_SHARE * (due - left), state.stops[0].until)
            if is_late or not planner.may_drive(now, self._here):
                return True
        reading, expected = self._upkeep.read_power(), timetable.charge_at(now)
        if not reading or expected is None:
            return False
        surplus, waits = reading.charge - expected, any(stop.until > now for stop in state.stops)
        return bool(surplus < -_CHARGE_ERROR or (surplus > _CHARGE_ERROR and waits and state.step != "staying"))

    def _tolerance(self) -> float:
        stops, tolerance, passing = self.state.stops, self._rover.mission.tolerance, PASSING * self._limits.reach
        if stops[0].is_site:
            return min(passing, tolerance) if stops[1:] else tolerance
        cell = self._planner.terrain.map.cell if self._planner else 0.0
        return max(passing, cell / 2 if stops[0].until else cell)

    def _set_off(self) -> None:
        state = self.state
        state.step, self._link.state.onward = "driving", tuple(stop.place for stop in state.stops[1:])
        self._navigator.go_to(state.stops[0].place, self._tolerance())
        if math.dist(self._here, state.stops[0].place) < self._tolerance() / 4:
            self._arrive()
        elif self._planner and state.timetable:
            self._allow_slopes(self._planner.terrain, np.array([self._here, state.stops[0].place]))

    def _allow_slopes(self, terrain: OrbitalTerrain, line: Floats) -> None:
        """Mark the slopes on a planned line as accepted, or the navigator would look for a way round them."""
        world, radius = self._navigator.state.world, max(terrain.map.cell, _LANE * self._limits.reach)
        points = resampled(line, radius)
        sloping = points[terrain.slope.flat[terrain.cells(points)] > self._limits.sure_slope / 2]
        world.zones = [zone for zone in world.zones if zone.kind != "planned"]
        for point in sloping[:_MOST_ZONES]:
            world.add_zone("planned", np.array([*point, radius]), self._rover.time)

    def _drive(self, joints: JointReading) -> bool:
        """Returns whether the rover is at the next stop. One that is no site, and cannot be reached, is left out."""
        stops = self.state.stops
        try:
            self._navigator.update(joints)
        except SafeStop as stop:
            if stops[0].is_site or not str(stop).startswith(BLOCKED):
                raise
            return True
        is_passed = bool(stops[1:]) and math.dist(self._here, stops[0].place) < self._tolerance() / 2
        return is_passed or self._navigator.activity == "arrived"

    def _arrive(self) -> None:
        state, stop, now, planner = self.state, self.state.stops[0], self._rover.time, self._planner
        self._rover.stop()
        if (end := max(stop.until, now) + stop.stay) <= now:
            return self._go_on()
        state.step, state.track, state.since = "parking", None, now
        if planner and planner.budget and not self._navigator.state.supervised:
            pose, cell = turning_pose(self._localiser.pose, self._limits), int(planner.terrain.cells(self._here))
            state.track = self._turn_toward(pose, planner.budget.best_heading(now, end, cell, pose[2]))
        return self._navigator.halt("driving", "turning to the Sun" if state.track else "parking")

    def _turn_toward(self, pose: Floats, heading: float) -> Tracking | None:
        """A turn on the spot, the shorter way round if that is clear."""
        limits, world, turn = self._limits, self._navigator.state.world, math.remainder(heading - pose[2], math.tau)
        if abs(turn) < _TURN_STEP / 2:
            return None
        terrain = world.local.terrain(pose[:2], 2 * limits.reach, limits) if world.local.grid.rows else None
        costs = footprint_costs(terrain, world, limits, bold=False) if terrain else None
        for angle in (turn, turn - math.copysign(math.tau, turn)):
            poses = pose + np.outer(np.linspace(0, angle, math.ceil(abs(angle) / _TURN_STEP) + 1), (0, 0, 1))
            if costs is None or max(pose_cost(costs, *one) for one in poses.tolist()) < FORBIDDEN:
                return Tracking(poses, np.zeros(len(poses)))
        return None

    def _park(self, joints: JointReading) -> None:
        """Finish any turn and then stand, since the localiser has to see the rover at rest before it hibernates."""
        state, X_WB = self.state, self._localiser.pose
        if track := state.track:
            self._follower.steer(track, turning_pose(X_WB, self._limits), tilt_of(X_WB), joints)
            if track.done or self._follower.is_held(track):
                self._rover.stop()
                state.track, state.since = None, self._rover.time
        elif self._rover.time >= state.since + _SETTLING:
            self._go_on()

    def _go_on(self) -> None:
        """At a stop: wait, or else stay, or else leave for the next."""
        state, stop, rover = self.state, self.state.stops[0], self._rover
        state.since = rover.time
        if rover.time < stop.until - 1e-6:
            state.step = "waiting"
            self._upkeep.lamps.rest()
            self._navigator.halt("waiting", f"waiting until {stop.until:,.0f} s")
            if rover.description.power:
                rover.hibernate(min(stop.until, rover.time + _LONGEST_SLEEP), wait=False)
        elif state.stayed < stop.stay - 1e-6:
            state.step = "staying"
            self._upkeep.lamps.rest()
            self._navigator.halt("waiting", f"working at a site for {stop.stay:,.0f} s")
        elif state.stops[1:]:
            state.stops, state.stayed = state.stops[1:], 0.0
            self._set_off()
        else:
            state.step, state.stops, state.stayed = "done", [], 0.0
            self._navigator.halt("arrived")
