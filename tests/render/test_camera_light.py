"""Exposure, lamps and the sky in physical units, against closed forms."""

import math

import numpy as np
import pytest

import grouser
from grouser import InputError

NIGHT = {"world__sun": {"elevation_deg": -20}}
CLEAN = {
    "link": "chassis",
    "position": [0, 0, 1.5],
    "width": 96,
    "height": 96,
    "fov_deg": 20,
    "linear": True,
    "noise": False,
}
ELECTRONS = 4.09e15 * 3.75e-6**2 * 0.5 / (4 * 8**2)  # a second, from white paper under one lux, for the default camera


def card(distance, size=(0.02, 1.0, 3.0)):
    return {"shape": "box", "size": list(size), "position": [distance + size[0] / 2, 0], "color": [1, 1, 1]}


def lamp(**keys):
    return {"kind": "lamp", "position": [0, 0, 1.5], "lumens": 1000, "fov_deg": 60} | keys


def electrons(sim, name="eye"):
    return sim.cameras.image(name)[44:52, 44:52].mean() / 255 * 30_000 / sim.cameras.exposure(name).gain


@pytest.mark.parametrize(("planet", "lux"), [("moon", 133_000), ("mars", 57_300)])
def test_a_white_card_in_sunlight(simulate, planet, lux):
    """The Sun is 5° from the card's normal. The ground adds under 1 %, and Mars's thinnest dust takes 11 %."""
    dust = {"world__optical_depth": 0.01} if planet == "mars" else {}
    sun, camera = {"azimuth_deg": 270, "elevation_deg": 5}, CLEAN | {"exposure_time": 1e-3}
    sim = simulate(world__planet=planet, world__sun=sun, objects__card=card(3), rover__cameras__eye=camera, **dust)
    through = math.exp(-0.01 / (math.sin(math.radians(5)) + 0.0096)) if dust else 1
    assert electrons(sim) == pytest.approx(lux * through * math.cos(math.radians(5)) * ELECTRONS * 1e-3, rel=0.025)


def test_the_released_exposure_of_one_fills_a_pixel_with_sunlit_paper(simulate):
    camera = CLEAN | {"exposure": 0.5, "f_number": 2}
    sim = simulate(
        world__sun={"azimuth_deg": 270, "elevation_deg": 2}, objects__card=card(3), rover__cameras__eye=camera
    )
    assert electrons(sim) == pytest.approx(15_000, rel=0.015)


@pytest.mark.parametrize("distance", [1.5, 3, 6])
def test_a_white_card_under_a_lamp_follows_the_inverse_square(simulate, distance):
    camera = CLEAN | {"exposure_time": 0.05 * distance**2}
    sim = simulate(**NIGHT, objects__card=card(distance), rover__cameras__eye=camera, rover__devices__lamp=lamp())
    assert electrons(sim) == 0
    lux = 1000 / (math.tau * (1 - math.cos(math.radians(30)))) / (distance - sim.cameras.pose("eye")[0, 3]) ** 2
    for level in (1, 0.5):
        sim.rover.devices["lamp"].set(level)
        assert electrons(sim) == pytest.approx(level * lux * ELECTRONS * camera["exposure_time"], rel=0.02)


@pytest.mark.parametrize("softness", [0, 0.6])
def test_all_of_a_lamps_lumens_reach_a_wall_in_its_colour(simulate, softness):
    camera = CLEAN | {"exposure_time": 0.02, "fov_deg": 70, "width": 200, "height": 200, "color": True}
    light = lamp(level=1, fov_deg=40, softness=softness, color=[1, 0.5, 0.25])
    sim = simulate(
        **NIGHT, objects__card=card(1.5, (0.02, 4, 4)), rover__cameras__eye=camera, rover__devices__lamp=light
    )
    lux = sim.cameras.image("eye") / 255 * 30_000 / ELECTRONS / 0.02
    lumens = lux.sum(axis=(0, 1)) * (sim.cameras.depth("eye")[100, 100] / sim.cameras.calibrations["eye"].K[0, 0]) ** 2
    assert lumens @ (0.2126, 0.7152, 0.0722) == pytest.approx(1000, rel=0.02)
    assert lumens / lumens[0] == pytest.approx([1, 0.5, 0.25], rel=0.02)


