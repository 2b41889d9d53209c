"""A change of one figure leaves the rest of the soil as it was."""

import pytest

SAND = {"base": "grc-1", "soft": {"digging": 0.4}}  # measured on Earth, and so scaled to the Moon


def drive(simulation):
    simulation.rover.drive(0.2)
    simulation.rover.sleep(8)
    return [wheel.sinkage for wheel in simulation.truth.wheels.values()]


def test_a_soil_keeps_its_gravity_and_its_constants(simulate):
    adjusted = simulate(world__soil=SAND)
    adjusted.adjust({"world.soil.cohesion": 400, "physics.iterations": 21})
    assert drive(adjusted) == pytest.approx(drive(simulate(world__soil=SAND | {"cohesion": 400})), rel=0.01)


def test_a_whole_soil_brings_its_own_and_a_state_keeps_them(simulate):
    adjusted, restored, replayed = simulate(), simulate(), simulate()
    start = adjusted.save_state()
    adjusted.adjust({"world.soil": SAND})
    restored.restore_state(adjusted.save_state())
    replayed.replay(adjusted.commands)
    for one in (adjusted, restored, replayed):
        one.adjust({"world.soil.cohesion": 400})
    sinkages = drive(adjusted)
    assert sinkages == drive(restored) == drive(replayed)
    assert sinkages == pytest.approx(drive(simulate(world__soil=SAND | {"cohesion": 400})), rel=0.05)
    adjusted.restore_state(start)
    adjusted.adjust({"physics.iterations": 21})
    assert drive(adjusted) == pytest.approx(drive(simulate()), rel=1e-6)
