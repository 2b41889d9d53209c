"""One lander with a ramp, in every format, against its closed forms."""

import math

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from grouser import InputError
from grouser.simulation.object_models import read_object_model
from grouser.world.terrain.obstacles import MAX_VERTICES

# The deck's top is 0.6 m high for |x| < 1. The ramp's top runs from its edge to the ground at x = 3.
HEIGHT, RUN, THICKNESS = 0.6, 2.0, 0.04
PITCH, LENGTH = math.atan2(HEIGHT, RUN), math.hypot(HEIGHT, RUN)
HINGE = f"1 0 {HEIGHT}"
MIDDLE = f"{LENGTH / 2} 0 {-THICKNESS / 2}"

URDF = f"""<robot name="lander">
  <link name="deck">
    <collision><origin xyz="0 0 0.5"/><geometry><box size="2 1.6 0.2"/></geometry></collision>
    <collision><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.3" length="0.4"/></geometry></collision>
  </link>
  <link name="ramp">
    <collision><origin xyz="{MIDDLE}"/><geometry><box size="{LENGTH} 1.2 {THICKNESS}"/></geometry></collision>
  </link>
  <joint name="hinge" type="continuous">
    <parent link="deck"/><child link="ramp"/><origin xyz="{HINGE}" rpy="0 {PITCH} 0"/><axis xyz="0 1 0"/>
  </joint>
</robot>"""
XACRO = URDF.replace('"lander">', '"lander" xmlns:xacro="http://ros.org/wiki/xacro">').replace(" 1.6 ", " ${2 * 0.8} ")
MJCF = f"""<mujoco><compiler angle="radian"/><worldbody>
  <geom type="plane" size="5 5 1"/>
  <geom type="box" pos="0 0 0.5" size="1 0.8 0.1"/><geom type="cylinder" pos="0 0 0.2" size="0.3 0.2"/>
  <body><body pos="{HINGE}" euler="0 {PITCH} 0">
    <joint name="hinge" axis="0 1 0"/><geom type="box" pos="{MIDDLE}" size="{LENGTH / 2} 0.6 {THICKNESS / 2}"/>
  </body></body>
</worldbody></mujoco>"""
SDF = f"""<sdf version="1.9"><model name="lander">
  <link name="ramp">
    <pose relative_to="hinge"/>
    <collision name="a">
      <pose>{MIDDLE} 0 0 0</pose><geometry><box><size>{LENGTH} 1.2 {THICKNESS}</size></box></geometry>
    </collision>
  </link>
  <model name="base"><pose>0 0 0.2 0 0 0</pose><link name="deck">
    <collision name="a"><pose>0 0 0.3 0 0 0</pose><geometry><box><size>2 1.6 0.2</size></box></geometry></collision>
    <collision name="b"><geometry><cylinder><radius>0.3</radius><length>0.4</length></cylinder></geometry></collision>
  </link></model>
  <joint name="hinge" type="revolute">
    <parent>base::deck</parent><child>ramp</child>
    <pose relative_to="base::deck" degrees="true">1 0 0.4 0 {math.degrees(PITCH)} 0</pose>
  </joint>
</model></sdf>"""
MODELS = {"a.urdf": URDF, "a.urdf.xacro": XACRO, "a.xml": MJCF, "a.sdf": SDF}


def lander_mesh():
    """The deck and the ramp as one closed, concave solid."""
    side = np.array([(-1, 0.4), (1, 0.4), (1, 0.56), (3, -0.04), (3, 0), (1, 0.6), (-1, 0.6)])
    return trimesh.creation.extrude_triangulation(
        side, [(0, 1, 2), (0, 2, 5), (0, 5, 6), (2, 3, 4), (2, 4, 5)], 1.2
    ).apply_transform([[1, 0, 0, 0], [0, 0, -1, 0.6], [0, 1, 0, 0], [0, 0, 0, 1]])


@pytest.fixture
def read(tmp_path):
    def read(name, text=None, units=None, scale=None, up=None):
        if text is not None:
            (tmp_path / name).write_text(text)
        notes = []
        return read_object_model(tmp_path / name, units, scale, up, notes), "\n".join(notes)

    return read


