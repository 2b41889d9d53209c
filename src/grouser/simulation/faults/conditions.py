"""A fault's `when`: comparisons of telemetry's columns with numbers, such as "abs(pitch_deg) > 10 and speed < 0.1"."""

import math
import operator
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key

_SIGNS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "<": operator.lt, ">": operator.gt}
_COMPARISON = re.compile(r"(?:abs\(([^<>=()]+)\)\s*|([^<>=()]+))(<=|>=|==|<|>)([^<>=]+)", re.IGNORECASE)
_ANGLES = ("roll", "pitch", "heading")  # and the columns that end in "_angle"


class Comparison(NamedTuple):
    column: str
    sign: str
    bound: float
    is_absolute: bool

    def holds(self, value_of: Callable[[str], float]) -> bool:
        """A column with no value, as that of a dead device, meets no bound."""
        value = value_of(self.column)
        return bool(_SIGNS[self.sign](abs(value) if self.is_absolute else value, self.bound))


def parse_condition(text: str) -> list[Comparison]:
    comparisons = []
    for part in re.split(r"\sand\s", text, flags=re.IGNORECASE):
        match = _COMPARISON.fullmatch(part.strip())
        try:
            bound = float(match[4]) if match else math.nan
        except ValueError:
            bound = math.nan
        if not match or not math.isfinite(bound):
            raise ValueError(
                'must compare a column of the telemetry with a number, as in "charge < 0.2" or '
                f'"abs(pitch_deg) > 10 and speed < 0.1", not {text!r:.80}'
            )
        comparisons.append(Comparison((match[1] or match[2]).strip(), match[3], bound, bool(match[1])))
    return comparisons


def checked_condition(text: str, columns: Collection[str], key: str) -> list[Comparison]:
    """With the columns as they are spelled, and their bounds in the columns' own units."""
    known = {column: (column, 1.0) for column in columns}
    angles = [column for column in columns if column in _ANGLES or column.endswith("_angle")]
    known = {f"{column}_deg": (column, math.radians(1)) for column in angles} | known
    folded, checked = {fold_key(name): one for name, one in known.items()}, []
    for comparison in parse_condition(text):
        if not (found := known.get(comparison.column) or folded.get(fold_key(comparison.column))):
            raise InputError(f"{key}: {unknown_name('column of the telemetry', comparison.column, known)}")
        checked.append(comparison._replace(column=found[0], bound=found[1] * comparison.bound))
    return checked
