"""The keys of a `[[faults]]` table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from grouser.simulation.faults.conditions import parse_condition
from grouser.support.settings import Settings, fold_key

MAX_FAULTS = 200
Kind = Literal["jam", "free", "weak", "bias", "freeze", "dropout", "dust", "lost"]
#: For the kinds that take a `loss`. Assumed.
_DEFAULT_LOSS = {"weak": 0.75, "dust": 0.6, "lost": 1.0}
_SYNONYMS = {"jammed": "jam", "stuck": "jam", "biased": "bias", "frozen": "freeze", "dead": "dropout", "dusty": "dust"}
_LARGEST_BIAS, _MOST_BIASES = 1e6, 64
_Name = Annotated[str, Field(min_length=1, max_length=200)]
_Span = Annotated[float, Field(ge=0, le=1e9)]


class FaultSettings(Settings):
    """A failure that onboard software is not told about. It starts once all its triggers (`time`, `distance`, `when`)
    are met, or immediately if it has none.
    """

    target: _Name
    """The name of a motor, joint, camera, device or solar panel; or `imu`, `encoders`, `depth` or `radio`."""
    kind: Kind
    """Motors: `jam` (or `stuck`) locks the joint and draws stall power, `free` gives no torque, `weak` gives less.
    Sensors: `dropout` (or `dead`) gives no samples and darkens a lamp, `freeze` repeats the last sample with new
    timestamps, `bias` adds an offset. A joint's encoder takes `freeze` and `bias`, a camera also `dust`, a panel `lost`
    and the radio `dropout`.
    """
    rover: _Name | None = None
    """The rover that fails. Default: the first."""
    time: _Span | None = None
    """Time from the start in s."""
    distance: _Span | None = None
    """True distance driven in m."""
    when: Annotated[str, Field(max_length=500)] | None = None
    """A condition on telemetry columns, such as `"charge < 0.2 and abs(pitch_deg) > 10"`. It compares with numbers by
    `<`, `<=`, `>`, `>=` or `==`, and is checked every 0.1 s or at each power update.
    """
    duration: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """How long it lasts in s. Default: permanent."""
    loss: Annotated[float, Field(gt=0, le=1)] | None = None
    """Fraction of torque, light or panel power lost. Losses on one part multiply. Default: assumed: `weak` 0.75, `dust`
    0.6, `lost` 1.
    """
    bias: Any = None
    """Offsets by reading field, such as `{ angular_velocity = [0, 0, 0.01] }`. A plain number offsets grey levels,
    depth, a joint's position, lidar ranges or a device's only value.
    """

    @model_validator(mode="wrap")
    @classmethod
    def _know_synonyms(cls, table: Any, check: Any) -> Any:
        for key, value in table.items() if isinstance(table, Mapping) else ():
            if fold_key(str(key)) == "kind" and isinstance(value, str):
                table = {**table, key: _SYNONYMS.get(fold_key(value), value)}
        return check(table)

    @field_validator("when")
    @classmethod
    def _check_condition(cls, text: str | None) -> str | None:
        if text is not None:
            parse_condition(text)
        return text

    @field_validator("bias")
    @classmethod
    def _check_bias(cls, bias: Any) -> Any:
        if isinstance(bias, Mapping) and 0 < len(bias) <= _MOST_BIASES:
            return {str(field): _offsets(value) for field, value in bias.items()}
        return None if bias is None else _offsets(bias)

    @property
    def title(self) -> str:
        """A short description, which differs for any two faults."""
        keys = self.model_dump(exclude_none=True, exclude={"target", "kind"})
        details = ", ".join(
            f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}" for key, value in keys.items()
        )
        return f"{self.target} {self.kind}" + f" ({details})" * bool(details)

    @property
    def share_lost(self) -> float:
        return self.loss or _DEFAULT_LOSS[self.kind]

    @property
    def unused_keys(self) -> list[str]:
        """The given keys that are for another kind. They are allowed, so that a sweep can vary the kind."""
        takes = {"loss": self.kind in _DEFAULT_LOSS, "bias": self.kind == "bias"}
        return [key for key, taken in takes.items() if not taken and getattr(self, key) is not None]


def _offsets(value: Any) -> float | list[float]:
    items = value if isinstance(value, list | tuple) else [value]
    are_numbers = all(type(item) in (int, float) and abs(item) <= _LARGEST_BIAS for item in items)
    if not (are_numbers and 0 < len(items) <= _MOST_BIASES):
        raise ValueError(
            f"must be a number within ±{_LARGEST_BIAS:g}, or a table with a number or a list for each field, such as "
            f"{{ angular_velocity = [0, 0, 0.01] }}, not {value!r:.60}"
        )
    offsets: float | list[float] = np.asarray(value, float).tolist()
    return offsets


def _listed(faults: Any) -> Any:
    """One table stands for a list of it."""
    return [faults] if isinstance(faults, Mapping) and "target" in map(fold_key, map(str, faults)) else faults


Faults = Annotated[tuple[FaultSettings, ...], Field(max_length=MAX_FAULTS), BeforeValidator(_listed)]
