"""What a label says twice."""

import math
import re

import numpy as np
import pytest
import rasterio.shutil

PER_DEGREE = 1737.4 * math.pi / 180  # km


@pytest.fixture
def tile(tmp_path):
    """Writes a PDS3 tile of 64 x 32 pixels, 64 to a degree, whose corner is at 30° E, 10.5° N."""

    def write(**changes):
        keys = {
            "MAP_PROJECTION_TYPE": '"SIMPLE CYLINDRICAL"',
            "A_AXIS_RADIUS": "1737.4 <km>",
            "C_AXIS_RADIUS": "1737.4 <km>",
            "POSITIVE_LONGITUDE_DIRECTION": "EAST",
            "CENTER_LATITUDE": 0,
            "CENTER_LONGITUDE": 0,
            "MAP_RESOLUTION": "64 <pixel/deg>",
            "MAP_SCALE": f"{PER_DEGREE / 64:.8f} <km/pixel>",
            "MAXIMUM_LATITUDE": 10.5 - 0.5 / 64,
            "MINIMUM_LATITUDE": 10 + 0.5 / 64,
            "WESTERNMOST_LONGITUDE": 30 + 0.5 / 64,
            "EASTERNMOST_LONGITUDE": 31 - 0.5 / 64,
            "LINE_PROJECTION_OFFSET": 10.5 * 64 - 0.5,
            "SAMPLE_PROJECTION_OFFSET": -30 * 64 - 0.5,
        } | changes
        lines = ["PDS_VERSION_ID = PDS3", "RECORD_TYPE = FIXED_LENGTH", "RECORD_BYTES = 128", '^IMAGE = "tile.img"']
        lines += [f"TARGET_NAME = {keys.pop('TARGET_NAME', 'MOON')}", "OBJECT = IMAGE", "LINES = 32"]
        lines += ["LINE_SAMPLES = 64", "SAMPLE_TYPE = MSB_INTEGER", "SAMPLE_BITS = 16", "UNIT = METER"]
        lines += ["END_OBJECT = IMAGE", "OBJECT = IMAGE_MAP_PROJECTION"]
        lines += [f"{key} = {value}" for key, value in keys.items() if value is not None]
        (tmp_path / "tile.lbl").write_text("\n".join([*lines, "END_OBJECT = IMAGE_MAP_PROJECTION", "END\n"]))
        np.random.default_rng(1).integers(0, 200, (32, 64)).astype(">i2").tofile(tmp_path / "tile.img")
        return tmp_path / "tile.lbl"

    return write


def twice(ground):
    return [note for note in ground.notes if "twice" in note]


@pytest.mark.parametrize("offset", [-30 * 64 - 0.5, -30 * 64 + 0.5])
def test_a_label_that_agrees_with_itself_has_no_note_however_it_counts_pixels(tile, ground_of, offset):
    ground = ground_of(tile(SAMPLE_PROJECTION_OFFSET=offset))
    assert ground.elevation.location_deg == pytest.approx((10.25, 30.5), abs=1.01 / 64)
    assert not twice(ground)


@pytest.mark.parametrize("projection", ['"SIMPLE CYLINDRICAL"', "EQUIRECTANGULAR"])
@pytest.mark.parametrize(
    "fault",
    [
        {"SAMPLE_PROJECTION_OFFSET": 30 * 64 + 0.5},
        {"LINE_PROJECTION_OFFSET": -10.5 * 64 + 0.5},
        {"SAMPLE_PROJECTION_OFFSET": 0},
        {"CENTER_LONGITUDE": 180},
    ],
)
def test_the_bounds_overrule_offsets_that_disagree_with_them(tile, ground_of, projection, fault):
    ground = ground_of(tile(MAP_PROJECTION_TYPE=projection, **fault))
    assert ground.elevation.location_deg == pytest.approx((10.25, 30.5), abs=1e-6)
    assert "the bounds are used" in twice(ground)[0]


@pytest.mark.parametrize("direction", ["EAST", "WEST"])
@pytest.mark.parametrize("west", [-0.25, 179.75, 300])
def test_a_reversed_offset_is_mended_across_any_meridian(tile, ground_of, west, direction):
    sign = 1 if direction == "EAST" else -1
    bounds = {"WESTERNMOST_LONGITUDE": sign * west % 360, "EASTERNMOST_LONGITUDE": sign * (west + 63 / 64) % 360}
    path = tile(SAMPLE_PROJECTION_OFFSET=west * 64, POSITIVE_LONGITUDE_DIRECTION=direction, **bounds)
    longitude = ground_of(path).elevation.location_deg[1]
    assert math.remainder(longitude - (west + 31.5 / 64), 360) == pytest.approx(0, abs=1e-6)


def test_a_reversed_offset_is_mended_on_another_projection(tile, ground_of):
    path = tile(MAP_PROJECTION_TYPE="SINUSOIDAL", SAMPLE_PROJECTION_OFFSET=30 * 64 * math.cos(math.radians(10.25)))
    ground = ground_of(path)
    assert 30 < ground.elevation.location_deg[1] < 31
    assert "wrong sign" in twice(ground)[0]


