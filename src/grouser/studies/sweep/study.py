"""A study's file: which scenario to run, which of its keys vary, and what counts as a success."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from grouser.records.figures import Bounds
from grouser.records.outcomes import UNATTENDED
from grouser.studies.sweep.dates import DateSpan, date_text, is_date_key
from grouser.support.errors import unknown_name
from grouser.support.settings import Positive, Settings, fold_key, locate, validate

VERSION = 1
MAX_RUNS = 1_000_000
_KINDS = ("uniform", "log_uniform", "normal", "weibull", "integers", "choice")
_REDRAWS = 1000
_Number = Annotated[int | float, Field(ge=-1e300, le=1e300)]


class Span(Settings):
    """Evenly spaced values for a `grid` key, including both ends."""

    start: _Number
    """First value."""
    stop: _Number
    """Last value."""
    step: _Number | None = None
    """Spacing between values. Default: 1."""
    count: Annotated[int, Field(ge=1)] | None = None
    """Number of values, instead of `step`."""
    log: bool = False
    """Space the values geometrically. It needs `count` and positive ends."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.count and self.step is not None:
            raise ValueError("give a step or a count, not both")
        if self.log and (not self.count or min(self.start, self.stop) <= 0):
            raise ValueError("log = true needs a count, and a start and a stop above 0")
        if not self.count and (self.step == 0 or (self.stop - self.start) / (self.step or 1) < 0):
            raise ValueError(f"steps of {1 if self.step is None else self.step} never lead from start to stop")
        if (self.count or (self.stop - self.start) / (self.step or 1)) > MAX_RUNS:
            raise ValueError(f"has over {MAX_RUNS:,} values, the limit for a whole study; take fewer")
        return self

    def values(self) -> list[int | float]:
        if self.count:
            spaced = (np.geomspace if self.log else np.linspace)(self.start, self.stop, self.count).tolist()
        else:
            step = self.step or 1
            spaced = [self.start + index * step for index in range(int((self.stop - self.start) / step + 1e-9) + 1)]
        return [value if isinstance(value, int) else float(f"{value:.12g}") for value in spaced]


