"""Saves figures so that users' names can be read in any script. Matplotlib's own font lacks many, such as Chinese."""

import contextlib
import functools
import io
import warnings
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_NO_FONT = "No installed font has the letters that are written as \\uXXXX. Install one that has, such as a Noto font."


def figure_file(figure: Figure, kind: str, **options: Any) -> bytes:
    """The content of a `png`, `pdf` or `svg` file. Letters that no installed font has are left to an SVG's viewer
    to draw, and are otherwise written as their code points."""
    lacking, file = add_fonts(figure), io.BytesIO()
    if lacking and kind == "svg":
        with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure.savefig(file, format=kind, **options)
        return file.getvalue()
    if lacking:
        code_points = {ord(letter): letter.encode("unicode_escape").decode() for letter in lacking}
        for text in figure.findobj(Text):
            text.set_text(text.get_text().translate(code_points))
        figure.supxlabel(_NO_FONT, fontsize=7)
    figure.savefig(file, format=kind, **options)
    return file.getvalue()


def add_fonts(figure: Figure) -> set[str]:
    """Give each text the installed fonts that its letters need. Returns the letters that none has."""
    lacking = set()
    for text in figure.findobj(Text):
        own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        letters = {letter for letter in text.get_text() if letter != "\n" and not own.get_char_index(ord(letter))}
        families = {letter: _family_with(letter) for letter in sorted(letters)}
        lacking |= {letter for letter, family in families.items() if family is None}
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, families.values())])))
    return lacking


@functools.cache
def _family_with(letter: str) -> str | None:
    for path, family, code_points in _installed_fonts():
        if ord(letter) in code_points:
            font_manager.fontManager.addfont(path)  # Matplotlib's own list leaves out what was installed after it
            return family
    return None


@functools.cache
def _installed_fonts() -> list[tuple[str, str, set[int]]]:
    """The path, family and code points of each font. Regular weights come first."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with contextlib.suppress(OSError, RuntimeError):  # a font of bitmaps, which Matplotlib cannot draw
            entry = font_manager.ttfFontProperty(font := FT2Font(path))
            if not entry.name.replace(" ", "").lstrip(".").startswith("LastResort"):  # which draws boxes
                fonts.append((entry.weight != 400, path, entry.name, set(font.get_charmap())))
    return [font[1:] for font in sorted(fonts, key=lambda font: font[0])]
