"""Holds the compiled vector environment to Gymnasium's own loop over single environments."""

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")
gym = pytest.importorskip("grouser.gym")

ID = "grouser.gym:GrouserVector-v0"
FLAT = {"terrain.source": "flat"}
ROCKY = {"terrain.rocks": {"coverage": 0.15, "max_diameter": 0.3}}
RANDOM = {"mass_factor": [0.5, 2], "world.soil": ["grc-1", "dry-sand"], "world.soil.friction_angle_deg": [25, 35]}
LIDAR = {"kind": "lidar", "channels": 4, "samples": 24, "range": [0.3, 4], "position": [0, 0, 1.5]}
LIDAR |= {"vertical_fov_deg": [-60, -35]}
BOX = {"kind": "box", "position": [2.5, 0.3], "size": [0.6, 0.8, 0.12]}


def assert_alike(ours, theirs):
    """The physics is the same machine code. Readings and rewards are summed in another order."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_alike(ours[key], theirs[key])
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        np.testing.assert_allclose(ours, theirs, rtol=3e-7, atol=1e-11)
    else:
        assert ours == theirs


def drive(envs, steps, action=None):
    """What a reset and some steps return. Without an `action` they are random, and mostly forward."""
    random, results = np.random.default_rng(0), [envs.reset(seed=7)]
    for step in range(steps):
        actions = random.uniform(-0.6, 1.2, envs.action_space.shape) * (step != 2)
        results.append(envs.step(actions if action is None else np.tile(action, (envs.num_envs, 1))))
    return tuple(results)


def compare(steps, action=None, mode="NextStep", **options):
    native = gymnasium.make_vec(ID, 2, autoreset_mode=mode, **options)
    plain = gymnasium.make_vec(ID, 2, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, gym.RoverVectorEnv)
    assert (native.observation_space, native.action_space) == (plain.observation_space, plain.action_space)
    results = drive(native, steps, action)
    assert_alike(results, drive(plain, steps, action))
    assert all(result[0] in native.observation_space for result in results)
    return results
