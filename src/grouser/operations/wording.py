"""Describes commands in words, for the event log."""

import math

from grouser.support.settings import Point


def place(point: Point) -> str:
    return f"({point[0]:z.1f}, {point[1]:z.1f})"


def posing(angles: dict[str, float | None]) -> str:
    parts = [f"{name} {'free' if angle is None else f'{math.degrees(angle):z.0f}°'}" for name, angle in angles.items()]
    return f"Set {', '.join(parts)}"
