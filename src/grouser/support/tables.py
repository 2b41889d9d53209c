"""Reads delimited text as an optional header and rows, however it was saved.

Whatever is left out or assumed is in the table's `notes`, which a reader must pass on to the user.
"""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.layout import SAMPLE_LINES, SEPARATORS, Layout, find_layout, list_lines, split
from grouser.support.numerals import Numerals, split_unit
from grouser.support.text import read_text

MAX_BYTES = 128_000_000
MAX_LINES = 4_000_000
MAX_LINE_LENGTH = 1_000_000

_SAMPLE_CELLS = 20_000
_CHUNK_CHARACTERS = 200_000
#: 1,020 or 1 020 where that mark also parts the cells, and a row like 2,43, 2,45.
_SPLIT_NUMBER = re.compile(r"(?<![\d.])[1-9]\d?[, ]0\d\d(?!\d)|^-?\d+,\d+(?=(, +-?\d+,\d+){2,}$)")


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that all have `width` cells. They are split when asked for, which keeps a large table small."""

    path: Path
    header: tuple[str, ...] | None  # a row of units under the names is joined to them, as "load [N]"
    line_numbers: Array  # of each row, from 1
    _texts: list[str]
    _columns: range  # of the split cells, those that are not blank margins
    _numerals: Numerals
    _layout: Layout

    @property
    def width(self) -> int:
        return len(self._columns)

    @property
    def notes(self) -> list[str]:
        """What was left out of the table, and what was assumed of the numbers that have been read so far."""
        return [*self._layout.notes, *self._numerals.notes.values()]

    @property
    def _separator(self) -> str:
        return self._layout.separator

    def __len__(self) -> int:
        return len(self._texts)

    def cells(self, row: int) -> list[str]:
        """One row as text, without quotes and surrounding spaces."""
        return split(self._texts[row], self._separator)[self._columns.start : self._columns.stop]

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

    def quantities(self, column: int) -> tuple[Floats, list[str]]:
        """A column's numbers, and the unit that each cell gives beside its number, as in 40 N."""
        with contextlib.suppress(InputError):
            return self.numbers([column])[:, 0], [""] * len(self)
        cells = [split_unit(self.cells(row)[column]) for row in range(len(self))]
        numbers = [self._number(number, row, column) for row, (number, _) in enumerate(cells)]
        return np.array(numbers), [unit for _, unit in cells]

    def as_grid(self, values: Floats, top: bool = False, left: bool = False) -> tuple[Floats, list[str]]:
        """The table's `values` with NaN for its empty rows and columns, and notes on what became of those.

        With `top` or `left`, the first row or column only labels the others, and is cut off.
        """
        self._refuse_split_numbers()
        layout, rows = self._layout, self._layout.rows[int(top) :]
        voids = rows[:0] if left else self._void_rows(top)
        before, after = (0, 0) if top or self.header else self._empty_columns()
        before = 0 if left else before
        among = layout.blank[(layout.blank > rows[0]) & (layout.blank < rows[-1])]
        dropped = np.setdiff1d(np.append(layout.empty_rows, among), voids)
        notes = list_lines("empty rows are kept as voids", layout.lines, voids)
        notes += list_lines("empty rows are left out, and NaN in their cells would keep them", layout.lines, dropped)
        if after == 1:
            after = 0
            notes.append("the separator that ends each row is not taken for a void; NaN after it keeps one")
        values = values[int(top) :, int(left) :]
        if voids.size:
            values = np.insert(values, np.searchsorted(rows, voids), np.nan, axis=0)
        if before or after:
            values = np.pad(values, ((0, 0), (before, after)), constant_values=np.nan)
            notes.append(f"empty columns are kept as voids: {before} at the left and {after} at the right")
        return values, notes

    def _refuse_split_numbers(self) -> None:
        for row in range(0, len(self), 1 + len(self) // SAMPLE_LINES):
            found = _SPLIT_NUMBER.search(self._texts[row])
            if found and len(split(found[0], self._separator)) > 1:
                raise InputError(
                    f"{self.path}: line {self.line_numbers[row]}: {found[0]!r} may be one number or two; save it with "
                    "decimal points, and no thousands separators or leading zeros"
                )

    def _void_rows(self, top: bool) -> Array:
        """A spreadsheet may add empty rows at the end. Those are voids only if other voids lead up to them."""
        rows, span, empty = self._layout.rows, self._layout.span, self._layout.empty_rows
        empty = empty[(empty >= (rows[0] if top else span.start)) & (empty < span.stop)]
        return empty[:0] if (empty > rows[-1]).all() and all(self.cells(len(self) - 1)) else empty

    def _empty_columns(self) -> tuple[int, int]:
        """The numbers of empty columns at the left and at the right."""
        count = min(len(split(text, self._separator)) for text in (self._texts[0], self._texts[-1]))
        border = self._separator == "|"  # which is drawn at both ends of a row
        return max(self._columns.start - border, 0), max(count - self._columns.stop - border, 0)

    def unused(self, columns: Iterable[int | None]) -> list[str]:
        """A note on the columns other than these, if there are any."""
        used = set(columns)
        names = [name or str(i + 1) for i, name in enumerate(self.header or [""] * self.width) if i not in used]
        return [f"columns not used: {', '.join(names):.300}"] if names else []

    def part(self, first_row: int, first_column: int) -> "Table":
        """The table without its header and its first rows and columns."""
        rows = {"line_numbers": self.line_numbers[first_row:], "_texts": self._texts[first_row:]}
        return replace(self, header=None, _columns=self._columns[first_column:], **rows)  # type: ignore[arg-type]

    def _plain_numbers(self, rows: range, chosen: Sequence[int]) -> Floats | None:
        """The quick way, for rows in which NumPy can read every cell."""
        texts = self._texts[rows.start : rows.stop]
        if any(mark in text for mark in self._numerals.marks_to_check() for text in texts):
            return None
        if "," in self._numerals.decimal_marks and self._separator != ",":
            texts = [text.replace(",", ".") for text in texts]
        delimiter, used = None if self._separator == " " else self._separator, [self._columns[c] for c in chosen]
        with contextlib.suppress(ValueError):
            if all(map(str.isascii, texts)):
                return np.loadtxt(texts, delimiter=delimiter, comments=None, usecols=used, quotechar='"', ndmin=2)
        return None

    def _row_numbers(self, row: int, chosen: Sequence[int]) -> list[float]:
        cells = self.cells(row)
        return [self._number(cells[column], row, column) for column in chosen]

    def _number(self, cell: str, row: int, column: int) -> float:
        try:
            return self._numerals.read(cell, self.line_numbers[row])
        except ValueError as error:
            name = self.header[column] if self.header and self.header[column] else self._columns[column] + 1
            raise InputError(f"{self.path}: line {self.line_numbers[row]}, column {name}: {error}") from None


def read_table(path: Path, max_bytes: int = MAX_BYTES) -> Table:
    """The table in a text file. It has at least one row, and at least one column of numbers."""
    return split_table(path, read_lines(path, max_bytes))


def read_lines(path: Path, max_bytes: int = MAX_BYTES) -> list[str]:
    """The lines of a text file that is within the limits for a table."""
    text = read_text(path, max_bytes).replace("\ufeff", "")  # files that were joined each bring their own mark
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
    layout = find_layout(path, lines)
    texts, separator, header = [layout.lines[index] for index in layout.rows], layout.separator, None
    columns = _used_columns(path, texts, layout.rows + 1, separator)
    if named := [index for index, name in enumerate(layout.header) if name]:
        if len(layout.header) < columns.stop:
            raise InputError(f"{path}: has {len(layout.header)} headings for {columns.stop} columns; name each column")
        count = min(len(split(text, separator)) for text in texts) if named[-1] >= columns.stop else 0
        columns = range(min(columns.start, named[0]), max(columns.stop, min(named[-1] + 1, count)))
        header = tuple(layout.header[columns.start : columns.stop])
    cells = itertools.chain.from_iterable(split(text, separator) for text in _spread(texts))
    numerals = Numerals.learn(itertools.islice(cells, _SAMPLE_CELLS), separator)
    return Table(path, header, layout.rows + 1, texts, columns, numerals, layout)


def _spread(texts: list[str]) -> Iterator[str]:
    """All the rows, in an order whose beginning is drawn from the whole table."""
    step = max(1, len(texts) // SAMPLE_LINES)
    return itertools.chain.from_iterable(texts[start::step] for start in range(step))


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
    if separator != " " and '"' not in text and text[0] not in SEPARATORS and text[-1] not in SEPARATORS:
        return (count := text.count(separator) + 1), 0, count
    cells = split(text, separator)
    if all(cells):
        return len(cells), 0, len(cells)
    filled = [index for index, cell in enumerate(cells) if cell] or [0]
    return len(cells), filled[0], filled[-1] + 1
