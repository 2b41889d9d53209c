"""Fits a rover with the radio that its scenario asks for."""

from collections.abc import Sequence

from grouser.dynamics.scene.physics import Physics
from grouser.links.radio import RadioLink
from grouser.simulation.housekeeping import Environment
from grouser.simulation.kind import RoverKind
from grouser.simulation.link.antennas import find_relay, rover_antenna
from grouser.simulation.link.earth import EarthTable
from grouser.simulation.link.geometry import LinkGeometry
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene_objects import SceneObjects
from grouser.support.errors import InputError
from grouser.world.sun import Sun


def make_geometry(
    scenario: Scenario, rover: str, physics: Physics, objects: SceneObjects, environment: Environment
) -> LinkGeometry:
    ways = [
        (way, find_relay(way, scenario, physics.engines, objects, physics.bodies) if way.is_relay else None)
        for way in scenario.radio.ways
    ]
    antenna = rover_antenna(physics.engines[rover], scenario.radio.antenna_height)
    return LinkGeometry(scenario, rover, antenna, ways, EarthTable(environment.sun), environment.skyline)


def memory_over_radio(scenario: Scenario, sun: Sun, kinds: Sequence[RoverKind], memory: float) -> float:
    """How long the motion is remembered, if sensors that reach back `memory` seconds are read from the ground."""
    if not scenario.serve.over_radio:
        return memory
    earth = EarthTable(sun).at(0.0) if scenario.world.time else None
    delay = RadioLink(scenario.radio, scenario.seed, light_time=earth.light_time if earth else None).delay
    longest = (min(kind.history_steps for kind in kinds) - 2) * scenario.physics.step - memory
    if delay > max(longest, 0.0):
        raise InputError(
            f"{scenario.name}: serve.over_radio: sensors can be at most {max(longest, 0.0):,.0f} s late, and the "
            f"delay is {delay:,.0f} s; lower radio.delay, or raise physics.step"
        )
    return memory + delay
