import math

import numpy as np
import pytest
from pyproj import Transformer

from grouser.simulation.scenario import load_scenario, scenario_tables
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.skyline import Skyline

MOON = 1_737_400.0
DEGREES, POLAR = f"+proj=longlat +R={MOON}", f"+proj=stere +lat_0=-90 +lon_0=0 +R={MOON}"
TO_POLAR = Transformer.from_crs(DEGREES, POLAR, always_xy=True)
PEAK = np.array([-6000.0, 9000.0])  # on the polar map


def relief(x, y):
    return -300 + 1500 * np.exp(-((x - PEAK[0]) ** 2 + (y - PEAK[1]) ** 2) / 3000**2)


def ground_with(horizon, world=None, **terrain):
    scenario = load_scenario({"world": world or {}, "terrain": {"source": "flat", "horizon": horizon, **terrain}})
    return Ground(scenario.world, scenario.terrain, 1)


@pytest.fixture
def polar(raster):
    axis = 400.0 * np.arange(-75, 76)
    return raster(relief(axis, axis[::-1, None]), "polar.tif", (400, 0, -30_200, 0, -400, 30_200), crs=POLAR)


@pytest.fixture
def cylindrical(raster):
    """The same ground in degrees, all round the pole."""
    longitude, latitude = np.meshgrid(np.arange(0.5, 360), -89 - 0.01 * np.arange(0.5, 100))
    return raster(relief(*TO_POLAR.transform(longitude, latitude)), "cap.tif", (1, 0, 0, 0, -0.01, -89), crs=DEGREES)


@pytest.fixture
def site(raster):
    """400 m across, at (8000, 5000) on the polar map, on a datum 120 m higher and with relief of its own."""
    heights = -180 + np.random.default_rng(0).normal(0, 0.3, (40, 40))
    return raster(heights, "site.tif", (10, 0, 7800, 0, -10, 5200), crs=POLAR)


@pytest.mark.parametrize("projection", ["polar", "cylindrical"])
def test_a_peak_beyond_the_pole_stands_where_the_site_s_own_map_has_it(request, ground_of, site, projection):
    """The tolerances are the mean of the site's random edge, and the error of interpolating cells of 400 m."""
    ground, plain = ground_with(request.getfixturevalue(projection), source=site), ground_of(site)
    x, y = np.random.default_rng(1).uniform(-15_000, 15_000, (2, 500))
    expected = relief(x + 8000, y + 5000) + 120 - (x * x + y * y) / (2 * MOON)
    assert abs(ground.height(x, y) - expected)[np.hypot(x, y) > 700].max() < 8
    inside = np.random.default_rng(2).uniform(-200, 200, (2, 500))
    assert (ground.height(*inside) == plain.height(*inside)).all()
    assert abs(np.diff(ground.height(np.arange(150, 900, 0.01), 77))).max() < 0.003  # no step at the edge
    assert any("raised by 120 m" in note for note in ground.notes)


def test_beside_generated_ground_y_is_north_and_the_origin_is_on_the_map(polar):
    """At 90° E the pole is to the south, and the map's y points west."""
    latitude = TO_POLAR.transform(8000, 0, direction="INVERSE")[1]
    ground = ground_with(polar, {"latitude_deg": latitude, "longitude_deg": 90}, source="generated")
    x, y, distance = -PEAK[1], PEAK[0] - 8000, math.dist(PEAK, (8000, 0))
    assert ground.height(x, y, 0) == pytest.approx(1500 - distance**2 / (2 * MOON), abs=15)
    assert ground.altitude == pytest.approx(-300, abs=0.1)
    assert Skyline(ground).is_mapped([x, 0], [y, 40_000]).tolist() == [True, False]


def test_a_site_with_no_place_takes_that_of_the_map_s_middle(polar):
    ground = ground_with({"source": polar, "center": list(PEAK)})
    assert ground.location_deg[::-1] == pytest.approx(TO_POLAR.transform(*PEAK, direction="INVERSE"))
    assert ground.altitude == pytest.approx(1200, abs=15)
    assert any("put at the map's middle" in note for note in ground_with(polar).notes)


