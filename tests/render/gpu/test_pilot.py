"""The pilot drives by the GPU's pictures."""

import pytest

import grouser


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param({"drive.goal": [4, 2.5]}, id="its first metres"),
        pytest.param({}, id="whole", marks=pytest.mark.long),
    ],
)
def test_it_crosses_moon_traverse(gpu, keys):
    scenario = grouser.load_scenario("moon-traverse", {"render.backend": "gpu"} | keys)
    summary = grouser.Simulation(scenario).run(save=False)
    assert (summary["outcome"], summary["collisions"], summary["render"]["backend"]) == ("reached", 0, "gpu")
    assert summary["position_error"] < 0.3
