"""Finds the measured quantities in a lab's table by their headings, and brings them to SI units."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.tables import Table, read_table

MAX_BYTES = 10_000_000
_ROUNDING = 0.02  # of a column's range, by which a written mean may be off; assumed
_KGF, _LBF = 9.80665, 4.448222

#: For each kind of quantity, its units' factors to SI. A column without a unit has the first.
_UNITS: dict[str, dict[str, float]] = {
    "length": {"m": 1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "inch": 0.0254, "ft": 0.3048},
    "force": {"n": 1, "kn": 1000, "kgf": _KGF, "kg": _KGF, "lbf": _LBF, "lb": _LBF, "lbs": _LBF},
    "mass": {"kg": 1, "g": 0.001, "lb": 0.453592, "lbs": 0.453592},
    "torque": {"nm": 1, "ncm": 0.01, "nmm": 0.001, "mnm": 0.001, "knm": 1000, "kgfcm": _KGF / 100, "kgfm": _KGF}
    | dict.fromkeys(("lbfft", "ftlbf", "lbft", "ftlb"), _LBF * 0.3048)
    | dict.fromkeys(("lbfin", "inlbf", "lbin", "inlb"), _LBF * 0.0254),
    "pressure": {"pa": 1, "kpa": 1e3, "mpa": 1e6, "nm2": 1, "knm2": 1e3, "ncm2": 1e4, "bar": 1e5, "psi": 6894.757},
    "stiffness": {"nm": 1, "knm": 1000, "nmm": 1000},
    "speed": {"ms": 1, "cms": 0.01, "mms": 0.001},
    "time": {"s": 1, "min": 60},
    "angle": {"deg": math.pi / 180, "rad": 1},
    "ratio": {"fraction": 1, "%": 0.01},
    "count": {"count": 1},
}
_SPELLINGS = {"°": "deg", "º": "deg", "degree": "deg", "degrees": "deg", "radians": "rad", "inches": "in"}
_SPELLINGS |= {
    "percent": "%",
    "pct": "%",
    "pc": "%",
    "frac": "fraction",
    "01": "fraction",
    "newton": "n",
    "newtons": "n",
}
_SPELLINGS |= {f"{prefix}met{end}": f"{letter}m" for prefix, letter in (("", ""), ("centi", "c"), ("milli", "m"))
               for end in ("er", "re", "ers", "res")}  # fmt: skip
_SPELLINGS |= dict.fromkeys(("1", "unitless", "dimensionless", "none", "ratio"), "")

_GROUSER, _PLATE = r"(grouser|lug|cleat|paddle)s?", r"plate"
#: Each role's kind, and the words of a heading that announce it. A heading takes the first role that fits.
ROLES: dict[str, tuple[str, str]] = {
    "slip_angle": ("angle", r"(side ?)?slip ?angle|side ?slip|^beta$"),
    "attack_angle": ("angle", r"angle of attack|attack angle|aoa"),
    "slope": ("angle", r"slope|incline|inclination|tilt"),
    "pull_ratio": ("ratio", r"(dp|fx|pull|drawbar) (w|fz|load|weight)$|(dp|pull|drawbar|traction) (coeff?\w*|ratio)"),
    "slip_radius": ("length", r"(slip|rolling|effective|shear(ing)?) radius"),
    "stiffness": ("stiffness", r"(radial|wheel|tyre|tire) stiffness"),
    "time": ("time", r"time since (start|touchdown)|digging time"),
    "grouser_height": ("length", rf"{_GROUSER} ?(height|length|h)|height of {_GROUSER}"),
    "grouser_count": ("count", rf"{_GROUSER} ?(count|number|no|n)|(number|no|num|n)( of)? {_GROUSER}|^{_GROUSER}$"),
    "plate_radius": ("length", rf"{_PLATE} radius"),
    "plate_diameter": ("length", rf"{_PLATE} dia(m|meter)?"),
    "plate_length": ("length", rf"{_PLATE} length|^length$"),
    "shear_displacement": ("length", r"(shear|horizontal) (displacement|deformation)|^j$"),
    "shear_stress": ("pressure", r"shear (stress|strength)|^tau$|^τ$"),
    "pressure": ("pressure", r"pressure|stress|^p$|^sigma$|^σ$"),
    "rim_speed": ("speed", r"(rim|circumferential|peripheral|tangential) (speed|velocity)"),
    "carriage_speed": ("speed", r"(carriage|travel|forward) (speed|velocity)"),
    "sinkage": ("length", r"sinkage|penetration|settlement|^depth$|^z$"),
    "slip": ("ratio", r"slip|slippage|slipratio|travel reduction|^[si]$"),
    "side_force": ("force", r"(side|lateral) ?force|fy"),
    "drawbar_pull": ("force", r"draw ?bar\w*|pull|dp|dbp|fdp|fx|net traction|longitudinal force"),
    "torque": ("torque", r"torque|moment|^my$"),
    "wheels": ("count", r"wheel count|(number|no|num|n)( of)? wheels|^wheels$"),
    "mass": ("mass", r"(rover|vehicle|total) mass|^mass$"),
    "load": ("force", r"load|weight|(normal|vertical) force|fz|^w$|^force$"),
    "radius": ("length", r"radius|^r$"),
    "diameter": ("length", r"dia(m|meter)?|^d$"),
    "width": ("length", r"width|breadth|^b$"),
}
_NOT_A_READING = re.compile(
    r"\b(sd|std|stdev|stddev|dev|deviation|spread|scatter|se|sem|err|error|uncertainty|var|variance|min|max|cmd|commanded|target"
    r"|model|predicted|simulated|sim|(?<!slip )rate|efficiency|power|spacing|thickness|id)\b|±"
)
_BRACKETED = re.compile(r"(?P<name>.+?)\s*[(\[{](?P<unit>[^(\[{]*)[)\]}]\W*")
_AVERAGED = re.compile(r"[\s,_]+[(\[]?(mean|average|avg|measured)\W*$", re.IGNORECASE)  # which may follow the unit
_EVERY_UNIT = {unit for units in _UNITS.values() for unit in units} - {"count"}


@dataclass
class LabTable:
    """Columns in SI units, by role. `unitless` roles had no unit, and were taken as SI or degrees."""

    path: Path
    lines: Array
    table: Table
    values: dict[str, Floats] = field(default_factory=dict)
    headings: dict[str, str] = field(default_factory=dict)
    unitless: set[str] = field(default_factory=set)
    unused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was left out or assumed

    def labels(self, heading: str) -> list[str] | None:
        """The text in each remaining row of a column that holds no quantity, in lower case, if there is such a one."""
        names = [name.lower() if name in self.unused else None for name in self.table.header or ()]
        if heading not in names:
            return None
        rows = np.searchsorted(self.table.line_numbers, self.lines)
        return [self.table.cells(row)[names.index(heading)].lower() for row in rows]

    def fault(self, role: str, row: int, text: str) -> InputError:
        where = f"line {self.lines[row]}, column {self.headings[role]}" if role in self.headings else role
        return InputError(f"{self.path}: {where}: {text}")


def read_columns(path: Path, chosen: Mapping[str, str]) -> LabTable:
    """Read every column whose heading is understood. `chosen` gives the headings of some roles, or "" for none."""
    table = read_table(path, MAX_BYTES)
    if table.header is None:
        raise InputError(
            f"{path}: has no row of headings for the {table.width} cells of line {table.line_numbers[0]}; name each "
            "column, as in: slip, load [N], drawbar pull [N]"
        )
    lab = LabTable(path, table.line_numbers, table)
    columns = _assign(path, table.header, chosen)
    for role, column in columns.items():
        lab.headings[role] = table.header[column]
        values = _read_column(table, lab, role, column)
        if np.isinf(values).any():
            raise lab.fault(role, int(np.isinf(values).argmax()), "is infinite; correct it, or leave the cell empty")
        if not np.isnan(values).all():
            lab.values[role] = values
    lab.unused = [heading for heading in table.header if heading and heading not in lab.headings.values()]
    lab.notes = table.notes + table.unused(columns.values()) + _mean_rows(lab)
    return lab


def _mean_rows(lab: LabTable) -> list[str]:
    """Warn of a row that equals the mean of those above it, as it may be a summary row without a known label."""
    varied = [values for values in lab.values.values() if np.ptp(values[~np.isnan(values)]) > 0]
    if len(varied) < 2:
        return []
    rows = np.column_stack(varied)
    taken = ~np.isnan(rows)
    means = np.nancumsum(rows, axis=0) / np.maximum(taken.cumsum(axis=0), 1)
    spreads = np.fmax.accumulate(rows) - np.fmin.accumulate(rows)
    near = np.abs(rows[1:] - means[:-1]) < _ROUNDING * spreads[:-1]
    found = lab.lines[1:][(near | ~taken[1:]).all(axis=1) & (near.sum(axis=1) > 1)]
    return [f"line {line} is the mean of the rows above it; if it is a summary, remove it" for line in found[-1:]]


def _assign(path: Path, header: tuple[str, ...], chosen: Mapping[str, str]) -> dict[str, int]:
    """The column of each role."""
    columns = {}
    for role, heading in chosen.items():
        if role not in ROLES:
            raise InputError(f"--column: {unknown_name('quantity', role, ROLES)}")
        if not heading.strip():
            continue
        matches = [i for i, name in enumerate(header) if _words(heading) in (_words(name), _split(name)[0])]
        if not matches:
            raise InputError(f"{path}: {unknown_name('column', heading, header)}")
        columns[role] = matches[0]
    for column, heading in enumerate(header):
        found = _role(heading)
        if found and found not in chosen and column not in columns.values():
            if found in columns:
                raise InputError(
                    f"{path}: both {header[columns[found]]!r} and {heading!r} look like {found}; "
                    f"choose one, as in --column '{found}={heading}'"
                )
            columns[found] = column
    return columns


def _role(heading: str) -> str | None:
    name = _split(heading)[0]
    if _NOT_A_READING.search(name) or "±" in heading:
        return None
    return next((role for role, (_, words) in ROLES.items() if re.search(rf"\b(?:{words})\b", name)), None)


def _words(text: str) -> str:
    """Lower-case words with single spaces between them, also from camelCase and from F_x."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", text)).lower()
    return re.sub(r"\bf ([xyz])\b", r"f\1", " ".join(re.findall(r"[^\W_]+|[%°]", text)))


