"""The motor drivers, on the mast's pan joint: an inertia on an upright axis, with nothing else acting on it."""

import math

import numpy as np
import pytest
from scipy import signal

ROTOR = 2.0  # kg m²; the mast's own inertia is added to it
MOTOR = {"max_torque": 5.0, "max_speed": 2.0, "rotor_inertia": ROTOR, "friction": 0.0, "voltage": 24.0}
STEP = 0.001


@pytest.fixture
def pan(simulate):
    def make(**motor):
        joint = {"motor": MOTOR | motor, "limits": [-20, 20]}
        quiet = {"noise": 0, "bias": 0, "speed_noise": 0}
        sim = simulate(rover__joints={"pan": joint}, physics__step=STEP, sensors__encoders=quiet, world__planet="earth")
        description = sim.rover.description
        axis = np.array(next(link.origin for link in description.links if link.name == "mast")[:2])
        inertia = ROTOR
        for link in description.carried_by("mast"):
            inertia += link.inertia[2, 2] + link.mass * np.sum((link.center_of_mass[:2] - axis) ** 2)
        return sim, sim.rover.motors["pan"], inertia

    return make


def record(sim, motor, quantity, seconds):
    start, times, values = sim.time, [], []
    while sim.time < start + seconds:
        sim.rover.sleep(0.01)
        reading = motor.read()
        times.append(reading.time - start)
        values.append(getattr(reading, quantity))
    return np.array([0, *times]), np.array(values)


def step_response(numerator, denominator, times):
    return signal.step((numerator, denominator), T=np.linspace(0, times[-1], len(times)))[1][1:]


def test_a_torque_accelerates_the_inertia(pan):
    sim, motor, inertia = pan()
    motor.set_torque(1.0)
    times, speeds = record(sim, motor, "speed", 1)
    assert speeds == pytest.approx(times[1:] / inertia, abs=0.005)  # the chassis yields a little in the soil


def test_the_speed_loop_follows_its_gains(pan):
    """J ω̇ = P e + I ∫e − D ω̇, so ω / ω* = (P s + I) / ((J + D) s² + P s + I)."""
    p, i, d = 8.0, 20.0, 0.5
    sim, motor, inertia = pan(speed_gains=[p, i, d])
    motor.set_speed(0.3)
    times, speeds = record(sim, motor, "speed", 3)
    assert speeds == pytest.approx(0.3 * step_response([p, i], [inertia + d, p, i], times), abs=0.004)


def test_the_position_loop_follows_its_gains(pan):
    """θ / θ* = (P s + I) / (J s³ + D s² + P s + I)."""
    p, i, d = 30.0, 20.0, 9.0
    sim, motor, inertia = pan(position_gains=[p, i, d])
    motor.set_position(0.1)
    times, angles = record(sim, motor, "position", 4)
    assert angles == pytest.approx(0.1 * step_response([p, i], [inertia, d, p, i], times), abs=0.0015)


@pytest.mark.parametrize("mode", ["speed", "position"])
def test_a_change_of_load_is_met_as_the_gains_predict(simulate, mode):
    """A plugged-in soil lays a step of torque L on every wheel. The error is −L / (J s² + P s + I) in speed, and
    −L / (J s³ + D s² + P s + I) in position, after an impulse.
    """
    import grouser

    load = {"torque": 0.0}
    gains = {"speed_gains": [8, 20, 0], "position_gains": [30, 20, 9]}

    def soil(wheel):
        return grouser.WheelForce(4000 * wheel.sinkage - 300 * wheel.normal_speed, torque=load["torque"])

    quiet = {"noise": 0, "bias": 0, "speed_noise": 0}
    sim = simulate(wheel_force=soil, rover__motors__wheel=MOTOR | gains, sensors__encoders=quiet, rover__layout="rigid")
    motor = sim.rover.motors[sim.rover.description.wheels[0].name]
    inertia = ROTOR + next(link for link in sim.rover.description.links if link.name == motor.name).inertia[1, 1]
    getattr(motor, f"set_{mode}")(motor.read().position if mode == "position" else 0.0)
    start, load["torque"] = getattr(motor.read(), mode), 1.0
    times, values = record(sim, motor, mode, 3)
    expected = step_response([-1, 0], [inertia, 8, 20] if mode == "speed" else [inertia, 9, 30, 20], times)
    assert values - start == pytest.approx(expected, abs=0.05 * abs(expected).max())
    assert motor.read().torque == pytest.approx(1.0, rel=0.05)


def test_it_saturates_at_the_current_limit_and_then_on_the_back_emf(pan):
    sim, motor, inertia = pan()
    motor.set_torque(1000)
    sim.rover.sleep(0.5)
    early = motor.read()
    assert early.torque == pytest.approx(5.0)
    assert early.speed == pytest.approx(0.5 * 5 / inertia, rel=0.01)
    sim.rover.sleep(2)
    late = motor.read()
    assert late.speed == pytest.approx(1.25 * 2.0, rel=1e-3)  # the no-load speed
    assert abs(late.torque) < 0.01


def test_power_is_the_shaft_work_and_the_winding_loss(pan):
    sim, motor, _ = pan()
    motor.set_torque(5.0)
    sim.rover.sleep(0.3)
    reading = motor.read()
    constant = 24.0 / 2.5  # V s/rad, which is also N m/A
    resistance = (24.0 - constant * 2.0) / (5.0 / constant)  # full current just flows at max_speed
    assert reading.current == pytest.approx(5.0 / constant)
    assert reading.power == pytest.approx(5.0 * reading.speed + resistance * reading.current**2, rel=0.005)


def test_dry_friction_stops_a_coasting_joint(pan):
    sim, motor, inertia = pan(friction=0.5)
    motor.set_speed(1.0)
    sim.rover.sleep(2)
    motor.set_torque(0)
    sim.rover.sleep(1)
    assert motor.read().speed == pytest.approx(1 - 0.5 / inertia, abs=0.005)
    sim.rover.sleep(4)
    assert abs(motor.read().speed) < 1e-4


def test_the_integrator_does_not_wind_up_while_saturated(pan):
    sim, motor, _ = pan(speed_gains=[40, 200, 0], max_torque=1.0)
    motor.set_speed(1.5)
    _, speeds = record(sim, motor, "speed", 6)
    assert 1.5 <= speeds.max() < 1.5 * 1.01


def test_a_long_move_keeps_to_the_speed_limit_and_settles(pan):
    sim, motor, _ = pan(rotor_inertia=0.1)
    motor.set_position(2 * math.pi)
    _, speeds = record(sim, motor, "speed", 6)
    assert speeds.max() == pytest.approx(2.0, rel=0.05)
    assert motor.read().position == pytest.approx(2 * math.pi, abs=0.005)


@pytest.mark.parametrize("mode", ["speed", "position"])
def test_switching_mode_under_load_makes_no_bump(simulate, mode):
    sim = simulate(terrain__slope_deg=12, sensors__encoders={"noise": 0, "bias": 0, "rate": 200})
    sim.rover.sleep(5)
    motor = sim.rover.motors["middle_left_wheel"]
    holding = motor.read()
    motor.set_torque(holding.torque)
    sim.rover.sleep(0.5)
    getattr(motor, f"set_{mode}")(motor.read().position if mode == "position" else 0.0)
    _, torques = record(sim, motor, "torque", 0.5)
    assert holding.torque > 0.3
    assert torques == pytest.approx(holding.torque, rel=0.02)
