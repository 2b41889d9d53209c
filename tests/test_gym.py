import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from grouser import InputError

gymnasium = pytest.importorskip("gymnasium")


def make(scenario, overrides=None, **options):
    return gymnasium.make("grouser.gym:Grouser-v0", scenario=scenario, overrides=overrides, **options).unwrapped


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("tumbleweed", {}),
        ("tumbleweed", {"actions": "motors", "truth": False}),
        ("moon-traverse", {"actions": "motors"}),
        ({"terrain.source": "flat", "rover.cameras.left": {"width": 64, "height": 48}}, {"cameras": ["left"]}),
    ],
)
def test_it_passes_gymnasiums_own_checker(scenario, options):
    from gymnasium.utils.env_checker import check_env

    environment = make(scenario, **options)
    check_env(environment, skip_render_check="cameras" not in options)
    assert ("pose" in environment.observation_space.spaces) == options.get("truth", True)


def episode(environment, action):
    environment.reset(seed=3)
    total = 0.0
    while True:
        _, reward, terminated, truncated, info = environment.step(np.array(action, np.float32))
        total += reward
        if terminated or truncated:
            return total, terminated, info


def test_the_rewards_add_up_to_the_way_to_the_goal():
    environment = make(None, {"terrain.source": "flat", "drive.goal": [3, 0]})
    total, terminated, info = episode(environment, [1, 0])
    assert (terminated, info["outcome"]) == (True, "reached")
    assert total == pytest.approx(environment.simulation.truth.position[0], abs=1e-3)


def test_an_episode_is_truncated_at_the_duration():
    total, terminated, info = episode(make("tumbleweed", {"duration": 10.1}, reward=lambda _: 1), [0, 0, 0])
    assert (total, terminated, info["time"]) == (51, False, pytest.approx(10.1))


def test_a_bad_action_is_refused():
    with pytest.raises(InputError, match="finite"):
        make("tumbleweed").step(np.array([np.nan, 0, 0]))


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_an_unknown_camera_is_refused(backend):
    with pytest.raises(InputError, match="unknown camera 'lfet'"):
        make({"terrain.source": "flat", "render.backend": backend}, cameras=["lfet"])


def test_without_gymnasium_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "grouser.gym", raising=False)
    with pytest.raises(ImportError, match=r'pip install ".\[gym\]"'):
        importlib.import_module("grouser.gym")


def test_without_the_truth_the_goal_is_as_it_was_told_and_does_not_give_the_position_away():
    keys = {"terrain.source": "flat", "drive.goal": [8, 3], "drive.waypoints": [[5, 1]], "rover.position": [2, 1]}
    environment = make(None, keys, truth=False)
    environment.reset(seed=1)
    for _ in range(10):
        observation, *_ = environment.step(np.array([1, 0], np.float32))
    assert (observation["goal"].tolist(), observation["waypoints"].tolist()) == ([8, 3], [[5, 1]])
    assert observation["start"] == pytest.approx([2, 1, 0], abs=0.01)


def test_waypoints_come_before_the_goal():
    keys = {"terrain.source": "flat", "drive.goal": [0, 0], "drive.waypoints": [[4, 0]], "duration": 5}
    environment = make(None, keys)
    assert environment.reset(seed=1)[0]["goal"] == pytest.approx([4, 0], abs=0.01)
    total, terminated, info = episode(environment, [0.5, 0])
    assert (terminated, info["outcome"]) == (False, "timeout")
    assert info["reason"].startswith("waypoint 1")
    assert total == pytest.approx(environment.simulation.truth.position[0], abs=0.01)


def test_the_example_of_the_manual_aims_at_the_point_that_it_sets():
    page = (Path(__file__).parents[1] / "docs" / "how-to" / "gymnasium.md").read_text(encoding="utf-8")
    example, names = re.search(r"```python\n(.*?)ended = False", page, re.S)[1], {}
    exec(example, names)
    assert names["observation"]["goal"] == pytest.approx([3, 0], abs=0.05)  # the rover settles by a few centimetres
