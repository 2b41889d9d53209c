import math

import numpy as np
import pytest

from grouser import InputError
from grouser.world.planets import PLANETS
from grouser.world.wind import Wind, WindSettings


def blow(times, height=1.5, seed=1, **keys):
    settings = WindSettings(**keys)
    return Wind(settings, PLANETS["mars"], seed).velocity(
        np.array(times, float), height, settings.speed, settings.from_deg
    )


@pytest.mark.parametrize(("source", "toward"), [(270, [1, 0]), (0, [0, -1]), (135, [-(0.5**0.5), 0.5**0.5])])
def test_a_direction_is_where_the_wind_comes_from(source, toward):
    assert blow([0, 99], speed=1, from_deg=source) == pytest.approx(np.array([toward] * 2))


def test_gusts_have_their_strength_and_their_time():
    """Over 2,000 correlation times, a mean is good to 3 % of the spread, and the 48 waves' correlation to 0.1."""
    east, north = blow(np.arange(0, 40_000, 2), speed=10, gusts=0.3, gust_time=20).T
    assert (east.mean(), east.std(), north.std()) == pytest.approx((10, 3, 2.4), rel=0.06)
    assert np.corrcoef(east[:-10], east[10:])[0, 1] == pytest.approx(1 / math.e, abs=0.1)


def test_gusts_are_a_function_of_the_seed_and_the_time():
    assert blow([5, 700], gusts=0.3)[1] == pytest.approx(blow([700], gusts=0.3)[0], rel=1e-12)
    assert (blow([700], gusts=0.3, seed=2) != blow([700], gusts=0.3)).all()


def test_the_daily_cycle_peaks_at_its_hour():
    speeds = blow(88_775.244 * np.array([2, 14, 26]) / 24, speed=10, daily=0.5, start_hour=12, peak_hour=14)[:, 0]
    assert speeds == pytest.approx([15, 5, 15])


def test_the_profile_is_logarithmic():
    assert blow([0], height=10, speed=5, roughness_length=0.001)[0, 0] == pytest.approx(
        5 * math.log(1e4) / math.log(1500)
    )


@pytest.mark.parametrize(
    "text",
    [
        "t_s,speed_m_s,direction_deg\n100,4,350\n110,8,10\n",
        "0 4 350\n10 8 10\n",
        "Wind direction (deg);Time (min);Wind speed (km/h)\n350;0;14,4\n10;0,1666666667;28,8\n",
        "UTC,HORIZONTAL_WIND_SPEED,WIND_DIRECTION\n2019-005T23:59:55Z,4,350\n2019-006T00:00:05Z,8,10\n",
        "time,speed,dir\n23:59:55,4,350\n23:59:58,,\n00:00:05,8,10\n",
        "time,u,v\n0,0.69459271,-3.93923101\n10,-1.38918542,-7.87846202\n",
        "t,boom,speed,direction\n0,A,4,350\n0,B,1,90\n10,a.,8,10\n10,B,2,90\n",
    ],
)
def test_a_measured_series_turns_the_short_way_and_repeats(tmp_path, text):
    (tmp_path / "wind.csv").write_text(text)
    assert blow([5, 15], file=str(tmp_path / "wind.csv")) == pytest.approx(np.array([[0, -6]] * 2), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("t,pressure\n0,7\n1,7\n", {}, "needs columns named"),
        ("t,speed\n0,4\n1,-9999\n", {}, "line 3"),
        ("t,speed\n0,4\n0,5\n", {}, "two or more"),
        ("t,speed (furlongs)\n0,4\n1,5\n", {}, "unit is not known"),
        ("t,boom,speed\n0,BMY,4\n1,BMY,5\n", {"sensor": "BMX"}, "did you mean 'BMY'|choose from BMY"),
    ],
)
def test_a_bad_series_is_refused(tmp_path, text, keys, message):
    (tmp_path / "wind.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        blow([0], file=str(tmp_path / "wind.csv"), **keys)
