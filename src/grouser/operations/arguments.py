"""Checks a method's arguments against their annotations, since they may come from a script or from a browser."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

from pydantic import ConfigDict, Field, create_model

from grouser.support.errors import InputError
from grouser.support.settings import validate

F = TypeVar("F", bound=Callable[..., Any])

Note = Annotated[str, Field(max_length=2000)]
Name = Annotated[str, Field(max_length=80)]
Rate = Annotated[float, Field(ge=-100, le=100)]
Angle = Annotated[float, Field(ge=-7, le=7)]
Seconds = Annotated[float, Field(ge=0, le=1e7)]


def checked(method: F) -> F:
    """Validate and convert a method's arguments before each call. A bad one raises an InputError that names it."""
    signature, name = inspect.signature(method), method.__name__
    fields: dict[str, Any] = {
        key: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
        for key, parameter in list(signature.parameters.items())[1:]
    }
    model = create_model(name, __config__=ConfigDict(allow_inf_nan=False, defer_build=True), **fields)

    @functools.wraps(method)
    def checking(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            given = list(signature.bind(self, *arguments, **keywords).arguments.items())[1:]
        except TypeError as error:
            raise InputError(f"{name}: {error}; it takes {', '.join(fields) or 'nothing'}") from None
        return method(self, **dict(validate(model, dict(given), name)))

    return cast(F, checking)
