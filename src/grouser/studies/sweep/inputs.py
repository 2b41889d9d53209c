"""A scenario's input files: finds them, packs them, and lays them out on a machine that shares no disk.

The files' contents are not rewritten. So an absolute path inside one of them must already exist on the workers, as must
code that is named by its module or entry point.
"""

import contextlib
import os
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from grouser.rovers.importing import is_sdf_name, sidecar_of
from grouser.support.errors import InputError
from grouser.support.text import decode

MAX_BYTES = 500_000_000
MAX_FILES = 5000

_MODELS = {".urdf", ".xacro", ".xml", ".mjcf", ".sdf"}
_MODEL_PARTS = _MODELS | {".stl", ".dae", ".obj", ".mtl", ".ply", ".glb", ".gltf", ".bin", ".msh", ".yaml", ".yml"}
_NAMING = _MODELS | {".toml", ".lbl", ".vrt"}  # text files that name other files
_NOT_BESIDE = {".toml", ".png", ".jpg", ".svg", ".pdf", ".html"}  # scenarios and plots often share an input's stem
_QUOTED = re.compile(r""""([^"\n]{1,300})"|'([^'\n]{1,300})'|>([^<>\n]{1,300})<""")
_PACKAGE = re.compile(r"(?:package://|model://|\$\(find(?:-pkg-share)? )([\w.-]+)")
_IMPORT = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
_UNPACKING = threading.Lock()


def named_paths(value: Any) -> set[Path]:
    """The files and folders in a resolved scenario's tables, where every path is absolute."""
    if isinstance(value, dict | list):
        return set().union(*map(named_paths, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str) and os.path.isabs(value):
        return {Path(name) for name in (value, value.rpartition(":")[0]) if os.path.exists(name)}
    return set()


class InputBundle:
    """The files that a scenario names and those that they refer to. On a worker they keep their relative paths."""

    def __init__(self, named: Iterable[Path], extra: Iterable[Path] = ()) -> None:
        self._named = {str(path): _relative(path) for path in named}
        whole = [file for path in extra for file in ([path] if path.is_file() else _tree(path))]
        files = with_companions([*map(Path, self._named), *whole])
        if sum(file.stat().st_size for file in files) > MAX_BYTES:
            largest = max(files, key=lambda file: file.stat().st_size)
            raise InputError(
                f"the study's input files are over {MAX_BYTES / 1e6:g} MB, the most that is sent to a cluster; "
                f"the largest is {largest}: cut it down, or run without --scheduler"
            )
        self.contents = {_relative(file): file.read_bytes() for file in files}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_folder": None}

    def relocate(self, value: Any) -> Any:
        """A scenario's tables with each path changed to this machine's copy, which is deleted with the bundle."""
        if isinstance(value, dict):
            return {key: self.relocate(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.relocate(item) for item in value]
        if isinstance(value, str):
            for name in (value, value.rpartition(":")[0]):
                if name in self._named:
                    return f"{self._unpacked() / self._named[name]}{value.removeprefix(name)}"
        return value

    def _unpacked(self) -> Path:
        with _UNPACKING:
            if self._folder is None:
                folder = tempfile.TemporaryDirectory(prefix="grouser-inputs-")
                for name, content in self.contents.items():
                    Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder.name, name).write_bytes(content)
                self._folder = folder
        return Path(self._folder.name)


def _relative(path: Path) -> str:
    """An absolute path as a relative one, on any system."""
    return Path(os.path.abspath(path)).as_posix().replace(":", "").lstrip("/")


def with_companions(named: Iterable[Path]) -> set[Path]:
    """All the files that a run may read, given those that its scenario names."""
    waiting = list(named)
    seen: set[Path] = set()
    while waiting:
        if (path := Path(os.path.abspath(waiting.pop()))) not in seen:
            seen.add(path)
            waiting += _companions(path)
        if len(seen) > MAX_FILES:
            raise InputError(f"{path}: is one of over {MAX_FILES:,} input files; give the model a folder of its own")
    return set(filter(Path.is_file, seen))


def _companions(path: Path) -> Iterator[Path]:
    """A folder's models and meshes, a program's imports, a terrain's labels, a model's overrides, and whatever a text
    file names.
    """
    suffix = path.suffix.lower()
    if path.is_dir():
        parts = (file for file in _tree(path) if file.suffix.lower() in _MODEL_PARTS)
        yield from (file for file in parts if "runs" not in file.relative_to(path).parts)
    elif suffix == ".py":
        for module in _IMPORT.findall(decode(path.read_bytes())):
            yield from path.parent.glob(f"{module}.py")
            yield from path.parent.glob(f"{module}/**/*.py")
    elif suffix != ".toml":
        beside = (file for file in path.parent.iterdir() if file.name.lower().startswith(f"{path.stem.lower()}."))
        yield from (file for file in beside if file.suffix.lower() not in _NOT_BESIDE and file.is_file())
    if suffix in _MODELS:
        yield sidecar_of(path)
    if is_sdf_name(path.name) and path.is_file():
        yield from _named_in_sdf(path)
    if suffix in _NAMING and path.is_file():
        yield from _named_in(path, decode(path.read_bytes()))


def _named_in_sdf(path: Path) -> Iterator[Path]:
    """The files of the models that it includes, and the pictures of its materials."""
    from grouser.rovers.importing.sdf.document import open_document

    with contextlib.suppress(InputError):  # a run that reads it reports the fault
        files = open_document(path).files
        folders = [file.parent if file.name == "model.config" else file for file in files]
        yield from files
        yield from (file for folder in folders if folder.is_dir() for file in _tree(folder))


def _named_in(path: Path, text: str) -> Iterator[Path]:
    for name in {"".join(groups).strip().replace("\\", "/") for groups in _QUOTED.findall(text)}:
        found = path.parent / name.removeprefix("file://")
        if os.path.isfile(found) or (name.strip("./") and not os.path.isabs(name) and os.path.isdir(found)):
            yield found
        elif (source := name.rpartition(":")[0]).endswith(".py") and os.path.isfile(path.parent / source):
            yield path.parent / source  # a device's kind
    if path.suffix.lower() in _MODELS:
        yield from [folder for folder in path.parents[:3] if (folder / "package.xml").is_file()][:1]
        for package in set(_PACKAGE.findall(text)):
            yield from [folder / package for folder in path.parents if (folder / package).is_dir()][:1]


def _tree(folder: Path) -> Iterator[Path]:
    for root, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        yield from (Path(root, name) for name in files)
