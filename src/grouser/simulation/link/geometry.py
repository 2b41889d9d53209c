"""Which link to its operator a rover can use: direct to Earth, a relay, or a pass."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grouser.links.passes import PassSchedule
from grouser.links.radio_settings import ALWAYS, EARTH, Way
from grouser.simulation.link.antennas import Position, Relay
from grouser.simulation.link.earth import EarthPlace, EarthTable
from grouser.simulation.scenario import Scenario
from grouser.support.errors import InputError
from grouser.world.skyline import Skyline

#: Degrees from the Sun within which NASA sends no commands to Mars.
_CONJUNCTION_DEG = 2.0
CONJUNCTION = "Mars is in solar conjunction"
_LEAST_PATIENCE = 10.0  # s
_SLOPE_ALLOWANCE = 1.5  # the skyline may rise to meet the Earth, as that moves along it
#: While the Earth is `_FAR` from the skyline, its direction is rounded to `_COARSE`, so a parked rover casts few rays.
_COARSE, _FAR = math.radians(0.5), math.radians(1.0)
_WINDOW = math.radians(3.0)  # within which a clearance is measured; a wider one makes a ray slower


class Sight(NamedTuple):
    obstacle: str  # why no way is open, and empty if one is
    bandwidth: float | None  # of the open way, if it has its own
    light_time: float | None
    patience: float  # s for which this stays true, unless something moves


class _Path(NamedTuple):
    obstacle: str
    patience: float = math.inf


class LinkGeometry:
    """Each of `ways` has its relay, if it is one. A rover that is itself the relay needs only the relay's Earth."""

    def __init__(
        self,
        scenario: Scenario,
        rover: str,
        antenna: Callable[[], Position],
        ways: Sequence[tuple[Way, Relay | None]],
        earth: EarthTable,
        skyline: Skyline,
    ) -> None:
        self._settings = settings = scenario.radio
        self._rover, self._antenna, self._earth, planet = rover, antenna, earth, skyline.ground.planet.name
        if not earth.is_known and any(way.kind == EARTH for way, _ in ways):
            fixes = {"moon": "add world.time or world.earth", "mars": "add world.time"}
            fix = fixes.get(planet, f'on the Earth, name a relay or write "{ALWAYS}"')
            raise InputError(f'{scenario.name}: radio.via: "{EARTH}" needs the Earth\'s place in the sky; {fix}')
        self._ways = sorted(ways, key=lambda pair: -self._bandwidth(pair[0].bandwidth))
        self._passes = PassSchedule(settings.passes or (), scenario.world.time)
        self._is_dated = bool(scenario.world.time)
        conjunction_deg = _CONJUNCTION_DEG if settings.conjunction_deg is None else settings.conjunction_deg
        self._conjunction = math.radians(conjunction_deg) * (planet == "mars")
        self._mask = math.radians(settings.mask_deg or 0.0)
        self._hidden = f"not {settings.mask_deg:g}° above the skyline" if self._mask else "below the skyline"
        self._skyline, self._coarse_clearance = skyline, functools.lru_cache(32)(self._clearance)
        self._in_sight = functools.lru_cache(32)(skyline.in_sight)
        #: Whether a relay of that name has its radio on.
        self.relay_works: Callable[[str], bool] = lambda name: True

    def look(self, time: float) -> Sight:
        """The way with the most bandwidth is used. Only those that could be it are tried."""
        earth = self._earth.at(time)
        light_time = earth.light_time if earth and self._is_dated else None
        passes, change = self._passes.at(time)
        waits, obstacles = [change - time], []
        if passes and self._is_in_conjunction(earth):
            passes, obstacles = [], [CONJUNCTION]
        elif self._settings.passes and not passes:
            obstacles.append(f"the next pass is at {change:,.0f} s" if change < math.inf else "the last pass is over")
        open_ways = [one.bandwidth for one in passes]
        for way, relay in self._ways:
            if any(self._bandwidth(one) >= self._bandwidth(way.bandwidth) for one in open_ways):
                break
            path = self._relayed(way, relay, earth) if relay else _Path("") if way.kind == ALWAYS else self._own(earth)
            waits.append(path.patience)
            if path.obstacle:
                obstacles.append(path.obstacle)
            else:
                open_ways.append(way.bandwidth)
        if open_ways:
            return Sight("", max(open_ways, key=self._bandwidth), light_time, min(waits))
        return Sight(", and ".join(dict.fromkeys(obstacles)), None, light_time, min(waits))

    @property
    def relays(self) -> list[str]:
        return [relay.name for _, relay in self._ways if relay]

    @property
    def depends_on_places(self) -> bool:
        return any(way.kind != ALWAYS for way, _ in self._ways)

    def _bandwidth(self, own: float | None) -> float:
        return own or self._settings.bandwidth or math.inf

    def _is_in_conjunction(self, earth: EarthPlace | None) -> bool:
        return bool(earth and earth.elongation < self._conjunction)

    def _own(self, earth: EarthPlace | None) -> _Path:
        return self._to_earth(self._antenna(), earth, "the Earth is")

    def _to_earth(self, antenna: Position, earth: EarthPlace | None, subject: str) -> _Path:
        if not earth:
            return _Path("")
        azimuth, elevation = earth.azimuth, max(earth.elevation - self._mask, -math.pi / 2)
        rounded = _COARSE * round(azimuth / _COARSE), _COARSE * round(elevation / _COARSE)
        clearance = self._coarse_clearance(antenna, *rounded)
        if (margin := abs(clearance) - _COARSE) < _FAR - _COARSE:
            margin = abs(clearance := self._clearance(antenna, azimuth, elevation))
        wait = max(margin / (_SLOPE_ALLOWANCE * earth.speed), _LEAST_PATIENCE) if earth.speed else math.inf
        if self._is_in_conjunction(earth):
            return _Path(CONJUNCTION, wait)
        return _Path(f"{subject} {self._hidden}" if clearance < 0 else "", wait)

    def _clearance(self, antenna: Position, azimuth: float, elevation: float) -> float:
        """The angle of a direction above the skyline. It is exact near zero, and too small further off.

        It comes from the visible share of a disc there, which grows by 2 / π of itself in a radius at most.
        """
        level = math.cos(elevation)
        direction = level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)
        return (float(self._skyline.visible(antenna, direction, _WINDOW)) - 0.5) * _WINDOW * math.pi / 2

    def _relayed(self, way: Way, relay: Relay, earth: EarthPlace | None) -> _Path:
        earth = None if way.needs_earth is False else earth
        if relay.name == self._rover:
            return self._own(earth)
        here, there = self._antenna(), relay.antenna()
        if there is None:
            return _Path(f"{relay.name} is gone")
        if math.dist(here, there) > (way.range or self._settings.range or math.inf):
            return _Path(f"{relay.name} is out of range")
        if not self._in_sight(here, there):
            return _Path(f"the ground hides {relay.name}")
        onward = self._to_earth(there, earth, f"from {relay.name}, the Earth is")
        if not self.relay_works(relay.name):
            return _Path(f"the radio of {relay.name} is off", onward.patience)
        return onward
