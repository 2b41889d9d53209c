"""Rovers and objects in SDF, against the same ones in URDF."""

import math

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from grouser import InputError
from grouser.rovers.importing.meshes import albedo
from grouser.simulation.object_models import read_object_model

from ...models import RADIUS, WIDTH, Z, changed, load, noted, rocker_bogie, rockers, roles, skid, urdf

BOX = "<geometry><box><size>0.04 0.03 0.02</size></box></geometry>"


def words(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def pose(position, rotation):
    return f"<pose>{words([*position, *Rotation.from_matrix(rotation).as_euler('xyz', suppress_warnings=True)])}</pose>"


def sdf(parts, version="1.9", extra="", inside=None, seed=3):
    """Every link's frame is turned and shifted at random, away from its joint. `inside` adds to links by name."""
    random, elements = np.random.default_rng(seed), []
    for part in parts:
        R_ML, offset = Rotation.random(rng=random).as_matrix(), random.uniform(-0.05, 0.05, 3)
        is_wheel, R_MJ = part.kind == "continuous", Rotation.random(rng=random).as_matrix()
        drum = f"<geometry><cylinder><radius>{RADIUS}</radius><length>{WIDTH}</length></cylinder></geometry>"
        R_MS = Rotation.align_vectors([part.axis], [Z])[0].as_matrix() if is_wheel else np.eye(3)
        own = pose(-R_ML.T @ offset, R_ML.T @ R_MS)
        moments = "".join(f"<{key}>{part.inertia}</{key}>" for key in ("ixx", "iyy", "izz"))
        elements.append(
            f'<link name="{part.name}">{pose(part.origin + offset, R_ML)}{(inside or {}).get(part.name, "")}'
            f"<inertial>{own}<mass>{part.mass}</mass><inertia>{moments}</inertia></inertial>"
            f'<collision name="c">{own}{drum if is_wheel else BOX}</collision></link>'
        )
        if part.parent:
            xyz = {
                "1.4": f"<xyz>{words(part.axis)}</xyz>",
                "1.5": f"<xyz>{words(part.axis)}</xyz><use_parent_model_frame>1</use_parent_model_frame>",
                "1.7": f'<xyz expressed_in="{part.name}">{words(R_ML.T @ part.axis)}</xyz>',
            }.get(version, f"<xyz>{words(R_MJ.T @ part.axis)}</xyz>")
            end = "1e16" if is_wheel else 1
            elements.append(
                f'<joint name="{part.name}_joint" type="revolute">{pose(-R_ML.T @ offset, R_ML.T @ R_MJ)}'
                f"<parent>{part.parent}</parent><child>{part.name}</child><axis>{xyz}{part.extra}"
                f"<limit><lower>-{end}</lower><upper>{end}</upper><effort>-1</effort></limit></axis></joint>"
            )
    return f'<sdf version="{version}"><model name="model">{"".join(elements)}{extra}</model></sdf>'


def assert_alike(rover, other):
    assert rover.mass == pytest.approx(other.mass)
    assert {wheel.link: pytest.approx((*wheel.center, wheel.radius), abs=1e-9) for wheel in rover.wheels} == {
        wheel.link: (*wheel.center, wheel.radius) for wheel in other.wheels
    }
    links = {link.name: link for link in other.links}
    for link in rover.links:
        np.testing.assert_allclose(link.inertia, links[link.name].inertia, atol=1e-9)
        if joint := link.joint:
            theirs = links[link.name].joint
            assert (joint.role, joint.limits) == (theirs.role, theirs.limits)
            assert joint.axis == pytest.approx(theirs.axis, abs=1e-9)


@pytest.mark.parametrize("version", ["1.4", "1.5", "1.6", "1.7", "1.11"])
def test_a_rover_is_the_same_as_in_urdf(imported, version):
    rover = imported(sdf(rocker_bogie(), version), "model.sdf")
    assert_alike(rover, imported(changed(rocker_bogie(), ("body",), geometry='<box size="0.04 0.03 0.02"/>')))
    assert not noted(rover, "Not read")


def test_a_folder_whose_model_includes_a_urdf(imported, tmp_path):
    original = imported(urdf(rockers(), seed=None), "rover/rover.urdf")
    camera = """<link name="head"><pose relative_to="body">0.2 0 0.3 0 0 0</pose><sensor name="eye" type="camera">
      <camera><image><width>64</width><height>48</height></image></camera></sensor></link>
      <joint name="neck" type="fixed"><parent>body</parent><child>head</child></joint>"""
    include = '<include merge="true"><uri>model://rover/rover.urdf</uri></include>'
    (tmp_path / "rover/top.sdf").write_text(f'<sdf version="1.9"><model name="a">{include}{camera}</model></sdf>')
    (tmp_path / "rover/model.config").write_text('<model><sdf version="1.9">top.sdf</sdf></model>')
    rover = load(tmp_path / "rover")
    assert_alike(rover, original)
    assert rover.cameras["eye"].width == 64 and "head" in noted(rover, "no <inertial>")


def test_a_joint_that_is_written_backwards_keeps_its_sign(imported):
    joint = """<joint name="rocker_left_joint" type="revolute"><pose relative_to="__model__">0 0.22 0.3 0 0 0</pose>
      <parent>rocker_left</parent><child>body</child><axis><xyz>0 1 0</xyz>
      <limit><lower>-0.2</lower><upper>0.5</upper></limit></axis></joint>"""
    text = sdf(rockers(), extra=joint)
    start = text.index('<joint name="rocker_left_joint"')
    rover = imported(text[:start] + text[text.index("</joint>", start) + 8 :], "model.sdf")
    joint = rover.joints["rocker_left_joint"]
    assert rover.links[0].name == "body" and (joint.axis, joint.limits) == ((0, -1, 0), (-0.2, 0.5))


def test_mimics_springs_and_loops(imported):
    mimic = '<mimic joint="rocker_left_joint"><multiplier>-1</multiplier><reference>0.1</reference></mimic>'
    spring = "<dynamics><spring_stiffness>7</spring_stiffness><damping>0.5</damping></dynamics>"
    parts = changed(changed(rockers(), ("rocker_right",), extra=mimic), ("rocker_left",), extra=spring)
    loops = """<joint name="strut" type="ball"><parent>rocker_left</parent><child>rocker_right</child></joint>
      <joint name="anchor" type="fixed"><parent>world</parent><child>body</child></joint>"""
    rover = imported(sdf(parts, extra=loops), "model.sdf")
    (coupling,), joint = rover.couplings, rover.joints["rocker_left_joint"]
    assert (coupling.ratio, coupling.offset) == (-1, pytest.approx(0.1)) and (joint.stiffness, joint.damping) == (
        7,
        0.5,
    )
    assert noted(rover, "close a loop are left out: strut") and noted(rover, "to the world are left out: anchor")


def test_a_joint_with_two_axes_steers_and_rolls(imported):
    text = sdf(skid(), "1.4")
    for name in ("fore_left", "fore_right"):
        start = text.index(f'<joint name="{name}_joint"')
        joint = text[start : text.index("</joint>", start)]
        steering = "<axis><xyz>0 0 1</xyz><limit><lower>-0.6</lower><upper>0.6</upper></limit></axis>"
        text = text.replace(joint, joint.replace("revolute", "universal").replace("axis>", "axis2>") + steering)
    rover = imported(text, "model.sdf")
    assert roles(rover, "steering") == {"fore_left_joint", "fore_right_joint"} and len(rover.wheels) == 4


def test_a_nested_sensor_is_posed_in_its_own_model(imported):
    mast = """<model name="mast"><pose>0.1 0 0.5 0 0 0</pose><link name="l"><pose>0 0 0.1 0 0 0</pose>
      <sensor name="eye" type="camera"><pose relative_to="__model__">0 0 0.4 0 0.5 0</pose><camera><image/></camera>
      </sensor></link></model><joint name="j" type="fixed"><parent>body</parent><child>mast</child></joint>"""
    level = imported(sdf(skid(), extra=mast.replace("0 0 0.4 0 0.5 0", "0 0 0 0 0 0")), "model.sdf").cameras["eye"]
    camera = imported(sdf(skid(), extra=mast), "model.sdf").cameras["eye"]
    assert np.subtract(camera.position, level.position) == pytest.approx((0, 0, 0.4))
    assert camera.pitch_deg == pytest.approx(math.degrees(0.5))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('type="revolute"', 'type="revolve"', "joint 'fore_left_joint'.*did you mean 'revolute'"),
        ("<parent>body", "<parent>bodyy", "joint 'fore_left_joint'.*did you mean 'body'"),
        ("<parent>body</parent>", "", "needs both"),
        ("<radius>0.1", "<radius>10 cm", "link 'fore_left': <radius>10 cm</radius> must be a finite number"),
    ],
)
def test_a_bad_model_is_refused(imported, old, new, message):
    with pytest.raises(InputError, match=rf"model\.sdf: .*{message}"):
        imported(sdf(skid()).replace(old, new, 1), "model.sdf")


