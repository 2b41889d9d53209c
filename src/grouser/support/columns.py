"""Finds a measured quantity among a table's columns by its name, and reads it in the unit that the name gives."""

import math
import re
from collections.abc import Collection, Mapping

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.tables import Table

#: Units by their letters alone, so that km/h, km_h and kmh are one.
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "inches": 0.0254, "ft": 0.3048, "feet": 0.3048}
SPEEDS = dict.fromkeys(("m/s", "ms", "mps"), 1.0) | {
    "kmh": 1 / 3.6,
    "kph": 1 / 3.6,
    "mph": 0.44704,
    "fts": 0.3048,
    "cms": 0.01,
}
SPEEDS |= dict.fromkeys(("kn", "kt", "kts", "knots"), 1852 / 3600)
DEGREES = {"deg": 1.0, "degrees": 1.0, "rad": math.degrees(1)}


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", re.sub("[µμ]", "u", name)).lower())


def find_column(table: Table, names: Collection[str]) -> int | None:
    """The first column that has one of `names` as a word of its name."""
    return next((index for index, title in enumerate(table.header or ()) if set(_words(title)) & set(names)), None)


def read_column(table: Table, column: int, units: Mapping[str, float]) -> Floats:
    """The column times its unit's factor. A cell's own unit comes before the name's; with neither, the factor is 1."""
    title = table.header[column] if table.header else ""
    numbers, written = table.quantities(column)
    bracketed = re.search(r"[(\[](.*?)[)\]]", title)
    factors = {}
    for text in set(written):
        stated = text or (bracketed[1] if bracketed else "")
        unit = _find_unit(_words(stated if text or bracketed else title), units)
        if (unit is None and _words(stated)) or re.search(r"10\s*[\^⁻⁰¹²³⁴-⁹]|\de[-+]?\d|000", stated):
            raise InputError(
                f"{table.path}: column {title or column + 1}: the unit is not known ({stated:.40}); "
                f"convert it to {next(iter(units))}"
            )
        factors[text] = units[unit] if unit else 1.0
    if "" in factors and not bracketed and any(factor != factors[""] for factor in factors.values()):
        for row in np.flatnonzero(np.isfinite(numbers) & (np.array(written) == ""))[:1]:
            raise InputError(
                f"{table.path}: line {table.line_numbers[row]}, column {title or column + 1}: has no unit, where other "
                "cells have one; put the unit in the heading"
            )
    return numbers * [factors[text] for text in written]


def _find_unit(words: list[str], units: Mapping[str, float]) -> str | None:
    """The unit that ends a name, or that only a word like mean follows, as in speed_kmh_mean."""
    words = [word for word in words if word not in ("avg", "average", "mean", "raw", "filtered")]
    return next((ending for start in range(len(words)) if (ending := "".join(words[start:])) in units), None)
