"""An empty cell of a text grid is a void, so every height keeps its place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grouser.world.readers.texts import read_text_grid
from grouser.world.terrain.settings import TerrainSettings

HEIGHTS = np.random.default_rng(1).uniform(2, 3, (20, 24)).round(2)
ROW, COLUMN = np.mgrid[:20, :24]
VOIDS = {
    "rows in the middle": (ROW >= 8) & (ROW < 12),
    "rows at the top": ROW < 3,
    "every other row": ROW % 2 == 1,
    "columns at the left": COLUMN < 3,
    "columns at the right": COLUMN > 20,
    "all but three columns": COLUMN > 2,
    "all but a diagonal band": abs(ROW - COLUMN) > 2,
    "all but the other diagonal": ROW + COLUMN != 19,
    "all but a disc": np.hypot(ROW - 10, COLUMN - 12) > 7,
}
STYLES = [(",", ""), (";", ""), ("\t", ""), (",", '""'), (" ", "-"), (" ", "NaN")]  # the separator, and a void


def text(voids, separator=",", void=""):
    cells = np.where(voids, void, HEIGHTS[: len(voids), : voids.shape[1]].astype(str))
    return "".join(separator.join(row) + "\n" for row in cells)


def read(folder, content):
    (folder / "map.csv").write_text(content)
    grid = read_text_grid(folder / "map.csv", TerrainSettings(source=str(folder / "map.csv"), cell_size=1))
    return grid.read(slice(None), slice(None)), " ".join(grid.notes)


@pytest.mark.parametrize("style", STYLES, ids=repr)
@pytest.mark.parametrize("voids", VOIDS.values(), ids=VOIDS)
def test_a_grid_with_empty_cells_keeps_its_size(voids, style, tmp_path, ground_of):
    (tmp_path / "map.csv").write_text(text(voids, *style))
    elevation = ground_of(tmp_path / "map.csv", cell_size=1).elevation
    assert (elevation.size, elevation.nodata_cells) == ((24, 20), voids.sum())
    np.testing.assert_array_equal(elevation.heights[::-1][~voids], HEIGHTS[~voids])


@settings(max_examples=200)
@given(arrays(bool, (7, 6)), st.sampled_from(STYLES))
def test_any_voids_leave_the_heights_in_place_and_any_loss_has_a_note(tmp_path_factory, voids, style):
    voids[3, 2:4] = False
    values, notes = read(tmp_path_factory.getbasetemp(), text(voids, *style))
    rows, columns = values.shape
    np.testing.assert_array_equal(values, np.where(voids, np.nan, HEIGHTS[:7, :6])[:rows, :columns])
    assert np.isfinite(values).sum() == (~voids).sum()
    assert (rows < 7, columns < 6) == ("rows are left out" in notes, "ends each row" in notes)


@pytest.mark.parametrize("name", ["rows in the middle", "columns at the left", "all but a diagonal band"])
def test_an_esri_grid_s_empty_cells_are_voids(name, tmp_path):
    values, _ = read(tmp_path, "ncols,24\nnrows,20\ncellsize,1\n" + text(VOIDS[name]))
    np.testing.assert_array_equal(values, np.where(VOIDS[name], np.nan, HEIGHTS))


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("rows in the middle", "map.csv: empty rows are kept as voids: line 9, line 10, line 11 and 1 more."),
        ("columns at the left", "map.csv: empty columns are kept as voids: 3 at the left and 0 at the right."),
    ],
)
def test_empty_rows_and_columns_are_named_as_they_may_be_a_sheet_s_margin(name, note, tmp_path):
    assert read(tmp_path, text(VOIDS[name]))[1] == note


@pytest.mark.parametrize(
    ("save", "note"),
    [
        (lambda rows: rows + "," * 23 + "\n", "are left out, and NaN in their cells would keep them: line 21."),
        (lambda rows: f"Yard{',' * 23}\n{',' * 23}\n{rows}", "would keep them: line 2."),
        (lambda rows: rows.replace("\n", "\n\n"), "would keep them: line 2, line 4, line 6 and 16 more."),
        (lambda rows: rows.replace("\n", ",\n"), "the separator that ends each row is not taken for a void"),
    ],
)
def test_a_spreadsheet_s_padding_is_left_out_with_a_note(save, note, tmp_path):
    values, notes = read(tmp_path, save(text(ROW < 0)))
    np.testing.assert_array_equal(values, HEIGHTS)
    assert note in notes
