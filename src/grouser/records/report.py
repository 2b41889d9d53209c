"""`report.html`: one file that needs nothing else, and runs no script."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from grouser.records.budget_chart import CAPTION, budget_chart, is_shown
from grouser.records.charts import Footprint, Route, Telemetry, overview_map, time_plots, track_map
from grouser.records.conduct import changes_during, decision_table, event_table
from grouser.records.folder import RunFolder
from grouser.records.history import Row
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
from grouser.support.arrays import Array
from grouser.support.files import write_whole
from grouser.support.fonts import add_fonts, figure_file
from grouser.world.ground import Ground

HISTORY_LINKS = "<!-- history -->"
_LISTED_OBJECTS = 30
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1917; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2rem; font-size: 1.15rem } h1 + p, figcaption { color: #57534e }
h2.rover { font-size: 1.5rem; margin-top: 3rem; padding-top: 1rem; border-top: 2px solid #d6d3d1 }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(190px, 1fr)); gap: .6rem }
dl .wide { grid-column: 1 / -1 }
dl div { background: #f5f5f4; border-radius: 6px; padding: .5rem .8rem }
dt { font-size: .8rem; color: #57534e } dd { margin: 0; font-weight: 600; overflow-wrap: anywhere }
figure { margin: 0 } img { max-width: 100% } pre { background: #f5f5f4; padding: 1rem; overflow: auto }
table { border-collapse: collapse; display: block; overflow: auto; font-size: .9rem }
th, td { text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #e7e5e4 }
"""


class ReportImage(NamedTuple):
    title: str
    caption: str
    content: bytes  # PNG, JPEG or SVG


class RoverReport(NamedTuple):
    """One rover's part of the page. Its `pictures` come between its track and its telemetry."""

    name: str
    description: RoverDescription
    telemetry: Path
    route: Route
    device_columns: Sequence[str]
    pictures: Sequence[ReportImage]
    oracle_route: Route = ()


def for_page(figure: Figure) -> bytes:
    """Encode a figure as PNG; or as SVG, for the browser to draw, if no installed font has some of its letters."""
    if add_fonts(figure):
        return figure_file(figure, "svg", dpi=100, metadata={"Creator": None, "Date": None})
    return figure_file(figure, "png", dpi=100, metadata={"Software": None})


def as_jpeg(image: Array) -> bytes:
    picture = io.BytesIO()
    Image.fromarray(image).save(picture, format="jpeg", quality=88)
    return picture.getvalue()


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
    """At level 2 they are the whole page's, so the map takes in all the objects."""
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


def html_page(title: str, body: str) -> str:
    """`title` is text, and `body` is HTML."""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
{body}
</html>
"""


def picture_section(picture: ReportImage, level: int = 2) -> str:
    kind = {b"\x89P": "png", b"<?": "svg+xml"}.get(picture.content[:2], "jpeg")
    source = f"data:image/{kind};base64,{base64.b64encode(picture.content).decode()}"
    title, caption = escape(picture.title), escape(picture.caption)
    figure = f'<figure><img alt="{title}" src="{source}"><figcaption>{caption}</figcaption></figure>'
    return f"<h{level}>{title}</h{level}>\n{figure}\n"


def table_section(title: str, header: Sequence[str], rows: Sequence[Iterable[str]], level: int = 2) -> str:
    def line(cells: Iterable[str], tag: str = "td") -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    table = f"<table>{line(header, 'th')}{''.join(map(line, rows))}</table>"
    return f"<h{level}>{title}</h{level}>\n{table}" if rows else ""
