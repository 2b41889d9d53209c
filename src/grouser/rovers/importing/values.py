"""Numbers in the attributes of XML elements."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_LARGEST = 1e9


def numbers(element: Element | None, key: str, default: Sequence[float], lenient: bool = False) -> Floats:
    """As many numbers as `default` has. `lenient` lets through those that are huge or not finite, for later repair.

    CAD exporters write decimal commas in some locales, and people put commas between numbers. The count tells which.
    """
    text = "" if element is None else element.get(key, "").strip().replace("−", "-")
    if element is None or not text:
        return np.array(default, float)
    decimal_commas = [] if re.search(r",(\s|$)", text) else text.replace(",", ".").split()
    for words in (decimal_commas, re.split(r"[\s,;]+", text)):
        try:
            values = np.array([float(word) for word in words])
        except ValueError:
            continue
        if len(values) == len(default) and (lenient or (abs(values) < _LARGEST).all()):
            return values
    wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers, with spaces between"
    raise InputError(f'<{element.tag} {key}="{text[:60]}"> must be {wanted}')


def number(element: Element | None, key: str, default: float, lenient: bool = False) -> float:
    return float(numbers(element, key, (default,), lenient)[0])
