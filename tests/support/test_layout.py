"""Whatever is left out of a text table has a note, and nothing else is left out."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser.support.errors import InputError
from grouser.support.tables import split_table

HEADER, RUNS = "run,slip,pull\n", "A,0.1,4\nB,0.2,8\nC,0.4,9\n"


def table(text):
    return split_table("t.csv", text.split("\n"))


def labels(found):
    return [found.cells(row)[0] for row in range(len(found))]


def test_a_clean_table_has_no_notes():
    found = table(HEADER + RUNS)
    found.numbers([1, 2])
    assert found.notes == []


def test_titles_comments_and_footers_are_named():
    found = table(f"Bed 2\n\n{HEADER}{RUNS}# raked\nD,0.5,10\nEnd of data\n")
    assert labels(found) == list("ABCD")
    assert found.notes == [
        "left out as titles or comments: line 1 ('Bed 2'), line 7 ('# raked'), line 9 ('End of data')"
    ]


@pytest.mark.parametrize(
    "label",
    [
        *("Mean", "MEAN", "Average:", "avg.", "Run average", "Mean (n=3)", "Mean ± SD", "**Mean**", "Median", "Total"),
        *("Std dev", "St. Dev.", "STDEV.S", "SD", "Standard error", "CV (%)", "95% CI", "Min", "Max", "n", "Moyenne"),
    ],
)
def test_a_summary_row_is_left_out_by_name(label):
    found = table(f"{HEADER}{RUNS}{label},0.23,7\n")
    assert labels(found) == list("ABC")
    assert found.notes == [f"left out as summaries: line 5 ('{label},0.23,7')"]


@pytest.mark.parametrize(
    "text",
    [
        "slip,pull\n0.1,4\n0.2,8\n0.4,9\n\nMean,7\nStd dev,2.6",
        "slip,pull,\n0.1,4,\n0.2,8,\n0.4,9,\n0.23,7,Mean\n0.15,2.6,Std dev",
        "run slip pull\nA 0.1 4\nB 0.2 8\nC 0.4 9\nMean 0.23 7\nStd dev 0.15 2.6",
        "run;slip;pull\nA;0,1;4\nB;0,2;8\nmean;0,15;6\nC;0,4;9\nmean;0,4;9",
        f"{HEADER}Mean,0.23,7\n{RUNS}",
    ],
)
def test_summaries_are_found_wherever_they_stand(text):
    found = table(text)
    assert found.numbers([found.header.index("pull")])[:, 0].tolist() == [4, 8, 9]
    assert "left out as summaries" in found.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "operator,slip,pull\nMax,0.1,4\nAnna,0.2,8\nMax,0.4,9",
        "slip,pull,remark\n0.1,4,\n0.2,8,mean of 3\n0.4,9,max",
        "run,slip,pull\nmean 1,0.1,4\nmean 2,0.2,8\nmean 3,0.4,9",
        "run,slip,pull\nSD1,0.1,4\nN2,0.2,8\nSample N,0.4,9",
    ],
)
def test_a_run_whose_words_are_like_a_summary_s_is_kept(text):
    assert len(table(text)) == 3


def test_a_table_of_nothing_but_summaries_is_refused():
    with pytest.raises(InputError, match=r"only summary rows \(Mean, SD\)"):
        table(f"{HEADER}Mean,0.2,7\nSD,0.1,2")


@pytest.mark.parametrize("names", [("#1", "B", "#3"), ("#1", "#2", "#3"), ("1", "#2", "3")])
def test_a_run_may_be_labelled_with_a_number_sign(names):
    assert labels(table(HEADER + "".join(f"{name},0.1,4\n" for name in names))) == list(names)


def test_a_row_of_numbers_that_is_commented_out_stays_out():
    found = table("slip,pull\n0.1,4\n#0.2,8\n0.4,9")
    assert labels(found) == ["0.1", "0.4"]
    assert found.notes == ["left out as titles or comments: line 3 ('#0.2,8')"]


def test_dashes_under_the_header_are_not_its_units():
    found = table("run,slip,pull (kN)\nA,-,-\nB,0.2,8\nC,0.4,9")
    assert found.header == ("run", "slip", "pull (kN)")
    assert "line 2 ('A,-,-')" in found.notes[0]


def test_rows_that_stray_quotes_join_are_named():
    found = table('slip,pull,bed\n0.1,4,dry\n0.2,8,"\n0.3,9,"\n0.4,9,wet')
    assert "as one row with the line below, which is in quotes: line 3" in found.notes[0]


def test_inch_marks_join_no_rows():
    assert len(table('slip,pull,rut\n0.1,4,6" deep\n0.2,8,\n0.3,9,7"')) == 3


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["A", "run 2", "#3", "B-1", "7"]),
            *[st.integers(-9999, 9999).map(lambda value: value / 100)] * 2,
            st.sampled_from(["", "ok", "raked, 2 passes", "wet;\nsee photo 3", 'a 6" rut', "first\n\n# second"]),
        ),
        min_size=3,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from([[], [["Sand bed 2"], []], [["Sand bed 2", "", "", ""], [""] * 4]]),
    st.sampled_from([[], [["Mean", 1.5, 2.5, ""], ["Std dev", 0.5, 0.25, ""]], [[""] * 4]]),
)
def test_the_runs_that_a_csv_writer_wrote_come_back(runs, separator, quoting, above, below):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([*above, ["Run", "Load\n(N)", "Pull (N)", "Remark"], *runs, *below])
    found = table(file.getvalue())
    assert found.header == ("Run", "Load (N)", "Pull (N)", "Remark")
    np.testing.assert_array_equal(found.numbers([1, 2]), [run[1:3] for run in runs])
