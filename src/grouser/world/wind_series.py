"""A measured wind, from a table of time, speed and direction."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.columns import DEGREES, SPEEDS, find_column, read_column
from grouser.support.errors import InputError, unknown_name
from grouser.support.tables import Table, read_table
from grouser.support.times import TIME_NAMES, read_times

_FASTEST = 200.0  # m/s
_SERIAL_DATES = 30_000, 60_000  # a spreadsheet's numbers for the days of 1982 to 2064
_MAX_SENSORS = 16


@dataclass(frozen=True, eq=False)
class WindSeries:
    """Each sensor's rows are its time from the file's start, its speed, and where the wind comes from, unwrapped."""

    sensors: list[Floats]
    duration: float
    notes: list[str]

    def at(self, times: Floats, from_deg: float) -> Array:
        """The wind as east + i north, from the strongest sensor, as a lander shelters the others. The series repeats.

        `from_deg` serves a file that has no directions.
        """
        times = times % self.duration
        speeds, bearings = (
            np.array([np.interp(times, rows[:, 0], rows[:, column]) for rows in self.sensors]) for column in (1, 2)
        )
        bearing = np.nan_to_num(bearings[speeds.argmax(axis=0), np.arange(len(times))], nan=from_deg)
        return -speeds.max(axis=0) * 1j * np.exp(-1j * np.radians(bearing))


def read_wind(path: Path, sensor: str | None) -> WindSeries:
    table = read_table(path)
    rows, used = _read_rows(table)
    named = find_column(table, ("boom", "sensor", "station"))
    names = np.array([_folded(table.cells(row)[named]) if named is not None else "" for row in range(len(table))])
    known = np.unique(names).tolist()
    if len(known) > _MAX_SENSORS:
        raise InputError(f"{path}: names over {_MAX_SENSORS} sensors; keep the rows of one site")
    chosen = [name for name in known if not sensor or name == _folded(sensor)]
    if not chosen:
        raise InputError(f"{path}: wind.sensor: {unknown_name('sensor', sensor, filter(None, known))}")
    whole = np.isfinite(rows[:, :2]).all(axis=1) & (
        np.isfinite(rows[:, 2]) | np.isnan(rows[:, 2]).all() | (rows[:, 1] == 0)
    )
    sensors = [rows[whole & (names == name)] for name in chosen]
    sensors = [one[np.argsort(one[:, 0], kind="stable")] for one in sensors if len(one)]
    start, end = min((one[0, 0] for one in sensors), default=0), max((one[-1, 0] for one in sensors), default=0)
    if end <= start:
        raise InputError(f"{path}: needs whole rows at two or more different times; for one wind, set wind.speed")
    for one in sensors:
        one[:, 0] -= start
        if (given := np.isfinite(one[:, 2])).any():  # a calm has no direction
            one[:, 2] = np.interp(one[:, 0], one[given, 0], np.unwrap(one[given, 2], period=360))
    notes = table.notes + table.unused([*used, named])
    if not whole.all():
        notes.append(f"{(~whole).sum():,} rows with gaps are bridged")
    if repeats := sum(np.count_nonzero(np.diff(one[:, 0]) == 0) for one in sensors):
        notes.append(f"{repeats:,} rows repeat a time, so most of their wind is lost; give each row its own time")
    if _SERIAL_DATES[0] < start < _SERIAL_DATES[1] and np.median(np.diff(sensors[0][:, 0], prepend=0)) < 1:
        notes.append("its times are read as seconds; if they are a spreadsheet's dates, head them: time (days)")
    if len(sensors) > 1:
        notes.append(f"the strongest of {', '.join(chosen)} is taken at each time; wind.sensor picks one")
    if np.isnan(rows[:, 2]).all():
        notes.append("has no directions, so wind.from_deg is used")
    return WindSeries(sensors, float(end - start), [f"{path.name}: {note}" for note in notes])


def _folded(name: str) -> str:
    """A sensor's name, however it was typed."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name))).upper()


def _read_rows(table: Table) -> tuple[Floats, list[int | None]]:
    """[row, (time, speed, direction)], and the columns that gave them. With no header, they are in that order."""
    time, speed = find_column(table, TIME_NAMES), find_column(table, ("speed", "ws", "wspd", "windspeed", "velocity"))
    direction = find_column(table, ("direction", "dir", "wd", "wdir", "from", "azimuth"))
    east, north = find_column(table, ("east", "eastward", "u")), find_column(table, ("north", "northward", "v"))
    if not table.header and table.width in (2, 3):
        time, speed, direction = 0, 1, 2 if table.width == 3 else None
    if time is not None and east is not None and north is not None and direction is None:
        u, v = read_column(table, east, SPEEDS), read_column(table, north, SPEEDS)
        used: list[int | None] = [time, east, north]
        speeds, bearings = np.hypot(u, v), np.degrees(np.arctan2(-u, -v))
    elif time is not None and speed is not None:
        speeds, used = read_column(table, speed, SPEEDS), [time, speed, direction]
        bearings = np.full(len(table), np.nan) if direction is None else read_column(table, direction, DEGREES)
    else:
        raise InputError(
            f"{table.path}: needs columns named time, speed and direction, or time, east and north; "
            f"it has {', '.join(table.header or ['no header'])[:200]}"
        )
    for row in np.flatnonzero((speeds < 0) | (speeds > _FASTEST) | (np.abs(bearings) > 720))[:1]:
        raise InputError(
            f"{table.path}: line {table.line_numbers[row]}: {speeds[row]:g} m/s from {bearings[row]:g} degrees is no "
            "wind; leave the cell empty where nothing was measured"
        )
    return np.column_stack([read_times(table, time), speeds, bearings]), used
