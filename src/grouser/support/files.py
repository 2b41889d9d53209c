"""Writes files atomically, never over stored data by accident, and escapes text for spreadsheets."""

import contextlib
import errno
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from grouser.support.errors import GrouserError, InputError

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BACKSLASHES = str.maketrans({"\\": "/", "\b": "/b", "\f": "/f", "\n": "/n", "\r": "/r", "\t": "/t"})


def user_path(name: str | os.PathLike[str]) -> Path:
    """A path as it was typed, with ~ for the home folder. `Path.expanduser` would raise where there is none."""
    return Path(os.path.expanduser(name))


def path_in(folder: Path, name: str) -> Path:
    """The path that a file in `folder` means by `name`, which may have Windows' backslashes.

    In "maps\\new\\top.tif" TOML reads a line break and a tab. Unless such a file exists, they are turned back.
    """
    path = folder / user_path(name.replace("\\", "/"))
    return path if os.path.exists(path) else folder / user_path(name.translate(_BACKSLASHES))


@contextlib.contextmanager
def writing(path: Path | str, hint: str = "choose another place") -> Iterator[None]:
    """Convert an OSError to a message: a GrouserError for a full disk, and otherwise an InputError with `hint`."""
    try:
        yield
    except OSError as error:
        fault = f"{path}: cannot be written: {error.strerror or error}"
        if error.errno in _DISK_FULL:
            raise GrouserError(f"{fault}; free some space. What was stored until then is kept") from None
        raise InputError(f"{fault}; {hint}") from None


def check_new(path: Path) -> None:
    """Refuse, before any work is done, a new file that could not be written or that would replace another."""
    if os.path.lexists(path):
        raise _taken(path)
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
    if not folder.is_dir():
        raise InputError(f"{path}: cannot be written, since part of its path is a file; choose another place")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path}: cannot be written, since {folder} is read-only; choose another place")


@contextlib.contextmanager
def atomic_paths(paths: Sequence[Path], replace: bool = False) -> Iterator[list[Path]]:
    """Yield temporary paths to write to, and then move them to `paths`, so that a kill leaves no file half written and
    a full disk changes none. Without `replace`, none of `paths` may exist yet.
    """
    for path in () if replace else paths:
        check_new(path)
    partials = [path.parent / f".grouser-{os.urandom(6).hex()}.partial" for path in paths]
    try:
        with writing(paths[0] if len(paths) == 1 else paths[0].parent):
            for path in paths:
                path.parent.mkdir(parents=True, exist_ok=True)
            yield partials
            for partial, path in zip(partials, paths, strict=True):
                (os.replace if replace else _move_unless_taken)(partial, path)
    finally:
        for partial in partials:
            with contextlib.suppress(OSError):
                partial.unlink()


def write_files(files: Mapping[Path, str | bytes], replace: bool = False) -> None:
    """Write files that belong together, as `atomic_paths` does."""
    with atomic_paths(list(files), replace) as partials:
        for partial, content in zip(partials, files.values(), strict=True):
            partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file atomically, replacing it if it exists."""
    write_files({path: content}, replace=True)


def write_new(path: Path, content: str | bytes) -> None:
    """Write a file that must not exist yet."""
    write_files({path: content})


def _move_unless_taken(partial: Path, path: Path) -> None:
    """Move a file into place unless `path` exists. If two processes try at once, exactly one succeeds."""
    try:
        try:
            os.link(partial, path)
        except OSError:  # some file systems have no links
            path.touch(exist_ok=False)
            partial.replace(path)
    except FileExistsError:
        raise _taken(path) from None


def _taken(path: Path) -> InputError:
    return InputError(f"{path}: exists already, and is left as it is; choose another name, or remove it")


def append_whole(file: IO[bytes], content: bytes) -> None:
    """Append all of `content` or none of it. On a full disk, an unbuffered write can silently stop short."""
    try:
        done = 0
        while done < len(content):
            done += file.write(content[done:])
    except OSError:
        with writing(file.name if isinstance(file.name, str) else "a temporary file"):
            file.truncate(file.seek(-done, os.SEEK_CUR))
            raise


def unused_name(stem: str, suffix: str) -> Path:
    """A name in the working folder that nothing has yet, numbered if need be."""
    names = (Path(f"{stem}{f'-{count}' if count > 1 else ''}{suffix}") for count in itertools.count(1))
    return next(name for name in names if not name.exists())


def csv_encoding(is_ascii: bool) -> str:
    """Excel takes a CSV file for UTF-8 only if it begins with a byte-order mark. A file in ASCII needs none."""
    return "utf-8" if is_ascii else "utf-8-sig"


def escape_formula(text: str) -> str:
    """Escape a CSV cell's text so that a spreadsheet will not run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text
