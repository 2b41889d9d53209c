import csv
import json
import math

import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from typer.testing import CliRunner

from grouser import InputError
from grouser.cli.app import app

POLAR = "+proj=stere +lat_0=-90 +lon_0=0 +R=1737400"
KEYS = ["time", "sun_elevation_deg", "sun_azimuth_deg", "sunlit", "earth_elevation_deg", "earth_azimuth_deg"]


@pytest.fixture
def sky(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.toml").write_text('[terrain]\nsource = "flat"\n')

    def run(*arguments, **keys):
        sets = [part for key, value in keys.items() for part in ("--set", f"{key.replace('__', '.')}={value}")]
        return CliRunner().invoke(app, ["sky", "site.toml", *map(str, arguments), *sets], catch_exceptions=False)

    return run


@pytest.fixture
def walled(tmp_path):
    """A polar site at 90° E, where north is the map's x, with a wall 10 m high 50 m to the north of its middle."""
    heights = np.zeros((1, 41, 61), np.float32)
    heights[..., 40] = 10
    transform = rasterio.Affine(5, 0, 30_000 - 152.5, 0, -5, 102.5)
    with rasterio.open(tmp_path / "wall.tif", "w", "GTiff", 61, 41, 1, POLAR, transform, "float32") as file:
        file.write(heights)
    return {"terrain__source": "wall.tif", "terrain__smooth_terraces": "false"}


def test_the_json_is_a_list_with_the_fixed_keys_and_the_csv_has_the_same(sky):
    apollo = {"world__time": "1969-07-20T20:17:39Z", "world__latitude_deg": 0.6875, "world__longitude_deg": 23.4333}
    rows = json.loads(sky("--hours", 2, "--step", 1800, "--json", "--csv", "sky.csv", **apollo).stdout)
    assert [row["time"] for row in rows] == [0, 1800, 3600, 5400, 7200]
    assert [rows[0][key] for key in KEYS] == pytest.approx([0, 10.65, 88.81, 1, 59.2, 272.16], abs=0.5)
    assert rows[0]["earth_visible"] is True
    with open("sky.csv", newline="") as file:
        assert [float(row["sun_elevation_deg"]) for row in csv.DictReader(file)] == [row[KEYS[1]] for row in rows]
    with pytest.raises(InputError, match="exists already"):
        sky("--csv", "sky.csv", **apollo)


def test_azimuths_are_from_true_north_and_the_place_and_height_count(sky, walled):
    def first(*arguments, azimuth=0):
        sun = f"{{azimuth_deg={azimuth},elevation_deg=8}}"
        return json.loads(sky("--hours", 0, "--json", *arguments, world__sun=sun, **walled).stdout)[0]

    row = first()
    assert (row["sun_azimuth_deg"], row["sunlit"], row["earth_elevation_deg"]) == (0, 0, None)
    assert row["sun_skyline_deg"] == pytest.approx(math.degrees(math.atan(9 / 50)), abs=0.05)
    assert first(azimuth=180)["sunlit"] == first("--height", 4)["sunlit"] == first("--at", "-30,0")["sunlit"] == 1


@pytest.mark.parametrize(("planet", "night"), [("earth", 12.0), ("mars", 12.33), ("moon", 354.4)])
def test_a_year_at_the_equator_is_a_short_table_with_nights_of_half_a_day(sky, planet, night):
    site = {"world__planet": planet, "world__time": "2031-01-01", "world__latitude_deg": 0, "world__longitude_deg": 0}
    lines = sky("--hours", 8766, "--step", 900, **site).stdout.splitlines()
    summary = {line[:18].strip(): line[18:].split() for line in lines[26:]}
    assert len(lines) < 35
    assert float(summary["Longest darkness"][0]) == pytest.approx(night, rel=0.025)
    assert float(summary["Sunlit"][0].rstrip("%")) == pytest.approx(50, abs=2)
    assert ("Earth in sight" in summary) == (planet != "earth")


def test_an_eclipse_is_named(sky):
    """That of January 2019 was partial from 03:34 and total from 04:41."""
    site = {"world__time": "2019-01-21T00:00Z", "world__latitude_deg": 0, "world__longitude_deg": 0}
    assert "The Earth eclipses the Sun, first by 3.7 h" in sky("--hours", 12, "--step", 1200, **site).stderr


def test_the_maps_lie_on_the_site_s_own_cells_and_show_the_wall_s_shadow(sky, walled, tmp_path):
    lights = {"world__sun": "{azimuth_deg=0,elevation_deg=8}", "world__earth": "{azimuth_deg=180,elevation_deg=30}"}
    sky("--hours", 3, "--step", 3600, "--maps", "maps", "--plot", "sky.png", **lights, **walled)
    with rasterio.open("wall.tif") as site, rasterio.open("maps/sunlit.tif") as file:
        assert (file.crs, file.shape) == (site.crs, site.shape) and file.transform.almost_equals(site.transform)
        shaded = np.flatnonzero(file.read(1)[20] < 0.5)
    assert shaded.tolist() == list(range(40 - int(9 / math.tan(math.radians(8)) / 5), 40))
    with rasterio.open("maps/longest_darkness.tif") as darkness, rasterio.open("maps/earth_visible.tif") as earth:
        assert darkness.read(1)[20, [10, 35]].tolist() == [0, 3 * 3600]
        assert np.flatnonzero(earth.read(1)[20] == 0).tolist() == [41, 42, 43]
    assert all(file.read_bytes().startswith(b"\x89PNG") for file in tmp_path.rglob("*.png"))
    assert len(list(tmp_path.rglob("*.png"))) == 4


def test_maps_of_generated_ground_lie_at_its_latitude_and_longitude(sky):
    sky(
        "--hours",
        0,
        "--maps",
        ".",
        "--at",
        "0,1000",
        "--size",
        40,
        "--cell",
        4,
        world__latitude_deg=-30,
        world__longitude_deg=50,
    )
    with rasterio.open("sunlit.tif") as file:
        place = Transformer.from_crs(file.crs, "+proj=longlat +R=1737400").transform(*file.xy(5, 5, offset="ul"))
    assert place == pytest.approx((50, -30 + math.degrees(1000 / 1_737_400)))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--hours -1", "--hours"),
        ("--hours nan", "--hours"),
        ("--step 0", "--step"),
        ("--hours 8760 --step 1", "give at least 53"),
        ("--height -2", "--height"),
        ("--at north", "--at"),
        ("--at 60,0 --set terrain.size=100", "off the map"),
        ("--at-deg 95,0", "--at-deg"),
        ("--rover nobody", "--rover"),
        ("--cell 2", "--maps"),
        ("--maps m --cell 0.05", "--cell"),
        ("--plot sky.svg", "PNG"),
    ],
)
def test_bad_options_are_refused(sky, arguments, words):
    with pytest.raises(InputError, match=words):
        sky(*arguments.split())
