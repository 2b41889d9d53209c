"""Units, bodies and projections."""

import math

import numpy as np
import pytest
import rasterio.shutil
from pyproj import CRS, Transformer

from grouser.support.errors import InputError
from grouser.world.readers.globe import Globe

US_FOOT = 1200 / 3937
LOLA_POLAR = """PDS_VERSION_ID = "PDS3"
/* A comment, with ^IMAGE = 7 in it */
TARGET_NAME = MOON
DESCRIPTION = "Text that runs on to its
END and beyond, UNIT = none"
OBJECT = UNCOMPRESSED_FILE
 FILE_NAME = "LDEM_85S.IMG"
 RECORD_TYPE = FIXED_LENGTH
 RECORD_BYTES = 68
 ^IMAGE = "LDEM_85S.IMG"
 OBJECT = IMAGE
  LINES = 12
  LINE_SAMPLES = 17
  SAMPLE_TYPE = PC_REAL
  SAMPLE_BITS = 32
  UNIT = KILOMETER
  SCALING_FACTOR = 1
  OFFSET = 1737.4
 END_OBJECT = IMAGE
END_OBJECT = UNCOMPRESSED_FILE
OBJECT = IMAGE_MAP_PROJECTION
 MAP_PROJECTION_TYPE = "POLAR STEREOGRAPHIC"
 A_AXIS_RADIUS = 1737.4 <km>
 C_AXIS_RADIUS = 1737.4 <km>
 CENTER_LATITUDE = -90 <deg>
 CENTER_LONGITUDE = 0 <deg>
 MAP_SCALE = 20 <m/pix>
 LINE_PROJECTION_OFFSET = 5.5 <pix>
 SAMPLE_PROJECTION_OFFSET = 8 <pix>
END_OBJECT = IMAGE_MAP_PROJECTION
END
"""
MOLA = """PDS_VERSION_ID = PDS3
RECORD_TYPE = FIXED_LENGTH
RECORD_BYTES = 720
^IMAGE = "MEGR.IMG"
TARGET_NAME = MARS
OBJECT = IMAGE
 LINES = 180
 LINE_SAMPLES = 360
 SAMPLE_TYPE = MSB_INTEGER
 SAMPLE_BITS = 16
 UNIT = METER
 OFFSET = 3396000
END_OBJECT = IMAGE
OBJECT = IMAGE_MAP_PROJECTION
 MAP_PROJECTION_TYPE = "SIMPLE CYLINDRICAL"
 A_AXIS_RADIUS = 3396.0 <KM>
 C_AXIS_RADIUS = 3396.0 <KM>
 POSITIVE_LONGITUDE_DIRECTION = "EAST"
 CENTER_LONGITUDE = 180.0 <DEGREE>
 MAP_RESOLUTION = 1.0 <PIXEL/DEGREE>
 MAP_SCALE = 59.3 <KM/PIXEL>
 MAXIMUM_LATITUDE = 90.0 <DEGREE>
 MINIMUM_LATITUDE = -90.0 <DEGREE>
 WESTERNMOST_LONGITUDE = 0.0 <DEGREE>
 LINE_PROJECTION_OFFSET = 90.5
 SAMPLE_PROJECTION_OFFSET = 180.5
END_OBJECT = IMAGE_MAP_PROJECTION
END
"""
HIRISE = """PDS_VERSION_ID = PDS3
RECORD_TYPE = FIXED_LENGTH
RECORD_BYTES = 68
^IMAGE = 21
TARGET_NAME = MARS
OBJECT = IMAGE
 LINES = 12
 LINE_SAMPLES = 17
 OFFSET = 0.0
 SCALING_FACTOR = 1.0
 SAMPLE_BITS = 32
 SAMPLE_TYPE = PC_REAL
 MISSING_CONSTANT = 16#FF7FFFFB#
END_OBJECT = IMAGE
OBJECT = IMAGE_MAP_PROJECTION
 ^DATA_SET_MAP_PROJECTION = "DSMAP.CAT"
 MAP_PROJECTION_TYPE = EQUIRECTANGULAR
 PROJECTION_LATITUDE_TYPE = PLANETOCENTRIC
 A_AXIS_RADIUS = 3394.8398133163 <KM>
 C_AXIS_RADIUS = 3394.8398133163 <KM>
 CENTER_LATITUDE = 15.0 <DEG>
 CENTER_LONGITUDE = 180.0 <DEG>
 MAP_SCALE = 1.0113 <METERS/PIXEL>
 LINE_PROJECTION_OFFSET = 1160000.5 <PIXEL>
 SAMPLE_PROJECTION_OFFSET = 5800000.5 <PIXEL>
END_OBJECT = IMAGE_MAP_PROJECTION
END
"""


