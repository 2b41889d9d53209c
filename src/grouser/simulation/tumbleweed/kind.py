"""Builds a Tumbleweed's physics and drivers for a scene."""

import math

from grouser.dynamics.tumbleweed.engine import TumbleweedEngine
from grouser.interface.legs import set_legs
from grouser.interface.rover import Rover
from grouser.rovers.description import RoverDescription
from grouser.rovers.tumbleweed.shapes import braced, leaning
from grouser.simulation.drive import DriveSettings
from grouser.simulation.kind import EngineSetup
from grouser.simulation.scenario import Scenario
from grouser.simulation.truth import Truth
from grouser.simulation.tumbleweed.driver import WindDriver
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.terrain.ruts import Ruts
from grouser.world.wind import Wind


class TumbleweedKind:
    action_size, has_adjustable_step = 3, False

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

    def adjustable(self, scenario: Scenario) -> dict[str, float]:
        wind = scenario.wind
        return {} if wind.file else {"wind.speed": wind.speed, "wind.from_deg": wind.from_deg}

    def adjust(self, scenario: Scenario) -> None:
        self._engine.set_wind(scenario.wind.speed, scenario.wind.from_deg)
