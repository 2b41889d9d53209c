"""Builds a Tumbleweed's physics and drivers for a scene."""

import cmath
import math

import numpy as np

from grouser.dynamics.tumbleweed.engine import LONGEST_HISTORY, TumbleweedEngine
from grouser.interface.rover import Rover
from grouser.interface.tumbleweed.legs import set_legs
from grouser.rovers.description import RoverDescription
from grouser.rovers.tumbleweed.shapes import braced, leaning
from grouser.simulation.drive import DriveSettings
from grouser.simulation.kind import Drive, EngineSetup
from grouser.simulation.scenario import Scenario
from grouser.simulation.truth import Truth
from grouser.simulation.tumbleweed.driver import WindDriver
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.terrain.ruts import Ruts
from grouser.world.wind import Wind

_ROLLING = 0.05  # m/s above which it has a course


class TumbleweedKind:
    action_size, has_adjustable_step, history_steps = 3, False, LONGEST_HISTORY
    manual_stop, repeats_manual_drive = Drive(-1.0), True

    def __init__(self, description: RoverDescription) -> None:
        assert description.tumbleweed
        self.description, self._design = description, description.tumbleweed
        self.reach, self.ruts = self._design.radius, Ruts()

    def make_engine(self, setup: EngineSetup) -> TumbleweedEngine:
        scenario, ground, rover = setup.scenario, setup.ground, setup.member.rover
        if setup.wheel_force or setup.collision_detector:
            raise InputError("wheel_force and collision_detector are for rovers with wheels; leave them out")
        wind = Wind(scenario.wind, ground.planet, scenario.seed, ground.north_deg)
        ground.notes += [note for note in wind.notes(scenario.duration) if note not in ground.notes]
        rate = scenario.telemetry.rate
        self._engine = TumbleweedEngine(self.description, ground, wind, scenario.physics, rate, setup.memory)
        self._engine.place(*rover.position, math.radians(rover.heading_deg), rover.launch)
        return self._engine

    def make_driver(self, drive: DriveSettings, rover: Rover, truth: Truth) -> WindDriver:
        return WindDriver(drive, rover, truth)

    def start_constant_drive(self, drive: DriveSettings, rover: Rover) -> bool:
        """It goes with the wind."""
        return True

    def act(self, action: Floats, rover: Rover, truth: Truth) -> None:
        """Its lean along the world's x and y, and its brake."""
        lean_B = truth.pose[:3, :3].T @ (action[0], action[1], 0.0)
        set_legs(rover, braced(self._design) if action[2] > 0.5 else leaning(self._design, lean_B))

    def heading(self, truth: Truth, before: float) -> float:
        """The direction in which it last rolled."""
        travel = complex(*truth.velocity[:2])
        return cmath.phase(travel) if abs(travel) > _ROLLING else before

    def drive_manually(self, drive: Drive, heading: float, rover: Rover, truth: Truth) -> None:
        """Speed and turn rate mean leans of up to 1, along its course and to the left. A negative speed brakes."""
        lean = complex(drive.speed, drive.turn_rate) * cmath.rect(1, heading)
        self.act(np.array([lean.real, lean.imag, drive.speed < 0]), rover, truth)

    def describe_drive(self, drive: Drive) -> str:
        if drive.speed < 0:
            return "Brake"
        return f"Lean {drive.speed:.0%} ahead and {drive.turn_rate:z.0%} to the left" if any(drive) else "Roll freely"

    def adjustable(self, scenario: Scenario) -> dict[str, float]:
        wind = scenario.wind
        return {} if wind.file else {"wind.speed": wind.speed, "wind.from_deg": wind.from_deg}

    def adjust(self, scenario: Scenario) -> None:
        if not self._engine.wind.settings.file:  # `scenario` has only the keys that can be adjusted
            self._engine.set_wind(scenario.wind.speed, scenario.wind.from_deg)
