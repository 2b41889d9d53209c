import numpy as np
import pytest

from grouser.rovers.description import Coupling

from .. import models
from ..models import SIDES, Part, Y, Z, changed, noted, rocker_bogie, rockers, roles, urdf


@pytest.mark.parametrize(
    ("kind", "passive", "couplings"),
    [
        (models.skid, 0, ()),
        (rockers, 2, (Coupling("rocker_right", "rocker_left", -1),)),
        (rocker_bogie, 4, (Coupling("rocker_right", "rocker_left", -1),)),
        (models.triple_bogie, 3, ()),
        (models.two_axles, 2, (Coupling("aft_axle", "fore_axle", -1),)),
        (models.on_legs, 0, ()),
    ],
)
def test_a_differential_is_added_just_where_the_body_would_fall(imported, kind, passive, couplings):
    rover = imported(kind())
    assert len(roles(rover, "suspension")) == passive
    assert rover.couplings == couplings
    assert rover.differential == bool(couplings) == bool(noted(rover, "differential is added"))


def test_opposed_axes_are_coupled_by_plus_one(imported):
    assert imported(changed(rockers(), "rocker_right", axis=-Y)).couplings[0].ratio == 1


def test_rockers_whose_axes_dip_to_opposite_sides_get_a_differential(imported):
    parts = changed(changed(rocker_bogie(), "rocker_left", axis=Y - 0.3 * Z), "rocker_right", axis=Y + 0.3 * Z)
    assert imported(parts).couplings == (Coupling("rocker_right", "rocker_left", -1),)


def test_a_mimic_is_honoured_without_a_word(imported):
    rover = imported(changed(rockers(), "rocker_left", mimic=("rocker_right", -0.9)))
    assert rover.couplings == (Coupling("rocker_left", "rocker_right", -0.9),)
    assert not noted(rover, "differential")


def test_a_mimic_that_would_drop_the_body_is_reversed(imported):
    rover = imported(changed(rockers(), "rocker_right", mimic=("rocker_left", 1)))
    assert rover.couplings[0].ratio == -1 and noted(rover, "reversed")


def test_mimics_of_each_other_are_one_coupling(imported):
    parts = changed(rockers(), "rocker_right", mimic=("rocker_left", -1))
    assert len(imported(changed(parts, "rocker_left", mimic=("rocker_right", -1))).couplings) == 1


def test_rockers_that_mimic_a_bar_are_a_differential_with_no_motor(imported):
    parts = changed(rocker_bogie(), "rocker_left", mimic=("bar", 2))
    rover = imported([*changed(parts, "rocker_right", mimic=("bar", -2)), Part("bar", "body", (0, 0, 0.45), Z)])
    assert set(rover.couplings) == {Coupling("rocker_right", "rocker_left", -1), Coupling("bar", "rocker_left", 0.5)}
    assert rover.differential and rover.joints["bar"].motor is None


def test_a_linkage_that_the_tree_runs_through_is_held(imported):
    linkage = [Part("bar", "body", (0, 0, 0.45), Z)]
    linkage += [Part(f"rod_{side}", "bar", (0, 0.2 * sign, 0.45)) for side, sign in SIDES.items()]
    parts = changed(changed(rockers(), "rocker_left", parent="rod_left"), "rocker_right", parent="rod_right")
    rover = imported(parts + linkage)
    assert roles(rover, "held") == {"bar", "rod_left", "rod_right"} and rover.differential


def test_a_rocker_split_into_two_arms_is_made_whole(imported, drive, tmp_path):
    parts = rocker_bogie()
    for side, sign in SIDES.items():
        parts = changed(parts, f"fore_{side}_steer", parent=f"arm_{side}")
        parts.append(Part(f"arm_{side}", "body", (0, 0.22 * sign, 0.3), -Y))
    rover = imported(parts)
    assert {(one.follower, one.leader, one.ratio) for one in rover.couplings} == {
        ("arm_left", "rocker_left", -1),
        ("rocker_right", "rocker_left", -1),
        ("arm_right", "rocker_left", 1),
    }
    drive({"model": tmp_path / "model.urdf"})


@pytest.mark.parametrize("parallelogram", [False, True])
def test_walking_joints_on_a_triple_bogie_make_no_differential(imported, parallelogram):
    parts = []
    for part in models.triple_bogie():
        if part.name.endswith("steer"):
            axis = models.X if part.parent == "axle" else Y
            mimic = (part.parent, -1) if parallelogram else None
            parts.append(Part(f"{part.name}_leg", part.parent, np.add(part.origin, (0, 0, 0.02)), axis, mimic=mimic))
            part = models.replace(part, parent=parts[-1].name)
        parts.append(part)
    rover = imported(parts)
    assert not rover.differential
    assert len(roles(rover, "held")) == (0 if parallelogram else 6)
    assert all(rover.joints[name].motor is None for name in ("axle", "bogie_left", "bogie_right"))


def test_springs_make_legs_passive(imported, drive, tmp_path):
    legs = models.on_legs("prismatic", Z)
    hips = {part.name for part in legs if part.name.endswith("hip")}
    assert roles(imported(legs), "held") == hips
    assert roles(imported(legs, joints={hip: {"stiffness": 900} for hip in hips}), "suspension") == hips
    springs = "".join(f'<gazebo reference="{hip}"><springStiffness>900</springStiffness></gazebo>' for hip in hips)
    rover = imported(urdf(legs, springs))
    assert roles(rover, "suspension") == hips and not rover.couplings
    sim = drive({"model": tmp_path / "model.urdf"})
    # Hooke's law for the 10 kg body on the Moon; the soil's drag shifts load between springs, but not their sum.
    assert sum(sim.truth.joints[hip] for hip in hips) == pytest.approx(10 * 1.62 / 900, rel=0.05)


def test_the_user_can_refuse_the_differential_or_free_fixed_rockers(imported):
    assert not imported(changed(rockers(), "rocker_right", mimic=("rocker_left", -1)), differential=False).couplings
    assert not imported(rockers(), joints={"rocker_right": {"follows": ""}}).couplings
    welded = changed(rocker_bogie(), "rocker", kind="fixed")
    assert not imported(welded).differential
    assert imported(welded, joints={f"rocker_{side}": {"role": "suspension"} for side in SIDES}).differential


def test_steering_that_mimics_a_servo_gets_the_motor(imported, drive, tmp_path):
    parts = [models.body(), Part("servo", "body", (0.2, 0, 0.45), Z)]
    for side in SIDES:
        parts += models.wheel("fore", "body", 0.3, side, True) + models.wheel("aft", "body", -0.3, side)
        parts = changed(parts, f"fore_{side}_steer", mimic=("servo", 0.5))
    rover = imported(parts)
    assert rover.joints["fore_left_steer"].motor and not rover.joints["servo"].motor
    drive({"model": tmp_path / "model.urdf"})
