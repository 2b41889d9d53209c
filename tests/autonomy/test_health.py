"""The pilot's judgement of its motors, from its encoders and its IMU alone."""

import numpy as np
import pytest

from grouser.autonomy.health.drives import DriveMonitor
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.planning.planner import Gait, Goal, Planner
from grouser.autonomy.safety import SafeStop

PERIOD = 0.2


def _monitored(sim):
    rover, findings = sim.rover, []
    slam = Slam(rover.description, rover.start_pose, rover.gravity, 0.05)
    monitor = DriveMonitor(rover, slam, PERIOD, findings.append)

    def drive(seconds, turn_rate=0.0):
        for _ in range(round(seconds / PERIOD)):
            rover.sleep(PERIOD)
            slam.advance(rover.imu.read_all(), joints := rover.joints.read())
            monitor.drive(0.2, turn_rate, joints)

    drive(2)
    drive.monitor = monitor
    return drive, findings, slam


@pytest.mark.parametrize(
    ("target", "kind", "finding"),
    [
        ("rear_left_wheel", "jam", "is jammed"),
        ("rear_left_wheel", "free", "gives no torque"),
        ("rear_left_wheel", "freeze", "has a frozen encoder"),
        ("front_left_steering", "jam", "is stuck"),
    ],
)
def test_it_finds_a_failed_motor_and_takes_it_back_when_it_works(simulate, target, kind, finding):
    sim = simulate(rover__model="yutu")
    drive, findings, _ = _monitored(sim)
    sim.inject_fault(target, kind)
    drive(4, 0.1)
    assert findings == [f"{target} {finding}"]
    assert kind != "jam" or sim.rover.motors[target].read().power < 1  # W; stalled, it draws 17 or more
    sim.clear_fault()
    drive(3, -0.1)
    assert findings[1:] == [f"{target} works again"]


def test_odometry_leaves_a_jammed_wheel_out(simulate):
    sim = simulate()
    drive, _, slam = _monitored(sim)
    sim.inject_fault("rear_right_wheel", "jam")
    drive(3)
    rolled = slam.rolled
    drive(2)
    assert slam.rolled - rolled == pytest.approx(2 * 0.2 * (3 + 2 * 1.3) / 5, rel=0.02)  # two of the five are boosted


@pytest.mark.parametrize(
    "keys",
    [
        {"terrain__place": [{"kind": "box", "position": [1.5, 0], "size": [0.4, 3, 0.25]}]},
        {"terrain__slope_deg": 25},
        {"sensors__encoders": {"delay": 1.5, "noise": 0, "speed_noise": 0}},
    ],
)
def test_a_wall_a_slope_that_stalls_weak_motors_and_late_encoders_raise_no_alarm(simulate, keys):
    sim = simulate(rover__motors__wheel__max_torque=2.0, **keys)
    drive, findings, _ = _monitored(sim)
    drive(8)
    assert findings == []
    assert "sensors__encoders" in keys or min(map(abs, sim.rover.joints.read().speed.values())) < 0.01


@pytest.mark.parametrize(("wheels", "backs_off"), [(1, False), (2, True)])
def test_it_backs_off_once_from_what_stalls_several_wheels(simulate, wheels, backs_off):
    sim = simulate()
    drive, findings, _ = _monitored(sim)
    for name in ("middle_right_wheel", "rear_right_wheel")[:wheels]:
        sim.inject_fault(name, "jam")
    drive(3)
    assert (drive.monitor.backs_off(), drive.monitor.backs_off()) == (backs_off, False)
    drive(6)
    assert len(findings) == wheels  # a stall that goes on is still found


def test_it_stops_when_most_wheels_have_failed(simulate):
    sim = simulate(rover__model="lru")
    drive, _, _ = _monitored(sim)
    for wheel in sim.rover.description.wheels[1:]:
        sim.inject_fault(wheel.name, "jam")
    with pytest.raises(SafeStop, match="3 of the 4 wheels have failed"):
        drive(5)


def test_a_rover_that_tows_a_front_wheel_plans_to_turn_about_and_go_tail_first(mapped, limits):
    X_WB = np.eye(4)
    X_WB[2, 3] = limits.height
    planner = Planner(mapped(lambda x, y: 0.0), limits, X_WB, Goal(np.array([7.0, 0]), 1), 0, Gait(True, (0,)))
    before, last = planner.cautious.poses[-2:]
    assert np.cos(last[2]) < -0.7 and last[0] > before[0] > 2
