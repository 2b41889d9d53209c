"""Numbers and booleans in XML elements."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.rovers.importing.unread import Node
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

TRUE, FALSE = ("true", "1"), ("false", "0")
#: The names of an inertia matrix's nine entries in URDF and SDF, row by row.
INERTIA_KEYS = [f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz"]
_LARGEST = 1e9


def parse_numbers(text: str, count: int, lenient: bool = False) -> Floats | None:
    """`count` numbers, if the text is that. `lenient` lets through those that are huge or not finite, for later repair.

    CAD exporters write decimal commas in some locales, and people put commas between numbers. The count tells which.
    """
    text = text.replace("−", "-")
    decimal_commas = [] if re.search(r",(\s|$)", text) else text.replace(",", ".").split()
    for words in (decimal_commas, re.split(r"[\s,;]+", text)):
        try:
            values = np.array([float(word) for word in words])
        except ValueError:
            continue
        if len(values) == count and (lenient or (abs(values) < _LARGEST).all()):
            return values
    return None


def expected_numbers(count: int) -> str:
    """What `parse_numbers` accepts, in words for an error message."""
    return "a finite number" if count == 1 else f"{count} finite numbers, with spaces between"


def numbers(element: Node | None, key: str, default: Sequence[float], lenient: bool = False) -> Floats:
    """As many numbers from an attribute as `default` has."""
    if element is None or not (text := element.get(key)):
        return np.array(default, float)
    if (values := parse_numbers(text, len(default), lenient)) is not None:
        return values
    raise InputError(f'<{element.tag} {key}="{text[:60]}"> must be {expected_numbers(len(default))}')


def number(element: Node | None, key: str, default: float, lenient: bool = False) -> float:
    return float(numbers(element, key, (default,), lenient)[0])


def rotation_from_xyzw(quaternion: Floats) -> Floats | None:
    """The rotation of a quaternion of any length but zero."""
    return Rotation.from_quat(quaternion).as_matrix() if np.linalg.norm(quaternion) > 1e-9 else None
