"""`report.html`: one file that needs nothing else, and runs no script."""

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from grouser.records.charts import time_plots, track_map
from grouser.records.folder import RunFolder
from grouser.records.summary import summary_rows
from grouser.records.telemetry import read_telemetry
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array
from grouser.support.files import write_whole
from grouser.support.fonts import add_fonts, figure_file
from grouser.world.ground import Ground

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1917; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2rem; font-size: 1.15rem } h1 + p, figcaption { color: #57534e }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(190px, 1fr)); gap: .6rem }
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
    rover: RoverDescription,
    route: Sequence[tuple[float, float]],
    pictures: Sequence[ReportImage] = (),
) -> None:
    """Write `report.html`. `pictures` are placed between the track's map and the telemetry plots."""
    telemetry = read_telemetry(folder.telemetry)
    with matplotlib.rc_context({"text.parse_math": False}):  # joints' names are users' text
        track = for_page(track_map(telemetry, ground, rover, route))
        plots = for_page(time_plots(telemetry, rover))
    sections = [
        ReportImage("Track", "The true ground, lit from the upper left. Dark discs are rocks.", track),
        *pictures,
        ReportImage("Telemetry", "Long runs are thinned for these plots; telemetry.csv has every row.", plots),
    ]
    figures = "".join(
        f"<div><dt>{escape(key)}</dt><dd>{escape(text)}</dd></div>" for key, text in summary_rows(summary)
    )
    notes = "".join(f"<li>{escape(note)}</li>" for note in summary["notes"])
    body = f"""<h1>{escape(name)}</h1>
<p>{escape(rover.name)}, {rover.mass:.4g} kg, on {ground.planet.name.title()} ground. Grouser {summary["grouser"]}.</p>
<dl>{figures}</dl>
{f"<h2>Notes</h2><ul>{notes}</ul>" if notes else ""}
{"".join(map(picture_section, sections))}
<h2>Scenario</h2>
<details><summary>scenario.toml</summary><pre>{escape(folder.scenario.read_text(encoding="utf-8"))}</pre></details>"""
    write_whole(folder.report, html_page(f"{name}: {summary['outcome']}", body))


def html_page(title: str, body: str) -> str:
    """`title` is text, and `body` is HTML."""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
{body}
</html>
"""


def picture_section(picture: ReportImage) -> str:
    kind = {b"\x89P": "png", b"<?": "svg+xml"}.get(picture.content[:2], "jpeg")
    source = f"data:image/{kind};base64,{base64.b64encode(picture.content).decode()}"
    title, caption = escape(picture.title), escape(picture.caption)
    return f'<h2>{title}</h2>\n<figure><img alt="{title}" src="{source}"><figcaption>{caption}</figcaption></figure>\n'
