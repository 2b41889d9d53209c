"""The compiled vector environment is held to Gymnasium's own loop over single environments."""

import dataclasses
import threading

import numpy as np
import pytest

import grouser
from grouser import InputError

from .gym_worlds import BOX, FLAT, ID, LIDAR, RANDOM, ROCKY, assert_alike, compare, drive

gymnasium = pytest.importorskip("gymnasium")
gym = pytest.importorskip("grouser.gym")


def outcomes(results):
    return {one for *_, info in results for one in info.get("final_info", info)["outcome"]} - {None}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_it_gives_what_single_environments_give_through_several_episodes(mode):
    keys = ROCKY | {"duration": 3.1, "terrain.place": [BOX | {"position": [1.5, 0]}]}
    assert outcomes(compare(25, mode=mode, overrides=keys, period=0.3, height_scan=True, randomize=RANDOM)) == {
        "completed"
    }


@pytest.mark.parametrize(
    "options",
    [
        {"overrides": {"rover.model": "lru-arm"}, "actions": "motors"},
        {"overrides": FLAT | {"rover.contact": "rigid"}, "randomize": {"terrain.slope_deg": [-9, 9]}},
        {"overrides": {"rover.steering": "skid", "drive.goal": [5, 5]}, "truth": False, "max_episode_steps": 3},
        {"overrides": {"sensors.imu": {"rate": 33, "delay": 0.04}, "sensors.encoders": {"rate": 70, "noise": 0.1}}},
        {"overrides": {"rover.devices.lidar": LIDAR | {"noise": 0.01}, "duration": 1, "rover.model": "yutu"}},
    ],
)
def test_it_does_so_with_other_rovers_actions_and_sensors(options):
    compare(8, **options)


def test_it_follows_waypoints_to_the_goal():
    keys = FLAT | {"drive": {"waypoints": [[1, 0], [2, 0.1]], "goal": [1.9, 0], "tolerance": 0.25}}
    assert outcomes(compare(10, [1, 0], overrides=keys, period=0.5)) == {"reached"}


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({"terrain.size": [3, 3]}, "out_of_bounds"),
        ({"terrain.slope_deg": 25, "world.soil": "toyoura", "drive.stuck_after": 1}, "stuck"),
    ],
)
def test_a_mishap_ends_an_episode(keys, outcome):
    assert outcomes(compare(5, [1, 0], overrides=FLAT | keys, period=1)) == {outcome}


def test_a_world_that_diverges_is_blank_and_starts_again():
    envs = gym.RoverVectorEnv(2, overrides=FLAT)
    envs.reset(seed=1)
    envs.simulations[0].scene.first.engine.data.qvel[0] = 1e6
    seen, rewards, terminated, _, info = envs.step(np.ones((2, 2)))
    assert (info["outcome"].tolist(), terminated.tolist(), rewards[0]) == (["diverged", None], [True, False], 0)
    assert not seen["pose"][0].any()
    envs.step(np.ones((2, 2)))
    assert envs.step(np.ones((2, 2)))[1][0] > 0


def test_a_reward_function_is_called_in_the_callers_thread():
    callers = set()

    def reward(simulation):
        callers.add(threading.current_thread())
        return -simulation.truth.power

    compare(6, overrides=FLAT | {"duration": 0.6}, reward=reward)
    assert callers == {threading.current_thread()}


def test_the_number_of_threads_changes_nothing():
    options = {"overrides": {"duration": 2}, "autoreset_mode": "SameStep"}
    one, three = (drive(gymnasium.make_vec("SandySlope-v0", 5, threads=count, **options), 10) for count in (1, 3))
    for first, second in zip(one, three, strict=True):
        np.testing.assert_equal(first[:-1], second[:-1])
    assert_alike(one, three)


