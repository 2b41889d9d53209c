"""The measured track of a dropped Tumbleweed's centre of mass, and how it is read from a table."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from grouser.studies.tumbleweed.drop_rig import MAX_DURATION, MAX_SAMPLES
from grouser.support.arrays import Floats
from grouser.support.columns import METRES, find_column, read_column
from grouser.support.errors import InputError
from grouser.support.tables import read_table
from grouser.support.times import TIME_NAMES, read_times

_MIN_SAMPLES = 20


class Track(NamedTuple):
    path: Path
    times: Floats
    positions: Floats
    notes: tuple[str, ...] = ()  # on how its file was read


def read_track(path: Path) -> Track:
    """Time, x, y and z, by their names or in that order. Rows in which the rover was not seen are left out."""
    table = read_table(path)
    named = [find_column(table, names) for names in (TIME_NAMES, "x", "y", "z")]
    columns = [column for column in named if column is not None] if table.header else range(table.width)
    if len(columns) != 4:
        raise InputError(
            f"{path}: needs the columns time, x, y and z; it has {', '.join(table.header or [str(table.width)])[:200]}"
        )
    rows = np.column_stack([read_times(table, columns[0]), *(read_column(table, one, METRES) for one in columns[1:])])
    seen = np.isfinite(rows).all(axis=1)
    rows, lines = rows[seen], table.line_numbers[seen]
    for row in np.flatnonzero(np.diff(rows[:, 0]) <= 0)[:1]:
        raise InputError(f"{path}: line {lines[row + 1]}: the time does not increase; keep one drop, in order")
    if not _MIN_SAMPLES <= len(rows) <= MAX_SAMPLES or np.ptp(rows[:, 0]) > MAX_DURATION:
        raise InputError(
            f"{path}: has {len(rows):,} whole rows; a track needs {_MIN_SAMPLES} to {MAX_SAMPLES:,}, over at most "
            f"{MAX_DURATION:g} s. Times are in seconds, unless the header says ms"
        )
    notes = table.notes + table.unused(columns)
    if not seen.all():
        notes.append(f"{(~seen).sum():,} rows with gaps, from line {table.line_numbers[~seen][0]}, are left out")
    return Track(path, rows[:, 0], rows[:, 1:], tuple(f"{path.name}: {note}" for note in notes))