def test_a_crop_that_kept_the_bounds_of_the_whole_lies_where_its_offsets_say(tile, ground_of):
    bounds = {"MAXIMUM_LATITUDE": 10.5, "MINIMUM_LATITUDE": 10, "WESTERNMOST_LONGITUDE": 0, "EASTERNMOST_LONGITUDE": 90}
    ground = ground_of(tile(**bounds))
    assert ground.elevation.location_deg == pytest.approx((10.25, 30.5), abs=1e-6)
    assert not twice(ground)


def test_bounds_that_nothing_reconciles_are_named(tile, ground_of):
    ground = ground_of(tile(WESTERNMOST_LONGITUDE=100, EASTERNMOST_LONGITUDE=120))
    assert "the offsets are used" in twice(ground)[0]


def test_a_scale_that_disagrees_with_the_resolution_is_named(tile, ground_of):
    assert "cell's size twice" in twice(ground_of(tile(MAP_SCALE="0.1 <km/pixel>")))[0]


NO_SIDES = {"WESTERNMOST_LONGITUDE": None, "EASTERNMOST_LONGITUDE": None}
NO_LATITUDES = {"MINIMUM_LATITUDE": '"N/A"', "MAXIMUM_LATITUDE": '"N/A"'}


@pytest.mark.parametrize(
    "bounds",
    [
        NO_SIDES | {"MINIMUM_LONGITUDE": 30, "MAXIMUM_LONGITUDE": 31},
        NO_SIDES
        | dict.fromkeys(NO_LATITUDES)
        | {"UPPER_LEFT_LONGITUDE": 30, "UPPER_LEFT_LATITUDE": 10.5}
        | {"LOWER_RIGHT_LONGITUDE": 31, "LOWER_RIGHT_LATITUDE": 10},
        NO_LATITUDES,
    ],
)
def test_bounds_in_other_keys_show_a_reversed_offset_too(tile, ground_of, bounds):
    ground = ground_of(tile(SAMPLE_PROJECTION_OFFSET=30 * 64 + 0.5, **bounds))
    assert ground.elevation.location_deg == pytest.approx((10.25, 30.5), abs=1.01 / 64) and twice(ground)


def test_a_doubt_about_the_scale_does_not_hide_one_about_the_place(tile, ground_of):
    assert len(twice(ground_of(tile(MAP_SCALE="0.49 <km/pixel>", SAMPLE_PROJECTION_OFFSET=30 * 64 + 0.5)))) == 2


def test_a_label_with_only_a_resolution_gives_the_same_ground(tile, ground_of):
    whole, ground = ground_of(tile()), ground_of(tile(MAP_SCALE=None))
    assert ground.size == pytest.approx(whole.size) and not twice(ground)
    assert ground.elevation.location_deg == pytest.approx(whole.elevation.location_deg)
    x, y = np.array([-4000.0, 900.0]), np.array([5000.0, -3000.0])
    assert ground.undisturbed_height(x, y) == pytest.approx(whole.undisturbed_height(x, y), abs=0.01)


def test_a_target_that_disagrees_with_the_radius_is_named(tile, ground_of):
    assert any("is that of moon" in note for note in ground_of(tile(TARGET_NAME="MARS")).notes)


def test_planetographic_latitudes_on_a_sphere_are_converted(tile, ground_of):
    radii = {"TARGET_NAME": "MARS", "A_AXIS_RADIUS": "3396.19 <km>", "C_AXIS_RADIUS": "3376.2 <km>"}
    path = tile(
        MAP_SCALE=f"{3396.19 * math.pi / 180 / 64} <km/pixel>", COORDINATE_SYSTEM_NAME="PLANETOGRAPHIC", **radii
    )
    ground, expected = ground_of(path), math.atan((3376.2 / 3396.19) ** 2 * math.tan(math.radians(10.25)))
    assert ground.elevation.location_deg[0] == pytest.approx(math.degrees(expected), abs=1e-6)
    assert not twice(ground)


def test_an_isis_cube_is_checked_too(tmp_path, raster, hill, ground_of):
    cell = 1000 * PER_DEGREE / 100
    source = raster(
        hill.astype("f4"), transform=(cell, 0, 2000 * cell, 0, -cell, 12 * cell), crs="+proj=eqc +R=1737400"
    )
    rasterio.shutil.copy(source, path := tmp_path / "dtm.cub", driver="ISIS3")
    assert not twice(ground_of(path))
    path.write_bytes(re.sub(rb"(UpperLeftCornerX *) = ", rb"\1= -", path.read_bytes()))
    ground = ground_of(path)
    assert ground.elevation.location_deg[1] == pytest.approx(20.085, abs=1e-3)
    assert twice(ground)


def test_a_pds4_label_is_checked_too(tmp_path, raster, hill, ground_of):
    cell = 1000 * PER_DEGREE / 100
    source = raster(
        hill.astype("f4"), transform=(cell, 0, 2000 * cell, 0, -cell, 12 * cell), crs="+proj=eqc +R=1737400"
    )
    rasterio.shutil.copy(source, path := tmp_path / "dtm.xml", driver="PDS4")
    assert not twice(ground_of(path))
    path.write_text(path.read_text().replace('upperleft_corner_x unit="m">', 'upperleft_corner_x unit="m">-'))
    assert ground_of(path).elevation.location_deg[1] == pytest.approx(20.085, abs=1e-3)
