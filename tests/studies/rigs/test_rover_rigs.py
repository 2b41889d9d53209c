import math

import pytest

from grouser import load_scenario
from grouser.studies.rigs.limit_search import find_limit
from grouser.studies.rigs.rover import RoverRig
from grouser.studies.rigs.slope import SlopeTest, run_slope, run_slopes
from grouser.studies.rigs.step import StepTest, run_step, run_steps
from grouser.studies.soil.reading import Setup, read_series
from grouser.support.errors import InputError


def rig_of(**overrides):
    table = {"rover.model": "yutu", "drive.speed": 0.2, "physics.step": 0.01}
    return RoverRig(load_scenario(None, table | {key.replace("__", "."): value for key, value in overrides.items()}))


@pytest.mark.parametrize(("threshold", "limit"), [(-1, None), (0.3, 0.25), (9.6, 9.5), (99, 20)])
def test_the_search_ends_within_its_resolution_below_the_limit(threshold, limit):
    found, tried = find_limit(lambda value: value <= threshold, bool, 4.0, 20.0, 4)
    assert found == limit
    assert list(tried) == sorted(tried)


def test_slip_and_the_cost_of_a_metre_rise_with_slope():
    readings = run_slopes(rig_of(), SlopeTest(slope_deg=(0, 8, 16, 30), direction="uphill")).readings
    assert [reading.verdict for reading in readings] == ["passes"] * 3 + ["slips"]
    assert readings[0].slip < readings[1].slip < readings[2].slip
    for reading in readings[:3]:
        assert reading.speed == pytest.approx(0.2 * (1 - reading.slip), rel=0.01)
        assert reading.energy_per_metre > 140 * 1.62 * math.sin(math.radians(reading.slope_deg))


def test_with_plain_friction_the_steepest_slope_is_the_friction_angle():
    """A little under, since the wheels' loads differ while their speeds are the same, and the search is to 0.25."""
    rig = rig_of(rover__contact="point", world__soil={"friction_angle_deg": 14})
    assert 13 <= run_slopes(rig, SlopeTest(direction="uphill")).steepest_deg["uphill"] <= 14


def test_across_a_slope_the_rover_drifts_more_as_it_steepens():
    gentle, steep = run_slopes(rig_of(), SlopeTest(slope_deg=(5, 20), direction="across", max_drift_deg=10)).readings
    assert 0 < gentle.drift_deg < steep.drift_deg
    assert (gentle.verdict, steep.verdict) == ("passes", "drifts")


def test_weak_motors_stall():
    rig = rig_of(rover__motors__wheel__max_torque=1.0)
    assert run_slope(rig, SlopeTest(), "uphill", 12).verdict == "stalls"


def test_the_calibration_s_account_of_a_slope_agrees_with_a_whole_rover(tmp_path):
    """It shares the load equally, where a rover's shifts to the rear. That is worth under a degree."""
    rig = rig_of()
    rows = [f"{slope},{run_slope(rig, SlopeTest(), 'uphill', slope).slip}" for slope in (3, 10, 17)]
    (tmp_path / "slopes.csv").write_text("\n".join(["slope,slip", *rows]))
    wheel = {"radius": 0.15, "width": 0.15, "grouser_height": 0.01, "grouser_count": 24}
    series, _ = read_series(tmp_path / "slopes.csv", Setup(mass=140, wheels=6, planet="moon", **wheel))
    assert abs(series.errors(rig.scenario.world.soil)["drawbar_pull"]).max() < math.radians(1)


def test_a_rocker_bogie_climbs_a_step_of_its_wheels_radius_but_not_a_wall():
    low, wall = run_steps(rig_of(), StepTest(height=(0.12, 0.6), sides="both")).readings
    assert (low.verdict, low.wheels_up) == ("climbs", 6)
    assert wall.verdict != "climbs" and wall.wheels_up < 6 and wall.time is None
    assert low.slipped < 0.3 < wall.slipped


def test_a_step_under_one_side_tilts_the_rover_by_its_height_over_the_track():
    reading = run_step(rig_of(), "one", 0.1)
    assert (reading.verdict, reading.wheels_up) == ("climbs", 3)
    assert reading.peak_tilt_deg == pytest.approx(math.degrees(0.11), abs=1.5)  # with the grousers and the rut


@pytest.mark.parametrize("speed", [0, -0.1])
def test_a_rover_that_does_not_advance_is_refused(speed):
    with pytest.raises(InputError, match="speed"):
        rig_of(drive__speed=speed)
