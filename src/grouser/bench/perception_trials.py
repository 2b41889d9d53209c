"""Matches the craters and rocks that the pilot detects from a single stop with the true ones."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.interface.guidance import Crater, Plan
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array, Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import obstacle_points

_HALF_SECTOR = math.radians(50)
_CRATER_RANGE, _MIN_DIAMETER, _MIN_DEPTH = 15.0, 1.5, 0.1
_ROCK_RANGE = 5.0
SMALLEST_LISTED = _MIN_DIAMETER / 2

#: The name of a figure, and whether this case counts for it. Each figure is the share of its trials that are True.
Trial = tuple[str, bool]


def rough_traverse(seed: int, changes: Mapping[str, Any]) -> Scenario:
    """moon-traverse with larger craters, under a random Sun."""
    random = np.random.default_rng(seed)
    sun = {"azimuth_deg": random.uniform(0, 360), "elevation_deg": random.uniform(10, 60)}
    ground = {"terrain.craters.max_diameter": 30, "terrain.rocks.coverage": 0.06}
    return load_scenario("moon-traverse", {"seed": seed, "world.sun": sun, "drive.goal": [30, 0], **ground, **changes})


def trials(scenario: Scenario, craters: Records | None = None) -> Iterator[Trial]:
    """Score the pilot's first plan toward each of three bearings, from a start at the origin.

    `craters` are the true ones, if they are a part of an elevation file and so unknown to the ground.
    """
    simulation = Simulation(scenario)
    craters = listed_craters(simulation.scene.ground) if craters is None else craters
    start = simulation.save_state()
    for bearing in simulation.truth.heading + np.radians([-110, 0, 110]):
        simulation.restore_state(start)
        simulation.ground_station.order(goal=(30 * math.cos(bearing), 30 * math.sin(bearing)))
        while not (plan := simulation.ground_station.plan) and not simulation.ground_station.finished:
            simulation.rover.sleep(0.2)
        yield from crater_trials(plan.craters if plan else (), craters, bearing)
        yield from _rocks(simulation, plan or Plan(time=0), bearing)


def listed_craters(ground: Ground) -> Records:
    """The true craters that a detection could match."""
    return ground.craters_in((-30, -30, 30, 30), SMALLEST_LISTED)


def _in_sector(places: Floats, bearing: float, reach: float) -> Array:
    x, y = np.reshape(places, (-1, 2)).T
    ranges = np.hypot(x, y)
    return (ranges < reach) & (x * math.cos(bearing) + y * math.sin(bearing) > ranges * math.cos(_HALF_SECTOR))


def _matches(found: Crater, craters: Records) -> Array:
    """Which true craters match `found`: one's centre is inside the other, and their sizes differ by under 2 times."""
    apart = np.hypot(craters["x"] - found.position[0], craters["y"] - found.position[1])
    alike = np.abs(np.log2(craters["diameter"] / found.diameter)) < 1
    return alike & (apart < np.maximum(craters["diameter"], found.diameter) / 2)


def crater_trials(reports: Sequence[Crater], craters: Records, bearing: float) -> Iterator[Trial]:
    hazardous = (craters["diameter"] > _MIN_DIAMETER) & (craters["depth"] >= _MIN_DEPTH * craters["diameter"])
    found, warned = np.zeros((2, len(craters)), bool)
    for crater in reports:
        is_warning = crater.diameter > _MIN_DIAMETER and crater.depth >= _MIN_DEPTH * crater.diameter
        found |= (same := _matches(crater, craters))
        warned |= same & is_warning
        if _in_sector(np.array(crater.position), bearing, _CRATER_RANGE):
            yield "Precision on craters", bool(same.any())
            if is_warning:
                yield "Precision on hazardous craters", bool(np.any(same & hazardous))
    in_range = _in_sector(np.column_stack([craters["x"], craters["y"]]), bearing, _CRATER_RANGE)
    yield from (("Recall on hazardous craters", bool(hit)) for hit in found[hazardous & in_range])
    yield from (("Hazardous craters reported as hazardous", bool(hit)) for hit in warned[hazardous & in_range])


def _rocks(simulation: Simulation, plan: Plan, bearing: float) -> Iterator[Trial]:
    ground, rover = simulation.scene.ground, simulation.rover
    limits = Limits.of(rover.description, rover.gravity)
    rocks = ground.obstacles_in((-7, -7, 7, 7), limits.sure_step)
    places = rocks["position"][:, :2]
    heights = obstacle_points(ground.obstacles, rocks)[..., 2].max(axis=1) - ground.height(*places.T)
    reported = np.reshape([rock.position for rock in plan.rocks], (-1, 2))
    same = np.linalg.norm(reported[:, None] - places, axis=2) < rocks["diameter"] / 2 + 3 * limits.cell
    tall = (heights > limits.step) & _in_sector(places, bearing, _ROCK_RANGE)
    yield from (("Recall on unclimbable rocks", bool(hit)) for hit in same.any(axis=0)[tall])
    near = _in_sector(reported, bearing, _ROCK_RANGE)
    yield from (("Precision on rocks", bool(hit)) for hit in same.any(axis=1)[near])
