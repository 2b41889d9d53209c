"""XML as people save it, and xacro with no ROS."""

import re

import pytest
import trimesh

from grouser.rovers.importing import is_model_file
from grouser.rovers.report import rover_facts
from grouser.support.errors import InputError

from ..models import DRUM, RADIUS, WIDTH, changed_wheels, load, noted, rockers, skid, urdf

TEXT = urdf(rockers())


def xacro(head, radius=RADIUS):
    return TEXT.replace('<robot name="model">', f'<robot name="model">{head}').replace(
        f'radius="{RADIUS}"', f'radius="{radius}"'
    )


def package(folder, name):
    (folder / "urdf").mkdir(parents=True)
    (folder / "package.xml").write_text(f"<package><name>{name}</name></package>")
    return folder


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        f"\n<!-- 90° -- by hand -->\n{TEXT}".encode("cp1252"),
        re.sub(r"(?<=\d)\.(?=\d)", ",", TEXT).encode(),
        re.sub(r"(?<=\d) (?=[-\d])", ", ", TEXT).encode(),
        TEXT.replace("</robot>", "<gazebo><sensor:camera/></gazebo></robot>").encode(),
    ],
    ids=["mark", "utf-16", "crlf", "comment", "decimal commas", "commas between", "extensions"],
)
def test_however_it_was_saved_it_is_the_same_rover(imported, tmp_path, content):
    (tmp_path / "saved.URDF").write_bytes(content)
    assert rover_facts(load(tmp_path / "saved.URDF")) == rover_facts(imported(TEXT))


