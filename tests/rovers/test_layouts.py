import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.support.errors import InputError

from .models import load, noted, roles

LAYOUTS = {"rocker-bogie": 6, "two-bogies": 4, "triple-bogie": 6, "two-rockers": 4, "rigid": 4}


@given(st.sampled_from(list(LAYOUTS)), st.floats(0.3, 4), st.floats(0.6, 1.3), st.floats(0.06, 0.2), st.floats(1, 2e3))
def test_a_layout_has_the_figures_that_were_asked_for(layout, wheelbase, track_ratio, radius_ratio, mass):
    track, radius = track_ratio * wheelbase, radius_ratio * wheelbase
    rover = load(layout=layout, wheelbase=wheelbase, track=track, mass=mass, wheels={"radius": radius})
    assert rover.mass == pytest.approx(mass)
    assert np.ptp([wheel.center for wheel in rover.wheels], axis=0) == pytest.approx((wheelbase, track, 0))
    assert [wheel.radius for wheel in rover.wheels] == [radius] * LAYOUTS[layout]
    assert rover.differential == (layout in ("rocker-bogie", "two-bogies", "two-rockers"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_differential_is_either_built_or_named_as_unused(layout):
    rover = load(layout=layout, differential=True)
    assert rover.differential != any("differential is not used" in line for line in rover.assumptions)


@pytest.mark.parametrize(("steering", "count"), [("corners", 4), ("front", 2), ("all", 6), ("skid", 0)])
def test_steering_chooses_the_steered_wheels(steering, count):
    assert len(roles(load(layout="rocker-bogie", steering=steering), "steering")) == count


def test_the_lru_has_twelve_motors():
    assert sum(joint.motor is not None for joint in load("lru").joints.values()) == 12


def test_a_part_adds_its_mass_and_moves_the_centre_of_mass():
    bare = load(layout="rigid")
    laden = load(layout="rigid", parts={"crate": {"size": [0.1, 0.1, 0.1], "position": [0.5, 0, 0], "mass": 10}})
    assert laden.mass == pytest.approx(bare.mass + 10)
    shift = bare.wheels[0].center[0] - laden.wheels[0].center[0]
    assert shift == pytest.approx(0.5 * 10 / laden.links[0].mass)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layout": "rocker-bogie", "wheelbase": 0.5, "wheels": {"radius": 0.2}}, "wheelbase of at least 0.8"),
        ({"layout": "two-rockers", "wheels": {"count": 6}}, "only 'rigid' has a choice"),
        ({"layout": "rigid", "wheels": {"grouser_height": 0.4}}, "give it in metres"),
        ({"layout": "rocker-bogy"}, "did you mean 'rocker-bogie'"),
        ({"layout": "rigid", "up": "-z"}, "up: is for a model file"),
        ({"model": "lru", "joints": {"pann": {"start": 1}}}, "did you mean 'pan'"),
        ({"model": "lru", "cameras": {"lefty": {"rate": 1}}}, "did you mean 'left'"),
    ],
)
def test_figures_that_cannot_be_built_are_refused_with_the_mend(keys, message):
    with pytest.raises(InputError, match=message):
        load(**keys)


def test_a_joint_that_follows_a_follower_starts_with_it():
    chain = {"front_left_steering": {"follows": "front_right_steering"}, "front_right_steering": {"follows": "pan"}}
    rover = load(layout="rocker-bogie", joints=chain | {"pan": {"start": 0.3}})
    assert rover.starts["front_left_steering"] == 0.3


def test_a_wheels_own_table_is_found_in_any_letter_case():
    rover = load(layout="rocker-bogie", joints={"Front-Left-Wheel": {"wheel": {"width": 0.1}}})
    assert [wheel.name for wheel in rover.wheels if wheel.width == 0.1] == ["front_left_wheel"]


@pytest.mark.parametrize(
    ("joint", "table", "key"),
    [
        ("pan", {"wheel": {"radius": 0.3}}, "wheel"),
        ("front_left_wheel", {"wheel": {"count": 4}}, "wheel.count"),
        ("right_rocker", {"motor": {"max_torque": 3}}, "motor"),
    ],
)
def test_a_joints_keys_that_have_no_effect_are_noted(joint, table, key):
    assert noted(load(layout="rocker-bogie", joints={joint: table}), f"joints.{joint}.{key} is not used")
