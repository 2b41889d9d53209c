"""A run's summary in words, for the terminal and the report."""

from collections.abc import Callable
from typing import Any

_ROWS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "outcome": ("Outcome", str),
    "reason": ("Reason", str),
    "score": ("Score", "{:.1f} of 100".format),
    "picked": ("Items picked up", str),
    "delivered": ("Items delivered", str),
    "sim_time": ("Simulated time", "{:.1f} s".format),
    "real_time_factor": ("Speed", "{:,.1f} x real time".format),
    "lag": ("Lag behind the wall clock", "{:.2f} s".format),
    "distance": ("Distance", "{:,.2f} m".format),
    "displacement": ("From the start", "{:,.1f} m".format),
    "top_speed": ("Top speed", "{:.2f} m/s".format),
    "rolling_share": ("Time rolling", "{:.1%}".format),
    "mean_wind": ("Mean wind", "{:.2f} m/s".format),
    "starting_wind": ("Starting wind", "{:.2f} m/s".format),
    "final_position": ("Final position", lambda position: "{:z.2f}, {:z.2f}, {:z.2f} m".format(*position)),
    "mean_slip": ("Mean slip", "{:z.1%}".format),
    "mean_sinkage": ("Mean sinkage", lambda sinkage: f"{1e3 * sinkage:.1f} mm"),
    "energy": ("Energy", "{:,.1f} J".format),
    "collisions": ("Collisions", str),
    "position_error": ("Position error", "{:.3f} m".format),
}


def summary_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    return [(label, text(summary[key])) for key, (label, text) in _ROWS.items() if summary.get(key) is not None]
