"""Splits delimited text into an optional header and rows, however it was saved.

The separator is whichever yields the most numbers. Titles above the table, comments, code fences, blank rows, and
blank columns at either side are passed over. Whatever could be read in two ways is refused, with its line.
"""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.numerals import Numerals, is_missing, is_number
from grouser.support.text import read_text

MAX_BYTES = 128_000_000
MAX_LINES = 4_000_000
MAX_LINE_LENGTH = 1_000_000

_SEPARATORS = "\t;|, "  # in order of preference; " " stands for any run of white space
_BLANK = re.compile(r"""[\s,;|"]*$|\s*(```|~~~)|"?sep=.\W*$|[-=_+|:\s]{3,}$""", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|//|%)+")
_WORD = re.compile(r'"([^"]*)"|((?:[^\s"]|(?<=\d)[\xa0\u202f](?=\d{3}[,.]\d))+(?: ?[(\[][^\d\s][^)\]]{,80}[)\]])?)')
_UNIT = re.compile(
    r"|[(\[].*[)\]]|[-%°]|([mck]?m|k?N|k?Pa|k?g|m?s|ft|feet|deg|rad|met(er|re)s?|units?)(\W?[ms]\W?\d?)?"
)
_SAMPLE_LINES = 60
_SAMPLE_CELLS = 20_000
_CHUNK_CHARACTERS = 200_000


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that all have `width` cells. They are split when asked for, which keeps a large table small."""

    path: Path
    header: tuple[str, ...] | None  # a row of units under the names is joined to them, as "load [N]"
    line_numbers: Array  # of each row, from 1
    _texts: list[str]
    _separator: str
    _columns: range  # of the split cells, those that are not blank margins
    _numerals: Numerals

    @property
    def width(self) -> int:
        return len(self._columns)

    def __len__(self) -> int:
        return len(self._texts)

    def cells(self, row: int) -> list[str]:
        """One row as text, without quotes and surrounding spaces."""
        return _split(self._texts[row], self._separator)[self._columns.start : self._columns.stop]

    def numbers(self, columns: Sequence[int] | None = None) -> Floats:
        """[row, column] values of some or all columns. An empty cell, NaN, n/a or #DIV/0! is NaN; text is refused."""
        chosen = range(self.width) if columns is None else columns
        values = np.empty((len(self), len(chosen)))
        step = max(1, _CHUNK_CHARACTERS // max(map(len, self._texts), default=1))
        for start in range(0, len(self), step):
            rows = range(start, min(start + step, len(self)))
            plain = self._plain_numbers(rows, chosen)
            values[start : rows.stop] = [self._row_numbers(row, chosen) for row in rows] if plain is None else plain
        return values

    def part(self, first_row: int, first_column: int) -> "Table":
        """The table without its header and its first rows and columns."""
        rows = {"line_numbers": self.line_numbers[first_row:], "_texts": self._texts[first_row:]}
        return replace(self, header=None, _columns=self._columns[first_column:], **rows)  # type: ignore[arg-type]

    def _plain_numbers(self, rows: range, chosen: Sequence[int]) -> Floats | None:
        """The quick way, for rows in which NumPy can read every cell."""
        texts = self._texts[rows.start : rows.stop]
        if "." not in self._numerals.decimal_marks and any("." in text for text in texts):
            return None
        if "," in self._numerals.decimal_marks and self._separator != ",":
            texts = [text.replace(",", ".") for text in texts]
        delimiter, used = None if self._separator == " " else self._separator, [self._columns[c] for c in chosen]
        with contextlib.suppress(ValueError):
            if all(map(str.isascii, texts)):
                return np.loadtxt(texts, delimiter=delimiter, comments=None, usecols=used, quotechar='"', ndmin=2)
        return None

    def _row_numbers(self, row: int, chosen: Sequence[int]) -> list[float]:
        cells, values = self.cells(row), []
        for column in chosen:
            try:
                values.append(self._numerals.read(cells[column]))
            except ValueError as error:
                name = self.header[column] if self.header and self.header[column] else self._columns[column] + 1
                raise InputError(f"{self.path}: line {self.line_numbers[row]}, column {name}: {error}") from None
        return values


def read_table(path: Path, max_bytes: int = MAX_BYTES) -> Table:
    """The table in a text file. It has at least one row, and at least one column of numbers."""
    return split_table(path, read_lines(path, max_bytes))


def read_lines(path: Path, max_bytes: int = MAX_BYTES) -> list[str]:
    """The lines of a text file that is within the limits for a table."""
    text = read_text(path, max_bytes)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path}: is too large: the limit for a text table is {MAX_LINES:,} lines")
    lines = text.split("\n")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise InputError(
            f"{path}: has a line over the limit of {MAX_LINE_LENGTH:,} characters; put each row on its own"
        )
    return lines


def split_table(path: Path, lines: list[str]) -> Table:
    """The table in `lines`, which are all those of the file at `path`."""
    lines = [_unwrapped(line) if line.endswith(('"', ",", ";")) else line for line in lines]
    filled = np.flatnonzero([not (_BLANK.match(line) or _COMMENT.match(line)) for line in lines])
    if not filled.size:
        raise InputError(f"{path}: is empty; export or copy it again")
    sample = _sample(lines, filled)
    separator = max(_SEPARATORS, key=lambda candidate: _fitness(sample, candidate))
    filled = _body(lines, filled, separator, _number_columns(sample, separator))
    if not filled.size:
        raise InputError(f"{path}: has no rows of numbers; separate them by commas, semicolons, tabs or spaces")
    texts = [lines[index] for index in filled]
    titles = (line for line in lines[: filled[0]] if not _BLANK.match(line))
    above = [_split(_COMMENT.sub("", line, count=1) if _COMMENT.match(line) else line, separator) for line in titles]
    columns = _used_columns(path, texts, filled + 1, separator)
    header, columns = _header([cells for cells in above if any(cells)], columns, len(_split(texts[0], separator)))
    cells = itertools.chain.from_iterable(_split(text, separator) for text in _spread(texts))
    numerals = Numerals.learn(itertools.islice(cells, _SAMPLE_CELLS), separator)
    return Table(path, header, filled + 1, texts, separator, columns, numerals)


def _unwrapped(line: str) -> str:
    """A spreadsheet takes a row of spaced numbers for one cell, and may quote it or add empty cells after it."""
    row = line.rstrip(",;").removeprefix('"').removesuffix('"')
    cells = row.split()
    return row if len(cells) > 2 and all(map(is_number, cells)) else line


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        plain = line.isascii() and not any(mark in line for mark in '"([')
        return line.split() if plain else [quoted.strip() or bare for quoted, bare in _WORD.findall(line)]
    cells = line.split(separator)
    if '"' in line:
        with contextlib.suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _sample(lines: list[str], filled: Array) -> list[str]:
    """Lines from the later half, which titles are unlikely to reach."""
    later = filled[len(filled) // 2 :]
    count = max(2, min(_SAMPLE_LINES, _CHUNK_CHARACTERS // len(lines[later[0]])))
    return [lines[index] for index in later[:: max(1, len(later) // count)]]


def _spread(texts: list[str]) -> Iterator[str]:
    """All the rows, in an order whose beginning is drawn from the whole table."""
    step = max(1, len(texts) // _SAMPLE_LINES)
    return itertools.chain.from_iterable(texts[start::step] for start in range(step))


def _fitness(sample: list[str], separator: str) -> tuple[float, int]:
    """How many numbers a separator yields, less a little for each other word; then how evenly it splits the lines."""
    rows = [_split(line, separator) for line in sample]
    score = sum(1 if is_number(cell) else 0 if is_missing(cell) else -0.25 for row in rows for cell in row)
    return score, -len({len(row) for row in rows})


def _number_columns(sample: list[str], separator: str) -> set[int]:
    """The columns in which numbers and marked gaps outnumber words."""
    votes: Counter[int] = Counter()
    for line in sample:
        votes.update({i: 2 if _is_value(cell) else -1 for i, cell in enumerate(_split(line, separator)) if cell})
    return set(+votes)


def _is_value(cell: str) -> bool:
    return is_number(cell) or (is_missing(cell) and bool(cell.strip("-")))


def _body(lines: list[str], filled: Array, separator: str, numeric: set[int]) -> Array:
    """`filled` without the titles, header and footer. A row with one spoilt cell is still a row."""

    def values(index: int) -> tuple[int, list[str]]:
        cells = _split(lines[index], separator)
        return sum(_is_value(cell) for i, cell in enumerate(cells) if i in numeric), [cell for cell in cells if cell]

    first, last, under_names = 0, len(filled), False
    while first < last:
        count, cells = values(filled[first])
        labelled = bool(cells) and cells[0].endswith((":", "="))
        if count and not labelled and (count == len(cells) or 2 * count + under_names > len(numeric)):
            break
        first, under_names = first + 1, not count and len(cells) >= len(numeric)
    while last > first + 1 and not values(filled[last - 1])[0]:
        last -= 1
    return filled[first:last]


def _used_columns(path: Path, texts: list[str], line_numbers: Array, separator: str) -> range:
    """The columns from the first to the last that holds anything. Every row must reach the last."""
    shapes = np.array([_shape(text, separator) for text in texts], np.int32)
    counts, starts, ends = shapes.T
    usual = int(np.bincount(counts).argmax()) if len(counts) > 2 else int(counts[0])
    needed = min(usual, int(ends.max()))
    for row in np.flatnonzero((counts < needed) | (ends > usual))[:1]:
        cause = "the file is cut short" if row == len(texts) - 1 and counts[row] < needed else "a value is amiss"
        raise InputError(
            f"{path}: line {line_numbers[row]} has {counts[row]} cells where the other rows have {usual}, so {cause}. "
            "Every row needs the same number; a value with a comma in it needs quotes, or semicolons between the cells"
        )
    return range(int(starts.min()), needed)


def _shape(text: str, separator: str) -> tuple[int, int, int]:
    """A row's number of cells, the index of its first filled one, and the index after its last."""
    if separator != " " and '"' not in text and text[0] not in _SEPARATORS and text[-1] not in _SEPARATORS:
        return (count := text.count(separator) + 1), 0, count
    cells = _split(text, separator)
    if all(cells):
        return len(cells), 0, len(cells)
    filled = [index for index, cell in enumerate(cells) if cell] or [0]
    return len(cells), filled[0], filled[-1] + 1


def _header(above: list[list[str]], columns: range, count: int) -> tuple[tuple[str, ...] | None, range]:
    """The names in the rows `above` the table, if any, and the columns widened to named ones that are empty."""
    units: list[str] = []
    if len(above) > 1 and all(_UNIT.fullmatch(cell) for cell in above[-1]):
        *above, units = above
    named = [index for index, name in enumerate(above[-1]) if name] if above else []
    if 2 * len(named) <= len(columns) or not columns.stop <= len(above[-1]) or named[-1] >= count:
        return None, columns
    columns = range(min(columns.start, named[0]), max(columns.stop, named[-1] + 1))
    pairs = list(itertools.zip_longest(above[-1], (unit.strip("()[]") for unit in units), fillvalue=""))
    return tuple(f"{name} [{unit}]" if unit else name for name, unit in pairs[columns.start : columns.stop]), columns
