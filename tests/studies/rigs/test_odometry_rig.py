import pytest
from typer.testing import CliRunner

import grouser
from grouser.cli.app import app
from grouser.studies.rigs.odometry import OdometryTest, run_odometry
from grouser.studies.rigs.rover import RoverRig


def run(keys, **test):
    result = run_odometry(RoverRig(grouser.load_scenario(None, {"drive.speed": 0.3} | keys)), OdometryTest(**test))
    assert result.rows[0]["finished"] and result.findings() and len(result.table().cells()) == 1
    return result.rows[0]


@pytest.mark.parametrize("poorer", [1, 20])
def test_slip_on_a_slope_does_not_reach_the_estimate(poorer):
    """With the default IMU, and with one whose noise and bias are 20 times as large."""
    imu = {"accelerometer_noise": 3e-4, "accelerometer_bias": 2e-3, "gyro_noise": 4e-5, "gyro_bias": 5e-5}
    row = run({"sensors.imu": {key: poorer * value for key, value in imu.items()}}, course="slope", length=5)
    assert row["wheels_error"] > 0.3 * row["distance"]
    assert row["odometry_error"] < 0.01 * row["distance"]


def test_closing_a_loop_at_least_halves_the_error():
    row = run({"sensors.imu": {"gyro_noise": 8e-4}}, length=22)
    assert row["loops"] > 0
    assert row["closed_error"] < 0.5 * row["odometry_error"] < 0.005 * row["distance"]


def test_a_slope_on_a_loop_is_noted_as_unused():
    result = CliRunner().invoke(app, ["rig", "odometry", "--length=1", "--speed=0.3", "--slope-deg=10"])
    assert result.exit_code == 0 and "--slope-deg is not used" in result.stderr
