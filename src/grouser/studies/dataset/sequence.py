"""What is known of a sequence before its frames are rendered. It is kept as `sequence.json`."""

import json
from typing import Any, NamedTuple, Self

from grouser.studies.dataset.rig import Rig


class Trigger(NamedTuple):
    """When a frame is taken. A scattered view has a time in name only, and neither a step nor a position."""

    time: float
    step: int = 0  # of the physics, at which it is rendered
    position: list[float] | None = None  # of the left camera, against which a replay is checked


class Sequence(NamedTuple):
    number: int
    values: dict[str, Any]  # the seed, and the varied keys
    gravity: float
    imu: dict[str, float] | None  # the keys of [sensors.imu]
    rig: Rig
    shortfall: str | None  # why it has fewer frames than were asked for
    notes: list[str]
    triggers: list[Trigger]

    def to_bytes(self) -> bytes:
        """Each key has a line of its own."""
        table = self._asdict() | {"rig": self.rig.as_json()}
        lines = ",\n".join(f' "{key}": {json.dumps(value, default=str)}' for key, value in table.items())
        return f"{{\n{lines}\n}}\n".encode()

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> Self:
        return cls(**table)._replace(rig=Rig.from_json(table["rig"]), triggers=[Trigger(*x) for x in table["triggers"]])
