"""Checks that a place in a scenario is within the terrain's edges."""

from grouser.support.errors import InputError
from grouser.world.ground import Ground


def is_off_map(ground: Ground, x: float, y: float) -> bool:
    return abs(x) > ground.size[0] / 2 or abs(y) > ground.size[1] / 2


def check_on_map(ground: Ground, x: float, y: float, key: str, hint: str = "") -> None:
    if is_off_map(ground, x, y):
        limits = f"x within ±{ground.size[0] / 2:g} m and y within ±{ground.size[1] / 2:g} m"
        raise InputError(f"{key}: [{x:g}, {y:g}] is off the map; keep {limits}{hint}")
