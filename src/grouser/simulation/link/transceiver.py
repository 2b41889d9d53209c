"""A rover's radio as a device: whether it has contact, and the data that waits on board."""

import bisect
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from grouser.dynamics.protocol import Dynamics
from grouser.links.radio import RadioLink
from grouser.links.radio_settings import FIGURES, RadioSettings
from grouser.sensors.device import Act, DeviceBase
from grouser.sensors.plugin import Device, DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.simulation.housekeeping import Housekeeping
from grouser.simulation.link.geometry import CONJUNCTION, LinkGeometry
from grouser.support.settings import validate

RADIO = "radio"
ASLEEP = "the rover hibernates"
#: Why a radio is off, other than for a sleep.
BROKEN, EMPTY, OUT_OF_RANGE = "the radio has failed", "the battery is empty", "the rover is too cold or too hot"
FAILURES = BROKEN, EMPTY, OUT_OF_RANGE
_RATE = 2.0  # Hz
_ROUNDING = 1e-7  # s
_TOTALS = ("made", "sent", "lost", "contact", "sight", "outage", "longest_outage")


class Spell(NamedTuple):
    """The link from one update to the next. Data is in bits."""

    time: float
    outage: str  # why there is no contact
    in_sight: bool  # whether a way is open, even if the radio is off
    waiting: float
    making: float  # bit/s
    way_bandwidth: float | None
    light_time: float | None


