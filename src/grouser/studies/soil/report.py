"""A calibration as tables, a soil file and a plot."""

import json
from typing import TYPE_CHECKING

import numpy as np

from grouser.studies.result_table import panel_figure
from grouser.studies.soil.calibration import SoilCalibration
from grouser.studies.soil.fitting import CONSTANT_NAMES, PIVOT, FigureEstimate, figures_of
from grouser.studies.soil.measurements import QUANTITIES, SHEAR, SINKAGE
from grouser.world.soil import FIGURE_NAMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Grid = tuple[list[list[str]], list[str]]  # rows, and their header

_UNITS = {PIVOT: "Pa", "kc": "N/m^(n+1)", "kphi": "N/m^(n+2)", "cohesion": "Pa", "shear_deformation_modulus": "m"}
_REMEDIES = {
    "n": "a plate test, or sinkage under several loads",
    "kc": "tests at a second width",
    "kphi": "a plate test, or sinkage under several loads",
    PIVOT: "a plate test, or sinkage under several loads",
    "grouser_reach": "a smooth and a grousered wheel",
    "cohesion": "shear tests, or wheel tests under several loads",
    "friction_angle_deg": "shear tests, or a grousered wheel at high slip",
    "shear_deformation_modulus": "shear curves, or wheel tests at low slip",
    "shear_length": "shear curves beside the wheel tests",
    "bearing": "the wheel's sinkage beside the plate tests",
    "rebound": "wheel tests with torque, at low slip",
    "rim_friction": "a smooth and a grousered wheel",
    "grouser_digging": "a smooth and a grousered wheel",
    "ploughing": "wheel tests in skid",
    "overburden": "wheel tests under several loads",
    "front_heap": "wheel tests in skid",
    "side_heap": "side force at some slip angles",
    "shear_strength": "a grousered wheel beside the shear tests",
    "renewal": "sinkage against time, from the start of a run",
    "side_wedge": "side force at some slip angles",
}
_PLOT_UNITS = {SINKAGE: " [m]", SHEAR: " [Pa]"}


def error_text(quantity: str, error: float | None) -> str:
    if error is None:
        return "-"
    return f"{100 * error:.0f} %" if QUANTITIES[quantity].relative else f"{error:.3f}"


def error_table(calibration: SoilCalibration) -> Grid:
    rows = []
    for score in calibration.scores:
        errors = (score.before, score.after) if calibration.fitted else (score.before,)
        regime = score.regime + (", held out" if score.held_out else "")
        cells = [score.file, regime, str(score.rows), QUANTITIES[score.quantity].label]
        rows.append(cells + [error_text(score.quantity, error) for error in errors])
    errors_named = ["RMS error before", "after"] if calibration.fitted else ["RMS error"]
    return rows, ["file", "tests", "rows", "quantity", *errors_named]


def figure_table(calibration: SoilCalibration) -> Grid:
    rows = [
        [_label(each.figure), f"{each.start:.4g}", f"{each.fitted:.4g}", _interval(each), each.status]
        for each in calibration.estimates
    ]
    return rows, ["figure", "start", "fitted", "90 % interval", "by the data"]


def advice(calibration: SoilCalibration) -> str:
    """What the fit could not follow, which figures the data cannot fix, and the tests that would."""
    poor = [score for score in calibration.scores if (score.after or 0.0) > 3 * QUANTITIES[score.quantity].scatter]
    missed = dict.fromkeys(f"{QUANTITIES[score.quantity].label} ({score.regime})" for score in poor)
    lines = [f"The model follows these poorly, so do not rely on them: {', '.join(missed)}."] if missed else []
    if calibration.not_fixed:
        lines.append("The data cannot fix these figures, so their values lean on the starting soil:")
    remedies: dict[str, list[str]] = {}
    for figure in calibration.not_fixed:
        remedies.setdefault(_REMEDIES.get(figure, "wheel tests with sinkage, up to high slip"), []).append(figure)
    lines += [f"  {', '.join(figures)}: add {remedy}" for remedy, figures in remedies.items()]
    return "\n".join(lines) or "The data bear on every figure."


def _label(figure: str) -> str:
    if figure in CONSTANT_NAMES:
        return f"soft.{figure}"
    return f"{figure} [{_UNITS[figure]}]" if figure in _UNITS else figure


def _interval(estimate: FigureEstimate) -> str:
    return "not fitted" if estimate.low is None else f"{estimate.low:.3g} to {estimate.high:.3g}"


def soil_file(calibration: SoilCalibration) -> bytes:
    """TOML with every figure, each with its interval beside it."""
    soil = calibration.fitted or calibration.start
    figures, estimates = figures_of(soil), {estimate.figure: estimate for estimate in calibration.estimates}

    def line(name: str) -> str:
        remarks = [_UNITS.get(name), *([_interval(each), each.status] if (each := estimates.get(name)) else [])]
        return f"{f'{name} = {figures[name]!r}':<40}# {'; '.join(filter(None, remarks)) or 'not fitted'}"

    sources = ", ".join(json.dumps(one.path.name) for one in calibration.series)
    lines = [f"# Fitted by `grouser calibrate soil` to {sources}.", "# SI units. The ranges are 90 % intervals."]
    lines += [f"version = {soil.version}", *map(line, FIGURE_NAMES), f"density = {soil.density!r}"]
    lines += [f"{name} = {value!r}" for name in ("repose_angle_deg", "gravity") if (value := getattr(soil, name))]
    lines += ["", "[soft]", *map(line, CONSTANT_NAMES), ""]
    return "\n".join(lines).encode()


def comparison_figure(calibration: SoilCalibration) -> "Figure":
    """Measurements and predictions, in one panel for each quantity and abscissa."""
    keys = list(dict.fromkeys((one.abscissa_name, name) for one in calibration.series for name in one.measured))
    figure, panels = panel_figure(", ".join(one.path.name for one in calibration.series), len(keys))
    models = [("starting soil", calibration.start, "C7", "+"), ("fitted soil", calibration.fitted, "C3", "x")]
    for one in calibration.series:
        for name, measured in one.measured.items():
            panel, taken = panels[keys.index((one.abscissa_name, name))], ~np.isnan(measured)
            panel.plot(one.abscissa, measured, "o", color="C0", fillstyle="none", label="measured")
            for label, soil, color, marker in models:
                if soil:
                    panel.plot(
                        one.abscissa[taken],
                        one.predict(soil, calibration.soft)[name][taken],
                        marker,
                        color=color,
                        label=label,
                    )
            panel.set(xlabel=one.abscissa_name, ylabel=QUANTITIES[name].label + _PLOT_UNITS.get(name, ""))
    handles = dict(zip(*reversed(panels[0].get_legend_handles_labels()), strict=True))
    panels[0].legend(handles.values(), handles.keys())
    return figure
