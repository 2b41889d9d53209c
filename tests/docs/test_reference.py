"""The hand-written reference agrees with the code, and the manual uses only public names.

`make docs` checks that the generated reference is up to date.
"""

import importlib
import re
import tomllib
from pathlib import Path

import pytest

import grouser
from grouser.world.soil import FIGURE_NAMES, SOIL_NAMES, load_soil

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "reference" / "compatibility.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def rows(heading):
    """The cells of the first table under a heading of the reference."""
    table = re.search(rf"^## {heading}\n.*?\|---\|\n(.*?)\n\n", REFERENCE, re.M | re.S)[1]
    return [line.strip("| ").split(" | ") for line in table.splitlines()]


def listed(heading):
    return sorted(name for row in rows(heading) for name in re.findall(r"`(.+?)`", row[0]))


def test_every_public_name_can_be_imported():
    assert all(getattr(grouser, name).__name__ == name for name in grouser.__all__)


def test_the_reference_lists_the_extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert listed("Extras") == sorted(project["optional-dependencies"])


def test_the_reference_lists_every_variable_that_is_read():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
    assert set(re.findall(r'environ\.get\("(\w+)"', source)) <= set(listed("Environment"))


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("Scenario", "simulation.scenario"),
        ("Study", "studies.sweep.study"),
        ("Run folder", "records.folder"),
        ("Command log", "records.commands"),
        ("Database", "records.database"),
        ("Recording", "records.recording"),
        ("Sweep folder", "studies.sweep.store"),
        ("Dataset", "studies.dataset.folder"),
        ("`cameras.json`", "simulation.snapshot"),
        ("`map.tif`", "records.maps"),
        ("Saved state", "simulation.state"),
    ],
)
def test_the_reference_gives_each_format_its_version(name, module):
    (version,) = [row[1] for row in rows("Stored formats") if row[0].startswith(name)]
    assert int(version) == importlib.import_module(f"grouser.{module}").VERSION


def test_the_table_of_soils_has_their_parameters():
    page = (ROOT / "docs" / "reference" / "soils.md").read_text(encoding="utf-8")
    listed = {name: cells.split(" | ")[:6] for name, cells in re.findall(r"^\| `(.+?)` \| (.+)", page, re.M)}
    assert tuple(listed) == SOIL_NAMES
    for name, cells in listed.items():
        assert [float(cell.split(",")[0]) for cell in cells] == [getattr(load_soil(name), key) for key in FIGURE_NAMES]


def test_the_manual_and_the_examples_use_public_names_alone():
    public = {*grouser.__all__, "gym", "__version__", "toml"}  # the last is of a sidecar's name
    for file in (*PAGES, *(ROOT / "examples").rglob("*.py")):
        text = file.read_text(encoding="utf-8")
        used = set(re.findall(r"(?<![\w/.-])grouser\.(?!NAME)(\w+)", text))
        used |= {name for names in re.findall(r"from grouser import (.+)", text) for name in re.findall(r"\w+", names)}
        assert used <= public, file


@pytest.mark.parametrize(
    ("figure", "condition"),
    [
        (" of 40 goals", "craters up to 30 m"),
        (" of 20 missions", "chosen to be level"),
        ("2 to 4 %", "in straight driving"),
    ],
)
def test_a_headline_figure_names_its_condition_in_the_same_line(figure, condition):
    (line,) = [line for line in PAGES[0].read_text(encoding="utf-8").splitlines() if figure in line]
    assert condition in line