@pytest.mark.parametrize(
    ("crs", "planet", "radius"), [("+proj=longlat +R=1737400", "moon", 1737400), ("IAU_2015:49900", "mars", 3396190)]
)
@pytest.mark.parametrize("latitude", [0, -60])
def test_degrees_are_projected_with_the_body_s_own_radius(crs, planet, radius, latitude, raster, hill, ground_of):
    ground = ground_of(raster(hill, transform=(1e-4, 0, 200, 0, -1e-4, latitude + 6e-4), crs=crs))
    cell = radius * math.radians(1e-4)
    assert ground.planet.name == planet
    assert ground.size == pytest.approx((17 * cell * math.cos(math.radians(latitude)), 12 * cell), rel=1e-5)
    assert ground.elevation.location_deg == pytest.approx((latitude, -160 + 8.5e-4))
    np.testing.assert_allclose(ground.elevation.heights[::-1], hill)


def test_an_arc_second_on_the_earth_at_45_degrees(raster, hill, ground_of):
    """A degree there is 78,847 m of longitude and 111,132 m of latitude."""
    path = raster(hill, transform=(1 / 3600, 0, -110, 0, -1 / 3600, 45), crs="EPSG:4269")
    assert ground_of(path).elevation.cell_size == pytest.approx((78847 / 3600, 111132 / 3600), rel=1e-4)


def test_degrees_with_no_body_are_asked_about(raster, hill, ground_of):
    path = raster(hill, transform=(1e-4, 0, 20, 0, -1e-4, 0.0006))
    with pytest.raises(InputError, match=r'terrain\.units = "deg"'):
        ground_of(path)
    with pytest.raises(InputError, match=r"world\.planet"):
        ground_of(path, units="deg")
    assert ground_of(path, "moon", units="deg").elevation.cell_size[1] == pytest.approx(1737400 * math.radians(1e-4))


@pytest.mark.parametrize(
    ("crs", "per_height"), [("EPSG:2227", US_FOOT), ("EPSG:2227+5703", 1), ("EPSG:2227+6360", US_FOOT)]
)
def test_state_plane_feet_and_the_vertical_unit(crs, per_height, raster, hill, ground_of):
    elevation = ground_of(raster(hill, transform=(3, 0, 6.1e6, 0, -5, 1.97e6), crs=crs)).elevation
    assert elevation.cell_size == pytest.approx((3 * US_FOOT, 5 * US_FOOT))
    np.testing.assert_allclose(elevation.heights[::-1], hill * per_height)
    assert any("ft" in note for note in elevation.notes) == (per_height != 1)


@pytest.mark.parametrize(("projection", "shrunk"), [("eqc", (0.5, 1)), ("merc", (0.5, 0.5))])
def test_a_projection_that_stretches_is_brought_to_true_size(projection, shrunk, raster, hill, ground_of):
    north = 1737400 * (math.pi / 3 if projection == "eqc" else math.asinh(math.sqrt(3)))  # 60° N
    ground = ground_of(raster(hill, transform=(1, 0, 0, 0, -1, north + 6), crs=f"+proj={projection} +R=1737400"))
    assert ground.elevation.cell_size == pytest.approx(shrunk, rel=1e-4)
    assert "stretches" in ground.notes[0]


def test_north_on_a_polar_map_points_at_the_pole(raster, hill, ground_of):
    path = raster(hill, transform=(1, 0, 5000 - 8.5, 0, -1, 6), crs="+proj=stere +lat_0=90 +R=1737400")
    assert ground_of(path).elevation.north_deg == pytest.approx(-90, abs=1e-3)


def test_a_rotated_grid_is_turned_north_up(raster, ground_of):
    cos, sin = math.cos(0.5), math.sin(0.5)
    row, column = np.mgrid[0:60, 0:80] - np.array([29.5, 39.5])[:, None, None]
    east, north = cos * column + sin * row, sin * column - cos * row
    ground = ground_of(raster(0.1 * east - 0.03 * north, transform=(cos, sin, 0, sin, -cos, 0)), size=30)
    np.testing.assert_allclose(ground.height([10, 0], [0, 10]), [1.0, -0.3], atol=1e-4)


def test_lola_polar_radii_in_kilometres(tmp_path, hill, ground_of):
    (tmp_path / "ldem_85s.lbl").write_text(LOLA_POLAR)
    (hill / 1000 - 2).astype("<f4").tofile(tmp_path / "ldem_85s.img")
    elevation = ground_of(tmp_path / "ldem_85s.img").elevation
    np.testing.assert_allclose(elevation.heights[::-1], hill - 2000, atol=1e-3)  # float32 kilometres
    assert (elevation.planet, elevation.cell_size) == ("moon", (20, 20))
    assert elevation.location_deg[0] == pytest.approx(-90)


