import pytest
import tomli_w
from hypothesis import assume, given
from hypothesis import strategies as st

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
        (r'a = "maps\new\top.tif"', r"maps\new\top.tif"),
        (r'a = "C:\Users\me\dem.tif"', r"C:\Users\me\dem.tif"),
        (r'a = "maps\\top.tif"', r"maps\top.tif"),
        ('a = "x = 0,5 # “True”\\n"', "x = 0,5 # “True”\n"),
        ('a = """\nb = True\n"""', "b = True\n"),
        ("```toml\n; note\na = 1\n```", 1),
        ("My first drive, day 2\n\na = 1", 1),
    ],
)
def test_plain_meanings_are_understood(read, text, value):
    assert read(text) == {"a": value}


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(st.sampled_from("a1 ,.;=#'\"“”[]\\\n\xa0−")),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("aB1 .-", min_size=1), inner),
)


@given(VALUES)
def test_what_a_program_wrote_is_unchanged(read, value):
    assume("\\n" not in repr(value))  # a line break before a file's suffix is taken for a Windows path
    assert read(tomli_w.dumps({"a": value})) == {"a": value}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b = 1\na = 1,250\n", "line 2 .*decimal mark or group thousands"),
        ("a = 0.05 m/s\n", "leave out the unit"),
        ("a: 1\nb = 2\n", "write ="),
        ("seed 4\nb = 2\n", "line 1"),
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
