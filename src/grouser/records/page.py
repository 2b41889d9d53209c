"""The parts of a self-contained HTML page: its style, tables and embedded pictures."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from matplotlib.figure import Figure
from PIL import Image

from grouser.support.arrays import Array
from grouser.support.fonts import add_fonts, figure_file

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


def for_page(figure: Figure) -> bytes:
    """Encode a figure as PNG; or as SVG, for the browser to draw, if no installed font has some of its letters."""
    if add_fonts(figure):
        return figure_file(figure, "svg", dpi=100, metadata={"Creator": None, "Date": None})
    picture = io.BytesIO()  # `figure_file` would look for the fonts of every text a second time
    figure.savefig(picture, format="png", dpi=100, metadata={"Software": None})
    return picture.getvalue()


def as_jpeg(image: Array) -> bytes:
    picture = io.BytesIO()
    Image.fromarray(image).save(picture, format="jpeg", quality=88)
    return picture.getvalue()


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
