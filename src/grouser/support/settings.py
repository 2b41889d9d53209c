"""Tables of settings: the base class that validates them, and the wording of what is wrong with one."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from grouser.support.errors import InputError, unknown_name
from grouser.support.files import path_in

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
Point = tuple[Coordinate, Coordinate]
Triple = tuple[Coordinate, Coordinate, Coordinate]
Albedo = Annotated[float, Field(ge=0, le=1)]
Color = tuple[Albedo, Albedo, Albedo]

#: What a value must do, by the type of pydantic's error. Its messages on a number's range read well as they are.
_WORDING = {
    "too_long": "have at most {max_length:,} items",
    "too_short": "have at least {min_length:,} items",
    "string_too_long": "have at most {max_length:,} characters",
    "string_too_short": "not be shorter than {min_length:,} characters",
    "string": "be text in quotes",
    "float": "be a number",
    "int": "be a whole number",
    "int_from_float": "be a whole number",
    "bool": "be true or false",
}


class Settings(BaseModel):
    """A table that users write. Keys and choices may be in any letter case; an unknown one names the nearest."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        spelled = {}
        for typed, value in table.items():
            key = fold_key(str(typed))
            if key not in cls.model_fields:
                raise ValueError(unknown_name("key", typed, cls.model_fields))
            if key in spelled:
                raise ValueError(f"the key {key!r} is given twice, in different spellings; keep one")
            annotation = cls.model_fields[key].annotation
            if isinstance(value, bool) and _admits(annotation, float, int) and not _admits(annotation, bool):
                raise ValueError(f"{key} needs a number, not {str(value).lower()}")
            choices = _choices(annotation)
            if choices and isinstance(value, str):
                matching = [choice for choice in choices if fold_key(choice) == fold_key(value)]
                if not matching:
                    raise ValueError(unknown_name(key, value, choices))
                value = matching[0]
            spelled[key] = value
        return spelled


def fold_key(name: str) -> str:
    """The form in which two spellings of a key or a name are compared."""
    return name.strip().lower().replace("-", "_").replace(" ", "_")


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _admits(annotation: Any, *kinds: type) -> bool:
    return any(annotation is kind for kind in kinds) or any(_admits(part, *kinds) for part in get_args(annotation))


def locate(name: str, info: ValidationInfo) -> Path:
    """The absolute path that `name` means in the file being validated.

    It is relative to that file's folder. A name that came from `--set` is looked for in the working folder first.
    """
    context = info.context or {}
    if name in context.get("typed", ()) and (path := path_in(Path(), name)).exists():
        return path.absolute()
    return path_in(Path(context.get("folder", ".")), name).absolute()


def existing_file(name: str, info: ValidationInfo) -> str:
    """`locate` a file that must exist, naming its nearest neighbour if it does not."""
    path = locate(name, info)
    if path.is_file():
        return str(path)
    neighbours = [file.name for file in path.parent.iterdir() if file.is_file()] if path.parent.is_dir() else []
    hint = unknown_name("file", path.name, neighbours[:1000]).partition("; ")[2]
    raise ValueError(f"there is no file {path}; " + (hint if hint.startswith("did") else "check the path"))


def source_and_name(text: str, info: ValidationInfo) -> str:
    """FILE.py:NAME with the file found. Any other text is kept."""
    source, _, name = text.strip().rpartition(":")
    return f"{existing_file(source, info)}:{name}" if source.lower().endswith(".py") else text.strip()


FileName = Annotated[str, AfterValidator(existing_file)]

S = TypeVar("S", bound=BaseModel)


def validate(kind: type[S], table: Any, origin: str, folder: Path = Path(), typed: Collection[str] = ()) -> S:
    """Check `table`, which came from `origin`, and raise an InputError that names each key at fault."""
    try:
        return kind.model_validate(table, context={"folder": folder, "typed": typed})
    except ValidationError as error:
        faults = [fault for fault in error.errors() if not _is_echo(fault)]
        raise InputError("\n".join(f"{origin}: {_explain(fault)}" for fault in faults[:10])) from None
    except OSError as error:  # a name that is too long, or a folder that may not be read
        raise InputError(f"{origin}: {error.filename!s:.200}: {error.strerror}; check the path") from None


def _is_echo(fault: Any) -> bool:
    """Whether a list is called too short only because some of its items have faults of their own."""
    given = fault["input"]
    return fault["type"] == "too_short" and isinstance(given, list | tuple) and len(given) >= fault["ctx"]["min_length"]


def _explain(fault: Any) -> str:
    parts = [part for part in fault["loc"] if isinstance(part, int) or "[" not in part]  # drop union members' labels
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")
    given = repr(fault["input"])[:60]
    if fault["type"] == "value_error":
        text = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        text = "is missing; add it"
        if parts and isinstance(parts[-1], int):
            text = f"is missing: the list {given} is too short; add it"
    elif fault["type"] in ("model_type", "dict_type"):
        text = f"must be a table of keys, not {given}"
    elif fault["type"] in ("tuple_type", "list_type"):
        text = f"must be a list in square brackets, not {given}"
        if isinstance(fault["input"], dict) and any(str(key).isdecimal() for key in fault["input"]):
            text = "has no items to change, as the file does not give it; set the whole list, in square brackets"
    elif wording := _WORDING.get(fault["type"].removesuffix("_parsing").removesuffix("_type")):
        text = f"must {wording.format_map(fault.get('ctx', {}))}, not {given}".replace(" 1 items", " 1 item")
    else:
        text = f"{re.sub(r'^[A-Za-z]+ should', 'must', fault['msg'])}, not {given}"
    return f"{key}: {text}" if key else text


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` merged over it, recursively for nested tables."""
    merged = dict(base)
    for key, value in changes.items():
        old = merged.get(key)
        merged[key] = merge(old, value) if isinstance(old, Mapping) and isinstance(value, Mapping) else value
    return merged