@pytest.fixture
def visuals(tmp_path):
    """The meshes that an object with one visual is drawn as, and the notes. Its picture is red above and blue below."""
    (tmp_path / "materials/textures").mkdir(parents=True)
    picture = np.repeat(np.array([[(255, 0, 0)], [(0, 0, 255)]], np.uint8), 8, axis=0).repeat(16, axis=1)
    Image.fromarray(picture).save(tmp_path / "materials/textures/tag.png")

    def read(geometry, material=""):
        visual = f"<visual name='v'><geometry>{geometry}</geometry><material>{material}</material></visual>"
        (tmp_path / "model.sdf").write_text(f"<sdf><model name='m'><link name='l'>{visual}</link></model></sdf>")
        notes = []
        return read_object_model(tmp_path / "model.sdf", None, None, None, notes).visuals, "\n".join(notes)

    return read


@pytest.mark.parametrize(
    ("material", "color"),
    [("<diffuse>0 0.5 1 1</diffuse>", (0, 0.5, 1)), ("<script><name>Gazebo/Red</name></script>", (1, 0, 0))],
)
def test_a_plain_material(visuals, material, color):
    (shape,), notes = visuals("<cone/>", material)
    assert shape.color == albedo(color) and "Not read" not in notes


@pytest.mark.parametrize("geometry", ["<box/>", "<cylinder/>", "<sphere/>"])
@pytest.mark.parametrize(
    "material",
    [
        "<pbr><metal><albedo_map>materials/textures/tag.png</albedo_map></metal></pbr>",
        "<script><uri>materials/scripts</uri><uri>materials/textures</uri><name>Tag/1</name></script>",
    ],
)
def test_a_picture_is_upright_and_not_mirrored(visuals, tmp_path, geometry, material):
    (tmp_path / "materials/scripts").mkdir()
    script = "material Tag/{}\n{{ technique {{ pass {{ texture_unit {{\n texture {}\n }} }} }} }}\n"
    (tmp_path / "materials/scripts/a.material").write_text(script.format(10, "no.png") + script.format(1, "tag.png"))
    (shape,), _ = visuals(geometry, material)
    corners, uv = shape.vertices[shape.faces], shape.uv
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sides = abs(normals[:, 2]) < 0.5 * np.linalg.norm(normals, axis=1)
    assert (np.einsum("fx,fx->f", normals, corners.mean(axis=1)) > 0).all()
    assert (np.linalg.det(uv[sides, 1:] - uv[sides, :1]) > 0).all()
    assert np.corrcoef(uv[sides, :, 1].ravel(), corners[sides, :, 2].ravel())[0, 1] > 0.99
    assert shape.texture.texels[0, 0, 0] > shape.texture.texels[-1, 0, 0]


