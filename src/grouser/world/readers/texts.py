"""Heights as delimited text: a grid with its first row to the north, or x, y, z points."""

import re
from pathlib import Path

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.layout import list_lines
from grouser.support.numerals import is_missing
from grouser.support.tables import Table, read_lines, split_table
from grouser.world.readers.esri import is_esri, read_esri
from grouser.world.readers.lattices import find_lattice
from grouser.world.readers.points import grid_from_points, holds_points
from grouser.world.readers.stored import StoredGrid, grid_transform, in_memory_grid
from grouser.world.terrain.settings import TerrainSettings
from grouser.world.terrain.units import METRES, unit_named

# Words in a column's name, best first. Degrees come last, since a survey may give both kinds of position.
_COLUMN_WORDS = (
    ("easting", "east", "x", "e", "rechtswert", "longitude", "long", "lon", "lng"),
    ("northing", "north", "y", "n", "hochwert", "latitude", "lat"),
    ("z", "elevation", "elev", "height", "altitude", "alt", "h", "rl", "level", "topography", "radius", "höhe"),
)
_UNCERTAINTY = re.compile(r"err|sigma|std|\bsd|rms|accura|precis|uncert|normal", re.IGNORECASE)  # of columns to ignore
_POINT_SUFFIXES = (".xyz", ".pts")
_COUNT = re.compile(r"\s*(\d+)(?:[\s,;]+(\d+))?[\s,;]*")
_COUNT_WITHIN = 3  # lines of the top
_MAX_POINT_COLUMNS = 12
_NAME_THE_COLUMNS = "say which hold x, y and z, as in terrain.columns = [2, 3, 4]"


def read_text_grid(path: Path, settings: TerrainSettings) -> StoredGrid:
    lines = read_lines(path)
    notes: list[str] = []
    if is_esri(lines):
        grid = read_esri(path, lines, notes)
    else:
        table = split_table(path, _without_count(lines, notes))
        columns = _point_columns(table, settings)
        grid = _read_points(table, columns, settings) if columns else _read_grid(table, notes)
        notes += table.notes + (table.unused(columns) if columns else [])
    grid.notes += [f"{path.name}: {note}." for note in notes]
    return grid


def _without_count(lines: list[str], notes: list[str]) -> list[str]:
    """A scanner's PTS file opens with its number of points, and some grids with their numbers of rows and columns."""
    for index, line in enumerate(lines[:_COUNT_WITHIN]):
        if count := _COUNT.fullmatch(line):
            rows = sum(bool(row.strip()) for row in lines[index + 1 :])
            if rows > 3 and str(rows) in count.groups() and not _COUNT.fullmatch(lines[index + 1]):
                notes += list_lines("left out as a count of the rows", lines, [index])
                return [*lines[:index], "", *lines[index + 1 :]]
            break
    return lines


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z][a-z]|[XYZ]$)", " ", name).lower())


def _point_columns(table: Table, settings: TerrainSettings) -> list[int] | None:
    """The columns of x, y and z, or None if the table is a grid."""
    if settings.columns:
        return [_column(table, column) for column in settings.columns]
    if named := _named_columns(table.header or ()):
        return named
    if table.width < 3 and table.header:
        raise InputError(f"has only the columns {' and '.join(table.header)[:80]}; points need x, y and z")
    if table.width == 3:
        return [0, 1, 2] if holds_points(table.numbers(), settings) else None
    listed = table.path.suffix.lower() in _POINT_SUFFIXES
    if not 3 < table.width <= _MAX_POINT_COLUMNS or not (listed or len(table) > 5 * table.width):
        return None
    try:
        first = table.numbers([0, 1, 2])
    except InputError:
        raise InputError(f"has {table.width} columns, some of them text; {_NAME_THE_COLUMNS}") from None
    numbered = (np.diff(first[:, 0]) == 1).all()
    if not numbered and (listed or find_lattice(first[np.isfinite(first).all(axis=1), :2], 0.9)):
        return [0, 1, 2]
    if settings.cell_size and not (listed or numbered):
        return None
    raise InputError(
        f"has {table.width} columns and {len(table):,} rows. If they are points, {_NAME_THE_COLUMNS}; if they are a "
        "grid of heights, give terrain.cell_size"
    )


