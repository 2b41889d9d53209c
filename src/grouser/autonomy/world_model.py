"""The pilot's model of the world: its maps, the craters that it has detected, and zones with a rule for driving."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from grouser.autonomy.consumption import Consumption
from grouser.autonomy.mapping.coarse_map import CoarseMap
from grouser.autonomy.mapping.local_map import LocalMap
from grouser.autonomy.moving import ObstacleTracker
from grouser.autonomy.traction import Traction
from grouser.support.arrays import Floats
from grouser.support.serialization import OPTIONAL

#: Uncertain obstacles in the zone may be crossed, or should be avoided; "ban" forbids the whole zone.
#: "soft" is ground round a place where the wheels dug in, which is probably as loose.
#: "planned" is where a route on the orbital map has already weighed the slopes.
#: "dead_end" is a gap on the coarse map that the footprint did not fit through.
ZoneKind = Literal["cross", "go_round", "ban", "soft", "planned", "dead_end"]

_MAX_KEPT = 500  # zones, and craters
_CAUSE_REACH, _CAUSE_RADIUS = 0.6, 0.25  # m beyond a zone in which its cause is sought, and round that cause


@dataclass
class Zone:
    kind: ZoneKind
    disc: Floats  # x, y and radius
    time: float
    cause: Floats | None = None  # the tallest thing at the zone when it was made: x and y from the middle, and height


@dataclass
class CraterDetection:
    """A crater in the far field."""

    disc: Floats
    depth: float
    score: float
    time: float

    def is_like(self, other: "CraterDetection") -> bool:
        small, large = sorted((self.disc[2], other.disc[2]))
        return bool(np.hypot(*(self.disc - other.disc)[:2]) < large and large < 2 * small)


@dataclass
class WorldModel:
    local: LocalMap
    coarse_map: CoarseMap = field(default_factory=CoarseMap)
    craters: list[CraterDetection] = field(default_factory=list)
    zones: list[Zone] = field(default_factory=list)
    spent: Consumption = field(default_factory=Consumption)
    moving: ObstacleTracker = field(default_factory=ObstacleTracker)
    traction: Traction = field(default_factory=Traction, metadata=OPTIONAL)

    def add_zone(self, kind: ZoneKind, disc: Floats, time: float) -> None:
        place, height = self.local.tallest(np.add(disc, (0, 0, _CAUSE_REACH)))
        cause = np.array([*place - disc[:2], height]) if kind in ("go_round", "ban") and height > 0 else None
        self.zones = [*self.zones[-_MAX_KEPT:], Zone(kind, np.array(disc, float), time, cause)]

    def lift_zones(self, step: float) -> None:
        """Drop each zone that was made at a thing taller than `step`, if the thing's place has been seen empty."""

        def is_void(zone: Zone) -> bool:
            if zone.cause is None or zone.cause[2] < step:
                return False
            return self.local.tallest(np.array([*zone.disc[:2] + zone.cause[:2], _CAUSE_RADIUS]))[1] < step / 3

        self.zones = [zone for zone in self.zones if not is_void(zone)]

    def discs(self, kind: ZoneKind) -> Floats:
        return np.reshape([zone.disc for zone in self.zones if zone.kind == kind], (-1, 3))

    def add_crater(self, new: CraterDetection) -> None:
        """A detection replaces an earlier one of the same crater, which was made from farther away."""
        others = [old for old in self.craters if old.time == new.time or not old.is_like(new)]
        self.craters = [*others[-_MAX_KEPT:], new]

    def move(self, correction: Callable[[float], Floats], now: float) -> None:
        """After a loop closure, move each part with the pose from which it was observed."""
        self.local.move(correction(now))
        self.coarse_map.move(correction)
        things: list[Zone | CraterDetection] = [*self.zones, *self.craters]
        for thing in things:
            X = correction(thing.time)
            thing.disc = np.array([*X[:2, :2] @ thing.disc[:2] + X[:2, 3], thing.disc[2]])
