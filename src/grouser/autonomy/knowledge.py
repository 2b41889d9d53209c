"""All that the pilot has learnt about the ground: its maps, its craters, and what it has been told or found out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grouser.autonomy.mapping.atlas import Atlas
from grouser.autonomy.mapping.near import NearMap
from grouser.autonomy.planning.ledger import Ledger
from grouser.support.arrays import Floats

#: What is doubtful in a disc may be crossed, or is to be gone round; or nothing in it may be driven on.
Ruling = Literal["cross", "go_round", "ban"]

_MOST_KEPT = 500  # marks, and craters


@dataclass
class Mark:
    ruling: Ruling
    disc: Floats  # x, y and radius
    time: float


@dataclass
class Sighting:
    """A crater in the far field."""

    disc: Floats
    depth: float
    score: float
    time: float

    def is_like(self, other: "Sighting") -> bool:
        small, large = sorted((self.disc[2], other.disc[2]))
        return bool(np.hypot(*(self.disc - other.disc)[:2]) < large and large < 2 * small)


@dataclass
class Knowledge:
    near: NearMap
    atlas: Atlas = field(default_factory=Atlas)
    craters: list[Sighting] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)

    def mark(self, ruling: Ruling, disc: Floats, time: float) -> None:
        self.marks = [*self.marks[-_MOST_KEPT:], Mark(ruling, np.array(disc, float), time)]

    def discs(self, ruling: Ruling) -> Floats:
        return np.reshape([mark.disc for mark in self.marks if mark.ruling == ruling], (-1, 3))

    def add_crater(self, new: Sighting) -> None:
        """It replaces an earlier sighting of the same crater, which was from farther off."""
        others = [old for old in self.craters if old.time == new.time or not old.is_like(new)]
        self.craters = [*others[-_MOST_KEPT:], new]

    def move(self, correction: Callable[[float], Floats], now: float) -> None:
        """Move each thing as the pose that it was seen from has been moved."""
        self.near.move(correction(now))
        self.atlas.move(correction)
        things: list[Mark | Sighting] = [*self.marks, *self.craters]
        for thing in things:
            X = correction(thing.time)
            thing.disc = np.array([*X[:2, :2] @ thing.disc[:2] + X[:2, 3], thing.disc[2]])
