import json
from unittest import mock

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from typer.testing import CliRunner

from grouser.cli.app import app
from grouser.records.required_places import RequiredPlace, draw_places
from grouser.support.errors import InputError


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("pattern", "keys", "size", "heights", "voids", "planet"),
    [
        ("mars_gale_1m/*.tif", [], (348, 337), (-4472.67, -4437.88), 0, "mars"),
        ("moon_gz_2m/*.tif", [], (80.078, 80.078), (-212.30, -205.44), 0, "moon"),
        ("moon_apollo15_2m/**/*.png", ["cell_size=2", "height_scale=0.192157"], (514, 514), (0, 49), 0, "moon"),
        ("moon_lola_isis/*.cub", [], (10916410, 5458205), (-7811, 9141), 0, "moon"),
        ("yard_erc2021/dem/*.tif", [], (47, 47), (-0.984, 5.591), 0, "earth"),
        ("yard_ames_roverscape/*.tif", [], (80.5, 118.5), (2.743, 5.452), 3917, "earth"),
        ("field_ade_csv/*.csv", ["cell_size=0.1"], (8, 8), (1005.479, 1006.849), 0, "moon"),
    ],
)
def test_the_facts_of_real_terrains(pattern, keys, size, heights, voids, planet, field_data):
    file = next((field_data / "terrain").glob(pattern))
    facts = json.loads(inspect(file, "--json", *(f"--set=terrain.{key}" for key in keys)).stdout)
    assert facts["size"] == pytest.approx(size, rel=1e-5)
    assert (facts["elevation_min"], facts["elevation_max"]) == pytest.approx(heights, abs=0.005)
    assert (facts["nodata_cells"], facts["planet"]) == (voids, planet)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("moon_lola_pds3/*.img", r"2 \^IMAGE pointers.*one row"),
        ("moon_apollo15_2m/**/*.png", r"terrain\.cell_size=2 .*terrain\.height_scale=0\.192"),
        ("field_ade_csv/*.csv", r"terrain\.cell_size"),
    ],
)
def test_real_files_that_cannot_be_read_as_they_are(pattern, cause, field_data):
    with pytest.raises(InputError, match=cause):
        inspect(next((field_data / "terrain").glob(pattern)))


def test_a_plot_replaces_an_earlier_plot_and_no_other_file(tmp_path):
    Image.fromarray(np.arange(600, dtype="u2").reshape(20, 30)).save(tmp_path / "map.png")
    before = (tmp_path / "map.png").read_bytes()
    command = (tmp_path / "map.png", "--set=terrain.cell_size=1", "--set=terrain.height_scale=0.01", "--plot")
    for _ in range(2):
        assert "30 x 20 m" in inspect(*command, tmp_path / "plot.png").stdout
    assert len(Image.open(tmp_path / "plot.png").getcolors(1_000_000)) > 100
    with pytest.raises(InputError, match="exists"):
        inspect(*command, tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes() == before


def test_a_plot_shows_the_keep_out_zones(tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text("""
        terrain = { source = "flat", size = 40 }
        world = { latitude_deg = 0, longitude_deg = 0 }
        objects.post = { shape = "box", size = 0.5, position = [-8, 6] }
        [require]
        keep_out = [
            { position = [5, 4], radius = 3 },
            { polygon = [[2, -12], [12, -12], [12, -4]] },
            { object = "Post", radius = 2 },
            { object = "nothing", radius = 2 },
        ]
        rovers.rover.keep_out = [{ latitude_deg = 0, longitude_deg = 0, radius = 1 }]
    """)
    draw = mock.Mock(wraps=draw_places)
    monkeypatch.setattr("grouser.records.terrain_report.draw_places", draw)
    assert "keep_out[3] is not drawn" in inspect(tmp_path / "site.toml", "--plot", tmp_path / "plot.png").stderr
    assert {zone.label: (zone.corners, zone.radius) for zone in draw.call_args.args[1]} == {
        "keep_out[0]": ((5 + 4j,), 3),
        "keep_out[1]": ((2 - 12j, 12 - 12j, 12 - 4j), 0),
        "keep_out[2]": ((-8 + 6j,), 2),
        "rovers.rover.keep_out[0]": (pytest.approx((0j,), abs=1e-6), 1),
    }


def test_a_polygons_margin_is_drawn_as_wide_as_it_is():
    axes = Figure().subplots()
    draw_places(axes, [RequiredPlace("keep_out", "zone", (0j, 10 + 0j, 10j), 2.0, None, met=True)])
    places = [(5, -1.9), (-1.3, -1.3), (6.3, 6.3), (5, -2.1), (-1.5, -1.5), (6.5, 6.5)]
    assert axes.patches[1].get_path().contains_points(places).tolist() == [True] * 3 + [False] * 3


def test_scenarios_and_rovers_are_told_apart(tmp_path):
    (tmp_path / "site.toml").write_text('[terrain]\nsource = "flat"\nslope_deg = 10\n[rover]\nmodel = "yutu"')
    (tmp_path / "mine.toml").write_text('model = "yutu"\nmass = 90')
    facts = json.loads(inspect(tmp_path / "site.toml", "--json").stdout)
    assert (facts["size"], facts["slope_median_deg"], len(facts["rover"]["wheels"])) == (None, pytest.approx(10), 6)
    assert json.loads(inspect(tmp_path / "mine.toml", "--json").stdout)["mass"] == pytest.approx(90)
    assert "differential" in inspect("moon-traverse").stdout
    for arguments, cause in (
        (["yutuu"], "did you mean 'yutu'"),
        (["yutu", "--plot=a.png"], "is a rover"),
        (["flat", "--write"], "is a terrain"),
    ):
        with pytest.raises(InputError, match=cause):
            inspect(*arguments)
