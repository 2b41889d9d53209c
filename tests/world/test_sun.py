import csv
import math

import numpy as np
import pytest

from grouser.support.errors import InputError
from grouser.support.settings import validate
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.skyline import angles_of
from grouser.world.sun import make_sun
from grouser.world.terrain.settings import TerrainSettings


def sun_of(**table):
    world = validate(WorldSettings, table, "test")
    return make_sun(world, Ground(world, TerrainSettings(source="flat"), 1))


@pytest.mark.parametrize(
    ("planet", "latitude", "longitude", "time", "elevation", "azimuth", "tolerance"),
    [
        # The Apollo Lunar Surface Journal, which is good to 0.5°.
        ("moon", 0.6875, 23.4333, "1969-07-20 20:17:39", 10.65, 88.81, 0.5),
        ("moon", 0.6875, 23.4333, "1969-07-21T17:54:00Z", 21.65, 88.91, 0.5),
        # Mars24's worked example. Its declination is planetographic, which adds 0.25° in this season.
        ("mars", 0, 0, "2000-01-06", -64.26, 191.04, 0.3),
        # The example of NREL's Solar Position Algorithm, which includes 0.02° of refraction.
        ("earth", 39.742476, -105.1786, "2003-10-17T12:30:30-07:00", 39.888, 194.340, 0.05),
    ],
)
def test_the_sun_is_where_almanacs_put_it(planet, latitude, longitude, time, elevation, azimuth, tolerance):
    sun = sun_of(planet=planet, latitude_deg=latitude, longitude_deg=longitude, time=time)
    assert np.degrees(sun.angles(0.0)) == pytest.approx([azimuth, elevation], abs=tolerance)


def test_the_sun_moves_with_the_run():
    site = {"latitude_deg": 0.6875, "longitude_deg": 23.4333}
    later = sun_of(time="1969-07-21 17:54:00", **site).angles(0.0)
    assert sun_of(time="1969-07-21 16:54:00", **site).angles(3600.0) == pytest.approx(later, abs=1e-8)


def test_azimuth_runs_clockwise_from_north():
    direction = sun_of(sun={"azimuth_deg": 90, "elevation_deg": 30}).direction(5.0)
    assert direction == pytest.approx([math.sqrt(3) / 2, 0, 0.5])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"time": "2030-01-01"}, "needs a site"),
        ({"time": "noon"}, "not a date and time"),
        ({"time": "1500-01-01"}, "1901 to 2099"),
        ({"latitude_deg": 3}, "both latitude_deg and longitude_deg"),
    ],
)
def test_a_time_that_cannot_place_the_sun_is_refused(table, words):
    with pytest.raises(InputError, match=words):
        sun_of(**table)


def test_the_sun_and_the_earth_are_where_apollo_saw_them(field_data):
    """The table is good to 0.5°."""
    with (field_data / "environment/apollo_sun_earth.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 6
    for row in rows:
        site = {key: float(row[key]) for key in ("latitude_deg", "longitude_deg")}
        track = sun_of(time=row["utc"], **site).track(0.0)
        for body, way in (("sun", track.sun[0]), ("earth", track.earth[0])):
            for angle, found in zip(("azimuth", "elevation"), np.degrees(angles_of(way)) % 360, strict=True):
                if row[f"{body}_{angle}_deg"]:
                    assert found == pytest.approx(float(row[f"{body}_{angle}_deg"]), abs=0.5)


@pytest.mark.parametrize(
    ("closest", "distance"),
    [("2003-08-27T09:51", 55.758e9), ("2018-07-31T07:50", 57.59e9), ("2020-10-06T14:18", 62.07e9)],
)
def test_mars_is_as_near_as_at_its_oppositions(closest, distance):
    """ERFA's Mars is good to about 30,000 km."""
    days = 86_400.0 * np.arange(-5, 6)
    found = sun_of(planet="mars", time=closest, latitude_deg=0, longitude_deg=0).track(days).earth_distance
    assert found[5] == pytest.approx(distance, rel=1e-3)
    assert found.argmin() == 5


@pytest.mark.parametrize("planet", ["moon", "mars", "earth"])
def test_a_track_follows_the_ephemeris_whatever_else_is_asked_for(planet):
    sun = sun_of(planet=planet, time="2031-03-04T05:06", latitude_deg=-71, longitude_deg=203)
    times = np.random.default_rng(0).uniform(0, 3e7, 20)
    track = sun.track(times)
    for index, time in enumerate(times):
        assert np.linalg.norm(track.sun[index] - sun.direction(time)) < math.radians(0.002)
        assert (sun.track(time).sun[0] == track.sun[index]).all()
        if planet == "moon":
            assert np.linalg.norm(track.earth[index] - sun.sky(time).earth) < math.radians(0.002)
    assert (track.earth is None) == (planet == "earth")


def test_sunlight_follows_the_distance():
    """Mars's perihelion is at 1.3814 au, and its aphelion at 1.6660."""
    year = sun_of(planet="mars", time="2030-01-01", latitude_deg=0, longitude_deg=0).track(np.arange(0, 6e7, 4e5))
    assert [year.irradiance.max(), year.irradiance.min()] == pytest.approx(
        1360.8 / np.square([1.3814, 1.666]), rel=1e-3
    )
    assert sun_of().track([0, 1]).irradiance == pytest.approx([1360.8, 1360.8])
    assert sun_of(planet="mars").track(0).irradiance == pytest.approx([586.1], abs=0.1)
