"""How kernels are compiled: one set of Numba options, and a disk cache that notices edits to callees."""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core import caching, event
from numba.extending import intrinsic

from grouser.support.private import make_private

F = TypeVar("F", bound=Callable[..., Any])
_intrinsic: Callable[[Any], Any] = intrinsic  # its functions are called without their first argument

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (grouser[\w.]*) import \(?([\w\s,]+?)\)?$", re.MULTILINE)


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, **options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **options: Any) -> Any:
    """Compile a function on first use and keep it on disk.

    Kernels run without reference counts, which would otherwise cost two atomic operations for each array of each
    call. One that makes or returns arrays says `allocates=True`. Other options go to `numba.njit`.
    """

    def compile_lazily(function: Any) -> Any:
        settings: dict[str, Any] = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": allocates}
        dispatcher: Any = numba.njit(**(settings | options))(function)
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            with contextlib.suppress(RuntimeError):  # no folder can be written
                dispatcher._cache = _Cache(function)
        return dispatcher

    return compile_lazily(function) if function else compile_lazily


def undispatched(function: F) -> F:
    """A kernel that has been called with one set of types, for calls with those very types.

    It skips Numba's dispatch, which over dozens of arrays takes as long as a whole step of the physics.
    """
    overloads = list(getattr(function, "overloads", {}).values())
    return overloads[0].entry_point if len(overloads) == 1 else function


@_intrinsic
def tuple_size(_: Any, value: Any) -> Any:
    """In a kernel: the bytes that `store_tuple` needs for a value of this type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(numba.intp, context.get_abi_sizeof(context.get_value_type(value)))

    return numba.intp(value), generate


@_intrinsic
def store_tuple(_: Any, row: Any, value: Any) -> Any:
    """In a kernel: write a named tuple of arrays into a row of bytes. Python has to keep those arrays alive.

    Such rows let one kernel loop over any number of tuples, where Numba would compile it again for each count.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(row)(context, builder, arguments[0]).data
        builder.store(arguments[1], builder.bitcast(data, arguments[1].type.as_pointer()), align=8)

    return numba.none(row, value), generate


@_intrinsic
def load_tuple(_: Any, row: Any, like: Any) -> Any:
    """In a kernel: read what `store_tuple` wrote. It has the type of `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(row)(context, builder, arguments[0]).data
        return builder.load(builder.bitcast(data, arguments[1].type.as_pointer()), align=8)

    return like(row, like), generate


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


class _Cache(caching.FunctionCache):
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


class _Announcer(event.Listener):
    """Says once why the first use is slow."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("grouser."):
            self.said = True
            print("Compiling Grouser's kernels for this machine, once. It takes up to a minute.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
