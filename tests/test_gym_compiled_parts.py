"""What the vector environment does in kernels, and a single one in Python: ruts' upkeep, noise and lidars."""

import numpy as np
import pytest

from grouser.sensors.timing import generator
from grouser.support.jit import kernel

from .gym_worlds import BOX, FLAT, LIDAR, ROCKY, compare, drive

gym = pytest.importorskip("grouser.gym")

from grouser.gym import batch, rut_store  # noqa: E402
from grouser.gym.random_streams import make_stream, normal, normal_float32, restart, uniform_float32  # noqa: E402

YUTU = {"rover.model": "yutu"}


@pytest.fixture
def services(monkeypatch):
    """The worlds that have returned to Python in a step, each time that one did."""
    seen, run = [], batch.Worlds.run

    def counted(worlds, resumed):
        if (index := run(worlds, resumed)) >= 0:
            seen.append(index)
        return index

    monkeypatch.setattr(batch.Worlds, "run", counted)
    return seen


@kernel
def draw(stream, index, doubles, uniform, singles):
    restart(stream[0], index)
    for place in range(len(doubles)):
        doubles[place] = normal(stream[0])
    for place in range(len(uniform)):
        uniform[place] = uniform_float32(stream[0])
    for place in range(len(singles)):
        singles[place] = normal_float32(stream[0])


def test_a_kernel_draws_the_very_numbers_that_numpy_does():
    random = np.random.default_rng(0)
    for seed in [0, 2**32 - 1, 2**32, 2**63 - 1, *random.integers(2**40, size=10).tolist()]:
        index, ours = int(random.integers(2**31)), (np.zeros(20_000), np.zeros(7, "f4"), np.zeros(20_000, "f4"))
        draw(make_stream(seed, "front"), index, *ours)
        numpy = generator(seed, "front", index)
        theirs = numpy.standard_normal(20_000), numpy.random(7, "f4"), numpy.standard_normal(20_000, "f4")
        np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("room", [None, 600])
def test_a_rover_that_returns_along_its_ruts_moves_and_sees_as_a_single_one_does(room, monkeypatch, services):
    """With little room, its tiles go to the database and come back, and the buffer has to grow."""
    if room:
        monkeypatch.setattr(rut_store, "_NODES", room)
        monkeypatch.setattr(rut_store, "_ENTRIES", 2)
        monkeypatch.setattr(rut_store, "_LEEWAY", 1.5)
    lidar = LIDAR | {"range": [0.3, 7], "vertical_fov_deg": [-40, -14], "horizontal_fov_deg": [170, 190], "samples": 60}
    options = {"overrides": FLAT | YUTU | {"rover.devices.lidar": lidar, "rover.heading_deg": 200}, "period": 1}
    envs, single = gym.RoverVectorEnv(1, **options), gym.RoverEnv(**options)
    envs.reset(seed=3)
    single.reset(seed=3)
    for action in 12 * [[1, 0.01]] + 10 * [[-1, -0.02]]:
        ours, theirs = envs.step([action])[0], single.step(action)[0]
        np.testing.assert_allclose(ours["lidar_ranges"][0], theirs["lidar_ranges"], rtol=3e-7)
    assert bool(services) == bool(room)
    ours, theirs = (one.scene.first.engine for one in (envs.simulations[0], single.simulation))
    np.testing.assert_equal(ours.data.qpos, theirs.data.qpos)
    assert ours.ruts.all_tiles() == theirs.ruts.all_tiles() > ours.ruts.tiles_in_window()
    for tile in theirs.ruts.all_tiles():
        assert ours.ruts.tile(tile).tobytes() == theirs.ruts.tile(tile).tobytes()
    assert ours.ruts.window.activity["tallest"] == theirs.ruts.window.activity["tallest"]


def test_python_has_no_part_in_steps_with_lidars_and_a_height_scan(services):
    slow = LIDAR | {"rate": 7, "delay": 0.05, "noise": 0.02, "resolution": 0.01, "grazing_deg": 70}
    on_a_wheel = LIDAR | {"link": "front_left_wheel", "position": [0, 0.2, 0], "range": [0.05, 3], "skew": False}
    keys = ROCKY | YUTU | {"rover.devices": {"slow": slow, "turning": on_a_wheel}, "terrain.place": [BOX]}
    compare(15, [1, 0.1], overrides=keys, height_scan=True)
    assert not services


@pytest.mark.parametrize(
    ("lidar", "duration"), [({"delay": 0.07}, 0.85), ({}, 0.85), ({"rate": 5.5}, 0.8), ({"delay": 0.3}, 1)]
)
def test_an_episodes_last_sweep_and_a_late_one_see_the_ruts_of_their_triggers(lidar, duration):
    down = LIDAR | {"vertical_fov_deg": [-20, -8], "position": [0, 0, -0.25], "channels": 16, "range": [0.01, 2]}
    compare(7, [1, 0], overrides=FLAT | YUTU | {"rover.devices.lidar": down | lidar, "duration": duration})


def test_a_lidar_is_compiled_beside_a_device_that_python_reads(monkeypatch):
    devices, compiled, find = {"gyro": {"kind": "imu"}, "lidar": LIDAR}, set(), batch.lidar_columns

    def recorded(*arguments):
        compiled.update(columns := find(*arguments))
        return columns

    monkeypatch.setattr(batch, "lidar_columns", recorded)
    compare(4, overrides=FLAT | YUTU | {"rover.devices": devices})
    assert compiled == {"lidar"}


def test_a_resets_options_may_change_which_lidars_are_compiled():
    keys, changes = (
        FLAT | YUTU | {"rover.devices": {"a": LIDAR, "b": LIDAR | {"samples": 5}}},
        {"rover.devices.a.delay": 1},
    )
    envs, single = gym.RoverVectorEnv(1, overrides=keys), gym.RoverEnv(None, keys)
    envs.reset(seed=1, options=changes)
    single.reset(seed=1, options=changes)
    ours, theirs = envs.step([[1, 0]])[0], single.step([1, 0])[0]
    assert all(ours[key][0] == pytest.approx(theirs[key], rel=3e-7, abs=1e-11) for key in theirs)


def test_a_lidar_gets_room_for_more_rocks(monkeypatch, services):
    from grouser.gym import lidars

    made = lidars.Lidars.__init__

    def cramped(self, *arguments):
        made(self, *arguments)
        self._clipmaps = [lidars.empty_clipmap(LIDAR["range"][1], rocks_per_tile=1)]

    monkeypatch.setattr(lidars.Lidars, "__init__", cramped)
    compare(2, overrides=ROCKY | YUTU | {"rover.devices.lidar": LIDAR})
    assert services


def test_what_is_too_near_for_a_lidar_reads_as_no_return():
    keys = FLAT | YUTU | {"rover.devices.lidar": LIDAR | {"range": [3.5, 4]}}
    for seen, *_ in drive(gym.RoverVectorEnv(1, overrides=keys), 1):
        assert not seen["lidar_ranges"].any()
