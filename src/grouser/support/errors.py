"""The errors that Grouser shows to its users, and the nearest-name hint that goes with them."""

import difflib
from collections.abc import Iterable


class GrouserError(Exception):
    """A failure with a message that is complete without a traceback."""


class InputError(GrouserError, ValueError):
    """Bad input. The message names the file, the key and the mend."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the nearest name that exists, or else all of them."""
    names = sorted(known)
    typed = str(name).lower()
    nearest = [n for n in names if n.lower().startswith(typed)] if len(typed) > 2 else []
    nearest = difflib.get_close_matches(typed, nearest or names, n=1, cutoff=0.0 if nearest else 0.6)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(names) or 'none'}"
