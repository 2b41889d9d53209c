import gc
import json
import math
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.autonomy.grid import Grid
from grouser.records.summary import summary_rows
from grouser.simulation.stand_ins import TrueHeights

ROOT = Path(__file__).parents[2]
TRUTH = {"drive__localiser": "truth", "drive__map": "truth"}
SMALL = {"rover__model": "lru"} | {
    f"rover__cameras__{name}__{side}": size
    for name in ("left", "right", "color")
    for side, size in (("width", 484), ("height", 362))
}
CODE = """
import numpy as np

given = []

class Wander:
    def __init__(self):
        self.random, self.corners = np.random.default_rng(1), []

    def __call__(self, map, pose, goal):
        self.corners.append(np.add(pose[:2], goal) / 2 + self.random.normal(0, 0.3, 2))
        return [np.mean(self.corners, axis=0)] if pose.x < 1 else [goal]

class Hoard:
    def __init__(self):
        self.seen = {1, 2}

    def __call__(self, map, pose, goal):
        return [goal]

def plan(map, pose, goal):
    given.append((map, pose, goal))
    return [goal]

def localise(pose, sensors):
    given.append((pose, sensors))
    return sensors.X_WB

def fail(map, pose, goal):
    return [goal] if pose.x < 1 else {}["way"]

def lose(pose, sensors):
    return 2 * sensors.X_WB

def race(path, pose, speed):
    return 100.0, 0.0

def idle():
    pass
"""


