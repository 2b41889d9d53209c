"""Rovers with wheels, as a kind of rover in a scene."""

import math
from functools import partial

from grouser.dynamics.assembly import ruts_for, soil_reach, wheel_reach
from grouser.dynamics.engine import LONGEST_HISTORY, Engine
from grouser.dynamics.plugins import apply_detector, apply_force_law
from grouser.interface.rover import Rover
from grouser.rovers.description import RoverDescription
from grouser.rovers.steering import Steering
from grouser.simulation.drive import DriveSettings
from grouser.simulation.kind import Drive, EngineSetup
from grouser.simulation.scenario import Scenario
from grouser.simulation.truth import Truth
from grouser.simulation.waypoints import WaypointDriver
from grouser.support.arrays import Floats
from grouser.world.soil import FIGURE_NAMES


class WheeledKind:
    action_size, has_adjustable_step, history_steps = 2, True, LONGEST_HISTORY
    manual_stop, repeats_manual_drive = Drive(), False
    engine_type: type[Engine] = Engine

    def __init__(self, description: RoverDescription) -> None:
        self.description, self.reach = description, wheel_reach(description)
        self.ruts = ruts_for(description.wheels, soil_reach(description))
        self.steering = steering = Steering(description)
        #: From the turning point to the farthest wheel.
        self.turning_size = max(math.dist(wheel.center[:2], steering.turning_point) for wheel in description.wheels)

    def make_engine(self, setup: EngineSetup) -> Engine:
        engine, start = self._unplaced_engine(setup), setup.member.rover
        if setup.wheel_force:
            engine.hooks.append(partial(apply_force_law, engine, setup.wheel_force))
        if setup.collision_detector:
            engine.hooks.append(partial(apply_detector, engine, setup.collision_detector))
        engine.place(*start.position, math.radians(start.heading_deg))
        self._engine = engine
        return engine

    def _unplaced_engine(self, setup: EngineSetup) -> Engine:
        scenario, member, ground, memory, logs_loads, wheel_force, _ = setup
        contact, rate = "plugged" if wheel_force else self.description.contact, scenario.telemetry.rate
        options = memory, member.drive.stuck_after, self.ruts, logs_loads
        return self.engine_type(self.description, ground, scenario.physics, contact, rate, *options)

    def make_driver(self, drive: DriveSettings, rover: Rover, truth: Truth) -> WaypointDriver:
        return WaypointDriver(drive, rover, truth)

    def start_constant_drive(self, drive: DriveSettings, rover: Rover) -> bool:
        rover.drive(drive.speed, math.radians(drive.turn_rate_deg), crab=math.radians(drive.crab_deg), skid=drive.skid)
        return bool(drive.speed or drive.turn_rate_deg)

    def act(self, action: Floats, rover: Rover, truth: Truth) -> None:
        """Shares of the top speed and of the top turn rate."""
        top_speed = self.steering.top_speed
        rover.drive(action[0] * top_speed, action[1] * top_speed / self.turning_size)

    def heading(self, truth: Truth, before: float) -> float:
        return truth.heading

    def drive_manually(self, drive: Drive, heading: float, rover: Rover, truth: Truth) -> None:
        rover.drive(drive.speed, drive.turn_rate, crab=drive.crab)

    def describe_drive(self, drive: Drive) -> str:
        if not (drive.speed or drive.turn_rate):
            return "Stop"
        turning = f", turning {math.degrees(drive.turn_rate):.0f}°/s" if drive.turn_rate else ""
        crabbing = f", crabbing {math.degrees(drive.crab):.0f}°" if drive.crab else ""
        return f"Drive {drive.speed:z.2f} m/s{turning}{crabbing}"

    def adjustable(self, scenario: Scenario) -> dict[str, float]:
        return {f"world.soil.{name}": getattr(scenario.world.soil, name) for name in (*FIGURE_NAMES, "density")}

    def adjust(self, scenario: Scenario) -> None:
        self._engine.set_soil(scenario.world.soil)
