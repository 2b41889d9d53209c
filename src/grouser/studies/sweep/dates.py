"""Start dates in a study: a span of them, and how they are written."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from grouser.support.settings import Positive, Settings, fold_key
from grouser.world.settings import WorldSettings

_SECONDS = {"s": 1, "min": 60, "h": 3600, "hour": 3600, "d": 86_400, "day": 86_400, "sol": 88_775.244}
_STEP = re.compile(rf"([\d.]+) *({'|'.join(_SECONDS)})s?")
_LEAST_BARE_STEP = 60.0  # s. A smaller bare number is more likely meant as days or hours.
_MAX_DATES = 10_000


def is_date_key(key: str) -> bool:
    return [fold_key(part) for part in key.split(".")] == ["world", "time"]


def as_moment(value: Any) -> datetime:
    """In UTC, as a scenario reads it."""
    try:
        moment = WorldSettings.model_validate({"time": str(value)}).time
    except ValidationError as error:
        raise ValueError(str(error.errors()[0]["ctx"]["error"])) from None
    assert moment
    return moment


def is_date(value: Any) -> bool:
    try:
        return bool(as_moment(value))
    except ValueError:
        return False


def date_text(value: Any) -> Any:
    """A TOML date as ISO 8601 text, which is the same in the store, the table and the summary. Others are kept."""
    if not isinstance(value, date):
        return value
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None).isoformat() + "Z"


class DateSpan(Settings):
    """Evenly spaced dates for `world.time` in a `grid`, including both ends. There may be up to 10,000."""

    start: datetime
    """First date, in UTC unless it names a zone."""
    stop: datetime
    """Last date."""
    step: Annotated[Positive, Field(le=1e10)] | None = None
    """Spacing, such as `"30 min"`, in `s`, `min`, `h`, `days` or `sols`. A plain number is in s, and at least 60.
    Default: `"1 day"`.
    """
    count: Annotated[int, Field(ge=1, le=_MAX_DATES)] | None = None
    """Number of dates, instead of `step`."""

    @field_validator("start", "stop", mode="before")
    @classmethod
    def _read_date(cls, value: Any) -> datetime:
        return as_moment(value)

    @field_validator("step", mode="before")
    @classmethod
    def _read_step(cls, step: Any) -> Any:
        fix = 'write it with a unit, as in step = "1 day", "12 h", "30 min" or "1 sol"'
        if isinstance(step, str):
            if not (match := _STEP.fullmatch(step.strip().lower())) or match[1].count(".") > 1 or match[1] == ".":
                raise ValueError(f"{step!r:.40} is no length of time; {fix}")
            return float(match[1]) * _SECONDS[match[2]]
        if isinstance(step, int | float) and step < _LEAST_BARE_STEP:
            raise ValueError(f"a bare number is in seconds, and must be {_LEAST_BARE_STEP:g} or more; {fix}")
        return step

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.count and self.step:
            raise ValueError("give a step or a count, not both")
        if self.stop < self.start:
            raise ValueError("the stop is before the start; swap them")
        if not self.count and self._length / (self.step or _SECONDS["day"]) >= _MAX_DATES:
            raise ValueError(f"has over {_MAX_DATES:,} dates, which is the limit; take a longer step")
        return self

    @property
    def _length(self) -> float:
        return (self.stop - self.start).total_seconds()

    def values(self) -> list[str]:
        """They are rounded to whole seconds from the start."""
        step = self._length / max(self.count - 1, 1) if self.count else self.step or _SECONDS["day"]
        count = self.count or int(self._length / step + 1e-9) + 1
        return [date_text(self.start + timedelta(seconds=round(index * step))) for index in range(count)]
