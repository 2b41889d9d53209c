"""Begins and ends a scene's faults. Each beginning and end is an action in the command log.

A replay's own alarms meet the scenario's faults again, and the log's entries for those are then passed over.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grouser.interface.messages import Frame, ImuReading, JointReading, Reading
from grouser.sensors.outages import ROUNDING
from grouser.simulation.faults.fault import Fault, FaultState, impose
from grouser.simulation.faults.readout import readout
from grouser.simulation.faults.settings import MAX_FAULTS, FaultSettings
from grouser.simulation.housekeeping import PERIOD, Housekeeping
from grouser.simulation.names import match_name
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.timeline import Alarm, Timeline
from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.serialization import decode, encode
from grouser.support.settings import fold_key, validate

CONDITION_PERIOD = 0.1  # s between two looks at a `when`, while anything moves
_LONGEST_WAIT, _SPEED_MARGIN = 1.0, 1.0  # s between two looks at a distance; and m/s that a rover may gain in that time
_TREND, _SOONEST = 10.0, 1.0  # s over which a slow column's rate is taken, and the shortest step that it asks for
_INJECTED = "injected"
_SAVED_CLASSES = {
    f"{kind.__module__}:{kind.__name__}": kind for kind in (FaultState, Frame, ImuReading, JointReading, Reading)
}


class FaultInjector:
    def __init__(
        self,
        settings: Sequence[FaultSettings],
        origin: str,
        rovers: Mapping[str, RoverEntity],
        timeline: Timeline,
        housekeeping: Housekeeping,
    ) -> None:
        self._rovers, self._timeline, self._physics = rovers, timeline, timeline.physics
        self._housekeeping = housekeeping
        housekeeping.afterwards.append(self._look_now)
        housekeeping.step_limits.append(self._patience)
        names = [f"faults[{index}]" for index in range(len(settings))]
        self._given = [self._make(name, one, f"{origin}: {name}") for name, one in zip(names, settings, strict=True)]
        self.faults = list(self._given)
        #: When the distances and conditions are looked at next, and whether that holds in a scene at rest too.
        self._look_at, self._looks_at_rest = 0.0, False
        self._alarm = Alarm(self._due, self._on_alarm)
        timeline.actions |= {"add_fault": self._add, "begin_fault": self._begin, "end_fault": self._end}
        timeline.has_happened |= {
            "add_fault": lambda data: self._find(data) is not None,
            "begin_fault": lambda data: bool((fault := self._find(data)) and not fault.is_waiting),
            "end_fault": lambda data: not ((fault := self._find(data)) and fault.is_active),
        }
        self._set_alarm()

    def check(self, settings: FaultSettings, key: str) -> None:
        """Refuse a fault that does not fit this scene."""
        self._make(key, settings, key)

    def _make(self, name: str, settings: FaultSettings, key: str) -> Fault:
        rover = match_name(settings.rover or next(iter(self._rovers)), self._rovers, "rover", f"{key}.rover")
        return Fault(name, settings, self._rovers[rover], key)

    def _find(self, data: Mapping[str, Any]) -> Fault | None:
        identity = {"name": data["name"], "keys": data["keys"]}
        return next((one for one in self.faults if one.name == data["name"] and one.identity == identity), None)

    def _set_alarm(self) -> None:
        if self.faults and self._alarm not in self._timeline.alarms:
            self._timeline.alarms.append(self._alarm)

    def inject(self, settings: FaultSettings) -> None:
        if sum(fault.is_waiting or fault.is_active for fault in self.faults) >= MAX_FAULTS:
            raise InputError(f"inject_fault: {MAX_FAULTS} faults wait or last, which is the limit; clear some")
        name = f"{_INJECTED}[{sum(fault.name.startswith(_INJECTED) for fault in self.faults)}]"
        fault = self._make(name, settings, "inject_fault")
        self._timeline.act("add_fault", fault.identity)
        if self._is_due(fault):
            self._timeline.act("begin_fault", fault.identity)

    def clear(self, target: str | None, kind: str | None, rover: str | None) -> None:
        wanted = [None if text is None else fold_key(str(text)) for text in (target, kind, rover)]
        active, found = [fault for fault in self.faults if fault.is_active], False
        for fault in active:
            names = map(fold_key, (fault.part.name, fault.settings.kind, fault.rover.name))
            if all(text in (None, name) for text, name in zip(wanted, names, strict=True)):
                self._timeline.act("end_fault", fault.identity)
                found = True
        if not found and any(wanted):
            present = ", ".join(f"{fault.part.name} ({fault.settings.kind})" for fault in active[:10]) or "none"
            asked = " ".join(repr(text)[:60] for text in (target, kind, rover) if text is not None)
            raise InputError(f"clear_fault: no fault that lasts now matches {asked}; those that do are: {present}")

    def _add(self, data: Mapping[str, Any]) -> Fault:
        key = f"the fault {data['name']!s:.40}"
        self.faults.append(fault := self._make(data["name"], validate(FaultSettings, data["keys"], key), key))
        self._look_at = self._physics.time
        self._set_alarm()
        return fault

    def _begin(self, data: Mapping[str, Any]) -> None:
        fault = self._find(data) or self._add(data)
        self._change(fault, fault.begin, data)

    def _end(self, data: Mapping[str, Any]) -> None:
        if fault := self._find(data):
            self._change(fault, fault.end, data)

    def _change(self, fault: Fault, change: Callable[[float, float], None], data: Mapping[str, Any]) -> None:
        """A change by an alarm affects the samples of its own instant, which are still unread. A call's does not."""
        now = self._physics.time
        since = now - ROUNDING if data.get("by_alarm") else now + ROUNDING
        self._housekeeping.catch_up()
        change(now, since)
        self._impose(fault.rover, since)

    def _impose(self, rover: RoverEntity, since: float | None = None) -> None:
        impose(rover, [one for one in self.faults if one.rover is rover and not one.is_waiting], since)

    def _look_now(self) -> None:
        """Called after each of the slow clock's updates. At rest, nothing changes in between."""
        self._look_at, self._looks_at_rest = self._physics.time, True

    def _patience(self) -> float:
        """The seconds until a charge, a temperature or a store of data reaches a bound, at its present rate."""
        now, waits = self._physics.time, [math.inf]
        for fault in self.faults:
            for device in filter(None, (fault.rover.power, fault.rover.radio)) if fault.is_waiting else ():
                for comparison in (one for one in fault.condition if one.column in device.columns):
                    index = list(device.columns).index(comparison.column)
                    value, later = (device.row(time)[index] for time in (now, now + _TREND))
                    waits.append(_TREND * comparison.steps_to_bound(value, later - value))
        return max(min(waits), _SOONEST)

    def _due(self) -> float:
        look_at = self._look_at if self._looks_at_rest or not self._physics.resting else math.inf
        due = math.inf
        for fault in self.faults:
            if not fault.is_waiting:
                due = min(due, fault.ends_at)
            elif fault.condition or fault.settings.distance:
                due = min(due, max(look_at, fault.settings.time or 0.0))
            else:
                due = min(due, fault.settings.time or 0.0)
        return due

    def _on_alarm(self) -> None:
        for fault in self.faults:
            if fault.is_waiting and self._is_due(fault):
                self._timeline.act("begin_fault", fault.identity | {"by_alarm": True})
            elif fault.ends_at < math.inf and self._physics.steps_until(fault.ends_at) <= 0:
                self._timeline.act("end_fault", fault.identity | {"by_alarm": True})
        waits = [self._wait(fault) for fault in self.faults if fault.is_waiting]
        self._look_at = self._physics.time + max(min(waits, default=_LONGEST_WAIT), self._physics.step)
        self._looks_at_rest = False

    def _is_due(self, fault: Fault) -> bool:
        settings, rover = fault.settings, fault.rover
        if self._physics.steps_until(settings.time or 0.0) > 0:
            return False
        if settings.distance and rover.engine.totals.distance < settings.distance:
            return False
        value_of = readout(rover)
        return all(comparison.holds(value_of) for comparison in fault.condition)

    def _wait(self, fault: Fault) -> float:
        """The seconds until a fault's next check. They shrink as its distance nears, so that it is met in a step."""
        if (left := (fault.settings.distance or 0.0) - fault.rover.engine.totals.distance) > 0:
            return min(left / (2 * math.hypot(*fault.rover.truth.velocity) + _SPEED_MARGIN), _LONGEST_WAIT)
        if not fault.condition:
            return _LONGEST_WAIT
        if (power := fault.rover.power) and all(one.column in power.columns for one in fault.condition):
            return PERIOD  # these change only at the slow clock's updates, after which there is a look anyway
        now = self._physics.time
        return (math.floor(now / CONDITION_PERIOD + 1e-6) + 1) * CONDITION_PERIOD - now

    def results(self, rover: str | None = None) -> list[dict[str, Any]]:
        """The summary's entries for the faults that have begun, in order of time."""
        begun = [one.result() for one in self.faults if not one.is_waiting and rover in (None, one.rover.name)]
        return sorted(begun, key=lambda result: result["time"])

    @property
    def notes(self) -> list[str]:
        notes = []
        for fault in self.faults:
            settings = fault.settings
            title = f"{fault.name} ({fault.part.name}: {settings.kind})"
            notes += [f"{title} does not use its {key}, which is for another kind" for key in settings.unused_keys]
            if fault.is_waiting:
                notes.append(f"{title} never fired, because {self._unmet(fault)}")
        return notes

    def _unmet(self, fault: Fault) -> str:
        settings, now, driven = fault.settings, self._physics.time, fault.rover.engine.totals.distance
        if (settings.time or 0.0) > now:
            return f"its time is {settings.time:g} s, and the run got to {now:g} s"
        if (settings.distance or 0.0) > driven:
            return f"its distance is {settings.distance:g} m, and the rover drove {driven:.2f} m"
        return f'"{settings.when}" did not hold' if settings.when else "no step was taken after it was due"

    def save(self, arrays: dict[str, Array]) -> dict[str, Any]:
        faults = [fault.identity | {"state": encode(fault.state, arrays)} for fault in self.faults]
        return {"faults": faults, "look_at": self._look_at, "looks_at_rest": self._looks_at_rest}

    def restore(self, saved: Mapping[str, Any], arrays: dict[str, Array]) -> None:
        """The state brings the faults that had begun or been injected. This scenario's others wait for their turn."""
        self.faults = list(self._given)
        for fault in self.faults:
            fault.state = FaultState()
        for data in saved.get("faults", ()):
            state = decode(data["state"], _SAVED_CLASSES, arrays)
            if state.began is not None or data["name"].startswith(_INJECTED):
                (self._find(data) or self._add(data)).state = state
        self._look_at, self._looks_at_rest = saved.get("look_at", 0.0), saved.get("looks_at_rest", False)
        for rover in self._rovers.values():
            self._impose(rover)
