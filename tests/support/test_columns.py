import pytest

from grouser.support.columns import SPEEDS, read_column
from grouser.support.errors import InputError
from grouser.support.tables import split_table
from grouser.support.times import read_times


def table(text):
    return split_table("t.csv", text.split("\n"))


@pytest.mark.parametrize(
    "text",
    [
        "t,speed\n0 s,36 km/h\n1 min,5 m/s",
        't (min),"speed\n(km/h)"\n0,36\n1,18',
        "t,speed\nmin,km/h\n0,36\n1,18",
        "t_ms,speed_kmh_mean\n0,36\n60000,18",
        "t (µs),speed (cm/s)\n0,1000\n6e7,500",
    ],
)
def test_a_unit_counts_wherever_it_is_written(text):
    assert read_times(table(text), 0) == pytest.approx([0, 60])
    assert read_column(table(text), 1, SPEEDS) == pytest.approx([10, 5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,speed\n0,36 km/h\n1,18", "line 3, column speed: has no unit"),
        ("t,speed (10³ m/s)\n0,1\n1,2", "the unit is not known"),
        ("t,speed\n0,1\n1,10²", "'10²' is not a number"),
    ],
)
def test_a_doubtful_unit_or_a_superscript_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_column(table(text), 1, SPEEDS)
