"""Describes commands in words, for the event log."""

import math

from grouser.operations.view import Drive
from grouser.support.settings import Point


def place(point: Point) -> str:
    return f"({point[0]:z.1f}, {point[1]:z.1f})"


def driving(drive: Drive) -> str:
    if not (drive.speed or drive.turn_rate):
        return "Stop"
    turning = f", turning {math.degrees(drive.turn_rate):.0f}°/s" if drive.turn_rate else ""
    crabbing = f", crabbing {math.degrees(drive.crab):.0f}°" if drive.crab else ""
    return f"Drive {drive.speed:z.2f} m/s{turning}{crabbing}"


def leaning(drive: Drive) -> str:
    if drive.speed < 0:
        return "Brake"
    return f"Lean {drive.speed:.0%} ahead and {drive.turn_rate:z.0%} to the left" if any(drive) else "Roll freely"


def posing(angles: dict[str, float | None]) -> str:
    parts = [f"{name} {'free' if angle is None else f'{math.degrees(angle):z.0f}°'}" for name, angle in angles.items()]
    return f"Set {', '.join(parts)}"
