"""MuJoCo itself is the judge of what an MJCF file's actuators can give."""

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser.dynamics.model import build_model
from grouser.dynamics.settings import PhysicsSettings

from ..models import load, mjcf, noted, rocker_bogie, skid

FAR = 1e7  # a control beyond any range


def torque(model, joint, control, speed=0.0, position=0.0):
    """What MuJoCo's actuators give at a joint, once any filter has settled."""
    data = mujoco.MjData(model)
    data.ctrl[:] = control
    data.joint(joint).qpos, data.joint(joint).qvel = position, speed
    mujoco.mj_forward(model, data)
    data.act += data.act_dot * model.actuator_dynprm[model.actuator_actadr >= 0, 0]
    mujoco.mj_forward(model, data)
    return float(data.joint(joint).qfrc_actuator[0])


def ranges(low, high):
    return st.tuples(st.floats(low, high), st.floats(low, high)).map(lambda ends: f"{-ends[0]} {ends[1]}")


@st.composite
def actuated(draw, kinds, joint):
    """A rover with one actuator, whose figures stand on it, in its class or in that class's parent."""
    kind, figures = draw(st.sampled_from(kinds))
    figures = {key: draw(values) for key, values in figures.items()}
    figures["gear"] = draw(st.floats(0.5, 2)) * draw(st.sampled_from([1, -1]))
    autolimits, joint_keys = draw(st.booleans()), ""
    for key, ends in (("ctrl", ranges(2, 8)), ("force", ranges(2, 20))):
        if draw(st.integers(0, 3)):
            figures[f"{key}range"] = draw(ends)
            figures[f"{key}limited"] = draw(st.sampled_from(["true", "true", "false"] + ["auto"] * 3 * autolimits))
    if draw(st.booleans()):
        joint_keys = f'actuatorfrcrange="{draw(ranges(2, 20))}" actuatorfrclimited="{draw(st.booleans())}"'.lower()
    places = ["", "", ""]
    for key, value in figures.items():
        places[draw(st.integers(0, 2))] += f' {key}="{value}"'
    extra = (
        f'<compiler autolimits="{str(autolimits).lower()}"/>'
        f'<default><{kind}{places[0]}/><default class="drive"><{kind}{places[1]}/></default></default>'
        f'<actuator><{kind} class="drive" {draw(st.sampled_from(["joint", "jointinparent"]))}="{joint}"{places[2]}/>'
        "</actuator>"
    )
    text = mjcf(rocker_bogie(), extra).replace(" range=", ' limited="true" range=')
    return text.replace(f'<joint name="{joint}"', f'<joint name="{joint}" {joint_keys}')


def both(folder, text):
    (folder / "model.xml").write_text(text)
    return load(folder / "model.xml"), mujoco.MjModel.from_xml_string(text)


GAIN = st.floats(0.5, 3)
DRIVES = [("motor", {}), ("velocity", {"kv": GAIN}), ("general", {"gainprm": GAIN, "dyntype": st.just("filter")})]


@settings(max_examples=120)
@given(actuated(DRIVES, "mid_left"))
def test_a_wheel_has_the_stall_torque_and_the_free_speed_that_mujoco_gives(tmp_path_factory, text):
    rover, model = both(tmp_path_factory.mktemp("model"), text)
    motor = rover.joints["mid_left"].motor
    stall = max(abs(torque(model, "mid_left", control)) for control in (-FAR, FAR))
    if stall < 1e3:
        assert motor.max_torque == pytest.approx(stall)
    else:
        assert "mid_left" in noted(rover, "Effort limits")
    if "<velocity" in text and model.actuator_ctrllimited[0]:
        at_top = [torque(model, "mid_left", FAR * u, motor.max_speed * v) for u in (-1, 1) for v in (-1, 1)]
        assert min(np.abs(at_top)) == pytest.approx(0, abs=1e-9)
        assert max(torque(model, "mid_left", FAR * u, motor.max_speed) for u in (-1, 1)) < 1e-9
    else:
        assert motor.max_speed == pytest.approx(6)  # the default


