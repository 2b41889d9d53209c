"""Imports the users' own code that a scenario names, and words its errors."""

import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from grouser.support.errors import GrouserError, InputError

_PACKAGE = str(Path(__file__).parents[1])


def import_source(source: str, key: str) -> ModuleType:
    """`source` is FILE.py or a module. A file can import its neighbours, and a module is also looked for in the
    working folder.
    """
    is_file = source.lower().endswith(".py")
    folder = str(Path(source).parent) if is_file else os.getcwd()
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        if not is_file:
            return importlib.import_module(source)
        spec = importlib.util.spec_from_file_location(f"grouser_user_{Path(source).stem}", source)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{key}: {source} cannot be imported: {describe(error)}") from error
    return module


def describe(error: BaseException) -> str:
    """An error in a user's code, with the last line of theirs that it passed through."""
    text = str(error) if isinstance(error, GrouserError) else f"{type(error).__name__}: {error}"
    foreign = (_PACKAGE, "<", sys.prefix, sys.base_prefix)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(foreign)]
    return f"{text} ({frames[-1].filename}, line {frames[-1].lineno})" if frames else text
