"""ESRI ASCII grids. GDAL's reader is not used: it takes a semicolon or a stray word for a number without complaint."""

import contextlib
import re
from pathlib import Path

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.layout import SEPARATORS, list_lines
from grouser.support.numerals import Numerals
from grouser.support.tables import split_table
from grouser.support.text import read_text
from grouser.world.readers.companions import sibling
from grouser.world.readers.stored import StoredGrid, grid_transform, in_memory_grid

_HEADER = re.compile(
    r"""[\s,;|"]*(ncols|nrows|[xy]ll(?:corner|center)|cellsize|d[xy]|nodata(?:[_ ]value)?)["\s,;|:=]+(.*?)["\s,;|]*""",
    re.IGNORECASE,
)
_HEADER_LINES = 40  # within which the header must lie, with any title above it


def is_esri(lines: list[str]) -> bool:
    return any(key in ("ncols", "nrows") for _, key, _ in _header_lines(lines))


def read_esri(path: Path, lines: list[str], notes: list[str]) -> StoredGrid:
    """What is left out or assumed is added to `notes`."""
    found, header = _header_lines(lines), dict[str, float]()
    for index, key, text in found:
        figure = _header_value(index, key, text, notes)
        if key in header and not np.isclose(figure, header[key], rtol=0, atol=0, equal_nan=True):
            raise InputError(f"line {index + 1}, {key}: is given twice, as {header[key]:g} and {figure:g}; keep one")
        header[key] = figure
    step_x, step_y = (header.get(key, header.get("cellsize")) for key in ("dx", "dy"))
    for key, value in {"ncols": header.get("ncols"), "nrows": header.get("nrows")}.items():
        if not (value and value > 0 and value.is_integer()):
            raise InputError(f"the header needs {key}, a whole number; correct it, or copy the file again")
    start = found[-1][0] + 1
    keyed = {index for index, _, _ in found}
    others = (index for index in range(start) if index not in keyed and lines[index].strip(SEPARATORS))
    notes += list_lines("left out as titles or comments", lines, others)
    values = _values(path, [""] * start + lines[start:], int(header["nrows"]), int(header["ncols"]), notes)
    values[values == header.get("nodata", np.nan)] = np.nan
    grid = in_memory_grid("ESRI ASCII", values)
    if step_x and step_y:
        if not (step_x > 0 and step_y > 0):
            raise InputError("the header's cellsize must be positive; correct it")
        west = header.get("xllcenter", header.get("xllcorner", 0.0) + step_x / 2)
        south = header.get("yllcenter", header.get("yllcorner", 0.0) + step_y / 2)
        grid.transform = grid_transform(west, south + step_y * (len(values) - 1), step_x, -step_y)
        if projection := sibling(path, path.stem + ".prj"):
            grid.crs = read_text(projection, 100_000)
    return grid


def _header_lines(lines: list[str]) -> list[tuple[int, str, str]]:
    matches = (
        (index, _HEADER.fullmatch(line[:200].rstrip(",; \t"))) for index, line in enumerate(lines[:_HEADER_LINES])
    )
    return [(index, re.sub(".value", "", match[1].lower()), match[2]) for index, match in matches if match]


def _header_value(index: int, key: str, text: str, notes: list[str]) -> float:
    numerals = Numerals(".", ",") if key in ("ncols", "nrows") else Numerals(".,", assumed="," in text)
    try:
        value = numerals.read(text, index + 1)
    except ValueError as error:
        raise InputError(f"line {index + 1}, {key}: {error}") from None
    notes += numerals.notes.values()
    return value


def _values(path: Path, lines: list[str], rows: int, columns: int, notes: list[str]) -> Floats:
    """The format lets a row run over several lines, so lines of plain numbers need not be of one length."""
    values = None
    with contextlib.suppress(ValueError):
        values = np.concatenate([np.array(line.split(), float) for line in lines])
    if not any(re.search(r"\d", line) for line in lines):
        raise InputError("has a header and no values, so it is cut short; copy it again")
    if values is None:
        table = split_table(path, lines)
        values = table.numbers()
        if values.size < rows * columns:
            values, voids = table.as_grid(values)
            notes += voids
        notes += table.notes + ([f"the headings are left out: {', '.join(table.header):.80}"] if table.header else [])
    if values.size != rows * columns:
        cause = "it is cut short" if values.size < rows * columns else "the header is wrong"
        raise InputError(f"has {values.size:,} values where its header promises {columns:,} x {rows:,}, so {cause}")
    return values.reshape(rows, columns)
