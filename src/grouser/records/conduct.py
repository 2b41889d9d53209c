"""What an operator did in a run, from its events and decisions: for the report, and for comparing runs."""

from collections.abc import Sequence
from typing import Any

from grouser.records.history import Row
from grouser.records.summary import PrintedTable

#: The kinds of event that the report lists. Single drives and jogs are only in the history.
_REPORTED = ("change", "fault", "goal", "schedule", "mode", "rewind", "note", "mishap", "finding", "refusal")
_MOST_ROWS = 300


def ordered_goals(events: Sequence[Row], rover: str) -> list[tuple[float, tuple[float, float]]]:
    """Each goal that a rover was given, with its time. What was undone is left out."""
    goals = []
    for event in (one for one in events if not one["undone"]):
        data = event["data"]
        for entry in data if isinstance(data, list) else [data] if isinstance(data, dict) else ():
            place = entry.get("position") if event["kind"] == "schedule" else entry.get("goal")
            if event["kind"] in ("goal", "schedule", "decision") and place and entry.get("rover", rover) == rover:
                goals.append((event["time"], (place[0], place[1])))
    return goals


def changes_during(events: Sequence[Row], rovers: Sequence[str]) -> dict[str, str]:
    """For each scenario key that was changed while the run went on, its values in turn."""
    changes: dict[str, list[tuple[float, Any]]] = {}
    for event in (one for one in events if not one["undone"]):
        if event["kind"] == "fault":
            changes.setdefault("faults", []).append((event["time"], event["text"]))
        for key, value in event["data"].items() if event["kind"] == "change" else ():
            changes.setdefault(key if "." in key else f"radio.{key}", []).append((event["time"], value))
    for rover in rovers:
        if goals := ordered_goals(events, rover):
            key = f"rovers.{rover}.drive.goal" if len(rovers) > 1 else "drive.goal"
            changes[key] = [(time, [round(x, 2), round(y, 2)]) for time, (x, y) in goals]
    return {key: ", ".join(f"{value} at {time:,.1f} s" for time, value in turns) for key, turns in changes.items()}


def event_table(events: Sequence[Row]) -> PrintedTable:
    rows = [[_time(one), one["operator"], one["kind"], one["text"]] for one in events if one["kind"] in _REPORTED]
    return PrintedTable(["Time", "By", "Kind", "Event"], _shortened(rows))


def decision_table(decisions: Sequence[Row]) -> PrintedTable:
    """Approvals of a segment that went well are only counted."""
    routine = [one for one in decisions if one["choice"] == "approve" and one["outcome"] in (None, "passed")]
    rows = [
        [_time(one), one["operator"], one["question"], one["choice"], one["outcome"] or "unknown", one["note"]]
        for one in decisions
        if one["note"] or one not in routine
    ]
    counted = [["", "", f"Segments approved without trouble: {len(routine):,}", "", "", ""]] * bool(routine)
    return PrintedTable(["Time", "By", "Question", "Choice", "Outcome", "Note"], _shortened(rows) + counted)


def _time(row: Row) -> str:
    return f"{row['time']:,.1f} s" + ", undone" * row["undone"]


def _shortened(rows: list[list[str]]) -> list[list[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], [f"and {len(rows) - _MOST_ROWS:,} more", *[""] * (len(rows[0]) - 1)]]