def top(model, x, y):
    """The height of the highest piece over a point."""
    heights = [-math.inf]
    for points in model.pieces:
        a, b, c, d = ConvexHull(points).equations.T
        room, upright = -(a * x + b * y + d), abs(c) < 1e-6
        z = room[~upright] / c[~upright]
        if (room[upright] > -1e-6).all() and (high := z[c[~upright] > 0].min()) >= z[c[~upright] < 0].max():
            heights.append(high)
    return max(heights)


def error_along_the_ramp(model):
    along = np.arange(-0.95, 2.99, 0.02)
    heights = np.array([[top(model, x, y) for x in along] for y in (-0.45, 0.45)])
    return abs(heights - np.interp(along, (1, 3), (HEIGHT, 0))).max()


@pytest.mark.parametrize("name", MODELS)
def test_a_lander_of_primitives_is_exact_and_its_joint_is_named(read, name):
    model, notes = read(name, MODELS[name])
    assert len(model.pieces) == 3 and max(map(len, model.pieces)) <= MAX_VERTICES
    assert error_along_the_ramp(model) < 1e-6
    assert "Joints are frozen in the pose that the file draws: hinge" in notes and "Not read" not in notes
    drawn, points = trimesh.Trimesh(*model.mesh, process=False), np.vstack(model.pieces)
    np.testing.assert_allclose(drawn.bounds, [points.min(axis=0), points.max(axis=0)], atol=1e-6)
    # A 16-sided prism has 2.5 % less volume than its cylinder, which is an eighth of the lander.
    assert drawn.volume == pytest.approx(0.64 + math.pi * 0.036 + LENGTH * 1.2 * THICKNESS, rel=0.002)
    np.testing.assert_allclose(model.center_of_mass, drawn.center_mass, atol=0.002)
    np.testing.assert_allclose(model.inertia_per_kg, drawn.moment_inertia / drawn.volume, atol=0.005)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lander.stl", None),
        ("a.urdf", '<robot><link name="a"><visual><geometry><mesh filename="lander.stl"/></geometry></visual></link>'),
        ("a.sdf", '<sdf><model><link name="a"><collision><geometry><mesh><uri>model://gone/lander.stl</uri></mesh>'),
    ],
)
def test_a_lander_in_one_concave_mesh_is_smooth_enough_to_drive_down(read, tmp_path, name, text):
    lander_mesh().export(tmp_path / "lander.stl")
    ending = "</robot>" if name == "a.urdf" else "</geometry></collision></link></model></sdf>"
    model, _ = read(name, text and text + ending)
    assert error_along_the_ramp(model) < 0.02  # a fifth of a small wheel's radius
    assert max(map(len, model.pieces)) <= MAX_VERTICES


def test_a_mesh_keeps_its_origin_and_is_converted(read, tmp_path):
    trimesh.creation.box((100, 300, 200)).apply_translation((500, 150, 0)).export(tmp_path / "a.obj")
    model, notes = read("a.obj", units="mm", scale=2, up="y")
    np.testing.assert_allclose(model.center_of_mass, (1, 0, 0.3), atol=1e-6)
    np.testing.assert_allclose(model.inertia_per_kg, np.diag([0.52, 0.4, 0.2]) / 12, atol=1e-6)
    assert "0.2 x 0.4 x 0.6 m" in notes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.urdf",
            '<robot><link name="a"><inertial><origin xyz="0.1 0.2 0" rpy="0 0 1.5707963"/><mass value="4"/>'
            '<inertia ixx="0.2" iyy="0.3" izz="0.4"/></inertial>'
            '<visual><geometry><sphere radius="0.5"/></geometry></visual></link></robot>',
        ),
        (
            "a.sdf",
            '<sdf><model><link name="a"><inertial><pose rotation_format="quat_xyzw">0.1 0.2 0 0 0 1 1</pose>'
            "<mass>4</mass><inertia><ixx>0.2</ixx><iyy>0.3</iyy><izz>0.4</izz></inertia></inertial>"
            "<visual><geometry><sphere><radius>0.5</radius></sphere></geometry></visual></link></model></sdf>",
        ),
    ],
)
def test_inertials_give_the_distribution_of_mass_but_not_the_mass(read, name, text):
    model, notes = read(name, text, scale=2, up="y")
    np.testing.assert_allclose(model.center_of_mass, (0.2, 0, 0.4), atol=1e-6)
    np.testing.assert_allclose(model.inertia_per_kg, np.diag([0.3, 0.4, 0.2]), atol=1e-6)
    assert "mass of 4 kg is not used" in notes and "collides as it is drawn" in notes
    assert -ConvexHull(model.pieces[0]).equations[:, 3].max() > 1 - 0.12  # the misfit that the note gives


