"""The Tumbleweed against closed forms and conservation laws."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grouser import Simulation, load_scenario
from grouser.rovers.tumbleweed.statics import footprint

GRAVITY, MASS, RADIUS = 3.71, 20.0, 3.0
DRAG = 0.5 * 0.016 * 0.85 * math.pi * RADIUS**2  # over the speed squared
ROCKY = {"terrain.source": "generated", "terrain.rocks.coverage": 0.16}
VACUUM = {"wind.density": 0}


def tumbleweed(keys=(), **tables):
    base = {"terrain.source": "flat", "wind.speed": 0, "telemetry.rate": 200}
    return Simulation(
        load_scenario("tumbleweed", base | {f"rover.{key}": one for key, one in tables.items()} | dict(keys))
    )


def telemetry(simulation, seconds):
    rows, engine = [], simulation.scene.first.engine
    engine.on_rows = lambda made: rows.append(made.copy())
    engine.log_now()
    simulation.rover.sleep(seconds)
    engine.flush()
    return dict(zip(engine.columns, np.vstack(rows).T, strict=True))


def leaves(keys, **tables):
    """Whether it tips off its first three legs, which moves the hub by over a quarter of a radius."""
    simulation = tumbleweed(keys, **tables)
    simulation.rover.sleep(40)
    return math.hypot(*simulation.truth.position[:2]) > 0.25 * RADIUS


def heading_over_steep_edge():
    x, y, _ = max(footprint(tumbleweed().rover.description.tumbleweed.directions), key=lambda edge: edge[2])
    return -math.degrees(math.atan2(y, x))


def test_it_rests_on_three_legs_at_the_geometric_height():
    """Less the sag: each leg is tilted 22.69°, and the hub comes down by m g cos² α / 3 K."""
    simulation = tumbleweed()
    sag = MASS * GRAVITY * 0.9226**2 / (3 * 4000)
    assert simulation.truth.position[2] == pytest.approx(0.9226 * RADIUS - sag, abs=2e-4)  # 0.9226 has four figures
    assert len(simulation.contacts) == 3
    assert sum(contact.force for contact in simulation.contacts) == pytest.approx([0, 0, MASS * GRAVITY], abs=0.02)
    assert simulation.rover.imu.read().acceleration == pytest.approx([0, 0, GRAVITY], abs=0.02)


@pytest.mark.parametrize("slope", [9.03, 13.11])
def test_on_stiff_legs_it_tips_at_the_geometric_slopes(slope):
    stiff = {"legs": {"stiffness": 4e5}, "heading_deg": 0 if slope < 10 else heading_over_steep_edge()}
    assert not leaves({"terrain.slope_deg": -(slope - 0.05)}, **stiff)
    assert leaves({"terrain.slope_deg": -(slope + 0.05)}, **stiff)


@pytest.mark.parametrize(("diameter", "mass", "slope"), [(6, 20, 9.03), (4, 10, 9.03), (6, 20, 13.11)])
def test_the_starting_wind_is_the_moment_balances(diameter, mass, slope):
    """Within 3 %, which is for the sag of the legs."""
    wind = math.sqrt(mass * GRAVITY * math.tan(math.radians(slope)) / (DRAG * (diameter / 6) ** 2))
    rover = {"diameter": diameter, "mass": mass, "heading_deg": 0 if slope < 10 else heading_over_steep_edge()}
    assert not leaves({"wind.speed": 0.97 * wind}, **rover)
    assert leaves({"wind.speed": 1.03 * wind}, **rover)


@pytest.mark.parametrize("speed", [11, 14, 30])
@pytest.mark.parametrize("legs", [{}, {"friction": 0}, {"damping": 0}])
def test_it_never_outruns_a_steady_wind(speed, legs):
    log = telemetry(tumbleweed({"wind.speed": speed, "wind.from_deg": 180, "telemetry.rate": 20}, legs=legs), 300)
    assert log["speed"].max() < speed
    assert log["y"][-1] > 3 * abs(log["x"][-1]) + 100  # it did go with the wind


@pytest.mark.parametrize("ground", [{}, ROCKY, {"terrain.slope_deg": 1}])
def test_in_calm_air_it_comes_to_rest_and_stays(ground):
    simulation = tumbleweed(ground, launch={"height": 3, "velocity": [4, 1, 0]})
    simulation.rover.sleep(200)
    pose = simulation.truth.pose
    simulation.rover.sleep(1000)
    assert (simulation.truth.pose == pose).all()


def test_the_papers_viscous_friction_cannot_hold_it():
    """On a slope θ it creeps at tan θ / μ. Its normal forces differ a little from a block's."""
    simulation = tumbleweed(VACUUM | {"terrain.slope_deg": 3}, legs={"friction_law": "viscous", "friction": 2})
    simulation.rover.sleep(30)
    assert np.linalg.norm(simulation.truth.velocity) == pytest.approx(math.tan(math.radians(3)) / 2, rel=0.02)


def test_sliding_friction_is_coulombs():
    """With μ under the tipping slope's tangent it slides upright, and stops in v² / 2 μ g."""
    simulation = tumbleweed(VACUUM, legs={"friction": 0.05}, launch={"velocity": [2, 0, 0]})
    simulation.rover.sleep(30)
    assert simulation.truth.position[0] == pytest.approx(4 / (2 * 0.05 * GRAVITY), rel=0.01)


