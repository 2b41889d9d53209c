import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser.world.horizon_grid import HorizonGrid
from grouser.world.light_maps import light_maps
from grouser.world.skyline import Skyline, disc_share
from grouser.world.sun import FixedSun, Track

MOON, SUN = 1_737_400.0, 0.00465  # m, and the Sun's radius in rad
EAST = math.pi / 2


def toward(azimuth, elevation):
    return FixedSun(azimuth, elevation).direction(0)


@pytest.fixture
def wide(ground_of, tmp_path):
    """Makes flat ground within a horizon map whose heights are a function of x and y."""

    def make(heights, cell=250.0, half=200, planet=None, **keys):
        axis = cell * np.arange(-half, half + 1)
        np.save(tmp_path / "wide.npy", heights(axis, axis[::-1, None]) + np.zeros((len(axis), len(axis))))
        horizon = {"source": tmp_path / "wide.npy", "cell_size": cell}
        return ground_of(**{"source": "flat"} | keys, planet=planet, horizon=horizon)

    return make


@pytest.mark.parametrize("height", [0.0, 1.0])
def test_a_ridge_on_the_site_casts_a_shadow_of_its_height_over_the_tangent(ground_of, raster, height):
    """The ridge is 4 cells wide, and 200 m away the ray's steps are a cell long."""
    ridge = np.maximum(10 - 5 * abs(np.arange(-300.0, 301) - 200), 0) * np.ones((601, 1))
    skyline = Skyline(ground_of(raster(ridge), smooth_terraces=False))
    edge = 200 - (10 - height) / math.tan(math.radians(3))
    shares = skyline.visible([(edge + way, 0, height) for way in (-25, 0, 25)], toward(EAST, math.radians(3)), SUN)
    assert shares == pytest.approx([1, 0.5, 0], abs=0.005)


@pytest.mark.parametrize(("planet", "radius"), [("moon", MOON), ("mars", 3_389_500), ("earth", 6_371_000)])
def test_the_horizon_dips_as_on_a_sphere(wide, planet, radius):
    """The dip is acos(R / (R + h)), also where the horizon is beyond the map's edge. The parabola is within 0.1 %."""
    skyline = Skyline(wide(lambda x, y: 0, half=40, planet=planet))
    for height in (2.0, 100.0, 2000.0):
        dips = -skyline.elevation((0, 0, height), [0.0, 1.0, 4.0])
        assert dips == pytest.approx(math.acos(radius / (radius + height)), rel=2e-3)
    assert skyline.visible((0, 0, 2000), toward(1.0, -0.015), SUN) == 1


def test_a_far_ridge_sinks_with_the_planet(wide):
    """At 40 km the drop is 460 m. The 0.01° is a ray's last step along the ridge's flank."""
    skyline = Skyline(wide(lambda x, y: np.maximum(2000 - 0.5 * abs(x - 40_000), 0)))
    expected = math.atan((2000 - 1 - 40_000**2 / (2 * MOON)) / 40_000)
    assert skyline.elevation((0, 0, 1), EAST) == pytest.approx(expected, abs=math.radians(0.01))
    assert skyline.elevation((0, 0, 1), -EAST) < 0


def test_two_masts_lose_sight_of_each_other_at_the_sum_of_their_horizons(wide, ground_of):
    ground = wide(lambda x, y: 0, half=40)
    farthest = math.sqrt(2 * MOON * 2) + math.sqrt(2 * MOON * 8)
    for distance, is_seen in ((0.98 * farthest, True), (1.02 * farthest, False)):
        ends = (0, 0, 2), (0, distance, ground.height(0, distance) + 8)
        assert Skyline(ground).in_sight(*ends) == Skyline(ground).in_sight(*ends[::-1]) == is_seen
    assert Skyline(ground_of("flat")).in_sight((0, 0, 0), (20_000, 0, 0))


def test_a_setting_disc_shows_a_circular_segment(ground_of):
    """Against the count of a fine lattice's points, over a plane that rises by 5° toward the Sun."""
    skyline, (u, v) = Skyline(ground_of("flat", slope_deg=5)), np.mgrid[-1:1:1001j, -1:1:1001j]
    for above in np.linspace(-1.2, 1.2, 13):
        share = skyline.visible((0, 0, 0), toward(EAST, math.radians(5) + above * SUN), SUN)
        assert share == pytest.approx((v[np.hypot(u, v) < 1] > -above).mean(), abs=2e-3)


