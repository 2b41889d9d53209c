import math

import numpy as np
import pytest

from grouser.support.errors import InputError
from grouser.support.settings import validate
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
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
