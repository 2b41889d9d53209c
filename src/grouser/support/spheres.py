"""Directions spread over a sphere."""

import math

import numpy as np

from grouser.support.arrays import Floats


def sphere_directions(count: int) -> Floats:
    """Unit vectors spread evenly, on a Fibonacci spiral."""
    z = 1 - 2 * (np.arange(count) + 0.5) / count
    turn = np.arange(count) * math.pi * (3 - math.sqrt(5))
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z])