def _unit(text: str) -> str:
    unit = _words(text.replace("º", "°")).replace(" ", "")
    return _SPELLINGS.get(unit, unit)


def _split(heading: str) -> tuple[str, str]:
    """A heading's words and its unit, from "load [kN]", "load (kN)", "load_kN", "load in kN" or "load / kN"."""
    heading = _AVERAGED.sub("", heading)
    if match := _BRACKETED.fullmatch(heading):
        return _words(match["name"]), _unit(match["unit"])
    words = _words(heading).split()
    for count in (2, 1):
        if len(words) > count and (unit := _unit(" ".join(words[-count:]))) in _EVERY_UNIT:
            return " ".join(words[:-count]).removesuffix(" in"), unit
    return " ".join(words), ""


def _read_column(table: Table, lab: LabTable, role: str, column: int) -> Floats:
    kind, (_, unit) = ROLES[role][0], _split(lab.headings[role])
    numbers, written = table.quantities(column)
    units = [_unit(own) if own else unit for own in written]  # a cell's own unit comes first
    if not any(units) or kind == "count":
        lab.unitless.add(role)
        return numbers * next(iter(_UNITS[kind].values()))
    if role == "slope" and set(units) == {"%"}:
        return np.arctan(numbers / 100)
    for row, unit in enumerate(units):
        if unit not in _UNITS[kind] and not math.isnan(numbers[row]):
            problem = f"{unit!r} is no unit of {kind}" if unit else "has no unit, where other cells have one"
            raise lab.fault(role, row, f"{problem}; use one of {', '.join(_UNITS[kind])}")
    return numbers * [_UNITS[kind].get(unit, math.nan) for unit in units]