@pytest.mark.parametrize("kind", ["obj", "glb", "dae"])
def test_a_submesh_is_chosen_and_centred_and_is_not_turned(visuals, tmp_path, kind):
    boxes = {
        "small": trimesh.creation.box((1, 2, 3)).apply_translation((5, 0, 0)),
        "big": trimesh.creation.box((9,) * 3),
    }
    if kind == "dae":
        text = trimesh.exchange.dae.export_collada(list(boxes.values())).decode()
        (tmp_path / "a.dae").write_text(text.replace('name="node0"', 'name="small"'))
    else:
        trimesh.Scene(boxes).export(tmp_path / f"a.{kind}")
    (shape,), _ = visuals(f"<mesh><uri>a.{kind}</uri><submesh><name>small</name><center>1</center></submesh></mesh>")
    np.testing.assert_allclose(shape.vertices.max(axis=0), (0.5, 1, 1.5), atol=1e-6)


def test_an_automatic_inertia(imported):
    ballast = """<link name="ballast"><inertial auto="true"/><collision name="c"><density>2000</density>
      <geometry><box><size>0.1 0.1 0.1</size></box></geometry></collision></link>
      <joint name="j" type="fixed"><parent>body</parent><child>ballast</child></joint>"""
    assert imported(sdf(skid(), "1.11", ballast), "model.sdf").mass == pytest.approx(14 + 2)
