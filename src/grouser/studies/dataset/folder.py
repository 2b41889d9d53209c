"""A dataset's folder: who may write in it, its manifest, and files that are whole or absent."""

import contextlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from grouser.support.errors import InputError
from grouser.support.files import writing

VERSION = 1
MANIFEST = "manifest.json"
_KIND, _SCRATCH = "grouser-dataset", ".unfinished"
_AGAIN = "and is left as it is; give another --out"


class DatasetFolder:
    """`identity` is all that the files depend on. The manifest is written with the first file, so that an export
    which is refused leaves the folder free.
    """

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.path, self._scratch = path, path / _SCRATCH
        self._manifest = {"format": _KIND, "version": VERSION} | json.loads(json.dumps(identity, default=str))
        self._is_marked, self._is_new = False, not os.path.lexists(path)
        self._check()
        try:
            with writing(path, "give another --out"):
                self._scratch.mkdir(parents=True, exist_ok=True)
            self._lock = sqlite3.connect(self._scratch / "lock", timeout=0, isolation_level=None)
            self._lock.execute("BEGIN EXCLUSIVE")  # the system lets go of it when this process ends, however it ends
        except sqlite3.Error as error:
            is_busy = error.sqlite_errorname == "SQLITE_BUSY"
            fault = "is in use by an export that is running" if is_busy else f"cannot be written ({error})"
            raise InputError(f"{path}: {fault}, {_AGAIN}") from None

    def _check(self) -> None:
        if self._is_new:
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path}: is no folder, {_AGAIN}")
        if not set(os.listdir(self.path)) - {_SCRATCH}:
            return
        try:
            found = json.loads((self.path / MANIFEST).read_bytes())
        except (OSError, ValueError):
            found = None
        if not isinstance(found, dict) or found.get("format") != _KIND:
            raise InputError(f"{self.path}: holds files that are not a dataset of Grouser's, {_AGAIN}")
        began = {key: found.get(key) for key in self._manifest}
        for (part, *keys), then, now in _differences(began, self._manifest):
            if part == "inputs" and keys:
                change = f"before the file {keys[0]} changed"
            else:
                name = "--" + " ".join(keys[:2]) if part == "options" else ".".join(keys) or part
                change = f"with {name} = {_shown(then)}, where it is now {_shown(now)}"
            raise InputError(f"{self.path}: was begun {change}, {_AGAIN}, or the same options to resume")

    def has(self, name: str) -> bool:
        return os.path.isfile(self.path / name)

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.read(name))
        except ValueError:
            raise InputError(f"{self.path / name}: is damaged; delete it, and run again to make it anew") from None

    def write(self, name: str, content: bytes | Iterable[bytes]) -> None:
        if not self._is_marked:
            self.mark({"finished": False})
        partial, path = self._scratch / "partial", self.path / name
        with writing(path, "give another --out"):
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(path)

    def mark(self, state: dict[str, Any]) -> None:
        """Write the manifest, with these keys too."""
        self._is_marked = True
        first = {key: self._manifest[key] for key in ("format", "version")}
        self.write(MANIFEST, json.dumps(first | state | self._manifest, indent=2).encode() + b"\n")

    def check_room(self, needed: float) -> None:
        """`needed` is the size of the whole dataset, of which some may be there."""
        free = shutil.disk_usage(self.path).free
        if needed > free and needed - sum(file.stat().st_size for file in self.path.rglob("*")) > free:
            raise InputError(
                f"{self.path}: the dataset would take about {needed / 1e9:,.1f} GB, and the disk has {free / 1e9:,.1f} "
                "GB free; take fewer --frames or smaller cameras, or give another --out"
            )

    def close(self) -> None:
        self._lock.close()
        shutil.rmtree(self._scratch, ignore_errors=True)
        if self._is_new and not self._is_marked:
            with contextlib.suppress(OSError):
                self.path.rmdir()


def _differences(then: Any, now: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then | now:
            yield from _differences(then.get(key), now.get(key), (*keys, key))
    elif then != now:
        yield keys, then, now


def _shown(value: Any) -> str:
    return "not given" if value is None else f"{json.dumps(value):.60}"
