"""How kernels are compiled: one set of Numba options, and machine code only for those that Python calls."""

import contextlib
import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, overload

import numba
from numba.core import event, registry, types
from numba.extending import intrinsic

from grouser.support.compile_time import CLOCK, PROGRESS
from grouser.support.kernel_cache import KernelCache
from grouser.support.kernel_compiler import SubroutineCompiler

F = TypeVar("F", bound=Callable[..., Any])
_intrinsic: Callable[[Any], Any] = intrinsic  # its functions are called without their first argument
_njit: Any = numba.njit  # its stubs lack the options below
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_LISTED: ContextVar[list[tuple[Any, tuple[Any, ...]]] | None] = ContextVar("listed", default=None)

event.register("numba:compiler_lock", CLOCK)
event.register("numba:compile", PROGRESS)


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
        dispatcher = _njit(**(_OPTIONS | {"nogil": True, "_nrt": allocates} | options))(function)
        if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            dispatcher.__class__ = _Kernel
            dispatcher.subroutine = subroutine(function, _nrt=allocates, **options)
            with contextlib.suppress(RuntimeError):  # no folder can be written
                dispatcher._cache = KernelCache(function)
        return dispatcher

    return compile_lazily(function) if function else compile_lazily


def subroutine(function: F, **options: Any) -> F:
    """Compile a function that only kernels call. It is optimised and cached as a part of them."""
    dispatcher = _njit(**(_OPTIONS | options), no_cpython_wrapper=True, pipeline_class=SubroutineCompiler)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        dispatcher.__class__ = _Subroutine
    return dispatcher


def inlined(function: F) -> F:
    """A subroutine that is copied into each caller."""
    return subroutine(function, forceinline=True)


class _Subroutine(registry.CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile it again for each constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _Kernel(registry.CPUDispatcher):
    """Other kernels call its twin, which needs no wrapper for Python and no machine code of its own."""

    subroutine: Any

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.subroutine)


def undispatched(function: F) -> F:
    """A kernel that has been called with one set of types, for calls with those very types.

    It skips Numba's dispatch, which over dozens of arrays takes as long as a whole step of the physics.
    """
    overloads = list(getattr(function, "overloads", {}).values())
    return overloads[0].entry_point if len(overloads) == 1 else function


def monomorphic(function: F) -> F:
    """For a kernel that only Python calls, always with the very same types. Later calls are `undispatched`."""
    direct = function

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal direct
        if (listed := _LISTED.get()) is not None:
            listed.append((function, tuple(map(numba.typeof, arguments))))
            return 0
        if direct is not function:
            return direct(*arguments)
        result = function(*arguments)
        direct = undispatched(function)
        return result

    return call  # type: ignore[return-value]


def signatures_of(work: Callable[[], object]) -> list[tuple[Any, tuple[Any, ...]]]:
    """The monomorphic kernels that some work calls, with their types. They are not run, and each returns 0."""
    listed: list[tuple[Any, tuple[Any, ...]]] = []
    token = _LISTED.set(listed)
    try:
        work()
    finally:
        _LISTED.reset(token)
    return list(dict.fromkeys(listed))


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
