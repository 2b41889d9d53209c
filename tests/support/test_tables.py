import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grouser.support.errors import InputError
from grouser.support.tables import split_table

VALUES = [[1001.25, -2.5, 3], [4, 5.5, 6], [7, 8, 9.75]]


def table(text):
    return split_table("t.csv", text.split("\n"))


@pytest.mark.parametrize(
    "text",
    [
        "1001.25,-2.5,3\n4,5.5,6\n7,8,9.75",
        "  1001.25  -2.5 3 \n\n4 5.5\t6\n   \n7 8 9.75\n\n",
        "1001,25;-2,5;3\n4;5,5;6\n7;8;9,75\n;;\n",
        "1001,25 -2,5 3\n4 5,5 6\n7 8 9,75",
        "1.001,25\t−2,5\t3\n4\t5,5\t6\n7\t8\t9,75",
        "1\xa0001,25;2,5-;3\n4;5,5;6\n7;8;9,75",
        '"1,001.25", "(2.5)", 3\n4, 5.5, 6\n7, 8, 9.75',
        '"1001,25","-2,5",3\n4,"5,5",6\n7,8,"9,75"',
        '"1001.25 -2.5 3"\n4 5.5 6;;\n"7 8 9.75",',
        "sep=;\nSurvey of yard 3;;\nRows:;3;\n;;\n1001.25;-2.5;3;\n4;5.5;6;\n7;8;9.75",
        "Yard 3, May 2024\n1001.25 -2.5 3\n4 5.5 6\n7 8 9.75\nEnd of data",
        "```csv\n,1.00125E+03,-2.5,3\n# checked\n,4,5.5,6\n,7,8,9.75\n```",
        "| a | b | c |\n|---|---|---|\n| 1001.25 | -2.5 | 3 |\n| 4 | 5.5 | 6 |\n| 7 | 8 | 9.75 |",
    ],
)
def test_ways_of_saving_give_the_same_numbers(text):
    np.testing.assert_array_equal(table(text).numbers(), VALUES)


@given(
    arrays(float, st.tuples(st.integers(1, 5), st.integers(2, 5)), elements=st.floats(-1e7, 1e7)),
    st.sampled_from([(",", "."), (" ", "."), ("\t", "."), (";", "."), (";", ","), (" ", ",")]),
)
def test_any_numbers_come_back_exactly(values, style):
    text = "\n".join(style[0].join(repr(value).replace(".", style[1]) for value in row) for row in values.tolist())
    np.testing.assert_array_equal(table(text).numbers(), values)


@pytest.mark.parametrize(
    "above", ["wheel,slip [-],load [N]", "Test 4\n\nwheel,slip,load\n,-,N", "Rig,,\n# wheel, slip [-], load [N]"]
)
def test_header_text_columns_and_line_numbers(above):
    found = table(f'{above}\n"smooth, wide",0.1,80\n\n14 grousers,n/a,81\n')
    assert found.header == ("wheel", "slip [-]", "load [N]")
    assert [found.cells(row)[0] for row in range(len(found))] == ["smooth, wide", "14 grousers"]
    assert list(found.line_numbers - above.count("\n")) == [2, 4]
    np.testing.assert_array_equal(found.numbers([2, 1]), [[80, 0.1], [81, np.nan]])


def test_units_in_a_header_of_words():
    assert table("x (m) y (m) z [ft]\n1 2 3").header == ("x (m)", "y (m)", "z [ft]")


def test_empty_cells_at_the_edges_of_a_row_are_gaps():
    np.testing.assert_array_equal(
        table("\t\t3\n4\t5\t\n7\t8\t9").numbers(), [[np.nan, np.nan, 3], [4, 5, np.nan], [7, 8, 9]]
    )


def test_three_decimals_between_semicolons_are_decimals():
    np.testing.assert_array_equal(table("2,743;2,801\n5,452;3,000").numbers(), [[2.743, 2.801], [5.452, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,z\n", "no rows of numbers"),
        ("1,2,3\n4,5,6\n7,8", "line 3 has 2 cells.*cut short"),
        ("1,2,3\n4,5,5,6\n7,8,9", "line 2 has 4 cells"),
        ("about 1,2,3\n4,5,6\n7,8,9", "line 1, column 1: 'about 1' is not a number"),
        ("about 1 2 3\n4 5 6\n7 8 9", "line 1 has 4 cells"),
        ("a,b\nabout 1,2\n4,5\n7,8", "line 2, column a"),
        ("1,006\t1,007\n1,008\t1,009", "may mean 1.006 or 1006"),
        ("1.006;2,5\n3;4", "may mean 1.006 or 1006"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        table(text).numbers()


def test_points_that_may_group_thousands_are_refused():
    with pytest.raises(InputError, match=r"line 1, column 2: '1.185' may mean 1.185 or 1185"):
        table("978;1.185\n990;1.201").numbers()
