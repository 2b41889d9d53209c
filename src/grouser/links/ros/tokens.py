"""Names that ROS accepts, each used once."""

import re


def ros_token(name: str) -> str:
    """A part of a topic's name has letters, digits and single underscores, and starts with a letter."""
    token = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return token if token[:1].isalpha() else f"x{token}"


def claim(name: str, taken: set[str]) -> str:
    """`name`, with a number after it if it is taken. It is taken from then on."""
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name}_{number}"
    taken.add(unique)
    return unique
