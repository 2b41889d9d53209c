"""The errors that Grouser shows to its users, and the nearest-name hint that goes with them."""

import difflib
from collections.abc import Iterable

_ALIKE, _VERY_ALIKE = 0.65, 0.82  # shares of two names' letters that match in order


class GrouserError(Exception):
    """Any failure that Grouser explains in its message, such as a full disk."""


class InputError(GrouserError, ValueError):
    """A `GrouserError` and `ValueError` for bad input. The message names the file, the key and the fix."""


class InputWarning(UserWarning):
    """Part of a file is left out. The command line prints it as a note."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the nearest name that exists, or else all of them."""
    names = sorted(known)
    typed = str(name).lower()
    likeness = {one: difflib.SequenceMatcher(None, one.lower(), typed[:200]).ratio() for one in names}
    begun = [one for one in names if len(typed) > 2 and one.lower().startswith(typed)]
    # A typo seldom changes the first letter, so a name that starts differently must be more similar.
    alike = [one for one in names if likeness[one] >= (_ALIKE if one[:1].lower() == typed[:1] else _VERY_ALIKE)]
    if begun or alike:
        return f"unknown {kind} {name!r}; did you mean {max(begun or alike, key=likeness.__getitem__)!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(names) or 'none'}"
