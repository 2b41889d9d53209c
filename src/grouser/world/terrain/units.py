"""The units and axes that terrain and mesh files are written in."""

import re
from typing import Literal

LengthUnit = Literal["m", "cm", "mm", "km", "in", "ft", "us-ft"]
UpAxis = Literal["x", "y", "z", "-x", "-y", "-z"]

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "in": 0.0254, "ft": 0.3048, "us-ft": 1200 / 3937}

_SPELLINGS = {
    "m": r"m|met(er|re)s?|m(asl|amsl)",
    "cm": r"cm|centimet(er|re)s?",
    "mm": r"mm|millimet(er|re)s?",
    "km": r"km|kilomet(er|re)s?",
    "in": r"in|inch(es)?",
    "ft": r"(international|intl)?(ft|foot|feet)",
    "us-ft": r"us(survey)?(ft|foot|feet)|(ft|foot|feet)us",
}


def unit_named(text: str) -> str | None:
    """The key in METRES that a file's word for a unit stands for, if any."""
    letters = re.sub("[^a-z]", "", text.lower())
    return next((unit for unit, pattern in _SPELLINGS.items() if re.fullmatch(pattern, letters)), None)
