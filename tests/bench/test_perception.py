"""The perception benchmark's grounds and its scoring."""

import json

import numpy as np
import pytest

from benchmarks import perception as bench
from benchmarks.support.conditions import CONDITIONS, on_map, standard
from benchmarks.support.shapes import Shape, cratered
from grouser.bench.perception_trials import crater_trials, listed_craters
from grouser.bench.runner import TERRAINS
from grouser.bench.suite import perception
from grouser.interface.guidance import Crater
from grouser.rovers.load import load_rover
from grouser.support.arrays import records
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.terrain.craters import CRATER


def craters(*rows):
    return records(CRATER, [dict(zip(CRATER.names, row, strict=True)) for row in rows])


def ground_of(scenario):
    return Ground(scenario.world, scenario.terrain, scenario.seed)


@pytest.mark.parametrize(
    ("shape", "share"),
    [(Shape(), 1 / 2), (Shape(power=1), 1 / 3), (Shape(power=1, floor=0.5), 7 / 12), (Shape(elongation=1.5), 1 / 2)],
)
def test_a_shape_holds_the_volume_of_its_solid(shape, share):
    """A paraboloid, a cone and a frustum hold these shares of their cylinder."""
    heights = cratered(craters((1, -2, 4, 0.5)), shape._replace(rim=0), 12, 0.02, 1)
    assert -heights.sum() * 0.02**2 == pytest.approx(share * np.pi * 2**2 * 0.5, rel=1e-3)
    assert np.ptp(cratered(craters((1, -2, 4, 0.5)), shape, 12, 0.02, 1)) == pytest.approx(0.5, rel=0.01)


def test_another_shape_has_the_seeds_own_craters_where_the_truth_says(tmp_path):
    scenario, truth = CONDITIONS["Flat floors"](3, tmp_path)
    assert np.array_equal(truth, listed_craters(ground_of(standard(3, tmp_path).scenario)))
    ground, chosen = ground_of(scenario), truth[(truth["diameter"] > 1.5) & (truth["diameter"] < 4)]
    assert len(listed_craters(ground)) == 0
    rim = chosen["diameter"] / 2 * np.exp(2j * np.pi * np.arange(8)[:, None] / 8)
    rims = ground.height(chosen["x"] + rim.real, chosen["y"] + rim.imag).mean(axis=0)
    depths = rims - ground.height(chosen["x"], chosen["y"])
    assert np.median(depths / chosen["depth"]) == pytest.approx(1, abs=0.1)  # cells of 8 cm round the crest


def test_other_conditions_change_the_light_or_every_camera_and_not_the_craters(tmp_path):
    usual = listed_craters(ground_of(standard(3, tmp_path).scenario))
    ground = ground_of(CONDITIONS["Nearly Lambertian soil"](3, tmp_path).scenario)
    assert ground.planet.name == "earth" and np.array_equal(listed_craters(ground), usual)
    cameras = load_rover(CONDITIONS["Poor cameras"](3, tmp_path).scenario.rover).cameras
    assert len(cameras) == 5 and all(camera.vignetting and any(camera.distortion) for camera in cameras.values())


def test_each_seed_has_its_own_site_on_a_map(tmp_path):
    np.save(tmp_path / "ramp.npy", np.tile(np.arange(200.0), (200, 1)))
    (tmp_path / "ramp.toml").write_text('[terrain]\nsource = "ramp.npy"\ncell_size = 2\nheight_scale = 0.2')
    grounds = [ground_of(on_map(tmp_path / "ramp.toml")(seed, tmp_path).scenario) for seed in (1, 2)]
    assert grounds[0].settings.center != grounds[1].settings.center
    for ground in grounds:
        x, y = np.mgrid[-30:30, -30:30].reshape(2, -1)
        assert np.polyfit(x, ground.height(x, y), 1)[0] == pytest.approx(0.1, abs=0.02)
        assert len(listed_craters(ground)) > 100


def test_gale_is_read_with_its_own_planet(field_data, tmp_path):
    ground = ground_of(on_map(field_data / "terrain/mars_gale_1m/missionDEM.tif")(1, tmp_path).scenario)
    assert ground.planet.name == "mars" and -4480 < ground.height(0, 0) < -4430


@pytest.mark.parametrize(
    ("terrain", "message"),
    [('source = "flat"', "no elevation map"), ('source = "m.npy"\ncell_size = 1', "20 m across")],
)
def test_an_unfit_map_is_refused_before_anything_runs(tmp_path, monkeypatch, terrain, message):
    np.save(tmp_path / "m.npy", np.random.default_rng(1).normal(0, 0.1, (20, 20)))
    (tmp_path / "site.toml").write_text(f"[terrain]\n{terrain}")
    monkeypatch.setenv(TERRAINS, json.dumps([str(tmp_path / "site.toml")]))
    monkeypatch.delattr(bench, "trials")
    with pytest.raises(InputError, match=f"site.toml.*{message}"):
        next(bench.measure(quick=True))


def test_reports_are_scored_by_place_size_and_depth():
    deep, shallow, missed, behind = (5, 0, 2, 0.3), (9, 4, 3, 0.2), (12, -5, 2, 0.3), (-5, 0, 2, 0.3)
    reported = [(5.5, 0, 2.5, 0.3), (9, 4, 3, 0.4), (8, -3, 2, 0.1), (12, -5, 4.1, 0.2)]
    reports = [Crater(position=(x, y), diameter=size, depth=depth, score=1) for x, y, size, depth in reported]
    trials = list(crater_trials(reports, craters(deep, shallow, missed, behind), 0.0))
    assert [one.note for one in bench.figures([trials])] == ["1 of 2", "2 of 4", "1 of 2", "1 of 2", "0 of 0", "0 of 0"]


def test_without_a_map_that_condition_is_named_as_not_measured(monkeypatch):
    monkeypatch.delenv(TERRAINS, raising=False)
    monkeypatch.setattr(bench, "_run", lambda condition, seeds: [[("Precision on rocks", True)] for _ in seeds])
    monkeypatch.setattr(perception, "trials", lambda scenario: [("Precision on rocks", True)])
    rows = {one.name: one for one in (*perception.measure(quick=False), *bench.measure(quick=False))}
    assert rows["Precision on rocks"].note == "20 of 20" and rows["Cones: precision on rocks"].note == "4 of 4"
    assert rows["On real elevation maps"].value is None and "--terrain" in rows["On real elevation maps"].note
