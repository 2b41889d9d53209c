"""From a lab's file to a series: decides which kind of test it holds, and gathers each row's set-up."""

import math
import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from grouser.dynamics.steady import TRIAL
from grouser.studies.rigs.wheel import ASSUMED_GROUSER_COUNT, PACE, SlipRadius, carriage_for, reference_radius
from grouser.studies.soil.checks import check_columns
from grouser.studies.soil.columns import ROLES, LabTable, read_columns
from grouser.studies.soil.measurements import (
    PULL,
    SHEAR,
    SIDE_FORCE,
    SINKAGE,
    SLIP,
    TORQUE,
    PlateSeries,
    Series,
    ShearSeries,
    WheelSeries,
)
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import NonNegative, Positive, Settings
from grouser.world.planets import PLANETS, PlanetName

MAX_WHEEL_ROWS = 2000
_FILTER = re.compile(r"\s*(?P<role>[a-z_]+?)(_deg)?\s*(?P<test>[<>!]?=|[<>])=?\s*(?P<value>[-+]?(\d+\.?\d*|\.\d+))\s*")
_TESTS: dict[str, Callable[..., Any]] = {"=": np.isclose, "!=": lambda a, b: ~np.isclose(a, b)}
_TESTS |= {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPTIONS = ("radius", "width", "load", "mass", "wheels", "grouser_height", "grouser_count", "stiffness")
_STRAIGHT = math.radians(7.5)  # a smaller slip angle counts as straight running


class Setup(Settings):
    """Values for what a file does not state, in SI units. A column in the file takes precedence."""

    radius: Positive | None = None
    """Rim radius in m, without grousers."""
    width: Positive | None = None
    """Wheel width in m."""
    load: Positive | None = None
    """Vertical load on one wheel in N."""
    mass: Positive | None = None
    """Mass in kg of the whole rover, whose wheels share its weight equally."""
    wheels: Annotated[int, Field(ge=2)] | None = None
    """Number of wheels on the rover. Default: 4 in slope tests."""
    grouser_height: NonNegative | None = None
    """Grouser height in m. Default: 0."""
    grouser_count: Annotated[int, Field(ge=0)] | None = None
    """Number of grousers. Default: 20, assumed."""
    stiffness: Annotated[float, Field(ge=10)] | None = None
    """Radial wheel stiffness in N/m. Default: rigid."""
    slip_radius: SlipRadius = "rim"
    """The radius that the file's slip refers to: the `rim`, the grousers' `middle` or `tips`, or a length in m."""
    planet: PlanetName = "earth"
    """Where the tests were made."""
    where: tuple[str, ...] = ()
    """Filters that rows must pass, such as `"slip>=0"` or `"site=dunes"`. Values are in SI units, and angles in
    degrees.
    """
    columns: dict[str, str] = Field(default_factory=dict)
    """Column headings by quantity, such as `{ time = "time_s" }`. `""` ignores a quantity. Default: detected."""


def read_series(path: Path, setup: Setup) -> tuple[Series, list[str]]:
    """The tests in a file, and notes on how it was read."""
    lab = read_columns(path, setup.columns)
    notes = lab.notes
    for role in _OPTIONS:
        if (value := getattr(setup, role)) is not None:
            if role in lab.values:
                notes.append(f"its own column {lab.headings[role]} is used, not the {role} that was given")
            else:
                lab.headings.pop(role, None)
                lab.values[role] = np.full(len(lab.lines), float(value))
    notes += check_columns(lab)
    for text in setup.where:
        _keep(lab, _passes(lab, text), f"no row has {text}")
    if "diameter" in lab.values:
        lab.values.setdefault("radius", lab.values["diameter"] / 2)

    gravity, series = PLANETS[setup.planet].gravity, None
    if SHEAR in lab.values:
        series = _shear_series(lab, notes)
    elif "slip" not in lab.values and _is_plate_test(lab):
        series = _plate_series(lab, notes)
    series = series or _wheel_series(lab, gravity, setup.slip_radius, notes)
    return series, [f"{path.name}: {note}" for note in notes]


def _is_plate_test(lab: LabTable) -> bool:
    of_wheels = {PULL, "pull_ratio", TORQUE, "slope", "rim_speed"} & set(lab.values)
    return not of_wheels and ("pressure" in lab.values or {"load", SINKAGE} <= set(lab.values))


def _passes(lab: LabTable, text: str) -> Array:
    heading, _, word = (part.strip().lower() for part in text.partition("="))
    if heading not in lab.values and (labels := lab.labels(heading)):
        return np.array(labels) == word
    match = _FILTER.fullmatch(text.lower())
    if not match:
        raise InputError(f"--where {text}: write a quantity, a comparison and a number, as in 'slip>=0'")
    if match["role"] not in lab.values:
        raise InputError(f"{lab.path}: --where {text}: {unknown_name('quantity', match['role'], lab.values)}")
    values = lab.values[match["role"]]
    values = np.degrees(values).round(9) if ROLES[match["role"]][0] == "angle" else values
    return _TESTS[match["test"]](values, float(match["value"]))


def _keep(lab: LabTable, kept: Array, complaint: str) -> None:
    if not kept.any():
        raise InputError(f"{lab.path}: {complaint}")
    lab.lines, lab.values = lab.lines[kept], {role: values[kept] for role, values in lab.values.items()}


def _keep_positive(lab: LabTable, notes: list[str], *roles: str) -> None:
    kept, names = np.all([lab.values[role] > 0 for role in roles], axis=0), " and ".join(roles).replace("_", " ")
    if not kept.all():
        notes.append(f"{(~kept).sum()} of its rows, from line {lab.lines[~kept][0]}, lack {names} over zero: left out")
    _keep(lab, kept, f"no row has {names} over zero")


def _require(lab: LabTable, notes: list[str], test: str, *roles: str) -> None:
    """Require these columns, and drop the rows in which any of them is empty."""
    if missing := [role for role in roles if role not in lab.values]:
        options = " ".join(f"--{role.replace('_', '-')} VALUE" for role in missing if role in _OPTIONS)
        raise InputError(
            f"{lab.path}: a {test} test needs {', '.join(missing)}, for which no column has values. Its columns "
            f"are: {', '.join([*lab.headings.values(), *lab.unused])}. Name the right one with --column "
            f"{missing[0]}=HEADING" + (f", or give {options} in SI units" if options else "")
        )
    whole = ~np.isnan(np.sum([lab.values[role] for role in roles], axis=0))
    if not whole.all():
        notes.append(
            f"{(~whole).sum()} of its rows, from line {lab.lines[~whole][0]}, lack {' or '.join(roles)}: left out"
        )
    _keep(lab, whole, f"no row has all of {', '.join(roles)}; fill them in")


def _plate_series(lab: LabTable, notes: list[str]) -> Series:
    for role, share in (("radius", 1.0), ("plate_diameter", 0.5)):
        if role in lab.values:
            lab.values.setdefault("plate_radius", share * lab.values[role])
    size = "plate_radius" if "plate_radius" in lab.values and "width" not in lab.values else "width"
    if "pressure" not in lab.values:
        _require(lab, notes, "plate", "load", size, *(["plate_length"] if size == "width" else []))
        other = lab.values["plate_length"] if size == "width" else math.pi * lab.values[size]
        lab.values["pressure"] = lab.values["load"] / (lab.values[size] * other)
    _require(lab, notes, "plate", "pressure", SINKAGE, size)
    _keep_positive(lab, notes, "pressure", SINKAGE)
    _check_pressure(lab)
    width = np.fmin(lab.values[size], lab.values.get("plate_length", math.inf))
    setup, regimes = width.astype([("width", "f8")]), np.full(len(width), "plate")
    measured = {SINKAGE: lab.values[SINKAGE]}
    return PlateSeries(lab.path, setup, measured, lab.values["pressure"], regimes, np.full(len(width), 0.5))


def _shear_series(lab: LabTable, notes: list[str]) -> Series:
    _require(lab, notes, "shear", "pressure", SHEAR, *({"shear_displacement"} & set(lab.values)))
    _keep_positive(lab, notes, SHEAR)
    _check_pressure(lab)
    count = len(lab.lines)
    setup = lab.values.get("shear_displacement", np.full(count, math.inf)).astype([("displacement", "f8")])
    measured = {SHEAR: lab.values[SHEAR]}
    return ShearSeries(lab.path, setup, measured, lab.values["pressure"], np.full(count, "shear"), np.ones(count))


def _check_pressure(lab: LabTable) -> None:
    row = int(lab.values["pressure"].argmax())
    if (most := lab.values["pressure"][row]) < 500:
        raise lab.fault("pressure", row, f"the largest, {most:g} Pa, looks like kPa; say [kPa] in the heading")


def _wheel_series(lab: LabTable, gravity: float, slip_radius: SlipRadius, notes: list[str]) -> Series:
    """A rover that climbs steadily pulls tan(slope) times the load on its wheels, which share it equally."""
    on_slope = "slope" in lab.values and not {PULL, "pull_ratio"} & set(lab.values)
    if not on_slope and "mass" in lab.values and "load" not in lab.values:
        lab.values["load"] = lab.values["mass"] * gravity / lab.values.get("wheels", 1)
        shared = ", shared by the wheels" if "wheels" in lab.values else ""
        notes.append(f"the wheel's load is taken to be the weight of the mass{shared}")
    by_speeds = {"rim_speed", "carriage_speed"} <= set(lab.values)
    by_speeds &= "slip" not in lab.values or bool(np.nan_to_num(lab.values.get("slip_angle", 0.0)).any())
    if "time" in lab.values:  # then the speeds themselves count, and not only their ratio
        by_speeds = True
        _require(lab, notes, "dig-in", "time", "rim_speed", "carriage_speed")
        _keep_positive(lab, notes, "time")
    weight = (
        ["slope", "load" if "load" in lab.values and "mass" not in lab.values else "mass"] if on_slope else ["load"]
    )
    motion = ["rim_speed", "carriage_speed"] if by_speeds else ["slip"]
    _require(lab, notes, "slope" if on_slope else "wheel", *motion, "radius", "width", *weight)
    if len(lab.lines) > MAX_WHEEL_ROWS:
        raise InputError(f"{lab.path}: has over {MAX_WHEEL_ROWS:,} rows, the limit; give one mean for each steady run")

    trials = np.zeros(len(lab.lines), TRIAL)
    trials["radius"], trials["width"], trials["in_line"] = lab.values["radius"], lab.values["width"], 1
    _set_grousers(trials, lab, notes)
    trials["compliance"] = np.nan_to_num(1 / lab.values.get("stiffness", math.inf))
    slips = _set_motion(trials, lab, by_speeds, notes)
    trials["slip_radius"] = _slip_radii(trials, lab, slip_radius)
    trials["rim_speed"] *= trials["radius"] / trials["slip_radius"]
    if on_slope:
        _set_slope(trials, lab, gravity, notes)
    else:
        trials["load"], trials["in_line"] = lab.values["load"], np.nan_to_num(lab.values.get("wheels", 2), nan=2) // 2
    for row in np.flatnonzero(trials["load"] < 0.01)[:1]:
        raise lab.fault("load", row, f"{trials['load'][row]:g} N is too small a load; check it and its unit")
    trials["mass_share"] = trials["load"] / gravity

    angles = abs(np.nan_to_num(lab.values.get("slip_angle", 0.0 * slips)))
    regimes = np.where(angles > _STRAIGHT, "slip angle", np.where(slips < -0.05, "skid", "driving"))
    ploughing = np.hypot(np.minimum(slips, 0), np.sin(angles))
    scatter_scale = 1 + 5 * np.maximum(ploughing - 0.1, 0)  # errors grow severalfold as a wheel ploughs
    if on_slope or "time" in lab.values:
        regimes, scatter_scale = np.full(len(slips), "slope" if on_slope else "dig-in"), np.ones(len(slips))
    measured = _readings(trials, lab, slips, notes)
    if on_slope and (uphill := (trials["side_share"] == 0) & (trials["sideways"] == 0)).any():
        measured[SLIP] = np.where(uphill, slips, math.nan)
    return WheelSeries(lab.path, trials, measured, slips, regimes, scatter_scale, gravity)


def _set_grousers(trials: Array, lab: LabTable, notes: list[str]) -> None:
    heights = np.nan_to_num(lab.values.get("grouser_height", np.zeros(len(trials))))
    counts = lab.values.get("grouser_count", np.full(len(trials), math.nan))
    for row in np.flatnonzero(heights > trials["radius"])[:1]:
        raise lab.fault("grouser_height", row, f"{heights[row]:g} m is over the wheel's radius; check both units")
    if "grouser_height" not in lab.values:
        if (counts > 0).any():
            _require(lab, notes, "grousered wheel's", "grouser_height")
        notes.append("the wheel is taken to be smooth; if it has grousers, give --grouser-height")
    if (np.isnan(counts) & (heights > 0)).any():
        notes.append(f"{ASSUMED_GROUSER_COUNT} grousers are assumed; give --grouser-count")
    trials["grouser_height"], trials["grouser_count"] = heights, np.nan_to_num(counts, nan=ASSUMED_GROUSER_COUNT)


def _slip_radii(trials: Array, lab: LabTable, choice: SlipRadius) -> Floats:
    heights = trials["grouser_height"] * (trials["grouser_count"] > 0)
    radii = lab.values.get("slip_radius", np.full(len(trials), math.nan))
    radii = np.where(np.isnan(radii), reference_radius(choice, trials["radius"], heights), radii)
    for row in np.flatnonzero(abs(np.log(radii / trials["radius"])) > math.log(2))[:1]:
        text = f"{radii[row]:g} m is far from the wheel's radius of {trials['radius'][row]:g} m; check both units"
        raise lab.fault("slip_radius", row, text)
    return radii


def _set_motion(trials: Array, lab: LabTable, by_speeds: bool, notes: list[str]) -> Floats:
    """Returns each row's slip along the wheel's heading."""
    angles = np.nan_to_num(lab.values.get("slip_angle", np.zeros(len(trials))))
    if by_speeds:
        notes.append("slip is worked out from the rim's and the carriage's speeds, along the wheel's heading")
        rim, travel = abs(lab.values["rim_speed"]), abs(lab.values["carriage_speed"])
        for row in np.flatnonzero(rim + travel == 0)[:1]:
            raise lab.fault("rim_speed", row, "neither the rim nor the carriage moves; remove the row")
        speeds = np.array([travel * np.cos(angles), -travel * np.sin(angles), rim]) / np.maximum(rim, travel)
        trials["time"] = lab.values.get("time", 0.0) * np.maximum(rim, travel) / (PACE * trials["radius"])
    else:
        slips = lab.values["slip"].clip(-1, 1)
        speeds = np.transpose([carriage_for(slip, angle, 1.0) for slip, angle in zip(slips, angles, strict=True)])
    trials["forward"], trials["sideways"], trials["rim_speed"] = PACE * trials["radius"] * speeds
    return (speeds[2] - speeds[0]) / np.maximum(np.maximum(speeds[2], speeds[0]), 1e-30)


def _set_slope(trials: Array, lab: LabTable, gravity: float, notes: list[str]) -> None:
    """An angle of attack of 90 degrees is straight uphill."""
    if "wheels" not in lab.values:
        notes.append("the rover is taken to have 4 wheels; give --wheels")
    if "mass" not in lab.values:
        notes.append("the load is taken to be one wheel's on level ground; for the whole rover's, give --mass")
    wheels, slopes = np.nan_to_num(lab.values.get("wheels", 4), nan=4), lab.values["slope"]
    attack = np.nan_to_num(lab.values.get("attack_angle", math.pi / 2), nan=math.pi / 2)
    level_load = lab.values["mass"] * gravity / wheels if "mass" in lab.values else lab.values["load"]
    trials["load"], trials["in_line"], trials["slope"] = level_load * np.cos(slopes), wheels // 2, abs(np.tan(slopes))
    trials["side_share"] = abs(np.tan(slopes) * np.cos(attack)).round(9)
    lab.values["pull_ratio"] = np.tan(slopes) * np.sin(attack)


def _readings(trials: Array, lab: LabTable, slips: Floats, notes: list[str]) -> dict[str, Floats]:
    load, radius = trials["load"], trials["radius"]
    scales = {PULL: load, SIDE_FORCE: load, TORQUE: load * radius, SINKAGE: 1.0}
    measured = {name: lab.values[name] / scale for name, scale in scales.items() if name in lab.values}
    if "pull_ratio" in lab.values:
        measured.setdefault(PULL, lab.values["pull_ratio"])
    if SIDE_FORCE in measured:
        measured[SIDE_FORCE][trials["sideways"] == 0] = math.nan
        if np.nansum(measured[SIDE_FORCE] * trials["sideways"]) > 0:
            measured[SIDE_FORCE] *= -1
            notes.append("side force has the opposite sign to the slip angle, so its sign is reversed")
    measured = {name: values for name, values in measured.items() if not np.isnan(values).all()}
    if not measured:
        lab.values.pop(PULL, None)
        _require(lab, notes, "wheel", PULL)
    driving = (slips >= 0) & (trials["forward"] >= abs(trials["sideways"]))
    for name, scale, most, of in (
        (PULL, 1, 3, "load"),
        (TORQUE, 1, 4, "load x radius"),
        (SINKAGE, radius, 2, "radius"),
    ):
        sizes = np.nan_to_num(abs(measured.get(name, math.nan)) / scale) * driving
        if sizes.max() > most or (0 < sizes.max() < 0.002 and (sizes > 0).sum() > 2):
            text = f"is {sizes.max():.2g} times the {of}, which cannot be; check the units of both"
            raise lab.fault(name, int(sizes.argmax()), text)
    if SINKAGE in measured and not np.nanmax(measured[SINKAGE]) > 0:
        raise lab.fault(SINKAGE, 0, "is never over zero; leave the cells empty where it was not measured")
    return measured
