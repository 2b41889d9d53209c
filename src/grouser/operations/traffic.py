"""The messages in flight between the rover and its operator, and the view made of those that have arrived."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from grouser.interface.guidance import Chart, Order, PilotMode, Plan, Report, Request, Resolution
from grouser.links.radio import RadioChannel, RadioLink, StoringChannel
from grouser.operations.commands import Command, Pick, Telecommand, changes_destination
from grouser.operations.sightings import Sightings
from grouser.operations.view import JpegImage, LidarScan, OperatorView, RoutePlan, Telemetry
from grouser.simulation.kind import Drive
from grouser.simulation.link.transceiver import FAILURES
from grouser.support.errors import InputError
from grouser.support.settings import Point

# Limits on the messages in flight, so that a long delay does not use much memory.
_MAX_TELEMETRY, _MAX_PLANS, _MAX_PICTURES = 2000, 200, 200
_MAX_WAITING = 10_000  # commands, or reports
_STORED_PICTURE_PERIOD = 10.0  # s between the pictures that are kept during an outage
_PLANS_KEPT = 4

Pictures = dict[str, JpegImage | LidarScan]


class RadioTraffic:
    """Telemetry, the pilot's reports and pictures each have a share of the downlink, so that none starves another.

    Only the newest telemetry, plan, map and pictures are sent, when their channel is free. Commands, requests and
    resolutions are never lost. During an outage, they and some pictures wait for contact.
    """

    def __init__(self, radio: RadioLink, first: Telemetry, radius: float) -> None:
        self._sightings = Sightings(first, radius)
        self.radio, self.view = radio, OperatorView(first, sighted=first.scene)
        self.uplink: RadioChannel[Telecommand] = RadioChannel()
        #: The commands that no telemetry has yet confirmed, each with its time of arrival.
        self.pending: list[tuple[float, Telecommand]] = []
        #: The confirmed commands that the pilot's status does not show yet, followed by the pending ones.
        self.unsettled: list[tuple[float, Telecommand]] = []
        #: The last few plans that have arrived, since the operator may pick from one that has just been replaced.
        self.plans: deque[RoutePlan] = deque(maxlen=_PLANS_KEPT)
        #: What was last ordered: the mode, the goal, a route's destination and name, and the settling solver's limit.
        self.mode: PilotMode = "manual"
        self.picked: tuple[int, str] | None = None
        self.goal: Point | None = None
        self.solver_iterations: int | None = None
        self._telemetry: RadioChannel[Telemetry] = RadioChannel(0.15, reliable=False)
        self._reports: StoringChannel[Plan | Chart | Request | Resolution] = StoringChannel(0.25, _MAX_WAITING)
        self._pictures: StoringChannel[Pictures] = StoringChannel(0.6, _MAX_PICTURES, reliable=False)
        #: The bits that were queued on board since they were last added to the rover's data store.
        self.stored = 0.0
        #: When the last outage began.
        self.lost_at = 0.0
        self._picture_size = 0
        self._unsent: dict[type, Plan | Chart] = {}
        self._last_sent = dict.fromkeys(("telemetry", "plan", "pictures"), -math.inf)
        self._commands = self._destination_command = 0
        self._outages = [(-math.inf, radio.outage)]  # each change of the outage, with when the operator learns of it

    def follow(self, radio: RadioLink, now: float) -> None:
        """Take up a change in the link, such as the start or the end of an outage."""
        before, self.radio = self.radio, radio
        if radio.settings is not before.settings and radio.settings != before.settings:
            for channel in (self.uplink, self._telemetry, self._reports, self._pictures):
                channel.limit_delay(now, radio.delay)
            self._reschedule(lambda due: min(due, now + radio.delay))
            self._outages = [(min(time, now + radio.delay), outage) for time, outage in self._outages]
        if radio.outage != before.outage:
            self._outages.append((now + radio.delay, radio.outage))
        if bool(radio.outage) != bool(before.outage):
            self.stored += 8 * (self._reports.follow(radio, now) + self._pictures.follow(radio, now))
            if radio.outage:
                self.lost_at = now
                self._telemetry.recall(now)
            else:
                self._reschedule(lambda due: max(due, now) if due > self.lost_at else due)

    def _reschedule(self, moved: Callable[[float], float]) -> None:
        for commands in (self.pending, self.unsettled):
            commands[:] = [(moved(due), sent) for due, sent in commands]

    def heard_outage(self, now: float) -> str:
        """Why the operator hears nothing, if that is so. A rover that has failed cannot say why."""
        while len(self._outages) > 1 and self._outages[1][0] <= now + 1e-9:
            del self._outages[0]
        return "the cause is not known" if (outage := self._outages[0][1]) in FAILURES else outage

    def is_current(self, plan: RoutePlan) -> bool:
        """Whether a plan leads to where the rover was last sent."""
        return plan.ordered_by == self._destination_command and plan.destination >= self.view.telemetry.destination

    def command(self, now: float, command: Command, text: str) -> None:
        """Send a command at once. During an outage, the ground repeats it until there is contact."""
        # A drive may be a stop, which is never refused. It takes the place of a drive just before it.
        if len(self.uplink) >= _MAX_WAITING and self.radio.outage:
            if not isinstance(command, Drive):
                raise InputError(f"{_MAX_WAITING:,} commands have yet to reach the rover; wait for contact, or go back")
            if isinstance(self.pending[-1][1].command, Drive):
                self.uplink.withdraw()
                del self.pending[-1], self.unsettled[-1]
        self._commands += 1
        sent = Telecommand(self._commands, command, text)
        self.pending.append((self.uplink.send(self.radio, now, sent, sent.size), sent))
        self.unsettled.append(self.pending[-1])
        if changes_destination(command):
            self._destination_command = self._commands
        if isinstance(command, Pick):
            self.picked = command.destination, command.route.name
        if isinstance(command, Order) and command.mode:
            self.mode = command.mode

    def report(self, now: float, report: Report) -> None:
        if isinstance(report, Plan | Chart):
            self._unsent[Plan if isinstance(report, Plan) else Chart] = report
        elif isinstance(report, Request | Resolution):
            self._send_newest(now, Plan)  # so that a request arrives with the plan that it refers to
            self._send_report(now, report)

    def offer_telemetry(self, now: float, sample: Callable[[], Telemetry]) -> None:
        if self.radio.outage:
            return
        if self._telemetry.idle(now) and self._is_time_for("telemetry", now, self.radio.delay / _MAX_TELEMETRY):
            telemetry = sample()
            self._telemetry.send(self.radio, now, telemetry, telemetry.size)
        if self._unsent and self._reports.idle(now) and self._is_time_for("plan", now, self.radio.delay / _MAX_PLANS):
            self._send_newest(now, Plan, Chart)

    def offer_pictures(self, now: float, take: Callable[[], Pictures], room: float) -> None:
        """`room` is the bits that the rover can still store."""
        outage, period = self.radio.outage, self.radio.delay / _MAX_PICTURES
        fits = len(self._pictures.waiting) < _MAX_PICTURES and 8 * self._picture_size < room
        if (fits if outage else self._pictures.idle(now)) and self._is_time_for(
            "pictures", now, _STORED_PICTURE_PERIOD if outage else period
        ):
            pictures = take()
            self._picture_size = sum(picture.size for picture in pictures.values())
            if not outage or 8 * self._picture_size <= room:
                self.stored += 8 * self._pictures.post(self.radio, now, pictures, self._picture_size)

    @property
    def next_arrival(self) -> float:
        """The time at which the next message reaches the operator."""
        return min(self._telemetry.next_arrival, self._reports.next_arrival, self._pictures.next_arrival)

    def receive(self, now: float) -> None:
        view = self.view
        for telemetry in self._telemetry.receive(now)[-1:]:
            view = replace(view, telemetry=telemetry, sighted=self._sightings.follow(telemetry))
            self.pending = [(due, sent) for due, sent in self.pending if sent.number > telemetry.obeyed]
            shown = telemetry.status.time if telemetry.status else math.inf
            self.unsettled = [one for one in self.unsettled if one[1].number > telemetry.obeyed or one[0] >= shown]
        for arrived in self._pictures.receive(now):
            pictures = {name: one for name, one in arrived.items() if isinstance(one, JpegImage)}
            scans = {name: one for name, one in arrived.items() if isinstance(one, LidarScan)}
            view = replace(view, pictures=view.pictures | pictures, scans=view.scans | scans)
        for report in self._reports.receive(now):
            if isinstance(report, RoutePlan):
                view = replace(view, plan=report)
            elif isinstance(report, Chart):
                view = replace(view, chart=report)
            elif isinstance(report, Request):
                view = replace(view, request=report)
            elif isinstance(report, Resolution):
                view = replace(view, request=None, resolution=report)
        self.view = view

    def _send_newest(self, now: float, *kinds: type) -> None:
        for report in [self._unsent.pop(kind) for kind in kinds if kind in self._unsent]:
            self._send_report(now, report)

    def _send_report(self, now: float, report: Plan | Chart | Request | Resolution) -> None:
        self.stored += 8 * self._reports.post(self.radio, now, report, len(report.model_dump_json()))

    def _is_time_for(self, kind: str, now: float, period: float) -> bool:
        due = now >= self._last_sent[kind] + period
        if due:
            self._last_sent[kind] = now
        return due
