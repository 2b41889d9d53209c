"""The kernels' cache on disk, which notices edits to callees."""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import tempfile
from pathlib import Path
from typing import Any

from numba.core import caching

from grouser.support.private import make_private

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (grouser[\w.]*) import \(?([\w\s,]+?)\)?$", re.MULTILINE)


class _TemporaryLocator(caching.InTreeCacheLocator):
    """For a user who can write neither to Grouser's folder nor to a home folder, as in many containers."""

    def __init__(self, py_func: Any, py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._subpath = self.get_suitable_cache_subpath(py_file)

    def get_cache_path(self) -> str:
        folder = Path(tempfile.gettempdir(), f"grouser-kernels-{os.getuid() if hasattr(os, 'getuid') else 0}")
        make_private(folder)  # what is loaded from it is run
        return str(folder / self._subpath)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _TemporaryLocator]  # noqa: RUF012


class KernelCache(caching.FunctionCache):
    """Numba stamps a kernel with its own file alone. This one adds every Grouser file that the file imports."""

    _impl_class = _Storage

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = _stamp(Path(function.__code__.co_filename))
        self._cache_file = _CacheFile(self._cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next process its time
            super().save_overload(sig, data)


class _CacheFile(caching.IndexDataCacheFile):
    #: Numba unpickles an index before it looks at the stamp, so a stale one may name a type that has gone.
    _UNREADABLE = (AttributeError, ImportError, OSError, EOFError, pickle.UnpicklingError)

    def save(self, key: Any, data: Any) -> None:
        """Numba would write the index first and number the code, so that after a kill, a full disk or a race, the
        index could lead to an older kernel's code or to another signature's.
        """
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:10], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})

    def load(self, key: Any) -> Any:
        with contextlib.suppress(*self._UNREADABLE):
            return super().load(key)

    def _load_index(self) -> Any:
        with contextlib.suppress(*self._UNREADABLE):
            return super()._load_index()
        return {}


@functools.cache
def _stamp(path: Path) -> str:
    seen, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting += _read(file)[1]
    return hashlib.sha256(b"".join(_read(file)[0] for file in sorted(seen))).hexdigest()


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A file's digest, and the Grouser files that it imports at its top level."""
    source = path.read_text(encoding="utf-8")
    modules = []
    for module, names in _IMPORT.findall(source):
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    files = [_SOURCE_ROOT / f"{module.replace('.', '/')}.py" for module in modules]
    return hashlib.sha256(source.encode()).digest(), [file for file in files if file.is_file()]
