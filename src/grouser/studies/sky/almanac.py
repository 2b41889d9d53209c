"""The Sun and the Earth against the skyline of one place, at even steps of time."""

import csv
import io
import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.world.eclipses import eclipse_notes
from grouser.world.ground import Ground
from grouser.world.invented_horizon import invention_note, rests_on_invention
from grouser.world.settings import LAST_YEAR
from grouser.world.skyline import Skyline, angles_of, disc_share
from grouser.world.sun import Sun, Track

MAX_HOURS, MAX_TIMES = 87_840.0, 600_000  # ten years, and a year of minutes
SOLAR_DAY_HOURS = {"moon": 708.7, "mars": 24.66, "earth": 24.0}
_USUAL_STEP = {"moon": 3600.0, "mars": 600.0, "earth": 600.0}  # s, or the longest of these that gives enough times
_SHORTER_STEPS, _ENOUGH_TIMES = (600.0, 120.0, 60.0, 10.0), 500
_RAYS = 3600  # round the skyline, which serve a longer list of times
_LONGEST_TURN = math.radians(20)  # of the Sun in a step, beyond which a night may be missed
_WHOLE_TABLE, _SPANS = 50, 24  # rows that are all shown, and into which more are gathered


def choose_times(planet: str, start: datetime | None, hours: float | None, step: float | None) -> tuple[Floats, float]:
    """The seconds from the start up to and including `hours`, and their step. By default they span a solar day."""
    hours = SOLAR_DAY_HOURS[planet] if hours is None else hours
    if not 0 <= hours <= MAX_HOURS:
        raise InputError(f"--hours: must be from 0 to {MAX_HOURS:,g}, which is ten years, not {hours:g}")
    if step is None:
        steps = [min(one, _USUAL_STEP[planet]) for one in (math.inf, *_SHORTER_STEPS)]
        step = next((one for one in steps if 3600 * hours >= _ENOUGH_TIMES * one), 1.0)
    if not 0 < step < math.inf:
        raise InputError(f"--step: must be a number of seconds above 0, not {step:g}")
    if 3600 * hours / step >= MAX_TIMES:
        least = math.ceil(3600 * hours / (MAX_TIMES - 1))
        raise InputError(f"--step: {step:g} s gives over {MAX_TIMES:,} times in {hours:g} h; give at least {least}")
    if start and (start + timedelta(hours=hours)).year > LAST_YEAR:
        raise InputError(f"--hours: {hours:g} goes past {LAST_YEAR}, after which the Sun is not known; give fewer")
    return np.arange(math.floor(3600 * hours / step + 1e-9) + 1, dtype=float) * step, step


@dataclass(frozen=True)
class Body:
    """At each time, in degrees. Azimuths are clockwise from true north."""

    azimuth: Floats
    elevation: Floats
    skyline: Floats  # at that azimuth
    share: Floats  # of its disc that is above the skyline

    @property
    def is_up(self) -> Array:
        return self.share >= 0.5


