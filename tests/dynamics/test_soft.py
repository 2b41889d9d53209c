"""The soft contact on a single wheel: its trends, and that it never makes energy."""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grouser.dynamics.assembly import make_wheels, ruts_for
from grouser.dynamics.patches import rim_in_world
from grouser.dynamics.wheels import compute_wheel_contact
from grouser.studies.rigs.wheel import WheelRig, run_wheel
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.soil import SOIL_NAMES
from grouser.world.terrain.rut_window import RuttedSurface
from grouser.world.terrain.settings import TerrainSettings

GROUSERED = {"grouser_height": 0.015, "grouser_count": 24}


@st.composite
def rigs(draw):
    """Wheels from 3 to 40 cm in radius, under 0.5 to 8 kPa of their footprint's greatest possible area."""
    radius = draw(st.floats(0.03, 0.4))
    width = radius * draw(st.floats(0.6, 1.6))
    return WheelRig(
        radius=radius,
        width=width,
        load=radius * width * draw(st.floats(500, 8000)),
        grouser_height=radius * draw(st.sampled_from([0, 0.05, 0.2])),
        soil=draw(st.sampled_from(SOIL_NAMES)),
        planet=draw(st.sampled_from(["moon", "earth"])),
        contact=draw(st.sampled_from(["soft", "soft", "bekker", "point"])),
    )


def drive_through(rig, legs, step=0.01):
    """Move a wheel through legs of (forward, sideways, rim speed), in radii a second, and free to sink.

    Returns the work that the ground has done on it up to each step, and the energy that the soil then stores.
    """
    ruts = ruts_for((rig.wheel,), 30 * rig.radius)
    ground = Ground(WorldSettings(planet=rig.planet, soil=rig.soil), TerrainSettings(source="flat"), 0, ruts=[ruts])
    mass = rig.load / ground.planet.gravity
    wheels, terrain = (
        make_wheels((rig.wheel,), mass, ground, rig.contact, 12),
        RuttedSurface(ground.surface, ruts.window),
    )
    hub, climb, works, stores = np.array([0, 0, rig.radius]), 0.0, [], []
    for forward, sideways, spin in np.repeat(legs, round(4 / step), axis=0).tolist():
        velocity = np.array([forward * rig.radius, sideways * rig.radius, climb])
        rim = rim_in_world(tuple(hub), (0.0, 1.0, 0.0), rig.radius, rig.width)
        compute_wheel_contact(wheels, 0, terrain, rim, tuple(velocity), (0.0, spin, 0.0), step, False)
        wrench = wheels.wrenches[0, wheels.wrenches[0]["depth"].argmax()]
        force, arm = wrench["force"] * (wrench["depth"] > 0), wrench["point"] - hub
        torque = (wrench["torque"][1] + arm[2] * force[0] - arm[0] * force[2]) * (wrench["depth"] > 0)
        rise = (force[2] - rig.load) / (mass + step * wrench["damping"][0] * (wrench["depth"] > 0))
        velocity[2] = climb = climb + step * rise
        lift = rig.load + mass * rise  # with its implicit part
        works.append(step * (force[:2] @ velocity[:2] + lift * climb + torque * spin))
        # The pressure is a spring of power n + 1/2, or 1 for the point contact. Shear gives by 0.5 % of the radius.
        power = 1 if rig.contact == "point" else rig.soil.n + 0.5
        stores.append(max(force[2], rig.load) * (wrench["depth"] / (power + 1) + 0.01 * rig.radius))
        hub += step * velocity
    return np.cumsum(works), np.array(stores)


speeds = st.sampled_from([-1.0, -0.3, 0.0, 0.1, 0.9, 1.0])


