import csv
import math
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.rovers.power.sunlight import daylight, turned_to_sun

SOLAR = 1360.8
SOL = 88_775.244


def powered(simulate, panels, sun=(90, 30), **keys):
    angles = {"azimuth_deg": sun[0], "elevation_deg": sun[1]}
    return simulate(world__sun=angles, rover__power={"battery_wh": 100, "panels": panels}, **keys)


def generated(simulation):
    return simulation.rover.devices["power"].read().generated


def toward(azimuth_deg, elevation_deg):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    return np.array(
        [math.sin(azimuth) * math.cos(elevation), math.cos(azimuth) * math.cos(elevation), math.sin(elevation)]
    )


@pytest.mark.parametrize(
    ("normal", "slope_deg"), [((0, 0, 1), 0), ((1, 0, 0), 0), ((1, 2, 2), 0), ((-1, 0, 0), 0), ((0, 0, 1), 12)]
)
def test_a_tilted_panel_gives_the_cosine_of_its_angle_to_the_sun(simulate, normal, slope_deg):
    panels = [{"area": 0.5, "efficiency": 0.28, "normal": normal}]
    simulation = powered(simulate, panels, (70, 40), terrain__slope_deg=slope_deg)
    facing = simulation.truth.pose[:3, :3] @ normal / np.linalg.norm(normal)
    expected = SOLAR * 0.5 * 0.28 * max(facing @ toward(70, 40), 0)
    assert generated(simulation) == pytest.approx(expected, abs=1e-6)


def test_a_panel_on_the_mast_turns_with_it(simulate):
    simulation = powered(simulate, [{"area": 0.1, "normal": [1, 0, 0], "link": "head"}], (0, 5))
    assert generated(simulation) < 0.05 * SOLAR * 0.1 * 0.28
    simulation.rover.motors["pan"].set_position(math.pi / 2)
    simulation.rover.motors["tilt"].set_position(0.0)
    simulation.rover.sleep(8)
    assert generated(simulation) == pytest.approx(SOLAR * 0.1 * 0.28 * math.cos(math.radians(5)), rel=2e-3)


def test_a_panel_that_turns_about_the_vertical_loses_only_the_suns_elevation(simulate):
    simulation = powered(simulate, [{"area": 1, "efficiency": 0.3, "normal": [1, 0, 0], "axis": [0, 0, 1]}], (217, 20))
    assert generated(simulation) == pytest.approx(SOLAR * 0.3 * math.cos(math.radians(20)), rel=2e-3)


@given(st.integers(0, 10**6))
def test_no_other_angle_about_its_axis_faces_the_sun_better(seed):
    from scipy.spatial.transform import Rotation

    normal, axis, sun = (one / np.linalg.norm(one) for one in np.random.default_rng(seed).normal(size=(3, 3)))
    others = Rotation.from_rotvec(np.linspace(0, math.tau, 720)[:, None] * axis).apply(normal)
    assert turned_to_sun(normal, axis, sun) @ sun == pytest.approx((others @ sun).max(), abs=1e-4)


@pytest.mark.parametrize(("wall", "lit"), [(0.5, 1.0), (2.0, 0.5), (4.0, 0.0)])
def test_a_walls_shadow_ends_where_its_top_hides_the_sun(simulate, wall, lit):
    """The upright panel is 1 m high. A Sun 45° high puts the shadow's edge as far below the top as the wall is away."""
    panel = {"size": [0.4, 1.0], "efficiency": 0.25, "normal": [1, 0, 0], "position": [1.0, 0, 1.0]}
    middle = powered(simulate, []).truth.position[2] + 1.0
    top = middle + 2.0 + (wall - 2.0)
    box = {"shape": "box", "size": [0.2, 6, top], "position": [3.1, 0]}
    simulation = powered(simulate, [panel], (90, 45), objects__wall=box)
    assert generated(simulation) / (SOLAR * 0.4 * 0.25 * math.sqrt(0.5)) == pytest.approx(lit, abs=0.04)


def test_the_rovers_own_body_shades_a_panel_with_a_position_and_a_note_names_one_without(simulate):
    under = {"area": 0.04, "position": [0, 0, -0.25]}
    assert generated(powered(simulate, [under], (0, 90))) == 0
    free = powered(simulate, [{"area": 0.04, "name": "deck"}], (0, 90))
    assert generated(free) == pytest.approx(SOLAR * 0.04 * 0.28, rel=1e-3)
    assert any("casts no shadow" in note and "deck" in note for note in free.notes)


def test_the_wings_give_power_only_when_asked(simulate):
    idle = powered(simulate, [], (0, 90))
    assert generated(idle) == 0 and any("power.wing_efficiency" in note for note in idle.notes)
    wings = simulate(world__sun={"elevation_deg": 90}, rover__power={"battery_wh": 1, "wing_efficiency": 0.3})
    area = sum(panel.area for panel in wings.rover.description.power.panels)
    assert generated(wings) == pytest.approx(SOLAR * 0.3 * area * math.cos(math.radians(8)), rel=0.04)


