"""A controller that drives one corner: a metre ahead by the encoders, a right angle by the gyro, and a metre more.

Run as a script, it has the simulator in its own process. `grouser run` can also call it:

    grouser run lru-yard --set drive.mode=external --set drive.controller=examples/controller.py:drive
"""

import math

import grouser


def drive(rover: grouser.Rover) -> None:
    ahead(rover, 1.0)
    turn(rover, math.radians(90))
    ahead(rover, 1.0)
    rover.stop()
    rover.sleep(0.5)


def ahead(rover: grouser.Rover, distance: float) -> None:
    wheel = rover.description.wheels[0]
    motor = rover.motors[wheel.name]
    start = motor.read().position
    rover.drive(speed=0.3)
    while wheel.radius * abs(motor.read().position - start) < distance:
        rover.sleep(0.02)


def turn(rover: grouser.Rover, angle: float) -> None:
    turned, last = 0.0, rover.imu.read().time
    while abs(angle - turned) > 0.005:
        rover.drive(turn_rate=min(max(2 * (angle - turned), -0.5), 0.5))
        rover.sleep(0.05)
        for sample in rover.imu.read_all():
            turned, last = turned + sample.angular_velocity[2] * (sample.time - last), sample.time


if __name__ == "__main__":
    sim = grouser.Simulation(grouser.load_scenario("lru-yard", {"drive.mode": "external"}))
    drive(sim.rover)
    x, y, _ = sim.truth.position
    print(f"at ({x:.2f}, {y:.2f}) m, heading {math.degrees(sim.truth.heading):.0f} degrees, after {sim.time:.1f} s")
    assert math.dist((x, y), (1, 1)) < 0.2