def test_a_lamp_casts_a_shadow_that_widens_with_distance(simulate):
    camera = CLEAN | {"position": [2.5, 0, 1.5], "fov_deg": 60, "width": 300, "exposure_time": 0.3}
    objects = {"wall": card(4, (0.02, 6, 3)), "post": card(1, (0.01, 0.2, 3))}
    sim = simulate(**NIGHT, objects=objects, rover__cameras__eye=camera, rover__devices__lamp=lamp(level=1))
    row, start = sim.cameras.image("eye")[48], sim.truth.position[0]
    width = (row < row.max() / 2).sum() * sim.cameras.depth("eye")[48, 150] / sim.cameras.calibrations["eye"].K[0, 0]
    assert width == pytest.approx(0.2 * (4 - start) / (1 - start), rel=0.03)


def test_a_frame_shows_the_lamp_as_it_was_at_its_trigger(simulate):
    camera = CLEAN | {"exposure_time": 0.3, "delay": 0.5}
    sim = simulate(**NIGHT, objects__card=card(3), rover__cameras__eye=camera, rover__devices__lamp=lamp())
    sim.rover.sleep(1.0)
    sim.rover.devices["lamp"].set(1)
    sim.rover.sleep(0.4)
    assert sim.rover.cameras["eye"].read().image.max() == 0
    sim.rover.sleep(0.2)
    assert sim.rover.cameras["eye"].read().image.max() > 30
    assert sim.rover.devices["lamp"].read().level == 1
    with pytest.raises(InputError, match="level must be from 0 to 1"):
        sim.rover.devices["lamp"].set(2)


def test_automatic_exposure_lengthens_the_time_and_then_raises_the_gain(simulate):
    def chosen(elevation_deg):
        camera = {"link": "chassis", "position": [1, 0, 0], "pitch_deg": 60, "width": 64, "height": 64}
        sim = simulate(world__sun={"elevation_deg": elevation_deg}, rover__cameras__eye=camera)
        return sim.cameras.exposure("eye"), sim.cameras.image("eye")

    (day, bright), (dusk, grainy), (night, black) = chosen(60), chosen(3), chosen(-20)
    assert day.time < 0.01 and day.gain == 1 and dusk.time == 0.01 and 1 < dusk.gain < 32 and night == (0.01, 32)
    assert grainy.mean() == pytest.approx(bright.mean(), rel=0.15) and black.mean() < 8


def test_a_pair_shares_an_exposure_that_lags(simulate):
    small = {f"rover__cameras__{name}": {"width": 96, "height": 72} for name in ("left", "right")}
    small["rover__cameras__left"] |= {"exposure_lag": 1.0, "max_exposure_time": 0.06}
    small["rover__cameras__right"] |= {"exposure_of": "left"}
    sim = simulate(
        **NIGHT, **small, rover__devices__lamp=lamp(link="head", position=[0.05, 0, 0], lumens=50_000, level=0.2)
    )
    sim.rover.sleep(2)
    before, means = sim.cameras.image("right").mean(), []
    sim.rover.devices["lamp"].set(1)
    for _ in range(7):
        sim.rover.sleep(0.2)
        assert sim.cameras.exposure("left") == sim.cameras.exposure("right")
        means.append(sim.cameras.image("right").mean())
    assert means[0] > 1.5 * before and (np.diff(means[:5]) < 0).all()
    assert means[-1] == pytest.approx(before, rel=0.03)


def toward(sim, way, **camera):
    eye = np.array([0, 0, 5.0])
    keys = {"width": 200, "height": 200, "linear": True, "noise": False, "color": False} | camera
    return sim.cameras.view(eye, eye + way, **keys) / 255


def test_the_sun_has_its_size_and_a_glare_that_a_wall_hides(simulate):
    sim = simulate(world__sun={"azimuth_deg": 90, "elevation_deg": 30})
    disc = toward(sim, sim.rover.sun, fov_deg=2, exposure=1e-5)
    assert disc.max() == pytest.approx(1e-5 / 0.00465**2, rel=0.02)
    assert (disc > disc.max() / 2).sum() == pytest.approx(math.pi * (0.00465 / math.radians(0.01)) ** 2, rel=0.03)
    glare = toward(sim, sim.rover.sun, fov_deg=40, exposure=10)[100]
    assert glare[110] > glare[130] > glare[160] > 0
    sim.add_object("wall", shape="box", size=[0.1, 9, 20], position=[4, 0], color=[0, 0, 0])
    assert toward(sim, sim.rover.sun, fov_deg=40, exposure=10).max() == 0


