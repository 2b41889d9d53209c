"""The ground station at the far end of a radio link. Reports reach it late, and its orders reach the rover late.

During an outage, reports wait on board. Orders are repeated from the ground, so they arrive in order as soon as contact
returns.
"""

import json
import math
from typing import Any

from grouser.dynamics.protocol import Dynamics
from grouser.interface.guidance import Report, Request, Resolution, Snapshot, Status
from grouser.links.radio import RadioChannel, StoringChannel
from grouser.simulation.ground_station import GroundStation
from grouser.simulation.link.transceiver import Transceiver
from grouser.simulation.progress import RouteProgress
from grouser.simulation.truth import Truth
from grouser.support.errors import InputError

MAX_WAITING = 10_000  # orders or reports
_SHARES = {"status": 0.15, "reports": 0.85}  # of the downlink
_MAX_IN_FLIGHT = {"status": 2000, "reports": 100}  # so that a long delay does not use much memory


class RemoteStation(GroundStation):
    """`onboard` is the rover's own station, which the pilot talks to at once, and by which the run is judged.

    Orders, requests and resolutions are never lost. Of the other reports, the newest of each kind is sent.
    """

    def __init__(
        self, onboard: GroundStation, radio: Transceiver, engine: Dynamics, truth: Truth, progress: RouteProgress
    ) -> None:
        self._onboard, self._radio, self._engine = onboard, radio, engine
        super().__init__(truth, progress, lambda _, order: self._send_order(order))
        self.services, self.actions = {}, {}
        self.resume()
        onboard.listeners.append(self._send_report)
        onboard.awaits_orders = lambda: len(self._uplink) > 0

    def resume(self) -> None:
        blank = {"orders": [], "track": [], "snapshots": {}, "unsent": {}, "last_sent": {}, "outage": False}
        self.state |= blank | self.state
        self._uplink = RadioChannel[dict[str, Any]](state=self.state.setdefault("uplink", {}))
        self._downlinks = {
            name: StoringChannel[list[Any]](share, MAX_WAITING, state=self.state.setdefault(f"downlink/{name}", {}))
            for name, share in _SHARES.items()
        }

    def disconnect(self) -> None:
        """For a run whose operator has another way to the rover."""
        if self._send_report in self._onboard.listeners:
            self._onboard.listeners.remove(self._send_report)

    @property
    def attended(self) -> bool:
        return self._onboard.attended

    @attended.setter
    def attended(self, attended: bool) -> None:
        self._onboard.attended = attended

    @property
    def track(self) -> list[list[float]]:
        return self._onboard.track

    def _compare(self, status: Status) -> None:
        """The truth is compared on board, at the time of the status."""

    @property
    def has_orders(self) -> bool:
        return self._onboard.has_orders

    @property
    def in_use(self) -> bool:
        return self._onboard.in_use

    def _send_order(self, order: dict[str, Any]) -> None:
        if len(self._uplink) >= MAX_WAITING:
            raise InputError(f"order: {MAX_WAITING:,} orders have yet to reach the rover; wait for contact")
        self._uplink.send(self._radio.link, self._engine.time, order, len(json.dumps(order)))
        self.exchange()

    def _send_report(self, report: Report) -> None:
        kind, unsent = type(report).__name__, self.state["unsent"]
        if isinstance(report, Request | Resolution):
            plan = [unsent.pop("Plan")] if "Plan" in unsent else []  # to which a request refers
            self._send_down("reports", [*plan, [kind, report.as_json()]])
        elif not isinstance(report, Snapshot):
            unsent[kind] = [kind, report.as_json()]
        elif (key := f"{kind}/{report.subject}") not in unsent or report.findings >= unsent[key][1]["findings"]:
            unsent[key] = [kind, report.as_json()]
        self.exchange()

    def _send_down(self, channel: str, reports: list[list[Any]]) -> None:
        link, now = self._radio.link, self._engine.time
        self.state["last_sent"][channel] = now
        waiting = [self._downlinks[channel].post(link, now, one, len(json.dumps(one))) for one in reports]
        self._radio.store(8 * sum(waiting))

    def _unsent_for(self, channel: str) -> list[str]:
        return [key for key in self.state["unsent"] if (key == "Status") == (channel == "status")]

    def _next_turn(self, channel: str) -> float:
        """When a channel may take its unsent reports."""
        link = self._radio.link
        if link.outage or not self._unsent_for(channel):
            return math.inf
        spaced = self.state["last_sent"].get(channel, -math.inf) + link.delay / _MAX_IN_FLIGHT[channel]
        return float(max(self._downlinks[channel].busy_until, spaced))

    def next_exchange(self) -> float:
        if (is_out := bool(self._radio.link.outage)) != self.state["outage"]:
            return self._engine.time
        due = min(one.next_arrival for one in self._downlinks.values())
        if is_out:
            return due
        return min(due, self._uplink.next_arrival, *map(self._next_turn, _SHARES if self.state["unsent"] else ()))

    def exchange(self) -> None:
        """Send what has its turn, and deliver what has arrived at either end."""
        link, now, steps_until = self._radio.link, self._engine.time, self._engine.steps_until
        if bool(link.outage) != self.state["outage"]:
            self.state["outage"] = bool(link.outage)
            self._radio.store(8 * sum(one.follow(link, now) for one in self._downlinks.values()))
        for name, channel in self._downlinks.items():
            if (turn := self._next_turn(name)) < math.inf and steps_until(turn) <= 0:
                self._send_down(name, [self.state["unsent"].pop(key) for key in self._unsent_for(name)])
            while len(channel) and steps_until(channel.next_arrival) <= 0:
                self._receive(*channel.pop())
        while len(self._uplink) and not link.outage and steps_until(self._uplink.next_arrival) <= 0:
            self._onboard.deliver(self._uplink.pop())
