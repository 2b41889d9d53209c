"""The LRU crosses a slope, and holds its body level with the motors behind its bogies' springs."""

import math

import grouser

SLOPE_DEG = 12
GAIN, PERIOD = 1.5, 0.05  # 1/s and s
TRUST_IN_GRAVITY = 2.0  # 1/s


def level(rover: grouser.Rover, seconds: float) -> None:
    """Roll comes from the gyro, drawn toward what gravity shows. Its integral is the angle that both bogies take."""
    sample = rover.imu.read()
    roll, last, angle = math.atan2(*sample.acceleration[1:]), sample.time, 0.0
    travel = rover.description.joints["front_bogie"].limits[1]
    for _ in range(round(seconds / PERIOD)):
        rover.sleep(PERIOD)
        for sample in rover.imu.read_all():
            correction = TRUST_IN_GRAVITY * (math.atan2(*sample.acceleration[1:]) - roll)
            roll, last = roll + (sample.angular_velocity[0] + correction) * (sample.time - last), sample.time
        angle = min(max(angle + GAIN * roll * PERIOD, -travel), travel)
        for bogie in ("front_bogie", "rear_bogie"):
            rover.motors[bogie].set_position(angle)


across_a_slope = {"terrain.source": "flat", "terrain.slope_deg": SLOPE_DEG, "rover.heading_deg": 90}
sim = grouser.Simulation(grouser.load_scenario(None, across_a_slope | {"rover.model": "lru", "drive.mode": "external"}))
before = math.degrees(sim.truth.roll)
sim.rover.drive(speed=0.2)
level(sim.rover, 8.0)
after = math.degrees(sim.truth.roll)
print(f"roll on a slope of {SLOPE_DEG} degrees: {before:.1f} before, {after:.1f} after")
assert abs(before) > SLOPE_DEG - 1 and abs(after) < 0.5
