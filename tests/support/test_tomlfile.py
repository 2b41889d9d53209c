import subprocess
import sys
import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser import load_scenario
from grouser.support.errors import InputError
from grouser.support.tomlfile import read_toml


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("toml") / "s.toml"

    def read(text):
        path.write_bytes(text.encode())
        return read_toml(path)

    return read


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a = “moon”", "moon"),
        ("a = ‘moon’  # Bob's", "moon"),
        ("a = moon", "moon"),
        ("a\xa0=\u202f−3", -3),
        ("a = True", True),
        ("a = { b = FALSE, c = 0,05, d = .5 }", {"b": False, "c": 0.05, "d": 0.5}),
        ("a = 0,050  # m/s", 0.05),
        ("a = 5.", 5),
        ("a = [1,5]", [1, 5]),
        ("a = [1,5; 2]", [1.5, 2]),
        (r'a = "maps\new\dem.tif"', r"maps\new\dem.tif"),
        (r"a = ‘maps\new\top.tif’", r"maps\new\top.tif"),
        (r'a = "line one\nrev 1.2"', "line one\nrev 1.2"),
        ("a = run1.  # the first", "run1."),
        ("a = run²", "run²"),
        ("a = １２", 12),
        ("a = { cell_size = 0,5 }", {"cell_size": 0.5}),
        ('a = "\ufeff"  # \ufffd', "\ufeff"),
        (r'a = "C:\Users\me\dem.tif"', r"C:\Users\me\dem.tif"),
        (r'a = "maps\\top.tif"', r"maps\top.tif"),
        ('a = "x = 0,5 # “True”\\n"', "x = 0,5 # “True”\n"),
        ('a = """\nb = True\n"""', "b = True\n"),
        ("```toml\n; note\na = 1\n```", 1),
    ],
)
def test_plain_meanings_are_understood(read, text, value):
    assert read(text) == {"a": value}


@pytest.mark.parametrize("title", ["My first drive, day 2", "Moon traverse", "Bob's lunar test # draft", "月球车"])
def test_a_title_is_left_out_with_a_warning(read, title):
    with pytest.warns(UserWarning, match=rf"line 2 \(.{title[:3]}.*left out as a title"):
        assert read(f"# a comment\n{title}\n\na = 1") == {"a": 1}


def test_the_command_line_prints_that_warning_as_a_note(tmp_path):
    (tmp_path / "site.toml").write_text("My first drive\nterrain.source = 'flat'")
    done = subprocess.run([sys.executable, "-m", "grouser", "inspect", "site.toml"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and done.stderr.count(b"Note: site.toml: line 1 ('My first drive') is left out") == 1


def test_a_windows_path_that_happens_to_be_valid_toml_finds_its_file(tmp_path):
    (folder := tmp_path / "soils/new").mkdir(parents=True)
    (folder / "beach.toml").write_text(
        tomli_w.dumps(load_scenario(None).world.soil.model_dump(exclude_none=True) | {"cohesion": 321})
    )
    (folder / "turn.py").write_text("def drive(rover): pass")
    text = r'world.soil = "soils\new\beach.toml"' + "\n" + r'drive.controller = "soils\new\turn.py:drive"'
    (tmp_path / "site.toml").write_text(text)
    scenario = load_scenario(tmp_path / "site.toml")
    assert scenario.world.soil.cohesion == 321 and scenario.drive.controller == f"{folder / 'turn.py'}:drive"


PIECES = [*"a1 ,.;=#'\"“”‘[]\\\n\t\xa0−³１\ufeff", "C:", ".tif", "1.2", "0,5", "True", "//", "```"]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.datetimes() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


@settings(max_examples=200)
@given(VALUES, TEXTS, st.booleans())
def test_valid_toml_means_what_tomllib_says_also_beside_a_slip(read, value, comment, multiline):
    text = tomli_w.dumps({"a": value}, multiline_strings=multiline) + "#" + comment.replace("\n", " ")
    assert read(text) == tomllib.loads(text)
    assert read(f"b = True\n{text}") == {"b": True} | tomllib.loads(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b = 1\na = 1,250\n", "line 2 .*decimal mark or group thousands"),
        ("a = 0.05 m/s\n", "leave out the unit"),
        ("a: 1\nb = 2\n", "write ="),
        ("seed 4\nb = 2\n", "line 1"),
        ("drive.speed 0.3\nb = 2\n", "line 1 .*write ="),
        ("planet mars\n[world]\n", "line 1 .*write ="),
        ("# speeds\nMy first drive\nDrive.Speed fast\n\na = 1", "line 2 .*# before a title"),
        ("heading_deg north by east\na = 1", "line 1 .*write ="),
        ("duration .5 # s\na = 1", "line 1 .*write ="),
        ("~~~ seed = 4\n", "line 1"),
        ("cohesion = 10³\n", "line 1 .*power of ten"),
        ("a = [2, 10²]\n", "line 1"),
        ("a = ①\n", "line 1"),
        ("a = run#2\n", "line 1"),
        ("size = 80,60\n", "decimal point, or a list"),
        ("terrain.nodata = 0,255\n", "line 1"),
        ("a = [1,250; 2]\n", "line 1"),
        ("a = 10, 20\n", "square brackets"),
        ("a = 1\na = 2\n", "line 2 .*twice"),
        ('a = 1\nb = "mo', "line 2 .*cut short"),
        ("just some words\n", "line 1"),
        ("a = " + "[" * 5000, "too deeply"),
        ("#" * 1_000_001, "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_other_slips_are_located(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
