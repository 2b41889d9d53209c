"""Builds a scenario's ground and physics, and sets the rover down."""

import math
from functools import partial
from typing import Any

from grouser.dynamics.assembly import ruts_for, wheel_reach
from grouser.dynamics.engine import Engine
from grouser.dynamics.plugins import CollisionDetector, WheelForceLaw, apply_detector, apply_force_law
from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.tumbleweed.engine import TumbleweedEngine
from grouser.rovers.description import RoverDescription
from grouser.sensors.timing import Schedule
from grouser.simulation.scenario import Scenario
from grouser.simulation.yard import lay_out_items
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.wind import Wind


def make_ground(scenario: Scenario, rover: RoverDescription) -> Ground:
    """Seeded rocks keep clear of the place where the rover starts."""
    reach = rover.tumbleweed.radius if rover.tumbleweed else wheel_reach(rover)
    clearing = (*scenario.rover.position, reach)
    ruts = ruts_for(rover.wheels, reach) if rover.wheels else None
    ground = Ground(scenario.world, scenario.terrain, scenario.seed, clearing, ruts)
    drive = scenario.drive
    places = {"rover.position": scenario.rover.position}
    if drive.destination:
        places |= {f"drive.waypoints[{index}]": point for index, point in enumerate(drive.waypoints)}
    if drive.goal and drive.destination:
        places["drive.goal"] = drive.goal
    east, north = ground.size[0] / 2, ground.size[1] / 2
    for key, (x, y) in places.items():
        if abs(x) > east or abs(y) > north:
            raise InputError(
                f"{scenario.name}: {key}: [{x:g}, {y:g}] is off the map; keep x within ±{east:g} m and y within "
                f"±{north:g} m, measured from the terrain's centre"
            )
    if scenario.fetch:
        if not rover.wheels:
            raise InputError(f"{scenario.name}: fetch: is for rovers with wheels; remove the table")
        lay_out_items(scenario, ground)
    return ground


def make_engine(
    scenario: Scenario,
    rover: RoverDescription,
    ground: Ground,
    wheel_force: WheelForceLaw | None,
    collision_detector: CollisionDetector | None,
) -> Dynamics:
    sensors: tuple[Any, ...] = (scenario.sensors.imu, scenario.sensors.encoders, *rover.cameras.values())
    memory = max(Schedule(sensor.rate, sensor.delay).memory for sensor in sensors) + scenario.sensors.depth.delay
    if rover.tumbleweed:
        if wheel_force or collision_detector:
            raise InputError("wheel_force and collision_detector are for rovers with wheels; leave them out")
        return make_tumbleweed(scenario, rover, ground, memory)
    if scenario.rover.launch:
        raise InputError(f'{scenario.name}: rover.launch: is for model = "tumbleweed"; remove the table')
    contact = "plugged" if wheel_force else rover.contact
    engine = Engine(
        rover, ground, scenario.physics, contact, scenario.telemetry.rate, memory, scenario.drive.stuck_after
    )
    if wheel_force:
        engine.hooks.append(partial(apply_force_law, engine, wheel_force))
    if collision_detector:
        engine.hooks.append(partial(apply_detector, engine, collision_detector))
    engine.place(*scenario.rover.position, math.radians(scenario.rover.heading_deg))
    return engine


def make_tumbleweed(scenario: Scenario, rover: RoverDescription, ground: Ground, memory: float) -> TumbleweedEngine:
    wind = Wind(scenario.wind, ground.planet, scenario.seed, ground.north_deg)
    ground.notes += wind.notes(scenario.duration)
    engine = TumbleweedEngine(rover, ground, wind, scenario.physics, scenario.telemetry.rate, memory)
    engine.place(*scenario.rover.position, math.radians(scenario.rover.heading_deg), scenario.rover.launch)
    return engine
