import mujoco
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from grouser.rovers.description import Coupling
from grouser.support.errors import InputError

from ..models import RADIUS, WIDTH, load, mjcf, noted, rocker_bogie, rockers, roles, skid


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


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_text(content)
        else:
            content.export(folder / name)


@given(
    st.sets(st.sampled_from(["", "parts/"]), min_size=1),
    st.sets(st.sampled_from(["", "art/", "parts/", "parts/wheel/"])),
    st.sampled_from(["", 'meshdir="art"', 'assetdir="art"', 'meshdir="art" strippath="true"']),
)
def test_includes_and_meshes_are_found_where_mujoco_finds_them(tmp_path_factory, includes, meshes, compiler):
    """Files of one name lie in several folders, and each gives the wheels another mass."""
    folder = tmp_path_factory.mktemp("model")
    head = f'<compiler {compiler}/><include file="parts/all.xml"/>'
    files = {"model.xml": mjcf(skid(), head, 'class="tyre" zaxis="0 1 0"').replace(' mass="1.0"', "")}
    files["parts/all.xml"] = '<mujoco><include file="wheel/tyre.xml"/></mujoco>'
    for number, place in enumerate(sorted(includes)):
        geom = f'<default class="tyre"><geom type="mesh" mesh="tyre" density="{500 + 7 * number}"/></default>'
        files[f"{place}wheel/tyre.xml"] = (
            f'<mujoco><asset><mesh file="tyre.stl"/></asset><default>{geom}</default></mujoco>'
        )
    meshes = meshes | ({"art/"} if "strippath" in compiler else {f"{place}wheel/" for place in includes})
    for number, place in enumerate(sorted(meshes)):
        files[f"{place}tyre.stl"] = trimesh.creation.cylinder(RADIUS, WIDTH + 0.01 * number)
    write(folder, files)
    rover, model = load(folder / "model.xml"), mujoco.MjModel.from_xml_path(str(folder / "model.xml"))
    assert rover.mass == pytest.approx(model.body_mass.sum()) and not noted(rover, "stated paths")


def test_an_attached_model_is_read_with_its_own_files(tmp_path):
    tyres = '<compiler meshdir="art"/><asset><mesh file="tyre.stl"/></asset><option gravity="0 0 -1"/>'
    scene = (
        '<mujoco><asset><model name="cart" file="cart/cart.xml"/></asset>'
        '<worldbody><attach model="cart" body="body" prefix="my_"/></worldbody></mujoco>'
    )
    cart = mjcf(skid(), tyres, 'type="mesh" mesh="tyre" zaxis="0 1 0"')
    write(tmp_path, {"scene.xml": scene, "cart/cart.xml": cart})
    write(tmp_path, {"cart/art/tyre.stl": trimesh.creation.cylinder(0.12, WIDTH)})
    rover = load(tmp_path / "scene.xml")
    assert (rover.wheels[0].name, rover.wheels[0].radius) == ("my_fore_left", 0.12)
    assert noted(rover, "<option gravity>")


def test_mujocos_warnings_leave_no_log_file_and_print_nothing(imported, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert imported(mjcf(skid(), '<compiler settotalmass="30"/>'), "model.xml").mass == pytest.approx(30)
    assert not (tmp_path / "MUJOCO_LOG.TXT").exists() and capfd.readouterr() == ("", "")
    assert mujoco.MjLogConfig.get().logto_console  # for the user's own calls of MuJoCo


@pytest.mark.parametrize("loop", ['<include file="model.xml"/>', '<asset><model file="model.xml"/></asset>'])
def test_a_file_that_includes_itself_is_refused(imported, loop):
    with pytest.raises(InputError, match="includes itself"):
        imported(mjcf(skid(), loop), "model.xml")


@given(st.sampled_from(["degree", "radian"]), st.sampled_from(["xyz", "ZYX", "zxz"]), st.integers(0, 1000))
def test_angles_and_frames_aim_a_camera_as_in_mujoco(tmp_path_factory, unit, sequence, seed):
    path, (outer, inner) = tmp_path_factory.mktemp("model") / "model.xml", np.random.default_rng(seed).random((2, 3))
    outer, inner = (" ".join(map(str, angles * (60 if unit == "degree" else 1))) for angles in (outer, inner))
    camera = f'<frame pos=".1 .2 .1" euler="{outer}"><camera name="eye" pos=".1 0 0" euler="{inner}"/></frame>'
    text = mjcf(rockers(), f'<compiler angle="{unit}" eulerseq="{sequence}"/>')
    path.write_text(text.replace("<freejoint/>", f"<freejoint/>{camera}"))
    rover, model = load(path), mujoco.MjModel.from_xml_path(str(path))
    eye = rover.cameras["eye"]
    pitch, yaw = np.radians([eye.pitch_deg, eye.yaw_deg])
    ahead = (np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), -np.sin(pitch))
    assert ahead == pytest.approx(-model.cam_mat0[0].reshape(3, 3)[:, 2])
    assert eye.position == pytest.approx(model.cam_pos0[0])
    assert rover.joints["rocker_left"].limits == pytest.approx(model.joint("rocker_left").range)


def test_a_cameras_sensor_gives_its_field_of_view(imported):
    camera = '<camera name="eye" resolution="100 50" sensorsize="0.01 0.01" focal="0.005 0.005"/>'
    rover = imported(mjcf(skid()).replace("<freejoint/>", f"<freejoint/>{camera}"), "model.xml")
    assert rover.cameras["eye"].fov_deg == pytest.approx(90) and "eye" in noted(rover, "square pixels")


def test_a_made_up_name_never_takes_the_place_of_the_files_own(imported):
    text = (
        mjcf(skid()).replace('<body name="fore_left"', "<body").replace('<body name="aft_left"', '<body name="body_2"')
    )
    text = text.replace('<joint name="fore_left"', "<joint").replace('<joint name="aft_left"', '<joint name="joint_1"')
    assert [wheel.name for wheel in imported(text, "model.xml").wheels][:2] == ["joint_1_2", "joint_1"]


def test_the_mass_that_goes_with_a_missing_mesh_is_named(imported):
    text = mjcf(skid(), '<asset><mesh file="battery.stl"/></asset>')
    rover = imported(text.replace("<freejoint/>", '<freejoint/><geom type="mesh" mesh="battery" mass="5"/>'), "a.xml")
    assert "body" in noted(rover, "add no mass")
