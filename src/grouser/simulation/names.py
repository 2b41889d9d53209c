"""The names of a scene's rovers and objects, which also appear in file names, topics and the command log."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import AfterValidator

from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key


def check_spelling(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w([\w .-]{0,46}\w)?", name):
        raise ValueError(f"{name!r:.60} cannot be a name; use up to 48 letters, digits, '_', '-', '.' and spaces")
    return name


def nearest_valid_name(text: str) -> str:
    """The nearest name to a text that is allowed, with room for a number after it."""
    return re.sub(r"[^\w .-]+", ".", text)[:42].strip(" .-") or "model"


EntityName = Annotated[str, AfterValidator(check_spelling)]


def check_names(entities: Iterable[tuple[str, str]]) -> None:
    """Refuse a repeated name, in any letter case. Each name comes with the key of its table."""
    seen: dict[str, str] = {}
    for name, key in entities:
        if fold_key(name) in seen:
            raise ValueError(f"{key}: the name {name!r} is already that of {seen[fold_key(name)]}; rename one")
        seen[fold_key(name)] = key


def match_name(typed: str, names: Collection[str], kind: str, key: str) -> str:
    """The one of `names` that is meant, in any letter case."""
    for name in names:
        if fold_key(name) == fold_key(typed):
            return name
    raise InputError(f"{key}: {unknown_name(kind, typed, names)}")
