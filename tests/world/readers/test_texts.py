import numpy as np
import pytest

from grouser.support.errors import InputError


def lines(values, separator=","):
    return "\n".join(separator.join(f"{value:g}" for value in row) for row in values)


def esri(values):
    return f"ncols 17\nnrows 12\nxllcenter 0.5\nyllcenter 0.5\ncellsize 0.5\nnodata_value -9999\n{lines(values, ' ')}"


SAVED = {
    "mark and CRLF": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "decimal commas": lambda text: text.replace(",", ";").replace(" ", ";").replace(".", ",").encode(),
    "title": lambda text: f"Yard survey, May 2024\n\n{text}\n\n".encode(),
    "capitals": lambda text: text.upper().encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("kind", ["grid", "esri", "points"])
def test_ways_of_saving_give_the_same_ground(kind, save, tmp_path, hill, ground_of):
    y, x = 0.5 * np.mgrid[11:-1:-1, 0:17]
    points = "id,northing,easting,elevation\n" + lines(zip(range(hill.size), y.flat, x.flat, hill.flat, strict=True))
    (tmp_path / "map.txt").write_bytes(save({"grid": lines(hill), "esri": esri(hill), "points": points}[kind]))
    elevation = ground_of(tmp_path / "map.txt", cell_size=0.5 if kind == "grid" else None).elevation
    assert elevation.size == (8.5, 6)
    np.testing.assert_array_equal(elevation.heights[::-1], hill)


@pytest.mark.parametrize("count", ["204", "//X Y Z\n204", "17 12", "12, 17"])
def test_a_count_above_the_rows_is_passed_over(count, tmp_path, hill, ground_of):
    y, x = np.mgrid[11:-1:-1, 0:17]
    rows = zip(x.flat, y.flat, hill.flat, strict=True) if "204" in count else hill
    (tmp_path / "map.txt").write_text(f"{count}\n{lines(rows, ' ')}\n")
    np.testing.assert_array_equal(ground_of(tmp_path / "map.txt", cell_size=1).elevation.heights[::-1], hill)


@pytest.mark.parametrize("corner", ["", "y/x", "0"])
def test_coordinates_round_a_grid_place_it(corner, tmp_path, hill, ground_of):
    body = lines(np.column_stack([100 + 3 * np.arange(12), hill[::-1]]))
    (tmp_path / "map.csv").write_text(f"{corner},{lines([50 + 2 * np.arange(17)])}\n{body}")
    elevation = ground_of(tmp_path / "map.csv").elevation
    assert elevation.cell_size == (2, 3)
    np.testing.assert_array_equal(elevation.heights[::-1], hill)


@pytest.mark.parametrize("index", [True, False])
def test_a_data_frame_s_labels_are_not_heights(index, tmp_path, hill, ground_of):
    body = lines(np.column_stack([np.arange(12), hill]) if index else hill)
    (tmp_path / "map.csv").write_text("," * index + f"{lines([range(17)])}\n{body}")
    np.testing.assert_array_equal(ground_of(tmp_path / "map.csv", cell_size=1).elevation.heights[::-1], hill)


@pytest.mark.parametrize(
    "heights", [np.mgrid[0:8, 0:9][1], np.mgrid[0:8, 0:9].prod(axis=0), np.arange(72).reshape(8, 9)]
)
def test_an_even_first_row_of_heights_is_kept(heights, tmp_path, ground_of):
    (tmp_path / "map.csv").write_text(lines(heights))
    np.testing.assert_array_equal(ground_of(tmp_path / "map.csv", cell_size=1).elevation.heights[::-1], heights)


def test_esri_rows_may_wrap_and_a_prj_file_names_the_body(tmp_path, hill, ground_of):
    heights = hill.copy()
    heights[2, 2] = -9999
    head, _, body = esri(heights).partition("-9999\n")
    (tmp_path / "map.asc").write_text(f"{head}-9999\n" + body.replace(" ", "\n", 40))
    datum = 'GEOGCS["M",DATUM["D_Mars",SPHEROID["Mars",3396190,0]],PRIMEM["R",0],UNIT["Degree",0.0174532925199433]]'
    (tmp_path / "map.prj").write_text(datum)
    elevation = ground_of(tmp_path / "map.asc").elevation
    assert (elevation.planet, elevation.nodata_cells) == ("mars", 1)
    assert elevation.cell_size[1] == pytest.approx(3396190 * np.radians(0.5))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n5,6,7,8\n9,1,2,3\n4,5", "line 4.*cut short"),
        ("1,2,3,4\n5,6,oops,8\n9,1,2,3\n4,5,6,7", "line 2, column 3"),
        ("9\n0 0 1\n1 0 1\n0 1 2\n1 1 2\n0 2 3", "line 1"),
        ("1 2 3 4", "only 4 x 1"),
        ("ncols 2\nnrows 2\ncellsize 1\n1 2\n3 4\n5 6", "header is wrong"),
        ("ncols two\nnrows 2\ncellsize 1\n1 2\n3 4", "line 1, ncols"),
        ("ncols 900000\nnrows 900000\ncellsize 1\n1 2\n3 4", "cut short"),
    ],
)
def test_bad_text_names_the_line_or_the_cause(text, cause, tmp_path, ground_of):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        ground_of(tmp_path / "map.txt", cell_size=1)


