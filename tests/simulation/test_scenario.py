import re
from pathlib import Path

import numpy as np
import pytest

import grouser
from grouser.simulation.scenario import bundled_scenarios


def written(tmp_path, text, name="mine.toml"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_an_empty_file_has_the_defaults(tmp_path):
    scenario = grouser.load_scenario(written(tmp_path, ""))
    assert (scenario.name, scenario.rover.model, scenario.drive.mode) == ("mine", "rocker-bogie", "constant")
    assert scenario.terrain.source == "generated"


@pytest.mark.parametrize("name", bundled_scenarios())
def test_the_resolved_scenario_reads_back_as_itself(tmp_path, name):
    text = grouser.load_scenario(name, {"world.soil.cohesion": 300}).to_toml()
    assert grouser.load_scenario(written(tmp_path, text)).to_toml() == text


def test_overrides_reach_every_kind_of_key(tmp_path):
    text = '[World]\nSoil = "grc-1"\n[terrain]\nrocks = true\n'
    text += '[[terrain.place]]\nkind = "rock"\nposition = [1, 2]\ndiameter = 1'
    overrides = {"world.soil.n": 1.1, "terrain.rocks.coverage": 0.05, "terrain.place[0].position": np.array([3.0, 4])}
    scenario = grouser.load_scenario(written(tmp_path, text), overrides)
    assert (scenario.world.soil.n, scenario.world.soil.kphi) == (1.1, 4332e3)
    assert scenario.terrain.rocks.coverage == 0.05
    assert scenario.terrain.place[0].position == (3, 4)


def test_an_item_of_a_list_that_is_not_given_cannot_be_changed():
    with pytest.raises(grouser.InputError, match=r"rover\.position: has no items .* set the whole list"):
        grouser.load_scenario(None, {"rover.position.0": 3})


def test_paths_are_relative_to_the_file_and_typed_ones_to_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    for folder in (tmp_path, tmp_path / "site"):
        (folder / "mine.py").touch()
    scenario = written(tmp_path / "site", '[drive]\ncontroller = "mine.py:drive"')
    monkeypatch.chdir(tmp_path)
    assert grouser.load_scenario(scenario).drive.controller == f"{tmp_path / 'site' / 'mine.py'}:drive"
    typed = grouser.load_scenario(scenario, {"drive.controller": "mine.py:drive"}).drive
    assert (Path(typed.controller.removesuffix(":drive")), typed.mode) == (tmp_path / "mine.py", "external")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("duraton = 5", "did you mean 'duration'"),
        ("[terain]\nsource = 'flat'", "did you mean 'terrain'"),
        ("[drive]\nmode = 'waypionts'", "did you mean 'waypoints'"),
        ("[world]\nsoil = 'lunar'", "did you mean 'lunar-"),
        ("[rover]\nmodel = 'yuto'", "did you mean 'yutu'"),
        ("duration = nan", "duration: must be a finite number"),
        ("[terrain]\nsize = -5", "terrain.size[0]: must be greater than 0"),
        ("[world]\nsoil = { kphi = 820, kc = 1.4, cohesion = 0.17 }", "looks like kN"),
        ("[drive]\nmode = 'waypoints'", "needs a route"),
        ("[drive]\ncontroller = 'mine.py'", "names no function"),
        ("[drive]\nwaypoints = [[1, 2], [3", "mine.toml"),
        ("version = 2\nnovelty = 1", "upgrade Grouser"),
    ],
)
def test_a_fault_names_the_file_and_the_mend(tmp_path, text, message):
    with pytest.raises(grouser.InputError, match=re.escape(message)) as raised:
        grouser.load_scenario(written(tmp_path, text))
    assert "mine.toml" in str(raised.value)


def test_an_unknown_scenario_names_the_nearest():
    with pytest.raises(grouser.InputError, match="did you mean 'moon-traverse'"):
        grouser.load_scenario("moon-travers")