def test_it_falls_to_its_terminal_speed():
    simulation = tumbleweed(launch={"height": 2000})
    simulation.rover.sleep(8)
    terminal = math.sqrt(MASS * GRAVITY / DRAG)
    assert -simulation.truth.velocity[2] == pytest.approx(terminal * math.tanh(8 * GRAVITY / terminal), rel=1e-3)


@pytest.mark.parametrize("softening", [0, 5])
@settings(max_examples=8)
@given(height=st.floats(0.3, 30), roll=st.floats(0, 90), pitch=st.floats(0, 90))
def test_without_losses_energy_holds_over_twenty_bounces(softening, height, roll, pitch):
    legs, launch = (
        {"damping": 0, "friction": 0, "softening": softening},
        {"height": height, "roll_deg": roll, "pitch_deg": pitch},
    )
    log = telemetry(tumbleweed(VACUUM, legs=legs, launch=launch), 45 * math.sqrt(2 * height / GRAVITY) + 20)
    assert (np.diff(1 * (log["legs_down"] > 0)) == 1).sum() >= 20
    assert np.ptp(log["mechanical_energy"]) < 0.005 * MASS * GRAVITY * height  # of the energy of the drop alone


@pytest.mark.parametrize("ground", [{}, ROCKY], ids=["plane", "rocks"])
@pytest.mark.parametrize(
    "legs", [{}, {"damping": 0}, {"friction": 1.5}, {"friction_law": "viscous"}, {"stiffness": 30}]
)
@settings(max_examples=6, phases=[Phase.generate])
@given(
    ahead=st.floats(0, 30), down=st.floats(3, 30), spin=st.floats(-5, 5), roll=st.floats(0, 90), seed=st.integers(0, 99)
)
def test_with_losses_energy_never_grows_and_nothing_tunnels(ground, legs, ahead, down, spin, roll, seed):
    """What it may regain is the integrator's own swing within one impact: (ω h)² / 8 of the springs' energy, which
    is 2e-4 for undamped legs. On rocks, a tip's plane is up to half a step old when the energy is taken.
    """
    launch = {"height": 1, "velocity": [ahead, 0, -down], "angular_velocity": [1, spin, 0], "roll_deg": roll}
    simulation = tumbleweed(VACUUM | ground | {"seed": seed}, legs=legs, launch=launch)
    log = telemetry(simulation, 20)
    energy = log["mechanical_energy"]
    assert (energy - np.minimum.accumulate(energy)).max() < (1e-3 if ground else 3e-4) * energy[0]
    assert (log["z"] - simulation.ground_height(log["x"], log["y"])).min() > 0.3  # the core's radius is 0.45


def test_a_hard_oblique_impact_jams_a_leg_and_is_counted():
    launch = {"velocity": [25, 0, -25], "roll_deg": 20}
    assert tumbleweed({"duration": 30}, legs={"friction": 2}, launch=launch).run(save=False)["jams"] > 0


def test_the_core_strikes_the_ground_through_soft_legs():
    simulation = tumbleweed(
        {"duration": 0.5}, legs={"stiffness": 10, "friction": 0, "damping": 0}, launch={"velocity": [0, 0, -30]}
    )
    assert simulation.run(save=False)["collisions"] == 1
    assert simulation.truth.velocity[2] > 0


@pytest.mark.parametrize("roll", [0, 17, 40])
def test_a_thin_wall_stops_it_at_30_metres_a_second(roll):
    wall = {"kind": "box", "name": "wall", "position": [20, 0], "size": [0.1, 60, 30]}
    simulation = tumbleweed(VACUUM | {"terrain.place": [wall]}, launch={"velocity": [30, 0, 0], "roll_deg": roll})
    touched = set()
    for _ in range(400):
        simulation.rover.sleep(0.005)
        touched |= {contact.bodies[1] for contact in simulation.contacts}
        assert simulation.truth.position[0] < 20
    assert "wall" in touched


def test_tips_stand_on_the_one_ground():
    """A tip slides up to 4 cm on one plane, over which this ground curves by a few millimetres."""
    simulation, gaps, touched = tumbleweed(ROCKY | {"wind.speed": 11}), [], set()
    for _ in range(3000):
        simulation.rover.sleep(0.02)
        for contact in simulation.contacts:
            touched.add(contact.bodies[1])
            if contact.bodies[1] == "ground":
                gaps.append(contact.position[2] - simulation.ground_height(*contact.position[:2]))
    assert touched == {"ground", "rock"}
    assert np.percentile(np.abs(gaps), 90) < 0.01  # half a step's travel is in this too


def test_a_crater_traps_it_in_a_wind_that_moves_it_on_the_level():
    crater = {"kind": "crater", "position": [0, 0], "diameter": 40, "depth": 8}
    summary = tumbleweed({"terrain.place": [crater], "wind.speed": 10, "duration": 200}).run(save=False)
    assert summary["displacement"] < 20


def test_a_softening_leg_follows_its_law():
    simulation = tumbleweed(legs={"stiffness": 100, "softening": 3})
    joints = simulation.truth.joints
    for contact in simulation.contacts:
        compression, hub = -joints[contact.bodies[0]], simulation.truth.position - contact.position
        thrust = contact.force @ hub / np.linalg.norm(hub)
        assert thrust == pytest.approx(100 * compression / (1 + 3 * compression / RADIUS), rel=1e-3)