def test_a_hirise_model_with_its_missing_constant(tmp_path, hill, ground_of):
    pixels = (hill - 2500).astype("<f4")
    pixels.view("<u4")[:, :2] = 0xFF7FFFFB
    (tmp_path / "DTEEC.IMG").write_bytes(HIRISE.replace("\n", "\r\n").encode().ljust(20 * 68) + pixels.tobytes())
    elevation = ground_of(tmp_path / "DTEEC.IMG").elevation
    assert (elevation.planet, elevation.nodata_cells) == ("mars", 24)
    assert elevation.location_deg == pytest.approx((19.8, 77.5), abs=0.05)
    assert elevation.cell_size[1] == pytest.approx(1.0113)
    np.testing.assert_allclose(elevation.heights[::-1, 2:], hill[:, 2:] - 2500, atol=1e-3)


@pytest.mark.parametrize("center", [(18.4, 77.5), (-4.6, 0.0), (60, -0.2), (-90, 0), (88, 120)])
@pytest.mark.parametrize("size", [1e3, 6e5])
def test_any_site_on_a_global_map(center, size, tmp_path, ground_of):
    """Across the map's seam and over a pole too. The height is a linear function of the direction from the centre."""

    def direction(latitude, longitude):
        latitude, longitude = np.radians(latitude), np.radians(longitude)
        return np.stack(
            [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], -1
        )

    tilt = np.array([9000, -14000, 6000])
    (tmp_path / "megr.lbl").write_text(MOLA)
    np.round(direction(*np.mgrid[89.5:-90:-1, 0.5:360]) @ tilt).astype(">i2").tofile(tmp_path / "megr.img")
    ground = ground_of(tmp_path / "megr.lbl", center_deg=center, size=size)
    up, north = direction(*center), direction(center[0] + 90, center[1])
    arc, east = 0.4 * size / 3396000, np.cross(north, up)
    expected = [tilt @ (math.cos(arc) * up + math.sin(arc) * way) for way in (east, north)]
    assert ground.size == (size, size)
    # Within half a cell of a pole the map has no rows: 17 km of tilt x 0.5° is 150 m. Elsewhere, rounding and skew.
    tolerance = 150 if center[0] == -90 and size < 1e5 else 3
    np.testing.assert_allclose(ground.height([0.4 * size, 0], [0, 0.4 * size]), expected, atol=tolerance)


def test_a_global_map_whose_longitudes_run_west(tmp_path, ground_of):
    """Its left edge is at 90° W, and each height is its cell's east longitude, rounded down."""
    label = MOLA.replace('"EAST"', "WEST").replace("WESTERNMOST_LONGITUDE = 0.0", "WESTERNMOST_LONGITUDE = 90.0")
    (tmp_path / "megr.lbl").write_text(label)
    np.tile(np.arange(-90, 270), (180, 1)).astype(">i2").tofile(tmp_path / "megr.img")
    ground = ground_of(tmp_path / "megr.lbl", center_deg=(0, 77.5), size=1e3)
    assert ground.height(0, 0) == pytest.approx(77, abs=0.01)


@pytest.mark.parametrize(("direction", "longitude"), [("East", 100), ("West", -100)])
@pytest.mark.parametrize("kind", ["PDS3", "ISIS3"])
def test_a_projection_s_meridian_may_be_counted_west(kind, direction, longitude, tmp_path, raster, hill, ground_of):
    if kind == "PDS3":
        centre = f"POSITIVE_LONGITUDE_DIRECTION = {direction.upper()}\n CENTER_LONGITUDE = 100"
        label = HIRISE.replace("CENTER_LONGITUDE = 180.0", centre).replace("5800000.5", "8")
        (path := tmp_path / "dtm.img").write_bytes(label.encode().ljust(20 * 68) + hill.astype("<f4").tobytes())
    else:
        path = tmp_path / "dtm.cub"
        source = raster(hill.astype("f4"), transform=(1, 0, -8.5, 0, -1, 6), crs="+proj=eqc +lon_0=100 +R=3396190")
        rasterio.shutil.copy(source, path, driver=kind)
        path.write_bytes(path.read_bytes().replace(b"PositiveEast", f"Positive{direction}".encode()))
    assert ground_of(path).elevation.location_deg[1] == pytest.approx(longitude, abs=1e-3)


def test_kilometres_with_no_unit_are_suspected(raster, hill, ground_of):
    path = raster(hill / 1000 + 1737.4, transform=(20, 0, 0, 0, -20, 0), crs="+proj=stere +lat_0=-90 +R=1737400")
    assert "height_scale = 1000" in ground_of(path).notes[-1]
    np.testing.assert_allclose(ground_of(path, height_scale=1000).elevation.heights[::-1], hill, atol=1e-6)


