"""The scenario's `[[tasks]]`: work at sites, which an operator puts in order."""

import graphlib
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from grouser.support.errors import unknown_name
from grouser.support.settings import Point, Settings

MOST_TASKS = 16  # the best order is found exactly, in a time that doubles with each task


class Task(Settings):
    """Work at a site, for an operator to schedule in a guided run."""

    name: Annotated[str, Field(min_length=1, max_length=80)]
    """A unique name."""
    position: Point
    """The site's `[x, y]` in m."""
    duration: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    """Time at the site in s."""
    after: tuple[str, ...] = ()
    """Names of the tasks that must be done first."""

    @field_validator("after", mode="before")
    @classmethod
    def _one_name(cls, after: Any) -> Any:
        return (after,) if isinstance(after, str) else after


def _consistent(tasks: tuple[Task, ...]) -> tuple[Task, ...]:
    names = [task.name for task in tasks]
    for task in tasks:
        if names.count(task.name) > 1:
            raise ValueError(f"two tasks are named {task.name!r}; rename one")
        for earlier in task.after:
            if earlier not in names:
                raise ValueError(f"{task.name!r} comes after an {unknown_name('task', earlier, names)}")
    try:
        graphlib.TopologicalSorter({task.name: task.after for task in tasks}).prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"they wait for each other: {' before '.join(error.args[1])}; remove one `after`") from None
    return tasks


Tasks = Annotated[tuple[Task, ...], Field(max_length=MOST_TASKS), AfterValidator(_consistent)]
