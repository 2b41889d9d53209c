"""The scenario's `[radio]` table."""

import itertools
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from numbers import Real
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from grouser.support.errors import unknown_name
from grouser.support.settings import Point, Settings, fold_key

LIGHT = 299_792_458.0  # m/s
EARTH, ALWAYS = "earth", "always"
#: The keys that can change during a run.
FIGURES = ("preset", "delay", "bandwidth", "dropouts", "dropout_length")
_MAX_WAYS, _MAX_PASSES, _MAX_PERIODIC = 16, 10_000, 16

#: The delays are light's time over the Moon's mean distance, and over that of Mars at a mean opposition (0.524 au).
#: Bandwidths and dropouts are assumed.
PRESETS: dict[str, dict[str, float]] = {
    "none": {"delay": 0.0},
    "moon": {"delay": round(3.844e8 / LIGHT, 2), "bandwidth": 2e6, "dropouts": 0.01, "dropout_length": 2.0},
    "mars": {"delay": round(7.84e10 / LIGHT), "bandwidth": 256e3, "dropouts": 0.05, "dropout_length": 60.0},
}

Bandwidth = Annotated[float, Field(ge=1e3, le=1e12)]  # bit/s each way
Height = Annotated[float, Field(ge=0.01, le=1000)]  # above the ground
Span = Annotated[float, Field(ge=1, le=1e9)]


class Way(Settings):
    """One path to the operator: a table, or just its `name` or `position`. A relay works while terrain leaves the line
    between the antennas clear.
    """

    name: Annotated[str, Field(max_length=200)] | None = None
    """`"earth"` (direct; it needs `world.time` or `world.earth`), `"always"`, or a relay: the name of an object, rover
    or placed feature.
    """
    position: Point | None = None
    """A relay's `[x, y]` in m, instead of `name`."""
    height: Height | None = None
    """Height of a relay's antenna in m. Default: the top of a rover, object or box; else 2, assumed."""
    range: Annotated[float, Field(gt=0, le=1e7)] | None = None
    """Greatest distance to this relay in m. Default: `radio.range`."""
    needs_earth: bool | None = None
    """Whether the relay must see the Earth. Use `false` if the operator is there, or it has an orbiter. Default:
    `true`.
    """
    bandwidth: Bandwidth | None = None
    """Bandwidth in bit/s. The fastest open path is used. Default: `radio.bandwidth`."""

    @model_validator(mode="wrap")
    @classmethod
    def _from_name_or_place(cls, table: Any, check: Any) -> Any:
        return check({"name": table} if isinstance(table, str) else {"position": table} if _is_pair(table) else table)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.name is None) == (self.position is None):
            raise ValueError('give either a name, such as "earth" or "lander", or a position')
        for key in () if self.is_relay else ("height", "range", "needs_earth"):
            if getattr(self, key) is not None:
                raise ValueError(f"{key} is for a relay, and not for {self.name!r}; remove it")
        return self

    @property
    def kind(self) -> str:
        """EARTH, ALWAYS or "relay"."""
        return kind if (kind := fold_key(self.name or "")) in (EARTH, ALWAYS) else "relay"

    @property
    def is_relay(self) -> bool:
        return self.kind == "relay"


class Pass(Settings):
    """A scheduled contact window: a table, or just `[start, duration]`. Single passes may not overlap."""

    start: float | datetime = 0.0
    """Time into the run in s, or a date, which needs `world.time`."""
    duration: Span
    """Length in s."""
    period: Span | None = None
    """Repeat interval in s. At most 16 passes may repeat."""
    bandwidth: Bandwidth | None = None
    """Bandwidth in bit/s. Default: `radio.bandwidth`."""

    @model_validator(mode="wrap")
    @classmethod
    def _from_pair(cls, table: Any, check: Any) -> Any:
        return check({"start": table[0], "duration": table[1]} if _is_pair(table) else table)

    @field_validator("start", mode="before")
    @classmethod
    def _read_start(cls, start: Any) -> float | datetime:
        if isinstance(start, Real):
            if not 0 <= float(start) <= 1e9:
                raise ValueError(f"must be from 0 to 1e9 seconds into the run, or a date, not {start}")
            return float(start)
        try:
            moment = datetime.fromisoformat(str(start).upper().removesuffix("UTC").strip())
        except ValueError:
            raise ValueError(f"{str(start)[:40]!r} is no time; write seconds, or 2027-03-01T14:00:00Z") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    @model_validator(mode="after")
    def _check_period(self) -> Self:
        if self.period and self.duration > self.period:
            raise ValueError(f"passes of {self.duration:g} s overlap if they come every {self.period:g} s; change one")
        return self

    def begins(self, epoch: datetime | None) -> float:
        """Seconds into a run that starts at `epoch`."""
        if not isinstance(self.start, datetime):
            return self.start
        assert epoch
        return (self.start - epoch).total_seconds()


