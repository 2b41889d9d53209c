"""One fault of one rover, and what a rover's faults together do to it."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from grouser.dynamics.protocol import DriveCondition
from grouser.interface.messages import camera_stream
from grouser.sensors.distortions import Distortion
from grouser.simulation.faults.conditions import Comparison, checked_condition
from grouser.simulation.faults.parts import Part, checked_bias, find_part, is_lidar
from grouser.simulation.faults.settings import FaultSettings
from grouser.simulation.rover_entity import RoverEntity

_CAUSE = "faults"


@dataclass
class FaultState:
    """`samples` is the range of trigger times that it affects: `began` to `ended`, each shifted by a rounding."""

    began: float | None = None
    ended: float | None = None
    samples: tuple[float, float] = (math.inf, math.inf)
    held: dict[str, Any] = field(default_factory=dict)  # by stream, the message that it repeats


class Fault:
    """`name` is its place in the scenario or among those that were injected, and `key` names it in messages."""

    def __init__(self, name: str, settings: FaultSettings, rover: RoverEntity, key: str) -> None:
        self.name, self.settings, self.rover = name, settings, rover
        self.part: Part = find_part(rover, settings, key)
        self.condition: list[Comparison] = []
        if settings.when is not None:
            columns = [*rover.engine.columns, *(name for one in rover.devices.values() for name in one.columns)]
            self.condition = checked_condition(settings.when, columns, f"{key}.when")
        self._bias = checked_bias(rover, self.part, settings.bias, f"{key}.bias") if settings.kind == "bias" else None
        self.state = FaultState()

    @property
    def identity(self) -> dict[str, Any]:
        """What identifies the fault in the command log and in a saved state."""
        return {"name": self.name, "keys": self.settings.model_dump(mode="json", exclude_none=True)}

    @property
    def is_waiting(self) -> bool:
        return self.state.began is None

    @property
    def is_active(self) -> bool:
        return self.state.began is not None and self.state.ended is None

    @property
    def ends_at(self) -> float:
        began, duration = self.state.began, self.settings.duration
        return began + duration if began is not None and duration and self.is_active else math.inf

    def begin(self, now: float, since: float) -> None:
        """A sensor that freezes keeps its last sample from before."""
        rover, held = self.rover, {}
        if self.settings.kind == "freeze":
            for stream in (self.part.stream, *map(camera_stream, rover.cameras.rendered_with(self.part.name))):
                last = max(math.floor(since * rover.backend.streams[stream].schedule.rate), 0)
                held[stream] = rover.distortions.sample(stream, last)
        self.state = FaultState(now, None, (since, math.inf), held)

    def end(self, now: float, since: float) -> None:
        start = self.state.samples[0]
        self.state = dataclasses.replace(self.state, ended=now, samples=(start, max(since, start)))

    def distortions(self) -> list[Distortion]:
        part, (start, end) = self.part, self.state.samples
        plain = Distortion(part.stream, start, end, part.name if part.sort == "encoder" else "")
        if self._bias:
            return [plain._replace(bias=self._bias, radial=is_lidar(self.rover, part))]
        if self.settings.kind == "dust":
            return [plain._replace(dust=self.settings.share_lost)]
        return [plain._replace(stream=stream, held=held) for stream, held in self.state.held.items()]

    def result(self) -> dict[str, Any]:
        """Its entry in a summary's `faults`."""
        ended = self.state.ended
        return {
            "time": round(self.state.began or 0.0, 9),
            "target": self.part.name,
            "kind": self.settings.kind,
            "rover": self.rover.name,
            "end_time": None if ended is None else round(ended, 9),
        }


def impose(rover: RoverEntity, faults: Sequence[Fault], since: float | None) -> None:
    """Bring a rover into line with its faults that have begun. A change to its sensors holds from `since`."""
    now, active = rover.engine.time, [fault for fault in faults if fault.is_active]
    motors, panels, off = dict[str, DriveCondition](), dict[str, float](), set[str]()
    for fault in active:
        name, settings = fault.part.name, fault.settings
        if fault.part.sort == "motor":
            torque, _, locked = motors.get(name, DriveCondition())
            left = 1 - settings.share_lost if settings.kind == "weak" else float(settings.kind == "jam")
            motors[name] = DriveCondition(torque * left, locked=locked or settings.kind == "jam")
        elif fault.part.sort == "panel":
            panels[name] = panels.get(name, 1.0) * (1 - settings.share_lost if settings.kind == "lost" else 0.0)
        elif settings.kind == "dropout":
            off.add(name)
    rover.backend.motors.impair(_CAUSE, motors)
    rover.outages.switch_off(_CAUSE, off, since)
    if rover.power:
        rover.power.panel_shares.clear()
        rover.power.panel_shares.update(panels)
    recent = []
    for fault in sorted(faults, key=lambda fault: fault.state.samples[0]):
        if fault.state.samples[1] > now - rover.engine.memory:
            recent += fault.distortions()
        else:
            fault.state.held = {}
    rover.distortions.all = recent
    rover.cameras.resume()
