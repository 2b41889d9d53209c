"""`grouser pilot` against a served simulator."""

import json
import math

import numpy as np
import pytest

import grouser
from grouser.autonomy.swapping.parts import served_parts

CAMERAS = {
    f"rover__cameras__{name}__{side}": size
    for name in ("left", "right", "color")
    for side, size in (("width", 484), ("height", 362))
}


@pytest.mark.parametrize("lockstep", [True, False])
def test_the_pilot_drives_from_a_process_of_its_own(serve, spawn, lockstep):
    served = serve(lockstep, drive__goal=[2, 0.5], drive__speed=0.4, **CAMERAS)
    pilot = spawn("-m", "grouser", "pilot", "--name", served.name, "--json")
    output, errors = pilot.communicate(timeout=300)
    assert pilot.returncode == 0, errors
    assert json.loads(output)["activity"] == "arrived"
    served.stop()
    assert math.dist(served.sim.truth.position[:2], (2, 0.5)) < 1
    assert served.run.summary["position_error"] < 0.3 and served.sim.desk.plan.candidates


def test_it_asks_for_a_goal_when_the_scenario_has_none(serve, spawn):
    pilot = spawn("-m", "grouser", "pilot", "--name", serve().name)
    assert "use --goal X Y" in pilot.communicate(timeout=120)[1] and pilot.returncode == 2


def test_it_loads_the_parts_that_the_scenario_names_and_refuses_the_truth(serve, tmp_path):
    (tmp_path / "mine.py").write_text("def follow(path, pose, speed): return speed, 0.0")
    served = serve(True, drive__goal=[0.1, 0], drive__follower=f"{tmp_path}/mine.py:follow")
    with grouser.connect(served.name) as rover:
        assert served_parts(rover).follower(np.array([[0, 0, 0], [1.0, 0, 0]]), np.zeros(3), 0.2, 1.0) == (0.2, 0.0)
    served.stop()
    assert served.run.summary["parts"] == {"follower": "mine.py:follow"}
    with (
        grouser.connect(serve(drive__map="truth").name) as rover,
        pytest.raises(grouser.InputError, match=r"drive\.map"),
    ):
        served_parts(rover)
