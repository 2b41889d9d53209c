"""Gymnasium environments over any scenario: `gymnasium.make("grouser.gym:Grouser-v0", scenario="lru-yard")`."""

import math
from typing import Any

try:
    import gymnasium
except ImportError as error:
    raise ImportError('grouser.gym needs Gymnasium; in Grouser\'s folder, run: pip install ".[gym]"') from error

from grouser.gym.single import RoverEnv
from grouser.gym.vector import RoverVectorEnv

__all__ = ["RoverEnv", "RoverVectorEnv"]

_ENTRY_POINTS: dict[str, Any] = {
    "entry_point": "grouser.gym:RoverEnv",
    "vector_entry_point": "grouser.gym.vector:make_vector_env",
}
_SANDY_SLOPE = {
    "scenario": "sandy-slope",
    "period": 0.5,
    "height_scan": [
        [[distance * math.cos(bearing), distance * math.sin(bearing)] for distance in (0.8, 1.6, 2.4, 3.2, 4.0)]
        for bearing in map(math.radians, range(-80, 81, 20))
    ],
    "randomize": {
        "mass_factor": [0.8, 1.2],
        "world.soil.friction_angle_deg": [26, 31],
        "world.soil.kphi": [1.2e6, 1.9e6],
    },
}

# With a vector entry point, `make_vec` refuses the `wrappers` and `vector_kwargs` that programs give it for this id.
gymnasium.register("Grouser-v0", _ENTRY_POINTS["entry_point"])
gymnasium.register("GrouserVector-v0", **_ENTRY_POINTS)
gymnasium.register("SandySlope-v0", kwargs=_SANDY_SLOPE, **_ENTRY_POINTS)