def _column(table: Table, choice: int | str) -> int:
    if isinstance(choice, int):
        if not 1 <= choice <= table.width:
            raise InputError(f"terrain.columns: there is no column {choice}; count from 1 to {table.width}")
        return choice - 1
    for index, name in enumerate(table.header or ()):
        if choice.lower() in (name.lower(), re.sub(r"\s*[(\[].*", "", name.lower())):
            return index
    raise InputError(f"terrain.columns: {unknown_name('column', choice, table.header or ())}")


def _named_columns(header: tuple[str, ...]) -> list[int] | None:
    """The best-matching column for each axis. A tie goes to the shortest name."""
    names, columns = [[] if _UNCERTAINTY.search(name) else _words(name) for name in header], []
    for words in _COLUMN_WORDS:
        matches = [
            (rank, len(name), i) for rank, word in enumerate(words) for i, name in enumerate(names) if word in name
        ]
        columns += [min(matches)[2]] if matches else []
    if len(header) == 3 and len(set(columns)) == len(columns) == 2:
        return [*columns, 3 - sum(columns)] if not set(_COLUMN_WORDS[2]) & set(names[columns[1]]) else None
    lettered = len(header) > _MAX_POINT_COLUMNS and all(len(name) <= 2 for name in header)  # a sheet's A, B, C
    return columns if len(set(columns)) == 3 and not lettered else None


def _read_points(table: Table, columns: list[int], settings: TerrainSettings) -> StoredGrid:
    names = [_words(table.header[column]) if table.header else [] for column in columns]
    unit_x, unit_y, unit_z = (next(filter(None, map(unit_named, reversed(name))), None) for name in names)
    points = table.numbers(columns)
    if unit_x and unit_y:
        points[:, 1] *= METRES[unit_y] / METRES[unit_x]
    if {"lat", "latitude"}.intersection(names[1]):
        unit_x = "deg"
    level = bool(names[2]) and "z" not in names[2]  # a column named as a height also fixes the up axis
    grid = grid_from_points("text points", points, settings, unit_x or unit_y or unit_z, "z" if level else None)
    grid.height_unit = unit_z
    if not table.header and not settings.columns:
        grid.notes.append("The first three columns are taken as x, y and z; terrain.columns chooses others.")
    return grid


def _read_grid(table: Table, notes: list[str]) -> StoredGrid:
    """A first row or column that numbers the others, or gives their coordinates, is not taken for heights."""
    large, corner = min(len(table), table.width) >= 4, table.cells(0)[0]
    labelled = large and not any(map(str.isdigit, corner)) and not is_missing(corner)
    if labelled:
        values = np.vstack([[np.nan, *table.part(0, 1).numbers()[0]], table.part(1, 0).numbers()])
    else:
        values = table.numbers()
    top, left = large and _is_index_line(values[:3, 1:]), large and _is_index_line(values[1:, :3].T)
    if large and np.isnan(values[0, 0]) and _step(values[0, 1:]) and _step(values[1:, 0]):
        top = left = True
    if labelled and not (top or left):
        values = table.numbers()  # the word labels nothing, so it is judged as any other cell
    heights, voids = table.as_grid(values, top, left)
    notes += voids + ([f"the headings are left out: {', '.join(table.header):.80}"] if table.header else [])
    grid = in_memory_grid("text grid", heights)
    x, y = values[0, 1:], values[1:, 0]
    if top and left and not (_step(x) == _step(y) == 1 and x[0] in (0, 1)):
        grid.transform = grid_transform(x[0], y[0], _step(x), _step(y))
        grid.notes.append("The first row and column are taken as the cells' x and y.")
    elif top or left:
        lines = " and ".join(name for name, ruled in (("row", top), ("column", left)) if ruled)
        grid.notes.append(f"The first {lines} only counts the cells, and is left out.")
    return grid


def _step(line: Floats) -> float:
    """The step between evenly spaced values, or 0."""
    step = (line[-1] - line[0]) / (len(line) - 1)
    return float(step) if np.allclose(np.diff(line), step, rtol=0.02, atol=0) else 0.0


def _is_index_line(lines: Floats) -> bool:
    """Whether the first of three lines is an index: evenly spaced, and unlike the other two, which are alike."""
    first, second = np.nan_to_num(np.abs(np.diff(lines, axis=0))).mean(axis=1)
    return bool(_step(lines[0]) and first > 5 * second and not np.isclose(_step(lines[1]), _step(lines[0])))
