"""A wheel force law of your own: a linear spring, with traction that rises with slip."""

import math

import grouser

STIFFNESS, DAMPING = 4000.0, 200.0  # N/m and N s/m
FRICTION, SLIP_SCALE = 0.6, 0.1


def my_soil(wheel: grouser.WheelState) -> grouser.WheelForce:
    load = max(STIFFNESS * wheel.sinkage - DAMPING * wheel.normal_speed, 0.0)
    rim_speed = wheel.wheel.radius * wheel.spin
    scale = SLIP_SCALE * max(abs(rim_speed), 0.01)
    pull = FRICTION * load * math.tanh((rim_speed - wheel.forward_speed) / scale)
    return grouser.WheelForce(load, pull, side=-FRICTION * load * math.tanh(wheel.side_speed / scale))


scenario = grouser.load_scenario(None, {"terrain.source": "flat", "terrain.slope_deg": 10, "drive.speed": 0.2})
sim = grouser.Simulation(scenario, wheel_force=my_soil)
sim.rover.sleep(5)

slip = 1 - math.hypot(*sim.truth.velocity) / 0.2
expected = SLIP_SCALE * math.atanh(math.tan(math.radians(10)) / FRICTION)
print(f"slip on 10 degrees: {slip:.4f}; the law gives {expected:.4f}")
assert abs(slip - expected) < 0.002
