"""Describes commands in words, for the event log."""

import math

from grouser.operations.commands import ArmStep, Grip, Jog, Release
from grouser.support.settings import Point

_SHIFTS = ("ahead", "back"), ("left", "right"), ("up", "down")


def place(point: Point) -> str:
    return f"({point[0]:z.1f}, {point[1]:z.1f})"


def posing(angles: dict[str, float | None]) -> str:
    parts = [f"{name} {'free' if angle is None else f'{math.degrees(angle):z.0f}°'}" for name, angle in angles.items()]
    return f"Set {', '.join(parts)}"


def arm_step(step: ArmStep) -> str:
    if isinstance(step, Jog):
        parts = [f"{100 * abs(by):.4g} cm {ways[by < 0]}" for by, ways in zip(step.shift, _SHIFTS, strict=True) if by]
        parts += [f"{math.degrees(by):.4g}° about {axis}" for by, axis in zip(step.turn, "xyz", strict=True) if by]
        return f"Jog {', '.join(parts)}"
    if isinstance(step, Grip):
        return "Grip" if step.share == 1 else f"Grip with {100 * step.share:.0f} % of the force"
    return "Let go" if isinstance(step, Release) else "Stow"
