"""Finds ROS packages, and the files that a model names, with no ROS installed.

A package is looked for among the folders that the user gives, the packages that hold the model, their neighbours, the
nearest `src` folder, and then on ROS_PACKAGE_PATH and AMENT_PREFIX_PATH.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from grouser.rovers.importing.raw_model import Notes
from grouser.support.text import decode

_IN_PACKAGE = re.compile(r"(?:.*(?:package|model)://+|.*\$\(find(?:-pkg-share)? +)([^/)]+)\)?/*(.*)")
_PACKAGE_NAME = re.compile(r"<name>\s*([^<\s]+)\s*</name>")
_MAX_FOLDERS = 2000  # searched under each starting point
_LEVELS_UP = 4  # from the model, where a file that is not at its stated path is looked for


class FileResolver:
    """Resolves the names in the model file `model`. `given` holds the folders that the user names, by package."""

    def __init__(self, model: Path, given: Mapping[str, str], notes: Notes) -> None:
        self._folder, self._notes = model.resolve().parent, notes
        self._given = {name: Path(folder) for name, folder in given.items()}
        self._enclosing = [folder for folder in (self._folder, *self._folder.parents) if _package_name(folder)]

    def package(self, name: str) -> Path | None:
        """The folder of a package: as given, round the model, beside its package, or on ROS's search paths."""
        own = {_package_name(folder): folder for folder in reversed(self._enclosing)}
        by_folder = {folder.name: folder for folder in (*reversed(self._folder.parents), self._folder)}
        return self._given.get(name) or own.get(name) or self._neighbours.get(name) or by_folder.get(name)

    @cached_property
    def _neighbours(self) -> dict[str, Path]:
        starts = [folder.parent for folder in self._enclosing[:1]]
        starts += [folder for folder in self._folder.parents if folder.name == "src"][:1]
        starts += [Path(folder) for folder in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if folder]
        starts += [Path(top, "share") for top in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if top]
        found: dict[str, Path] = {}
        for start in starts:
            for folder in islice(_folders_under(start), _MAX_FOLDERS):
                found.setdefault(_package_name(folder), folder)
        return found

    def file(self, name: str) -> Path | None:
        """The file that a path or URI means. One that has moved, or differs in letter case, is found and noted."""
        name = name.strip().replace("\\", "/")
        stated = self._stated_path(name)
        if stated and os.path.isfile(stated):
            return stated
        parts = [part for part in unquote(name).split("/") if part not in ("", ".", "..")]
        if not parts:
            return None
        top = self._enclosing[0] if self._enclosing else self._folder.parent
        bases = [base for base in (self._folder, *self._folder.parents[:_LEVELS_UP]) if base.is_relative_to(top)]
        guesses = [base.joinpath(*parts[-length:]) for length in range(len(parts), 0, -1) for base in bases]
        guesses += [base / "meshes" / parts[-1] for base in bases]
        for guess in [stated, *guesses] if stated else guesses:
            if found := in_any_case(guess):
                self._notes.add("Files that are not at their stated paths were found near the model", found.name)
                return found
        return None

    def _stated_path(self, name: str) -> Path | None:
        if match := _IN_PACKAGE.fullmatch(name):
            folder = self.package(match[1])
            return folder / match[2] if folder else None
        return self._folder / re.sub(r"^file:(//)?(/(?=\w:))?", "", name)


def _package_name(folder: Path) -> str:
    try:
        with (folder / "package.xml").open("rb") as file:
            match = _PACKAGE_NAME.search(decode(file.read(100_000)))
    except OSError:
        return ""
    return match[1] if match else folder.name


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except (OSError, ValueError):
        return []


def _folders_under(start: Path) -> Iterator[Path]:
    """The folders down to three levels below `start`, breadth first. It does not descend into packages."""
    level = [start]
    for _ in range(4):
        yield from level
        inside = (entry for folder in level if not _package_name(folder) for entry in _entries(folder))
        level = list(islice((one for one in inside if one.name[0] != "." and os.path.isdir(one)), _MAX_FOLDERS))


def in_any_case(path: Path, is_there: Callable[[Path], bool] = os.path.isfile) -> Path | None:
    """Find a path whatever its letter case, since models made on Windows often get the case wrong."""
    if is_there(path):
        return path
    folder = in_any_case(path.parent, os.path.isdir) if path.parent != path else None
    matches = (entry for entry in _entries(folder) if entry.name.lower() == path.name.lower()) if folder else ()
    return next(filter(is_there, matches), None)
