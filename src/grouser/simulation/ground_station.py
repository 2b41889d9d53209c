"""The operator's end of the link to a pilot, whether that is in process or in another."""

import math
from collections.abc import Callable
from typing import Any

from grouser.interface.guidance import REPORTS, Chart, Forecast, Order, Plan, Report, Request, Snapshot, Status
from grouser.sensors.device import Act, DeviceBase
from grouser.simulation.progress import RouteProgress
from grouser.simulation.truth import Truth
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import validate

_TRACK_SPACING = 0.25  # m between the kept estimates, until there are too many
_LONGEST_TRACK = 4000
_CHART_SPACING = 100  # cells that the rover moves between the charts that are kept; each reaches 400


class GroundStation(DeviceBase):
    """`sim.ground_station`: the operator's end of the link to the pilot, which is Grouser's bundled autonomy."""

    def __init__(self, truth: Truth, progress: RouteProgress, act: Act) -> None:
        super().__init__()
        self._truth, self._progress, self._act = truth, progress, act
        self._attended = False
        #: Whether orders are on their way over a radio link.
        self.awaits_orders: Callable[[], bool] = lambda: False
        #: Each is called with every report, in the midst of the pilot's cycle: it may order, but not wait or save.
        self.listeners: list[Callable[[Report], None]] = []
        self.state |= {"orders": [], "track": [], "spacing": _TRACK_SPACING, "snapshots": {}}
        self.services |= {"publish": self._receive, "orders": self._hand_over}
        self.actions["order"] = self._post

    @property
    def attended(self) -> bool:
        """Whether requests wait for an answer instead of taking their default.

        While it is set, the run continues after the pilot arrives or stops.
        """
        return self._attended

    @attended.setter
    def attended(self, attended: bool) -> None:
        self._attended = attended

    @property
    def status(self) -> Status | None:
        """The pilot's newest status."""
        return Status.model_validate(self.state["Status"]) if "Status" in self.state else None

    @property
    def findings(self) -> list[str]:
        """Internal: the failures that the pilot has noticed."""
        return list(self.state.get("Status", {}).get("findings", ()))

    @property
    def plan(self) -> Plan | None:
        return Plan.model_validate(self.state["Plan"]) if "Plan" in self.state else None

    @property
    def first_plan(self) -> Plan | None:
        """The pilot's first plan that had a route."""
        return Plan.model_validate(self.state["first_plan"]) if "first_plan" in self.state else None

    @property
    def forecasts(self) -> list[Forecast]:
        """Internal: the first of the pilot's plans on its orbital map, and the newest if there was another."""
        return [Forecast.model_validate(one) for one in self.state.get("forecasts", ())]

    @property
    def charts(self) -> list[Chart]:
        """The pilot's maps, with the newest last."""
        return [Chart.model_validate(chart) for _, chart in self.state.get("charts", ())]

    @property
    def request(self) -> Request | None:
        """The request that waits for an answer."""
        return Request.model_validate(self.state["Request"]) if "Request" in self.state else None

    @property
    def snapshots(self) -> list[Snapshot]:
        """Internal: for each subject, the picture with the most findings."""
        return [Snapshot.model_validate(snapshot) for snapshot in self.state["snapshots"].values()]

    @property
    def track(self) -> list[list[float]]:
        """Internal: rows of time, estimated x, y, z and heading, true x, y, z and heading, and then the estimated and
        the true pitch and roll. The last is the newest.
        """
        return [*self.state["track"], self.state["fix"]] if "fix" in self.state else []

    @property
    def pose_at_status(self) -> tuple[float, ...] | None:
        """Internal: the true x, y, z, roll, pitch and heading at the time of `status`."""
        fix = self.state.get("fix", ())
        return (*fix[5:8], fix[12], fix[11], fix[8]) if len(fix) > 12 else None

    @property
    def has_orders(self) -> bool:
        """Internal: whether any order waits for the pilot to collect it."""
        return bool(self.state["orders"]) or self.awaits_orders()

    @property
    def in_use(self) -> bool:
        """Internal: whether anybody attends, or has given an order."""
        return bool(self.attended or self.has_orders or self.state.get("Status", {}).get("goal"))

    @property
    def finished(self) -> bool:
        """Internal: whether the pilot has arrived or stopped, and nobody is there to send it on."""
        activity = self.state.get("Status", {}).get("activity")
        return activity in ("arrived", "stopped") and not self.attended and not self.has_orders

    def order(self, order: Order | None = None, **keys: Any) -> None:
        """Send an order made of any of these keys.

        `goal` and `waypoints` set the destination, and `cancel=True` drops it. `pick` is the index of a candidate
        route; picking `direct` allows the doubtful obstacles on it. `route` is your own line. `mode` is `autonomous`,
        `supervised` or `manual`, in which the pilot releases the motors but keeps its pose and map. `solver_iterations`
        limits the settling solver, 30 by default.
        """
        order = order or validate(Order, keys, "order")
        request = self.request
        if request and order.request == request.id:
            if order.choice not in request.options:
                raise InputError(f"order: {unknown_name('choice', order.choice, request.options)}")
            for joint in (order.angles or {}).keys() - request.angles.keys():
                raise InputError(f"order: angles: {unknown_name('joint', joint, request.angles)}")
        self.deliver(order.as_json())

    def deliver(self, order: dict[str, Any]) -> None:
        """Internal: pass on an order that has been checked."""
        if "Request" in self.state and order.get("request") == self.state["Request"]["id"]:
            del self.state["Request"]
        self._act("order", order)

    def answer(self, choice: str, **keys: Any) -> None:
        """Answer the waiting request, with `goal` or `angles` if the choice needs them."""
        if not (request := self.request):
            raise InputError("there is no request to answer; wait until its request is not None")
        self.order(request=request.id, choice=choice, **keys)

    def _post(self, order: dict[str, Any]) -> None:
        self.state["orders"].append(order)
        self._progress.obey(order)

    def _hand_over(self) -> dict[str, Any]:
        orders, self.state["orders"] = self.state["orders"], []
        return {"present": self.attended, "orders": orders}

    def _receive(self, kind: str, report: Any) -> None:
        if kind not in REPORTS:
            raise InputError(f"publish: {unknown_name('report', kind, REPORTS)}")
        message: Report = validate(REPORTS[kind], report, "publish")
        state = self.state
        if isinstance(message, Snapshot):
            if message.findings >= state["snapshots"].get(message.subject, {}).get("findings", 0):
                state["snapshots"][message.subject] = report
        elif isinstance(message, Chart):
            self._file_chart(report, message.hazards.cell)
        elif isinstance(message, Forecast):
            state |= {"forecasts": [*state.get("forecasts", [])[:1], report], "plans": state.get("plans", 0) + 1}
        elif isinstance(message, Status | Plan | Request):
            state[kind] = report
        else:
            state.pop("Request", None)
        if isinstance(message, Plan) and message.candidates:
            state.setdefault("first_plan", report | {"hazards": None})
        if isinstance(message, Status):
            self._compare(message)
        for listener in self.listeners:
            listener(message)

    def _file_chart(self, chart: Any, cell: float) -> None:
        kept = self.state.get("charts", [])
        if len(kept) == 1 or (kept and math.dist(kept[-2][0], kept[-1][0]) > _CHART_SPACING * cell):
            kept = [*kept, None]
        self.state["charts"] = [*kept[:-1], [self._truth.position[:2].tolist(), chart]]

    def _compare(self, status: Status) -> None:
        state, truth = self.state, self._truth
        state["fix"] = fix = [status.time, *status.position, status.heading, *truth.position.tolist(), truth.heading]
        fix += [status.pitch, status.roll, truth.pitch, truth.roll]
        if not state["track"] or math.dist(state["track"][-1][1:3], fix[1:3]) >= state["spacing"]:
            state["track"].append(fix)
        if len(state["track"]) > _LONGEST_TRACK:
            state["track"], state["spacing"] = state["track"][::2], 2 * state["spacing"]
