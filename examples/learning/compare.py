"""Score a policy from train.py against the best constant command, and draw its curve: python compare.py FOLDER

The constant is chosen on one set of seeds, and all are scored on another. Training draws only seeds under 2**31.
"""

import itertools
import pickle
import sys
from pathlib import Path

import gymnasium
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from stable_baselines3 import PPO
from train import AHEAD, TASK, features

SEARCH_SEEDS, TEST_SEEDS = range(2**31, 2**31 + 32), range(2**32, 2**32 + 300)
SPEEDS, TURNS = (0.5, 0.8, 1.0), (-0.1, -0.03, -0.01, 0.0, 0.01, 0.03, 0.1)
WORLDS = 4


def play(envs, policy, seeds):
    """Each seed's return, and whether it reached the line."""
    waiting, returns, reached = itertools.cycle(seeds), {}, {}
    observations, _ = envs.reset(seed=[next(waiting) for _ in range(WORLDS)])
    totals = np.zeros(WORLDS)
    while len(returns) < len(seeds):
        observations, rewards, terminated, truncated, info = envs.step(policy(observations))
        totals += rewards
        if (ended := terminated | truncated).any():
            for index in np.flatnonzero(ended):
                returns[info["seed"][index]], totals[index] = totals[index], 0.0
                reached[info["seed"][index]] = info["outcome"][index] == "reached"
            following = [next(waiting) if one else None for one in ended]
            observations, _ = envs.reset(seed=following, options={"reset_mask": ended})
    return np.array([returns[seed] for seed in seeds]), np.array([reached[seed] for seed in seeds])


def constant(command):
    return lambda observations: np.tile(command, (WORLDS, 1))


def uphill(observations):
    """Full speed, and steer back whenever the slope turns the rover."""
    w, x, y, z = observations["pose"][:, 3:].T
    return np.c_[np.ones(WORLDS), -1.5 * np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))]


def learned(folder):
    model, scales = PPO.load(folder / "policy", device="cpu"), pickle.loads((folder / "scales.pkl").read_bytes())
    return lambda seen: AHEAD + model.predict(scales.normalize_obs(features(seen)), deterministic=True)[0]


def mean(values):
    return f"{values.mean():.2f} ± {1.96 * stats.sem(values):.2f} m"


def draw(folder, scores):
    returns, lengths = np.loadtxt(folder / "monitor.csv", delimiter=",", skiprows=2, usecols=(0, 1)).T
    window = min(300, len(returns))
    steps, means = lengths.cumsum()[window - 1 :] / 1000, np.convolve(returns, np.ones(window) / window, "valid")
    figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
    axes.plot(steps, means, label=f"PPO while it explores, over {window} episodes")
    for name, color in (("PPO", "C0"), ("Best constant", "C1")):
        middle, error = scores[name][0].mean(), 1.96 * stats.sem(scores[name][0])
        axes.axhline(middle, color=color, linestyle="--", label=f"{name} on held-out seeds, with its 95 % interval")
        axes.axhspan(middle - error, middle + error, color=color, alpha=0.15, linewidth=0)
    axes.set(xlabel="Thousands of steps", ylabel="Return [m], of at most 12", xlim=(0, None))
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(folder / "curve.png", dpi=110)


def compare(folder):
    envs = gymnasium.make_vec(TASK, num_envs=WORLDS, autoreset_mode="Disabled")
    grid = {one: play(envs, constant(one), SEARCH_SEEDS)[0].mean() for one in itertools.product(SPEEDS, TURNS)}
    best = max(grid, key=grid.get)
    print(f"The best of {len(grid)} constant commands is {best}. The intervals are 95 %.")
    policies = {"Best constant": constant(best), "Steering uphill": uphill, "PPO": learned(folder)}
    scores = {name: play(envs, policy, TEST_SEEDS) for name, policy in policies.items()}
    for name, (returns, reached) in scores.items():
        low, high = stats.binomtest(int(reached.sum()), len(reached)).proportion_ci(method="wilson")
        print(f"{name}: {mean(returns)}; reached {reached.sum()} of {len(reached)} ({low:.0%} to {high:.0%})")
    for name in ("Best constant", "Steering uphill"):
        (ours, won), (theirs, they_won) = scores["PPO"], scores[name]
        alone = f"only PPO reached {(won & ~they_won).sum()}, and only the other {(they_won & ~won).sum()}"
        print(f"PPO less {name.lower()}, seed by seed: {mean(ours - theirs)}; {alone}")
    draw(folder, scores)


if __name__ == "__main__":
    compare(Path(sys.argv[1]))
