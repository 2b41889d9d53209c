"""The rover's end of the link to its operator."""

from typing import NamedTuple

from grouser.interface.backend import Backend
from grouser.interface.guidance import Order, Report


class Inbox(NamedTuple):
    present: bool  # whether anybody is there to answer requests
    orders: list[Order]


class Operator:
    """`rover.operator`: the rover's end of the link to its operator. Neither method waits."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def publish(self, report: Report) -> None:
        """Send one of the pilot's reports, such as a `Status`, `Plan` or `Request`."""
        self._backend.call("publish", {"kind": type(report).__name__, "report": report.as_json()})

    def collect(self) -> Inbox:
        """Return whether an operator is present, and the orders since the last call, oldest first."""
        inbox = self._backend.call("orders", {})
        return Inbox(inbox["present"], [Order.model_validate(order) for order in inbox["orders"]])
