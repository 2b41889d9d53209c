"""On a polar map, y is not north. At 89.46° S, 137° E, true north is 137° clockwise from y."""

import csv
import math

import numpy as np
import pytest
import rasterio
from matplotlib.figure import Figure
from rasterio.transform import Affine

import grouser

NORTH = math.radians(137)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    path, radius = tmp_path_factory.mktemp("polar") / "site.tif", 1737400 * math.radians(0.54)
    corner = Affine(5, 0, radius * math.sin(NORTH) - 250, 0, -5, radius * math.cos(NORTH) + 250)
    layout = {"width": 100, "height": 100, "count": 1, "dtype": "float32"}
    with rasterio.open(path, "w", driver="GTiff", crs="IAU_2015:30135", transform=corner, **layout) as file:
        file.write(np.zeros((1, 100, 100), "f4"))
    return str(path)


def bearing(vector):
    """Clockwise from true north, in degrees."""
    return math.degrees(math.atan2(vector[0], vector[1]) - NORTH) % 360


def test_a_fixed_sun_stands_where_the_real_one_does_at_the_same_angles(simulate, site):
    real = simulate(terrain__source=site, world__time="2026-12-01T00:00Z").rover.sun
    angles = {"azimuth_deg": bearing(real), "elevation_deg": math.degrees(math.asin(real[2]))}
    assert simulate(terrain__source=site, world__sun=angles).rover.sun == pytest.approx(real, abs=1e-4)


def test_the_wind_blows_from_true_north_and_is_logged_so(site, tmp_path):
    wind = {"from_deg": 20, "speed": 20, "density": 0.016}
    tables = {"terrain.source": site, "rover.model": "tumbleweed", "wind": wind, "duration": 15}
    summary = grouser.Simulation(grouser.load_scenario(tables, {"report.picture": False})).run(tmp_path / "run")
    assert bearing(summary["final_position"]) == pytest.approx(200, abs=15)  # it wanders from leg to leg
    with (tmp_path / "run" / "telemetry.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["wind_from_deg"]) == pytest.approx(20, abs=0.01)


def test_the_report_does_not_call_y_north(simulate, site, tmp_path, monkeypatch):
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda figure, *to, **how: (drawn.append(figure), save(figure, *to, **how)))
    summary = simulate(terrain__source=site, duration=1, report__picture=False).run(tmp_path / "run")
    assert "true north is 137.0° clockwise" in summary["notes"][0]
    assert drawn[0].axes[0].get_ylabel() == "y (m)"
    (arrow,) = [text for text in drawn[0].axes[0].texts if text.get_text() == "north"]
    assert arrow.get_rotation() == pytest.approx(360 + 90 - 137, abs=0.01)
