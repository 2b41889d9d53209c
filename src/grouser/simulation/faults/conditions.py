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
_POWER_COLUMNS = ("charge", "sunlit", "awake", "voltage", "generated", "load")


class Comparison(NamedTuple):
    column: str
    sign: str
    bound: float
    is_absolute: bool

    def holds(self, value_of: Callable[[str], float]) -> bool:
        """A column with no value, as that of a dead device, meets no bound."""
        value = value_of(self.column)
        return bool(_SIGNS[self.sign](abs(value) if self.is_absolute else value, self.bound))

    def steps_to_bound(self, value: float, change: float) -> float:
        """How many such changes take a value to the bound; infinite if they lead away from it."""
        bounds = (self.bound, -self.bound) if self.is_absolute else (self.bound,)
        return min(((bound - value) / change for bound in bounds if (bound - value) * change > 0), default=math.inf)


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
    """The comparisons, with each column spelled as in the telemetry and each bound in that column's unit."""
    known = {column: (column, 1.0) for column in columns}
    angles = [column for column in columns if column in _ANGLES or column.endswith("_angle")]
    known = {f"{column}_deg": (column, math.radians(1)) for column in angles} | known
    folded, checked = {fold_key(name): one for name, one in known.items()}, []
    for comparison in parse_condition(text):
        if not (found := known.get(comparison.column) or folded.get(fold_key(comparison.column))):
            if fold_key(comparison.column) in _POWER_COLUMNS and "charge" not in known:
                raise InputError(f"{key}: {comparison.column} needs a battery; add a [rover.power] table")
            raise InputError(f"{key}: {unknown_name('column of the telemetry', comparison.column, known)}")
        if found[0] in ("charge", "sunlit") and not 0 <= comparison.bound <= 1:
            raise InputError(f"{key}: {found[0]} is a share from 0 to 1, so write 30 % as 0.3")
        checked.append(comparison._replace(column=found[0], bound=found[1] * comparison.bound))
    return checked