class RadioSettings(Settings):
    """The link to the operator. The first five keys alone affect only guided runs. Any other key gives every rover a
    modelled radio, in any run.
    """

    preset: Literal["none", "moon", "mars"] = "none"
    """Sets the next four keys. Delays are the light time at the Moon's mean distance and at a mean opposition of Mars;
    the rest is assumed.
    """
    # Left out, `_fill_in` makes this the preset's; or None if the link `is_modelled`, to follow the date.
    delay: Annotated[float, Field(ge=0, le=3600)] | None = 0.0
    """One-way delay in s. For a modelled radio with `world.time`, it defaults to that date's light time. Default: 0;
    `moon` 1.28; `mars` 262.
    """
    bandwidth: Bandwidth | None = None
    """Bandwidth in bit/s each way. Default: unlimited; `moon` 2e6; `mars` 256e3."""
    dropouts: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    """Fraction of the time lost to random dropouts. Default: 0; `moon` 0.01; `mars` 0.05."""
    dropout_length: Annotated[float, Field(ge=0.1, le=1e5)] = 2.0
    """Length of a dropout in s. Default: 2; `mars` 60."""

    via: Annotated[tuple[Way, ...], Field(min_length=1, max_length=_MAX_WAYS)] | None = None
    """Paths to the operator. There is contact while any is open. Default: `"always"` unless there are `passes`."""
    passes: Annotated[tuple[Pass, ...], Field(min_length=1, max_length=_MAX_PASSES)] | None = None
    """Scheduled contact windows, in addition to `via`."""
    mask_deg: Annotated[float, Field(ge=0, le=90)] | None = None
    """Elevation by which the Earth's centre must clear the skyline, for rovers and relays. Default: 0."""
    conjunction_deg: Annotated[float, Field(ge=0, le=45)] | None = None
    """Angle between Mars and the Sun below which no signal reaches Earth, even in a pass. Default: 2."""
    range: Annotated[float, Field(gt=0, le=1e7)] | None = None
    """Greatest distance to a relay in m. Default: unlimited."""
    antenna_height: Height | None = None
    """Height of the rover's antenna above the ground in m. Default: the top of its dish or antenna link, else of the
    rover.
    """
    data_rate: Annotated[float, Field(ge=0, le=1e12)] | None = None
    """Data that the rover produces while awake, in bit/s. Default: 0."""
    storage: Annotated[float, Field(ge=0, le=1e18)] | None = None
    """Onboard storage in bits. Data beyond it is lost. Default: unlimited."""

    @model_validator(mode="wrap")
    @classmethod
    def _fill_in(cls, table: Any, check: Any) -> Any:
        table = {"preset": table} if isinstance(table, str) else table
        if not isinstance(table, Mapping):
            return check(table)
        given = {fold_key(str(key)): value for key, value in table.items()}
        preset: dict[str, Any] = PRESETS.get(fold_key(str(given.get("preset"))), {})
        if given.get("delay") is None:
            is_modelled = any(value is not None for key, value in given.items() if key not in FIGURES)
            given["delay"] = None if is_modelled else preset.get("delay", 0.0)
        return check(preset | given)

    @field_validator("via", "passes", mode="before")
    @classmethod
    def _listed(cls, items: Any) -> Any:
        is_one = isinstance(items, str | Mapping) or (_is_pair(items) and isinstance(items[1], Real))
        return [items] if is_one else items

    @property
    def is_modelled(self) -> bool:
        """Whether it has any key beyond the `FIGURES`. Each rover then has a radio, in any kind of run."""
        return any(getattr(self, key) is not None for key in type(self).model_fields if key not in FIGURES)

    @property
    def ways(self) -> tuple[Way, ...]:
        return self.via or (() if self.passes else (Way(name=ALWAYS),))

    @property
    def fixed_delay(self) -> float:
        """The delay where it cannot follow the date."""
        return float(PRESETS[self.preset]["delay"] if self.delay is None else self.delay)

    def check(self, entities: Collection[str], epoch: datetime | None) -> None:
        """Against the rest of the scenario. Raises ValueError."""
        for way in self.ways:
            if way.is_relay and way.name is not None and way.name not in entities:
                raise ValueError(f"radio.via: {unknown_name('relay', way.name, [EARTH, ALWAYS, *entities])}")
        passes = self.passes or ()
        if not epoch and any(isinstance(one.start, datetime) for one in passes):
            raise ValueError("radio.passes: a start as a date needs world.time; add that, or give seconds")
        if (periodic := sum(bool(one.period) for one in passes)) > _MAX_PERIODIC:
            raise ValueError(f"radio.passes: {periodic} have a period, and the limit is {_MAX_PERIODIC}; remove some")
        single = sorted((one.begins(epoch), index) for index, one in enumerate(passes) if not one.period)
        for (start, first), (next_start, second) in itertools.pairwise(single):
            if (overlap := start + passes[first].duration - next_start) > 1e-6:
                raise ValueError(
                    f"radio.passes[{second}]: overlaps passes[{first}], which ends {overlap:g} s after this one "
                    "starts; each is a start and a duration, so shorten one or join them"
                )


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2
