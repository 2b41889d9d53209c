"""Writing files so that nothing stored is lost, and no user's text becomes a formula."""

import itertools
import os
from pathlib import Path

from grouser.support.errors import InputError


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file in one move: after a kill or on a full disk, it is either the old one or the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_new(path: Path, content: str | bytes) -> None:
    """Write a file that must not exist yet."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except FileExistsError:
        raise InputError(f"{path}: exists, and is left as it is; choose another name, or remove it") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}; choose another folder") from None
    try:
        write_whole(path, content)
    except OSError:
        path.unlink()
        raise


def unused_name(stem: str, suffix: str) -> Path:
    """A name in the working folder that nothing has yet, numbered if need be."""
    names = (Path(f"{stem}{f'-{count}' if count > 1 else ''}{suffix}") for count in itertools.count(1))
    return next(name for name in names if not name.exists())


def inert(text: str) -> str:
    """A cell of text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text
