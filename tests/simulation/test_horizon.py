"""Runs within a horizon map, and the notes on an invented one."""

import numpy as np
import pytest

from grouser.render.cpu import CpuRenderer
from grouser.render.view import Pinhole, look_at

INVENTED, DOWN = "An invented horizon decides the light", "below the horizon"
POLE = {"world__time": "2030-01-19", "world__latitude_deg": -89, "world__longitude_deg": 0}


@pytest.fixture
def horizon(tmp_path):
    """A ridge 15 km to the east stands 3.6° high. The map ends at 20 km, where one like it would stand 2.5° high."""
    np.save(tmp_path / "wide.npy", np.maximum(1000 - abs(500.0 * np.arange(-40, 41) - 15_000), 0) * np.ones((81, 1)))
    return {"terrain__horizon": {"source": tmp_path / "wide.npy", "cell_size": 500}, "terrain__size": 100}


@pytest.fixture
def site(tmp_path):
    np.save(tmp_path / "site.npy", np.zeros((50, 50)))
    return {"terrain__source": tmp_path / "site.npy", "terrain__cell_size": 2}


def sun(azimuth_deg, elevation_deg):
    return {"world__sun": {"azimuth_deg": azimuth_deg, "elevation_deg": elevation_deg}}


def test_a_run_says_when_an_invented_horizon_decides_its_light(simulate, site, horizon):
    cases = [
        (site | sun(90, 5), [INVENTED]),
        (site | sun(90, 20), []),
        (site | sun(90, -20), [DOWN]),
        (site | horizon | sun(90, 5), []),
        (site | horizon | sun(90, 2), [DOWN]),
        (site | horizon | sun(270, 2), [INVENTED]),
        ({"terrain__source": "generated"} | POLE, [INVENTED]),
        ({"terrain__source": "generated"} | sun(90, 2), []),
    ]
    for keys, expected in cases:
        notes = " ".join(simulate(**keys).notes)
        assert [words for words in (INVENTED, DOWN) if words in notes] == expected, keys


def test_the_sun_sensor_obeys_the_skyline(simulate, horizon):
    sensor = {"rover__devices__sun": {"kind": "sun_sensor", "position": [0, 0, 2], "fov_deg": 360}}
    for keys, is_seen in ((sun(90, 3), False), (sun(90, 4), True), (sun(270, -0.05), True), (sun(270, -0.2), False)):
        assert simulate(**sensor, **horizon, **keys).rover.devices["sun"].read().visible == is_seen


def test_a_horizon_map_changes_no_drive_on_the_site_and_a_saved_state_keeps_it(simulate, horizon):
    ends = []
    for keys in ({"terrain__size": 100}, horizon):
        sim = simulate(terrain__source="generated", **keys)
        sim.rover.drive(0.2, 0.1)
        sim.rover.sleep(1)
        state = sim.save_state()
        sim.rover.sleep(2)
        ends.append(sim.truth.position.tolist())
    sim = simulate(terrain__source="generated", **horizon)
    sim.restore_state(state)
    sim.rover.sleep(2)
    assert ends[0] == ends[1] == sim.truth.position.tolist()


def test_a_far_ridge_darkens_the_cameras_and_the_panels_together(simulate, horizon):
    power = {"battery_wh": 100, "panels": [{"area": 1, "efficiency": 0.3, "normal": [1, 0, 0], "position": [1, 0, 1]}]}
    seen = []
    for elevation_deg in (4.0, 3.2):
        sim = simulate(rover__power=power, **horizon, **sun(90, elevation_deg))
        sim.rover.sleep(3)
        renderer = CpuRenderer(sim.scene.ground)
        renderer.set_scene(sim.rover.sun)
        ground = renderer.render(Pinhole.from_fov(16, 16, 0.5), look_at(np.array([0, 0, 9.0]), np.zeros(3))).radiance
        seen.append([ground.mean(), sim.scene.first.power.sunlit, sim.rover.devices["power"].read().generated])
    assert np.divide(*seen[::-1]) == pytest.approx(0, abs=0.01)
    assert seen[0][1] == 1
