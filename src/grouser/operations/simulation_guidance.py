"""The methods of `Guidance` that act on the simulation itself, and so at once: those of an instructor."""

from typing import Annotated, Any

from pydantic import Field

from grouser.interface.guidance import Order
from grouser.links.radio_settings import FIGURES, RadioSettings
from grouser.operations.arguments import Name, Note, checked
from grouser.operations.checkpoints import Checkpoint
from grouser.operations.guidance_base import GuidanceBase
from grouser.simulation.faults.settings import FaultSettings
from grouser.simulation.overrides import plain_value
from grouser.support.errors import InputError
from grouser.support.settings import validate

_SOLVER = "pilot.solver_iterations"


class SimulationGuidance(GuidanceBase):
    #: For the console's instructor, whose changes and notes stay out of the operators' logs.
    is_covert = False

    @property
    def radio(self) -> RadioSettings:
        return self.guided.traffic.radio.settings

    @property
    def adjustable(self) -> dict[str, float]:
        """The keys that `adjust` accepts, with their current values."""
        status, ordered = self.view.telemetry.status, self.guided.traffic.solver_iterations
        return self.session.simulation.adjustable | ({_SOLVER: ordered or status.solver_iterations} if status else {})

    @checked
    def adjust(self, changes: dict[str, Any]) -> None:
        """Change keys as `Simulation.adjust` does, or `pilot.solver_iterations`, which goes by radio."""
        before, simulation = self.adjustable, self._open_session().simulation
        order = validate(Order, {"solver_iterations": changes.get(_SOLVER)}, "adjust")
        if order.solver_iterations:
            self.guided.require_pilot()
        if physical := {key: value for key, value in changes.items() if key != _SOLVER}:
            simulation.adjust(physical)
        if order.solver_iterations:
            self.guided.traffic.solver_iterations = order.solver_iterations
            self.guided.send(order, f"Settling solver: {order.solver_iterations} iterations")
        if changed := {key: value for key, value in self.adjustable.items() if value != before.get(key, value)}:
            self._log(
                "change", "; ".join(f"{key}: {before[key]:g} to {now:g}" for key, now in changed.items()), changed
            )

    @checked
    def set_radio(self, radio: RadioSettings) -> None:
        """Change the delay, bandwidth and dropouts to those of a preset's name or a `[radio]` table.

        The geometry stays.
        """
        for rover in self._open_session().rovers.values():
            rover.set_radio(radio)
        self._log("change", f"Radio: {self._link_text()}", radio.model_dump(include=set(FIGURES)))

    @checked
    def set_sun(
        self,
        azimuth_deg: Annotated[float, Field(ge=-720, le=720)] | None = None,
        elevation_deg: Annotated[float, Field(ge=-90, le=90)] | None = None,
    ) -> None:
        """Hold the Sun at these angles. With no arguments, restore the scenario's Sun."""
        if (azimuth_deg is None) != (elevation_deg is None):
            raise InputError("set_sun: give both the azimuth and the elevation, or neither")
        angles = None if azimuth_deg is None else {"azimuth_deg": azimuth_deg, "elevation_deg": elevation_deg}
        self._open_session().scene.timeline.act("sun", angles)
        text = f"The Sun is held at an azimuth of {azimuth_deg:g}°, {elevation_deg:g}° high" if angles else None
        self._log_covertly("change", text or "The Sun is the scenario's again", {"world.sun": angles})

    def inject_fault(self, target: str, kind: str, **keys: Any) -> None:
        """Add a fault to this rover, as `Simulation.inject_fault` does. The operator's log does not show it."""
        table = plain_value({"rover": self.guided.name} | keys | {"target": target, "kind": kind})
        fault = validate(FaultSettings, table, "inject_fault")
        self._open_session().scene.faults.inject(fault)
        text = f"{self.guided.label}Injected: {fault.model_copy(update={'rover': None}).title}"
        self._log_covertly("fault", text, fault.model_dump(mode="json", exclude_none=True))

    @checked
    def clear_fault(self, target: str | None = None, kind: str | None = None) -> None:
        """End this rover's active faults that match the arguments."""
        self._open_session().scene.faults.clear(target, kind, self.guided.name)
        text = f"{self.guided.label}Cleared: {' '.join(filter(None, [target, kind])) or 'every fault'}"
        self._log_covertly("fault", text, {"target": target, "kind": kind, "rover": self.guided.name})

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """The checkpoints, oldest first: the start, the operator's last 20, and automatic ones for each of the last six
        requests (other than approvals) and the last two minutes in contact.
        """
        return list(self.session.checkpoints)

    @checked
    def checkpoint(self, name: Name = "") -> Checkpoint:
        """Save the rovers, the ruts, the pilot and all messages in flight, and return the checkpoint."""
        self._log("checkpoint", f"Checkpoint {name}".strip())
        return self._open_session().checkpoint(name or "Checkpoint", "operator")

    def go_back(self, checkpoint: Checkpoint | int) -> None:
        """Restore a checkpoint, and drop the later ones."""
        found = [one for one in self.checkpoints if checkpoint in (one, one.id)]
        if not found:
            raise InputError("go_back: that checkpoint is no longer kept; choose a later one")
        left, radio, figures = self.time, self.radio, self.adjustable
        self._open_session().go_back(found[0])
        undone = [f"{key} is {now:g}" for key, now in self.adjustable.items() if now != figures.get(key, now)]
        restored = [f"the link is {self._link_text()}"] * (self.radio != radio) + ([] if self.is_covert else undone)
        text = f"Went back from {left:.1f} s to: {found[0].name}"
        text += f". As it was then, {'; '.join(restored)}" * bool(restored)
        self._log_to_all("rewind", text, {"from": left})

    @checked
    def note(self, text: Note) -> None:
        """Write a note in the run's log."""
        self._log("note", text)

    def _link_text(self) -> str:
        return f"{self.radio.preset}, {self.guided.traffic.radio.delay:g} s each way"

    def _log(self, kind: str, text: str, data: Any = None) -> None:
        (self._log_covertly if self.is_covert else self._log_to_all)(kind, text, data)

    def _log_covertly(self, kind: str, text: str, data: Any) -> dict[str, Any]:
        return self._open_session().run.journal.log(self.time, kind, text, data, self.operator)

    def _log_to_all(self, kind: str, text: str, data: Any) -> None:
        event = self._log_covertly(kind, text, data)
        for rover in self.session.rovers.values():
            rover.events.append(event)
