import math

from grouser.autonomy.localisation.odometry import InertialOdometry


def drive_blind(simulation, legs, silent=lambda time: False):
    """Each leg is a speed, a turn rate and a number of cycles. What the sensors say while `silent` is lost."""
    rover = simulation.rover
    odometry = InertialOdometry(rover.description, rover.start_pose, rover.gravity, 0.02)
    for speed, turn_rate, count in legs:
        rover.drive(speed, turn_rate)
        for _ in range(count):
            rover.sleep(0.2)
            imu, joints = rover.imu.read_all(), rover.joints.read()
            if not silent(rover.time):
                odometry.advance(imu, joints)
    return odometry, math.dist(odometry.pose[:3, 3], simulation.truth.position)


def test_slip_is_measured_without_pictures(simulate):
    simulation = simulate(terrain__slope_deg=15)
    odometry, _ = drive_blind(simulation, [(0, 0, 20), (0.25, 0, 30)])
    true_slip = 1 - math.hypot(*simulation.truth.velocity) / 0.25
    assert true_slip > 0.25 and abs(odometry.slip - true_slip) < 0.06  # a fifth of it, as the average lags


def test_stops_keep_a_blind_rover_within_one_percent(simulate):
    _, error = drive_blind(simulate(terrain__slope_deg=10), 3 * [(0, 0, 20), (0.25, 0.05, 40)] + [(0, 0, 10)])
    assert error < 0.01 * 4.5


def test_the_wheels_bridge_a_gap_in_the_imu(simulate):
    """Over the 0.75 m of the gap it is only as good as the wheels, and they slip by a few percent on the level."""
    legs = [(0, 0, 20), (0.25, 0.1, 40), (0, 0, 10)]
    assert drive_blind(simulate(), legs, lambda time: 6 < time < 9)[1] < 0.15
