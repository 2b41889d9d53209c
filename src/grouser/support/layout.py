"""Finds the table among the lines of a text file: its separator, header and rows.

Titles, comments, footers and summary rows are left out, each with a note. Only lines that say nothing, such as blank
ones, rules and code fences, are passed over without one.
"""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.numerals import is_missing, is_number, split_unit
from grouser.support.summary_rows import find_summaries

SEPARATORS = "\t;|, "  # in order of preference; " " stands for any run of white space
SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 200_000
_SUMMARY_ROWS, _SUMMARY_LENGTH = 10_000, 1000  # summaries are sought in so many last rows, of at most this length

_BLANK = re.compile(r"""[\s,;|"]*$|\s*(```|~~~)\w*\W*$|"?sep=.\W*$|[-=_+|:\s]{3,}$""", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|//|%)+")
_NUMBERED = re.compile(r"\s*#\d")
_LABEL_HEADING = re.compile(r"\W*$|.*(\b|_)(run|test|trial|sample|point|name|label|id|no|nr|number)(\b|_)", re.I)
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"(?![^,;|\s])')
_WORD = re.compile(r'"([^"]*)"|((?:[^\s"]|(?<=\d)[\xa0\u202f](?=\d{3}[,.]\d))+(?: ?[(\[][^\d\s][^)\]]{,80}[)\]])?)')
_UNSPLIT = re.compile(r"[,;|\t](?! [^\W\d])|\d\s+[-+]?\d")  # a cell that is several
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%°]|([mck]?m|[mk]?N|[kM]?Pa|k?gf?|m?s(ec)?|min|h|in|ft|feet|lb[fs]?|psi|bar|mph|knots|deg(rees)?"
    r"|rad|met(er|re)s?|inch(es)?|newtons?|percent|units?)(\W?([cm]?m|[sh]|ft|in)\W?\d?)?",
    re.IGNORECASE,
)
_LETTER = re.compile(r"[^\W\deE]")  # which no plain number has


@dataclass(frozen=True, eq=False)
class Layout:
    lines: list[str]
    separator: str
    header: list[str]  # with a row of units joined to it, as "load [N]"; empty if there is none
    rows: Array  # indices of lines
    blank: Array  # the lines that say nothing
    empty_rows: Array  # those of them that are a row's bare separators
    span: range  # the lines of the table: the rows, and the blank lines at an end that has no title or footer
    notes: list[str]


def find_layout(path: Path, lines: list[str]) -> Layout:
    """Where the table lies in `lines`. A row that runs over several of them is joined, on its first."""
    lines, joined = _join_quoted(lines)
    lines = [_unwrapped(line) if line.endswith(('"', ",", ";")) else line for line in lines]
    filled = np.flatnonzero([not _BLANK.match(line) for line in lines])
    if not filled.size:
        raise InputError(f"{path}: is empty; export or copy it again")
    comments = [index for index in filled.tolist() if _COMMENT.match(lines[index])]
    numbered = [index for index in comments if _NUMBERED.match(lines[index])]  # #1 may be a run's label
    rows = np.setdiff1d(filled, np.setdiff1d(comments, numbered), assume_unique=True)
    sample = _sample(lines, rows)
    kinds = _Columns(sample, separator := _separator(sample))

    def cells(index: int) -> list[str]:
        return split(lines[index], separator)

    rows = np.setdiff1d(rows, [index for index in numbered if len(cells(index)) != kinds.count], assume_unique=True)
    rows = _body(rows, cells, kinds)
    if not rows.size:
        raise InputError(
            f"{path}: has no rows of numbers; separate them by commas, semicolons, tabs or spaces"
            + (", and remove the marks of comments before them" if comments else "")
        )
    above = filled[filled < rows[0]]
    header, heading_lines = _header(lines, above, separator, kinds)
    under = (index for index in above if heading_lines and index > heading_lines[-1] and index not in comments)
    rows = np.append(np.array([index for index in under if any(map(_is_reading, cells(index)))], int), rows)
    rows, notes = _without_commented_rows(lines, rows, np.intersect1d(rows, numbered, assume_unique=True), header)
    others = np.setdiff1d(filled, np.append(rows, np.array(heading_lines, int)), assume_unique=True)
    notes += list_lines("left out as titles or comments", lines, others)
    notes += list_lines("read as one row with the line below, which is in quotes", lines, rows[np.isin(rows, joined)])
    last_rows = (index for index in rows[-_SUMMARY_ROWS:].tolist() if len(lines[index]) <= _SUMMARY_LENGTH)
    if summaries := find_summaries(
        path, {index: cells(index) for index in last_rows if _LETTER.search(lines[index])}, rows
    ):
        rows = np.setdiff1d(rows, summaries, assume_unique=True)
        notes += list_lines("left out as summaries", lines, summaries)
        notes += list_lines("read as data, though below a summary", lines, rows[rows > summaries[-1]])

    blank = np.setdiff1d(np.arange(len(lines)), filled, assume_unique=True)
    gaps = {""} if separator == "|" else {"", "-"}  # |-|-| is a rule
    empty = blank[[len(row := cells(index)) >= kinds.reach and set(row) <= gaps for index in blank]]
    top = max(filled[filled < rows[0]], default=-1)
    start = top + 1 if top < 0 or top in heading_lines else rows[0]
    span = range(start, len(lines) if rows[-1] == filled[-1] else rows[-1] + 1)
    return Layout(lines, separator, header, rows, blank, empty, span, notes)