@pytest.mark.parametrize("header", ["", "ncols 4\nnrows 2\ncellsize 1\n"])
@pytest.mark.parametrize("separator", [" ", "\t", ";"])
def test_a_comma_that_may_group_thousands_is_refused(header, separator, tmp_path, ground_of):
    (tmp_path / "map.txt").write_text(header + "998 1,020 981 990\n999 991 930 991".replace(" ", separator))
    with pytest.raises(InputError, match=r"column 2: '1,020' may mean 1\.020 or 1020"):
        ground_of(tmp_path / "map.txt", cell_size=1)


@pytest.mark.parametrize("row", ["998,1,020,981", "998 1 020 981", "2,43, 2,45, 2,41"])
def test_a_separator_inside_a_number_is_refused(row, tmp_path, ground_of):
    (tmp_path / "map.txt").write_text(f"{row}\n" * 4)
    with pytest.raises(InputError, match=r"line 1.*one number or two"):
        ground_of(tmp_path / "map.txt", cell_size=1)


@pytest.mark.parametrize("first", ["2.430;", "2,430;", "2.430\t", "2.430 ", "2,430 "])
def test_three_decimals_that_nothing_confirms_have_a_note(first, tmp_path, ground_of):
    (tmp_path / "map.txt").write_text(f"{first}{first.replace('430', '455') * 2}{first[:-1]}\n" * 4)
    ground = ground_of(tmp_path / "map.txt", cell_size=1)
    assert ground.elevation.heights[0].tolist() == [2.43, 2.455, 2.455, 2.43]
    assert any(f"'{first[:-1]}', on line 1, is read as 2.430 and not 2430" in note for note in ground.notes)


@pytest.mark.parametrize("row", ["2.430,2.455,2.451,2.430", "2.430;0.455;2.451;2.430", "2,430;2,45;2,451;2,430"])
def test_three_decimals_that_the_file_confirms_have_none(row, tmp_path, ground_of):
    (tmp_path / "map.txt").write_text(f"{row}\n" * 4)
    ground = ground_of(tmp_path / "map.txt", cell_size=1)
    assert ground.elevation.heights[0, 0] == 2.43
    assert not any("map.txt" in note for note in ground.notes)


def test_an_esri_key_with_two_values_is_refused(tmp_path, hill, ground_of):
    (tmp_path / "map.asc").write_text("cellsize 2\n" + esri(hill))
    with pytest.raises(InputError, match="cellsize: is given twice"):
        ground_of(tmp_path / "map.asc")
