"""The Schedule page's tasks for one rover. A task's name is its identity, and is never given to another."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Any

from pydantic import TypeAdapter, ValidationError

from grouser.console.descriptions import describe_schedule
from grouser.operations.arguments import Name, checked
from grouser.operations.commands import Agenda, changes_destination
from grouser.operations.guidance import Guidance
from grouser.operations.schedule import TaskSchedule, precedence_faults
from grouser.simulation.tasks import MOST_TASKS, Task, Tasks
from grouser.support.errors import GrouserError, InputError
from grouser.support.settings import Point

_TASKS = TypeAdapter[tuple[Task, ...]](Tasks)


class TaskList:
    """The legs are planned in the background, for the tasks that the rover has not reported as done."""

    def __init__(self, guidance: Guidance, tasks: Sequence[Task], planner: Executor) -> None:
        self._guidance, self._tasks, self._planner = guidance, list(tasks), planner
        given = {task.name for task in tasks}
        self._names = (name for number in itertools.count(1) if (name := f"Site {number}") not in given)
        self._schedule = TaskSchedule((), (), 0.0, ())
        self._job: Future[TaskSchedule] | None = None
        self._planned_after: tuple[str, ...] = ()  # the tasks that were done then
        if tasks:
            self._plan(propose=True)

    @property
    def commands(self) -> dict[str, Callable[..., None]]:
        methods = self.add_task, self.remove_task, self.move_task, self.order_task, self.propose_order, self.carry_out
        return {method.__name__: method for method in methods}

    @checked
    def add_task(self, position: Point) -> None:
        """Add a task at the end of the list."""
        self._guidance.guided.require_pilot()
        if len(self._left()) >= MOST_TASKS:
            raise InputError(f"A schedule takes up to {MOST_TASKS} tasks. Remove one first.")
        self._tasks.append(Task(name=next(self._names), position=position))
        self._plan()

    @checked
    def remove_task(self, name: Name) -> None:
        """If the task has been sent to the rover, the rover is at once sent its schedule without the task."""
        ordered = self._ordered()
        self._tasks = [_without(task, [name]) for task in self._tasks if task.name != name]
        if name in ordered:
            kept = {task.name: task for task in self._left()}
            tasks = [kept[one].model_copy(update={"after": ()}) for one in ordered if one in kept]
            self._guidance.carry_out(tuple(tasks), skip_done=True)
        self._plan()

    @checked
    def move_task(self, name: Name, before: Name | None) -> None:
        """Move a task before another, or to the end if `before` is None."""
        moved, others = self._find(name), [task for task in self._tasks if task.name != name]
        others.insert(others.index(self._find(before)) if before and before != name else len(others), moved)
        self._tasks = others
        self._plan()

    @checked
    def order_task(self, name: Name, after: tuple[Name, ...]) -> None:
        changed = self._find(name).model_copy(update={"after": after})
        tasks = [changed if task.name == name else task for task in self._tasks]
        try:
            _TASKS.validate_python(self._left(tasks))
        except ValidationError:
            raise InputError(f"{name} cannot come after {', '.join(after)}, which has to come after it.") from None
        self._tasks = tasks
        self._plan()

    @checked
    def propose_order(self) -> None:
        self._plan(propose=True)

    @checked
    def carry_out(self, names: tuple[Name, ...]) -> None:
        """`names` are the tasks as the page showed them. Sending what the rover has already does nothing."""
        tasks, done = self._left(), self._guidance.view.telemetry.done
        if [task.name for task in tasks] != [name for name in names if name not in done]:
            raise InputError("The schedule has just changed. Look at it again, and then carry it out.")
        if faults := precedence_faults(tasks):
            raise InputError(f"{faults[0]} Change the order.")
        if [task.name for task in tasks] != self._ordered():
            self._guidance.carry_out(tasks, skip_done=True)

    def describe(self) -> dict[str, Any]:
        """The topic "schedule". Each task's `state` is as the rover has reported it."""
        telemetry = self._guidance.view.telemetry
        if self._job and self._job.done():
            self._collect(self._job)
        if telemetry.done != self._planned_after:
            self._plan()
        states = dict.fromkeys(self._ordered(), "in flight") | dict.fromkeys(telemetry.agenda, "on board")
        states |= dict.fromkeys(telemetry.agenda[:1], "under way") | dict.fromkeys(telemetry.done, "done")
        planned = describe_schedule(self._schedule)
        names = [] if self._job else [task.name for task in self._schedule.tasks]  # old legs are not shown
        legs = dict(zip(names, planned["legs"], strict=False))
        tasks = sorted(self._tasks, key=lambda task: task.name not in telemetry.done)
        rows = [task.model_dump() | {"state": states.get(task.name), "leg": legs.get(task.name)} for task in tasks]
        removed = [name for name in telemetry.agenda if all(task.name != name for task in tasks)]
        is_sent = [task.name for task in self._left()] == self._ordered()
        progress = {"busy": bool(self._job), "is_sent": is_sent, "removed": removed}
        return planned | {"legs": list(legs.values()), "tasks": rows} | progress

    def plan_again(self) -> None:
        if self._tasks:
            self._plan()

    def _find(self, name: str) -> Task:
        if not (found := [task for task in self._tasks if task.name == name]):
            raise InputError(f"{name} is no longer in the schedule.")
        return found[0]

    def _left(self, tasks: Sequence[Task] | None = None) -> tuple[Task, ...]:
        done = self._guidance.view.telemetry.done
        return tuple(_without(task, done) for task in tasks or self._tasks if task.name not in done)

    def _ordered(self) -> list[str]:
        """The tasks that the rover has left, or will have once the commands in flight have arrived."""
        telemetry = self._guidance.view.telemetry
        names = list(telemetry.agenda)
        for _, sent in self._guidance.guided.traffic.pending:
            if changes_destination(sent.command):
                names = [task.name for task in sent.command.tasks] if isinstance(sent.command, Agenda) else []
        return [name for name in names if name not in telemetry.done]

    def _plan(self, propose: bool = False) -> None:
        if self._job:
            self._job.cancel()
        self._planned_after = self._guidance.view.telemetry.done
        self._job = self._planner.submit(self._guidance.guided.scheduling_job(self._left(), propose))

    def _collect(self, job: "Future[TaskSchedule]") -> None:
        self._job = None
        try:
            self._schedule = job.result()
        except GrouserError as error:
            self._schedule = TaskSchedule((), (), 0.0, (str(error),))
        order = [task.name for task in self._schedule.tasks]
        self._tasks.sort(key=lambda task: order.index(task.name) if task.name in order else -1)


def _without(task: Task, names: Sequence[str]) -> Task:
    return task.model_copy(update={"after": tuple(name for name in task.after if name not in names)})