def test_an_episode_owes_nothing_to_those_before_it():
    envs = gym.RoverVectorEnv(1, overrides=ROCKY, period=1, randomize=RANDOM)
    first = drive(envs, 8, [1, 0.1])
    envs.reset(seed=2, options={"terrain.roughness": 0.05})
    envs.reset()
    envs.step([[-1, 1]])
    np.testing.assert_equal(drive(envs, 8, [1, 0.1]), first)


def test_a_terrain_file_is_read_once_and_still_gets_each_seeds_detail(tmp_path):
    np.save(path := tmp_path / "site.npy", np.random.default_rng(1).normal(0, 0.05, (20, 20)))
    keys = ROCKY | {
        "terrain.source": str(path),
        "terrain.cell_size": [1, 1],
        "terrain.roughness": 0.02,
        "duration": 0.4,
    }
    compare(4, overrides=keys, height_scan=True)
    envs = gym.RoverVectorEnv(2, overrides=keys)
    path.write_bytes(b"")
    assert np.ptp(envs.reset(seed=1)[0]["pose"][:, 2]) > 0


def test_fixed_objects_are_kept_among_each_seeds_rocks():
    crate = {"shape": "box", "size": [0.3, 0.3, 0.1], "position": [1.2, -0.5]}
    keys = FLAT | ROCKY | {"terrain.place": [BOX | {"position": [1.3, 0.5]}], "objects.crate": crate, "duration": 1}
    compare(5, [1, 0], overrides=keys, period=0.5, height_scan=True)


def test_chosen_worlds_can_be_reset_by_hand():
    envs = gym.RoverVectorEnv(2, overrides=FLAT, autoreset_mode="Disabled", max_episode_steps=2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.ones((2, 2)))
    start, _ = envs.reset(seed=[4, 9])
    moved, *_ = envs.step(np.ones((2, 2)))
    seen, info = envs.reset(seed=[4, None], options={"reset_mask": np.array([True, False])})
    np.testing.assert_equal(seen["imu"], [start["imu"][0], moved["imu"][1]])
    assert info["_seed"].tolist() == [True, False]
    assert envs.step(np.ones((2, 2)))[3].tolist() == [False, True]
    with pytest.raises(gymnasium.error.ResetNeeded, match="reset_mask"):
        envs.step(np.ones((2, 2)))


def test_the_height_scan_is_the_soil_with_its_ruts_or_whatever_stands_on_it():
    points = np.random.default_rng(2).uniform(-1.5, 1.5, (30, 20, 2))
    keys = ROCKY | {"terrain.place": [BOX], "rover.heading_deg": 25}
    envs = gym.RoverVectorEnv(1, overrides=keys, period=1, height_scan=points)
    scan, (simulation,) = drive(envs, 3, [1, 0.1])[-1][0]["height_scan"][0], envs.simulations
    (x, y, z), ground = simulation.truth.position, simulation.scene.ground
    places = complex(x, y) + (points[..., 0] + 1j * points[..., 1]).ravel() * np.exp(1j * simulation.truth.heading)
    view = simulation.scene.view()
    view._rovers = {}  # the scan looks through the rover
    hits = view.cast_rays(np.c_[places.real, places.imag, np.full(len(places), z + 5)], [0, 0, -1], 10)
    soil, undisturbed = ground.height(places.real, places.imag), ground.undisturbed_height(places.real, places.imag)
    is_covered = z + 5 - hits.distance > soil + 1e-3
    assert is_covered.sum() > 20 and "box-0" in hits.name and (abs(soil - undisturbed) > 0.003).sum() > 20
    assert scan.ravel() == pytest.approx(np.where(is_covered, 5 - hits.distance, soil - z), abs=1e-3)