@pytest.fixture(scope="module")
def rugged(ground_of):
    crater = {"kind": "crater", "position": [90, 30], "diameter": 150, "depth": 25}
    return ground_of(hills={"height": 120, "wavelength": 4000}, place=[crater])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-200, 200), st.floats(-200, 200), st.sampled_from([0.0, 1.0, 30.0]), st.floats(0, math.tau))
def test_a_ray_finds_what_fine_steps_find(rugged, x, y, height, azimuth):
    """Among hills and craters. The ray leaves out what is under 1 / 32 of the distance across, which is under 0.1°."""
    skyline, distances = Skyline(rugged), np.geomspace(0.05, 8192, 6000)
    point = x, y, float(rugged.height(x, y)) + height
    heights = rugged.undisturbed_height(x + distances * math.sin(azimuth), y + distances * math.cos(azimuth))
    expected = math.atan(((heights - point[2]) / distances).max())
    assert skyline.elevation(point, azimuth) == pytest.approx(expected, abs=math.radians(0.1))
    shares = skyline.visible(point, [toward(azimuth, expected + way * 2 * SUN) for way in (-1, 1)], SUN)
    assert shares.tolist() == [0, 1]


@pytest.mark.parametrize("lift", [0.0, 2.0])
def test_the_sweep_finds_what_a_plain_search_finds_along_rows_columns_and_diagonals(lift):
    heights = np.random.default_rng(1).normal(size=(23, 23)).cumsum(axis=0).cumsum(axis=1) / 5
    grid = HorizonGrid(heights, 3.0, lift=lift)
    for east, north in [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]:
        expected, padded = np.zeros_like(heights), np.pad(heights, 23, constant_values=-np.inf)
        for step in range(1, 23):
            ahead = np.roll(padded, (-step * north, -step * east), (0, 1))[23:46, 23:46]
            expected = np.maximum(expected, (ahead - heights - lift) / (3 * step * math.hypot(east, north)))
        inner = (slice(None),) * 2 if not east * north else (slice(1, -1),) * 2
        found = grid.tangents(math.atan2(east, north))
        assert (found >= expected - 1e-4).all()
        assert np.median(abs(found - expected)[inner]) < 1e-5
        if not east * north:
            assert found == pytest.approx(expected, abs=1e-4)


def test_the_maps_agree_with_single_rays(wide, monkeypatch):
    """A low Sun circles twice, among near hills and far peaks. The maps' skylines are 1° apart, and interpolated."""
    peaks = lambda x, y: 900 * np.sin(x / 7000) ** 2 * np.sin(y / 5000) ** 2  # noqa: E731
    ground = wide(peaks, cell=500.0, half=60, size=600, hills={"height": 4, "wavelength": 400})
    x, y = 6.0 * np.arange(-30, 31) + 20, 4.0 * np.arange(-25, 26) - 10
    grid = HorizonGrid(ground.height(x, y[:, None]), (6.0, 4.0), (20, -10), ground, lift=1.0)
    turns = np.linspace(0, 2 * math.tau, 500)
    sun = np.array([toward(turn, 0.045 + 0.03 * math.sin(turn / 2)) for turn in turns])
    earth = np.array([toward(0.1 * math.sin(turn), 0.12 * math.sin(turn / 2)) for turn in turns])
    track = Track(sun, np.full(500, SUN), np.ones(500), earth, np.full(500, 0.016), None)
    maps, skyline = light_maps(grid, track, 60.0), Skyline(ground)
    assert np.ptp(maps.sunlit) > 0.2
    for column, row in [(0, 0), (60, 50), *np.random.default_rng(2).integers(0, 51, (10, 2))]:
        point = x[column], y[row], grid.heights[row, column] + 1
        shares = skyline.visible(point, sun, SUN)
        spells = np.diff(np.flatnonzero(np.diff(shares < 0.5, prepend=False, append=False)))[::2]
        assert maps.sunlit[row, column] == pytest.approx(shares.mean(), abs=0.015)
        assert maps.longest_darkness[row, column] == pytest.approx(60 * spells.max(initial=0), abs=180)
        assert maps.earth_visible[row, column] == pytest.approx(skyline.visible(point, earth, 0).mean(), abs=0.01)
    monkeypatch.setattr("grouser.world.light_maps._MOST_BITS", 130 * grid.heights.size)
    assert np.median(abs(light_maps(grid, track, 60.0).longest_darkness - maps.longest_darkness)) == 0


def test_a_disc_and_its_mirror_image_make_a_whole():
    above = np.linspace(-2, 2, 41)
    assert disc_share(above, 1.0) + disc_share(-above, 1.0) == pytest.approx(1)
