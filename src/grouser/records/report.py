"""Writes a run's `report.html`, which is self-contained and runs no script."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib

from grouser.records.budget_chart import CAPTION, budget_chart, is_shown
from grouser.records.charts import Footprint, Route, Telemetry, overview_map, time_plots, track_map
from grouser.records.conduct import changes_during, decision_table, event_table
from grouser.records.folder import RunFolder
from grouser.records.history import Row
from grouser.records.page import ReportImage, for_page, html_page, picture_section, table_section
from grouser.records.required_places import RequiredPlace
from grouser.records.summary import (
    fault_table,
    object_table,
    outcome_text,
    requirement_table,
    rover_table,
    run_rows,
    summary_rows,
)
from grouser.records.telemetry import read_telemetry
from grouser.rovers.description import RoverDescription
from grouser.support.files import write_whole
from grouser.world.ground import Ground

HISTORY_LINKS = "<!-- history -->"
_LISTED_OBJECTS = 30


class RoverReport(NamedTuple):
    """One rover's part of the page. Its `pictures` come between its track and its telemetry."""

    name: str
    description: RoverDescription
    telemetry: Path
    route: Route
    device_columns: Sequence[str]
    pictures: Sequence[ReportImage]
    oracle_route: Route = ()


def write_report(
    folder: RunFolder,
    name: str,
    summary: dict[str, Any],
    ground: Ground,
    rovers: Sequence[RoverReport],
    objects: Sequence[Footprint] = (),
    places: Sequence[RequiredPlace] = (),
    events: Sequence[Row] = (),
    decisions: Sequence[Row] = (),
) -> None:
    """Write `report.html`. Several rovers share one map, and then each has a part of its own."""
    with matplotlib.rc_context({"text.parse_math": False}):  # names are users' text
        if len(rovers) == 1:
            telemetry = read_telemetry(rovers[0].telemetry)
            parts = _budgets(rovers[0], telemetry, summary, level=2)
            parts += _rover_pictures(rovers[0], telemetry, ground, objects, places, level=2)
        else:
            parts = _fleet_parts(summary, ground, rovers, objects, places)
    who = f"{len(rovers)} rovers" if len(rovers) > 1 else f"{_model(rovers[0])},"
    notes = "".join(f"<li>{escape(note)}</li>" for note in summary["notes"])
    changes = list(changes_during(events, [rover.name for rover in rovers]).items())
    body = f"""<h1>{escape(name)}</h1>
<p>{who} on {ground.planet.name.title()} ground. Grouser {summary["grouser"]}.{_history_pointer(summary["id"])}</p>
{_figures(run_rows(summary))}
{table_section("Requirements", *requirement_table(summary))}
{f"<h2>Notes</h2><ul>{notes}</ul>" if notes else ""}
{table_section("Faults", *fault_table(summary))}
{table_section("Changes, orders and notes", *event_table(events))}
{table_section("Decisions", *decision_table(decisions))}
{table_section("Rovers", *rover_table(summary))}
{table_section("Objects", *object_table(summary, _LISTED_OBJECTS))}
{parts}
<h2>Scenario</h2>
{table_section("Changed during the run", ["Key", "New values"], changes, level=3)}
<details><summary>scenario.toml{", as the run began" * bool(changes)}</summary>
<pre>{escape(folder.scenario.read_text(encoding="utf-8"))}</pre></details>"""
    write_whole(folder.report, html_page(f"{name}: {outcome_text(summary)}", body))


def _history_pointer(run: int | None) -> str:
    """A file cannot know the console's address, so the console puts its links in place of `HISTORY_LINKS`."""
    commands = f"<code>grouser runs show {run}</code> and <code>grouser runs debrief {run}</code>"
    return f" It is run {run} of the history: see {commands}. {HISTORY_LINKS}" if run else ""


def _fleet_parts(
    summary: dict[str, Any],
    ground: Ground,
    rovers: Sequence[RoverReport],
    objects: Sequence[Footprint],
    places: Sequence[RequiredPlace],
) -> str:
    tracks = {rover.name: (read_telemetry(rover.telemetry), rover.route) for rover in rovers}
    caption = "A track starts at a square and ends at a cross, and circles are its route. "
    caption += _ground_caption(objects, places)
    page = picture_section(ReportImage("Tracks", caption, for_page(overview_map(tracks, ground, objects, places))))
    for rover in rovers:
        page += f'<h2 class="rover">{escape(rover.name)}</h2>\n<p>{_model(rover)}.</p>\n'
        page += _figures(summary_rows(summary["rovers"][rover.name]))
        page += _budgets(rover, tracks[rover.name][0], summary["rovers"][rover.name], level=3)
        own = [place for place in places if place.rover == rover.name]
        page += _rover_pictures(rover, tracks[rover.name][0], ground, objects, own, level=3)
    return page


def _budgets(rover: RoverReport, telemetry: Telemetry, results: dict[str, Any], level: int) -> str:
    chart = budget_chart(telemetry, rover.description.power, results)
    return picture_section(ReportImage("Timeline", CAPTION, for_page(chart)), level) if chart else ""


def _rover_pictures(
    rover: RoverReport,
    telemetry: Telemetry,
    ground: Ground,
    objects: Sequence[Footprint],
    places: Sequence[RequiredPlace],
    level: int,
) -> str:
    """The track, the rover's own pictures and its telemetry. A lone rover's map (level 2) includes every object."""
    track = track_map(
        telemetry, ground, rover.description, rover.route, objects, level == 2, places, rover.oracle_route
    )
    columns = [column for column in rover.device_columns if not is_shown(column, rover.description.power)]
    plots = time_plots(telemetry, rover.description, columns)
    thinned = f"Long runs are thinned for these plots; {rover.telemetry.name} has every row."
    pictures = [
        ReportImage("Track", _ground_caption(objects, places), for_page(track)),
        *rover.pictures,
        ReportImage("Telemetry", thinned, for_page(plots)),
    ]
    return "".join(picture_section(picture, level) for picture in pictures)


def _ground_caption(objects: Sequence[Footprint], places: Sequence[RequiredPlace]) -> str:
    caption = "The true ground, lit from the upper left. Dark discs are rocks."
    caption += " Objects are amber, with a dotted line from where they began." * bool(objects)
    return caption + " Required places are green if met and red if missed; keep-out zones are hatched." * bool(places)


def _model(rover: RoverReport) -> str:
    return f"{escape(rover.description.name)}, {rover.description.mass:.4g} kg"


def _figures(rows: Sequence[tuple[str, str]]) -> str:
    """A long text, such as a reason, gets a row of its own."""
    cells = "".join(
        f"<div{' class=wide' * (len(text) > 60)}><dt>{escape(label)}</dt><dd>{escape(text)}</dd></div>"
        for label, text in rows
    )
    return f"<dl>{cells}</dl>"