@settings(max_examples=20)
@given(rigs(), st.lists(st.tuples(speeds, st.sampled_from([0.0, 0.0, 0.5]), speeds), min_size=2, max_size=4))
@example(WheelRig(**GROUSERED), [(0, 0, 5), (0, 0, 5), (1, 0, 1), (1, 0, 1)])  # digs in, and rolls out
@example(WheelRig(), [(1, 0, 0), (0, 0, 0), (-1, 0, -1)])  # ploughs, and backs out
def test_the_ground_never_gives_back_more_than_it_stores(rig, legs):
    work, stored = drive_through(rig, np.array(legs, float))
    most_later = np.maximum.accumulate(work[::-1])[::-1]
    assert (most_later - work <= stored).all()
    assert work.max() <= 1e-12


@settings(max_examples=60)
@given(rigs(), st.floats(-1, 1), st.floats(-80, 80), st.integers(1, 2))
def test_shaft_work_is_never_less_than_the_work_of_the_pull(rig, slip, angle_deg, passes):
    reading = run_wheel(rig.model_copy(update={"slip_angle_deg": angle_deg, "passes": passes}), slip)
    forward, spin = min(1 - slip, 1), min(1 + slip, 1) / rig.radius
    delivered = forward * (reading.drawbar_pull - reading.side_force * math.tan(math.radians(angle_deg)))
    assert reading.torque * spin >= delivered - 1e-9 * rig.load


def test_sinkage_grows_with_slip_and_a_spinning_wheel_digs_in():
    smooth, grousered = (
        [run_wheel(WheelRig(**wheel), slip).sinkage for slip in (0, 0.3, 0.6, 1)] for wheel in ({}, GROUSERED)
    )
    assert smooth == sorted(smooth) and grousered == sorted(grousered)
    assert grousered[-1] > 1.5 * smooth[-1] > 6 * smooth[0]


def test_grousers_add_pull_with_diminishing_returns():
    counts = (0, 12, 24, 36, 48)
    gains = np.diff([run_wheel(WheelRig(grouser_height=0.015, grouser_count=n), 0.3).drawbar_pull for n in counts])
    assert (gains > 0).all() and (np.diff(gains) < 0).all()


def test_a_skidding_wheel_drags_more_than_friction_can_explain():
    drag = -run_wheel(WheelRig(), -1).drawbar_pull
    assert drag > 37.8 * math.tan(math.radians(35))


def test_a_second_pass_is_lower_firmer_and_meets_less_resistance():
    """Resistance is the thrust, torque over radius, that does not come out as pull."""
    passes = [run_wheel(WheelRig(passes=count), 0.05) for count in (1, 2)]
    first, second = (reading.torque / 0.15 - reading.drawbar_pull for reading in passes[:2])
    assert 0 < second < 0.8 * first
    sinkages = [reading.sinkage for reading in passes]
    assert sinkages[0] < sinkages[1] < 1.5 * sinkages[0]
    tenth, twentieth = (run_wheel(WheelRig(passes=count), 0).sinkage for count in (10, 20))
    assert twentieth == pytest.approx(tenth, rel=0.05)  # without slip to dig it, the rut stops deepening


def test_results_scale_with_size():
    """The constants have no dimension. Twice the size, with K doubled, cohesion doubled to keep pace with the soil's
    weight, and eight times the load, is the same problem when n = 1.
    """
    soil = {"kc": 0, "cohesion": 200, "shear_deformation_modulus": 0.02}
    common = {"slip_angle_deg": 20, "grouser_count": 24}
    small = run_wheel(WheelRig(radius=0.1, width=0.1, grouser_height=0.01, load=30, soil=soil, **common), 0.4)
    soil |= {"cohesion": 400, "shear_deformation_modulus": 0.04}
    large = run_wheel(WheelRig(radius=0.2, width=0.2, grouser_height=0.02, load=240, soil=soil, **common), 0.4)
    assert (large.drawbar_pull / 8, large.side_force / 8, large.torque / 16, large.sinkage / 2) == pytest.approx(
        (small.drawbar_pull, small.side_force, small.torque, small.sinkage), rel=1e-3
    )
