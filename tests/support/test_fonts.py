"""Names in any script stay readable in charts and CSV files."""

import base64
import codecs
import csv
import re
import warnings
from pathlib import Path

import matplotlib
import pytest

import grouser
from grouser.studies.result_table import figure_bytes, panel_figure

NAME = "月球车"


@pytest.fixture
def installed(monkeypatch):
    """Sets the fonts that this machine seems to have."""
    from grouser.support import fonts

    def install(*paths):
        monkeypatch.setattr(fonts.font_manager, "findSystemFonts", lambda: list(map(str, paths)))
        fonts._installed_fonts.cache_clear()
        fonts._family_with.cache_clear()

    yield install
    install()


def saved(title, name):
    figure, _ = panel_figure(title, 1)
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each letter that it draws as a box
        return figure, figure_bytes(figure, Path(name))


def test_an_installed_font_gives_the_letters_that_matplotlib_s_own_lacks(installed):
    installed(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))
    figure, _ = saved("rover ⓐ", "plot.png")
    assert figure.get_suptitle() == "rover ⓐ" and not figure.get_supxlabel()


def test_without_a_font_an_svg_keeps_the_text_and_a_png_says_what_it_did(installed):
    installed()
    assert NAME in saved(NAME, "plot.svg")[1].decode()
    figure, _ = saved(NAME, "plot.png")
    assert figure.get_suptitle() == r"\u6708\u7403\u8f66" and "No installed font" in figure.get_supxlabel()


def charts(report):
    found = re.findall(r'src="data:image/([\w+]+);base64,([^"]*)"', report.read_text(encoding="utf-8"))
    return [base64.b64decode(content).decode() for kind, content in found if kind == "svg+xml"]


def test_a_sweep_s_table_and_charts_keep_its_names(tmp_path, installed):
    installed()
    study = f'[set]\nduration = 0.2\nterrain.source = "flat"\n[grid]\nname = ["{NAME}", "Луноход"]'
    (tmp_path / "study.toml").write_text(study, encoding="utf-8")
    grouser.run_sweep(tmp_path / "study.toml", tmp_path / "out", workers=1)
    table = tmp_path / "out/results.csv"
    assert table.read_bytes().startswith(codecs.BOM_UTF8)  # which Excel needs
    with table.open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == [NAME, "Луноход"]
    assert any(NAME in chart for chart in charts(tmp_path / "out/report.html"))


@pytest.mark.parametrize("name", ["wheel_slip", f"{NAME}_slip"])
def test_telemetry_has_a_byte_order_mark_only_if_it_needs_one(tmp_path, name):
    from grouser.records.telemetry import TelemetryWriter, read_telemetry

    TelemetryWriter(path := tmp_path / "telemetry.csv", ["time", name]).close()
    assert path.read_bytes().startswith(codecs.BOM_UTF8) != name.isascii()
    assert list(read_telemetry(path)) == ["time", name]