def test_a_lidars_ranges_are_those_of_exact_rays():
    lidar = LIDAR | {"skew": False, "grazing_deg": 0}
    envs = gym.RoverVectorEnv(1, overrides=ROCKY | {"rover.devices.lidar": lidar}, period=1)
    ranges, (simulation,) = drive(envs, 3, [1, 0.1])[-1][0]["lidar_ranges"][0], envs.simulations
    a, e = np.meshgrid(np.radians(np.arange(-180, 180, 15)), np.radians(np.linspace(-60, -35, 4)))
    ways, X_WB = np.stack([np.cos(e) * np.cos(a), np.cos(e) * np.sin(a), np.sin(e)], -1), simulation.truth.pose
    exact = simulation.scene.view().cast_rays((X_WB @ [0, 0, 1.5, 1])[:3], ways.reshape(-1, 3) @ X_WB[:3, :3].T, 4)
    assert np.isfinite(exact.distance).mean() > 0.9
    # The lidar's grid of 6 cm cuts the corners of the ground's finest detail.
    assert ranges.ravel() == pytest.approx(np.nan_to_num(exact.distance, posinf=0), abs=0.005)


def test_what_is_drawn_is_reported_and_is_the_rover_and_the_soil_of_the_episode(monkeypatch):
    envs = gym.RoverVectorEnv(3, overrides=FLAT, randomize=RANDOM)
    envs.reset(seed=0)
    drawn = envs.reset(seed=1)[1]["randomized"]
    assert len(set(drawn["mass_factor"])) == 3 and (abs(drawn["world.soil.friction_angle_deg"] - 30) <= 5).all()
    for simulation, factor in zip(envs.simulations, drawn["mass_factor"], strict=True):
        weight = 140 * factor * simulation.rover.gravity
        assert sum(wheel.load for wheel in simulation.truth.wheels.values()) == pytest.approx(weight, rel=1e-3)

    def load_denser(settings):
        rover, k = grouser.rovers.load.load_rover(settings), drawn["mass_factor"][0]
        links = (dataclasses.replace(one, mass=k * one.mass, inertia=k * one.inertia) for one in rover.links)
        return dataclasses.replace(rover, links=tuple(links))

    monkeypatch.setattr("grouser.simulation.assembly.load_rover", load_denser)
    soil = {"base": drawn["world.soil"][0], "friction_angle_deg": drawn["world.soil.friction_angle_deg"][0]}
    built = gym.RoverEnv(None, FLAT | {"world.soil": soil})
    built.reset(seed=1)
    for _ in range(5):
        ours, theirs = envs.step(np.full((3, 2), 0.7))[0], built.step(np.full(2, 0.7))[0]
        assert all(ours[key][0] == pytest.approx(theirs[key], abs=1e-5) for key in theirs)


def test_an_override_at_a_reset_is_not_drawn_over():
    env = gym.RoverEnv(None, FLAT, randomize=RANDOM)
    _, info = env.reset(seed=1, options={"world.soil.friction_angle_deg": 40})
    assert (list(info["randomized"]), env.simulation.scenario.world.soil.friction_angle_deg) == (["mass_factor"], 40)


def test_the_soil_decides_the_sandy_slope():
    def climbed(**keys):
        envs = gymnasium.make_vec("SandySlope-v0", 3, overrides=keys, randomize=None, height_scan=None, period=60)
        return drive(envs, 1, [1, 0])[1][1]

    assert climbed().min() < 8 < 12 < climbed(**{"rover.contact": "rigid"}).min()


@pytest.mark.parametrize(
    ("scenario", "keys", "reason"),
    [
        ("tumbleweed", {}, "a rover without wheels"),
        (None, FLAT | {"rover.model": "lru", "rovers.other.position": [5, 0]}, "several rovers"),
        (None, FLAT | {"objects.ball": {"shape": "box", "size": [1, 1, 1], "mass": 1, "position": [4, 0]}}, "move"),
        (None, {"terrain.rocks.loose": True}, "loose rocks"),
        (None, FLAT | {"faults": [{"time": 1, "target": "imu", "kind": "dropout"}]}, "faults"),
        (None, FLAT | {"rover.power.battery_wh": 100}, "a battery"),
        (None, FLAT | {"sensors.imu.rate": 2}, "imu, at 2 Hz"),
    ],
)
def test_what_the_compiled_loop_cannot_step_is_named(scenario, keys, reason):
    with pytest.raises(InputError, match=reason):
        gym.RoverVectorEnv(2, scenario=scenario, overrides=keys)