@pytest.mark.parametrize("sun_azimuth_deg", [0, 300])
def test_the_earths_picture_adds_up_to_its_earthshine(simulate, sun_azimuth_deg):
    """Its clouds are made up, and are not even over its face."""
    sim = simulate(
        world__sun={"azimuth_deg": sun_azimuth_deg, "elevation_deg": -10},
        world__earth={"azimuth_deg": 90, "elevation_deg": 30},
    )
    earth = next(light.direction for light in sim.scene.view().lights if light.name == "earth")
    picture, phase = toward(sim, earth, fov_deg=3, exposure=0.8), math.acos(-earth @ sim.rover.sun)
    expected = 0.37 * 0.01657**2 * (math.sin(phase) + (math.pi - phase) * math.cos(phase)) / math.pi
    assert picture.sum() / 0.8 * math.radians(3 / 200) ** 2 / math.pi == pytest.approx(expected, rel=0.15)


def test_the_earth_stood_high_in_the_west_at_the_first_landing(simulate):
    """The site is 23.5° east, and the libration was 7.5° west: so 59° high."""
    sim = simulate(world__time="1969-07-20T20:17:39Z", world__latitude_deg=0.674, world__longitude_deg=23.473)
    x, y, z = sim.scene.view().sky.earth
    assert math.degrees(math.asin(z)) == pytest.approx(59, abs=1) and x < 0 and abs(y) < 0.05


def test_vega_gives_the_electrons_of_magnitude_zero_in_a_long_exposure(simulate):
    sim, (ascension, declination) = simulate(**NIGHT), np.radians([279.23, 38.78])
    way = np.array(
        [np.cos(declination) * np.cos(ascension), np.cos(declination) * np.sin(ascension), np.sin(declination)]
    )
    focal = 100 / math.tan(math.radians(1))
    aperture = math.pi * (focal * 3.75e-6 / 8 / 2) ** 2
    seen = toward(sim, way, fov_deg=2, exposure_time=0.8)[95:105, 95:105].sum() * 30_000
    assert seen == pytest.approx(2.6e-6 * aperture * 4.09e15 * 0.5 * 0.8, rel=0.05)
    assert toward(sim, way, fov_deg=60, exposure_time=0.01).max() == 0


@pytest.mark.parametrize("model", ["rocker-bogie", "lru"])
def test_a_shadowed_crater_floor_is_too_noisy_to_drive_on_until_lamps_are_lit(model):
    crater = {"kind": "crater", "position": [0, 0], "diameter": 100, "depth": 15}
    keys = {"terrain": {"craters": False, "place": [crater]}, "world.sun.elevation_deg": 3, "drive.goal": [3.5, 0]}
    keys |= {"rover.model": model, "rover.heading_deg": 0}
    for count, activity, reason in ((0, "stopped", "too noisy"), (2, "arrived", "")):
        lamps = {
            f"rover.devices.{n}": {"kind": "lamp", "link": "head", "position": [0.02, y, 0.1]}
            for n, y in (("a", 0.15), ("b", -0.15))[:count]
        }
        sim = grouser.Simulation(grouser.load_scenario("moon-traverse", keys | lamps))
        while not sim.ground_station.finished and sim.time < 80:
            sim.rover.sleep(1)
        assert sim.ground_station.status.activity == activity and reason in sim.ground_station.status.reason


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rover__cameras__left": {"exposure": 2, "gain": 2}}, "left.gain: exposure already fixes"),
        ({"rover__cameras__right__exposure_of": "lft"}, "exposure_of.*did you mean 'left'"),
        ({"rover__cameras__left": {"exposure_time": 0.1, "exposure_lag": 1}}, "exposure_lag: is for automatic"),
        (
            {"rover__cameras__left": {"exposure_time": 3, "motion_blur": True}},
            "motion_blur: is followed for at most 1 s",
        ),
        ({"world__optical_depth": 1}, "the Moon has no air"),
        ({"world__planet": "mars", "world__earth": {"elevation_deg": 9}}, "world.earth: is for the Moon"),
        ({"rover__devices__lamp": {"kind": "lamp", "color": [0, 0, 0]}}, "color: is black"),
        ({"rover__devices__lamp": {"kind": "lmap"}}, "did you mean 'lamp'"),
    ],
)
def test_keys_that_contradict_each_other_are_refused(simulate, keys, message):
    with pytest.raises(InputError, match=message):
        simulate(**keys)
