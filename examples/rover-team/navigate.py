"""The team's own code: it steers to each point of the mission, by the gyro and the wheels' encoders."""

import contextlib
import math

import grouser

PERIOD = 0.1  # s
GRIP = 0.88  # the share of the rims' travel that the rover makes, as found on the yard's usual sand
NEAR = 0.15  # m from a point, at which it turns to the next


def drive(rover: grouser.Rover) -> None:
    x, y = rover.start_pose[:2, 3]
    heading = math.atan2(rover.start_pose[1, 0], rover.start_pose[0, 0])
    wheels, joints, clock = rover.description.wheels, rover.description.joints, rover.time
    # A wheel whose axis points to the right rolls forward at a negative speed.
    radii = {wheel.name: math.copysign(wheel.radius, joints[wheel.name].axis[1]) for wheel in wheels}
    for east, north in (*rover.mission.waypoints, rover.mission.goal):
        while math.hypot(east - x, north - y) > NEAR:
            error = math.remainder(math.atan2(north - y, east - x) - heading, math.tau)
            speed = rover.mission.speed if abs(error) < 0.3 else 0.0
            rover.drive(speed, turn_rate=min(max(2 * error, -0.6), 0.6))
            rover.sleep(PERIOD)

            spins = rover.joints.read().speed
            travel = GRIP * PERIOD * sum(radius * spins[name] for name, radius in radii.items()) / len(radii)
            for sample in rover.imu.read_all():
                heading, clock = heading + sample.angular_velocity[2] * (sample.time - clock), sample.time
            x, y = x + travel * math.cos(heading), y + travel * math.sin(heading)
    rover.stop()
    rover.sleep(1.0)


if __name__ == "__main__":  # as a process of its own, under grouser serve
    with grouser.connect() as served, contextlib.suppress(grouser.RunEnded):
        drive(served)