@settings(max_examples=50)
@given(actuated([("position", {"kp": GAIN})], "fore_left_steer"))
def test_a_servo_has_the_most_torque_that_mujoco_gives_within_its_travel(tmp_path_factory, text):
    rover, model = both(tmp_path_factory.mktemp("model"), text)
    ends = model.joint("fore_left_steer").range
    most = max(abs(torque(model, "fore_left_steer", u, position=end)) for u in (-FAR, FAR) for end in ends)
    if most < 1e3:
        assert rover.joints["fore_left_steer"].motor.max_torque == pytest.approx(most)
    else:
        assert "fore_left_steer" in noted(rover, "Effort limits")
    assert "fore_left_steer" in noted(rover, "kp and kv")


def on_wheel(actuators, extra=""):
    return mjcf(skid(), f"{extra}<actuator>{actuators.replace('/>', ' joint=' + repr('aft_left') + '/>')}</actuator>")


@pytest.mark.parametrize(
    ("text", "max_torque", "max_speed"),
    [
        (on_wheel('<velocity ctrlrange="-10 10"/>'), 10, 10),
        (on_wheel('<velocity ctrlrange="-10 10" gear="2" kv="5" forcerange="-3 3"/>'), 6, 5),
        (on_wheel('<motor ctrlrange="-4 4" forcerange="-20 20"/>'), 4, 6),
        (on_wheel('<intvelocity ctrlrange="-9 9" gear="3" actrange="-1 1" forcerange="-2 2"/>'), 6, 3),
        (on_wheel('<motor ctrlrange="-4 4"/><motor ctrlrange="-1 1" gear="-2"/>'), 6, 6),
        (on_wheel('<motor ctrlrange="-4 4"/><damper ctrlrange="0 1" kv="1"/>'), 4, 6),
        (on_wheel('<motor ctrlrange="-4 4"/><motor group="2"/>', '<option actuatorgroupdisable="2"/>'), 4, 6),
        (on_wheel('<motor ctrlrange="-4 4" forcerange="-9 9"/>', '<option><flag clampctrl="disable"/></option>'), 9, 6),
        (on_wheel('<pid kp="1" forcerange="-2 2"/><motor ctrlrange="-3 3"/>'), 5, 6),
    ],
)
def test_known_actuators(imported, text, max_torque, max_speed):
    motor = imported(text, "model.xml").joints["aft_left"].motor
    assert (motor.max_torque, motor.max_speed) == pytest.approx((max_torque, max_speed))


@pytest.mark.parametrize(
    ("actuators", "named"),
    [
        ('<motor joint="mid_left" ctrlrange="0 4"/>', "one way"),
        ('<motor joint="mid_left"/><velocity joint="mid_left"/>', "added up"),
        ('<motor joint="bogie_left"/>', "get no motor"),
        ('<motor joint="mid_left"/>', "without an actuator get a motor all the same: aft_left_steer, aft_left"),
        ('<position joint="aft_left_steer" ctrlrange="-0.1 0.1"/>', "beyond their ctrlrange"),
        ('<motor name="forward" tendon="axle"/>', "on a tendon, a site or a body are left out: forward"),
    ],
)
def test_what_a_motor_cannot_keep_is_named(imported, actuators, named):
    tendon = '<tendon><fixed name="axle"><joint joint="mid_left" coef="1"/></fixed></tendon>'
    assert noted(imported(mjcf(rocker_bogie(), f"{tendon}<actuator>{actuators}</actuator>"), "model.xml"), named)


@given(st.floats(0.01, 0.1), st.floats(0, 0.01), st.floats(1, 5))
def test_armature_adds_the_inertia_that_it_adds_in_mujoco(tmp_path_factory, own, rotor, gear):
    extra = f'<default><joint armature="{own}"/></default><actuator><motor joint="mid_left" gear="{gear}" '
    text = mjcf(rocker_bogie(), f'{extra} armature="{rotor}"/></actuator>')
    rover, theirs = both(tmp_path_factory.mktemp("model"), text)
    physics = PhysicsSettings()
    ours = build_model(rover, physics, 9.81)
    assert rover.joints["mid_left"].motor.rotor_inertia == pytest.approx(own + gear**2 * rotor)
    for name, joint in rover.joints.items():
        implicit = physics.step * joint.damping  # which the integrator adds
        assert ours.joint(name).M0 - implicit == pytest.approx(theirs.joint(name).M0)
