"""A run's summary in words, for the terminal and the report."""

from collections.abc import Callable
from typing import Any, NamedTuple

from grouser.support.durations import duration_text


def _watt_hours(joules: float) -> str:
    return f"{joules / 3600:,.{2 if joules < 360_000 else 0}f} Wh"


def _bits(bits: float) -> str:
    size, prefix = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, "")) if max(bits, 1) >= pair[0])
    return f"{bits / size:,.{1 if prefix else 0}f} {prefix}bit"


def _simulated_time(seconds: float) -> str:
    return f"{seconds:.1f} s" + f" ({duration_text(seconds)})" * (seconds >= 7200)


_ROWS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "outcome": ("Outcome", str),
    "reason": ("Reason", str),
    "stack": ("Stack", lambda stack: stack["command"]),
    "parts": ("Swapped parts", lambda parts: ", ".join(f"{role} = {name}" for role, name in parts.items())),
    "score": ("Score", "{:.1f} of 100".format),
    "picked": ("Items picked up", str),
    "delivered": ("Items delivered", str),
    "site_error": ("Farthest from its site", "{:.3f} m".format),
    "site_tilt_deg": ("Greatest tilt", "{:.1f}°".format),
    "sim_time": ("Simulated time", _simulated_time),
    "real_time_factor": ("Speed", "{:,.1f} x real time".format),
    "lag": ("Lag behind the wall clock", "{:.2f} s".format),
    "distance": ("Distance", "{:,.2f} m".format),
    "oracle_reachable": ("A safe route exists", lambda exists: "yes" if exists else "no"),
    "oracle_length": ("Shortest safe route", "{:,.2f} m".format),
    "path_ratio": ("Path ratio", "{:.3f}".format),
    "displacement": ("From the start", "{:,.1f} m".format),
    "top_speed": ("Top speed", "{:.2f} m/s".format),
    "rolling_share": ("Time rolling", "{:.1%}".format),
    "mean_wind": ("Mean wind", "{:.2f} m/s".format),
    "starting_wind": ("Starting wind", "{:.2f} m/s".format),
    "final_position": ("Final position", lambda position: "{:z.2f}, {:z.2f}, {:z.2f} m".format(*position)),
    "mean_slip": ("Mean slip", "{:z.1%}".format),
    "mean_sinkage": ("Mean sinkage", lambda sinkage: f"{1e3 * sinkage:.1f} mm"),
    "energy": ("Energy", "{:,.1f} J".format),
    "energy_generated": ("Generated", _watt_hours),
    "energy_used": ("Used by all loads", _watt_hours),
    "forecast_energy": ("Forecast by the plan", _watt_hours),
    "final_charge": ("Final charge", "{:.1%}".format),
    "least_charge": ("Least charge", "{:.1%}".format),
    "forecast_least_charge": ("Least charge in the plan", "{:.1%}".format),
    "forecast_time": ("Arrival in the plan", duration_text),
    "forecast_wait": ("Waits in the plan", duration_text),
    "sunlit_share": ("In sunlight", "{:.1%}".format),
    "longest_darkness": ("Longest darkness", duration_text),
    "time_asleep": ("Asleep or off", duration_text),
    "least_thermal_margin": ("Least thermal margin", "{:.1f} K".format),
    "link_share": ("In contact", "{:.1%}".format),
    "sight_share": ("A way to Earth open", "{:.1%}".format),
    "longest_outage": ("Longest outage", duration_text),
    "link_delay": ("Delay, one way", duration_text),
    "data_sent": ("Data sent", _bits),
    "data_waiting": ("Data on board", _bits),
    "data_lost": ("Data lost", _bits),
    "collisions": ("Collisions", str),
    "position_error": ("Position error", "{:.3f} m".format),
    "loosened_rocks": ("Rocks loosened", str),
}
_SHARED = ("outcome", "reason", "stack", "sim_time", "real_time_factor", "lag", "loosened_rocks")  # of the whole run
_TABULATED = (
    "outcome",
    "score",
    "distance",
    "oracle_reachable",
    "path_ratio",
    "final_position",
    "energy",
    "final_charge",
    "collisions",
    "position_error",
    "parts",
)
_NAMED_MISSES = 3


class PrintedTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def outcome_text(results: dict[str, Any]) -> str:
    """A run that merely ended is `completed`, even if it had a goal or tasks left. This says so."""
    fell_short = results["outcome"] == "completed" and results.get("success") is False
    return "completed, but fell short" if fell_short else str(results["outcome"])


def summary_rows(summary: dict[str, Any]) -> list[tuple[str, str]]:
    summary = summary | {"outcome": outcome_text(summary)} if summary.get("outcome") else summary
    rows = _ROWS | {"energy": ("Used by the motors", _watt_hours)} if "energy_used" in summary else _ROWS
    if summary.get("data_made") == 0:
        rows = {key: row for key, row in rows.items() if not key.startswith("data_")}
    return [(label, text(summary[key])) for key, (label, text) in rows.items() if summary.get(key) is not None]


def rovers_of(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each rover's results by name. A summary from the first release is that of its one rover."""
    return dict(summary.get("rovers") or ({"rover": summary} if summary else {}))


def run_rows(summary: dict[str, Any], by_rover: bool = False) -> list[tuple[str, str]]:
    """The figures of the whole run. With several rovers, or `by_rover`, those of the first rover are left out."""
    shared_only = by_rover or len(rovers_of(summary)) > 1
    return summary_rows({key: summary.get(key) for key in ("success", *_SHARED)} if shared_only else summary)


def rover_table(summary: dict[str, Any]) -> PrintedTable:
    """A row for each rover, if there are several."""
    rovers = {name: one | {"outcome": outcome_text(one)} for name, one in rovers_of(summary).items()}
    keys = [key for key in _TABULATED if any(one.get(key) is not None for one in rovers.values())]
    rows = [
        [name, *("-" if one.get(key) is None else _ROWS[key][1](one[key]) for key in keys)]
        for name, one in rovers.items()
    ]
    return PrintedTable(["Rover", *(_ROWS[key][0] for key in keys)], rows if len(rows) > 1 else [])


def requirement_table(summary: dict[str, Any]) -> PrintedTable:
    rows = [
        [_title(summary, one), one["required"], one["found"], "met" if one["met"] else "MISSED"]
        for one in summary.get("requirements", ())
    ]
    return PrintedTable(["Requirement", "Required", "Measured", "Result"], rows)


def fault_table(summary: dict[str, Any], most: int | None = None) -> PrintedTable:
    """The faults that happened. Those beyond the first `most` are only counted."""
    rows = [
        [
            f"{one['rover']}: {one['target']}" if len(rovers_of(summary)) > 1 else one["target"],
            one["kind"],
            f"{one['time']:,.2f} s",
            "-" if one["end_time"] is None else f"{one['end_time']:,.2f} s",
        ]
        for one in summary.get("faults", ())
    ]
    if most and len(rows) > most:
        rows[most:] = [[f"and {len(rows) - most:,} more", "in summary.json", "", ""]]
    return PrintedTable(["Fault of", "Kind", "Began", "Ended"], rows)


def missed_requirements(summary: dict[str, Any], rover: str | None = None) -> str:
    """The first few that the run missed, or that one rover did, in a sentence. It is empty if all were met."""
    missed = [one for one in summary.get("requirements", ()) if not one["met"] and rover in (None, one["rover"])]
    texts = [f"{_title(summary, one)} ({one['required']}: {one['found']})" for one in missed[:_NAMED_MISSES]]
    more = f" and {len(missed) - len(texts):,} more" if len(missed) > len(texts) else ""
    return f"[require] is missed: {', '.join(texts)}{more}" if missed else ""


def _title(summary: dict[str, Any], requirement: dict[str, Any]) -> str:
    name, rover = str(requirement["name"]), requirement["rover"]
    return f"{name} of {rover}" if rover and len(summary["rovers"]) > 1 and not name.startswith("rovers.") else name


def object_table(summary: dict[str, Any], most: int | None = None) -> PrintedTable:
    """Where the objects ended. Those beyond the first `most` are only counted."""
    label, text = _ROWS["final_position"]
    rows = [[name, text(one["final_position"])] for name, one in summary.get("objects", {}).items()]
    if most and len(rows) > most:
        rows[most:] = [[f"and {len(rows) - most:,} more", "in summary.json"]]
    return PrintedTable(["Object", label], rows)
