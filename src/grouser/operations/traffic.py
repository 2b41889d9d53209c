"""The messages in flight between the rover and its operator, and the view made of those that have arrived."""

from collections.abc import Callable
from dataclasses import replace

from grouser.interface.guidance import Chart, Plan, Report, Request, Resolution
from grouser.links.radio import RadioChannel, RadioLink
from grouser.operations.commands import Command, Telecommand
from grouser.operations.view import JpegImage, OperatorView, Telemetry
from grouser.support.settings import Point

# Limits on the messages in flight, so that a long delay does not use much memory.
_MAX_TELEMETRY, _MAX_PLANS, _MAX_PICTURES = 2000, 200, 200


class RadioTraffic:
    """Telemetry, the pilot's reports and pictures each have a share of the downlink, so that none starves another.

    Only the newest telemetry, plan, map and pictures are sent, when their channel is free. Commands, requests and
    resolutions are never lost.
    """

    def __init__(self, radio: RadioLink, view: OperatorView) -> None:
        self.radio, self.view = radio, view
        self.uplink: RadioChannel[Telecommand] = RadioChannel()
        #: The commands that no telemetry has yet confirmed, each with its time of arrival.
        self.pending: list[tuple[float, Telecommand]] = []
        #: The goal and the settling solver's limit that were last ordered.
        self.goal: Point | None = None
        self.solver_iterations: int | None = None
        self._telemetry: RadioChannel[Telemetry] = RadioChannel(0.15, reliable=False)
        self._reports: RadioChannel[Plan | Chart | Request | Resolution] = RadioChannel(0.25)
        self._pictures: RadioChannel[dict[str, JpegImage]] = RadioChannel(0.6, reliable=False)
        self._unsent: dict[type, Plan | Chart] = {}
        self._last_sent = dict.fromkeys(("telemetry", "plan", "pictures"), -float("inf"))
        self._commands = 0

    def set_radio(self, radio: RadioLink, now: float) -> None:
        self.radio = radio
        for channel in (self.uplink, self._telemetry, self._reports, self._pictures):
            channel.limit_delay(now, radio.settings.fixed_delay)
        self.pending = [(min(due, now + radio.settings.fixed_delay), sent) for due, sent in self.pending]

    def command(self, now: float, command: Command) -> None:
        self._commands += 1
        sent = Telecommand(self._commands, command)
        self.pending.append((self.uplink.send(self.radio, now, sent, sent.size), sent))

    def report(self, now: float, report: Report) -> None:
        if isinstance(report, Plan | Chart):
            self._unsent[type(report)] = report
        elif isinstance(report, Request | Resolution):
            self._send_newest(now, Plan)  # so that a request arrives with the plan that it refers to
            self._reports.send(self.radio, now, report, len(report.model_dump_json()))

    def offer_telemetry(self, now: float, sample: Callable[[], Telemetry]) -> None:
        if self._telemetry.idle(now) and self._is_time_for("telemetry", now, _MAX_TELEMETRY):
            telemetry = sample()
            self._telemetry.send(self.radio, now, telemetry, telemetry.size)
        if self._unsent and self._reports.idle(now) and self._is_time_for("plan", now, _MAX_PLANS):
            self._send_newest(now, Plan, Chart)

    def offer_pictures(self, now: float, take: Callable[[], dict[str, JpegImage]]) -> None:
        if self._pictures.idle(now) and self._is_time_for("pictures", now, _MAX_PICTURES):
            pictures = take()
            self._pictures.send(self.radio, now, pictures, sum(len(picture.jpeg) for picture in pictures.values()))

    def receive(self, now: float) -> None:
        view = self.view
        for telemetry in self._telemetry.receive(now)[-1:]:
            view = replace(view, telemetry=telemetry)
            self.pending = [(due, sent) for due, sent in self.pending if sent.number > telemetry.obeyed]
        for pictures in self._pictures.receive(now):
            view = replace(view, pictures=view.pictures | pictures)
        for report in self._reports.receive(now):
            if isinstance(report, Plan):
                view = replace(view, plan=report)
            elif isinstance(report, Chart):
                view = replace(view, chart=report)
            elif isinstance(report, Request):
                view = replace(view, request=report)
            else:
                view = replace(view, request=None, resolution=report)
        self.view = view

    def _send_newest(self, now: float, *kinds: type) -> None:
        for report in [self._unsent.pop(kind) for kind in kinds if kind in self._unsent]:
            self._reports.send(self.radio, now, report, len(report.model_dump_json()))

    def _is_time_for(self, kind: str, now: float, max_in_flight: int) -> bool:
        due = now >= self._last_sent[kind] + self.radio.settings.fixed_delay / max_in_flight
        if due:
            self._last_sent[kind] = now
        return due