def test_control_tags_without_their_controllers_are_noted(imported):
    rover = imported(TEXT.replace("</robot>", "<ros2_control><joint/></ros2_control></robot>"))
    assert any("ros2_control controllers (key: controllers)" in note for note in rover.assumptions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty or cut short"),
        (TEXT[:900], "cut short"),
        (TEXT.replace("</link>", "</lnik>", 1), "line 3 is not valid XML"),
        (
            TEXT.replace('radius="0.1"', 'radius="10 cm"'),
            "link 'fore_left': <cylinder radius=\"10 cm\"> must be a finite",
        ),
        (TEXT.replace('"continuous"', '"continous"'), "did you mean 'continuous'"),
        (TEXT.replace('<parent link="body"/>', ""), "has no parent"),
        ('<launch version="1.9"/>', "<launch>, which is not read"),
        ("<robot/>", "has no links"),
        ('<!DOCTYPE robot [<!ENTITY a "b">]><robot/>', "entities"),
        ("<robot>" + " " * 10_000_000, "too large"),
        ("<robot>" + "".join(f'<link name="l{n}"/>' for n in range(2001)) + "</robot>", "over 2000 links"),
        (xacro("", "$(arg size)"), r"--set rover\.args\.size=VALUE"),
        (xacro("", "${size}"), "name 'size' is not defined"),
        (xacro('<xacro:macro name="a"><xacro:a/></xacro:macro><xacro:a/>'), "calls itself"),
        (xacro('<xacro:include filename="$(find gone)/a.xacro"/>', "${size}"), r"rover\.packages\.gone=FOLDER"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(imported, text, message):
    with pytest.raises(InputError, match=rf"(?s)model\.urdf.*{message}"):
        imported(text)


def test_args_and_the_environment_are_substituted(imported, monkeypatch):
    text = xacro('<xacro:arg name="size" default="$(optenv ROVER_SIZE 0.09)"/>', "$(arg size)")
    assert imported(text).wheels[0].radius == 0.09
    monkeypatch.setenv("ROVER_SIZE", "0.11")
    assert imported(text).wheels[0].radius == 0.11
    assert imported(text, args={"size": 0.12}).wheels[0].radius == 0.12


def test_packages_are_found_round_the_model_beside_it_or_where_the_user_says(imported, tmp_path):
    own = package(tmp_path / "ws/src/checkout-main", "cart_description")
    (own / "sizes.yaml").write_text("wheel: {radius: !millimeters 120}")
    beside = package(tmp_path / "ws/src/vendor/common", "cart_common")
    yaml = "${xacro.load_yaml('$(find cart_description)/sizes.yaml')}"
    for folder, value in ((beside, yaml), (package(tmp_path / "elsewhere", "cart_common"), "0")):
        properties = f'<robot><xacro:property name="sizes" value="{value}"/></robot>'
        (folder / "urdf/sizes.xacro").write_text(properties, encoding="utf-16")
    head = '<xacro:include filename="$(find-pkg-share cart_common)/urdf/sizes.xacro"/>'
    text, file = xacro(head, "${sizes['wheel']['radius'] if sizes else 0.08}"), own / "urdf/cart.xacro"
    assert imported(text, file).wheels[0].radius == 0.12
    assert imported(text, file, packages={"cart_common": str(tmp_path / "elsewhere")}).wheels[0].radius == 0.08


def test_a_sensor_from_a_missing_package_is_left_out(imported):
    rover = imported(xacro('<xacro:include filename="$(find lidar)/urdf/lidar.xacro"/><xacro:lidar parent="body"/>'))
    assert "package://lidar/urdf/lidar.xacro" in noted(rover, "Missing includes")


def test_ros_1_tags_with_no_prefix_work(imported):
    head = '<property name="r" value="0.09"/><macro name="spare"><link name="spare"/></macro><spare/>'
    rover = imported(xacro(head, "${r}"), "model.xacro")
    assert rover.wheels[0].radius == 0.09 and "spare" in noted(rover, "not joined")


@pytest.mark.parametrize(
    ("written", "call"),
    [
        (DRUM, "<part/>"),
        (f"<geometry>{DRUM}</geometry>", "<part/>"),
        ('<mass value="1.0"/>', "<part/>"),
        ('<parent link="body"/>', "<part/>"),
        (DRUM, '<xacro:if value="1"><part/></xacro:if>'),
    ],
)
def test_a_ros_1_macro_is_called_wherever_it_stands(imported, written, call):
    text = xacro("@").replace(written, call).replace("@", f'<macro name="part">{written}</macro>')
    assert rover_facts(imported(text)) == rover_facts(imported(TEXT))


def test_a_ros_1_macro_is_called_in_a_gazebo_tag(imported):
    macro = '<macro name="eye" params="name"><sensor name="${name}" type="camera"><camera/></sensor></macro>'
    assert "hazard" in imported(xacro(f'{macro}<gazebo reference="body"><eye name="hazard"/></gazebo>')).cameras


def test_an_element_that_only_shares_a_macros_name_is_no_call(imported):
    macros = (
        f'<xacro:macro name="cylinder">{DRUM}</xacro:macro><xacro:macro name="box"/>'
        '<xacro:macro name="camera" params="name"><gazebo reference="body"><sensor name="${name}" type="camera">'
        '<camera name="${name}"/></sensor></gazebo></xacro:macro><xacro:camera name="hazard"/>'
    )
    rover = imported(xacro("@").replace(DRUM, "<xacro:cylinder/>").replace("@", macros))
    assert rover.wheels == imported(TEXT).wheels and rover.links[0].shapes[0].size == (0.6, 0.35, 0.15)
    assert "hazard" in rover.cameras


@pytest.mark.parametrize(
    ("body", "call"),
    [
        ('<insert_block name="shape"/>', f"<tyre>{DRUM}</tyre>"),
        (f'<if value="0"><box size="1 1 1"/></if><unless value="0">{DRUM}</unless>', "<tyre><a/></tyre>"),
        (f'<property name="r" value="{RADIUS}"/><cylinder radius="${{r}}" length="{WIDTH}"/>', "<tyre><a/></tyre>"),
    ],
)
def test_ros_1_tags_with_no_prefix_work_inside_a_macro(imported, body, call):
    text = xacro("@").replace(DRUM, call).replace("@", f'<macro name="tyre" params="*shape">{body}</macro>')
    assert rover_facts(imported(text)) == rover_facts(imported(TEXT))


def test_a_ros_1_macro_may_call_itself_under_a_condition(imported):
    body = '<link name="spare_${n}"/><if value="${n}"><spares n="${n - 1}"/></if>'
    rover = imported(xacro(f'<macro name="spares" params="n">{body}</macro><spares n="2"/>'))
    assert noted(rover, "not joined").endswith("spare_2, spare_1, spare_0")


@pytest.mark.parametrize(
    "name",
    [
        "package://cart/meshes/tyre.stl",
        "package://renamed/meshes/tyre.stl",
        "model://cart/meshes/tyre.stl",
        "file://$(find cart)/meshes/tyre.stl",
        "../meshes/tyre.stl",
        "meshes/TYRE.STL",
        "file:///home/someone/cart/meshes/tyre.stl",
        r"C:\Users\someone\tyre.stl",
    ],
)
def test_a_mesh_is_found_by_any_of_its_usual_names(imported, tmp_path, name):
    (package(tmp_path / "cart", "cart") / "meshes").mkdir()
    trimesh.creation.cylinder(0.11, WIDTH).export(tmp_path / "cart/meshes/tyre.stl")
    rover = imported(changed_wheels(skid(), geometry=f'<mesh filename="{name}"/>'), "cart/urdf/cart.urdf")
    assert rover.wheels[0].radius == 0.11


def test_an_xml_file_is_told_by_its_root(tmp_path):
    for text, expected in (("<mujoco/>", True), (TEXT, True), ("<Product_Observational/>", False)):
        (tmp_path / "file.xml").write_text(text)
        assert is_model_file(tmp_path / "file.xml") == expected