def test_what_an_sdf_says_and_is_not_used_is_named(read):
    extras = "<static>true</static><include><uri>model://dish</uri></include></model></sdf>"
    _, notes = read("a.sdf", SDF.replace("</model></sdf>", extras))
    assert "<static>" in notes and "<include>" in notes


def test_a_link_whose_visual_mesh_is_missing_is_still_drawn(read):
    visuals = '<visual><geometry><mesh filename="gone.dae"/></geometry></visual></link>'
    text = URDF.replace("</link>", '<visual><geometry><box size="1 1 1"/></geometry></visual></link >', 1)
    model, notes = read("a.urdf", text.replace("</link>", visuals))
    assert model.mesh[0][:, 0].max() == pytest.approx(1 + RUN) and "their remaining shapes: ramp" in notes


def test_a_flat_box_still_has_an_inertia(read):
    text = '<robot><link name="a"><collision><geometry><box size="1 1 0"/></geometry></collision></link></robot>'
    model, _ = read("a.urdf", text)
    np.testing.assert_allclose(model.inertia_per_kg, np.diag([1, 1, 2]) / 12, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "keys", "message"),
    [
        ("gone.urdf", None, {}, "is not a file; give"),
        ("a.step", "ISO", {}, "convert it to one of"),
        ("a.stl", "solid a\nfacet", {}, "cut short"),
        ("a.obj", "v 0 0 0\nv 0 0 0\nv 0 0 0\nf 1 2 3\n", {}, "faces have no size"),
        ("a.urdf", URDF[:200], {}, "not valid XML"),
        ("a.urdf", URDF, {"units": "furlong"}, "unknown units"),
        ("a.urdf", URDF, {"scale": -1}, "scale must be above 0"),
        ("a.urdf", URDF.replace("2 1.6 0.2", "2000 1600 200"), {}, "set its units"),
        ("a.urdf", '<robot><link name="a"/></robot>', {}, "has no shapes"),
        (
            "a.urdf",
            '<robot><link name="a"><visual><geometry><mesh filename="b.stl"/></geometry></visual></link></robot>',
            {},
            "has no shapes.*\nMissing meshes are left out: b.stl",
        ),
        ("a.xml", "<launch/>", {}, "begins with <launch>"),
        ("a.xml", "<mujoco><worldbody><geom/></worldbody></mujoco>", {}, "not valid MJCF"),
        ("a.sdf", "<sdf><world/></sdf>", {}, "not a world"),
        ("a.sdf", SDF.replace("2 1.6 0.2", "2 1.6"), {}, "link 'base::deck': <size>2 1.6</size> must be 3 finite"),
        ("a.sdf", SDF.replace('to="hinge"', 'to="hing"'), {}, "did you mean 'hinge'"),
        ("a.sdf", SDF.replace('to="base::deck"', 'to="ramp"'), {}, "relative to itself"),
    ],
)
def test_a_bad_file_is_named_with_the_fix(read, tmp_path, name, text, keys, message):
    with pytest.raises(InputError, match=message) as error:
        read(name, text, **keys)
    assert str(error.value).startswith(f"{tmp_path / name}: ") and str(error.value).count(str(tmp_path)) == 1
