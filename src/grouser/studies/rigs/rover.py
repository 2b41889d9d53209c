"""What the whole-rover rigs share: a scenario's rover, set down on a prepared bed and driven straight ahead."""

import re
from typing import Any

import numpy as np

from grouser.rovers.load import load_rover
from grouser.rovers.steering import Steering
from grouser.simulation.drive import DriveSettings
from grouser.simulation.scenario import Scenario, TelemetrySettings
from grouser.simulation.simulation import Simulation
from grouser.support.errors import InputError
from grouser.world.terrain.settings import TerrainSettings

_PACE = 2 / 3  # radii a second, unless the scenario gives a speed


class RoverRig:
    """Takes the scenario's rover, world and physics. Its terrain and its route are replaced."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.rover = scenario, load_rover(scenario.rover)
        self._trials = 0
        self._notes: dict[str, list[tuple[str, str]]] = {}  # (trial, note) pairs, keyed by the note without its numbers
        self.steering = Steering(self.rover)
        if not (top_speed := self.steering.top_speed):
            raise InputError(f"rover {self.rover.name} has no driven wheels, and this rig needs some")
        wheels = self.rover.wheels
        self.radius = max(wheel.radius for wheel in wheels)
        self.rear, self.front = (end(wheel.center[0] for wheel in wheels) for end in (min, max))
        self.speed = min(_PACE * self.radius, top_speed / 2)
        if "speed" in scenario.drive.model_fields_set:
            self.speed = min(scenario.drive.speed, top_speed)
        if self.speed < (slowest := min(self.radius / 100, top_speed / 2)):
            raise InputError(f"speed: the rig needs {slowest:.2g} m/s or more, forward, not {self.speed:g}")

    @property
    def title(self) -> str:
        planet = self.scenario.world.planet or "moon"
        return f"{self.rover.name} at {self.speed:.3g} m/s ({self.rover.contact} contact, {planet})"

    def start(self, heading_deg: float = 0.0, **terrain: Any) -> Simulation:
        """The rover at the origin of flat ground with these `[terrain]` keys, already commanded to drive."""
        changes = {
            "terrain": TerrainSettings(source="flat", ruts=self.scenario.terrain.ruts, **terrain),
            "rover": self.scenario.rover.model_copy(update={"position": (0.0, 0.0), "heading_deg": heading_deg}),
            "drive": DriveSettings(speed=self.speed),
            "telemetry": TelemetrySettings(rate=0),
        }
        return Simulation(self.scenario.alone().model_copy(update=changes))

    def keep_notes(self, simulation: Simulation, trial: str) -> None:
        """Collect a finished trial's notes. `trial` is a short label for it."""
        self._trials += 1
        validity = simulation.scene.first.engine.validity_notes()
        for note in simulation.notes:
            kind = re.sub(r"[\d.]+", "", note) if note in validity else note
            self._notes.setdefault(kind, []).append((trial, note))

    @property
    def notes(self) -> list[str]:
        """Each kind of note that the trials so far have had, once."""
        terrain, notes = self.scenario.terrain, []
        if terrain.soft_patches or any(one.kind == "soil" for one in terrain.place):
            notes.append("The rig uses world.soil, and not the terrain's patches of soil; give such a soil as --soil")
        for (trial, note), *others in self._notes.values():
            always = len(others) + 1 == self._trials and all(other == note for _, other in others)
            more = f" and in {len(others)} more of the {self._trials} trials" if others else ""
            notes.append(note if always else f"{trial}{more}: {note}")
        return notes

    def roll(self, simulation: Simulation, radii: float) -> None:
        """Simulate for the time in which the commanded speed covers that many wheel radii."""
        simulation.rover.sleep(radii * self.radius / self.speed)


def mean_over_wheels(simulation: Simulation, reading: str) -> float:
    return float(np.mean([getattr(wheel, reading) for wheel in simulation.truth.wheels.values()]))
