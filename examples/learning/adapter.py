"""A Grouser vector environment as Stable-Baselines3 wants one: `PPO("MultiInputPolicy", Adapter(envs))`."""

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv


class Adapter(VecEnv):
    """Make `envs` with autoreset_mode="SameStep".

    `features` may turn an observation, or a batch of them, into a float32 array, which is for "MlpPolicy".
    """

    def __init__(self, envs, features=None):
        if envs.metadata["autoreset_mode"] != AutoresetMode.SAME_STEP:
            raise ValueError('Stable-Baselines3 needs autoreset_mode="SameStep"')
        self.envs, self.features, space = envs, features or dict, envs.single_observation_space
        if features:
            space = spaces.Box(-np.inf, np.inf, features(space.sample()).shape, np.float32)
        super().__init__(envs.num_envs, space, envs.single_action_space)

    def reset(self):
        observations, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        return self.features(observations)

    def step_async(self, actions):
        self._actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(terminated | truncated):
            infos[index] = {
                "terminal_observation": self.features(info["final_obs"][index]),
                "TimeLimit.truncated": bool(truncated[index] and not terminated[index]),
                "is_success": info["final_info"]["outcome"][index] == "reached",
            }
        return self.features(observations), rewards.astype(np.float32), terminated | truncated, infos

    def close(self):
        self.envs.close()

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False for _ in self._get_indices(indices)]

    def set_attr(self, attr_name, value, indices=None):
        raise NotImplementedError("the worlds are not separate environments")

    def env_method(self, method_name, *method_args, indices=None, **method_kwargs):
        raise NotImplementedError("the worlds are not separate environments")