def test_make_vec_then_warns_and_steps_single_environments():
    faults = [{"time": 0.1, "target": "imu", "kind": "dropout"}]
    with pytest.warns(UserWarning, match="cannot step .*faults"):
        envs = gymnasium.make_vec(ID, 2, overrides=FLAT | {"faults": faults}, autoreset_mode="SameStep", threads=2)
    assert envs.metadata["autoreset_mode"] == gymnasium.vector.AutoresetMode.SAME_STEP
    assert not drive(envs, 1)[1][0]["imu"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_envs": 0}, "num_envs must be"),
        ({"threads": 1.5}, "threads must be"),
        ({"autoreset_mode": "same_step"}, "did you mean 'SameStep'"),
        ({"reward": 1.0}, "reward must be a function"),
        ({"randomise": {}}, "did you mean 'randomize'"),
        ({"max_episode_step": 5}, "did you mean 'max_episode_steps'"),
        ({"randomize": {"world.soil.cohesoin": [0, 1]}}, "did you mean 'world.soil.cohesion'"),
        ({"randomize": {"mass_factor": [2, 1]}}, r"\[least, most\]"),
        ({"randomize": {"mass_factor": [0, 1]}}, "must lie within"),
        ({"randomize": {"world.soil.friction_angle_deg": [30, 80]}}, "randomize: .*friction_angle_deg"),
        ({"randomize": {"world.soil": "grc-1"}}, "must list"),
        ({"randomize": {"world.soil.kphi": [1e6, 2e6]}, "overrides": {"rover.contact": "rigid"}}, "is not used"),
        ({"randomize": {"mass_factor": [1, 2]}, "scenario": "tumbleweed"}, "for rovers with wheels"),
        ({"randomize": RANDOM, "overrides": {"world.soil": "grc-1"}}, "randomize draws world.soil over it"),
        ({"randomize": RANDOM, "overrides": {"world": {"soil": {"cohesion": 900}}}}, "world.soil.cohesion: randomize"),
        ({"height_scan": [1, 2, 3]}, "height_scan must be"),
        ({"height_scan": [[np.nan, 0]]}, "height_scan must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gym.RoverVectorEnv(**options)


def test_bad_actions_seeds_and_reset_options_are_refused():
    envs = gym.RoverVectorEnv(2, overrides=FLAT)
    envs.reset(seed=1)
    with pytest.raises(InputError, match=r"shape \(2, 2\)"):
        envs.step(np.ones(2))
    with pytest.raises(InputError, match="a list of 2"):
        envs.reset(seed=[1])
    with pytest.raises(InputError, match="change the actions or the observations"):
        envs.reset(options={"rover.model": "lru"})
    with pytest.raises(InputError, match="loose rocks"):
        envs.reset(options={"terrain.rocks": {"loose": True}})
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.ones((2, 2)))


def test_the_first_id_still_takes_wrappers_in_gymnasiums_own_loop():
    wrappers = [gymnasium.wrappers.FlattenObservation]
    envs = gymnasium.make_vec("grouser.gym:Grouser-v0", 2, wrappers=wrappers, overrides=FLAT)
    assert isinstance(envs, gymnasium.vector.SyncVectorEnv) and envs.reset(seed=1)[0].ndim == 2


@pytest.mark.parametrize("kind", ["RoverEnv", "RoverVectorEnv"])
def test_a_render_mode_that_renders_nothing_is_named(kind):
    with pytest.warns(UserWarning, match="'rgb' renders nothing; the only one is 'rgb_array'"):
        getattr(gym, kind)(overrides=FLAT, render_mode="rgb").close()