class Transceiver(DeviceBase):
    """Dropouts are too brief for updates of their own, so the data store meets them as a loss of bandwidth.

    `why_off` gives the reason for which the radio does not work, if there is one.
    """

    def __init__(
        self,
        settings: RadioSettings,
        seed: int,
        engine: Dynamics,
        geometry: LinkGeometry,
        why_off: Callable[[], str],
        is_awake: Callable[[], bool],
        housekeeping: Housekeeping,
        act: Act,
    ) -> None:
        super().__init__()
        self._given, self._seed, self._engine, self.geometry = settings, seed, engine, geometry
        self._why_off, self._is_awake, self._housekeeping, self._act = why_off, is_awake, housekeeping, act
        self._capacity = math.inf if settings.storage is None else settings.storage
        self.actions |= {"radio/store": self._store, "radio/tune": self._tune}
        self.columns = {name: name for name in ("link", "in_sight", "data_waiting")}
        self.resume()
        housekeeping.models.append(self)

    def resume(self) -> None:
        """A state that was saved without a radio starts the totals from zero."""
        if not self.state:
            first = Spell(self._engine.time, "", True, 0.0, 0.0, None, None)
            self.state |= dict.fromkeys(_TOTALS, 0.0) | {"began": first.time, "spells": [list(first)], "figures": None}
            self.state |= dict.fromkeys(("full_at", "conjunction_at", "patience"))
        figures = self.state["figures"]
        self.settings = self._given.model_copy(update=figures) if figures else self._given
        self._spell = Spell(*self.state["spells"][-1])
        #: The link as it is now. It is replaced when that changes.
        self.link = self._link_in(self._spell)

    def _link_in(self, spell: Spell) -> RadioLink:
        return RadioLink(self.settings, self._seed, spell.outage, spell.light_time, spell.way_bandwidth)

    def update(self) -> None:
        now, state, sight = self._engine.time, self.state, self.geometry.look(self._engine.time)
        totals = self.totals()
        waiting, making = totals.pop("waiting"), (self.settings.data_rate or 0.0) * self._is_awake()
        state |= totals
        outage = self._why_off() or sight.obstacle
        if sight.obstacle.startswith(CONJUNCTION) and state["conjunction_at"] is None:
            state["conjunction_at"] = now
        self._begin(Spell(now, outage, not sight.obstacle, waiting, making, sight.bandwidth, sight.light_time))
        state["patience"] = sight.patience if sight.patience < math.inf else None

    def patience(self) -> float:
        return float(self.state["patience"] or math.inf)

    def _begin(self, spell: Spell) -> None:
        """Earlier spells are kept for as long as a sensor or a row of telemetry may ask for them."""
        spells, oldest = self.state["spells"], self._spell.time - self._engine.memory
        while len(spells) > 1 and spells[1][0] < oldest:
            del spells[0]
        spells[len(spells) - (spell.time == self._spell.time) :] = [list(spell)]
        self._spell, self.link = spell, self._link_in(spell)

    def totals(self) -> dict[str, Any]:
        """Up to now: the bits that were made, sent and lost and that wait, and the seconds in and out of contact."""
        state, spell = self.state, self._spell
        span = self._engine.time - spell.time
        sent, waiting, lost = self._flow(spell, span)
        outage = 0.0 if spell.in_sight and spell.outage in ("", ASLEEP) else state["outage"] + span
        full_at = state["full_at"]
        if lost and full_at is None:
            full_at = self._engine.time - span * lost / (waiting + lost - spell.waiting)
        return {
            "made": state["made"] + spell.making * span,
            "sent": state["sent"] + sent,
            "lost": state["lost"] + lost,
            "waiting": waiting,
            "full_at": full_at,
            "contact": state["contact"] + span * (not spell.outage),
            "sight": state["sight"] + span * spell.in_sight,
            "outage": outage if span else state["outage"],
            "longest_outage": max(state["longest_outage"], outage),
        }

    def _flow(self, spell: Spell, span: float) -> tuple[float, float, float]:
        """The bits that are sent, that then wait, and that are lost, in the first `span` seconds of a spell."""
        held = spell.waiting + spell.making * span
        bandwidth = (spell.way_bandwidth or self.settings.bandwidth or math.inf) * (1 - self.settings.dropouts)
        sent = min(held, bandwidth * span) if span > 0 and not spell.outage else 0.0
        return sent, min(held - sent, self._capacity), max(held - sent - self._capacity, 0.0)

    def spell_at(self, time: float) -> Spell:
        spells = self.state["spells"]
        return Spell(*spells[max(bisect.bisect_right(spells, time + _ROUNDING, key=lambda one: one[0]) - 1, 0)])

    def had_contact(self, time: float) -> bool:
        """At a recent time, and not in a dropout."""
        return not self.spell_at(time).outage and self.link.next_contact(time) == time

    def row(self, time: float) -> list[float]:
        spell = self._spell if time >= self._spell.time else self.spell_at(time)
        return [not spell.outage, spell.in_sight, self._flow(spell, max(time - spell.time, 0.0))[1]]

    def is_steady(self, start: float, end: float) -> bool:
        """Between two updates the data on board never turns back, so equal rows at both ends hold all the way."""
        return self.spell_at(start) == self.spell_at(end) and self.row(start) == self.row(end)

    def reading(self, time: float) -> dict[str, Any]:
        delay = self._link_in(self.spell_at(time)).delay
        return {"contact": self.had_contact(time), "data_waiting": self.row(time)[2], "delay": delay}

    @property
    def room(self) -> float:
        """The bits that the store can still take."""
        return self._capacity - self.row(self._engine.time)[2]

    def store(self, bits: float) -> None:
        """Count messages that have to wait for contact among the data on board."""
        if bits:
            self._act("radio/store", bits)

    def _store(self, bits: float) -> None:
        self._housekeeping.catch_up()
        state, waiting = self.state, self._spell.waiting + bits
        lost = max(waiting - self._capacity, 0.0)
        state["made"], state["lost"] = state["made"] + bits, state["lost"] + lost
        if lost and state["full_at"] is None:
            state["full_at"] = self._engine.time
        self._begin(self._spell._replace(waiting=waiting - lost))

    def tune(self, settings: RadioSettings) -> None:
        """Take the delay, the bandwidth and the dropouts of other settings."""
        self._act("radio/tune", {key: getattr(settings, key) for key in FIGURES})

    def _tune(self, figures: Mapping[str, Any]) -> None:
        validate(RadioSettings, figures, "radio")
        self._housekeeping.catch_up()
        self.state["figures"] = {key: figures[key] for key in FIGURES}
        self.resume()


class RadioMonitor(Device):
    """What the radio tells the onboard software."""

    def __init__(self, reading: Callable[[float], Mapping[str, Any]]) -> None:
        super().__init__(DeviceSettings(kind=RADIO, rate=_RATE))
        self._reading = reading

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        return self._reading(trigger.time)