def test_radii_with_no_tag_name_their_body(raster, hill, ground_of):
    ground = ground_of(raster(hill + 3_390_000))
    assert ground.planet.name == "mars"
    assert ground.elevation.height_range[0] == pytest.approx(500)


def test_the_scenario_s_keys_win_and_say_so(raster, hill, ground_of):
    path = raster(hill, transform=(2, 0, 0, 0, -2, 0), crs="+proj=eqc +R=1737400", scale=0.5)
    ground = ground_of(path, "mars", cell_size=[3, 4], height_scale=2, height_offset=-7)
    assert (ground.planet.name, ground.size) == ("mars", (51, 48))
    np.testing.assert_allclose(ground.elevation.heights[::-1], 2 * hill - 7)
    assert all(key in " ".join(ground.notes) for key in ("world.planet", "cell_size", "height_scale"))


@pytest.mark.parametrize(
    ("code", "place", "degrees"),
    [
        ("IAU_2015:49911", (600e3, 0), (-10.1224, 0)),  # x runs west: 600 km of an equator of radius 3,396.19 km
        ("EPSG:27572", (600e3, 2200e3), (2.3372, 46.8)),  # its origin: 52 grads north, on the meridian of Paris
    ],
)
def test_a_location_is_in_degrees_east_whatever_the_projection_counts_in(code, place, degrees):
    assert Globe(CRS(code)).to_degrees(*place) == pytest.approx(degrees, abs=1e-3)


@pytest.mark.parametrize("pole", [90, -90])
@pytest.mark.parametrize("cell", [0.05, 5, 400])
@pytest.mark.parametrize("off_center", [0, 0.3])
def test_a_polar_map_has_its_true_size_at_the_pole(pole, cell, off_center, raster, ground_of):
    corner = (cell, 0, (off_center - 100) * cell, 0, -cell, 50 * cell)
    ground = ground_of(raster(np.zeros((100, 200)), transform=corner, crs=f"+proj=stere +lat_0={pole} +R=1737400"))
    assert ground.size == pytest.approx((200 * cell, 100 * cell), rel=1e-9)
    assert off_center or ground.elevation.north_deg == pytest.approx(0, abs=1e-3)


def test_a_site_30_km_from_the_pole_is_where_it_was_asked_for(raster, ground_of):
    path = raster(np.zeros((40, 12_400), "f4"), transform=(5, 0, -31_000, 0, -5, 100), crs="IAU_2015:30135")
    colatitude = 2 * math.atan(30_000 / 2 / 1737400)
    location = ground_of(path, center=[30_000, 0], size=100).elevation.location_deg
    assert location == pytest.approx((math.degrees(colatitude) - 90, 90), abs=1e-6)


@pytest.mark.parametrize("code", ["49900", "49901", "49902", "49910", "49912", "49922", "49932"])
def test_jezero_has_its_planetocentric_latitude_on_each_of_mars_s_systems(code, raster, hill, ground_of):
    """A planetographic latitude is atan((a / b)² tan φ), which is 18.644° there."""
    crs, cell = CRS(f"IAU_2015:{code}"), 1e-4 if code < "49910" else 5.0
    x, y = 77.45, 18.64395 if code == "49901" else 18.44
    if crs.is_projected:
        x, y = Transformer.from_crs(crs.geodetic_crs, crs).transform(y, x)
    path = raster(hill, transform=(cell, 0, x - 8.5 * cell, 0, -cell, y + 6 * cell), crs=f"IAU_2015:{code}")
    assert ground_of(path).elevation.location_deg == pytest.approx((18.44, 77.45), abs=1e-4)
    assert ground_of(path, center_deg=(18.44, 77.45), size=10).elevation.nodata_cells == 0


def test_the_earth_keeps_its_geodetic_latitudes(raster, hill, ground_of):
    path = raster(hill, transform=(1e-5, 0, 7, 0, -1e-5, 45.00006), crs="EPSG:4326")
    assert ground_of(path).elevation.location_deg[0] == pytest.approx(45)


def test_a_grid_in_grads_from_paris_is_placed_and_sized_in_degrees(raster, hill, ground_of):
    elevation = ground_of(raster(hill, transform=(1e-5, 0, 0, 0, -1e-5, 50), crs="EPSG:4807")).elevation
    assert elevation.location_deg == pytest.approx((45, 2.3372), abs=1e-3)
    assert elevation.cell_size[1] == pytest.approx(1.0, rel=1e-3)  # the metre was defined as 10⁻⁵ grads of a meridian