class Almanac:
    def __init__(
        self, ground: Ground, sun: Sun, point: Floats, times: Floats, step: float, start: datetime | None
    ) -> None:
        self.ground, self.point, self.times, self.step, self.start = ground, point, times, step, start
        self._skyline, self.track = Skyline(ground), sun.track(times)
        self.sun = self._body(self.track.sun, self.track.sun_radius)
        self.earth = None if self.track.earth is None else self._body(self.track.earth, self.track.earth_radius)
        self.notes = self._notes(self.track)

    def _body(self, directions: Floats, radii: Floats) -> Body:
        azimuth, elevation = angles_of(directions)
        if len(azimuth) > _RAYS:
            around = np.linspace(0, math.tau, _RAYS, endpoint=False) + azimuth[0]
            skyline = np.interp(azimuth, around, self._skyline.elevation(self.point, around), period=math.tau)
        else:
            skyline = self._skyline.elevation(self.point, azimuth)
        from_north = np.round(np.degrees(azimuth) - self.ground.north_deg, 9) % 360
        return Body(from_north, np.degrees(elevation), np.degrees(skyline), disc_share(elevation - skyline, radii))

    def _notes(self, track: Track) -> list[str]:
        notes = []
        if not self.start:
            notes.append("The Sun stands still, as the scenario has no world.time; give that and a site to move it")
        elif self.step / (3600 * SOLAR_DAY_HOURS[self.ground.planet.name]) * math.tau > _LONGEST_TURN:
            notes.append(f"The Sun goes far in {self.step:g} s, so the summary is rough; give a shorter --step")
        if (self.start or self.ground.elevation or self.ground.horizon) and (
            share := rests_on_invention(self._skyline, self.point, track).mean()
        ):
            notes.append(
                invention_note(self._skyline, "" if share == 1 else f" for {max(share, 0.01):.0%} of the time")
            )
        return notes + (eclipse_notes(track, self.times) if self.start and self.sun.share.any() else [])

    def skyline(self, azimuths_deg: Floats) -> Floats:
        """Its elevations in degrees, at azimuths from true north."""
        return np.degrees(self._skyline.elevation(self.point, np.radians(azimuths_deg + self.ground.north_deg)))

    def rows(self) -> list[dict[str, Any]]:
        """One for each time. What is not in the sky is None."""
        sun, earth, track, absent = self.sun, self.earth, self.track, [None] * len(self.times)
        columns = {
            "time": np.round(self.times, 6).tolist(),
            "sun_elevation_deg": sun.elevation.round(5).tolist(),
            "sun_azimuth_deg": (sun.azimuth.round(5) % 360).tolist(),
            "sunlit": sun.share.round(5).tolist(),
            "earth_elevation_deg": earth.elevation.round(5).tolist() if earth else absent,
            "earth_azimuth_deg": (earth.azimuth.round(5) % 360).tolist() if earth else absent,
            "earth_visible": earth.is_up.tolist() if earth else [False] * len(self.times),
            "earth_share": earth.share.round(5).tolist() if earth else absent,
            "earth_distance": absent if track.earth_distance is None else track.earth_distance.round(-3).tolist(),
            "sun_skyline_deg": sun.skyline.round(5).tolist(),
            "earth_skyline_deg": earth.skyline.round(5).tolist() if earth else absent,
            "irradiance": track.irradiance.round(2).tolist(),
            "utc": [self._date(time, "%Y-%m-%dT%H:%M:%SZ") for time in self.times.tolist()] if self.start else absent,
        }
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    def csv(self) -> str:
        rows, text = self.rows(), io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(row | {"earth_visible": int(row["earth_visible"])} for row in rows)
        return text.getvalue()

    def _date(self, time: float, form: str = "%Y-%m-%d %H:%M") -> str:
        return (self.start + timedelta(seconds=time)).strftime(form) if self.start else ""

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header and rows to read. A long list is gathered into spans, each with its range of elevations."""
        count, bodies = len(self.times), [("Sun", self.sun, "sunlit")]
        bodies += [("Earth", self.earth, "in sight")] if self.earth else []
        is_whole, header = count <= _WHOLE_TABLE, ["hours", *(["UTC"] if self.start else [])]
        for name, _, share in bodies:
            header += [f"{name}'s elevation", *(["azimuth", "skyline"] if is_whole else []), share]
        rows, length = [], 1 if is_whole else math.ceil((count - 1) / _SPANS)
        starts = list(range(0, count - (not is_whole), length))
        for first, stop in zip(starts, [*starts[1:], count], strict=True):
            time = self.times[first]
            row = [f"{'' if is_whole else 'from '}{time / 3600:.6g}", *([self._date(time)] if self.start else [])]
            for _, body, _ in bodies:
                elevations = body.elevation[first:stop]
                if is_whole:
                    row += [f"{angles[first]:.2f}°" for angles in (body.elevation, body.azimuth, body.skyline)]
                else:
                    row.append(f"{elevations.min():.1f}° to {elevations.max():.1f}°")
                row.append(f"{(body.share if body is self.sun else body.is_up)[first:stop].mean():.0%}")
            rows.append(row)
        return header, rows

    def summary(self) -> list[list[str]]:
        rows = [["Sunlit", f"{self.sun.share.mean():.1%} of the time"], ["Longest darkness", self._longest(self.sun)]]
        changes = np.diff(self.sun.is_up.astype(int))
        for name, way in (("First sunrise", 1), ("First sunset", -1)):
            if len(found := np.flatnonzero(changes == way)):
                before, after = (self.sun.elevation - self.sun.skyline)[found[0] : found[0] + 2]
                rows.append([name, f"at {self._moment(self.times[found[0]] + self.step * before / (before - after))}"])
        if self.earth:
            rows.append(["Earth in sight", f"{self.earth.is_up.mean():.1%} of the time"])
            rows.append(["Longest without it", self._longest(self.earth)])
        return rows

    def _moment(self, time: float) -> str:
        return f"{time / 3600:,.2f} h" + (f" ({self._date(time)} UTC)" if self.start else "")

    def _longest(self, body: Body) -> str:
        """The longest spell in which a body's centre is hidden."""
        edges = np.flatnonzero(np.diff(~body.is_up, prepend=False, append=False)).reshape(-1, 2)
        if not len(edges):
            return "none"
        first, stop = edges[np.diff(edges).argmax()]
        if stop - first == len(self.times):
            return "all of the time"
        cut = "at least " if first == 0 or stop == len(self.times) else ""
        return f"{cut}{(stop - first) * self.step / 3600:,.2f} h, from {self._moment(self.times[first])}"
