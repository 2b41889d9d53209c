import numpy as np
import pytest
import trimesh

from grouser.rovers.description import Coupling
from grouser.support.errors import InputError

from ..models import RADIUS, WIDTH, mjcf, noted, rocker_bogie, rockers, roles, skid


def test_mjcf_and_urdf_give_the_same_rover(imported, drive, tmp_path):
    ours, theirs = imported(mjcf(rocker_bogie()), "model.xml"), imported(rocker_bogie())
    assert ours.mass == pytest.approx(theirs.mass) and ours.couplings == theirs.couplings
    for role in ("wheel", "steering", "suspension"):
        assert roles(ours, role) == roles(theirs, role)
    for one, other in zip(ours.wheels, theirs.wheels, strict=True):
        assert (one.radius, one.width, *one.center) == pytest.approx((other.radius, other.width, *other.center))
    assert ours.joints["rocker_left"].limits == pytest.approx(np.radians([-30, 30]))
    drive({"model": tmp_path / "model.xml"})


@pytest.mark.parametrize(
    "coupling",
    [
        '<equality><joint joint1="rocker_left" joint2="rocker_right" polycoef="0 -1 0 0 0"/></equality>',
        '<tendon><fixed name="bar"><joint joint="rocker_left" coef="2"/><joint joint="rocker_right" coef="2"/></fixed>'
        '</tendon><equality><tendon tendon1="bar"/></equality>',
    ],
)
def test_an_equality_is_the_differential(imported, coupling):
    rover = imported(mjcf(rockers(), coupling), "model.mjcf")
    assert rover.couplings == (Coupling("rocker_left", "rocker_right", -1),) and not noted(rover, "differential")


def test_actuators_cameras_and_includes_are_read(imported, tmp_path):
    (tmp_path / "motors.xml").write_text(
        '<mujoco><actuator><motor joint="fore_left" gear="4" ctrlrange="-1 1"/>'
        '<velocity joint="aft_left" forcerange="-3 3"/></actuator></mujoco>'
    )
    camera = '<freejoint/><camera name="nose" pos=".3 0 0" xyaxes="0 -1 0 0 0 1" fovy="90" resolution="64 64"/>'
    rover = imported(mjcf(skid(), '<include file="motors.xml"/>').replace("<freejoint/>", camera), "model.xml")
    assert [rover.joints[name].motor.max_torque for name in ("fore_left", "aft_left")] == [4, 3]
    nose = rover.cameras["nose"]
    assert (*nose.position, nose.pitch_deg, nose.yaw_deg, nose.fov_deg) == pytest.approx((0.3, 0, 0, 0, 0, 90))


def test_meshes_are_measured_and_missing_assets_are_left_out(imported, tmp_path):
    (tmp_path / "assets").mkdir()
    trimesh.creation.cylinder(1000 * RADIUS, 1000 * WIDTH, sections=48).export(tmp_path / "assets/tyre.stl")
    assets = (
        '<compiler meshdir="assets"/><asset><mesh file="tyre.stl" scale=".001 .001 .001"/><mesh file="hull.obj"/>'
        '<texture name="t" type="2d" file="gone.png"/><material name="m" texture="t"/></asset>'
    )
    text = mjcf(skid(), assets, 'type="mesh" mesh="tyre" zaxis="0 1 0" material="m"')
    rover = imported(text.replace("<freejoint/>", '<freejoint/><geom type="mesh" mesh="hull"/>'), "model.xml")
    assert [(wheel.radius, wheel.width) for wheel in rover.wheels] == [(RADIUS, WIDTH)] * 4
    assert "hull.obj" in noted(rover, "Missing meshes")


def test_two_joints_on_one_body_are_steering_and_wheel(imported):
    text = mjcf(skid()).replace('<joint name="fore_left"', '<joint name="turn" axis="0 0 1"/><joint name="fore_left"')
    assert imported(text, "model.xml").wheels[0].steering == "turn"


@pytest.mark.parametrize("inertia", ['diaginertia="1 0.01 0.01"', 'fullinertia="0 0 0 0 0 0"'])
def test_an_invalid_inertia_is_repaired(imported, inertia):
    text = mjcf(skid()).replace("<freejoint/>", f'<freejoint/><inertial pos="0 0 0" mass="9" {inertia}/>')
    rover = imported(text, "model.xml")
    assert rover.mass == pytest.approx(13) and "body" in noted(rover, "Inertias")


def test_a_mistake_is_refused_in_mujocos_words(imported):
    with pytest.raises(InputError, match=r"model\.xml: is not valid MJCF.*sise"):
        imported(mjcf(skid()).replace("size", "sise"), "model.xml")
