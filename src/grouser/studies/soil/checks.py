"""Corrects the conventions in which labs differ, and refuses values whose units must be wrong."""

import math

import numpy as np

from grouser.studies.soil.columns import LabTable

#: For each role, its plausible range in SI units and an example of a unit for its heading.
_RANGES = {
    "radius": (0.005, 3.0, "[mm]"),
    "slip_radius": (0.005, 3.5, "[mm]"),
    "stiffness": (10.0, 1e12, "[kN/m]"),
    "diameter": (0.01, 6.0, "[mm]"),
    "width": (0.002, 3.0, "[mm]"),
    "plate_radius": (0.002, 1.0, "[mm]"),
    "plate_diameter": (0.002, 2.0, "[mm]"),
    "plate_length": (0.002, 3.0, "[mm]"),
    "grouser_height": (0.0, 0.5, "[mm]"),
    "grouser_count": (0, 200, ""),
    "wheels": (2, 20, ""),
    "mass": (0.05, 2e4, "[kg]"),
    "load": (0.0, 1e6, "[N]"),
    "sinkage": (-0.05, 1.0, "[mm]"),
    "shear_displacement": (0.0, 1.0, "[mm]"),
    "pressure": (-1e3, 2e7, "[kPa]"),
    "shear_stress": (-1e3, 2e7, "[kPa]"),
    "slip": (-1.02, 1.02, "[%]"),
    "pull_ratio": (-5.0, 2.0, "[%]"),
    "slope": (-math.pi / 3, math.pi / 3, "[deg]"),
    "slip_angle": (-math.pi / 2 - 1e-6, math.pi / 2 + 1e-6, "[deg]"),
    "attack_angle": (0.0, math.pi, "[deg]"),
}
#: Roles whose value may be written on the first row only.
_SETUP = (
    *("radius", "diameter", "width", "grouser_height", "grouser_count", "load", "mass", "wheels"),
    *("slip_angle", "slip_radius", "stiffness"),
)
_UNIT_GAP = 200  # a ratio between neighbouring readings that only a mix of m and mm, or N and kN, explains


def check_columns(lab: LabTable) -> list[str]:
    """Check and correct `lab` in place. Returns a note for each correction."""
    notes = [f"{heading} has no values" for role, heading in lab.headings.items() if role not in lab.values]
    for role in _SETUP:
        values = lab.values.get(role, np.zeros(1))
        if len(values) > 1 and np.isnan(values[1:]).all():
            values[1:] = values[0]
            notes.append(f"{lab.headings[role]} is on the first row only, and is taken for all")
    for role in ("load", "sinkage", "torque", "pressure"):
        if role in lab.values and np.nanmax(lab.values[role]) <= 0 > np.nanmin(lab.values[role]):
            lab.values[role] = -lab.values[role]
            notes.append(f"{lab.headings[role]} is never positive, so its sign is reversed")
    if "slip" in lab.headings and "slip" in lab.values and _is_per_cent(lab):
        lab.values["slip"] = lab.values["slip"] / 100
        notes.append(f"{lab.headings['slip']} goes past 1, so it is read as per cent")
    for role, values in lab.values.items():
        if role in ("radius", "diameter", "width", "grouser_height", "load", "sinkage"):
            _check_gap(lab, role)
        least, most, unit = _RANGES.get(role, (-math.inf, math.inf, ""))
        for row in np.flatnonzero((values < least) | (values > most))[:1]:
            shown = math.degrees if unit == "[deg]" else float
            hint = f"put the unit in the heading, as in {unit}" if unit and role in lab.unitless else "check it"
            units = {"[deg]": " deg", "[mm]": " m", "[kPa]": " Pa", "[N]": " N", "[kg]": " kg"}.get(unit, "")
            span = f"{shown(least):.4g} to {shown(most):.4g}"
            raise lab.fault(role, row, f"{shown(values[row]):g}{units} is outside {span}; {hint}")
    return notes


def _is_per_cent(lab: LabTable) -> bool:
    """Whether a slip column without a unit is in per cent. One that holds both per cent and fractions is refused."""
    marked = "slip" not in lab.unitless
    typed = np.nan_to_num(abs(lab.values["slip"])) * (100 if marked else 1)
    small, large = (typed > 0) & (typed < 1), typed > 1.5
    if marked and "%" in lab.headings["slip"] and small.any() and typed.max() <= 1:
        raise lab.fault("slip", int(typed.argmax()), "no slip is over 1 %; if these are fractions, correct the heading")
    fractions, per_cents = len(np.unique(typed[small])), len(np.unique(typed[large]))
    if fractions and per_cents and (not marked or (fractions > 1 and 3 * fractions >= per_cents)):
        rare, usual = (small, large) if small.sum() < large.sum() else (large, small)
        raise lab.fault(
            "slip",
            int(rare.argmax()),
            f"mixed units: {typed[rare][0]:g} here and {typed[usual][0]:g} on line {lab.lines[usual.argmax()]}; "
            "give all as fractions, or all as per cent with [%] in the heading",
        )
    return not marked and bool(large.any())


def _check_gap(lab: LabTable, role: str) -> None:
    values = lab.values[role]
    levels = np.unique(values[values > 0])
    for index in np.flatnonzero(levels[1:] > _UNIT_GAP * levels[:-1])[:1]:
        low, high = (int((values == level).argmax()) for level in levels[index : index + 2])
        times = levels[index + 1] / levels[index]
        text = f"mixed units: it is {times:.0f} times the next smaller value, on line {lab.lines[low]}"
        raise lab.fault(role, high, f"{text}; give the whole column in one unit")
