"""Reads a table's column of times as seconds, from numbers, times of day, or dates in their usual spellings."""

import contextlib
import itertools
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.columns import read_column
from grouser.support.errors import InputError
from grouser.support.numerals import is_missing, is_number, split_unit
from grouser.support.tables import Table

TIME_NAMES = ("t", "time", "timestamp", "datetime", "date", "utc", "elapsed", "seconds")
_SECONDS = dict.fromkeys(("s", "sec", "seconds"), 1.0) | {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "ns": 1e-9}
_SECONDS |= dict.fromkeys(("min", "minutes"), 60.0) | dict.fromkeys(("h", "hr", "hours"), 3600.0) | {"days": 86_400.0}
_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("%H:%M:%S", "%H:%M:%S %f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")


def read_times(table: Table, column: int) -> Floats:
    """A date that may have its day or its month first is refused, unless both orders give the same intervals."""
    first = table.cells(0)[column]
    if is_number(split_unit(first)[0]) or is_missing(first):
        return read_column(table, column, _SECONDS)
    cells = [table.cells(row)[column] for row in range(len(table))]
    readings = [_read_until_fault(cells, _standard_seconds)]
    if len(readings[0]) < len(cells):
        spellings = map(" ".join, itertools.product(_DATES, _CLOCKS))
        readings += [_read_until_fault(cells, partial(_spelled_seconds, spelling)) for spelling in spellings]
    whole = [np.array(times) - times[0] for times in readings if len(times) == len(cells)]
    fix = "write seconds, or a date and time as 2019-01-05T13:05:00"
    if not whole:
        row = max(map(len, readings))
        raise InputError(f"{table.path}: line {table.line_numbers[row]}: {cells[row][:40]!r} is no time; {fix}")
    if any((times != whole[0]).any() for times in whole):
        raise InputError(f"{table.path}: dates such as {first!r} may have the day or the month first; {fix}")
    midnights = np.cumsum(np.diff(whole[0], prepend=0) < -43_200) if re.match(r"\d+:", first) else 0
    return whole[0] + 86_400 * midnights


def _read_until_fault(cells: list[str], read: Callable[[str], float]) -> list[float]:
    times = []
    with contextlib.suppress(ValueError, OverflowError):
        for cell in cells:
            times.append(read(cell))
    return times


def _standard_seconds(text: str) -> float:
    """From a time of day as 13:05:00, or from ISO 8601."""
    if clock := re.fullmatch(r"(\d{1,9}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float((clock[3] or "0").replace(",", "."))
    if ordinal := re.fullmatch(r"(\d{4})-(\d{3})(T.*)", text):  # the PDS counts days of the year
        moment = datetime.fromisoformat(f"{ordinal[1]}-01-01{ordinal[3]}") + timedelta(int(ordinal[2]) - 1)
    else:
        moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spelled_seconds(spelling: str, text: str) -> float:
    return datetime.strptime(re.sub(r"[-/.,\s]+", " ", text), spelling).replace(tzinfo=UTC).timestamp()
