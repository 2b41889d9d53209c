import numpy as np
import pytest

import grouser

STIFFNESS = 5000.0


def spring_soil(wheel):
    load = max(STIFFNESS * wheel.sinkage - 200 * wheel.normal_speed, 0)
    slide = np.array([wheel.wheel.radius * wheel.spin - wheel.forward_speed, -wheel.side_speed])
    return grouser.WheelForce(load, *(0.6 * load * slide / (np.linalg.norm(slide) + 0.01)))


def wall(links):
    """Stops the chassis's centre at x = 0.5."""
    x, y, z = links["chassis"][:3, 3]
    return [grouser.ContactPoint("chassis", (x, y, z), (-1, 0, 0), x - 0.5, "wall")] if x > 0.495 else []


def test_a_force_law_carries_and_drives_the_rover(simulate):
    sim = simulate(wheel_force=spring_soil)
    sinkage = np.mean([wheel.sinkage for wheel in sim.truth.wheels.values()])
    assert sinkage == pytest.approx(140 * 1.62 / 6 / STIFFNESS, rel=0.01)
    sim.rover.drive(0.2)
    sim.rover.sleep(3)
    assert sim.truth.velocity == pytest.approx([0.2, 0, 0], abs=0.003)


def test_a_detector_stops_the_rover_and_its_contact_can_be_read(simulate):
    sim = simulate(collision_detector=wall)
    sim.rover.drive(0.2)
    sim.rover.sleep(5)
    (contact,) = [contact for contact in sim.contacts if contact.bodies == ("chassis", "wall")]
    assert sim.truth.position[0] == pytest.approx(0.5, abs=0.002)
    assert contact.force[0] == pytest.approx(
        -sum(c.force[0] for c in sim.contacts if c.bodies[1] == "ground"), rel=0.05
    )


def test_a_detector_that_finds_nothing_changes_nothing(simulate):
    ends = []
    for detector in (None, lambda links: []):
        sim = simulate(collision_detector=detector)
        sim.rover.drive(0.2, 0.1)
        sim.rover.sleep(1)
        ends.append(sim.truth.position)
    assert ends[0] == pytest.approx(ends[1], abs=1e-9)


@pytest.mark.parametrize(
    ("plug_in", "message"),
    [
        ({"wheel_force": lambda wheel: 3.0}, "must return a grouser.WheelForce"),
        ({"wheel_force": lambda wheel: grouser.WheelForce(np.nan)}, "must be finite"),
        ({"collision_detector": lambda links: [grouser.ContactPoint("chasis", (0, 0, 0), (0, 0, 1), 0)]}, "'chassis'"),
        ({"collision_detector": lambda links: [grouser.ContactPoint("chassis", (0, 0, 0), (0, 0, 0), 0)]}, "not zero"),
        ({"collision_detector": lambda links: [grouser.ContactPoint("chassis", (0, 0), (0, 0, 1), 0)]}, "x, y and z"),
    ],
)
def test_a_faulty_plug_in_is_told_why(simulate, plug_in, message):
    with pytest.raises(grouser.InputError, match=message):
        simulate(**plug_in)
