"""The mission of fetching, for a rover whose arm has a gripper."""

import math

import numpy as np

from grouser.autonomy.fetching.detector import ItemDetector
from grouser.autonomy.fetching.mission import FetchMission
from grouser.autonomy.handling.handler import Handler
from grouser.autonomy.handling.jobs import Job
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.navigator import Navigator
from grouser.interface.messages import Fetch, Item, JointReading
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

_INSIDE = 0.6  # of the base's radius, within which items are set down
_APART = 2.0  # times the largest item's width, between the middles of two


class HandledFetchMission(FetchMission):
    """It searches and drives as `FetchMission` does, and leaves the last metre and the arm's work to a handler."""

    def __init__(
        self,
        rover: Rover,
        fetch: Fetch,
        detector: ItemDetector,
        navigator: Navigator,
        slam: Localiser,
        limits: Limits,
        handler: Handler,
    ) -> None:
        super().__init__(rover, fetch, detector, navigator, slam, limits)
        self._handler, self._items = handler, {item.name: item for item in fetch.items}

    @property
    def purpose(self) -> str:
        return self._handler.purpose or super().purpose

    @property
    def _wanted(self) -> list[Item]:
        return super()._wanted if self._handler.has_room else []

    @property
    def _reach(self) -> float:
        return self._handler.approach.parking.span

    @property
    def _arm_span(self) -> float:
        return 1.2 * self._reach

    def update(self, joints: JointReading) -> None:
        self.state.carried = [name for name in self._handler.aboard if name in self._items]
        if self.state.step == "handling":
            self._handle(joints)
        elif self._handler.is_stowed(joints):
            super().update(joints)

    def _handle(self, joints: JointReading) -> None:
        state, handler = self.state, self._handler
        if not handler.state.job:
            return handler.begin(self._next_job())
        job = handler.state.job
        if not handler.update(joints):
            return None
        state.carried = [name for name in handler.aboard if name in self._items]
        if handler.state.failure:
            self._count_attempt()
            state.looked_from = None
        elif job.delivers:
            state.delivered.append(job.item.name)
        if not job.delivers:
            self.detector.state.detections.pop(job.item.name, None)
        if job.delivers and state.carried and not handler.state.failure:
            return None
        state.step = "choosing"
        return None

    def _next_job(self) -> Job:
        state = self.state
        if state.target:
            return Job(self._items[state.target], self.detector.state.detections[state.target].place)
        held = self._handler.state.held  # after a failure, another item may have been in the way
        name = next(iter(held), state.carried[state.attempts.get("", 0) % len(state.carried)])
        return Job(self._items[name], np.append(self._free_place(), 0.0), delivers=True)

    def _free_place(self) -> Floats:
        """The middle of the base; or after that, a place beside the other items, if possible one in the arm's reach."""
        fetch, outside = self._fetch, self._handler.state.outside
        taken = [outside[name].pose[:2, 3] for name in self.state.delivered]
        apart = _APART * max(max(item.size[:2]) for item in fetch.items)
        rings = np.outer(np.linspace(0, _INSIDE, 7) * fetch.base_radius, np.exp(1j * np.linspace(0, math.tau, 24)))

        def fault(place: Floats) -> tuple[float, bool]:
            crowding = max([0.0, *(apart - math.dist(place, other) for other in taken)])
            return crowding, bool(taken) and not self._handler.approach.is_there(place)

        return min((np.add(fetch.base, (at.real, at.imag)) for at in rings.ravel()), key=fault)

    def _why_not(self, name: str) -> str:
        failure = self._handler.state.failure
        return failure if failure.startswith(name) else super()._why_not(name)
