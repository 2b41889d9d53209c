"""Names with control characters in them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grouser
from grouser.rovers.settings import RoverDesign
from grouser.rovers.starter import write_starter

from ..models import changed, load, mjcf, noted, rockers, urdf

CAMERA = '<gazebo reference="body"><sensor name="eye" type="camera"><camera/></sensor><sensor name="ear"/></gazebo>'
URDF = urdf(changed(rockers(), "rocker_right", mimic=("rocker_left", -1)), CAMERA)
MJCF = mjcf(rockers(), '<equality><joint joint1="rocker_right" joint2="rocker_left" polycoef="0 -1"/></equality>')
MJCF = MJCF.replace("<freejoint/>", '<freejoint/><camera name="eye"/>')
NAMES = ("model", "body", "rocker_left", "fore_left", "eye", "ear")


def with_characters(text, characters):
    for name in NAMES:
        text = text.replace(f'"{name}"', f'"{name[:2]}{characters}{name[2:]}"')
    return text


@given(st.sampled_from([URDF, MJCF]), st.lists(st.sampled_from([9, 10, 13, 0x7F, 0x85, 0x9B, 0x2028]), min_size=1))
def test_control_characters_are_replaced_wherever_a_name_is_used(tmp_path_factory, text, codes):
    path = tmp_path_factory.mktemp("model") / "model.xml"
    path.write_text(with_characters(text, "".join(f"&#{code};" for code in codes)))
    rover, marks = load(path), "_" * len(codes)
    assert rover.name == f"mo{marks}del" and f"ey{marks}e" in rover.cameras and rover.links[0].name == f"bo{marks}dy"
    assert rover.couplings[0].leader == f"ro{marks}cker_left" and noted(rover, "control characters")
    assert all(line.isprintable() for line in rover.assumptions)
    write_starter(rover, RoverDesign(model=str(path)))
    assert load(path).joints == rover.joints


@pytest.mark.parametrize("code", [0, 27, 0xD800])
def test_so_are_those_that_only_a_xacro_expression_can_make(imported, code):
    assert "fo_re_left" in imported(with_characters(URDF, f"${{'%c' % {code}}}")).joints


def test_a_name_that_is_taken_is_not_taken_again(imported):
    assert {"fore_left", "fore_left_2"} <= imported(URDF.replace('"aft_left"', '"fore&#10;left"')).joints.keys()


def test_a_run_with_such_names_writes_its_report(tmp_path):
    (tmp_path / "model.urdf").write_text(with_characters(URDF, "&#10;"))
    keys = {"rover.model": str(tmp_path / "model.urdf"), "terrain.source": "flat", "report.picture": False}
    grouser.Simulation(grouser.load_scenario(None, keys | {"duration": 0.5})).run(tmp_path / "run")
    assert "fo_re_left" in (tmp_path / "run/telemetry.csv").read_text().splitlines()[0]
    assert (tmp_path / "run/report.html").is_file()