class Distribution(Settings):
    """A probability distribution for a `random` key. Give exactly one of the first six keys."""

    uniform: tuple[float, float] | None = None
    """Uniform over `[low, high]`."""
    log_uniform: tuple[Positive, Positive] | None = None
    """Log-uniform over `[low, high]`."""
    normal: tuple[float, Positive] | None = None
    """Normal, as `[mean, standard deviation]`."""
    weibull: tuple[Positive, Positive] | None = None
    """Weibull, as `[scale, shape]`."""
    integers: tuple[Annotated[int, Field(gt=-(2**63))], Annotated[int, Field(lt=2**63)]] | None = None
    """Whole numbers in `[low, high]`, including both ends."""
    choice: Annotated[list[Any], Field(min_length=1)] | None = None
    """One of the listed values, each equally likely. It takes no `min` or `max`."""
    min: float | None = None
    """Draws below this are drawn again."""
    max: float | None = None
    """Draws above this are drawn again."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, law) is not None for law in _KINDS) != 1:
            raise ValueError(f"needs just one of {', '.join(_KINDS)}, as in {{ uniform = [0, 1] }}")
        low, high = self.uniform or self.log_uniform or self.integers or (0, 0)
        if not 0 <= high - low < math.inf:
            raise ValueError(f"write the lower end first, and keep both in range: not [{low:g}, {high:g}]")
        if self.choice and (self.min, self.max) != (None, None):
            raise ValueError("a choice takes no min or max; leave out the values instead")
        trials = np.random.default_rng(0)
        if sum(self.allows(self._draw_once(trials)) for _ in range(200)) < 10:
            raise ValueError("nearly all of its draws fall outside min and max; widen them")
        return self

    def draw(self, generator: np.random.Generator) -> Any:
        for _ in range(_REDRAWS):
            if self.allows(value := self._draw_once(generator)):
                break
        return value

    def allows(self, value: Any) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)

    def _draw_once(self, generator: np.random.Generator) -> Any:
        if self.uniform:
            return float(generator.uniform(*self.uniform))
        if self.log_uniform:
            return math.exp(generator.uniform(*np.log(self.log_uniform)))
        if self.normal:
            return float(generator.normal(*self.normal))
        if self.weibull:
            return self.weibull[0] * float(generator.weibull(self.weibull[1]))
        if self.integers:
            return int(generator.integers(*self.integers, endpoint=True))
        assert self.choice
        return date_text(self.choice[generator.integers(len(self.choice))])


class Study(Settings):
    """A study file for `grouser sweep`, of at most 1,000,000 runs. `set`, `grid` and `random` take dotted scenario
    keys, such as `drive.speed`.
    """

    version: Annotated[int, Field(ge=1, le=VERSION)] = VERSION
    """Version of the file format."""
    name: Annotated[str, Field(max_length=200)] = "study"
    """Names the sweep's folder and report. Default: the file's name."""
    scenario: str | None = None
    """A scenario file or a bundled scenario's name. Default: the empty scenario."""
    samples: Annotated[int, Field(ge=1, le=MAX_RUNS)] = 1
    """Runs at each grid point. Sample k uses the scenario's `seed` + k, unless the study varies `seed`."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """Random seed for the draws of `random`."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Scenario keys with the same value in every run. `--set` adds to them."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Scenario keys, each with a list of values or a span. Every combination is run."""
    random: dict[str, Distribution] = Field(default_factory=dict)
    """Scenario keys, each with a distribution. One value is drawn per sample, and shared by all grid points."""
    success: tuple[str, ...] | None = None
    """The outcome, or list of outcomes, that counts as success. Default: `"reached"` if any rover has a goal, else
    `"completed"`.
    """
    require: dict[str, Bounds] = Field(default_factory=dict)
    """Bounds by result column that a success must also meet, in addition to the scenario's `[require]`."""
    files: tuple[str, ...] = ()
    """Additional files and folders to send to cluster workers."""

    @field_validator("set", mode="before")
    @classmethod
    def _flatten_set(cls, table: Any) -> Any:
        return dict(_dotted(table, ())) if isinstance(table, Mapping) else table

    @field_validator("require", mode="before")
    @classmethod
    def _flatten_require(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        bounds = dict(_dotted(table, None))
        for key, value in bounds.items():
            if isinstance(value, list):
                raise ValueError(f"{key}: a study bounds only figures; give places to the scenario's [require]")
        return bounds

    @field_validator("grid", mode="before")
    @classmethod
    def _spell_out_grid(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        axes = dict(_dotted(table, ("start", "stop")))
        for key, axis in axes.items():
            if not isinstance(axis, Mapping | list):
                raise ValueError(
                    f"{key}: needs a list, or {{ start = 1, stop = 9, step = 2 }}; one value goes in [set]"
                )
        return {key: _axis_values(key, axis) for key, axis in axes.items()}

    @field_validator("random", mode="before")
    @classmethod
    def _flatten_random(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        laws = dict(_dotted(table, _KINDS))
        for key, law in laws.items():
            if not isinstance(law, Mapping):
                raise ValueError(f"{key}: needs a law, as in {{ uniform = [0, 1] }}; choose from {', '.join(_KINDS)}")
        return laws

    @field_validator("success", mode="before")
    @classmethod
    def _check_outcomes(cls, outcomes: Any) -> Any:
        outcomes = [outcomes] if isinstance(outcomes, str) else outcomes
        if not isinstance(outcomes, list | tuple):
            return outcomes
        for outcome in outcomes:
            if fold_key(str(outcome)) not in UNATTENDED:
                raise ValueError(unknown_name("outcome", outcome, UNATTENDED))
        return [fold_key(outcome) for outcome in outcomes]

    @field_validator("files")
    @classmethod
    def _find_files(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        paths = [locate(name, info) for name in names]
        for path in paths:
            if not path.exists():
                raise ValueError(f"there is no file or folder {path}; check the path")
        return tuple(map(str, paths))

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        keys = [fold_key(key) for key in (*self.set, *self.grid, *self.random)]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"{twice[0]} is given twice among [set], [grid] and [random]; keep one")
        if self.points * self.samples > MAX_RUNS:
            sizes = " x ".join(f"{len(axis):,}" for axis in self.grid.values())
            raise ValueError(
                f"a grid of {sizes} with samples = {self.samples:,} is over the limit of {MAX_RUNS:,} runs; "
                "take fewer values, or move some keys to [random]"
            )
        return self

    @property
    def points(self) -> int:
        return math.prod(map(len, self.grid.values()))

    @property
    def grid_without_seed(self) -> dict[str, list[Any]]:
        """The keys that a report compares. Runs that differ only in their seed are pooled."""
        return {key: axis for key, axis in self.grid.items() if fold_key(key) != "seed"}


def _dotted(table: Mapping[str, Any], marks: tuple[str, ...] | None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads rover.mass as a table in a table. This joins them again, down to a table that has one of `marks`."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value and not _is_marked(value, marks):
            yield from _dotted(value, marks, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _is_marked(table: Mapping[str, Any], marks: tuple[str, ...] | None) -> bool:
    """With None, any key is a mark. One that holds a table never is, since a rover may be named "start" or "max"."""
    keys = [fold_key(key) for key, value in table.items() if not isinstance(value, Mapping)]
    return any(marks is None or key in marks for key in keys)


def _axis_values(key: str, axis: Mapping[str, Any] | list[Any]) -> list[Any]:
    if isinstance(axis, list):
        return list(map(date_text, axis))
    return (validate(DateSpan, axis, key) if is_date_key(key) else validate(Span, axis, key)).values()
