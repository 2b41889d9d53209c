import json
import re
from pathlib import Path

import numpy as np
import pytest

from grouser.cli.inspect_rover import inspect_rover
from grouser.rovers.report import rover_facts
from grouser.support.errors import InputError

from .models import changed, load, noted, rocker_bogie, rockers, tools, urdf

MANUAL = Path(__file__).parents[2] / "docs/how-to/rovers.md"


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "cart.urdf.xacro"
    path.write_text(urdf(rocker_bogie() + tools()))
    return path


def test_the_scenario_overrides_a_rover_file_which_overrides_the_sidecar(model, tmp_path):
    (tmp_path / "cart.grouser.toml").write_text(
        "mass = 40\n[wheels]\nradius = 0.11\nwidth = 0.05\ngrouser_height = 0.01"
    )
    (tmp_path / "heavy.toml").write_text('model = "cart.urdf.xacro"\nmass = 60\nwheels.width = 0.06')
    rover = load(tmp_path / "heavy.toml", mass=80)
    wheel = rover.wheels[0]
    assert (rover.mass, wheel.radius, wheel.width, wheel.grouser_count) == pytest.approx((80, 0.11, 0.06, 24))
    assert noted(rover, "cart.grouser.toml")


def test_a_sidecar_adds_motors_and_cameras_on_any_link_of_the_file(imported, tmp_path):
    (tmp_path / "model.grouser.toml").write_text(
        'motors.wheel.max_torque = 7\n[cameras.rear]\nlink = "scanner"\nposition = [0, 0, 0.1]\nyaw_deg = 180'
    )
    rover = imported(changed(rockers() + tools(), "scanner", kind="fixed"))
    assert rover.joints["fore_left"].motor.max_torque == 7
    camera = rover.cameras["rear"]
    assert camera.link == "body" and rover.cameras.keys() == {"left", "right", "rear"}
    assert np.subtract(camera.position, rover.wheels[0].center) == pytest.approx((-0.5, -0.3, 0.5))


def test_a_file_that_names_itself_is_refused(tmp_path):
    (tmp_path / "loop.toml").write_text('model = "loop.toml"')
    with pytest.raises(InputError, match="leads back to this file"):
        load(tmp_path / "loop.toml")


def test_a_layout_key_on_a_model_is_refused(model):
    with pytest.raises(InputError, match="wheelbase: is for a rover built from a layout"):
        load(model, wheelbase=2)


def test_inspect_gives_the_promised_keys(model, capsys):
    inspect_rover(model, {"rover.mass": 50}, as_json=True, write=False)
    facts = json.loads(capsys.readouterr().out)
    assert (facts["mass"], facts["differential"]) == (50, True)
    assert [(w["name"], w["radius"], w["width"], w["steered"]) for w in facts["wheels"][:2]] == [
        ("mid_left", 0.1, 0.08, False),
        ("aft_left", 0.1, 0.08, True),
    ]
    inspect_rover(model, {}, as_json=False, write=False)
    assert "- A differential is added" in capsys.readouterr().out


def test_the_written_sidecar_keeps_the_overrides_and_is_never_overwritten(model, tmp_path):
    inspect_rover(model, {"rover.mass": 50, "rover.joints.drum.role": "fixed"}, as_json=False, write=True)
    sidecar = tmp_path / "cart.grouser.toml"
    for rover in (load(model), load(sidecar)):
        assert rover.mass == pytest.approx(50) and "drum" not in rover.joints
    text = sidecar.read_text()
    with pytest.raises(InputError, match="exists already, and is left"):
        inspect_rover(model, {}, as_json=False, write=True)
    assert sidecar.read_text() == text


def test_every_comment_in_the_written_sidecar_is_a_valid_key_with_the_value_found(model, tmp_path):
    found = rover_facts(load(model))
    inspect_rover(model, {}, as_json=False, write=True)
    sidecar = tmp_path / "cart.grouser.toml"
    sidecar.write_text(re.sub(r"^# (?=\S+ = )", "", sidecar.read_text(), flags=re.M))
    stated = rover_facts(load(model))
    for key in ("mass", "wheels", "differential", "cameras"):
        assert stated[key] == found[key]
    for joint, original in zip(stated["joints"], found["joints"], strict=True):
        for key in ("max_torque", "max_speed"):  # five figures are written
            assert (joint.pop(key) or 0) == pytest.approx(original.pop(key) or 0, rel=1e-4)
        assert joint == original


def test_write_is_refused_where_there_is_no_model_file():
    with pytest.raises(InputError, match="grouser new NAME --rover lru"):
        inspect_rover("lru", {}, as_json=False, write=True)


def test_the_manuals_examples_run(tmp_path, drive):
    page = MANUAL.read_text(encoding="utf-8")
    for name, text in re.findall(r"```(?:xml\n<!--|toml\n#) ([\w.]+).*?\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    rover = load(tmp_path / "cart.urdf.xacro")
    assert rover.differential and rover.wheels[0].grouser_count == 18 and "hazard" in rover.cameras
    drive({"model": tmp_path / "cart.urdf.xacro"})
    drive({"model": tmp_path / "idea.rover.toml"})


def test_a_leg_layout_beside_directions_is_noted_as_unused():
    directions = [[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    both = load("tumbleweed", legs={"directions": directions, "layout": "icosahedron"})
    assert noted(both, "legs.layout is not used") and len(both.joints) == 4
    assert not noted(load("tumbleweed", legs={"directions": directions}), "legs.layout")


def test_the_written_sidecar_keeps_lists_of_tables_and_an_automatic_exposure(model):
    power = {"rover.power.battery_wh": 100, "rover.power.panels": [{"area": 0.5, "normal": [0, 0, 1]}]}
    inspect_rover(model, power | {"rover.cameras.left.exposure": "auto"}, as_json=False, write=True)
    rover = load(model)
    assert rover.power.panels[0].area == 0.5 and rover.cameras["left"].exposure is None
