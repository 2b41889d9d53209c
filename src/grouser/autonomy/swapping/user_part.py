"""Loads and calls one function or class of a user's, checks what it returns, and saves what it keeps."""

import inspect
import os
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Any, cast

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.errors import GrouserError, InputError, unknown_name
from grouser.support.serialization import checkpoint_classes, decode, encode
from grouser.support.user_code import describe, import_source

ARGUMENTS = {
    "planner": ("map", "pose", "goal"),
    "localiser": ("pose", "sensors"),
    "follower": ("path", "pose", "speed"),
}
_LARGEST = 1e8  # of any number that a part returns


class PartError(GrouserError):
    """A user's part has raised an error, or has returned what cannot be used."""


class UserPart:
    """`name` is FILE.py:NAME or MODULE:NAME, of a function, or of a class whose instances can be called.

    The file is run on first use, so a replay does not run it. The parts of one rover share their `modules`.
    """

    def __init__(
        self, role: str, name: str, key: str, modules: dict[str, ModuleType], clock: Callable[[], float]
    ) -> None:
        self.role, self.key, self._modules, self._clock = role, key, modules, clock
        self._source, _, self._name = name.rpartition(":")
        self.title = f"{os.path.basename(self._source)}:{self._name}"

    @cached_property
    def function(self) -> Callable[..., Any]:
        if self._source not in self._modules:
            self._modules[self._source] = import_source(self._source, self.key)
        module, arguments = self._modules[self._source], ", ".join(ARGUMENTS[self.role])
        found: Any = getattr(module, self._name, None)
        usage = f"def {self._name}({arguments})"
        if not callable(found):
            names = [name for name, one in vars(module).items() if inspect.isfunction(one) or inspect.isclass(one)]
            raise InputError(f"{self.key}: {self._source}: {unknown_name('function', self._name, names)}")
        if inspect.isclass(found):
            usage = f"def __call__(self, {arguments})"
            try:
                found = found()
            except (Exception, SystemExit) as error:
                raise InputError(
                    f"{self.key}: {self.title} cannot be made as {self._name}(): {describe(error)}"
                ) from error
        try:
            inspect.signature(found).bind(*ARGUMENTS[self.role])
        except TypeError:
            raise InputError(f"{self.key}: {self.title} must take these arguments: {usage}") from None
        except ValueError:  # compiled code may have no signature
            pass
        if inspect.iscoroutinefunction(found):
            raise InputError(f"{self.key}: {self.title} must be a plain function: {usage}")
        return cast(Callable[..., Any], found)

    def __call__(self, *arguments: Any) -> Any:
        function = self.function
        try:
            answer = function(*arguments)
            return list(answer) if inspect.isgenerator(answer) or isinstance(answer, map | zip | reversed) else answer
        except (Exception, SystemExit) as error:
            raise PartError(f"{self._when()}: {self.title} raised {describe(error)}") from error

    def _when(self) -> str:
        return f"{self.key} stopped at {self._clock():g} s"

    def refusal(self, fault: str, fix: str) -> PartError:
        """The error for an answer that cannot be used. It names the line at which the function begins."""
        function = inspect.unwrap(self.function)
        code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
        where = f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
        return PartError(f"{self._when()}: {self.title}{where} returned {fault}; {fix}")

    def numbers(self, answer: Any, fits: Callable[[tuple[int, ...]], bool], fix: str) -> Floats:
        """An answer as an array of finite numbers, whose shape `fits`."""
        try:
            values = None if answer is None or np.iscomplexobj(answer) else np.array(answer, float)
        except (TypeError, ValueError, OverflowError):
            values = None
        if values is None or not fits(values.shape):
            shown = f"an array of shape {answer.shape}" if isinstance(answer, np.ndarray) else f"{answer!r:.80}"
            raise self.refusal(shown, fix)
        if (wrong := values[~(np.abs(values) < _LARGEST)]).size:
            raise self.refusal(f"{wrong[0]:g} among its numbers", f"all must be finite and under {_LARGEST:g}; {fix}")
        return values

    def save(self, arrays: dict[str, Array]) -> dict[str, Any]:
        """The attributes of an instance, or of a function, as JSON values."""
        saved, classes = {}, checkpoint_classes("grouser.autonomy", "grouser.interface")
        for name, value in self._attributes().items():
            try:
                is_random = isinstance(value, np.random.Generator)
                saved[name] = {"random" if is_random else "value": encode(_plain(value), own := dict(arrays))}
                decode(saved[name], classes, own)
                if any(array.dtype.hasobject for array in own.values()):
                    raise TypeError
            except (TypeError, ValueError, RecursionError):
                raise InputError(
                    f"{self.key}: {self.title} cannot be saved with a state, because of its attribute {name!r}, a "
                    f"{type(value).__name__}; keep only numbers, text, arrays, lists, dicts and NumPy generators there"
                ) from None
            arrays |= own
        return saved

    def restore(self, saved: dict[str, Any], arrays: dict[str, Array]) -> None:
        values = decode(saved, checkpoint_classes("grouser.autonomy", "grouser.interface"), arrays)
        for name in self._attributes().keys() - values.keys():
            delattr(self.function, name)
        for name, value in values.items():
            setattr(self.function, name, _generator(value["random"]) if "random" in value else value["value"])

    def _attributes(self) -> dict[str, Any]:
        """Those of a wrapper, such as a compiled or a cached function, are not the user's."""
        function = self.function
        if hasattr(function, "__wrapped__") or inspect.ismethod(function):
            return {}
        slots = (name for name in getattr(type(function), "__slots__", ()) if hasattr(function, name))
        return getattr(function, "__dict__", {}) | {name: getattr(function, name) for name in slots}


def _plain(value: Any) -> Any:
    return value.bit_generator.state if isinstance(value, np.random.Generator) else value


def _generator(state: Any) -> np.random.Generator:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]]()
    bits.state = state
    return np.random.Generator(bits)
