"""Reads the TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from grouser.support.errors import InputError

MAX_BYTES = 1_000_000


def read_toml(path: Path) -> dict[str, Any]:
    """The table in a TOML file, or an InputError that says where it goes wrong."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_BYTES:,} bytes for a TOML file")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: is not valid TOML, or is cut short: {error}") from None
