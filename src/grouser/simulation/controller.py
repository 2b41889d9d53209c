"""Finds and runs the user's own functions that `drive.controller` names."""

import contextlib
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from greenlet import getcurrent, greenlet

from grouser.interface.backend import RunEnded
from grouser.interface.rover import Rover
from grouser.simulation.timeline import Timeline
from grouser.support.errors import GrouserError, InputError, unknown_name

Controller = Callable[[Rover], object]
_PACKAGE = str(Path(__file__).parents[1])


def load_controller(name: str) -> Controller:
    """`name` is FILE.py:FUNCTION or MODULE:FUNCTION. The file is run, as an import would run it."""
    source, _, function = name.rpartition(":")
    try:
        module = _import(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"drive.controller: {source} cannot be imported: {describe(error)}") from error
    controller = getattr(module, function, None)
    if not callable(controller):
        functions = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"drive.controller: {source}: {unknown_name('function', function, functions)}")
    try:
        inspect.signature(controller).bind(None)
    except TypeError:
        raise InputError(f"drive.controller: {name} must take one argument: def {function}(rover)") from None
    if inspect.isgeneratorfunction(controller) or inspect.iscoroutinefunction(controller):
        raise InputError(f"drive.controller: {name} must be a plain function, which waits with rover.sleep()")
    return controller


def run_in_turns(timeline: Timeline, jobs: Sequence[Callable[[], None]]) -> None:
    """Run blocking jobs side by side. Each runs until it waits, and the one whose wait ends first goes next."""
    physics, scheduler = timeline.physics, getcurrent()
    wakes = {greenlet(job): physics.steps for job in jobs}
    timeline.wait = lambda steps: scheduler.switch(steps) if getcurrent() in wakes else timeline.advance(steps)
    try:
        while wakes:
            job = min(wakes, key=wakes.__getitem__)
            try:
                if job:  # it has started
                    timeline.advance(wakes[job] - physics.steps)
            except BaseException as error:
                steps = job.throw(error)
            else:
                steps = job.switch()
            wakes[job] = physics.steps + max(steps or 0, 0)
            if job.dead:
                del wakes[job]
    finally:
        timeline.wait = timeline.advance
        for job in filter(None, wakes):
            with contextlib.suppress(RunEnded):
                job.throw(RunEnded)


def run_controller(controller: Controller, rover: Rover) -> None:
    """`sys.exit(0)` is taken as a return. It would otherwise end the process as a success, with the run unjudged."""
    try:
        controller(rover)
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise


def _import(source: str) -> ModuleType:
    """A file can import its neighbours, and a module is also looked for in the working folder."""
    is_file = source.lower().endswith(".py")
    folder = str(Path(source).parent) if is_file else os.getcwd()
    if folder not in sys.path:
        sys.path.append(folder)
    if not is_file:
        return importlib.import_module(source)
    spec = importlib.util.spec_from_file_location(f"grouser_controller_{Path(source).stem}", source)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def describe(error: BaseException) -> str:
    """An error in a user's code, with the last line of theirs that it passed through."""
    text = str(error) if isinstance(error, GrouserError) else f"{type(error).__name__}: {error}"
    foreign = (_PACKAGE, "<", sys.prefix, sys.base_prefix)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(foreign)]
    return f"{text} ({frames[-1].filename}, line {frames[-1].lineno})" if frames else text