@pytest.mark.parametrize("elevation_deg", [1, 2, 5])
def test_what_the_cameras_show_as_shadow_gives_a_panel_no_direct_light(simulate, elevation_deg):
    """Tiny panels lie on a rough, rocky ground beside the rover, and a camera looks straight down at each spot."""
    from grouser.render.cpu import CpuRenderer
    from grouser.render.view import Pinhole

    world = {"terrain__source": "generated", "terrain__rocks": {"coverage": 0.08}, "seed": 4}
    bare = powered(simulate, [], (200, elevation_deg), **world)
    ground, sun, X_WB = bare.scene.ground, toward(200, elevation_deg), bare.truth.pose
    spots = np.random.default_rng(0).uniform(-7, 7, (32, 2))
    tops = 20 - bare.scene.view().cast_rays(np.column_stack([spots, np.full(32, 20.0)]), (0, 0, -1), 100).distance
    places = (np.column_stack([spots, tops + 0.004]) - X_WB[:3, 3]) @ X_WB[:3, :3]
    facing = (sun @ X_WB[:3, :3]).tolist()
    panels = [{"size": [0.005, 0.005], "normal": facing, "position": place} for place in places.tolist()]
    supply = powered(simulate, panels, (200, elevation_deg), **world).scene.first.power
    lit = supply.budget.surroundings.now({}).panels / (SOLAR * 0.28 * 0.005**2)

    renderer, brightness = CpuRenderer(ground, [bare.rover.description]), []
    renderer.set_scene(sun, [bare.scene.view().link_poses("rover")])
    for spot, top in zip(spots, tops, strict=True):
        X_WC = np.array([[1.0, 0, 0, spot[0]], [0, -1, 0, spot[1]], [0, 0, -1, top + 1.5], [0, 0, 0, 1]])
        brightness.append(
            renderer.render(Pinhole.from_fov(32, 32, math.radians(12)), X_WC).radiance[0, :32, :32].copy()
        )
    brightest, typical = np.max(brightness, axis=(1, 2)), np.mean(np.array(brightness)[:, 12:20, 12:20], axis=(1, 2))
    dark = brightest < 0.25 * typical[lit > 0.99].mean()
    assert dark.sum() >= 2 and (lit > 0.99).sum() >= 3
    assert lit[dark].max() == 0


def test_dust_on_the_cells_grows_by_the_day(simulate):
    power = {"battery_wh": 100, "panels": [{"area": 1}], "dust": 0.2, "dust_per_day": 0.01}
    simulation = simulate(world__sun={"elevation_deg": 90}, rover__power=power)
    simulation.rover.sleep(3 * 86_400)
    assert generated(simulation) == pytest.approx(SOLAR * 0.28 * 0.8 * 0.99**3, rel=1e-3)


def test_the_light_on_level_martian_ground_follows_appelbaum_and_floods_table(field_data):
    rows = list(csv.reader((field_data / "environment/mars_net_flux_albedo01.csv").read_text().splitlines()))
    up, errors = np.cos(np.radians(np.array(rows[0][1:], float))), []
    for depth, *shares in np.array(rows[1:], float):
        beam, sky = daylight(1.0, up, depth)
        assert beam == pytest.approx(np.exp(-depth / up))
        errors.append((beam * up + sky) / (up * np.divide(shares, 0.9)) - 1)
    assert np.sqrt(np.mean(np.square(errors))) < 0.03
    assert np.abs(errors)[:, :8].max() < 0.07  # with the Sun over 20° high


def test_opportunitys_sols_follow_from_one_fitted_efficiency(simulate, field_data):
    """Its 1.3 m² of cells at Meridiani. The reports give neither its tilt on most sols nor its own shadows."""
    reported, simulated = [], []
    for row in csv.DictReader((field_data / "environment/opportunity_energy.csv").read_text().splitlines()):
        if not row["dust_factor"]:
            continue
        tilt = math.radians(float(row["north_tilt_deg"] or 0))
        panel = {"area": 1.3, "efficiency": 1, "normal": [0, math.sin(tilt), math.cos(tilt)]}
        midnight = datetime(2004, 1, 24, 15, 9, tzinfo=UTC) + timedelta(seconds=(int(row["sol"]) - 1) * SOL)
        world = {"planet": "mars", "time": midnight, "latitude_deg": -1.95, "longitude_deg": 354.47}
        power = {"battery_wh": 100, "panels": [panel], "dust": 1 - float(row["dust_factor"])}
        simulation = simulate(world=world | {"optical_depth": float(row["tau"])}, rover__power=power, duration=SOL)
        simulated.append(simulation.run(save=False)["energy_generated"] / 3600)
        reported.append(float(row["energy_Wh"]))
    efficiency = np.dot(reported, simulated) / np.dot(simulated, simulated)
    assert 0.12 < efficiency < 0.27  # its cells gave 27 % when new, before the losses of the array and the bus
    assert efficiency * np.array(simulated) == pytest.approx(reported, rel=0.16)  # sol 4480 is 15 % high, the rest 7 %
