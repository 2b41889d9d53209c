"""Finds and runs the user's own functions that `drive.controller` names."""

import contextlib
import contextvars
import inspect
from collections.abc import Callable, Sequence
from types import ModuleType

from greenlet import getcurrent, greenlet

from grouser.interface.backend import RunEnded
from grouser.interface.rover import Rover
from grouser.simulation.timeline import Timeline
from grouser.support.errors import InputError, unknown_name
from grouser.support.user_code import import_source

Controller = Callable[[Rover], object]


def load_controller(name: str, key: str, modules: dict[str, ModuleType]) -> Controller:
    """`name` is FILE.py:FUNCTION or MODULE:FUNCTION. The file is run, as an import would run it.

    `modules` collects the files of one run, so that controllers from the same file share its globals.
    """
    source, _, function = name.rpartition(":")
    module = modules[source] = modules.get(source) or import_source(source, key)
    controller = getattr(module, function, None)
    if not callable(controller):
        functions = [title for title, value in vars(module).items() if inspect.isfunction(value)]
        raise InputError(f"{key}: {source}: {unknown_name('function', function, functions)}")
    try:
        inspect.signature(controller).bind(None)
    except TypeError:
        raise InputError(f"{key}: {name} must take one argument: def {function}(rover)") from None
    if inspect.isgeneratorfunction(controller) or inspect.iscoroutinefunction(controller):
        raise InputError(f"{key}: {name} must be a plain function, which waits with rover.sleep()")
    return controller


def run_in_turns(timeline: Timeline, jobs: Sequence[Callable[[], None]]) -> None:
    """Run blocking jobs side by side. Each runs until it waits, and the one whose wait ends first goes next."""
    physics, scheduler = timeline.physics, getcurrent()
    wakes = {greenlet(job): physics.steps for job in jobs}
    for job in wakes:
        job.gr_context = contextvars.copy_context()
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