def list_lines(what: str, lines: list[str], indices: Iterable[int]) -> list[str]:
    """A note on some lines, or none if there are none."""
    indices = list(indices)
    shown = ", ".join(
        f"line {index + 1}" + ("" if _BLANK.match(lines[index]) else f" ({lines[index].strip(SEPARATORS)[:40]!r})")
        for index in indices[:3]
    )
    return [f"{what}: {shown}" + (f" and {len(indices) - 3:,} more" if indices[3:] else "")] if indices else []


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without quotes and surrounding spaces."""
    if separator == " ":
        plain = line.isascii() and not any(mark in line for mark in '"([')
        return line.split() if plain else [quoted.strip() or bare for quoted, bare in _WORD.findall(line)]
    cells = line.split(separator)
    if '"' in line:
        with contextlib.suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _join_quoted(lines: list[str]) -> tuple[list[str], list[int]]:
    """The lines with spaces for the breaks inside quoted cells, and which were joined. They keep their numbers."""
    if not any(line.count('"') % 2 for line in lines):
        return lines, []
    records = _QUOTED.sub(lambda cell: cell[0].replace("\n", "\0"), "\n".join(lines)).split("\n")
    lines = [line for record in records for line in (record, *[""] * record.count("\0"))]
    return [line.replace("\0", " ") for line in lines], [index for index, line in enumerate(lines) if "\0" in line]


def _unwrapped(line: str) -> str:
    """A spreadsheet takes a row of spaced numbers for one cell, and may quote it or add empty cells after it."""
    row = line.rstrip(",;").removeprefix('"').removesuffix('"')
    cells = row.split()
    return row if len(cells) > 2 and all(map(is_number, cells)) else line


def _sample(lines: list[str], rows: Array) -> list[str]:
    """Lines from the later half, which titles are unlikely to reach."""
    later = rows[len(rows) // 2 :]
    count = max(2, min(SAMPLE_LINES, _SAMPLE_CHARACTERS // len(lines[later[0]]))) if later.size else 1
    return [lines[index] for index in later[:: max(1, len(later) // count)]]


def _is_quantity(cell: str) -> bool:
    """Whether a cell is a number with its unit, as 40 N."""
    return bool(_UNIT.fullmatch(split_unit(cell)[1]))


def _is_reading(cell: str) -> bool:
    return is_number(cell) or _is_quantity(cell)


def _separator(sample: list[str]) -> str:
    """The first separator that plainly parts the cells; failing that, whichever yields the most numbers.

    Commas and spaces also stand inside numbers, as in 1 234,5, so the most numbers need not be the right ones.
    """
    parted = {one: [[cell for cell in split(line, one) if cell] for line in sample] for one in SEPARATORS}
    for separator in "\t;| ":
        rows = [row for row in parted[separator] if len(row) > 1 and any(map(is_number, row))]
        words = (cell for row in rows for cell in row if not (is_number(cell) or is_missing(cell)))
        if 2 * len(rows) > len(sample) and not any(separator == " " or _UNSPLIT.search(word) for word in words):
            return separator

    def fitness(separator: str) -> tuple[float, int]:
        cells = itertools.chain.from_iterable(parted[separator])
        score = sum(1 if _is_reading(cell) else 0 if is_missing(cell) else -0.25 for cell in cells)
        return score, -len({len(split(line, separator)) for line in sample})

    return max(SEPARATORS, key=fitness)


class _Columns:
    """What a sample of the rows says about the columns."""

    def __init__(self, sample: list[str], separator: str) -> None:
        rows = [split(line, separator) for line in sample]
        self._with_units = any(_is_quantity(cell) for row in rows for cell in row)
        self.count = int(np.bincount([len(row) for row in rows] or [0]).argmax())
        votes: Counter[int] = Counter()
        for row in rows:
            filled = ((column, cell) for column, cell in enumerate(row[: self.count]) if cell.strip("-"))
            votes.update({column: 2 if self.is_value(cell) else -1 for column, cell in filled})
        #: The columns in which values outnumber words, and the cells that a line needs to hold them all.
        self.numeric = set(+votes)
        self.reach = max(self.numeric, default=0) + 1

    def is_value(self, cell: str) -> bool:
        marked_gap = is_missing(cell) and bool(cell.strip("-"))
        return is_number(cell) or marked_gap or (self._with_units and _is_quantity(cell))

    def count_values(self, cells: list[str]) -> int:
        """How many values a line has in the numeric columns, or in all columns if it has nothing but values."""
        values = [column for column, cell in enumerate(cells) if self.is_value(cell)]
        return len(values) if len(values) == len(_filled(cells)) else len(self.numeric.intersection(values))

    def are_named_by(self, cells: list[str]) -> bool:
        named = [column for column, cell in enumerate(cells) if cell]
        words = [column for column in named if column in self.numeric and not is_missing(cells[column])]
        values = sum(is_number(split_unit(cells[column])[0]) for column in words)
        fits = 2 * len(named) > len(self.numeric) and len(cells) >= self.reach and named[-1] < self.count
        return fits and 2 * values < len(words)


def _filled(cells: list[str]) -> list[str]:
    """The cells that are neither empty nor a dash for no value."""
    return [cell for cell in cells if cell.strip("-")]


def _body(rows: Array, cells_of: Callable[[int], list[str]], kinds: _Columns) -> Array:
    """`rows` without the titles, header and footer. A row with one spoilt cell is still a row."""
    first, last, under_names = 0, len(rows), False
    while first < last:
        count = kinds.count_values(cells := cells_of(rows[first]))
        cells = _filled(cells)
        labelled = bool(cells) and cells[0].endswith((":", "="))
        if count and not labelled and (count == len(cells) or 2 * count + under_names > len(kinds.numeric)):
            break
        first, under_names = first + 1, not count and len(cells) >= len(kinds.numeric)
    while last > first + 1 and not kinds.count_values(cells_of(rows[last - 1])):
        last -= 1
    return rows[first:last]


def _header(lines: list[str], above: Array, separator: str, kinds: _Columns) -> tuple[list[str], list[int]]:
    """The names of the columns in the nearest line `above` the rows that has them, and the lines that they take up."""
    units: list[str] = []
    used: list[int] = []
    for index in above[::-1]:
        comment = _COMMENT.match(lines[index])
        cells = split(lines[index][comment.end() if comment else 0 :], separator)
        if not units and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in _filled(cells)) > len(_filled(cells)):
            units, used = cells, [index]
        elif kinds.are_named_by(cells):
            pairs = itertools.zip_longest(cells, (unit.strip("()[]") for unit in units), fillvalue="")
            return [f"{name} [{unit}]" if unit else name for name, unit in pairs], [index, *used]
        elif len(cells) < kinds.reach and not comment:
            break
    return (units, used) if units and kinds.are_named_by(units) else ([], [])


def _without_commented_rows(
    lines: list[str], rows: Array, numbered: Array, header: list[str]
) -> tuple[Array, list[str]]:
    """A row that begins like #1 is commented out, unless the first column holds labels."""
    if not numbered.size:
        return rows, []
    others = np.setdiff1d(rows, numbered, assume_unique=True)
    if not any(re.match(r'[\s"]*[-+.\d]', lines[index]) for index in others):
        return rows, []
    if header and _LABEL_HEADING.match(header[0]):
        return rows, list_lines("read as labelled rows, not as comments", lines, numbered)
    return others, []
