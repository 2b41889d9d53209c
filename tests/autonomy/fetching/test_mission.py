import math

import numpy as np
import pytest
import rasterio

import grouser
from grouser.autonomy.fetching.blobs import into_yard
from grouser.autonomy.fetching.search import SearchMap
from grouser.support.errors import InputError

SMALL = {"width": 322, "height": 240}
YARD = {
    "terrain": {"source": "flat", "roughness": 0.005},
    "rover": {"model": "lru", "cameras": {"left": SMALL, "right": SMALL, "color": SMALL}},
    "drive": {"mode": "autonomous", "speed": 0.4},
    "duration": 400,
    "fetch": {
        "yard": [[-1.5, -1.5], [6, 1.5]],
        "items": [{"name": "cube", "color": [0.1, 0.7, 0.1], "position": [5, 1]}],
    },
}


def test_an_item_behind_a_wall_is_searched_for_fetched_and_mapped(tmp_path):
    wall = {"kind": "box", "position": [2.5, 0.6], "size": [0.2, 0.8, 0.7], "color": [0.3, 0.3, 0.3]}
    simulation = grouser.Simulation(grouser.load_scenario(YARD, {"terrain.place": [wall]}))
    simulation.rover.sleep(16)
    assert simulation.desk.status.reason == "searching" and simulation.truth.position[:2].any()
    saved = simulation.save_state()
    simulation.rover.sleep(6)
    once = simulation.desk.status
    simulation.restore_state(saved)
    simulation.rover.sleep(6)
    assert simulation.desk.status == once

    summary = simulation.run(tmp_path)
    assert (summary["outcome"], summary["delivered"], summary["collisions"]) == ("reached", 1, 0)
    assert math.hypot(*simulation.yard.positions["cube"][:2]) <= 1
    estimate, truth = (np.loadtxt(tmp_path / f"{name}.tum") for name in ("estimate", "truth"))
    assert np.abs(estimate - truth)[:, :4].max() < 0.01 * summary["distance"]
    with rasterio.open(tmp_path / "map.tif") as file:
        (_, at_wall), (height, free) = file.sample([(2.42, 0.6), (1.2, -0.3)])
    assert (at_wall, free) == (3, 1) and height == pytest.approx(simulation.ground_height(1.2, -0.3), abs=0.03)
    assert "Global map" in (tmp_path / "report.html").read_text()


def test_a_black_colour_camera_ends_in_a_safe_stop():
    scenario = grouser.load_scenario(YARD, {"rover.cameras.color.exposure": 1e-6})
    summary = grouser.Simulation(scenario).run(save=False)
    assert (summary["outcome"], summary["reason"], summary["score"]) == ("stopped", "camera color is black", 0)


def test_a_rover_without_a_colour_camera_is_refused():
    with pytest.raises(InputError, match="color = true"):
        grouser.Simulation(grouser.load_scenario(YARD, {"rover.cameras.color.color": False}))


def test_a_sighting_beyond_the_yard_is_brought_back_along_its_ray():
    eye, yard = np.array([0.0, 0.0, 1.0]), (-5, -5, 10, 5)
    assert into_yard(np.array([12.0, 3.0, 0.0]), eye, yard)[:2] == pytest.approx([10, 2.5], abs=12 / 199)
    assert into_yard(np.array([8.0, 3.0, 0.0]), eye, yard).tolist() == [8, 3, 0]


def test_a_search_covers_the_whole_yard_and_ends():
    search, here, sun = SearchMap.of((0, 0, 30, 20), 6.0), np.array([2.0, 2.0]), np.array([0.8, 0.0, 0.6])
    while not search.exhausted:
        search.note_look(
            np.array([[1, 0, 0, here[0]], [0, -1, 0, here[1]], [0, 0, -1, 1], [0, 0, 0, 1]]), (99, 99), 1, sun
        )
        here = search.next_viewpoint(here, np.zeros(search.grid.shape, bool), sun)
        assert (here > 0).all() and (here < (30, 20)).all()
    assert len(search.visited) < 30
    assert search.missed.max() < 0.5


def test_a_blue_sky_is_not_taken_for_a_blue_item():
    changes = {
        "world.planet": "earth",
        "fetch.items": [{"name": "cup", "color": [0.03, 0.15, 0.75], "position": [3, 1]}],
    }
    simulation = grouser.Simulation(grouser.load_scenario(YARD, changes))
    simulation.rover.sleep(12)
    assert simulation.scene.first.pilot.task.detector.state.detections["cup"].place[:2] == pytest.approx(
        (3, 1), abs=0.3
    )
