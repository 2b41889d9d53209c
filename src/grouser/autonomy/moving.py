"""Tracks the obstacles that move, and decides whether to go on, wait for them or back out of their way.

The pilot is told nothing of other rovers. It predicts each obstacle at the constant velocity that its cameras measured.
One that has stood still for a while becomes an obstacle like any other.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grouser.support.arrays import Floats

_MARGIN = 0.5  # m to keep from a moving obstacle, whose far side is not seen
_HYSTERESIS = 0.3  # m of extra room that a waiting rover wants before it goes on
_RADII = (0.5, 1.3)  # m: the least and the most that it is taken to have
_PATIENCE = 14.0  # s for which one that has stopped is expected to go on; a pilot's survey takes about half of that
_MAX_MISSES = 3  # views in a row that should have shown it
_NEAR = 4.0  # m within which every thing is measured in every view
_MAX_STANDING = 40
_GATE = 1.0  # m from its predicted place, within which a measurement is of the same obstacle
_TIMES = np.arange(1.0, 30.0, 0.5)  # s from now, at which the gaps are predicted
_PACE = 0.85  # of the cruising speed, with slopes and slip
_STOP = 7.0  # s that a survey takes
_URGENT, _IMMINENT = 22.0, 9.0  # s before a predicted collision: the rover backs out, and does so on one measurement


@dataclass
class MovingObstacle:
    disc: Floats  # x, y and radius at `time`
    velocity: Floats
    time: float
    moved: float  # when it was last seen to move
    misses: int = 0
    confirmed: bool = False  # whether its last two measurements, a moment apart, agreed

    def place(self, time: float | Floats) -> Floats:
        """Where it is expected [..., xy], at a constant velocity."""
        return self.disc[:2] + np.multiply.outer(time - self.time, self.velocity)


@dataclass
class ObstacleTracker:
    obstacles: list[MovingObstacle] = field(default_factory=list)
    standing: list[Floats] = field(default_factory=list)  # the discs of the things that were last found not to move

    def is_settled(self, disc: Floats, here: Floats, is_relit: bool = False) -> bool:
        """Whether a thing need not be measured: it is far off, and where it stood when it last was.

        One on which the light changes cannot be measured, so it counts as standing until it has left its place.
        """
        distance = math.dist(disc[:2], here)
        if is_relit and not any(math.dist(disc[:2], one.disc[:2]) < _GATE + one.disc[2] for one in self.obstacles):
            return any(math.dist(disc[:2], old[:2]) < _RADII[0] for old in self.standing)
        if distance < _NEAR or self.obstacles:
            return False
        return any(math.dist(disc[:2], old[:2]) < 0.2 + 0.03 * distance for old in self.standing)

    def update(self, seen: Sequence[tuple[Floats, Floats]], time: float, in_view: Callable[[Floats], bool]) -> None:
        """Take in the disc and the velocity of each thing in one view, including those that stand still."""
        unmatched, matched = list(self.obstacles), list[MovingObstacle]()
        for disc, velocity in sorted(seen, key=lambda one: not one[1].any()):
            if not velocity.any() and any(math.dist(disc[:2], one.disc[:2]) < one.disc[2] for one in matched):
                continue
            others = [old for old in self.standing if math.dist(old[:2], disc[:2]) > _RADII[0]]
            self.standing = others[-_MAX_STANDING:] + [disc] * (not velocity.any())
            gaps = [self._gap(one, disc, velocity, time) for one in unmatched]
            old = unmatched.pop(int(np.argmin(gaps))) if min(gaps, default=math.inf) < _GATE else None
            new = MovingObstacle(np.array([*disc[:2], np.clip(disc[2], *_RADII)]), velocity, time, time)
            if old and not velocity.any():
                new.moved = old.moved
                if math.dist(disc[:2], old.place(time)) < math.dist(disc[:2], old.disc[:2]):
                    new.velocity = old.velocity  # it has gone on as predicted, so the measurement missed its motion
            elif old and old.velocity.any() and time - old.time < 3:
                new.velocity = (old.velocity + velocity) / 2
                new.confirmed = math.dist(old.velocity, velocity) < 0.5 * math.hypot(*new.velocity)
            matched += [new] if old or velocity.any() else []
        for one in unmatched:
            one.misses += in_view(one.place(time))
        self.obstacles = matched + [one for one in unmatched if one.misses < _MAX_MISSES]

    @staticmethod
    def _gap(old: MovingObstacle, disc: Floats, velocity: Floats, time: float) -> float:
        """To the nearest place where it may be, had it stopped on the way. A thing that moves gets a wider gate."""
        places = old.place(np.linspace(old.time, time, 12))
        gap = float(np.linalg.norm(places - disc[:2], axis=1).min())
        return gap / (1.5 + 0.15 * (time - old.time)) if velocity.any() else 1.4 * gap

    def forget(self, now: float, here: Floats) -> None:
        """Drop those that have not been seen to move for a while. They are then obstacles like any other.

        The patience depends on where the rover stands, so that two pilots that wait for each other do not set off
        together.
        """
        patience = _PATIENCE * (1 + (np.round(here, 1) @ (1.37, 2.91)) % 1 / 2)
        self.obstacles = [one for one in self.obstacles if now - one.moved < patience]

    def discs(self, time: float) -> Floats:
        """The x, y and radius of each obstacle that is in motion."""
        return np.reshape([(*one.place(time), one.disc[2]) for one in self.obstacles if one.velocity.any()], (-1, 3))

    def nearest(self, now: float, here: Floats) -> Floats:
        return min((one.place(now) for one in self.obstacles), key=lambda place: math.dist(place, here))

    def choose(
        self, now: float, ahead: Floats, unbroken: float, behind: Floats, cruise: float, radius: float, waiting: bool
    ) -> tuple[Literal["go", "wait", "back"], float]:
        """What to do, and for "back" how far.

        `ahead` and `behind` are lines [point, xy] from the rover: its route, and its trail. After `unbroken` metres of
        the route it has to stop for a survey. `radius` is that of a circle round the rover.
        """
        slack = _HYSTERESIS * waiting
        rolled, radius = _PACE * cruise * _TIMES, radius + slack
        going = np.where(rolled < unbroken, rolled, np.maximum(unbroken, rolled - _PACE * cruise * _STOP))
        go, wait = (self._intrusions(now, ahead, driven, radius) for driven in (going, 0 * rolled))
        if not go.any():
            return "go", 0.0
        weights = np.exp(-_TIMES / 12)  # an early intrusion is more certain than a late one
        best, least = min((("wait", wait), ("go", go)), key=lambda one: one[1] ** 2 @ weights)
        if np.any(least[_TIMES < _URGENT] > _MARGIN + slack):
            backs = {m: self._intrusions(now, behind, np.minimum(rolled, m), radius) for m in (1.0, 2.0, 3.0, 4.0)}
            costs = {metres: back**2 @ weights / (least**2 @ weights) for metres, back in backs.items()}
            if min(costs.values()) < 0.5:
                if not any(one.confirmed for one in self.obstacles) and least[_TIMES < _IMMINENT].max() < _MARGIN:
                    return "wait", 0.0  # there is time to measure it again
                return "back", min(metres for metres, cost in costs.items() if cost < min(costs.values()) + 0.03)
        return "go" if best == "go" else "wait", 0.0

    def _intrusions(self, now: float, line: Floats, driven: Floats, radius: float) -> Floats:
        """At each of the times, by how much an obstacle is within the margin, if the rover has driven so far."""
        along = np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(line, axis=0).T))])
        places = np.column_stack([np.interp(driven, along, axis) for axis in line.T])
        gaps = [np.linalg.norm(one.place(now + _TIMES) - places, axis=1) - one.disc[2] for one in self.obstacles]
        return np.maximum(radius + _MARGIN - np.min(gaps, axis=0), 0)
