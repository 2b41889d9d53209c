"""Failed motors against the motor's own closed forms."""

import pytest

from grouser.dynamics.drivetrain import NO_LOAD_MARGIN

WHEEL, STEERING = "rear_left_wheel", "front_left_steering"


def _driven(simulate, kind, target=WHEEL, turn_rate=0.0, **keys):
    sim = simulate(rover__model="lru", faults=[{"time": 1, "target": target, "kind": kind, **keys}])
    sim.rover.drive(0.2)
    sim.rover.sleep(1)
    sim.rover.drive(0.2, turn_rate)
    sim.rover.sleep(2)
    return sim, sim.rover.description.joints[target].motor


def test_a_jammed_wheel_stands_and_draws_its_stall_power(simulate):
    sim, motor = _driven(simulate, "jam", duration=3)
    reading = sim.rover.motors[WHEEL].read()
    # P = I² R, with I = τ / k, k = V / ω₀ and R = k² (ω₀ − ω_max) / τ.
    stall_power = motor.max_torque * (NO_LOAD_MARGIN - 1) * motor.max_speed
    assert (reading.torque, reading.power) == pytest.approx((motor.max_torque, stall_power), rel=1e-4)
    angle = sim.truth.joints[WHEEL]
    sim.rover.sleep(1)
    assert sim.truth.joints[WHEEL] == pytest.approx(angle, abs=1e-4)
    assert sim.truth.wheels[WHEEL].slip == pytest.approx(-1, abs=0.02)
    sim.rover.sleep(1.5)
    assert sim.rover.motors[WHEEL].read().speed == pytest.approx(0.2 / 0.125, rel=0.05)
    assert sim.faults == [{"time": 1, "target": WHEEL, "kind": "jam", "rover": "rover", "end_time": 4}]


def test_a_free_wheel_gives_no_torque_and_is_towed(simulate):
    sim, _ = _driven(simulate, "free")
    reading = sim.rover.motors[WHEEL].read()
    assert (reading.torque, reading.power) == pytest.approx((0, 0), abs=1e-6)
    assert sim.truth.wheels[WHEEL].slip < 0 < sim.truth.velocity[0]


def test_a_weak_motor_saturates_at_what_is_left_and_losses_multiply(simulate):
    sim, motor = _driven(simulate, "weak", loss=0.9)
    wheel = sim.rover.motors[WHEEL]
    wheel.set_torque(motor.max_torque)
    sim.inject_fault(WHEEL, "weak", loss=0.9)
    sim.rover.sleep(0.1)
    assert wheel.read().torque == pytest.approx(0.01 * motor.max_torque)
    sim.clear_fault(WHEEL)
    sim.inject_fault(WHEEL, "jam")
    sim.rover.sleep(0.1)
    assert wheel.read().torque == pytest.approx(motor.max_torque)


def test_stuck_steering_stays_where_it_was(simulate):
    sim, _ = _driven(simulate, "stuck", STEERING, turn_rate=0.2)
    assert abs(sim.truth.joints[STEERING]) < 1e-3 and sim.truth.joints["front_right_steering"] > 0.2