@pytest.fixture
def mine(tmp_path):
    """The file also has the manual's localiser and follower."""
    page = (ROOT / "docs" / "how-to" / "autonomy.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text("".join([CODE, *re.findall(r"```python\n# parts.py\n(.*?)```", page, re.S)]))
    return tmp_path / "mine.py"


@pytest.fixture
def pilot(simulate):
    return lambda **keys: simulate(**{"drive__mode": "autonomous", "drive__goal": [4, 0], "drive__speed": 0.4} | keys)


def test_the_example_and_the_manuals_follower_pass_a_rock_and_the_summary_names_them(pilot, mine):
    planner, rock = f"{ROOT}/examples/planners/mine.py:a_star", {"kind": "rock", "position": [3, 0], "diameter": 0.9}
    keys = {"drive__planner": planner, "drive__follower": f"{mine}:pursue", "terrain__place": [rock]}
    sim = pilot(drive__goal=[5.5, 0], **keys, **TRUTH)
    summary = sim.run(save=False)
    assert summary["outcome"] == "reached" and not summary["collisions"] and summary["position_error"] < 1e-9
    assert max(abs(row[6]) for row in sim.ground_station.track) > 0.8
    shown = "planner = mine.py:a_star, localiser = truth, follower = mine.py:pursue, map = truth"
    assert ("Swapped parts", shown) in summary_rows(summary)
    assert sum("Ground truth stood in" in note for note in summary["notes"]) == 2


def test_the_manuals_localiser_keeps_the_pose_on_level_ground_and_is_restored_with_a_state(pilot, mine):
    sim = pilot(drive__localiser=f"{mine}:dead_reckon", drive__goal=[1.2, 0], **SMALL)
    while sim.truth.position[0] < 0.3:
        sim.rover.sleep(0.5)
    state = sim.save_state()
    summary = sim.run(save=False)
    assert summary["outcome"] == "reached"
    assert 0 < summary["position_error"] < 0.05
    sim.restore_state(state)
    assert sim.run(save=False)["final_position"] == summary["final_position"]


def test_a_run_with_a_planner_that_remembers_repeats_from_a_file_and_from_its_log(pilot, mine, tmp_path):
    keys = {"drive__planner": f"{mine}:Wander", "drive__goal": [7, 0], "duration": 12} | TRUTH
    sim, other, replayed = (pilot(**keys) for _ in range(3))
    sim.rover.sleep(1)
    sim.save_state().save(tmp_path / "state.npz")
    other.restore_state(tmp_path / "state.npz")
    assert sim.run(save=False)["final_position"] == other.run(save=False)["final_position"]
    ours, theirs = (one.save_state() for one in (sim, other))
    assert ours.notes["parts"] == theirs.notes["parts"]
    assert len(ours.notes["parts"]["users"]["planner"]["corners"]["value"]) > 1
    mine.write_text("raise SystemExit")  # a replay runs no code of the user's
    replayed.replay(sim.commands, until=sim.time)
    assert np.array_equal(replayed.truth.position, sim.truth.position)
    with pytest.raises(grouser.InputError, match=r'saved with drive\.planner = "mine\.py:Wander"'):
        pilot(**TRUTH).restore_state(ours)


def test_what_cannot_be_saved_is_named(pilot, mine):
    with pytest.raises(grouser.InputError, match=r"mine\.py:Hoard cannot be saved.*'seen', a set"):
        pilot(drive__planner=f"{mine}:Hoard").save_state()


def test_nothing_that_a_part_is_given_leads_to_the_simulation(pilot, mine):
    keys = {"drive__planner": f"{mine}:plan", "drive__localiser": f"{mine}:localise", "drive__orbital_map": True}
    pilot(**keys, **SMALL, drive__tolerance=0.5, rover__devices={"sun": {"kind": "sun_sensor"}}).rover.sleep(20)
    given = sys.modules["grouser_user_mine"].given
    sensors, (map, _, goal) = [one[1] for one in given if len(one) == 2], next(one for one in given if len(one) == 3)
    assert any(one.views for one in sensors) and any("sun" in one.devices for one in sensors)
    assert goal == (4, 0) and map.orbital_heights[map.index(goal)] == pytest.approx(0, abs=0.01)
    waiting, seen = [given], {}
    while waiting:
        if id(one := waiting.pop()) not in seen and not isinstance(one, type | types.ModuleType):
            seen[id(one)] = type(one).__module__
            assert not callable(one)
            waiting += gc.get_referents(one)
    packages = {name.split(".")[1] for name in seen.values() if name.startswith("grouser.")}
    assert packages <= {"autonomy", "interface", "rovers"} and "grouser.interface.rover" not in seen.values()


def test_a_follower_is_held_to_the_pilots_speed(pilot, mine):
    sim = pilot(drive__follower=f"{mine}:race", drive__speed=0.2, **TRUTH)
    sim.rover.sleep(4)
    assert np.linalg.norm(sim.truth.velocity) == pytest.approx(0.2, rel=0.1)


def test_an_error_names_its_line_and_the_run_is_kept(pilot, mine, tmp_path, monkeypatch):
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    line = next(number for number, text in enumerate(CODE.splitlines(), 1) if '"way"' in text)
    with pytest.raises(grouser.GrouserError, match=rf"mine.py:fail raised KeyError.*line {line}\); the run so far"):
        pilot(drive__planner=f"{mine}:fail", **TRUTH).run(tmp_path / "run")
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert summary["outcome"] == "interrupted" and summary["distance"] > 1


@pytest.mark.parametrize(
    ("key", "name", "message"),
    [
        ("planner", "{}:plam", "did you mean 'plan'"),
        ("planner", "truth", 'names no function.* or "bundled"'),
        ("follower", "{}:idle", r"def idle\(path, pose, speed\)"),
        ("localiser", "{}:lose", "no rigid motion"),
    ],
)
def test_a_wrong_part_is_refused_by_its_key(pilot, mine, key, name, message):
    with pytest.raises(grouser.GrouserError, match=rf"drive\.{key}.*{message}"):
        pilot(**{f"drive__{key}": name.format(mine)}).run(save=False)


def test_parts_that_no_pilot_uses_get_a_note_and_bundled_ones_are_not_shown(pilot, mine):
    summary = pilot(drive__mode="waypoints", drive__planner=f"{mine}:plan", duration=0.1).run(save=False)
    assert "parts" not in summary and any("drive.planner is not used" in note for note in summary["notes"])
    drive = grouser.load_scenario(None, {"drive.goal": [4, 0], "drive.planner": "Bundled"}).drive
    assert drive.mode == "autonomous" and not drive.swapped


def test_each_rover_has_its_own_parts(mine):
    drive = {"goal": [9, 0], "planner": f"{mine}:plan"}
    rovers = {"one": {"drive": drive}, "two": {"position": [0, 5], "drive": {"goal": [9, 5], "map": "truth"}}}
    sim = grouser.Simulation(grouser.load_scenario({"terrain": {"source": "flat"}, "rovers": rovers, "duration": 0.1}))
    results = sim.run(save=False)["rovers"]
    assert results["one"]["parts"] == {"planner": "mine.py:plan"} and results["two"]["parts"] == {"map": "truth"}


def test_the_true_map_is_what_rays_meet_and_is_placed_by_the_believed_pose(simulate):
    scene = simulate(terrain__source="generated", terrain__rocks__coverage=0.1, rover__heading_deg=30).scene
    X_WB, X_MW = scene.first.truth.pose, np.eye(4)
    X_MW[:2, :2], X_MW[:3, 3] = [[math.cos(1), -math.sin(1)], [math.sin(1), math.cos(1)]], (3, -2, 0.5)
    grid = Grid.around((X_MW @ (4, 4, 0, 1))[:2], 1.5, 0.05)
    soil, top = TrueHeights(scene.first.name, scene.first.engine, scene.view)(grid, X_MW @ X_WB)
    x, y = (axis.ravel() for axis in np.broadcast_arrays(*grid.axes))
    eyes = (np.linalg.inv(X_MW) @ [x, y, 0 * x + 10, 0 * x + 1])[:3].T
    assert (top - soil > 0.03).mean() > 0.02
    # Rocks under half a cell across are left out.
    assert top.ravel() == pytest.approx(10 - scene.view().cast_rays(eyes, (0, 0, -1), 20).distance, abs=0.025)
