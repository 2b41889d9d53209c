"""Finds the models and files that an SDF file names, where Gazebo would and near the file. Nothing is downloaded."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from grouser.rovers.importing.documents import as_tree, parse_xml
from grouser.rovers.importing.packages import FileResolver, in_any_case
from grouser.rovers.importing.raw_model import Notes
from grouser.support.errors import InputError
from grouser.support.files import user_path

SEARCH_PATHS = (
    *("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"),
    *("GZ_FILE_PATH", "IGN_FILE_PATH", "GAZEBO_RESOURCE_PATH"),
)
_IN_MODEL = re.compile(r"(?:model|package)://+([^/]+)/*(.*)")
_ON_FUEL = re.compile(r"https?://[^/]+/(?:[\d.]+/)?([^/]+)/models/([^/]+)(?:/(\d+|tip))?(?:/files)?/*(.*)", re.I)
_CONFIGS = ("model.config", "manifest.xml")
_LEVELS_UP = 4  # from a file, where folders of models are looked for


def model_name(uri: str) -> str:
    """The name of the model that a model://, package:// or Fuel address is in, or else nothing."""
    in_model, on_fuel = _IN_MODEL.fullmatch(uri), _ON_FUEL.fullmatch(uri)
    return unquote(in_model[1] if in_model else on_fuel[2] if on_fuel else "")


def model_file(folder: Path) -> Path:
    """The file of a model's folder: the one of the newest SDF version in its model.config, or else its model.sdf."""
    config = next(filter(os.path.isfile, (folder / name for name in _CONFIGS)), None)
    listed = as_tree(parse_xml(config).documentElement).findall("sdf") if config else []
    listed.sort(key=lambda entry: version_of(entry.get("version", "")), reverse=True)
    names = [name for entry in listed if (name := (entry.text or "").strip())]
    only = list(folder.glob("*.sdf"))
    for path in [folder / name for name in names or ["model.sdf"]] + only * (len(only) == 1 and not names):
        if found := in_any_case(path):
            return found
    if names:
        raise InputError(f"{config}: names {names[0]}, which is not there; correct its <sdf>")
    raise InputError(f"{folder}: is a folder with no model.config or model.sdf; name a file in it")


def version_of(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,4}", text))


class Resources:
    """`top` is the file that the user named, and `given` holds the folders that the user names, by model or package."""

    def __init__(self, top: Path, given: Mapping[str, str], notes: Notes) -> None:
        self._top, self._given, self._notes = top, given, notes
        self._find = functools.cache(self._search)
        self._resolvers: dict[Path, FileResolver] = {}
        listed = (folder for name in SEARCH_PATHS for folder in os.environ.get(name, "").split(os.pathsep))
        self._search_path = [user_path(folder) for folder in listed if folder]

    def resolver(self, source: Path) -> FileResolver:
        if source not in self._resolvers:
            self._resolvers[source] = FileResolver(source, self._given, self._notes)
        return self._resolvers[source]

    def model(self, uri: str, source: Path) -> Path | None:
        """The file or the model's folder that an <include> in the file `source` means."""
        return self._find(uri, source, _is_includable)

    def asset(self, uri: str, source: Path) -> Path | None:
        """A mesh, a picture or a folder of them. A file that has moved within its model is found too, and noted."""
        return self._find(uri, source, os.path.exists) or self.resolver(source).file(uri)

    def _search(self, uri: str, source: Path, fits: Callable[[Path], bool]) -> Path | None:
        """The first place that fits, or else the first that does in another letter case."""
        uri = uri.replace("\\", "/")
        exact = next(filter(fits, self._candidates(uri, source)), None)
        return exact or next(filter(None, (in_any_case(path, fits) for path in self._candidates(uri, source))), None)

    def _candidates(self, uri: str, source: Path) -> Iterator[Path]:
        if match := _IN_MODEL.fullmatch(uri):
            yield from (folder / match[2] for folder in self._folders(unquote(match[1]), source))
        elif match := _ON_FUEL.fullmatch(uri):
            owner, name, version, rest = (unquote(part or "") for part in match.groups())
            yield from (folder / rest for folder in _fuel_cache(owner, name, version))
            for spelling in dict.fromkeys((name, name.replace(" ", "_"))):
                yield from (folder / rest for folder in self._folders(spelling, source))
        elif "://" not in (name := re.sub(r"^file:(//)?(/(?=\w:))?", "", uri)):
            yield from (folder / name for folder in (source.parent, *self._search_path, *self._near(source)))

    def _folders(self, name: str, source: Path) -> Iterator[Path]:
        """Where a model or a package of that name may be, the likeliest first."""
        if name in self._given:
            yield Path(self._given[name])
        yield from (folder for folder in source.parents[:_LEVELS_UP] if folder.name == name)
        yield from (folder / name for folder in (*self._search_path, *self._near(source)))
        if package := self.resolver(source).package(name):
            yield package
        yield user_path("~/.gazebo/models") / name

    def _near(self, source: Path) -> list[Path]:
        above = dict.fromkeys((*source.parents[:_LEVELS_UP], *self._top.parents[:_LEVELS_UP]))
        return [path for folder in above for path in (folder, folder / "models")]


def _is_includable(path: Path) -> bool:
    """A ROS package often has the name of a model that it holds."""
    if not os.path.isdir(path):
        return os.path.isfile(path)
    return any(os.path.isfile(path / name) for name in _CONFIGS) or any(path.glob("*.sdf"))


def _fuel_cache(owner: str, name: str, version: str) -> list[Path]:
    """The copies that Gazebo has downloaded: the version that is asked for, and then the newest."""
    caches = [os.environ.get(f"{prefix}_FUEL_CACHE_PATH") for prefix in ("GZ", "IGN")]
    caches += [os.path.expanduser(f"~/{folder}/fuel") for folder in (".gz", ".ignition")]
    servers = [server for cache in caches if cache for server in sorted(Path(cache).glob("*"))]
    folders = (in_any_case(server / owner / "models" / name, os.path.isdir) for server in servers)
    copies = [copy for folder in folders if folder for copy in folder.glob("[0-9]*")]
    return sorted(copies, key=lambda copy: (copy.name == version, version_of(copy.name)), reverse=True)
