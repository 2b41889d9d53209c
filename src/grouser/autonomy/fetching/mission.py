"""The mission of fetching: search, drive up to each item, pick it, and set them all down at the base.

The rover drives to the nearest item that it has seen, and looks again as it comes closer. While an item is missing, it
drives to the viewpoint that `search.py` chooses and looks all round. After a failed pick it looks again and comes
closer still.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from grouser.autonomy.fetching.detector import ItemDetector
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.safety import SafeStop
from grouser.interface.messages import Fetch, Item, JointReading
from grouser.interface.rover import Rover
from grouser.support.arrays import Array, Floats

_SURE_REACH = 0.88  # of the arm's, which leaves room for the error in an item's place
_SURE_RANGE = 3.0  # rover's reaches beyond the arm's, from within which a detection is good enough to pick by
_SETTLING = 1.0  # s after stopping, before the arm is used
_MAX_ATTEMPTS = 5  # at one item, or at the base
_MAX_FAILED_DRIVES = 4  # drives in a row that the navigator gives up without getting anywhere


@dataclass
class FetchState:
    step: Literal["choosing", "looking", "driving", "handling", "done"] = "choosing"
    target: str = ""  # the item that it drives to; none while it searches or goes home
    homeward: bool = False
    place: Floats | None = None  # that it drives to
    began: Floats | None = None  # where it was then
    stopped_at: float = 0.0
    looked_from: Floats | None = None  # where it last looked all round
    carried: list[str] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)
    attempts: dict[str, int] = field(default_factory=dict)  # by item, and "" for the base
    failed_drives: int = 0


class FetchMission:
    """Call `update` once a cycle. When it is over, the navigator has "arrived", or SafeStop says why not."""

    def __init__(
        self, rover: Rover, fetch: Fetch, detector: ItemDetector, navigator: Navigator, slam: Localiser, limits: Limits
    ) -> None:
        self._rover, self._fetch, self.detector = rover, fetch, detector
        self._navigator, self._localiser, self._limits = navigator, slam, limits
        self.state = FetchState()

    @property
    def parts(self) -> list[Any]:
        """Those whose `state` is saved."""
        return [self, self.detector]

    @property
    def _here(self) -> Floats:
        return self._localiser.pose[:2, 3]

    @property
    def _wanted(self) -> list[Item]:
        state = self.state
        left = [item for item in self._fetch.items if item.name not in state.carried + state.delivered]
        return [item for item in left if state.attempts.get(item.name, 0) < _MAX_ATTEMPTS]

    @property
    def purpose(self) -> str:
        state = self.state
        return f"fetching {state.target}" if state.target else "going to the base" if state.homeward else "searching"

    def resume(self) -> None:
        """Choose the next step again, after the rover has been driven by something else."""
        self.state.step, self.state.failed_drives = "choosing", 0

    def suspend(self) -> None:
        self.state.step = "done"

    def follow_correction(self) -> None:
        for detection in self.detector.state.detections.values():
            detection.place = self._localiser.correction(detection.time)[:3] @ (*detection.place, 1)

    def update(self, joints: JointReading) -> None:
        state = self.state
        if state.step == "looking" and self.detector.update(joints, self._wanted, self._navigator.state.world.local):
            state.step = "choosing"
        if state.step == "handling":
            self._handle(joints)
        if state.step == "choosing":
            self._choose()
        if state.step == "driving":
            self._drive(joints)

    def _handle(self, joints: JointReading) -> None:
        if self._rover.time >= self.state.stopped_at + _SETTLING:
            (self._pick if self.state.target else self._set_down)()

    def _choose(self) -> None:
        state, detections = self.state, self.detector.state.detections
        seen = [item.name for item in self._wanted if item.name in detections]
        state.target = min(seen, key=lambda name: math.dist(detections[name].place[:2], self._here), default="")
        state.homeward = False
        if state.target:
            return self._set_off(detections[state.target].place[:2], self._reach)
        search = self.detector.state.search
        if self._wanted and not search.exhausted:
            if state.looked_from is None or math.dist(state.looked_from, self._here) > search.sight / 5:
                return self._look_round()
            if (viewpoint := search.next_viewpoint(self._here, self._excluded(), self._rover.sun)) is not None:
                return self._set_off(viewpoint, max(search.sight / 6, 2 * self._limits.reach))
        if not state.carried or state.attempts.get("", 0) >= _MAX_ATTEMPTS:
            return self._finish()
        state.homeward = True
        return self._set_off(np.array(self._fetch.base), self._fetch.base_radius / 2 + self._arm_span)

    def _excluded(self) -> Array:
        """The cells of the search's grid that are known to be no place to stand."""
        grid, world = self.detector.state.search.grid, self._navigator.state.world
        craters = [crater.disc for crater in world.craters]
        return grid.discs(np.vstack([world.discs("ban"), np.reshape(craters, (-1, 3))]))

    @property
    def _reach(self) -> float:
        return self._fetch.reach

    @property
    def _arm_span(self) -> float:
        """How far over the ground the arm is sure to reach."""
        return _SURE_REACH * math.sqrt(max(self._fetch.reach**2 - self._limits.height**2, 0.0))

    def _look_round(self) -> None:
        self._halt("looking")
        self.state.looked_from = self._here.copy()
        self.detector.look_round()

    def _halt(self, step: Literal["looking", "handling", "choosing"]) -> None:
        self._rover.stop()
        self._navigator.halt()
        self.state.step, self.state.stopped_at = step, self._rover.time

    def _set_off(self, place: Floats, tolerance: float) -> None:
        state = self.state
        state.step, state.place, state.began = "driving", place.copy(), self._here.copy()
        self._navigator.go_to((float(place[0]), float(place[1])), tolerance)

    def _drive(self, joints: JointReading) -> None:
        state, navigator = self.state, self._navigator
        assert state.place is not None and state.began is not None
        gap, moved = math.dist(self._here, state.place), math.dist(self._here, state.began)
        if state.homeward and gap < self._fetch.base_radius / 2 + self._arm_span:
            return self._halt("handling")
        if state.target and gap < self._arm_span * (1 - 0.08 * state.attempts.get(state.target, 0)):
            return self._halt("handling") if self._is_sure() else self._look_again()
        was_driving = navigator.activity == "driving"
        try:
            navigator.update(joints)
        except SafeStop:
            state.failed_drives = state.failed_drives + 1 if moved < self._limits.reach else 1
            if state.failed_drives >= _MAX_FAILED_DRIVES:
                raise
            if state.target or state.homeward:
                self._count_attempt()
            return self._look_again() if state.target else self._halt("choosing")
        if navigator.activity == "arrived":
            self._halt("handling" if state.target or state.homeward else "choosing")
        elif state.target and was_driving and navigator.activity == "looking" and self._is_worth_a_look(gap):
            self._look_again()
        return None

    def _is_worth_a_look(self, gap: float) -> bool:
        last = self.detector.state.detections[self.state.target].distance
        return not self._is_sure() and gap < max(0.6 * last, self._sure_range)

    @property
    def _sure_range(self) -> float:
        return self._reach + _SURE_RANGE * self._limits.reach

    def _is_sure(self) -> bool:
        return self.detector.state.detections[self.state.target].distance < self._sure_range

    def _look_again(self) -> None:
        """Measure the item's position again from nearer by. If it is not seen, the old detection is used."""
        detection = self.detector.state.detections[self.state.target]
        detection.distance = math.dist(detection.place[:2], self._here)
        self._halt("looking")
        self.detector.look_at(detection.place)

    def _count_attempt(self) -> None:
        self.state.attempts[self.state.target] = self.state.attempts.get(self.state.target, 0) + 1

    def _pick(self) -> None:
        state = self.state
        del self.detector.state.detections[state.target]
        if self._rover.pick(state.target):
            state.carried, state.step = [*state.carried, state.target], "choosing"
        else:
            self._count_attempt()
            self._look_round()

    def _set_down(self) -> None:
        """Each item goes as near the base's middle as the arm and the other items allow."""
        state, fetch, X_WB = self.state, self._fetch, self._localiser.pose
        heading = complex(X_WB[0, 0], X_WB[1, 0])
        middle = complex(*(fetch.base - self._here)) / heading * abs(heading)  # forward and left
        spots = np.outer(np.linspace(0.4, 1.05, 6) * self._arm_span, np.exp(1j * np.linspace(0, math.tau, 48))).ravel()
        spots = spots[np.argsort(np.abs(spots - middle))]
        spots = spots[np.abs(spots - middle) < 0.85 * fetch.base_radius]
        for item in [item for item in fetch.items if item.name in state.carried]:
            free = spots[~self._is_under_rover(spots, max(item.size[:2]))][:5]
            if (spot := next((at for at in free if self._rover.place(item.name, at.real, at.imag)), None)) is not None:
                state.carried.remove(item.name)
                state.delivered.append(item.name)
                spots = spots[np.abs(spots - spot) > max(max(one.size[:2]) for one in fetch.items)]
        state.step = "choosing"
        if state.carried:
            self._count_attempt()

    def _is_under_rover(self, spots: Floats, margin: float) -> Array:
        limits = self._limits
        plan = np.vstack([limits.body[:, :2], limits.wheels - limits.wheel_radius, limits.wheels + limits.wheel_radius])
        places = np.column_stack([spots.real, spots.imag]) - limits.turning_point
        return np.all((plan.min(axis=0) - margin / 2 < places) & (places < plan.max(axis=0) + margin / 2), axis=1)

    def _finish(self) -> None:
        state = self.state
        state.step = "done"
        for item in self._fetch.items:
            if item.name not in state.delivered:
                raise SafeStop(self._why_not(item.name))
        self._navigator.halt("arrived")

    def _why_not(self, name: str) -> str:
        if name in self.state.carried:
            return f"{name} could not be set down at the base"
        return f"{name} could not be {'reached' if name in self.state.attempts else 'found'}"
