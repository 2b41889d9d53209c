"""Reads numbers as people and spreadsheets write them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5, −3, (3) and 3-."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_MISSING = re.compile(r"|-+|\?|[+-]?nan|n/?a|null|none|no[ _]?data|#[a-z/0]+[!?]?|-?1\.#(qnan|ind)0*", re.IGNORECASE)
_PLAIN = re.compile(r"[+-]?((\d+(?P<mark>[.,])\d+|\d+\.?|\.\d+)([ed][+-]?\d+)?|inf(inity)?|∞)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[., '’])\d{3}((?P=group)\d{3})*((?!(?P=group))(?P<mark>[.,])\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_HUNDREDS = re.compile(r"[+-]?[1-9]\d\d")
_SIGNED_AFTER = re.compile(r"\((?P<bracketed>[\d., ]+)\)|(?P<trailing>[\d., ]+)-")
_WITH_UNIT = re.compile(r"(?P<number>[^a-zA-Z]*\d\.?([eE][+-]?\d+)?)\s*(?P<unit>[%°a-zA-Z][a-zA-Z·./ ]*)")
#: Full-width forms, spaces and minus signs. Unicode's own NFKC is not used, as it makes 103 of 10³.
_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | dict.fromkeys(map(ord, "−–"), ord("-"))
_ASCII |= dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), ord(" "))


def to_ascii(text: str) -> str:
    """`text` with ASCII in place of the characters that only differ from it in width."""
    return text if text.isascii() else text.translate(_ASCII)


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that there is no value."""
    return bool(_MISSING.fullmatch(cell))


def is_number(cell: str) -> bool:
    cell = _plain(cell)
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def split_unit(cell: str) -> tuple[str, str]:
    """The number and the unit of a cell like 7.5 mm. Any other cell is returned whole, with no unit."""
    match = _WITH_UNIT.fullmatch(to_ascii(cell))
    return (match["number"], match["unit"]) if match and is_number(match["number"]) else (cell, "")


def reads_two_ways(cell: str) -> bool:
    """Whether a cell is like 1,234 or 1.234, whose mark may be a decimal one or may group thousands."""
    return bool(_EITHER.fullmatch(_plain(cell)))


@dataclass(frozen=True)
class Numerals:
    """How one file's ambiguous numbers, such as 1,234 and 1.234, are read. A mark in neither field is refused."""

    decimal_marks: str = "."
    grouping_marks: str = ""
    assumed: bool = False  # whether `decimal_marks` is a guess, with no evidence in the file
    notes: dict[str, str] = field(default_factory=dict)  # on the first number of each doubtful kind that was read

    @classmethod
    def learn(cls, cells: Iterable[str], separator: str) -> "Numerals":
        """Infer the marks from the cells that can be read in only one way, or else from the cells' separator."""
        decimal, grouping, whole_hundreds = set(), set(), False
        for cell in (_plain(split_unit(cell)[0]) for cell in cells):
            whole_hundreds |= bool(_HUNDREDS.fullmatch(cell))
            if not _EITHER.fullmatch(cell) and (match := _PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell)):
                decimal.add(match["mark"])
                grouping.add(match.groupdict().get("group"))
        if "," in decimal:
            return cls(".," if "." in decimal else ",", "." if "." in grouping and "." not in decimal else "")
        if "," in grouping or ("." in decimal and separator == ","):
            return cls(".", ",")
        if "." in grouping:
            return cls(",", ".")
        if "." in decimal or separator == ",":
            return cls(".")
        if whole_hundreds:  # 978 beside 1.185 or 1,185: the mark may well group thousands
            return cls("" if separator in ";\t" else ".", assumed=True)
        # Spreadsheets write semicolons because the comma is their decimal mark.
        return cls(".," if separator in "; " else ".", assumed=True)

    def marks_to_check(self) -> str:
        """The marks for which a cell must go through `read`, to be refused or noted."""
        if self.assumed and "mark" not in self.notes:
            return ".,"
        return "" if "." in self.decimal_marks else "."

    def read(self, cell: str, line: int = 1) -> float:
        """A cell's value, NaN if it is missing, or a ValueError that says what is wrong with it."""
        if is_missing(cell):
            return math.nan
        text = _plain(cell)
        if cell.endswith((")", "-")) and text != cell:
            self.notes.setdefault("sign", f"numbers like {cell!r}, on line {line}, are read as negative")
        if match := _EITHER.fullmatch(text):
            small, large = text.replace(",", "."), text.replace(match["mark"], "")
            if match["mark"] in self.grouping_marks:
                return float(large)
            if match["mark"] not in self.decimal_marks:
                raise ValueError(
                    f"{cell!r} may mean {small} or {large}; save it with decimal points and no thousands separators"
                )
            if self.assumed and "mark" not in self.notes:
                self.notes["mark"] = (
                    f"{cell!r}, on line {line}, is read as {small} and not {large}, as are others like it"
                )
        if _PLAIN.fullmatch(text):
            return float(text.lower().replace(",", ".").replace("d", "e").replace("∞", "inf"))
        if match := _GROUPED.fullmatch(text):
            return float(text.replace(match["group"], "").replace(",", "."))
        raise ValueError(f"{cell[:40]!r} is not a number; correct it, or write NaN where there is no value")


def _plain(cell: str) -> str:
    """With ASCII digits and spaces, and any minus sign in front."""
    cell = to_ascii(cell)
    match = _SIGNED_AFTER.fullmatch(cell)
    return f"-{match['bracketed'] or match['trailing']}" if match else cell
