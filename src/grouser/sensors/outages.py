"""Which of a rover's devices are off, for whatever cause. The triggers of a device that is off give no samples."""

import math
from collections.abc import Iterable, Mapping

from grouser.dynamics.protocol import Dynamics
from grouser.sensors.device import DeviceBase
from grouser.sensors.timing import Source

ROUNDING = 1e-7  # s


class Outages(DeviceBase):
    """Names are those of `rover.devices`, or of anything else that can be off, such as "radio".

    `needs` has the devices that a device is made from, as depth is from a camera.
    """

    def __init__(self, engine: Dynamics, streams: Mapping[str, Source], needs: Mapping[str, Iterable[str]]) -> None:
        super().__init__()
        self._engine, self._streams, self._needs = engine, streams, needs
        self.resume()

    def switch_off(self, cause: str, names: Iterable[str], since: float | None = None) -> None:
        """Replace the devices that one cause keeps off, for the triggers after `since`: by default, after now.

        This is not logged, so the cause has to repeat in a replay.
        """
        if (names := sorted(names)) == self.state["causes"].get(cause, []):
            return
        now, spans = self._engine.time, self.state["spans"]
        since = since if since is not None else now + ROUNDING if now else -ROUNDING
        self.state["causes"][cause] = names
        off = {name for one in self.state["causes"].values() for name in one}
        off |= {name for name, needed in self._needs.items() if off.intersection(needed)}
        for name in sorted(off | spans.keys()):
            kept = [one for one in spans.get(name, ()) if one[1] is None or one[1] > now - self._engine.memory]
            if name in off and not self.is_off(name):
                kept.append([since, None])
            elif name not in off and self.is_off(name):
                kept[-1][1] = max(since, kept[-1][0])
            spans[name] = kept
        self.resume()

    def is_off(self, name: str, time: float = math.inf) -> bool:
        """Now, or at a recent time."""
        return any(start < time and (end is None or time <= end) for start, end in self.state["spans"].get(name, ()))

    def resume(self) -> None:
        self.state.setdefault("causes", {})
        spans = self.state.setdefault("spans", {})  # by device: when each recent outage began, and ended
        for source in self._streams.values():
            own = spans.get(source.info.device, ())
            source.schedule.gaps[:] = [(start, math.inf if end is None else end) for start, end in own]
