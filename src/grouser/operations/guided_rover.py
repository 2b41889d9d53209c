"""One rover of a guided run: both ends of its radio link, and its operator's log."""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grouser.autonomy.planning.orbital.forecast import Departure
from grouser.interface.guidance import Plan, Report
from grouser.links.radio import RadioLink
from grouser.links.radio_settings import RadioSettings
from grouser.operations.commands import Command
from grouser.operations.energy_forecast import EnergyForecaster
from grouser.operations.executive import OnboardExecutive
from grouser.operations.ground_map import GroundMap
from grouser.operations.onboard_link import OnboardLink
from grouser.operations.previews import CameraPreviews
from grouser.operations.schedule import Scheduler, TaskSchedule
from grouser.operations.traffic import RadioTraffic
from grouser.operations.view import OperatorView
from grouser.records.history import Row
from grouser.records.journal import RECENT_EVENTS, Journal
from grouser.rovers.kinds import rover_radius
from grouser.simulation.decision_log import DecisionLog
from grouser.simulation.placed_sun import PlacedSun
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.simulation.tasks import Task
from grouser.support.errors import InputError
from grouser.world.sun import Sun

TELEMETRY_PERIOD = 0.05  # s


class GuidedRover:
    """`label` is the prefix of this rover's entries in the journal. It is empty unless several rovers are guided."""

    def __init__(self, scene: Scene, entity: RoverEntity, ground_map: GroundMap, journal: Journal, label: str) -> None:
        self.scene, self.entity, self.name, self.label = scene, entity, entity.name, label
        self._map, self._journal = ground_map, journal
        #: Whether the rover has what the bundled pilot needs.
        self.piloted = entity.pilot is not None
        self.executive = OnboardExecutive(scene, entity, self.piloted)
        self.link = OnboardLink(scene, entity)
        radio = self.link.now(RadioLink(scene.scenario.radio, scene.scenario.seed))
        self.traffic = RadioTraffic(radio, self.executive.telemetry(), rover_radius(entity.kind.description))
        self.traffic.goal = entity.onboard.mission.goal
        self.previews = CameraPreviews(scene, entity)
        self.scheduler = Scheduler(entity) if self.piloted else None
        self.cases = DecisionLog(entity, journal, label)
        #: What the operator has done and has been told, oldest first.
        self.events: deque[Row] = deque(maxlen=RECENT_EVENTS)
        #: Gives the forecaster for the energy of a new plan's routes. The console puts in one that never waits.
        self.route_forecaster: Callable[[], EnergyForecaster] = lambda: ground_map.forecaster(entity)
        #: Whether the command that is being given continues the previous one, and replaces its row in the log.
        self.continues = False
        self._logged_failure: str | None = None
        entity.ground_station.attended = True
        entity.ground_station.listeners.append(self._send_down)

    @property
    def time(self) -> float:
        return self.scene.physics.time

    @property
    def outcome(self) -> str | None:
        return "diverged" if self.scene.physics.diverged else self.entity.outcome

    @property
    def known_sun(self) -> Sun:
        """The Sun as the operator knows it: the scenario's, until telemetry shows that an instructor has moved it."""
        return PlacedSun.of(self.scene.sun, self.traffic.view.telemetry.sun, self.scene.ground.north_deg)

    def send(self, command: Command, text: str) -> None:
        self.traffic.command(self.time, command, text)
        self.exchange()

    def _send_down(self, report: Report) -> None:
        self.traffic.report(self.time, self.executive.labelled(report) if isinstance(report, Plan) else report)

    def next_exchange(self) -> float:
        """When `exchange` is next due. A rover that is asleep or at rest without contact skips its telemetry ticks."""
        scene, traffic = self.scene, self.traffic
        tick = (math.floor(self.time / TELEMETRY_PERIOD + 1e-6) + 1) * TELEMETRY_PERIOD
        if not traffic.radio.outage:
            return min(tick, traffic.uplink.next_arrival)
        is_quiet = scene.physics.resting and self.executive.is_idle() and not self.previews.is_on
        if self.entity.is_awake and not is_quiet:
            return tick
        return max(tick, min(traffic.next_arrival, scene.housekeeping.state.get("due", tick)))

    def exchange(self) -> None:
        """Deliver the messages that have arrived at either end of the link, and send telemetry and pictures if due."""
        now, traffic = self.time, self.traffic
        if self.scene.physics.diverged:
            return
        traffic.follow(self.link.now(traffic.radio), now)
        while not traffic.radio.outage and traffic.uplink.has_arrival(now):
            self.executive.execute(traffic.uplink.pop())
            traffic.follow(self.link.now(traffic.radio), now)  # the command may have put the rover to sleep
        if self.entity.is_awake:
            self.executive.update(traffic.radio.in_contact(now))
            traffic.offer_telemetry(now, self.executive.telemetry)
            if self.previews.is_due():
                traffic.offer_pictures(now, self.previews.capture, self.link.room - traffic.stored)
        else:
            self.executive.forget_drive()
        stored, traffic.stored = traffic.stored, 0.0
        self.link.store(stored)
        before = traffic.view
        traffic.receive(now)
        self._take_in(before)

    def _take_in(self, before: OperatorView) -> None:
        """Forecast the energy of a new plan's routes, and log what has just arrived."""
        view, old = self.traffic.view, before.telemetry
        if view.plan and view.plan is not before.plan and view.routes:
            forecaster, heading = self.route_forecaster(), view.plan.heading
            is_supervised = self.traffic.mode == "supervised"
            routes = [
                route.model_copy(update={"energy": forecaster.route(route.points, heading, is_supervised)})
                for route in view.routes
            ]
            earlier = [one.names for one in self.traffic.plans if one.destination == view.plan.destination][-1:]
            names = tuple(dict.fromkeys([*itertools.chain(*earlier), *(route.name for route in routes)]))
            self.traffic.plans.append(view.plan.model_copy(update={"candidates": tuple(routes), "names": names}))
            self.traffic.view = replace(view, plan=self.traffic.plans[-1])
        if view.request and view.request is not before.request:
            self.tell("request", view.request.text)
        if view.telemetry.outcome and view.telemetry.outcome != old.outcome:
            self.tell("mishap", view.telemetry.outcome.replace("_", " ").capitalize())
        if (status := view.telemetry.status) and status is not old.status:
            for finding in status.findings[len(old.status.findings) if old.status else 0 :]:
                self.log("finding", f"The pilot reports that {finding}")
        for name, arm in view.telemetry.arms.items():
            if arm.refusal and arm.refusals > old.arms[name].refusals:
                self.log("refusal", arm.refusal.text, {"arm": name})
        if (refusal := view.telemetry.refusal) and refusal != old.refusal:
            self.log("refusal", refusal.text)

    def tell(self, kind: str, text: str) -> None:
        """Add an event to the operator's log only. The journal recorded it earlier, when it happened."""
        self.events.append({"time": self.time, "kind": kind, "operator": "", "text": text, "data": None})

    def log(self, kind: str, text: str, data: Any = None, operator: str = "") -> None:
        if self.continues and kind == "command":
            self._journal.amend(self.label + text, data)
        else:
            self.events.append(self._journal.log(self.time, kind, self.label + text, data, operator))

    def log_failure(self) -> None:
        outcome, view = self.outcome, self.traffic.view
        if outcome and outcome != self._logged_failure:
            why = f", because {self.entity.reason}" if self.entity.reason else ""
            self._journal.log(self.time, "mishap", self.label + outcome.replace("_", " ").capitalize() + why)
            self.cases.close_all(outcome)
        self._logged_failure = outcome
        if outcome == "diverged":  # time has stopped, so no telemetry could arrive: tell the view directly
            self.traffic.view = replace(view, telemetry=replace(view.telemetry, outcome="diverged"))

    def set_radio(self, settings: RadioSettings) -> None:
        self.traffic.follow(self.link.tuned(self.traffic.radio, settings), self.time)
        self.exchange()

    def is_cut_off(self) -> bool:
        """Whether nothing can ever reach the operator again, so that waiting is of no use."""
        traffic = self.traffic
        if not traffic.radio.outage or traffic.next_arrival < math.inf:
            return False
        return self.link.is_lost_for_good(self.executive.is_idle())

    def require_pilot(self) -> None:
        if not self.piloted:
            name = self.entity.kind.description.name
            raise InputError(
                f"rover {name} can only be driven by hand: the pilot needs wheels, and a stereo pair or a lidar"
            )

    def is_idle(self) -> bool:
        """Whether the operator can see that nothing more will happen without a new command."""
        view = self.traffic.view
        telemetry, status = view.telemetry, view.telemetry.status
        informed = status and not self.traffic.pending and status.time > telemetry.obeyed_at
        finished = view.activity == "stopped" or (view.activity in ("arrived", "idle") and not telemetry.agenda)
        return bool(telemetry.outcome or (informed and finished and self.are_arms_at_rest()))

    def are_arms_at_rest(self) -> bool:
        """Whether the operator can see that the arms have done all that they were told."""
        return not self.traffic.pending and not any(arm.moving for arm in self.traffic.view.telemetry.arms.values())

    def scheduling_job(self, tasks: tuple[Task, ...], propose: bool) -> Callable[[], TaskSchedule]:
        """A function that makes a schedule from the present state. It is slow, and may be called in another thread."""
        self.require_pilot()
        assert self.scheduler
        scheduler, departure, heading = self.scheduler, self.departure(), self.traffic.view.pose.heading
        forecaster = self._map.forecaster(self.entity)
        return lambda: scheduler.schedule(departure, heading, tasks, forecaster, propose)

    def departure(self) -> Departure:
        """The rover as the operator last knew it, at the time when a command that is sent now reaches it."""
        view, time = self.traffic.view, self.time + self.traffic.radio.delay
        charge = 1.0 if view.telemetry.charge is None else view.telemetry.charge
        return Departure(time, view.pose.position[:2], charge, view.telemetry.temperatures)