def test_maps_with_no_projection_meet_by_their_coordinates(raster):
    axis = 400.0 * np.arange(-75, 76)
    wide = raster(relief(axis, axis[::-1, None]), "wide.tif", (400, 0, -30_200, 0, -400, 30_200))
    ground = ground_with(wide, source=raster(np.full((40, 40), -300.0), "site.tif", (10, 0, 7800, 0, -10, 5200)))
    x, y = PEAK - (8000, 5000)
    assert ground.height(x, y) == pytest.approx(1200 - (x * x + y * y) / (2 * MOON), abs=15)


def test_a_given_offset_is_kept_and_the_mismatch_is_named(polar, site):
    ground = ground_with({"source": polar, "height_offset": 0}, source=site)
    assert ground.height(0, -9000) == pytest.approx(-300 - 9000**2 / (2 * MOON), abs=0.1)
    assert any("differs from the site's edge by up to 121 m" in note for note in ground.notes)


def test_a_large_map_is_read_in_blocks_and_thinned(polar, site, monkeypatch):
    monkeypatch.setattr("grouser.world.readers.wide_maps._KEPT", 80)
    monkeypatch.setattr("grouser.world.readers.wide_maps._BLOCK", (16, 48))
    x, y = PEAK - (8000, 5000)
    assert ground_with(polar, source=site).height(x, y) == pytest.approx(1320 - (x * x + y * y) / (2 * MOON), abs=50)
    monkeypatch.setattr("grouser.world.readers.wide_maps.MAX_WIDE_CELLS", 10_000)
    with pytest.raises(InputError, match=r"polar\.tif.*terrain\.horizon\.reach"):
        ground_with(polar, source=site)


def test_seeded_hills_give_way_to_the_map(polar):
    ground = ground_with(polar, hills={"height": 50, "wavelength": 8000})
    assert ground.height(20_000, 0) == pytest.approx(-(20_000**2) / (2 * MOON), abs=0.1)


def test_a_map_of_another_body_or_that_misses_the_site_is_refused_by_name(raster, polar, site):
    level, place = np.zeros((20, 20)), (1000, 0, -10_000, 0, -1000, 10_000)
    hole = np.pad(np.full((19, 19), np.nan), (0, 1))[::-1, ::-1]
    maps = {
        "mars.tif": (level, place, POLAR.replace(str(MOON), "3396190"), "another body, Mars"),
        "mercury.tif": (level, place, POLAR.replace(str(MOON), "2439700"), "another body.*2,440 km"),
        "radii.tif": (level + 3_390_000, place, None, "another body, Mars"),
        "north.tif": (level, place, POLAR.replace("-90", "90"), "misses the site"),
        "beside.tif": (level, (100, 0, 0, 0, -100, 0), POLAR, "misses the site"),
        "local.tif": (level, (100, 0, 0, 0, -100, 0), None, "misses the site"),
        "void.tif": (hole, place, POLAR, "misses the site"),
        "bare.tif": (level, None, None, r"terrain\.horizon\.cell_size"),
    }
    for name, (heights, transform, crs, words) in maps.items():
        with pytest.raises(InputError, match=rf"terrain\.horizon: .*{name}: .*{words}"):
            ground_with(raster(heights, name, transform, crs=crs), source=site)
    with pytest.raises(InputError, match=r"polar\.tif: misses the site, which is at 10\.0+° N"):
        ground_with(polar, {"latitude_deg": 10, "longitude_deg": 0})
    with pytest.raises(InputError, match=r"terrain\.horizon.*there is no file"):
        ground_with("nowhere.tif")


def test_the_name_stands_for_a_table_that_can_be_changed_and_stored(polar):
    scenario = load_scenario({"terrain": {"horizon": polar}}, {"terrain.horizon.reach": 5000})
    assert load_scenario(scenario_tables(scenario)).terrain.horizon == scenario.terrain.horizon
    assert Skyline(Ground(scenario.world, scenario.terrain, 1)).reach == 5000


def test_the_global_lola_cube_serves_a_polar_site(field_data, ground_of):
    terrain = field_data / "terrain"
    cube = terrain / "moon_lola_isis/ldem_4_reduced.cub"
    ground = ground_with(cube, source=terrain / "moon_gz_2m/dem_moon.tif")
    assert ground.horizon.covers([0, 150_000, -190_000], [0, 100_000, 0]).all()
    assert ground.height(150_000, 0) == pytest.approx(-(150_000**2) / (2 * MOON), abs=6000)
    with pytest.raises(InputError, match=r"ldem_4_reduced\.cub: is a map of another body, the Moon"):
        ground_with(cube, source=terrain / "mars_gale_1m/missionDEM.tif")
