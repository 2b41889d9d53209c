"""A joint's `ref` and `springref` mean what they mean in MuJoCo."""

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.report import rover_facts
from grouser.rovers.settling import Settler
from grouser.rovers.steering import Steering

from ..models import load, mjcf, on_legs, rocker_bogie, rockers, skid, tools

JOINTS = ("rocker_left", "rocker_right", "bogie_left", "aft_left_steer", "aft_left", "shoulder", "eyes")


def with_keys(text, keys):
    for name, words in keys.items():
        text = text.replace(f'<joint name="{name}"', f'<joint name="{name}" {words}')
    return text


@given(st.lists(st.floats(-29, 29), min_size=7, max_size=7), st.integers(0, 1000), st.booleans())
def test_every_joint_position_puts_the_links_where_mujoco_puts_them(tmp_path_factory, refs, seed, slides):
    path = tmp_path_factory.mktemp("model") / "model.xml"
    keys = {name: f'ref="{ref}"' for name, ref in zip(JOINTS, refs, strict=True)}
    keys |= {"shoulder": f'type="slide" ref="{refs[5] / 100}"'} if slides else {}
    path.write_text(with_keys(mjcf(rocker_bogie() + tools()), keys))
    rover, model = load(path), mujoco.MjModel.from_xml_path(str(path))
    data, random = mujoco.MjData(model), np.random.default_rng(seed)
    for name, joint in rover.joints.items():
        assert joint.start == pytest.approx(model.joint(name).qpos0[0])
        assert joint.limits == (pytest.approx(model.joint(name).range) if model.joint(name).limited else None)
        data.joint(name).qpos = random.uniform(-0.5, 0.5)
    mujoco.mj_kinematics(model, data)
    motions = Kinematics(rover).motions({name: data.joint(name).qpos[0] for name in rover.joints})
    for link in rover.links:
        ours = moved(motions[link.name], np.array(link.center_of_mass))
        assert ours == pytest.approx(data.body(link.name).xipos - data.body("body").xipos)
    (differential,) = rover.couplings
    start = differential.ratio * rover.joints[differential.leader].start + differential.offset
    assert start == pytest.approx(rover.joints[differential.follower].start)


def test_an_equality_holds_where_mujocos_does(imported):
    equality = '<equality><joint joint1="rocker_left" joint2="rocker_right" polycoef="0.02 -1"/></equality>'
    text = with_keys(mjcf(rockers(), equality), {"rocker_left": 'ref="10"', "rocker_right": 'ref="5"'})
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    for name, position in Kinematics(imported(text, "model.xml")).coupled({"rocker_right": 0.2}).items():
        data.joint(name).qpos = position
    mujoco.mj_forward(model, data)
    assert data.efc_pos[0] == pytest.approx(0, abs=1e-12)


def test_two_equalities_on_one_joint_are_both_kept(imported):
    pairs = "".join(f'<joint joint1="aft_left" joint2="{name}"/>' for name in ("fore_left", "aft_right"))
    assert len(imported(mjcf(skid(), f"<equality>{pairs}</equality>"), "model.xml").couplings) == 2


def test_refs_change_the_numbers_and_not_how_the_rover_stands_or_steers(imported, drive, tmp_path):
    plain = imported(mjcf(rocker_bogie()), "plain.xml")
    keys = {"rocker_left": 'ref="25"', "bogie_right": 'ref="-20"', "fore_right": 'ref="90"'}
    rover = imported(with_keys(mjcf(rocker_bogie()), keys), "model.xml")
    assert rover.joints["rocker_left"].limits == pytest.approx(np.radians([-30, 30]))
    for ours, theirs in zip(rover_facts(rover)["wheels"], rover_facts(plain)["wheels"], strict=True):
        assert ours["position"] == pytest.approx(theirs["position"])
    for ours, theirs in zip(Steering(rover).solve(0.2, 0.1), Steering(plain).solve(0.2, 0.1), strict=True):
        assert ours == pytest.approx(theirs)
    assert np.degrees(drive({"model": tmp_path / "model.xml"}).truth.joints["rocker_left"]) == pytest.approx(25, abs=2)


def test_a_spring_pulls_toward_its_springref(imported, simulate, tmp_path):
    hips = {part.name: 'stiffness="2000" ref="4" springref="10"' for part in on_legs() if part.name.endswith("hip")}
    rover = imported(with_keys(mjcf(on_legs()), hips), "model.xml")
    sim = simulate(rover__model=str(tmp_path / "model.xml"), rover__contact="rigid")
    sim.rover.sleep(2.0)
    settled = Settler(rover, 1.62).settle(lambda x, y: 0 * x, (0, 0, 0))
    for name in hips:  # the weight and the tilt bend each spring by under half a degree
        assert np.degrees([sim.truth.joints[name], settled.angles[name]]) == pytest.approx([10, 10], abs=0.5)
