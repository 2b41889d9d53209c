"""Train Stable-Baselines3's PPO to climb the sandy slope: python train.py FOLDER [STEPS [SEED]]

It needs `pip install stable-baselines3`. compare.py then scores what is in the folder.
"""

import contextlib
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
from adapter import Adapter
from scipy.spatial.transform import Rotation
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

TASK = "grouser.gym:SandySlope-v0"
AHEAD = np.array([1.0, 0.0])  # is added to each action, so that the policy starts out by driving at the slope
SETTINGS = {"n_steps": 96, "batch_size": 512, "gamma": 0.98, "gae_lambda": 0.9, "use_sde": True, "sde_sample_freq": 6}


def features(seen):
    """Of one world or of many: the rises along each ray of the scan, the attitude, the velocity and the way made."""
    scan, attitude = seen["height_scan"], Rotation.from_quat(seen["pose"][..., 3:], scalar_first=True)
    rises = np.diff(scan, prepend=scan[..., [0, -1], :1].mean(axis=-2, keepdims=True).repeat(9, axis=-2))
    parts = attitude.as_euler("ZYX"), attitude.inv().apply(seen["twist"][..., :3]), seen["pose"][..., :1]
    return np.concatenate([rises.reshape(*scan.shape[:-2], -1), *parts], axis=-1, dtype=np.float32)


class Climber(Adapter):
    def step_async(self, actions):
        super().step_async(actions + AHEAD)


def train(folder, steps=330_000, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # the network is small, and idle threads would spin on the worlds' cores
    began = time.process_time()
    envs = Climber(gymnasium.make_vec(TASK, num_envs=32, autoreset_mode="SameStep"), features)
    envs = VecNormalize(VecMonitor(envs, str(folder / "monitor.csv")), gamma=SETTINGS["gamma"])
    options = {"policy_kwargs": {"log_std_init": -2.7}, "seed": seed, "verbose": 1, "device": "cpu"}
    model = PPO("MlpPolicy", envs, lambda left: 4e-4 * left, **SETTINGS, **options)
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C keeps what has been learned
        model.learn(steps, log_interval=5)
    model.save(folder / "policy")
    envs.save(folder / "scales.pkl")
    print(f"{model.num_timesteps:,} steps took {(time.process_time() - began) / 60:.1f} minutes of processor time")


if __name__ == "__main__":
    train(Path(sys.argv[1]), *map(int, sys.argv[2:]))
