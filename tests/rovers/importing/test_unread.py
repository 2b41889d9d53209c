"""Whatever a file says and the reader does not use is named, whether or not the reader has heard of it."""

from xml.etree.ElementTree import SubElement, fromstring, tostring

import pytest

from ..models import DRUM, changed_wheels, mjcf, noted, skid, urdf

CAMERA = (
    '<gazebo reference="body"><sensor name="eye" type="camera"><pose>0 0 0 0 0 0</pose><update_rate>5</update_rate>'
    "<camera><horizontal_fov>1</horizontal_fov><image><width>64</width></image></camera></sensor></gazebo>"
)
SOUND = urdf(changed_wheels(skid(), limit='effort="3" velocity="9"', extra='<dynamics damping="0.01"/>'), CAMERA)


def paths(element, above="."):
    """To the first element of each kind."""
    found = {above: None}
    for child in element:
        found |= paths(child, f"{above}/{child.tag}")
    return found


@pytest.mark.parametrize("path", paths(fromstring(SOUND)))
def test_an_unknown_attribute_and_element_are_named_in_any_element_of_a_urdf(imported, path):
    root = fromstring(SOUND)
    element = root.find(path)
    element.set("flavour", "3")
    SubElement(element, "gadget")
    named = noted(imported(tostring(root, encoding="unicode")), "Not read")
    assert f"<{element.tag} flavour>" in named and "<gadget>" in named


@pytest.mark.parametrize(
    ("written", "changed", "named"),
    [
        (DRUM, "<tyre/>", "<link>: <geometry><tyre> (fore_left, aft_left, fore_right, aft_right)"),
        (DRUM, f'{DRUM}<box size="1 1 1"/>', "<geometry><box>"),
        ('<mass value="10.0"/>', "<mass>10</mass>", "the text in <mass> (body)"),
        ("<axis ", '<origin xyz="1 0 0"/><axis ', "<joint>: <origin>"),
        ("<limit ", '<safety_controller k_velocity="3"/><limit jerk="2" ', "<safety_controller>, <limit jerk>"),
        ("</robot>", '<transmission name="gear"><a/><b/></transmission></robot>', "<robot>: <transmission> (gear)"),
        ("</gazebo>", "<mu1>0.9</mu1><gravity>false</gravity></gazebo>", "<gazebo>: <mu1>, <gravity> (body)"),
        ("</robot>", '<gazebo reference="gone"><springStiffness>9</springStiffness></gazebo></robot>', "(gone)"),
    ],
)
def test_the_line_says_what_and_where(imported, written, changed, named):
    assert named in noted(imported(SOUND.replace(written, changed), mass=14), "Not read")


def test_what_cannot_matter_is_not_named(imported):
    looks = (
        '<material name="tin"><color rgba="1 1 1 1"/><texture filename="tin.png"/></material><gazebo reference="body">'
        "<material>Gazebo/Grey</material><gravity>true</gravity><selfCollide>0</selfCollide></gazebo></robot>"
    )
    text = SOUND.replace("</robot>", looks).replace("<robot ", '<robot version="1.0" xmlns:xacro="x" ')
    text = text.replace("<collision>", '<collision name="hull"><material name="tin"/>')
    text = text.replace("</sensor>", "<topic>eye</topic><visualize>1</visualize></sensor>")
    assert len(imported(text).assumptions) == 1  # the stereo pair


def test_many_unread_elements_make_one_short_line(imported):
    line = noted(imported(urdf(skid(), "".join(f'<kind_{n} a="1"/>' for n in range(500)))), "Not read")
    assert line.endswith("and 440 more") and len(line) < 1000


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        ('<option gravity="0 0 -1.6"><flag limit="disable"/></option>', "<option gravity>, <flag limit>"),
        ('<default><geom friction="0.3"/></default>', "<geom friction>"),
        ('<default><joint margin="0.1"/></default>', "<joint margin>"),
        ('<default><joint damping="0.01 0.2"/></default>', "linear terms"),
        ('<keyframe><key name="stowed"/></keyframe>', "<keyframe><key>"),
        ('<sensor><jointpos name="odo" joint="aft_left"/></sensor>', "odo (jointpos)"),
        ('<actuator><motor joint="aft_left" delay="0.01" nsample="9"/></actuator>', "<motor delay>"),
        ('<actuator><dcmotor joint="aft_left" nominal="12 2 9"/></actuator>', "<dcmotor>"),
        ('<tendon><fixed stiffness="3"><joint joint="aft_left" coef="1"/></fixed></tendon>', "<fixed stiffness>"),
        ('<equality><joint joint1="aft_left" joint2="fore_left" polycoef="0 1 2"/></equality>', "polycoef"),
        ('<worldbody><geom name="boulder" size="1" pos="4 0 0"/></worldbody>', "boulder"),
        ('<worldbody><camera name="overview"/></worldbody>', "overview"),
    ],
)
def test_what_an_mjcf_file_says_beyond_the_rover_is_named(imported, extra, named):
    assert noted(imported(mjcf(skid(), extra), "model.xml"), named)


@pytest.mark.parametrize(
    ("inside", "named"),
    [
        ('<joint name="rail" type="slide"/>', "Joints to the world"),
        ('<freejoint/><light name="headlamp"/>', "<light>"),
        ('<freejoint/><camera name="chase" mode="trackcom"/>', "not fixed to a body"),
        ('<freejoint/><camera name="eye"/>', "no resolution"),
        ('<freejoint/><camera name="eye" projection="fisheye"/>', "fisheye"),
        ('<freejoint/><camera name="eye" distortion="0.1"/>', "<camera distortion> (eye)"),
        ('<freejoint/><geom type="capsule" size=".02 .1"/>', "capsule"),
        ('<freejoint/><body name="flag" gravcomp="1"/>', "<body gravcomp> (flag)"),
    ],
)
def test_what_an_mjcf_body_holds_beyond_the_rover_is_named(imported, inside, named):
    assert noted(imported(mjcf(skid()).replace("<freejoint/>", inside), "model.xml"), named)


def test_an_mjcf_files_looks_and_floor_are_not_named(imported):
    looks = (
        '<compiler angle="degree"/><visual><map znear="0.1"/></visual><statistic extent="2"/>'
        '<asset><texture name="t" type="2d" builtin="flat" width="4" height="4"/><material name="m"/></asset>'
        '<worldbody><light/><site/><geom type="plane" size="1 1 1" friction="2"/></worldbody>'
        '<contact><exclude body1="body" body2="aft_left"/></contact>'
    )
    assert imported(mjcf(skid(), looks), "model.xml").assumptions == imported(mjcf(skid()), "a.xml").assumptions
